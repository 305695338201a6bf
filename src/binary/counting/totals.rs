//! Turns a routine's counters into the totals of its functions and loops.

use super::{
    FunctionCounts, LoopCounts, Readings, RoutineId, Totals, Uncounted,
    membership::{self, next_steps},
    module_copy::{CopiedRoutine, Wanted},
    network::Flows,
    routine::{Part, Routine, Step},
};
use crate::binary::{
    clocks::ClockedExit,
    instruction::Effort,
    movable::{Role, Transfer},
};
use std::collections::BTreeMap;

pub struct RoutineCounts {
    pub parts: Vec<FunctionCounts>,
    /// One on which other code may depend.
    pub has_loop_ended_by_clock: bool,
}

pub fn of(
    copied: &CopiedRoutine,
    id: RoutineId,
    readings: &Readings,
    wanted: &Wanted,
) -> RoutineCounts {
    let routine = &copied.routine;
    let trapped = readings.trapped.get(&id).cloned().unwrap_or_default();
    let flows = copied.network.solve(&readings.counters, &trapped);
    let homes = membership::homes(routine, &copied.network);
    let mut amounts = vec![0; routine.steps.len()];
    for amount in &copied.layout.amounts {
        amounts[amount.step] += readings.counters[amount.counter];
    }
    let exits = wanted.clocked_exits.iter();
    let taken_exits = Vec::from_iter(exits.filter(|exit| was_taken(exit, copied, &flows)));
    let unsteady = unsteady_loops(routine, &taken_exits);
    let hot_part = routine.parts.iter().position(|part| !part.is_cold);
    let is_listed = |part: &Part| !part.is_cold || wanted.sampled.contains(&part.symbol);
    let are_listed = Vec::from_iter(routine.parts.iter().map(is_listed));
    let mut parts = vec![FunctionCounts::default(); routine.parts.len()];
    let mut loops = vec![LoopCounts::default(); routine.loops.len()];
    for (index, step) in routine.steps.iter().enumerate() {
        let mut own = Totals::default();
        add(&mut own, step, flows.steps[index], amounts[index]);
        let home = homes[copied.network.first_nodes[index]];
        if let Some(owner) = step.owner.filter(|_| are_listed[step.part]).or(home) {
            loops[owner].totals.merge(own);
            if unsteady.contains_key(&owner) {
                own = own.doubted();
            }
        }
        let function = hot_part.filter(|_| !are_listed[step.part]);
        parts[function.unwrap_or(step.part)].totals.merge(own);
    }
    let entries = entries(copied, &flows, &trapped, &homes);
    for (index, mut counts) in loops.into_iter().enumerate() {
        let header = routine.loops[index].header;
        counts.iterations = flows.steps[header];
        counts.entries = entries[index];
        if routine.loops[index].tests_first {
            counts.iterations = counts
                .iterations
                .saturating_sub(entries[index].unwrap_or(0));
        }
        for step in &routine.loops[index].variable_steps {
            let held = copied.held_steps.iter().find(|it| it.is_of(index, step));
            let value = held.and_then(|held| held.value(&readings.bits));
            counts
                .steps
                .extend(value.map(|value| (step.clone(), value)));
        }
        let counts = unsteady.get(&index).cloned().map_or(Ok(counts), Err);
        parts[routine.steps[header].part].loops.push(counts);
    }
    RoutineCounts {
        parts,
        has_loop_ended_by_clock: taken_exits.iter().any(|exit| !exit.is_bare),
    }
}

fn was_taken(exit: &ClockedExit, copied: &CopiedRoutine, flows: &Flows) -> bool {
    let Some(branch) = copied.routine.step_at(exit.branch) else {
        return false;
    };
    let is_jump = copied.routine.steps[branch].code.transfer.target() == Some(exit.target);
    let replicas = copied
        .network
        .nodes
        .iter()
        .filter(|it| it.steps.end == branch + 1);
    let mut edges = replicas.filter_map(|node| if is_jump { node.taken } else { node.onward });
    edges.any(|edge| flows.edges[edge] > 0)
}

/// Those whose passes differ from run to run.
fn unsteady_loops(routine: &Routine, taken_exits: &[&ClockedExit]) -> BTreeMap<usize, Uncounted> {
    let mut unsteady = BTreeMap::new();
    for exit in taken_exits {
        let owner = routine
            .step_at(exit.branch)
            .and_then(|it| routine.steps[it].owner);
        unsteady.extend(owner.map(|owner| (owner, Uncounted::EndsByClock)));
    }
    let spinning = (0..routine.loops.len()).filter(|index| routine.loops[*index].spins);
    unsteady.extend(spinning.map(|index| (index, Uncounted::Spins)));
    unsteady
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
    let routine = &copied.routine;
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
