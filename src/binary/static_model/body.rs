//! One pass through a loop, or through a whole function, as a graph without cycles.

use crate::binary::{flow::Graph, nest::Nest};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Block(usize),
    /// A nested loop, with all that it holds.
    Loop(usize),
}

struct Node {
    part: Part,
    /// Positions in the body, all of them later.
    successors: Vec<usize>,
    /// The next pass may begin after it.
    repeats: bool,
}

pub struct Body {
    nodes: Vec<Node>,
}

impl Body {
    /// Of this loop, or else of the function.
    pub fn of(graph: &Graph, nest: &Nest, index: Option<usize>) -> Self {
        let header = index.map(|index| nest.loops[index].header);
        let part_of = |block: usize| match nest.owner[block] {
            owner if owner == index => Some(Part::Block(block)),
            owner => {
                let mut around = owner
                    .into_iter()
                    .flat_map(|it| [it].into_iter().chain(nest.around(it)));
                around
                    .find(|it| nest.loops[*it].parent == index)
                    .map(Part::Loop)
            }
        };
        let next_parts = |part: Part| {
            let next = next_blocks(graph, nest, part).into_iter();
            Vec::from_iter(
                next.filter(|block| Some(*block) != header)
                    .filter_map(part_of),
            )
        };
        let order = in_order(part_of(header.unwrap_or(0)), next_parts);
        let positions: BTreeMap<Part, usize> = order.iter().copied().zip(0..).collect();
        let node = |part: Part| Node {
            part,
            successors: next_parts(part)
                .iter()
                .map(|next| positions[next])
                .collect(),
            repeats: header.is_some_and(|header| next_blocks(graph, nest, part).contains(&header)),
        };
        Self {
            nodes: order.into_iter().map(node).collect(),
        }
    }

    /// Without those of nested loops, each before those that can follow it.
    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|node| match node.part {
            Part::Block(block) => Some(block),
            Part::Loop(_) => None,
        })
    }

    /// Carries a state through every part. Gives the state with which the next pass begins.
    pub fn carry<W: Walker>(&self, walker: &mut W, start: W::State) -> Option<W::State> {
        let mut arriving = vec![Vec::new(); self.nodes.len()];
        arriving.first_mut()?.push(start);
        let mut repeating = Vec::new();
        for (position, node) in self.nodes.iter().enumerate() {
            let mut state = merged(walker, std::mem::take(&mut arriving[position]))?;
            walker.cross(node.part, &mut state);
            if node.repeats {
                repeating.push(state.clone());
            }
            let copies = std::iter::repeat_n(state, node.successors.len());
            for (next, copy) in node.successors.iter().zip(copies) {
                arriving[*next].push(copy);
            }
        }
        merged(walker, repeating)
    }
}

pub trait Walker {
    type State: Clone;

    fn cross(&mut self, part: Part, state: &mut Self::State);

    /// Where two or more paths meet.
    fn merge(&mut self, states: Vec<Self::State>) -> Self::State;
}

fn merged<W: Walker>(walker: &mut W, mut states: Vec<W::State>) -> Option<W::State> {
    if states.len() > 1 {
        Some(walker.merge(states))
    } else {
        states.pop()
    }
}

fn next_blocks(graph: &Graph, nest: &Nest, part: Part) -> BTreeSet<usize> {
    match part {
        Part::Block(block) => graph.blocks[block].successors.iter().copied().collect(),
        Part::Loop(index) => {
            let inside = &nest.loops[index].blocks;
            let next = inside
                .iter()
                .flat_map(|block| &graph.blocks[*block].successors);
            next.copied()
                .filter(|block| !inside.contains(block))
                .collect()
        }
    }
}

/// All that can be reached from `first`, each before those that follow it.
fn in_order(first: Option<Part>, next_parts: impl Fn(Part) -> Vec<Part>) -> Vec<Part> {
    let mut seen = BTreeSet::from_iter(first);
    let mut open = Vec::from_iter(first.map(|first| (first, next_parts(first))));
    let mut finished = Vec::new();
    while let Some((part, waiting)) = open.last_mut() {
        match waiting.pop() {
            Some(next) if seen.insert(next) => open.push((next, next_parts(next))),
            Some(_) => {}
            None => {
                finished.push(*part);
                open.pop();
            }
        }
    }
    finished.reverse();
    finished
}
