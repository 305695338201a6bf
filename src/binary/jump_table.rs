//! Reads the table behind a `switch`, so that its cases belong to the loop around it.

use super::{Binary, flow::index_at};
use iced_x86::{Instruction, Mnemonic, OpKind, Register};

/// How far before the jump its bound and its address arithmetic may lie.
const LOOK_BACK: usize = 12;
const MOST_CASES: usize = 4096;

/// The instructions that the indirect jump at `index` can reach. `None` for a tail call or an unknown idiom.
pub fn targets(binary: &Binary, code: &[Instruction], index: usize) -> Option<Vec<usize>> {
    let jump = &code[index];
    let recent = &code[index.saturating_sub(LOOK_BACK)..index];
    let source = match jump.op0_kind() {
        OpKind::Register => recent
            .iter()
            .rfind(|earlier| earlier.op0_register() == jump.op0_register())?,
        _ => jump,
    };
    let cases = case_count(recent);
    if source.memory_base() == Register::None && source.memory_index_scale() == 8 {
        let entries = binary
            .bytes_from(source.memory_displacement64())
            .as_chunks()
            .0
            .iter();
        return resolve(code, entries.map(|entry| u64::from_le_bytes(*entry)), cases);
    }
    if source.mnemonic() != Mnemonic::Add || source.op1_kind() != OpKind::Register {
        return None;
    }
    // Position-independent code adds an entry to the table's address, whose load may be hoisted far away.
    let loads_table = |load: &&Instruction| {
        load.mnemonic() == Mnemonic::Lea
            && load.is_ip_rel_memory_operand()
            && [source.op0_register(), source.op1_register()].contains(&load.op0_register())
    };
    code[..index]
        .iter()
        .rev()
        .chain(&code[index..])
        .filter(loads_table)
        .find_map(|load| {
            let table = load.ip_rel_memory_address();
            let entries = binary.bytes_from(table).as_chunks().0.iter();
            resolve(
                code,
                entries.map(|entry| table.wrapping_add_signed(i32::from_le_bytes(*entry).into())),
                cases,
            )
        })
}

/// From the `cmp $highest; ja default` that guards the table.
fn case_count(recent: &[Instruction]) -> Option<usize> {
    let guard = recent
        .iter()
        .rposition(|jump| jump.is_jcc_short_or_near() || jump.is_jmp_short_or_near())?;
    let compare = recent[..guard]
        .iter()
        .rfind(|earlier| earlier.rflags_modified() != 0)?;
    let is_bound = recent[guard].mnemonic() == Mnemonic::Ja
        && matches!(compare.mnemonic(), Mnemonic::Cmp | Mnemonic::Sub);
    let highest = compare.try_immediate(1).ok().filter(|_| is_bound)?;
    (highest < MOST_CASES as u64).then(|| highest as usize + 1)
}

/// With a known count, cases that were moved out of the function are skipped. Without one, the first such ends the table.
fn resolve(
    code: &[Instruction],
    entries: impl Iterator<Item = u64>,
    cases: Option<usize>,
) -> Option<Vec<usize>> {
    let indices = entries.map(|address| index_at(code, address));
    let targets: Vec<_> = match cases {
        Some(cases) => indices.take(cases).flatten().collect(),
        None => indices.take(MOST_CASES).map_while(|index| index).collect(),
    };
    (!targets.is_empty()).then_some(targets)
}
