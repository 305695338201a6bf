//! The loops of a control-flow graph, and how they nest.
//!
//! A loop is a strongly connected set of blocks, and its inner loops are those that remain without
//! its header. That gives the natural loops, and also the loops with several entries that jump
//! threading leaves behind.

use super::flow::Graph;
use crate::model::Level;
use std::collections::{BTreeSet, HashSet};

/// Bounds the search for the header of a loop with several entries.
const MOST_ENTRIES_TRIED: usize = 8;

type Blocks = BTreeSet<usize>;

pub struct Nest {
    pub loops: Vec<Cycle>,
    /// The innermost loop of each block.
    pub owner: Vec<Option<usize>>,
}

pub struct Cycle {
    pub header: usize,
    pub parent: Option<usize>,
    /// Those of nested loops too.
    pub blocks: Blocks,
}

impl Nest {
    pub fn of(graph: &Graph) -> Self {
        let mut nest = Self {
            loops: Vec::new(),
            owner: vec![None; graph.blocks.len()],
        };
        let all: Blocks = (0..graph.blocks.len()).collect();
        let reachable = Blocks::from_iter(postorder(graph, &all, all.first().copied()));
        let mut pending = vec![(None, all)];
        while let Some((parent, within)) = pending.pop() {
            for blocks in cycles(graph, &within) {
                let index = nest.loops.len();
                let header = header(graph, &blocks, &reachable);
                for block in &blocks {
                    nest.owner[*block] = Some(index);
                }
                pending.push((Some(index), without(&blocks, header)));
                nest.loops.push(Cycle {
                    header,
                    parent,
                    blocks,
                });
            }
        }
        nest
    }

    pub fn level(&self, index: usize) -> Level {
        let is_nested = self.loops[index].parent.is_some();
        let has_nested = self.directly_inside(index).next().is_some();
        match (is_nested, has_nested) {
            (false, false) => Level::Single,
            (true, false) => Level::Innermost,
            (true, true) => Level::InBetween,
            (false, true) => Level::Outermost,
        }
    }

    /// The loops around one, the nearest first.
    pub fn around(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.loops[index].parent, |outer| self.loops[*outer].parent)
    }

    pub fn directly_inside(&self, index: usize) -> impl Iterator<Item = usize> {
        (index + 1..self.loops.len()).filter(move |other| self.loops[*other].parent == Some(index))
    }

    /// The blocks that belong to no nested loop, by address.
    pub fn own_blocks(&self, index: usize) -> impl Iterator<Item = usize> {
        self.loops[index]
            .blocks
            .iter()
            .copied()
            .filter(move |block| self.owner[*block] == Some(index))
    }

    /// The ways from the header round to it again, nested loops left out.
    /// `None` if there are more than `most`.
    pub fn paths(&self, graph: &Graph, index: usize, most: usize) -> Option<Vec<Vec<usize>>> {
        let header = self.loops[index].header;
        let mut complete = Vec::new();
        let mut open = vec![(Vec::new(), header)];
        while let Some((mut path, block)) = open.pop() {
            if block == header && !path.is_empty() {
                complete.push(path);
                continue;
            }
            path.push(block);
            for next in self.next_own_blocks(graph, index, block) {
                open.push((path.clone(), next));
            }
            // Every open path leads back to the header.
            if complete.len() + open.len() > most {
                return None;
            }
        }
        Some(complete)
    }

    /// The loop's own blocks that can follow `from`, directly or after a nested loop.
    fn next_own_blocks(&self, graph: &Graph, index: usize, from: usize) -> Blocks {
        let mut own = Blocks::new();
        let mut crossed = HashSet::new();
        let mut pending = vec![from];
        while let Some(block) = pending.pop() {
            for &next in &graph.blocks[block].successors {
                if !self.loops[index].blocks.contains(&next) {
                    continue;
                }
                if self.owner[next] == Some(index) {
                    own.insert(next);
                } else if crossed.insert(next) {
                    pending.push(next);
                }
            }
        }
        own
    }
}

fn without(blocks: &Blocks, removed: usize) -> Blocks {
    blocks
        .iter()
        .copied()
        .filter(|block| *block != removed)
        .collect()
}

/// Of several entries, the one that keeps most of the inner loops whole.
/// Unreachable blocks, such as padding and exception handlers, make no entry.
fn header(graph: &Graph, blocks: &Blocks, reachable: &Blocks) -> usize {
    let is_outside = |from: &usize| reachable.contains(from) && !blocks.contains(from);
    let is_entry =
        |block: &usize| *block == 0 || graph.blocks[*block].predecessors.iter().any(is_outside);
    let mut entries: Vec<_> = blocks
        .iter()
        .copied()
        .filter(is_entry)
        .take(MOST_ENTRIES_TRIED)
        .collect();
    if entries.len() > 1 {
        let still_in_loops = |entry| {
            cycles(graph, &without(blocks, entry))
                .iter()
                .map(Blocks::len)
                .sum::<usize>()
        };
        entries.sort_by_cached_key(|entry| std::cmp::Reverse(still_in_loops(*entry)));
    }
    *entries
        .first()
        .or(blocks.first())
        .expect("a cycle has blocks")
}

/// The strongly connected components that can repeat, by Kosaraju's algorithm.
fn cycles(graph: &Graph, within: &Blocks) -> Vec<Blocks> {
    let mut unclaimed = within.clone();
    let mut found = Vec::new();
    let order = postorder(graph, within, within.iter().copied());
    for root in order.into_iter().rev() {
        let mut component = Blocks::new();
        let mut pending = vec![root];
        while let Some(block) = pending.pop() {
            if unclaimed.remove(&block) {
                component.insert(block);
                pending.extend(&graph.blocks[block].predecessors);
            }
        }
        let successors = &graph.blocks[root].successors;
        if successors.iter().any(|next| component.contains(next)) {
            found.push(component);
        }
    }
    found.sort();
    found
}

fn postorder(graph: &Graph, within: &Blocks, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut unvisited = within.clone();
    let mut order = Vec::new();
    for root in roots {
        if !unvisited.remove(&root) {
            continue;
        }
        let mut stack = vec![(root, graph.blocks[root].successors.iter())];
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(next) = successors.find_map(|next| unvisited.take(next)) {
                stack.push((next, graph.blocks[next].successors.iter()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order
}
