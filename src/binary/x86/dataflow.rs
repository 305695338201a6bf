//! What an x86-64 instruction reads and writes.

use super::{
    formula,
    operation::{Control, Operand, Operation},
    role,
};
use crate::binary::{
    dataflow::{Access, Dataflow, Element, FIRST_VECTOR, FLAGS, STACK_POINTER},
    instruction::{Effort, RegisterSet},
};

/// The general registers that a callee need not keep, by the System V ABI. It keeps no others.
const SCRATCH: [u8; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
/// Scalar instructions with one input, which keep the other lanes of some register.
const UNARY: [&str; 7] = ["cvt", "sqrt", "rcp", "rsqrt", "round", "rndscale", "getexp"];
/// Under a mask, these still compute with their destination. All others only keep lanes of it.
const USE_DESTINATION: [&str; 6] = ["fm", "fnm", "pternlog", "permt2", "permi2", "pdp"];

pub fn of(operation: &Operation, effort: Effort) -> Dataflow {
    let mut dataflow = Dataflow {
        reads: reads(operation),
        writes: operation.writes,
        access: access(operation, effort),
        formula: formula::of(operation),
        role: role::of(operation),
        stack_growth: 0,
        advance: None,
    };
    if matches!(operation.control, Control::Call(_) | Control::IndirectCall) {
        dataflow.reads = RegisterSet::default();
        dataflow.writes = RegisterSet::of(SCRATCH.into_iter().chain(FIRST_VECTOR..=FLAGS));
    } else if let Some(growth) = stack_growth(operation) {
        dataflow.stack_growth = growth;
        dataflow.reads = dataflow.reads.without(STACK_POINTER);
        dataflow.writes = dataflow.writes.without(STACK_POINTER);
        dataflow.formula = None;
    }
    dataflow
}

fn stack_growth(operation: &Operation) -> Option<i64> {
    match (operation.name, &operation.operands[..]) {
        ("push", _) => Some(8),
        ("pop", _) => Some(-8),
        ("sub" | "add", [Operand::Register(target), Operand::Immediate { value, .. }])
            if target.number() == Some(STACK_POINTER) =>
        {
            let sign = if operation.name == "sub" { 1 } else { -1 };
            Some(sign * *value as i64)
        }
        _ => None,
    }
}

fn reads(operation: &Operation) -> RegisterSet {
    let number = |position| operation.register(position)?.number();
    let from = |first| RegisterSet::of((first..operation.operands.len()).filter_map(number));
    if operation.name == "lea" {
        return RegisterSet::of(operation.address_registers().filter_map(|it| it.number()));
    }
    if operation.reads.is_empty() || sets_all_bits(operation) {
        return RegisterSet::default();
    }
    if operation.stem_starts_with(&UNARY) {
        return from(operation.operands.len().saturating_sub(1));
    }
    if begins_a_vector(operation) {
        return from(if operation.name.starts_with('v') {
            2
        } else {
            1
        });
    }
    let keeps_lanes = operation.mask.is_some() && !operation.stem_starts_with(&USE_DESTINATION)
        || operation.stem_starts_with(&["gather", "pgather"]);
    match number(0) {
        Some(target) if keeps_lanes => operation.reads.without(target) | from(1),
        _ => operation.reads,
    }
}

/// As compilers do, by comparing a register with itself.
fn sets_all_bits(operation: &Operation) -> bool {
    let [.., Operand::Register(left), Operand::Register(right)] = operation.operands[..] else {
        return false;
    };
    left == right && operation.stem_starts_with(&["pcmpeq", "kxnor"])
}

/// It fills the lowest lane, and what it keeps of the register is yet to be replaced or never used.
fn begins_a_vector(operation: &Operation) -> bool {
    match operation.stem() {
        "movlpd" | "movlps" => operation.loads,
        "movhlps" => true,
        "movsd" | "movss" => operation.memory_bits == 0 && operation.mask.is_none(),
        _ => false,
    }
}

fn access(operation: &Operation, effort: Effort) -> Option<Access> {
    let amount = effort.at_most()?;
    if amount.bytes_loaded + amount.bytes_stored == 0 {
        return None;
    }
    let is_gather = operation.address_registers().any(|it| it.is_vector());
    let gathered_lanes = match effort {
        Effort::Masked(masked) if is_gather => Some(masked.lanes),
        _ => None,
    };
    Some(Access {
        address: formula::address(operation)?,
        bytes: operation.memory_bits / 8,
        element: element(operation),
        loads: operation.loads,
        stores: operation.stores,
        gathered_lanes,
    })
}

fn element(operation: &Operation) -> Element {
    let bytes = operation.element_bits / 8;
    let is_typed = operation.stem_starts_with(&["padd", "psub", "pmul", "pmov", "cvt"]);
    if operation.element_bits == operation.memory_bits && bytes <= 8 || is_typed {
        Element::Is(bytes)
    } else if operation.name.ends_with("ps") || operation.name.ends_with("pd") {
        Element::Nominally(bytes)
    } else {
        Element::Unknown
    }
}
