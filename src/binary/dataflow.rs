//! What an instruction reads, computes and writes, in terms that hold for any processor.

use super::instruction::{Arithmetic, RegisterSet};

// Registers by number. The general ones come first: on x86-64, with the processor's own numbers.
pub const STACK_POINTER: u8 = 4;
pub const FIRST_VECTOR: u8 = 32;
pub const FIRST_MASK: u8 = 64;
pub const FLAGS: u8 = 80;
/// Where the thread's own variables lie.
pub const THREAD_POINTER: u8 = 81;
pub const REGISTERS: usize = 82;

#[derive(Debug, Clone, Copy)]
pub struct Dataflow {
    /// The registers that its result follows from, without those of its address. One whose other
    /// lanes or bits it merely leaves alone is not among them.
    pub reads: RegisterSet,
    /// A call writes all that its callee may.
    pub writes: RegisterSet,
    pub access: Option<Access>,
    /// Where its result is simple integer arithmetic, or a copy.
    pub formula: Option<Formula>,
    pub role: Role,
    /// The bytes by which it lowers the stack pointer, which is then not among `writes`.
    pub stack_growth: i64,
    pub advance: Option<Advance>,
}

/// A load or a store moves the base of its address on. That register is not among `writes`.
#[derive(Debug, Clone, Copy)]
pub struct Advance {
    pub register: u8,
    pub by: Input,
}

impl Dataflow {
    /// Or scatters.
    pub fn gathers(&self) -> bool {
        self.access.is_some_and(|it| it.gathered_lanes.is_some())
    }
}

/// A load, a store or both, through an operand that the instruction names.
#[derive(Debug, Clone, Copy)]
pub struct Access {
    pub address: Address,
    /// For a gather or a scatter, of one lane.
    pub bytes: u32,
    pub element: Element,
    pub loads: bool,
    pub stores: bool,
    /// The lanes of a gather or a scatter, whose index is a vector.
    pub gathered_lanes: Option<u32>,
}

/// The size in bytes of the numbers in an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Is(u32),
    /// A move of a whole vector names floating-point numbers, but serves for any data.
    Nominally(u32),
    Unknown,
}

/// `base + index × scale + displacement`.
#[derive(Debug, Clone, Copy)]
pub struct Address {
    pub base: Option<u8>,
    pub index: Option<u8>,
    pub scale: i64,
    pub displacement: i64,
}

impl Address {
    pub fn registers(self) -> impl Iterator<Item = u8> {
        [self.base, self.index].into_iter().flatten()
    }
}

/// It holds for each lane of a vector. Overflow is left aside, so widening a number copies it.
#[derive(Debug, Clone, Copy)]
pub struct Formula {
    pub operator: Operator,
    pub left: Input,
    pub right: Input,
    /// It is added to the result.
    pub plus: Option<Input>,
}

impl Formula {
    pub fn of(operator: Operator, left: Input, right: Input) -> Self {
        Self {
            operator,
            left,
            right,
            plus: None,
        }
    }

    pub fn copy(source: Input) -> Self {
        Self::of(Operator::Add, source, Input::Constant(0))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Rounding down.
    Divide,
    /// The 16 bits of a constant from this bit on are replaced.
    Insert(u32),
}

#[derive(Debug, Clone, Copy)]
pub enum Input {
    Register(u8),
    /// What its access loads.
    Memory,
    Constant(i64),
    /// The address itself.
    Address(Address),
    /// The number of the lane, from 0.
    Lane,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Loads and stores too.
    Move,
    /// It hands on one of its inputs, or the same number in another precision.
    Pass,
    /// Minima and maxima too.
    Compare,
    /// It adds integers or combines bits, which takes one cycle and works in any order.
    Tally,
    Arithmetic {
        arithmetic: Arithmetic,
        addends: Addends,
    },
    IntegerDivide,
    Call {
        /// The register of its first floating-point argument, if it has any.
        argument: u8,
    },
    Other,
}

/// The inputs that go into a result as they are: `a` in `a - b` and in `a + b * c`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Addends {
    pub registers: RegisterSet,
    pub memory: bool,
}
