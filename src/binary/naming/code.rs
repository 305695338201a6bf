//! The instructions of a function's loops, by where in the source they stem from.

use crate::binary::{
    debug_info::{DebugInfo, SourceFrame},
    flow::Graph,
    instruction::{Instruction, Work},
    nest::Nest,
};
use std::cell::OnceCell;

/// How many blocks before a loop its guard may lie.
const GUARD_REACH: usize = 3;

/// Where one instruction stems from.
pub struct Origin<'a> {
    pub address: u64,
    /// Its function first, then what was inlined into it.
    pub frames: Vec<SourceFrame<'a>>,
}

pub struct Code<'a> {
    pub debug: &'a DebugInfo,
    pub graph: &'a Graph,
    pub nest: &'a Nest,
    by_block: Vec<OnceCell<Vec<Origin<'a>>>>,
}

impl<'a> Code<'a> {
    pub fn new(debug: &'a DebugInfo, graph: &'a Graph, nest: &'a Nest) -> Self {
        Self {
            debug,
            graph,
            nest,
            by_block: graph.blocks.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    /// Of the instructions that have a line.
    pub fn of_block(&self, block: usize) -> &[Origin<'a>] {
        let origin = |instruction: &Instruction| Origin {
            address: instruction.address,
            frames: self.debug.frames(instruction.address),
        };
        self.by_block[block].get_or_init(|| {
            let code = self.graph.code(block).iter();
            code.filter(|one| one.work != Work::Padding)
                .map(origin)
                .filter(|origin| origin.frames.iter().any(|frame| frame.line.is_some()))
                .collect()
        })
    }

    /// Nested loops included.
    pub fn body(&self, index: usize) -> impl Iterator<Item = &Origin<'a>> {
        let blocks = self.nest.loops[index].blocks.iter();
        blocks.flat_map(|block| self.of_block(*block))
    }

    /// The branches that decide whether the loop goes on.
    pub fn tests(&self, index: usize) -> impl Iterator<Item = &Origin<'a>> {
        let blocks = &self.nest.loops[index].blocks;
        let leaves = |block: &usize| {
            let successors = &self.graph.blocks[*block].successors;
            successors.iter().any(|next| !blocks.contains(next))
        };
        self.nest
            .own_blocks(index)
            .filter(leaves)
            .filter_map(|block| self.branch(block))
    }

    /// The last branch before the loop, which skips it when there is too little to do.
    pub fn guard(&self, index: usize) -> Option<&Origin<'a>> {
        let cycle = &self.nest.loops[index];
        let is_way_in = |from: &usize| {
            !cycle.blocks.contains(from)
                && (*from == 0 || !self.graph.blocks[*from].predecessors.is_empty())
        };
        let before = |block: &usize| {
            let predecessors = &self.graph.blocks[*block].predecessors;
            predecessors.iter().copied().find(is_way_in)
        };
        std::iter::successors(before(&cycle.header), before)
            .take(GUARD_REACH)
            .find_map(|block| self.branch(block))
    }

    fn branch(&self, block: usize) -> Option<&Origin<'a>> {
        let address = self.graph.branch(block)?.address;
        let last = self.of_block(block).last();
        last.filter(|origin| origin.address == address)
    }
}
