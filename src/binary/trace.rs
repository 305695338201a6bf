//! What a sampler reports: addresses in processes, and the code that was mapped there over time.

use super::{Recording, Sample};
use std::{collections::HashMap, ops::Range, path::PathBuf, time::Duration};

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

/// Something that changed which code lies where in a process.
#[derive(Debug)]
pub struct MappingEvent {
    pub time_ns: u64,
    pub process: u32,
    pub change: MappingChange,
}

#[derive(Debug)]
pub enum MappingChange {
    /// The process began, with its parent's mappings.
    Fork { parent: u32 },
    /// The process dropped all its mappings.
    Exec,
    /// `path` is a file, or one of the kernel's names such as `[vdso]` and `//anon`.
    Map { path: PathBuf, mapping: Mapping },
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
        let resolve = |sample: RawSample| {
            while let Some(event) = events.next_if(|event| event.time_ns <= sample.time_ns) {
                spaces.apply(event);
            }
            spaces.resolve(sample)
        };
        let samples = self.samples.into_iter().map(resolve).collect();
        let mut processes = HashMap::new();
        for (process, mapped) in spaces.by_process {
            processes.insert(process, mapped.iter().map(|code| code.module).collect());
        }
        Recording {
            period,
            samples,
            modules: spaces.modules,
            processes,
            lost: self.lost,
            throttled: self.throttled,
        }
    }
}

#[derive(Clone)]
struct MappedCode {
    mapping: Mapping,
    module: u32,
}

#[derive(Default)]
struct AddressSpaces {
    /// Oldest first: unmapping leaves no record, so a later mapping hides an earlier one.
    by_process: HashMap<u32, Vec<MappedCode>>,
    modules: Vec<PathBuf>,
    module_by_path: HashMap<PathBuf, u32>,
}

impl AddressSpaces {
    fn apply(&mut self, event: MappingEvent) {
        match event.change {
            MappingChange::Fork { parent } => {
                let inherited = self.by_process.get(&parent).cloned().unwrap_or_default();
                self.by_process.insert(event.process, inherited);
            }
            MappingChange::Exec => {
                self.by_process.remove(&event.process);
            }
            MappingChange::Map { path, mapping } => {
                let module = self.module(path);
                let is_hidden = |old: &Mapping| {
                    mapping.addresses.start <= old.addresses.start
                        && old.addresses.end <= mapping.addresses.end
                };
                let mapped = self.by_process.entry(event.process).or_default();
                mapped.retain(|old| !is_hidden(&old.mapping));
                mapped.push(MappedCode { mapping, module });
            }
        }
    }

    fn module(&mut self, path: PathBuf) -> u32 {
        *self.module_by_path.entry(path).or_insert_with_key(|path| {
            self.modules.push(path.clone());
            self.modules.len() as u32 - 1
        })
    }

    fn resolve(&self, raw: RawSample) -> Sample {
        let holds_it = |code: &&MappedCode| code.mapping.addresses.contains(&raw.address);
        let mapped = self.by_process.get(&raw.process);
        let code = mapped.and_then(|mapped| mapped.iter().rfind(holds_it));
        let offset = |MappedCode { mapping, .. }: &MappedCode| {
            let within = raw.address - mapping.addresses.start;
            mapping.file_offset.wrapping_add(within)
        };
        Sample {
            time_ns: raw.time_ns,
            process: raw.process,
            thread: raw.thread,
            cpu: raw.cpu,
            module: code.map_or(Sample::NO_MODULE, |code| code.module),
            offset: code.map_or(0, offset),
        }
    }
}
