//! Addresses, which AArch64 code builds in two steps: the page, then the offset.

use super::operation::{Operand, Operation, Register};

/// The last of these instructions that has this register as its first operand, and its index.
pub fn setter(code: &[Operation], register: Register) -> Option<(usize, &Operation)> {
    let last = code.iter().rposition(|it| sets(it, register))?;
    Some((last, &code[last]))
}

pub fn sets(operation: &Operation, register: Register) -> bool {
    let is_named = operation.register(0).and_then(Register::number) == register.number();
    is_named && !operation.starts_with(&["st", "cmp", "cb", "tb", "br", "blr"])
}

/// The address that the instruction at `index` leaves in its register.
pub fn address_set_at(code: &[Operation], index: usize) -> Option<u64> {
    let operation = &code[index];
    match (operation.name.as_str(), &operation.operands[..]) {
        ("adr" | "adrp", _) => operation.label(),
        ("add", [_, Operand::Register(page), Operand::Immediate(offset)]) => {
            Some(page_in(&code[..index], *page)?.wrapping_add_signed(*offset))
        }
        _ => None,
    }
}

/// The slot from which the jump or call at the end of `code` has loaded its target.
pub fn slot_of_last(code: &[Operation]) -> Option<u64> {
    let (last, before) = code.split_last()?;
    let (index, load) = setter(before, last.register(0)?)?;
    let memory = load
        .memory()
        .filter(|it| load.name == "ldr" && it.index.is_none())?;
    Some(page_in(&before[..index], memory.base)?.wrapping_add_signed(memory.offset))
}

fn page_in(code: &[Operation], register: Register) -> Option<u64> {
    let (_, last) = setter(code, register)?;
    last.label().filter(|_| last.name == "adrp")
}
