//! What was sampled, with each address turned into an offset in a file.

use super::{Module, PerfMap};
use std::{collections::HashMap, ops::Range, time::Duration};

#[derive(Debug, Clone, Default)]
pub struct Recording {
    /// The CPU time that one sample stands for.
    pub period: Duration,
    /// In order of time.
    pub samples: Vec<Sample>,
    /// What was mapped as code. Two builds of one file are two modules.
    pub modules: Vec<Module>,
    /// The modules of each process, as it last had them. The kernel maps its executable first.
    pub processes: HashMap<u32, Vec<u32>>,
    /// Of the processes that ran code from memory and left such a file, or why it was not read.
    pub perf_maps: HashMap<u32, Result<PerfMap, String>>,
    /// At least this many records did not fit into the buffers.
    pub lost: u64,
    /// The kernel paused sampling, because the rate is above `perf_event_max_sample_rate`.
    pub throttled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    /// On `CLOCK_MONOTONIC`, where we took it.
    pub time_ns: u64,
    pub process: u32,
    pub thread: u32,
    pub cpu: u32,
    /// An index into the recording's modules, or `NO_MODULE`.
    pub module: u32,
    /// Of the instruction, in the module's file, or in the process if the module is only there.
    pub offset: u64,
}

impl Sample {
    pub const NO_MODULE: u32 = u32::MAX;
}

impl Recording {
    /// All samples where there is no window.
    pub fn within(&self, window_ns: Option<&Range<u64>>) -> &[Sample] {
        let Some(window) = window_ns else {
            return &self.samples;
        };
        let index = |time_ns| {
            self.samples
                .partition_point(|sample| sample.time_ns < time_ns)
        };
        self.samples
            .get(index(window.start)..index(window.end))
            .unwrap_or_default()
    }

    pub fn modules_of(&self, process: u32) -> impl Iterator<Item = &Module> {
        self.processes
            .get(&process)
            .into_iter()
            .flatten()
            .filter_map(|module| self.module(*module))
    }

    pub fn module(&self, index: u32) -> Option<&Module> {
        self.modules.get(index as usize)
    }
}
