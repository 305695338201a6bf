//! What was sampled, as counts by place in a file. It grows with the code that ran, not with time.

use super::{Module, PerfMap};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

#[derive(Debug, Clone, Default)]
pub struct Recording {
    /// The CPU time that one sample stands for.
    pub period: Duration,
    pub counts: Vec<SampleCount>,
    /// What was mapped as code. Two builds of one file are two modules.
    pub modules: Vec<Module>,
    /// The programs, and the libraries that count as the user's own.
    pub users_modules: BTreeSet<u32>,
    /// Those that have samples. Of thousands, only the first and the busiest.
    pub processes: Vec<SampledProcess>,
    /// The same.
    pub threads: Vec<Lifetime>,
    /// There were so many threads that later ones took over the numbers of those that had ended.
    pub has_merged_threads: bool,
    /// By the number that the counts give a thread.
    pub process_of_thread: Vec<u32>,
    /// For those that a launcher started as ranks, on the `node` of this name.
    pub rank_of_process: BTreeMap<u32, u32>,
    pub node: String,
    pub busy: Busy,
    pub stacks: Stacks,
    /// Of the processes that ran code from memory and left such a file, or why it was not read.
    pub perf_maps: HashMap<u32, Result<PerfMap, String>>,
    /// At least this many records did not fit into the buffers.
    pub lost: u64,
    /// The kernel paused sampling, because the rate is above `perf_event_max_sample_rate`.
    pub throttled: bool,
}

/// An instruction's place in a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// An index into the recording's modules, or none at all for `NOWHERE`.
    pub module: u32,
    /// In the module's file, or in the process if the module is only in memory.
    pub offset: u64,
}

impl Position {
    /// For an address in no known mapping.
    pub const NOWHERE: Self = Self {
        module: u32::MAX,
        offset: 0,
    };
}

/// The samples of one thread at one instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SampleCount {
    pub position: Position,
    /// Only for code that lies in no file, since each process has its own.
    pub process: Option<u32>,
    /// The threads of a recording are numbered from 0.
    pub thread: u32,
    pub samples: u64,
}

#[derive(Debug, Clone)]
pub struct SampledProcess {
    pub life: Lifetime,
    /// As it last had them. The kernel maps its executable first.
    pub modules: Vec<u32>,
}

/// From the first sample of a thread or process to its last.
#[derive(Debug, Clone, Copy)]
pub struct Lifetime {
    pub process: u32,
    pub first_ns: u64,
    pub last_ns: u64,
    pub samples: u64,
}

/// For how long any thread was running in user space.
#[derive(Debug, Clone, Copy, Default)]
pub struct Busy {
    pub periods: u64,
    /// The most threads that ran at once, as a mean over a short while.
    pub most_running: f64,
}

#[derive(Debug, Clone, Default)]
pub enum Stacks {
    #[default]
    NotAskedFor,
    /// Why not.
    Unavailable(String),
    Taken(StackCounts),
}

/// Stacks are sampled apart from times, and may be fewer.
#[derive(Debug, Clone, Default)]
pub struct StackCounts {
    /// A chain is the sampled function, and then its callers outwards, each as the last byte of
    /// its call. Of callers that follow each other outside the user's modules, it holds only the
    /// outermost one's function.
    pub by_chain: HashMap<Vec<Position>, ChainCount>,
    /// The stacks that were taken at page faults, by instruction.
    pub faults: BTreeMap<Position, u64>,
    /// How many page faults one of these stands for. `None` if too many were lost to tell.
    pub faults_a_stack: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ChainCount {
    pub by_clock: u64,
    pub at_faults: u64,
}

impl Recording {
    pub fn samples(&self) -> u64 {
        self.counts.iter().map(|count| count.samples).sum()
    }

    /// One for each of `modules`.
    pub fn samples_by_module(&self) -> Vec<u64> {
        let mut by_module = vec![0; self.modules.len()];
        for count in &self.counts {
            if let Some(samples) = by_module.get_mut(count.position.module as usize) {
                *samples += count.samples;
            }
        }
        by_module
    }

    pub fn modules_of(&self, process: &SampledProcess) -> impl Iterator<Item = &Module> {
        process.modules.iter().filter_map(|it| self.module(*it))
    }

    pub fn module(&self, index: u32) -> Option<&Module> {
        self.modules.get(index as usize)
    }

    pub fn stack_counts(&self) -> Option<&StackCounts> {
        match &self.stacks {
            Stacks::Taken(counts) => Some(counts),
            Stacks::NotAskedFor | Stacks::Unavailable(_) => None,
        }
    }
}
