//! Turns a routine's counters into the totals of its functions and loops.

use super::{
    FunctionCounts, LoopCounts, Totals, Uncounted,
    membership::{self, next_steps},
    module_copy::CopiedRoutine,
    network::Flows,
    routine::{Routine, Step},
};
use crate::binary::{
    instruction::Effort,
    movable::{Role, Transfer},
};
use std::collections::{BTreeMap, BTreeSet};

/// One for each part. `sampled` has the addresses of the functions that the profile lists.
pub fn of(
    copied: &CopiedRoutine,
    counters: &[u64],
    trapped: &BTreeMap<usize, u64>,
    sampled: &BTreeSet<u64>,
) -> Vec<FunctionCounts> {
    let routine = &copied.routine;
    let flows = copied.network.solve(counters, trapped);
    let homes = membership::homes(routine, &copied.network);
    let mut amounts = vec![0; routine.steps.len()];
    for amount in &copied.layout.amounts {
        amounts[amount.step] += counters[amount.counter];
    }
    let hot_part = routine.parts.iter().position(|part| !part.is_cold);
    let mut functions = vec![FunctionCounts::default(); routine.parts.len()];
    let mut loops = vec![LoopCounts::default(); routine.loops.len()];
    let mut spinning = BTreeSet::new();
    for (index, step) in routine.steps.iter().enumerate() {
        let times = flows.steps[index];
        let part = &routine.parts[step.part];
        let is_listed = !part.is_cold || sampled.contains(&part.start());
        let function = hot_part.filter(|_| !is_listed).unwrap_or(step.part);
        let totals = &mut functions[function].totals;
        add(totals, step, times, amounts[index]);
        let home = homes[copied.network.first_nodes[index]];
        let Some(owner) = step.owner.filter(|_| is_listed).or(home) else {
            continue;
        };
        add(&mut loops[owner].totals, step, times, amounts[index]);
        if step.code.role == Role::Pause {
            spinning.insert(owner);
            if times > 0 {
                totals.forget_bytes();
            }
        }
    }
    let entries = entries(copied, &flows, trapped, &homes);
    for (index, mut counts) in loops.into_iter().enumerate() {
        let header = routine.loops[index].header;
        counts.iterations = flows.steps[header];
        counts.entries = entries[index];
        let function = &mut functions[routine.steps[header].part];
        function.loops.push(if spinning.contains(&index) {
            Err(Uncounted::Spins)
        } else {
            Ok(counts)
        });
    }
    functions
}

/// `amount` is the step's active lanes or repetitions, of all its `times` together.
fn add(totals: &mut Totals, step: &Step, times: u64, amount: u64) {
    if times == 0 || step.code.role == Role::Padding {
        return;
    }
    totals.instructions += times as f64;
    match step.effort {
        Effort::Fixed(each) => totals.add(each, times),
        Effort::Repeated(each) => totals.add(each, amount),
        Effort::Masked(masked) => {
            totals.add(masked.always, times);
            totals.add(masked.per_lane, amount);
        }
        Effort::Unknown if step.code.role == Role::Tiles => totals.flops = None,
        Effort::Unknown => totals.forget_bytes(),
    }
}

/// For each loop, the flow into it from outside it.
fn entries(
    copied: &CopiedRoutine,
    flows: &Flows,
    trapped: &BTreeMap<usize, u64>,
    homes: &[Option<usize>],
) -> Vec<Option<u64>> {
    let routine = &copied.routine;
    let network = &copied.network;
    let is_inside = |step: usize, index: usize| {
        let home = homes[network.first_nodes[step]];
        let mut around =
            (routine.outwards(routine.steps[step].owner)).chain(routine.outwards(home));
        around.any(|it| it == index)
    };
    let mut entries = vec![Some(0); routine.loops.len()];
    let mut arrive = |step: usize, sources: &[usize], times: u64| {
        for index in routine.outwards(routine.steps[step].owner) {
            match sources.iter().filter(|it| is_inside(**it, index)).count() {
                0 => entries[index] = entries[index].map(|so_far| so_far + times),
                inside if inside < sources.len() => entries[index] = None,
                _ => {}
            }
        }
    };
    let unseen_sources = unseen_sources(copied, flows);
    for (edge, &times) in network.edges.iter().zip(&flows.edges) {
        let Some(to) = edge.to.filter(|_| times > 0 && !edge.is_body) else {
            continue;
        };
        let step = network.nodes[to].steps.start;
        match edge.from {
            Some(from) => arrive(step, &[network.nodes[from].steps.start], times),
            None => arrive(
                step,
                unseen_sources.get(&step).map_or(&[], Vec::as_slice),
                times,
            ),
        }
    }
    for (&step, &times) in trapped {
        arrive(step, &[], times);
    }
    entries
}

/// For a step, the calls and computed jumps that ran and lead to it by way of the original.
fn unseen_sources(copied: &CopiedRoutine, flows: &Flows) -> BTreeMap<usize, Vec<usize>> {
    let routine: &Routine = &copied.routine;
    let mut sources: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, step) in routine.steps.iter().enumerate() {
        let leaves =
            step.code.transfer == Transfer::ComputedJump || copied.doors.calls.contains(&index);
        if leaves && flows.steps[index] > 0 {
            for next in next_steps(routine, index) {
                sources.entry(next).or_default().push(index);
            }
        }
    }
    sources
}
