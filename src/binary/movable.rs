//! An instruction, as far as it must be known to run it at another address.

use std::ops::Range;

#[derive(Debug, Clone)]
pub struct Movable {
    pub address: u64,
    pub length: u64,
    pub transfer: Transfer,
    /// An operand that is stated as a distance from the instruction.
    pub relative: Option<Relative>,
    /// A number in it that may be an address.
    pub mentions: Option<u64>,
    pub flags_read: Flags,
    /// Those whose old value is lost for sure.
    pub flags_set: Flags,
    pub role: Role,
}

impl Movable {
    pub fn end(&self) -> u64 {
        self.address + self.length
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.end()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Next,
    Branch(u64),
    Jump(u64),
    /// Through a register or a table.
    ComputedJump,
    /// Through one pointer at a fixed place: a tail call.
    JumpThroughSlot,
    /// With its target, if that is fixed.
    Call(Option<u64>),
    Return,
    /// It traps.
    Stop,
}

impl Transfer {
    /// Of a jump or a branch.
    pub fn target(self) -> Option<u64> {
        match self {
            Self::Branch(target) | Self::Jump(target) => Some(target),
            _ => None,
        }
    }

    pub fn goes_on(self) -> bool {
        matches!(self, Self::Next | Self::Branch(_) | Self::Call(_))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Relative {
    /// Where the distance lies in the instruction's bytes.
    pub position: usize,
    pub target: u64,
    /// It reads or writes there, and does not just take the address.
    pub is_accessed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    Padding,
    /// It tells the processor that its loop waits.
    Pause,
    SystemCall,
    /// It may change the mask of later instructions.
    SetsMask,
    /// Arithmetic on tiles, whose size the code does not show.
    Tiles,
    /// It is no instruction of a user's program, or it needs the register that counters lie behind.
    Immovable,
}

/// The status flags, one bit each.
pub type Flags = u32;
pub const ALL_FLAGS: Flags = Flags::MAX;
