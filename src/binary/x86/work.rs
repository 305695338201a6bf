//! Which x86-64 instructions MAQAO counts in its vector metrics, and as what.

use super::{
    lanes,
    operation::{Control, Operand, Operation, Register, RegisterKind},
};
use crate::binary::instruction::Work;

/// General-purpose instructions that never count, by the start of their names.
const NEVER_COUNTED: [&str; 10] = [
    "reservednop",
    "lea",
    "push",
    "set",
    "prefetch",
    "xchg",
    "cmpxchg",
    "xadd",
    "clflush",
    "clwb",
];

pub fn of(operation: &Operation) -> Work {
    let is_mmx_or_tile = |register: Register| register.kind == RegisterKind::MmxOrTile;
    if operation.name == "nop" {
        Work::Padding
    } else if operation.is_x87 || operation.registers().any(is_mmx_or_tile) {
        Work::Unknown
    } else if let Some(width) = lanes::width(operation) {
        Work::Lanes(width)
    } else if let Some(bits) = integer_bits(operation) {
        Work::Integer { bits }
    } else {
        Work::Uncounted
    }
}

fn integer_bits(operation: &Operation) -> Option<u32> {
    let name = operation.name;
    let is_wide_general = |register: Register| register.is_general() && register.bits >= 32;
    if operation.control != Control::Next
        || operation.is_stack_or_string
        || NEVER_COUNTED.iter().any(|prefix| name.starts_with(prefix))
        || !operation.registers().all(is_wide_general)
    {
        return None;
    }
    use Operand::{Immediate, Memory, Relative};
    match (name, &operation.operands[..]) {
        ("cdqe" | "cqo", _) => Some(64),
        ("cwde" | "cdq", _) => Some(32),
        ("mov", [Memory { .. } | Relative(_), Immediate { bits: 32, .. }]) => Some(32),
        ("or", [Operand::Register(_), Immediate { bits: 8, .. }]) => Some(8),
        _ => Some(source_bits(operation)).filter(|bits| *bits > 0),
    }
}

/// The size of the first register operand in AT&T order, or else of the memory operand.
fn source_bits(operation: &Operation) -> u32 {
    operation
        .registers()
        .next_back()
        .map_or(operation.memory_bits, |register| register.bits)
}
