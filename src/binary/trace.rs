//! What a sampler reports: addresses in processes, and the code that was mapped there over time.

use super::{Module, Recording, Sample, address_spaces::AddressSpaces};
use std::{collections::HashMap, ops::Range, time::Duration};

/// Samples and events may come in any order, but are timed by one clock.
#[derive(Debug, Default)]
pub struct Trace {
    pub samples: Vec<RawSample>,
    pub events: Vec<MappingEvent>,
    /// At least this many records did not fit into the buffers.
    pub lost: u64,
    /// The kernel paused sampling, because the rate is above `perf_event_max_sample_rate`.
    pub throttled: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct RawSample {
    pub time_ns: u64,
    pub process: u32,
    pub thread: u32,
    pub cpu: u32,
    /// Of the instruction, in the process.
    pub address: u64,
}

/// Something that changed, or shows, which code lies where in a process.
#[derive(Debug)]
pub struct MappingEvent {
    pub time_ns: u64,
    pub process: u32,
    pub change: MappingChange,
}

#[derive(Debug)]
pub enum MappingChange {
    /// The process began, with its parent's mappings.
    Fork {
        parent: u32,
    },
    /// The process dropped all its mappings.
    Exec,
    Map {
        module: Module,
        mapping: Mapping,
    },
    /// The process had these bytes in its memory.
    Glimpse {
        address: u64,
        bytes: Vec<u8>,
    },
}

#[derive(Debug, Clone)]
pub struct Mapping {
    pub addresses: Range<u64>,
    /// Of the first address.
    pub file_offset: u64,
}

impl Trace {
    /// Replays the events between the samples, since one address may hold different code in turn.
    /// `period` is the CPU time that one sample stands for.
    pub fn resolve(mut self, period: Duration) -> Recording {
        self.samples.sort_unstable_by_key(|sample| sample.time_ns);
        self.events.sort_by_key(|event| event.time_ns);
        let mut events = self.events.into_iter().peekable();
        let mut spaces = AddressSpaces::default();
        let mut maybe_copied = Vec::new();
        let resolve = |(index, raw): (usize, RawSample)| {
            while let Some(event) = events.next_if(|event| event.time_ns <= raw.time_ns) {
                spaces.apply(event);
            }
            if let Some(original) = spaces.original(raw.process, raw.address) {
                maybe_copied.push((index, original));
            }
            let position = spaces.position(raw.process, raw.address);
            Sample {
                time_ns: raw.time_ns,
                process: raw.process,
                thread: raw.thread,
                cpu: raw.cpu,
                module: position.map_or(Sample::NO_MODULE, |position| position.module),
                offset: position.map_or(0, |position| position.offset),
            }
        };
        let mut samples: Vec<_> = self.samples.into_iter().enumerate().map(resolve).collect();
        let processes = spaces.processes();
        events.for_each(|event| spaces.apply(event));
        for (index, original) in maybe_copied {
            if let Some(position) = spaces.confirmed(&original) {
                samples[index].module = position.module;
                samples[index].offset = position.offset;
            }
        }
        Recording {
            period,
            samples,
            modules: spaces.modules,
            processes,
            perf_maps: HashMap::new(),
            lost: self.lost,
            throttled: self.throttled,
        }
    }
}
