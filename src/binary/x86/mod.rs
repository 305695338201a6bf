//! Decodes x86-64 code, and keeps its idioms to itself.

mod arithmetic;
pub mod assembler;
pub mod calls;
mod dataflow;
mod decoder;
mod effort;
mod formula;
mod jump_table;
mod lanes;
mod movables;
mod operation;
pub mod prologue;
mod references;
mod role;
pub mod sightings;
mod work;

pub use movables::movables;
pub use references::reference;

use super::{
    Binary,
    instruction::{Flow, Instruction, RegisterSet},
};
use operation::{Control, Operation, Register};
use std::ops::Range;

/// It gives the registers of a callee's result new values, and takes next to no time.
pub const IN_PLACE_OF_A_CALL: &str = "xor %eax,%eax\nxorps %xmm0,%xmm0";
/// The size of an entry in the procedure linkage table.
const STUB_BYTES: u64 = 16;

pub fn decode(binary: &Binary, function: Range<u64>) -> Vec<Instruction> {
    let code = Vec::from_iter(operations(binary, function));
    let flows = Vec::from_iter((0..code.len()).map(|index| flow(binary, &code, index)));
    code.into_iter().zip(flows).map(instruction).collect()
}

fn operations(binary: &Binary, addresses: Range<u64>) -> impl Iterator<Item = Operation> {
    decoder::operations(binary.bytes_in(&addresses), addresses.start)
}

fn instruction((operation, flow): (Operation, Flow)) -> Instruction {
    let result = operation.register(0).filter(|_| operation.writes_first);
    let effort = effort::of(&operation);
    Instruction {
        address: operation.address,
        length: operation.length,
        flow,
        work: work::of(&operation),
        effort,
        dataflow: dataflow::of(&operation, effort),
        may_steer: operation.is_any(&["cmp", "test", "add", "sub", "inc", "dec"]),
        operands: general(operation.registers()),
        result: general(result),
        addressing: general(operation.address_registers()),
        text: operation.text,
    }
}

fn general(registers: impl IntoIterator<Item = Register>) -> RegisterSet {
    RegisterSet::of(registers.into_iter().filter_map(Register::general_number))
}

fn flow(binary: &Binary, code: &[Operation], index: usize) -> Flow {
    let operation = &code[index];
    match operation.control {
        Control::Branch(target) => Flow::Branch(target),
        Control::Jump(target) => Flow::Jump(vec![target]),
        Control::IndirectJump => {
            Flow::Jump(jump_table::targets(binary, code, index).unwrap_or_default())
        }
        Control::Call(target) if never_returns(binary, target) => Flow::End,
        Control::IndirectCall if uses_slot_of_dead_end(binary, operation) => Flow::End,
        Control::End => Flow::End,
        Control::Next | Control::Call(_) | Control::IndirectCall | Control::Other => Flow::Next,
    }
}

/// A library's function is called through a stub, which jumps through the function's slot.
fn never_returns(binary: &Binary, callee: u64) -> bool {
    let is_stub_of_dead_end = |first: Operation| {
        first.control == Control::IndirectJump && uses_slot_of_dead_end(binary, &first)
    };
    binary.is_dead_end(callee)
        || operations(binary, callee..callee.saturating_add(STUB_BYTES))
            .find(|operation| operation.name != "endbr64")
            .is_some_and(is_stub_of_dead_end)
}

fn uses_slot_of_dead_end(binary: &Binary, operation: &Operation) -> bool {
    operation
        .relative_address()
        .is_some_and(|slot| binary.is_dead_end(slot))
}
