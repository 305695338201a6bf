//! Where calls and jumps lead, and whether a return address follows a call.

use super::{
    STUB_BYTES,
    operation::{Control, Operation},
    operations,
};
use crate::binary::{Binary, calls::Target};

/// Without its prefixes: an opcode, ModR/M, SIB and a displacement.
pub const LONGEST_CALL_BYTES: u64 = 7;
const DIRECT_CALL_BYTES: u64 = 5;
const SLOT_CALL_BYTES: u64 = 6;
const LONGEST_INSTRUCTION_BYTES: u64 = 15;

/// Decodes nothing, since it runs beside the program.
pub fn ends_with_call(code: &[u8]) -> bool {
    (0..code.len()).any(|start| match code[start..] {
        [0xe8, _, _, _, _] => true,
        [0xff, mode, ref rest @ ..] if mode & 0x38 == 0x10 => {
            rest.len() == bytes_after_mode(mode, rest.first().copied())
        }
        _ => false,
    })
}

/// The length of what follows a ModR/M byte: a SIB byte and a displacement.
fn bytes_after_mode(mode: u8, next: Option<u8>) -> usize {
    let has_sib = mode >> 6 != 3 && mode & 7 == 4;
    let base = if has_sib { next.unwrap_or(0) } else { mode } & 7;
    let displacement = match mode >> 6 {
        0 if base == 5 => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    usize::from(has_sib) + displacement
}

/// Of the call that ends at `end`.
pub fn target_of_call(binary: &Binary, end: u64) -> Target {
    let last = |length: u64| {
        let operation = operations(binary, end.checked_sub(length)?..end).next()?;
        (operation.length == length).then_some(operation)
    };
    // The end of another instruction and a short call may look like a direct one.
    if let Some(Control::Call(target)) = last(DIRECT_CALL_BYTES).map(|it| it.control)
        && binary.function_at(target).is_some()
    {
        return past_stub(binary, target);
    }
    let indirect = last(SLOT_CALL_BYTES).filter(|it| it.control == Control::IndirectCall);
    indirect.as_ref().map_or(Target::Unknown, slot)
}

/// Of the jump or call that begins at `address`.
pub fn target_of_jump(binary: &Binary, address: u64) -> Target {
    let end = address.saturating_add(LONGEST_INSTRUCTION_BYTES);
    let Some(jump) = operations(binary, address..end).next() else {
        return Target::Unknown;
    };
    match jump.control {
        Control::Jump(target) | Control::Branch(target) | Control::Call(target) => {
            past_stub(binary, target)
        }
        _ => slot(&jump),
    }
}

fn past_stub(binary: &Binary, target: u64) -> Target {
    let is_stub = binary.function_at(target).is_some_and(|it| it.is_stubs());
    if !is_stub {
        return Target::Address(target);
    }
    operations(binary, target..target.saturating_add(STUB_BYTES))
        .find(|operation| operation.control == Control::IndirectJump)
        .map_or(Target::Unknown, |jump| slot(&jump))
}

fn slot(operation: &Operation) -> Target {
    operation
        .relative_address()
        .map_or(Target::Unknown, Target::Slot)
}
