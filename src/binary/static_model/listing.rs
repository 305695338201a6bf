//! A loop as text for a model of the processor, which another program holds.

use super::{chain::Longest, mix::Path};
use crate::{
    binary::{instruction::Instruction, processor::InstructionSet},
    model::Loop,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    pub module: Option<String>,
    pub asm_id: Option<String>,
    pub paths: Vec<ListedPath>,
    /// The loop's chain runs through memory.
    pub is_chain_stored: bool,
}

/// One instruction a line, as the GNU assembler reads them.
#[derive(Debug, Clone, PartialEq)]
pub struct ListedPath {
    pub code: String,
    /// Only the instructions of the loop's chain, if the path has any.
    pub chain: Option<String>,
}

impl Listing {
    pub(super) fn of(
        set: InstructionSet,
        asm: &Loop,
        paths: &[Path],
        chain: Option<&Longest>,
    ) -> Self {
        let is_in_chain =
            |one: &&&Instruction| chain.is_some_and(|it| it.addresses.contains(&one.address));
        let listed = |path: &Path| ListedPath {
            code: text(set, path.iter()),
            chain: Some(text(set, path.iter().filter(is_in_chain))).filter(|it| !it.is_empty()),
        };
        Self {
            module: asm.module.clone(),
            asm_id: asm.asm_id.clone(),
            is_chain_stored: chain.is_some_and(|chain| chain.is_stored),
            paths: paths.iter().map(listed).collect(),
        }
    }
}

fn text<'a>(set: InstructionSet, code: impl Iterator<Item = &'a &'a Instruction>) -> String {
    let mut text = String::new();
    for instruction in code {
        text += &set.for_a_model(instruction);
        text.push('\n');
    }
    text
}
