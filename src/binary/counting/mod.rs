//! Rewrites the sampled functions so that they count what they do, and reads their counters.
//!
//! A [`CountingPlan`] has a copy of each module's sampled code. Whoever runs the program puts the
//! copies in place, and hands back [`Readings`], from which the [`Counts`] follow.

mod counts;
mod doors;
mod entries;
mod flow;
mod held_steps;
mod layout;
mod membership;
mod module_copy;
mod network;
mod routine;
mod spinning;
mod totals;
mod uncounted;

pub use counts::{Counts, FunctionCounts, LoopCounts, Totals};
pub use module_copy::{Landing, ModuleCopy};
pub use uncounted::Uncounted;

use super::{InstructionSet, Module, SampledRepeat, clocks::ClockUse, profile};
use crate::model::symbols;
use module_copy::Wanted;
use std::collections::BTreeMap;

/// A function gets its run-time strides noted from this share of the samples on.
const HOT_SHARE: f64 = 0.005;

#[derive(Default)]
pub struct CountingPlan {
    pub modules: Vec<ModuleCopy>,
    /// How many each thread needs, of 64 bits and 0 at first.
    pub counters: usize,
    /// The CPU time that one timed run spent outside the runtimes, by its samples.
    pub sampled_s: f64,
    /// The program may run against a clock in a way that its loops do not show.
    pub may_hide_limits: bool,
    pub reads_cpu_time: bool,
}

/// What a counting run leaves behind.
pub struct Readings {
    /// Of all threads together.
    pub counters: Vec<u64>,
    /// The same counters, joined by `or`.
    bits: Vec<u64>,
    /// How often each step was entered through a trap, where that was not foreseen.
    pub trapped: BTreeMap<RoutineId, BTreeMap<usize, u64>>,
    /// Those that ran uncounted in some process.
    pub spoiled: BTreeMap<RoutineId, Uncounted>,
}

/// Code that is copied as one: a function with its cold part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoutineId {
    pub module: usize,
    pub routine: usize,
}

impl CountingPlan {
    pub fn of(repeats: &[SampledRepeat]) -> Self {
        let mut plan = Self::default();
        let Some(recording) = repeats.first().map(|repeat| repeat.recording) else {
            return plan;
        };
        // An interpreter's limits lie in its script.
        plan.may_hide_limits = recording.program().is_none_or(Module::is_system);
        let users = recording
            .users_modules
            .iter()
            .filter_map(|it| recording.module(*it));
        let users = Vec::from_iter(users.filter(|module| !module.is_system()));
        let mut modules = profile::sampled_in(repeats);
        for module in &users {
            profile::find_or_add(&mut modules, Some(module));
        }
        let all_samples: u64 = repeats.iter().map(|it| it.recording.samples()).sum();
        for sampled in &modules {
            let module = sampled.module.filter(|module| !is_runtime(module));
            let binary = sampled
                .binary()
                .filter(|binary| binary.instruction_set() == Some(InstructionSet::X86));
            let Some((module, binary)) = module.zip(binary) else {
                continue;
            };
            let mut wanted = Wanted::default();
            for function in sampled.functions() {
                let samples = function.tally().total() as f64;
                plan.sampled_s += samples * recording.period.as_secs_f64() / repeats.len() as f64;
                wanted.sampled.extend(function.symbol.cloned());
                if samples >= HOT_SHARE * all_samples as f64 {
                    wanted
                        .hot
                        .extend(function.symbol.map(|it| it.addresses.start));
                }
            }
            if users.iter().any(|user| sampled.is(Some(user))) {
                let clocks = ClockUse::of(binary);
                plan.may_hide_limits |= clocks.may_hide_limits;
                plan.reads_cpu_time |= clocks.reads_cpu_time;
                wanted.clocked_exits = clocks.exits;
            }
            let copy = ModuleCopy::of(module, binary, wanted, &mut plan.counters);
            plan.modules.extend(copy);
        }
        plan
    }

    pub fn blank_readings(&self) -> Readings {
        Readings {
            counters: vec![0; self.counters],
            bits: vec![0; self.counters],
            trapped: BTreeMap::new(),
            spoiled: BTreeMap::new(),
        }
    }

    pub fn counts(&self, readings: &Readings) -> Counts {
        let modules = self.modules.iter().enumerate();
        Counts::Made(
            modules
                .map(|(index, copy)| copy.counts(index, readings))
                .collect(),
        )
    }
}

impl Readings {
    pub fn add(&mut self, thread: &[u64]) {
        for ((total, bits), own) in self.counters.iter_mut().zip(&mut self.bits).zip(thread) {
            *total = total.wrapping_add(*own);
            *bits |= own;
        }
    }
}

fn is_runtime(module: &Module) -> bool {
    symbols::is_runtime(&module.path.to_string_lossy())
}
