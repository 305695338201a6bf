//! An instruction in terms that hold for any processor.

use super::dataflow::Dataflow;
use std::ops::BitOr;

#[derive(Debug, Clone)]
pub struct Instruction {
    pub address: u64,
    /// In bytes.
    pub length: u64,
    pub flow: Flow,
    pub work: Work,
    pub effort: Effort,
    pub dataflow: Dataflow,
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

/// The flops and bytes of one execution, by MAQAO's conventions. Bytes are those of the operands
/// that it names, so a push, a call or a prefetch has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Fixed(Amount),
    Masked(Masked),
    /// So much each time, as often as a register says at its start (x86: `%rcx`).
    Repeated(Amount),
    /// It depends on state that the code does not show, or ends when it finds something.
    Unknown,
}

impl Effort {
    /// With every lane of a mask switched on. `None` where only a run can tell.
    pub fn at_most(self) -> Option<Amount> {
        match self {
            Self::Fixed(amount) => Some(amount),
            Self::Masked(masked) => Some(masked.with_lanes_on(masked.lanes)),
            Self::Repeated(_) | Self::Unknown => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Amount {
    pub flops: u32,
    pub bytes_loaded: u32,
    pub bytes_stored: u32,
}

/// Work that is done only in the lanes that a mask switches on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Masked {
    /// Read it before the instruction runs: a gather clears it.
    pub mask: Mask,
    /// Only so many of the mask's lowest lanes count.
    pub lanes: u32,
    pub per_lane: Amount,
    /// Whatever the mask, such as the load of a number that all lanes use.
    pub always: Amount,
}

impl Masked {
    pub fn with_lanes_on(self, lanes: u32) -> Amount {
        Amount {
            flops: self.always.flops + lanes * self.per_lane.flops,
            bytes_loaded: self.always.bytes_loaded + lanes * self.per_lane.bytes_loaded,
            bytes_stored: self.always.bytes_stored + lanes * self.per_lane.bytes_stored,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mask {
    /// One bit a lane, in the mask register of this number (x86: `%k1` to `%k7`).
    Bits { register: u8 },
    /// The highest bit of each lane of the vector register of this number.
    Signs { register: u8, lane_bits: u32 },
}

/// Floating-point arithmetic. Compares, minima, roundings and conversions are none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arithmetic {
    pub kind: ArithmeticKind,
    /// The size of its numbers.
    pub precision_bits: u32,
    pub lanes: u32,
    pub flops: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArithmeticKind {
    /// Or subtract.
    Add,
    Multiply,
    FusedMultiplyAdd,
    /// Or take a square root.
    Divide,
    /// Estimates of reciprocals, dot products, complex products.
    Other,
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

/// Registers by number. A part of a register stands for the whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RegisterSet(u128);

impl RegisterSet {
    pub fn of(numbers: impl IntoIterator<Item = u8>) -> Self {
        Self(numbers.into_iter().fold(0, |set, number| set | 1 << number))
    }

    pub fn with(self, number: u8) -> Self {
        Self(self.0 | 1 << number)
    }

    pub fn without(self, number: u8) -> Self {
        Self(self.0 & !(1 << number))
    }

    pub fn contains(self, number: u8) -> bool {
        self.0 & 1 << number != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The lowest first.
    pub fn numbers(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then_some(self.0.trailing_zeros() as u8)?;
            self = self.without(lowest);
            Some(lowest)
        })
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
