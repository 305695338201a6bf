//! A loop as text for a model of the processor, which another program holds.

use super::mix::Path;
use crate::{
    binary::{dataflow::Role, instruction::Instruction, processor},
    model::Loop,
};
use std::collections::BTreeSet;

#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    pub module: Option<String>,
    pub asm_id: Option<String>,
    pub paths: Vec<ListedPath>,
}

/// One instruction a line, as the GNU assembler reads them.
#[derive(Debug, Clone, PartialEq)]
pub struct ListedPath {
    pub code: String,
    /// Only the instructions of the loop's chain, if that runs through memory.
    pub stored_chain: Option<String>,
}

impl Listing {
    /// `stored_chain` holds addresses of instructions.
    pub(super) fn of(asm: &Loop, paths: &[Path], stored_chain: &BTreeSet<u64>) -> Self {
        let listed = |path: &Path| {
            let chain = path
                .iter()
                .filter(|one| stored_chain.contains(&one.address));
            ListedPath {
                code: text(path.iter()),
                stored_chain: Some(text(chain)).filter(|chain| !chain.is_empty()),
            }
        };
        Self {
            module: asm.module.clone(),
            asm_id: asm.asm_id.clone(),
            paths: paths.iter().map(listed).collect(),
        }
    }
}

fn text<'a>(code: impl Iterator<Item = &'a &'a Instruction>) -> String {
    let mut text = String::new();
    for instruction in code {
        text += match instruction.dataflow.role {
            Role::Call { .. } => processor::IN_PLACE_OF_A_CALL,
            _ => &instruction.text,
        };
        text.push('\n');
    }
    text
}
