//! How an AArch64 instruction changes the course of the program.

use super::operation::Operation;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Next,
    Branch(u64),
    Jump(u64),
    IndirectJump,
    Call(u64),
    IndirectCall,
    End,
}

impl Control {
    pub fn of(operation: &Operation) -> Self {
        match (operation.name.as_str(), operation.label()) {
            ("b" | "b.al" | "b.nv", Some(target)) => Self::Jump(target),
            ("bl", Some(target)) => Self::Call(target),
            ("cbz" | "cbnz" | "tbz" | "tbnz", Some(target)) => Self::Branch(target),
            (_, Some(target)) if operation.starts_with(&["b.", "bc."]) => Self::Branch(target),
            // The further letters name the key that has signed the pointer.
            ("br" | "braa" | "brab" | "braaz" | "brabz", _) => Self::IndirectJump,
            ("blr" | "blraa" | "blrab" | "blraaz" | "blrabz", _) => Self::IndirectCall,
            ("ret" | "retaa" | "retab" | "brk" | "udf" | "hlt", _) => Self::End,
            _ => Self::Next,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call(_) | Self::IndirectCall)
    }

    /// Whether the next instruction can run straight after it.
    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Jump(_) | Self::IndirectJump | Self::End)
    }
}
