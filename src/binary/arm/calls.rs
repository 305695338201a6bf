//! Where calls and jumps lead, and whether a return address follows a call.

use super::{
    constants,
    control::Control,
    decoder::{LENGTH, words},
    operations,
};
use crate::binary::{Binary, calls::Target};

/// An entry of the procedure linkage table, with its landing pad and its check of the pointer.
const STUB_BYTES: u64 = 24;
/// How far before a call through a register its target may have been loaded.
const LOOK_BACK_BYTES: u64 = 32;

/// Decodes nothing, since it runs beside the program.
pub fn ends_with_call(code: &[u8]) -> bool {
    let word = code.last_chunk().map_or(0, |it| u32::from_le_bytes(*it));
    let is_direct = word >> 26 == 0b10_0101;
    is_direct || word & 0xfeff_f000 == 0xd63f_0000
}

/// Of the call that ends at `end`.
pub fn target_of_call(binary: &Binary, end: u64) -> Target {
    target_of_jump(binary, end.wrapping_sub(LENGTH))
}

/// Of the jump or call that begins at `address`.
pub fn target_of_jump(binary: &Binary, address: u64) -> Target {
    let end = address.saturating_add(LENGTH);
    match operations(binary, address..end)
        .next()
        .as_ref()
        .map(Control::of)
    {
        Some(Control::Jump(target) | Control::Branch(target) | Control::Call(target)) => {
            past_stub(binary, target)
        }
        Some(Control::IndirectJump | Control::IndirectCall) => {
            let start = address.saturating_sub(LOOK_BACK_BYTES);
            let code = Vec::from_iter(operations(binary, start..end));
            // What a register held before another jump or call says nothing.
            let before = code.iter().rev().skip(1);
            let straight = before
                .take_while(|it| Control::of(it) == Control::Next)
                .count();
            let slot = constants::slot_of_last(&code[code.len().saturating_sub(straight + 1)..]);
            slot.map_or(Target::Unknown, Target::Slot)
        }
        _ => Target::Unknown,
    }
}

fn past_stub(binary: &Binary, target: u64) -> Target {
    if !binary.function_at(target).is_some_and(|it| it.is_stubs()) {
        return Target::Address(target);
    }
    let code = Vec::from_iter(operations(
        binary,
        target..target.saturating_add(STUB_BYTES),
    ));
    let jump = code
        .iter()
        .position(|it| Control::of(it) == Control::IndirectJump);
    let slot = jump.and_then(|jump| constants::slot_of_last(&code[..=jump]));
    slot.map_or(Target::Unknown, Target::Slot)
}

/// The first instruction of `code` that calls `target`, jumps there or completes its address.
/// It goes by the bits, since all of a binary's code may be searched.
pub fn reference(code: &[u8], start: u64, target: u64) -> Option<u64> {
    let mut pages = [None; 32];
    words(code, start).find_map(|(address, word)| {
        let field = |lowest: u32, bits: u32| u64::from(word >> lowest & ((1 << bits) - 1));
        let signed = |value: u64, bits: u32| (value << (64 - bits)) as i64 >> (64 - bits);
        let distance = signed(field(5, 19) << 2 | field(29, 2), 21);
        let named = match word >> 24 {
            // `b` and `bl`.
            0x14..=0x17 | 0x94..=0x97 => address.wrapping_add_signed(signed(field(0, 26), 26) * 4),
            // `adr`.
            top if top & 0x9f == 0x10 => address.wrapping_add_signed(distance),
            // `adrp`.
            top if top & 0x9f == 0x90 => {
                let page = (address & !0xfff).wrapping_add_signed(distance << 12);
                pages[field(0, 5) as usize] = Some(page);
                return None;
            }
            // `add` of a constant.
            0x91 if field(22, 2) == 0 => pages[field(5, 5) as usize]? + field(10, 12),
            _ => return None,
        };
        (named == target).then_some(address)
    })
}
