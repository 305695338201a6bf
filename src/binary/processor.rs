//! The processors whose code can be decoded.

use super::{
    Binary, HeldBinary, arm, calls::Target as CallTarget, dataflow::Role, instruction::Instruction,
    movable::Movable, unwind::rule::Rule, x86,
};
use anyhow::Context;
use object::{Architecture, Object};
use std::{borrow::Cow, ops::Range};

// For counting, which only x86-64 code can do.
pub use x86::assembler::{
    Assembler, Label, NEAR_JUMP, NEAR_JUMP_BYTES, SHORT_JUMP, SHORT_JUMP_BYTES, TRAP, Target,
    distance,
};
pub use x86::sightings::{ARGUMENTS, RESULT, Sightings, reads_cycle_counter, sightings};

/// For a message about the code of any other processor.
pub const DECODED: &str = "x86-64 or AArch64";
/// Of any processor.
pub const LONGEST_CALL_BYTES: u64 = x86::calls::LONGEST_CALL_BYTES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    X86,
    Arm,
}

impl InstructionSet {
    /// That of this machine.
    pub const HOST: Option<Self> = if cfg!(target_arch = "x86_64") {
        Some(Self::X86)
    } else if cfg!(target_arch = "aarch64") {
        Some(Self::Arm)
    } else {
        None
    };

    pub fn of(architecture: Architecture) -> Option<Self> {
        match architecture {
            Architecture::X86_64 => Some(Self::X86),
            Architecture::Aarch64 => Some(Self::Arm),
            _ => None,
        }
    }

    pub fn of_file(file: &HeldBinary) -> anyhow::Result<Self> {
        let architecture = object::File::parse(&*file.bytes()?)?.architecture();
        Self::of(architecture).with_context(|| format!("only {DECODED} code can be read"))
    }

    /// As in a target triple.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86 => "x86_64",
            Self::Arm => "aarch64",
        }
    }

    /// The instructions of the function at these addresses, in order.
    pub(super) fn decode(self, binary: &Binary, function: Range<u64>) -> Vec<Instruction> {
        match self {
            Self::X86 => x86::decode(binary, function),
            Self::Arm => arm::decode(binary, function),
        }
    }

    /// What a model of the processor is given for an instruction. Callees are left out.
    pub(super) fn for_a_model(self, instruction: &Instruction) -> Cow<'_, str> {
        match (self, instruction.dataflow.role) {
            (Self::X86, Role::Call { .. }) => x86::IN_PLACE_OF_A_CALL.into(),
            (Self::Arm, Role::Call { .. }) => arm::IN_PLACE_OF_A_CALL.into(),
            (Self::X86, _) => instruction.text.as_str().into(),
            (Self::Arm, _) => arm::for_a_model(&instruction.text),
        }
    }

    pub(super) fn ends_with_call(self, code: &[u8]) -> bool {
        match self {
            Self::X86 => x86::calls::ends_with_call(code),
            Self::Arm => arm::calls::ends_with_call(code),
        }
    }

    pub(super) fn rules_of_prologue(self, code: &[u8]) -> Vec<Rule> {
        match self {
            Self::X86 => x86::prologue::rules(code),
            Self::Arm => arm::prologue::rules(code),
        }
    }
}

/// Of the call that ends at `end`.
pub fn target_of_call(binary: &Binary, end: u64) -> CallTarget {
    match binary.instruction_set() {
        Some(InstructionSet::X86) => x86::calls::target_of_call(binary, end),
        Some(InstructionSet::Arm) => arm::calls::target_of_call(binary, end),
        None => CallTarget::Unknown,
    }
}

/// Of the jump or call that begins at `address`.
pub fn target_of_jump(binary: &Binary, address: u64) -> CallTarget {
    match binary.instruction_set() {
        Some(InstructionSet::X86) => x86::calls::target_of_jump(binary, address),
        Some(InstructionSet::Arm) => arm::calls::target_of_jump(binary, address),
        None => CallTarget::Unknown,
    }
}

/// The instructions at these addresses of an x86-64 binary, for copying them.
pub fn movables(binary: &Binary, addresses: &Range<u64>) -> Vec<Movable> {
    x86::movables(binary.bytes_in(addresses), addresses.start)
}

/// Where the code at these addresses first names the function at `target`.
pub fn reference(binary: &Binary, addresses: &Range<u64>, target: u64) -> Option<u64> {
    let code = binary.bytes_in(addresses);
    match binary.instruction_set()? {
        InstructionSet::X86 => x86::reference(code, addresses.start, target),
        InstructionSet::Arm => arm::calls::reference(code, addresses.start, target),
    }
}
