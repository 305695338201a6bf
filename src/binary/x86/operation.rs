//! An x86-64 instruction with its name and operands, which the idioms and rules look at.

use crate::binary::{
    dataflow::{FIRST_MASK, FIRST_VECTOR},
    instruction::RegisterSet,
};

#[derive(Debug)]
pub struct Operation {
    pub address: u64,
    pub length: u64,
    /// Intel's mnemonic, in lower case.
    pub name: &'static str,
    pub control: Control,
    /// The explicit ones, destination first.
    pub operands: Vec<Operand>,
    /// The size of its operand in memory; for a gather or a broadcast, of one element.
    pub memory_bits: u32,
    /// The size of the elements of that operand.
    pub element_bits: u32,
    /// It reads memory through an operand. `lea`, `nop` and prefetches do not.
    pub loads: bool,
    pub stores: bool,
    /// Its operand in memory is one element that all lanes get, as in `(%rax){1to8}`.
    pub broadcasts: bool,
    /// The number of the `%k` register that switches its lanes on.
    pub mask: Option<u8>,
    /// It is a string instruction with a `rep` prefix of any kind.
    pub repeats: bool,
    /// Its operand in memory lies among the thread's own variables.
    pub is_thread_local: bool,
    /// Named or not, with the flags, and without those that only form an address.
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// It writes to its first operand.
    pub writes_first: bool,
    pub changes_flags: bool,
    /// It works on the stack or on strings, through registers that it does not name.
    pub is_stack_or_string: bool,
    pub is_x87: bool,
    /// In AT&T syntax.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Next,
    Branch(u64),
    Jump(u64),
    IndirectJump,
    Call(u64),
    /// Through a register or memory, or into the kernel.
    IndirectCall,
    /// A return, or an invalid instruction.
    End,
    /// An interrupt, or a step of a transaction.
    Other,
}

#[derive(Debug, Clone, Copy)]
pub enum Operand {
    Register(Register),
    /// In memory, relative to the instruction pointer: the address that this comes to.
    Relative(u64),
    /// In memory, at `base + index × scale + displacement`.
    Memory {
        base: Option<Register>,
        index: Option<Register>,
        scale: u32,
        displacement: u64,
    },
    Immediate {
        value: u64,
        /// Its size in the instruction, before its sign is extended.
        bits: u32,
    },
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Register {
    pub kind: RegisterKind,
    pub bits: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RegisterKind {
    /// `%al`, `%eax` and `%rax` have the same number.
    General {
        number: u8,
    },
    /// `%xmm1`, `%ymm1` and `%zmm1` have the same number.
    Vector {
        number: u8,
    },
    Mask {
        number: u8,
    },
    MmxOrTile,
    Other,
}

impl Register {
    pub fn general_number(self) -> Option<u8> {
        match self.kind {
            RegisterKind::General { number } => Some(number),
            _ => None,
        }
    }

    /// Among the registers of all kinds.
    pub fn number(self) -> Option<u8> {
        match self.kind {
            RegisterKind::General { number } => Some(number),
            RegisterKind::Vector { number } => Some(FIRST_VECTOR + number),
            RegisterKind::Mask { number } => Some(FIRST_MASK + number),
            RegisterKind::MmxOrTile | RegisterKind::Other => None,
        }
    }

    pub fn vector_number(self) -> Option<u8> {
        match self.kind {
            RegisterKind::Vector { number } => Some(number),
            _ => None,
        }
    }

    pub fn is_vector(self) -> bool {
        self.vector_number().is_some()
    }

    pub fn is_general(self) -> bool {
        self.general_number().is_some()
    }
}

impl Operation {
    pub fn is_any(&self, names: &[&str]) -> bool {
        names.contains(&self.name)
    }

    /// The operand at this position, if it is a register.
    pub fn register(&self, position: usize) -> Option<Register> {
        match self.operands.get(position)? {
            Operand::Register(register) => Some(*register),
            _ => None,
        }
    }

    /// The operands that are registers, destination first.
    pub fn registers(&self) -> impl DoubleEndedIterator<Item = Register> {
        (0..self.operands.len()).filter_map(|position| self.register(position))
    }

    /// Its name without the `v` of the AVX forms.
    pub fn stem(&self) -> &str {
        self.name.strip_prefix('v').unwrap_or(self.name)
    }

    pub fn stem_starts_with(&self, prefixes: &[&str]) -> bool {
        let stem = self.stem();
        prefixes.iter().any(|prefix| stem.starts_with(prefix))
    }

    /// The index of a gather is part of its memory operand, so this is its data register.
    pub fn widest_vector_bits(&self) -> Option<u32> {
        let vectors = self.registers().filter(|register| register.is_vector());
        vectors.map(|register| register.bits).max()
    }

    pub fn address_registers(&self) -> impl Iterator<Item = Register> {
        let of_operand = |operand: &Operand| match operand {
            Operand::Memory { base, index, .. } => [*base, *index],
            _ => [None, None],
        };
        self.operands.iter().flat_map(of_operand).flatten()
    }

    pub fn relative_address(&self) -> Option<u64> {
        self.operands.iter().find_map(|operand| match operand {
            Operand::Relative(address) => Some(*address),
            _ => None,
        })
    }
}
