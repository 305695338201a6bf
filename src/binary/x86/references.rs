//! Finds where code names the address of a function, without decoding it all.

const LEA: u8 = 0x8d;
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
/// The bits of a ModR/M byte that are not its register, and their value for `offset(%rip)`.
const MODE_BITS: u8 = 0xc7;
const RELATIVE_MODE: u8 = 0x05;
/// Where programs that are not position-independent begin. A smaller number is no address.
const LOWEST_FIXED_ADDRESS: u64 = 0x20_0000;

/// An address within the first `lea`, `mov`, `call` or `jmp` of `code` whose operand is `target`.
pub fn reference(code: &[u8], start: u64, target: u64) -> Option<u64> {
    let mut places = code.array_windows().zip(start..);
    places.find_map(
        |(&[before, last, operand @ ..], address): (&[u8; 6], u64)| {
            let operand = i64::from(i32::from_le_bytes(operand));
            let is_relative =
                before == LEA && last & MODE_BITS == RELATIVE_MODE || last == CALL || last == JUMP;
            let is_move = (0xb8..=0xbf).contains(&last) && target >= LOWEST_FIXED_ADDRESS;
            let is_it = is_relative && (address + 6).wrapping_add_signed(operand) == target
                || is_move && operand as u64 == target;
            is_it.then_some(address + 1)
        },
    )
}
