//! Counts the instructions, flops and bytes of a pass. Every path through a loop weighs the same.

use crate::{
    binary::{
        dataflow::Role,
        instruction::{Amount, Arithmetic, ArithmeticKind, Effort, Flow, Instruction},
    },
    model::code::{InstructionMix, PerIteration},
};
use std::collections::BTreeMap;

pub type Path<'a> = Vec<&'a Instruction>;

/// Without cycles. Every lane of a mask is taken to be on.
pub fn per_iteration(paths: &[Path]) -> PerIteration {
    let bytes = |of: fn(Amount) -> u32| mean(paths, |one| one.effort.at_most().map(of));
    PerIteration {
        flops: mean(paths, |one| match one.effort {
            Effort::Repeated(each) if each.flops == 0 => Some(0),
            effort => Some(effort.at_most()?.flops),
        }),
        bytes_loaded: bytes(|amount| amount.bytes_loaded),
        bytes_stored: bytes(|amount| amount.bytes_stored),
        ..PerIteration::default()
    }
}

pub fn of(paths: &[Path]) -> InstructionMix {
    let count = |counts: &dyn Fn(&Instruction) -> bool| mean(paths, |one| Some(counts(one).into()));
    let of_kind = |kind| count(&|one| arithmetic(one).is_some_and(|it| it.kind == kind));
    let all = Vec::from_iter(paths.iter().flatten().filter_map(|one| arithmetic(one)));
    let lanes: u32 = all.iter().map(|it| it.lanes).sum();
    let has_unknown_lanes =
        |one: &&Instruction| one.effort == Effort::Unknown && arithmetic(one).is_some();
    let has_lanes = !all.is_empty() && !paths.iter().flatten().any(has_unknown_lanes);
    InstructionMix {
        instructions: count(&|_| true),
        loads: count(&|one| one.dataflow.access.is_some_and(|access| access.loads)),
        stores: count(&|one| one.dataflow.access.is_some_and(|access| access.stores)),
        gathers: count(&|one| one.dataflow.gathers()),
        adds: of_kind(ArithmeticKind::Add),
        multiplies: of_kind(ArithmeticKind::Multiply),
        fused_multiply_adds: of_kind(ArithmeticKind::FusedMultiplyAdd),
        divides: of_kind(ArithmeticKind::Divide),
        integer_divides: count(&|one| one.dataflow.role == Role::IntegerDivide),
        branches: count(&|one| matches!(one.flow, Flow::Branch(_))),
        calls: count(&|one| matches!(one.dataflow.role, Role::Call { .. })),
        precision_bits: precision_bits(paths.iter().flatten().copied()),
        lanes: has_lanes.then(|| f64::from(lanes) / all.len() as f64),
    }
}

/// `None` if the figure of any instruction is.
fn mean(paths: &[Path], figure: impl Fn(&Instruction) -> Option<u32>) -> Option<f64> {
    let figures = paths.iter().flatten().map(|one| figure(one).map(f64::from));
    Some(figures.sum::<Option<f64>>()? / paths.len() as f64)
}

fn arithmetic(instruction: &Instruction) -> Option<Arithmetic> {
    match instruction.dataflow.role {
        Role::Arithmetic { arithmetic, .. } => Some(arithmetic),
        _ => None,
    }
}

pub fn precision_bits<'a>(code: impl Iterator<Item = &'a Instruction>) -> Option<u32> {
    let mut flops: BTreeMap<u32, u32> = BTreeMap::new();
    for arithmetic in code.filter_map(arithmetic) {
        *flops.entry(arithmetic.precision_bits).or_default() += arithmetic.flops;
    }
    let (bits, _) = flops.into_iter().max_by_key(|(_, flops)| *flops)?;
    Some(bits)
}
