//! Which loop each block of a routine belongs to.
//!
//! A function's loops are found without its cold part and its handlers of exceptions. A block of
//! those belongs to the loop that it was reached from and leads back into.

use super::{network::Network, routine::Routine};
use crate::binary::{instruction::Flow, movable::Transfer};
use std::collections::BTreeSet;

/// For each node, the innermost loop of the function itself that it works for.
pub fn homes(routine: &Routine, network: &Network) -> Vec<Option<usize>> {
    let count = network.nodes.len();
    let mut successors = vec![Vec::new(); count];
    let mut predecessors = vec![Vec::new(); count];
    for (index, node) in network.nodes.iter().enumerate() {
        for step in next_steps(routine, node.steps.end - 1) {
            successors[index].push(network.first_nodes[step]);
            predecessors[network.first_nodes[step]].push(index);
        }
    }
    let first_step = |node: usize| &routine.steps[network.nodes[node].steps.start];
    let is_foreign = foreign_nodes(routine, network, &successors);
    let loops_at = |nodes: BTreeSet<usize>| {
        let around = |node| routine.outwards(first_step(node).owner);
        BTreeSet::from_iter(nodes.into_iter().flat_map(around))
    };
    let calling = (0..count).filter(|node| {
        let last = &routine.steps[network.nodes[*node].steps.end - 1];
        matches!(last.code.transfer, Transfer::Call(_))
    });
    let with_calls = loops_at(calling.collect());
    let home = |node: usize| {
        if !is_foreign[node] {
            return first_step(node).owner;
        }
        let sources = nearest_own(node, &predecessors, &is_foreign);
        // Nothing leads to a handler, but some call must have thrown.
        let left = if sources.is_empty() {
            with_calls.clone()
        } else {
            loops_at(sources)
        };
        let rejoined = loops_at(nearest_own(node, &successors, &is_foreign));
        // An inner loop has a higher number than those around it.
        left.intersection(&rejoined).copied().max()
    };
    (0..count).map(home).collect()
}

/// Those that the function's own code shows to follow a step.
pub fn next_steps(routine: &Routine, step: usize) -> Vec<usize> {
    let mut targets = match &routine.steps[step].flow {
        Flow::Next => return Vec::from_iter(routine.after(step)),
        Flow::End => return Vec::new(),
        Flow::Branch(target) => vec![*target, routine.steps[step].code.end()],
        Flow::Jump(targets) => targets.clone(),
    };
    targets.dedup();
    let steps = targets.into_iter().map(|target| routine.step_at(target));
    steps.flatten().collect()
}

/// Those in a cold part, and those that the function reaches only by way of one or of an exception.
fn foreign_nodes(routine: &Routine, network: &Network, successors: &[Vec<usize>]) -> Vec<bool> {
    let first_step = |node: usize| &routine.steps[network.nodes[node].steps.start];
    let is_cold = |node: usize| routine.parts[first_step(node).part].is_cold;
    let may_go_anywhere = routine.steps.iter().any(|step| {
        step.code.transfer == Transfer::ComputedJump && step.flow == Flow::Jump(Vec::new())
    });
    let nodes = 0..network.nodes.len();
    let mut pending = Vec::from_iter(nodes.clone().filter(|node| {
        let step = first_step(*node);
        let is_start = routine.parts[step.part].start() == step.code.address;
        may_go_anywhere || is_start || step.owner.is_some()
    }));
    let mut is_foreign = vec![true; nodes.len()];
    while let Some(node) = pending.pop() {
        if !is_cold(node) && std::mem::take(&mut is_foreign[node]) {
            pending.extend(&successors[node]);
        }
    }
    is_foreign
}

/// The first nodes that are not foreign, on the ways from `start`.
fn nearest_own(start: usize, ways: &[Vec<usize>], is_foreign: &[bool]) -> BTreeSet<usize> {
    let mut seen = BTreeSet::from([start]);
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        for &next in &ways[node] {
            if seen.insert(next) && is_foreign[next] {
                pending.push(next);
            }
        }
    }
    seen.retain(|node| !is_foreign[*node]);
    seen
}
