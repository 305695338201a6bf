//! Finds what looks like a call or a reading of the cycle counter in all of a binary's code, which
//! would take too long to decode.

use crate::binary::{Binary, instruction::Instruction};
use std::{collections::BTreeMap, ops::Range};

/// The registers of a function's first arguments, and of its result, by the System V ABI.
pub const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
pub const RESULT: u8 = 0;

#[derive(Default)]
pub struct Sightings {
    /// Where the calls and long jumps begin, by the function or the slot that they name.
    pub transfers: BTreeMap<u64, Vec<u64>>,
    pub cycle_counters: Vec<u64>,
}

pub fn sightings(binary: &Binary, addresses: &Range<u64>) -> Sightings {
    let mut found = Sightings::default();
    let mut rest = binary.bytes_in(addresses);
    let end = addresses.start + rest.len() as u64;
    // Patterns on a slice are quick even in a build that is not optimised.
    while let [first, tail @ ..] = rest {
        if let 0x0f | 0xe8 | 0xe9 | 0xff = first {
            found.look_at(binary, rest, end - rest.len() as u64);
        }
        rest = tail;
    }
    found
}

impl Sightings {
    fn look_at(&mut self, binary: &Binary, code: &[u8], address: u64) {
        let target = |length: u64, distance| {
            (address + length).wrapping_add_signed(i32::from_le_bytes(distance).into())
        };
        match *code {
            [0x0f, 0x31, ..] | [0x0f, 0x01, 0xf9, ..] => self.cycle_counters.push(address),
            [0xe8 | 0xe9, a, b, c, d, ..] => {
                let target = target(5, [a, b, c, d]);
                let function = binary.function_at(target);
                if function.is_some_and(|it| it.addresses.start == target || it.is_stubs()) {
                    self.transfers.entry(target).or_default().push(address);
                }
            }
            [0xff, 0x15 | 0x25, a, b, c, d, ..] => {
                let slot = target(6, [a, b, c, d]);
                self.transfers.entry(slot).or_default().push(address);
            }
            _ => {}
        }
    }
}

pub fn reads_cycle_counter(instruction: &Instruction) -> bool {
    instruction.text.starts_with("rdtsc")
}
