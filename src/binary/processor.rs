//! The processors whose code can be decoded.

use super::{Binary, instruction::Instruction, movable::Movable, x86};
use object::Architecture;
use std::ops::Range;

pub use x86::assembler::{
    Assembler, Label, NEAR_JUMP, NEAR_JUMP_BYTES, SHORT_JUMP, SHORT_JUMP_BYTES, TRAP, Target,
    distance,
};
pub use x86::{
    calls::{LONGEST_CALL_BYTES, ends_with_call, target_of_call, target_of_jump},
    prologue::rules as rules_of_prologue,
    sightings::{ARGUMENTS, RESULT, Sightings, reads_cycle_counter, sightings},
};

/// Gives the instructions of the function at these addresses, in order.
pub type Decode = fn(&Binary, Range<u64>) -> Vec<Instruction>;

/// For a message about the code of any other processor.
pub const DECODED: &str = "x86-64";

/// What a model of the processor is given for a call, since callees are left out.
pub const IN_PLACE_OF_A_CALL: &str = x86::IN_PLACE_OF_A_CALL;

pub fn decoder(architecture: Architecture) -> Option<Decode> {
    match architecture {
        Architecture::X86_64 => Some(x86::decode),
        _ => None,
    }
}

/// The instructions at these addresses of a binary that can be decoded, for copying them.
pub fn movables(binary: &Binary, addresses: &Range<u64>) -> Vec<Movable> {
    x86::movables(binary.bytes_in(addresses), addresses.start)
}

/// Where `code`, which lies at `start` and can be decoded, first names the function at `target`.
pub fn reference(code: &[u8], start: u64, target: u64) -> Option<u64> {
    x86::reference(code, start, target)
}
