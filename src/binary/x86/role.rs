//! The part that an x86-64 instruction plays in a chain of results.

use super::{
    arithmetic,
    operation::{Control, Operation},
};
use crate::binary::{
    dataflow::{Addends, FIRST_VECTOR, Role},
    instruction::{ArithmeticKind, RegisterSet},
};

// By the start of their names, without a `v`.
const MOVES: [&str; 6] = ["mov", "kmov", "cdqe", "broadcast", "pbroadcast", "maskmov"];
const PASSES: [&str; 8] = [
    "cmov", "blend", "pblend", "cvtss2sd", "cvtsd2ss", "cvtps2pd", "cvtpd2ps", "xchg",
];
const COMPARES: [&str; 9] = [
    "cmp", "pcmp", "test", "comis", "ucomis", "min", "max", "pmin", "pmax",
];
const TALLIES: [&str; 16] = [
    "add", "adc", "sub", "sbb", "inc", "dec", "lea", "and", "or", "xor", "padd", "psub", "pand",
    "por", "pxor", "pternlog",
];

pub fn of(operation: &Operation) -> Role {
    if let Some(arithmetic) = arithmetic::of(operation) {
        let addends = addends(operation, arithmetic.kind);
        Role::Arithmetic {
            arithmetic,
            addends,
        }
    } else if matches!(operation.control, Control::Call(_) | Control::IndirectCall) {
        Role::Call {
            argument: FIRST_VECTOR,
        }
    } else if operation.stem_starts_with(&MOVES) {
        Role::Move
    } else if operation.stem_starts_with(&TALLIES) {
        Role::Tally
    } else if operation.stem_starts_with(&COMPARES) {
        Role::Compare
    } else if operation.stem_starts_with(&PASSES) {
        Role::Pass
    } else if operation.is_any(&["div", "idiv"]) {
        Role::IntegerDivide
    } else {
        Role::Other
    }
}

fn addends(operation: &Operation, kind: ArithmeticKind) -> Addends {
    let name = operation.stem();
    let count = operation.operands.len();
    let is_fused = kind == ArithmeticKind::FusedMultiplyAdd;
    // The positions of its inputs begin here.
    let first = count.saturating_sub(if is_fused { 3 } else { 2 });
    let is_addend = |position: usize| {
        if is_fused {
            let adds = (name.starts_with("fmadd") || name.starts_with("fnmadd"))
                && !name.starts_with("fmaddsub");
            // The last of the three digits numbers the operand that is added.
            let digit = name.chars().rev().find_map(|letter| letter.to_digit(10));
            adds && position + 1 == digit.map_or(count, |digit| digit as usize)
        } else if name.starts_with("sub") || name.starts_with("addsub") {
            position == first
        } else {
            name.starts_with("add")
        }
    };
    let mut addends = Addends::default();
    let mut seen = RegisterSet::default();
    for position in first..count {
        match operation.register(position).and_then(|it| it.number()) {
            // `a + a` doubles a number, and adds no term to it.
            Some(number) if seen.contains(number) => {
                addends.registers = addends.registers.without(number);
            }
            Some(number) => {
                seen = seen.with(number);
                if is_addend(position) {
                    addends.registers = addends.registers.with(number);
                }
            }
            None => addends.memory = is_addend(position),
        }
    }
    addends
}
