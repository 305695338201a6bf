//! The static model in a row of CQA's: figures of a pass, the mix of instructions, and strides.

use crate::model::{
    Loop,
    code::{Bottleneck, InstructionMix, PerIteration, Stride, StrideKind},
};

const MODEL: &str = "MAQAO CQA";
/// CQA's "unknown" stride is constant, but set at run time. Its "indirect" is any other.
const STRIDES: [(&str, StrideKind); 5] = [
    ("stride_0", StrideKind::Fixed),
    ("stride_1", StrideKind::Unit),
    ("stride_n", StrideKind::Strided),
    ("stride_unknown", StrideKind::Variable),
    ("stride_indirect", StrideKind::Indirect),
];
/// The operations in the names of columns, and the flops that each does in a lane.
const OPERATIONS: [(&str, f64); 7] = [
    ("ADD/SUB", 1.0),
    ("MUL", 1.0),
    ("FMA", 2.0),
    ("DIV", 1.0),
    ("SQRT", 1.0),
    ("RCP", 1.0),
    ("RSQRT", 1.0),
];
const FORMS: [Form; 8] = [
    form("SD", 64, 1),
    form("PD_XMM", 64, 2),
    form("PD_YMM", 64, 4),
    form("PD_ZMM", 64, 8),
    form("SS", 32, 1),
    form("PS_XMM", 32, 4),
    form("PS_YMM", 32, 8),
    form("PS_ZMM", 32, 16),
];

/// How the name of a column of instructions ends, and what those work on.
struct Form {
    suffix: &'static str,
    precision_bits: u32,
    lanes: u32,
}

const fn form(suffix: &'static str, precision_bits: u32, lanes: u32) -> Form {
    Form {
        suffix,
        precision_bits,
        lanes,
    }
}

/// The number in the column of this name.
type Figures<'a> = &'a dyn Fn(&str) -> Option<f64>;

pub fn fill(asm: &mut Loop, figure: Figures) {
    let figure = &|name: &str| figure(name).filter(|value| value.is_finite() && *value >= 0.0);
    asm.per_iteration = boxed_if_stated(per_iteration(figure));
    asm.mix = boxed_if_stated(mix(figure));
    let stride = |(name, kind)| {
        Some(Stride {
            kind,
            bytes: None,
            streams: figure(name).filter(|streams| *streams > 0.0)?,
        })
    };
    asm.strides = STRIDES.into_iter().filter_map(stride).collect();
}

fn boxed_if_stated<T: Default + PartialEq>(figures: T) -> Option<Box<T>> {
    (figures != T::default()).then(|| Box::new(figures))
}

fn per_iteration(figure: Figures) -> PerIteration {
    let cycles = figure("cycles L1").filter(|cycles| *cycles > 0.0);
    // The cycles are the greatest of these. In a mean over paths, none may reach them.
    let limits = [
        ("cycles div sqrt max", Bottleneck::Divider),
        ("cycles front end", Bottleneck::Throughput),
        ("cycles dispatch", Bottleneck::Throughput),
        ("RecMII", Bottleneck::Dependency),
    ];
    let limit = cycles.and_then(|_| limits.into_iter().find(|(name, _)| figure(name) >= cycles));
    PerIteration {
        flops: figure("nb total FP operations"),
        bytes_loaded: figure("bytes loaded"),
        bytes_stored: figure("bytes stored"),
        cycles,
        bound_by: limit.map(|(_, bottleneck)| bottleneck),
        model: cycles.map(|_| MODEL.to_owned()),
    }
}

fn mix(figure: Figures) -> InstructionMix {
    let sum = |names: &[&str]| names.iter().map(|name| figure(name)).sum::<Option<f64>>();
    let for_any_processor = InstructionMix {
        instructions: figure("nb instructions"),
        loads: sum(&["nb pure loads", "nb impl loads"]),
        stores: figure("nb stores"),
        calls: figure("CALL count"),
        ..InstructionMix::default()
    };
    // The other columns are of x86's instructions. For Arm, which has no loads here, they hold 0.
    if for_any_processor.loads.is_none() {
        return for_any_processor;
    }
    let count =
        |operation: &str, form: &Form| figure(&format!("Nb_insn_{operation}{}", form.suffix));
    let all_forms = |operation: &str| {
        FORMS
            .iter()
            .map(|it| count(operation, it))
            .sum::<Option<f64>>()
    };
    let mut instructions = 0.0;
    let mut lanes = 0.0;
    let mut double_flops = 0.0;
    let mut flops = 0.0;
    for (operation, flops_a_lane) in OPERATIONS {
        for form in &FORMS {
            let own = count(operation, form).unwrap_or(0.0);
            let own_lanes = own * f64::from(form.lanes);
            instructions += own;
            lanes += own_lanes;
            flops += own_lanes * flops_a_lane;
            double_flops += own_lanes * flops_a_lane * f64::from(form.precision_bits == 64);
        }
    }
    let gathers = ["XMM", "YMM", "ZMM"].map(|it| figure(&format!("Nb_insn_GATHER/SCATTER_{it}")));
    InstructionMix {
        gathers: gathers.into_iter().sum(),
        adds: all_forms("ADD/SUB"),
        multiplies: all_forms("MUL"),
        fused_multiply_adds: all_forms("FMA"),
        divides: ["DIV", "SQRT"].into_iter().map(all_forms).sum(),
        integer_divides: figure("Nb scalar IOP: div"),
        precision_bits: (flops > 0.0).then_some(if 2.0 * double_flops >= flops { 64 } else { 32 }),
        lanes: (instructions > 0.0).then_some(lanes / instructions),
        ..for_any_processor
    }
}
