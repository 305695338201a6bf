//! How to get from a function's registers to those of its caller.

use crate::binary::RawStack;
use std::{cell::Cell, ops::Range};

const IS_ARM: bool = cfg!(target_arch = "aarch64");

/// Registers have the numbers that unwind tables give them on this machine.
pub const STACK_POINTER: u8 = if IS_ARM { 31 } else { 7 };
pub const RETURN_ADDRESS: u8 = if IS_ARM { 30 } else { 16 };
/// Those that a function keeps for its caller: `x19` to `x29`, or `rbx`, `rbp` and `r12` to `r15`.
pub const PRESERVED: &[u8] = if IS_ARM {
    &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
} else {
    &[3, 6, 12, 13, 14, 15]
};
const COUNT: usize = if IS_ARM { 32 } else { 17 };
/// Arm signs a return address in the bits above these.
const ADDRESS_BITS: u32 = if IS_ARM { 48 } else { 63 };

/// `None` for a register whose value is not known.
#[derive(Debug, Clone, Copy, Default)]
pub struct Registers([Option<u64>; COUNT]);

impl Registers {
    pub fn get(&self, number: u8) -> Option<u64> {
        *self.0.get(usize::from(number))?
    }

    pub fn set(&mut self, number: u8, value: Option<u64>) {
        self.0[usize::from(number)] = value;
    }
}

/// It holds from an offset in the function to that of the next rule.
#[derive(Debug, Clone)]
pub struct Rule {
    pub from: u64,
    /// `None` where the caller cannot be found.
    pub frame: Option<FrameAddress>,
    /// The return address among them.
    pub saved: Vec<Saved>,
}

/// The caller's stack pointer, which DWARF calls the canonical frame address.
#[derive(Debug, Clone, Copy)]
pub enum FrameAddress {
    Is(Sum),
    /// In a function that has realigned its stack.
    IsStoredAt(Sum),
}

/// A register plus a number.
#[derive(Debug, Clone, Copy)]
pub struct Sum {
    pub register: u8,
    pub offset: i64,
}

#[derive(Debug, Clone, Copy)]
pub struct Saved {
    pub register: u8,
    pub slot: Slot,
}

#[derive(Debug, Clone, Copy)]
pub enum Slot {
    /// At this offset from the frame address.
    InFrame(i64),
    At(Sum),
    Unknown,
}

/// The copy of a stack.
pub struct Stack<'a> {
    pub raw: &'a RawStack,
    start: u64,
    /// The end of the highest word that was asked for.
    needed_end: Cell<u64>,
}

impl<'a> Stack<'a> {
    pub fn of(raw: &'a RawStack) -> Self {
        Self {
            raw,
            start: raw.registers.get(STACK_POINTER).unwrap_or(0),
            needed_end: Cell::new(0),
        }
    }

    fn word(&self, address: u64) -> Option<u64> {
        let at = address.checked_sub(self.start)? as usize;
        let end = address.saturating_add(size_of::<u64>() as u64);
        self.needed_end.set(self.needed_end.get().max(end));
        Some(u64::from_le_bytes(
            *self.raw.bytes.get(at..)?.first_chunk()?,
        ))
    }

    /// The addresses that were needed and not copied, though there was room for them.
    pub fn gap(&self) -> Option<Range<u64>> {
        let gap = self.start.checked_add(self.raw.bytes.len() as u64)?..self.needed_end.get();
        (!gap.is_empty() && gap.end - self.start <= self.raw.room as u64).then_some(gap)
    }
}

impl Sum {
    fn value(self, registers: &Registers) -> Option<u64> {
        registers
            .get(self.register)?
            .checked_add_signed(self.offset)
    }
}

impl Rule {
    /// A sampled function on Arm may hold its return address in a register, and have no frame.
    pub fn callers_registers(
        &self,
        own: &Registers,
        is_sampled: bool,
        stack: &Stack,
    ) -> Option<Registers> {
        let own_pointer = own.get(STACK_POINTER)?;
        let frame = match self.frame? {
            FrameAddress::Is(sum) => sum.value(own)?,
            FrameAddress::IsStoredAt(sum) => stack.word(sum.value(own)?)?,
        };
        let may_be_leaf = IS_ARM && is_sampled;
        if frame < own_pointer || frame == own_pointer && !may_be_leaf {
            return None;
        }
        let mut callers = Registers::default();
        callers.set(STACK_POINTER, Some(frame));
        for &register in PRESERVED
            .iter()
            .chain(may_be_leaf.then_some(&RETURN_ADDRESS))
        {
            callers.set(register, own.get(register));
        }
        for saved in &self.saved {
            let address = match saved.slot {
                Slot::InFrame(offset) => frame.checked_add_signed(offset),
                Slot::At(sum) => sum.value(own),
                Slot::Unknown => None,
            };
            // An epilogue has already restored what lies below the stack pointer.
            if address.is_none_or(|address| address >= own_pointer) {
                callers.set(saved.register, address.and_then(|at| stack.word(at)));
            }
        }
        let unsigned = |address| address & ((1 << ADDRESS_BITS) - 1);
        callers.set(RETURN_ADDRESS, callers.get(RETURN_ADDRESS).map(unsigned));
        Some(callers)
    }
}
