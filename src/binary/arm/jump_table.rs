//! Reads the table behind a `switch`, so that its cases belong to the loop around it.

use super::{
    constants::{address_set_at, sets, setter},
    control::Control,
    operation::{Operand, Operation, Register},
    transfer::Transfer,
};
use crate::binary::Binary;
use std::collections::BTreeSet;

const MOST_CASES: usize = 4096;

/// How a target follows from an entry.
#[derive(Clone, Copy)]
struct Entries {
    bytes: usize,
    is_signed: bool,
    shift: u32,
    /// What each is added to.
    anchor: u64,
}

/// The addresses in this function that the indirect jump at `index` can reach.
/// `None` for a tail call or an unknown idiom.
pub fn targets(binary: &Binary, code: &[Operation], index: usize) -> Option<Vec<u64>> {
    let (at, source) = setter(&code[..index], code[index].register(0)?)?;
    let (load_at, extension, anchor) = match (source.name.as_str(), &source.operands[..]) {
        ("ldr", _) => (at, None, 0),
        (
            "add",
            [
                _,
                Operand::Register(anchor),
                Operand::Register(entry),
                rest @ ..,
            ],
        ) => {
            let extension = rest.first().and_then(|it| match it {
                Operand::Modifier(modifier) => Some(*modifier),
                _ => None,
            });
            let anchor = addresses_in(code, at, *anchor).next()?;
            (setter(&code[..at], *entry)?.0, extension, anchor)
        }
        _ => return None,
    };
    let load = &code[load_at];
    let memory = load.memory().filter(|it| it.index.is_some())?;
    let entries = Entries {
        bytes: Transfer::of(load)?.bytes() as usize,
        is_signed: load.name.starts_with("ldrs")
            || extension.is_some_and(|it| it.name.starts_with('s')),
        shift: extension.map_or(0, |it| it.amount),
        anchor,
    };
    let cases = case_count(code, load_at, memory.index?);
    addresses_in(code, load_at, memory.base).find_map(|table| {
        let all = binary.bytes_from(table).chunks_exact(entries.bytes);
        cases_within(code, all.map(|entry| entries.target(entry)), cases)
    })
}

impl Entries {
    fn target(self, entry: &[u8]) -> u64 {
        let value = entry
            .iter()
            .rfold(0, |sum: u64, byte| sum << 8 | u64::from(*byte));
        let unused_bits = 64_u32.saturating_sub(8 * self.bytes as u32);
        let value = if self.is_signed {
            ((value << unused_bits) as i64 >> unused_bits) as u64
        } else {
            value
        };
        self.anchor.wrapping_add(value << self.shift)
    }
}

/// What a register may hold at `index`, the nearest first. Its address may be hoisted far away.
fn addresses_in(code: &[Operation], index: usize, register: Register) -> impl Iterator<Item = u64> {
    let places = (0..index).rev().chain(index..code.len());
    places
        .filter(move |at| code[*at].name != "adrp" && sets(&code[*at], register))
        .filter_map(|at| address_set_at(code, at))
}

/// From the guard of the table: `cmp; b.hi default` before it, `cmp; b.ls` to it, or a mask.
fn case_count(code: &[Operation], load: usize, case: Register) -> Option<usize> {
    let is_plain = |it: &Operation| Control::of(it) == Control::Next;
    let start = code[..load]
        .iter()
        .rposition(|it| !is_plain(it))
        .map_or(0, |it| it + 1);
    let leads_here = |it: &Operation| {
        let block = code[start].address..=code[load].address;
        it.name == "b.ls" && it.label().is_some_and(|target| block.contains(&target))
    };
    let before = start.checked_sub(1).filter(|it| code[*it].name == "b.hi");
    let compare = (before.or_else(|| code.iter().position(leads_here))).and_then(|guard| {
        let mut block = code[..guard].iter().rev().take_while(|it| is_plain(it));
        block.find(|it| it.is_any(&["cmp", "subs", "ccmp", "cmn", "tst", "adds", "ands"]))
    });
    let mask = || setter(&code[start..load], case).map(|(_, it)| it);
    let bound = compare
        .or_else(mask)
        .filter(|it| it.is_any(&["cmp", "subs", "and"]))?;
    match bound.operands.last()? {
        Operand::Immediate(highest) => usize::try_from(*highest + 1).ok(),
        _ => None,
    }
    .filter(|it| *it <= MOST_CASES)
}

/// With a known count, cases that were moved out of the function are skipped. Without one, the
/// table ends at the first entry that begins no block: any byte would name some instruction.
fn cases_within(
    code: &[Operation],
    entries: impl Iterator<Item = u64>,
    cases: Option<usize>,
) -> Option<Vec<u64>> {
    let is_instruction =
        |address: &u64| code.binary_search_by_key(address, |it| it.address).is_ok();
    let targets: Vec<u64> = match cases {
        Some(cases) => entries.take(cases).filter(is_instruction).collect(),
        None => {
            let starts = block_starts(code);
            let entries = entries.take(MOST_CASES);
            entries.take_while(|it| starts.contains(it)).collect()
        }
    };
    (!targets.is_empty()).then_some(targets)
}

fn block_starts(code: &[Operation]) -> BTreeSet<u64> {
    let mut starts = BTreeSet::new();
    let mut is_cut_off = false;
    for operation in code {
        let control = Control::of(operation);
        starts.extend(is_cut_off.then_some(operation.address));
        if let Control::Branch(target) | Control::Jump(target) = control {
            starts.insert(target);
        }
        is_cut_off = !control.falls_through() || is_cut_off && operation.name == "nop";
    }
    starts.retain(|start| code.binary_search_by_key(start, |it| it.address).is_ok());
    starts
}
