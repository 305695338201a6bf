//! The control-flow graph of one function.

use super::instruction::{Flow, Instruction};
use std::{collections::BTreeSet, ops::Range};

/// Blocks are in order of address, and block 0 is the entry.
pub struct Graph {
    instructions: Vec<Instruction>,
    pub blocks: Vec<BasicBlock>,
}

pub struct BasicBlock {
    instructions: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

impl Graph {
    pub fn of(instructions: Vec<Instruction>) -> Self {
        let bounds = block_bounds(&instructions);
        let mut blocks = Vec::new();
        for &[start, end] in bounds.array_windows() {
            let successors: BTreeSet<_> = successors(&instructions, end - 1)
                .iter()
                .filter_map(|next| bounds.binary_search(next).ok())
                .collect();
            blocks.push(BasicBlock {
                instructions: start..end,
                successors: Vec::from_iter(successors),
                predecessors: Vec::new(),
            });
        }
        for from in 0..blocks.len() {
            for to in blocks[from].successors.clone() {
                blocks[to].predecessors.push(from);
            }
        }
        Self {
            instructions,
            blocks,
        }
    }

    pub fn code(&self, block: usize) -> &[Instruction] {
        &self.instructions[self.blocks[block].instructions.clone()]
    }

    pub fn address(&self, block: usize) -> u64 {
        self.code(block)[0].address
    }

    /// The conditional jump that ends a block, if one does.
    pub fn branch(&self, block: usize) -> Option<&Instruction> {
        self.code(block)
            .last()
            .filter(|last| matches!(last.flow, Flow::Branch(_)))
    }

    pub fn block_at(&self, address: u64) -> Option<usize> {
        let index = self
            .instructions
            .partition_point(|instruction| instruction.address <= address)
            .checked_sub(1)?;
        let block = self
            .blocks
            .partition_point(|block| block.instructions.end <= index);
        (address < self.instructions[index].end()).then_some(block)
    }
}

/// The index of each block's first instruction, and then the number of instructions.
fn block_bounds(code: &[Instruction]) -> Vec<usize> {
    let mut bounds = BTreeSet::from([0, code.len()]);
    for (index, instruction) in code.iter().enumerate() {
        if instruction.flow != Flow::Next {
            bounds.insert(index + 1);
            bounds.extend(successors(code, index));
        }
    }
    Vec::from_iter(bounds)
}

/// The instructions of this function that may run after the one at `index`.
fn successors(code: &[Instruction], index: usize) -> Vec<usize> {
    let next = Some(index + 1).filter(|next| *next < code.len());
    let at = |target: &u64| {
        code.binary_search_by_key(target, |instruction| instruction.address)
            .ok()
    };
    match &code[index].flow {
        Flow::Next => Vec::from_iter(next),
        Flow::Branch(target) => at(target).into_iter().chain(next).collect(),
        Flow::Jump(targets) => targets.iter().filter_map(at).collect(),
        Flow::End => Vec::new(),
    }
}
