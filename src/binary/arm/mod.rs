//! Decodes AArch64 code with NEON and SVE, and keeps its idioms to itself.

mod arithmetic;
pub mod calls;
mod constants;
mod control;
mod dataflow;
mod decoder;
mod formula;
mod jump_table;
mod operation;
pub mod prologue;
mod transfer;
mod work;

use super::{
    Binary,
    calls::Target,
    instruction::{Amount, Effort, Flow, Instruction, RegisterSet, Width, Work},
};
use control::Control;
use operation::{Kind, Operation, Register};
use std::{borrow::Cow, ops::Range};
use transfer::Transfer;

/// It gives the registers of a callee's result new values, and takes next to no time.
pub const IN_PLACE_OF_A_CALL: &str = "mov x0, #0\nmovi v0.2d, #0";
/// Code is read at this length where the machine's is not known.
const LEAST_SVE_BITS: u32 = 128;
const MOST_SVE_BITS: u32 = 2048;
/// How far from a load or a store the type of its numbers is looked for.
const NEARBY: usize = 24;

pub fn decode(binary: &Binary, function: Range<u64>) -> Vec<Instruction> {
    let code = Vec::from_iter(operations(binary, function));
    let instruction = |index| instruction(binary, &code, index);
    (0..code.len()).map(instruction).collect()
}

/// An assembler takes a number for a distance, which must be within reach.
pub fn for_a_model(text: &str) -> Cow<'_, str> {
    match text.rsplit_once(" 0x") {
        Some((start, _)) if start != decoder::UNDECODED => format!("{start} .").into(),
        _ => text.into(),
    }
}

fn operations(binary: &Binary, addresses: Range<u64>) -> impl Iterator<Item = Operation> {
    let sve_bits = binary.sve_bits().unwrap_or(LEAST_SVE_BITS);
    decoder::operations(binary.bytes_in(&addresses), addresses.start, sve_bits)
}

fn instruction(binary: &Binary, code: &[Operation], index: usize) -> Instruction {
    let operation = &code[index];
    let transfer = Transfer::of(operation);
    let transfer = transfer.as_ref();
    let used_as = transfer.and_then(|it| element_bits_nearby(code, index, it));
    let mut work = work::of(operation, transfer, dataflow::reads_first(operation));
    let mut effort = effort(operation, transfer);
    if is_opaque(operation) {
        (work, effort) = (Work::Unknown, Effort::Unknown);
    } else if operation.is_scalable() && binary.sve_bits().is_none() {
        effort = Effort::Unknown;
        // No machine is taken to hold this, so there is no vector length use.
        if let Work::Lanes(Width { bits, .. }) = &mut work {
            *bits = MOST_SVE_BITS;
        }
    }
    let address = operation.memory().map(|it| [Some(it.base), it.index]);
    Instruction {
        address: operation.address,
        length: decoder::LENGTH,
        flow: flow(binary, code, index),
        work,
        effort,
        dataflow: dataflow::of(operation, transfer, used_as),
        may_steer: may_steer(operation),
        operands: general(operation.registers()),
        result: general(dataflow::results(operation, transfer)),
        addressing: general(address.into_iter().flatten().flatten()),
        text: operation.text.clone(),
    }
}

fn general(registers: impl IntoIterator<Item = Register>) -> RegisterSet {
    dataflow::numbers(registers.into_iter().filter(|it| it.kind == Kind::General))
}

fn may_steer(operation: &Operation) -> bool {
    let counts = [
        "cmp", "cmn", "tst", "add", "sub", "inc", "dec", "cbz", "cbnz",
    ];
    operation.name.starts_with("while")
        || operation.starts_with(&counts) && operation.registers().all(Register::is_integer)
}

/// Its work is not in its text: matrix tiles, whole cache lines, and copies of any length.
fn is_opaque(operation: &Operation) -> bool {
    let mut words = operation.text.split([' ', '{']);
    operation.name == decoder::UNDECODED
        || words.any(|word| word.starts_with("za") || word == "zva,")
        || operation.text.contains("]!, ")
}

/// With every lane of a predicate switched on.
fn effort(operation: &Operation, transfer: Option<&Transfer>) -> Effort {
    let bytes = |does: fn(&&Transfer) -> bool| transfer.filter(does).map_or(0, Transfer::bytes);
    Effort::Fixed(Amount {
        flops: arithmetic::of(operation).map_or(0, |it| it.flops),
        bytes_loaded: bytes(|it| it.loads),
        bytes_stored: bytes(|it| it.stores),
    })
}

/// `ldr q0` names no type, but the instruction that uses the register or has filled it does.
fn element_bits_nearby(code: &[Operation], index: usize, transfer: &Transfer) -> Option<u32> {
    let number = transfer.registers[0].number();
    let named = |it: &Operation| it.registers().find(|it| it.number() == number);
    let found = if transfer.loads {
        code[index + 1..].iter().take(NEARBY).find_map(named)
    } else {
        code[..index].iter().rev().take(NEARBY).find_map(named)
    };
    // Moves and logic name bytes, whatever the numbers are.
    let typed = found.filter(|it| it.is_whole_vector() && it.element_bits > 8)?;
    Some(typed.element_bits)
}

fn flow(binary: &Binary, code: &[Operation], index: usize) -> Flow {
    let operation = &code[index];
    match Control::of(operation) {
        Control::Branch(target) => Flow::Branch(target),
        Control::Jump(target) => Flow::Jump(vec![target]),
        Control::IndirectJump => {
            Flow::Jump(jump_table::targets(binary, code, index).unwrap_or_default())
        }
        Control::Call(_) | Control::IndirectCall if never_returns(binary, operation) => Flow::End,
        Control::End => Flow::End,
        Control::Next | Control::Call(_) | Control::IndirectCall => Flow::Next,
    }
}

fn never_returns(binary: &Binary, call: &Operation) -> bool {
    match calls::target_of_jump(binary, call.address) {
        Target::Address(place) | Target::Slot(place) => binary.is_dead_end(place),
        Target::Unknown => false,
    }
}
