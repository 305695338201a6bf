//! Which AArch64 instructions MAQAO counts in its vector metrics, and as what.

use super::{
    control::Control,
    operation::{Kind, Operation, Register},
    transfer::Transfer,
};
use crate::binary::instruction::{Width, Work};

/// By the start of their names.
const NEVER_COUNTED: [&str; 7] = ["prf", "while", "mrs", "msr", "sys", "dc", "ic"];
/// They take the upper or the lower half of their inputs, and widen it.
const UNPACKS: [&str; 2] = ["sunpk", "uunpk"];
/// MAQAO takes a constant for a byte.
const CONSTANT_BITS: u32 = 8;

/// `reads_result` says whether the first operand is an input too.
pub fn of(operation: &Operation, transfer: Option<&Transfer>, reads_result: bool) -> Work {
    if operation.name == "nop" {
        return Work::Padding;
    }
    let is_counted =
        Control::of(operation) == Control::Next && !operation.starts_with(&NEVER_COUNTED);
    match (
        operation.registers().next().filter(|_| is_counted),
        transfer,
    ) {
        (None, _) => Work::Uncounted,
        (_, Some(transfer)) => of_transfer(transfer),
        (Some(first), _) if operation.registers().all(Register::is_integer) => {
            Work::Integer { bits: first.bits }
        }
        (Some(first), _) => Work::Lanes(width(operation, first, reads_result)),
    }
}

/// A pair of numbers is as wide as both, and a pair of vectors as one.
fn of_transfer(transfer: &Transfer) -> Work {
    let first = transfer.registers[0];
    let bits = 8 * transfer.bytes();
    let is_pair = transfer.registers.len() > 1;
    Work::Lanes(match first.kind {
        Kind::General | Kind::Zero => return Work::Integer { bits },
        Kind::Predicate if transfer.loads => Width::scalar(bits),
        Kind::Scalar if first.bits < 128 && is_pair => Width::packed(bits),
        Kind::Scalar if first.bits < 128 => Width::scalar(bits),
        _ if transfer.broadcasts || first.lane.is_some() => Width::scalar(transfer.bits_each),
        _ => Width::packed(transfer.bits_each),
    })
}

/// What it reads.
fn width(operation: &Operation, first: Register, reads_result: bool) -> Width {
    let is_data = |it: &Register| it.kind != Kind::Predicate;
    let inputs = operation.registers_from(usize::from(!reads_result || first.lane.is_some()));
    let inputs = Vec::from_iter(inputs.filter(is_data));
    // The lanes that a merging copy keeps are not what it works on.
    let is_merging_copy = operation.is_any(&["mov", "fmov"]) && reads_result;
    let inputs = &inputs[usize::from(is_merging_copy && first.lane.is_none())..];
    let vectors = inputs.iter().filter(|it| it.is_whole_vector());
    if let Some(bits) = vectors.clone().map(|it| it.bits).max() {
        let widens = vectors
            .clone()
            .all(|it| it.element_bits < first.element_bits);
        let takes_half = widens && operation.name.ends_with('2') || operation.starts_with(&UNPACKS);
        return Width::packed(if takes_half { bits / 2 } else { bits });
    }
    if let Some(bits) = inputs.iter().map(|it| it.bits).max() {
        // A general register is cut to the lane that it fills.
        let is_cut = matches!(first.kind, Kind::Neon | Kind::Sve);
        return Width::scalar(if is_cut {
            bits.min(first.element_bits)
        } else {
            bits
        });
    }
    match (first.kind, operation.name.as_str()) {
        (Kind::Predicate, "ptrue" | "ptrues" | "pfalse") => Width::scalar(operation.sve_bits),
        (Kind::Predicate, "pnext" | "pfirst") => Width::scalar(first.bits),
        (Kind::Predicate, _) => Width::packed(first.bits),
        (Kind::Neon | Kind::Sve, _) => Width::scalar(CONSTANT_BITS),
        _ => Width::scalar(first.bits),
    }
}
