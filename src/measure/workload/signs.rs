//! What a profile suggests about the flags that may help.

use crate::{
    measure::tune::{Sign, SignKind},
    model::{
        Loop, Run, base_name,
        code::{ChainKind, StrideKind},
        remark::{Hindrance, RemarkKind},
        symbols,
    },
};

const HOT_PCT: f64 = 3.0;

/// The hottest code's first.
pub fn of(run: &Run) -> Vec<Sign> {
    let mut signs = Vec::new();
    let mut add = |kind, what: &str, place: Option<String>, coverage_pct: Option<f64>| {
        if let Some((place, pct)) = place.zip(coverage_pct).filter(|it| it.1 >= HOT_PCT) {
            let text = format!("{} ({pct:.0}% of the time) {what}", base_name(&place));
            signs.push(Sign { kind, text });
        }
    };
    for asm in &run.loops {
        if let Some((kind, what)) = of_loop(asm) {
            add(kind, what, asm.location(), asm.coverage_pct);
        }
    }
    for call in &run.library_calls {
        if call.module.as_deref().and_then(symbols::library) == Some("libm") {
            let what = format!("calls {}", call.function);
            add(
                SignKind::MathCall,
                &what,
                call.caller.clone(),
                call.coverage_pct,
            );
        }
    }
    signs
}

fn of_loop(asm: &Loop) -> Option<(SignKind, &'static str)> {
    let is_blamed = |cause| {
        let mut remarks = asm.remarks.iter();
        remarks.any(|it| it.kind == RemarkKind::NotVectorized && it.cause == Some(cause))
    };
    let has_one_sum = asm
        .chain
        .is_some_and(|it| it.kind == ChainKind::Sum && it.count <= 1);
    let has_roots = asm.mix.as_ref().is_some_and(|mix| mix.divides > Some(0.0));
    let is_irregular = |kind| matches!(kind, StrideKind::Indirect | StrideKind::Strided);
    if is_blamed(Hindrance::Reordering) || has_one_sum {
        Some((SignKind::Reordering, "has a sum that may not be reordered"))
    } else if has_roots {
        Some((SignKind::MathCall, "divides or takes roots"))
    } else if asm.strides.iter().any(|stride| is_irregular(stride.kind)) {
        Some((SignKind::IrregularAccess, "jumps about in memory"))
    } else {
        None
    }
}
