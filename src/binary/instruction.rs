//! An instruction in terms that hold for any processor.

use std::ops::BitOr;

#[derive(Debug, Clone)]
pub struct Instruction {
    pub address: u64,
    /// In bytes.
    pub length: u64,
    pub flow: Flow,
    pub work: Work,
    /// It compares, adds or subtracts integers, as the control of a loop does.
    pub may_steer: bool,
    /// The general registers that are its operands.
    pub operands: RegisterSet,
    /// The general register that gets its result.
    pub result: RegisterSet,
    /// The general registers that form its address in memory.
    pub addressing: RegisterSet,
    /// As the GNU assembler writes it.
    pub text: String,
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length)
    }
}

/// What runs after an instruction. A target may lie outside the function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Flow {
    /// The next instruction, perhaps after a call.
    Next,
    /// This target or the next instruction.
    Branch(u64),
    /// One of these targets: a plain jump has one, a `switch` its cases, and a tail call none.
    Jump(Vec<u64>),
    /// Nothing in this function: it returns, traps, or calls a function that never returns.
    End,
}

/// The data that an instruction works on, as the vector metrics count it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// One or several lanes of vector or floating-point registers.
    Lanes(Width),
    /// One integer of so many bits.
    Integer { bits: u32 },
    /// Control flow, the stack, masks, prefetches and the like.
    Uncounted,
    /// It only aligns the code after it.
    Padding,
    /// How MAQAO counts it is not known.
    Unknown,
}

/// How many bits an instruction reads, and whether they are more than one element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Width {
    pub bits: u32,
    pub packed: bool,
}

impl Width {
    pub fn scalar(bits: u32) -> Self {
        Self {
            bits,
            packed: false,
        }
    }

    pub fn packed(bits: u32) -> Self {
        Self { bits, packed: true }
    }
}

/// General registers by number. A part of a register stands for the whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub fn of(numbers: impl IntoIterator<Item = u8>) -> Self {
        Self(numbers.into_iter().fold(0, |set, number| set | 1 << number))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
