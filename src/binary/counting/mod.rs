//! Rewrites the sampled functions so that they count what they do, and reads their counters.
//!
//! A [`CountingPlan`] has a copy of each module's sampled code. Whoever runs the program puts the
//! copies in place, and hands back [`Readings`], from which the [`Counts`] follow.

mod counts;
mod doors;
mod entries;
mod flow;
mod layout;
mod membership;
mod module_copy;
mod network;
mod routine;
mod totals;
mod uncounted;

pub use counts::{Counts, FunctionCounts, LoopCounts, Totals};
pub use module_copy::{Landing, ModuleCopy};
pub use uncounted::Uncounted;

use super::{Module, SampledRepeat, profile};
use std::collections::BTreeMap;

/// By the starts of their file names: those of OpenMP and MPI, and what MPI communicates through.
const RUNTIMES: [&str; 15] = [
    "libgomp",
    "libomp.",
    "libomp-",
    "libiomp",
    "libnvomp",
    "libmpi.",
    "libmpi_",
    "libmpich",
    "libopen-",
    "mca_",
    "libucp.",
    "libuct",
    "libucs.",
    "libfabric",
    "libpsm",
];

pub struct CountingPlan {
    pub modules: Vec<ModuleCopy>,
    /// How many each thread needs, of 64 bits and 0 at first.
    pub counters: usize,
}

/// What a counting run leaves behind.
pub struct Readings {
    /// Of all threads together.
    pub counters: Vec<u64>,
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
        let mut plan = Self {
            modules: Vec::new(),
            counters: 0,
        };
        for sampled in profile::sampled_in(repeats) {
            if let Some(module) = sampled.module.filter(|module| !is_runtime(module))
                && let Some(binary) = sampled.binary().filter(|binary| binary.can_be_decoded())
            {
                let offsets = Vec::from_iter(sampled.by_offset.keys().copied());
                let copy = ModuleCopy::of(module, binary, &offsets, &mut plan.counters);
                plan.modules.extend(copy);
            }
        }
        plan
    }

    pub fn blank_readings(&self) -> Readings {
        Readings {
            counters: vec![0; self.counters],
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
    pub fn add(&mut self, thread: impl Iterator<Item = u64>) {
        for (total, own) in self.counters.iter_mut().zip(thread) {
            *total = total.wrapping_add(own);
        }
    }
}

fn is_runtime(module: &Module) -> bool {
    let name = module.path.file_name().unwrap_or_default();
    let begins = |prefix: &&str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
    RUNTIMES.iter().any(begins)
}
