//! The control-flow graph of one x86-64 function.

use super::{Binary, jump_table};
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use std::{collections::BTreeSet, ops::Range};

/// Blocks are in order of address, and block 0 is the entry.
#[derive(Default)]
pub struct Graph {
    instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    instructions: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

impl Graph {
    pub fn of(binary: &Binary, addresses: Range<u64>) -> Self {
        let instructions: Vec<_> = decode(binary, addresses).collect();
        let onward: Vec<_> = (0..instructions.len())
            .map(|index| onward(binary, &instructions, index))
            .collect();
        let mut starts = BTreeSet::from([0, instructions.len()]);
        for (index, targets) in onward.iter().enumerate() {
            starts.extend(
                targets
                    .iter()
                    .flat_map(|targets| targets.iter().copied().chain([index + 1])),
            );
        }
        let starts = Vec::from_iter(starts);
        let block = |bounds: &[usize]| {
            let targets = onward[bounds[1] - 1].as_deref().unwrap_or(&bounds[1..]);
            let inside = targets
                .iter()
                .filter(|target| **target < instructions.len());
            let successors: BTreeSet<_> = inside
                .filter_map(|target| starts.binary_search(target).ok())
                .collect();
            Block {
                instructions: bounds[0]..bounds[1],
                successors: Vec::from_iter(successors),
                predecessors: vec![],
            }
        };
        let mut blocks: Vec<_> = starts.windows(2).map(block).collect();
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
        self.code(block)[0].ip()
    }

    /// The conditional jump that ends a block, if one does.
    pub fn branch(&self, block: usize) -> Option<&Instruction> {
        self.code(block)
            .last()
            .filter(|last| last.flow_control() == FlowControl::ConditionalBranch)
    }

    pub fn block_at(&self, address: u64) -> Option<usize> {
        let index = self
            .instructions
            .partition_point(|instruction| instruction.ip() <= address)
            .checked_sub(1)?;
        let block = self
            .blocks
            .partition_point(|block| block.instructions.end <= index);
        (address < self.instructions[index].next_ip()).then_some(block)
    }
}

fn decode(binary: &Binary, addresses: Range<u64>) -> impl Iterator<Item = Instruction> {
    let bytes = binary.bytes_from(addresses.start);
    let length = bytes
        .len()
        .min(addresses.end.saturating_sub(addresses.start) as usize);
    Decoder::with_ip(64, &bytes[..length], addresses.start, DecoderOptions::NONE).into_iter()
}

pub fn index_at(instructions: &[Instruction], address: u64) -> Option<usize> {
    instructions
        .binary_search_by_key(&address, Instruction::ip)
        .ok()
}

/// The instructions of this function that may come next, or `None` where the block simply goes on.
fn onward(binary: &Binary, instructions: &[Instruction], index: usize) -> Option<Vec<usize>> {
    let instruction = &instructions[index];
    let target = || index_at(instructions, instruction.near_branch_target()).into_iter();
    match instruction.flow_control() {
        FlowControl::UnconditionalBranch => Some(target().collect()),
        FlowControl::ConditionalBranch => Some(target().chain([index + 1]).collect()),
        FlowControl::IndirectBranch => {
            Some(jump_table::targets(binary, instructions, index).unwrap_or_default())
        }
        FlowControl::Return | FlowControl::Exception => Some(Vec::new()),
        // Unrelated code follows such a call, and falling into it would make up loops.
        FlowControl::Call | FlowControl::IndirectCall if never_returns(binary, instruction) => {
            Some(Vec::new())
        }
        _ => None,
    }
}

fn never_returns(binary: &Binary, call: &Instruction) -> bool {
    let is_dead_end = |address: u64| binary.symbols.dead_ends.contains(&address);
    let through_dead_slot = |jump: &Instruction| {
        jump.is_ip_rel_memory_operand() && is_dead_end(jump.ip_rel_memory_address())
    };
    if !call.is_call_near() {
        return through_dead_slot(call);
    }
    let target = call.near_branch_target();
    let stub = decode(binary, target..target.saturating_add(16))
        .find(|first| first.mnemonic() != Mnemonic::Endbr64);
    is_dead_end(target)
        || stub.is_some_and(|stub| stub.is_jmp_near_indirect() && through_dead_slot(&stub))
}
