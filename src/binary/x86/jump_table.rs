//! Reads the table behind a `switch`, so that its cases belong to the loop around it.

use super::operation::{Control, Operand, Operation};
use crate::binary::Binary;

/// How many instructions before the jump its bound and its address arithmetic may lie.
const LOOK_BACK: usize = 12;
const MOST_CASES: usize = 4096;

/// The addresses in this function that the indirect jump at `index` can reach.
/// `None` for a tail call or an unknown idiom.
pub fn targets(binary: &Binary, code: &[Operation], index: usize) -> Option<Vec<u64>> {
    let jump = &code[index];
    let recent = &code[index.saturating_sub(LOOK_BACK)..index];
    // The instruction that yields the target.
    let source = match jump.register(0) {
        Some(target) => recent
            .iter()
            .rfind(|earlier| earlier.register(0) == Some(target))?,
        None => jump,
    };
    let cases = case_count(recent);
    if let Some(table) = table_of_addresses(source) {
        let (entries, _) = binary.bytes_from(table).as_chunks();
        let addresses = entries.iter().map(|entry| u64::from_le_bytes(*entry));
        return cases_within(code, addresses, cases);
    }
    tables_of_offsets(code, index, source)?.find_map(|table| {
        let (entries, _) = binary.bytes_from(table).as_chunks();
        let address =
            |entry: &[u8; 4]| table.wrapping_add_signed(i32::from_le_bytes(*entry).into());
        cases_within(code, entries.iter().map(address), cases)
    })
}

/// Code at a fixed address reads its target from `table(,%index,8)`.
fn table_of_addresses(source: &Operation) -> Option<u64> {
    source.operands.iter().find_map(|operand| match operand {
        Operand::Memory {
            base: None,
            scale: 8,
            displacement,
            ..
        } => Some(*displacement),
        _ => None,
    })
}

/// Position-independent code adds an entry to the table's address. The `lea` of that address may
/// be hoisted far away, so these are all candidates, the nearest before the jump first.
fn tables_of_offsets(
    code: &[Operation],
    jump: usize,
    source: &Operation,
) -> Option<impl Iterator<Item = u64>> {
    if source.name != "add" {
        return None;
    }
    let added = [source.register(0)?, source.register(1)?];
    let loads_table = move |load: &&Operation| {
        load.name == "lea" && load.register(0).is_some_and(|to| added.contains(&to))
    };
    let (before, after) = code.split_at(jump);
    let loads = before.iter().rev().chain(after).filter(loads_table);
    Some(loads.filter_map(Operation::relative_address))
}

/// From the `cmp $highest; ja default` that guards the table.
fn case_count(recent: &[Operation]) -> Option<usize> {
    let guard = recent
        .iter()
        .rposition(|jump| matches!(jump.control, Control::Branch(_) | Control::Jump(_)))?;
    let compare = recent[..guard]
        .iter()
        .rfind(|earlier| earlier.changes_flags)?;
    let [_, Operand::Immediate { value: highest, .. }] = compare.operands[..] else {
        return None;
    };
    let is_bound = recent[guard].name == "ja" && compare.is_any(&["cmp", "sub"]);
    (is_bound && highest < MOST_CASES as u64).then(|| highest as usize + 1)
}

/// With a known count, cases that were moved out of the function are skipped.
/// Without one, the first entry that is no instruction of the function ends the table.
fn cases_within(
    code: &[Operation],
    entries: impl Iterator<Item = u64>,
    cases: Option<usize>,
) -> Option<Vec<u64>> {
    let is_instruction = |address: &u64| {
        code.binary_search_by_key(address, |operation| operation.address)
            .is_ok()
    };
    let targets: Vec<_> = match cases {
        Some(cases) => entries.take(cases).filter(is_instruction).collect(),
        None => entries
            .take(MOST_CASES)
            .take_while(is_instruction)
            .collect(),
    };
    (!targets.is_empty()).then_some(targets)
}
