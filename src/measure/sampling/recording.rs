//! What was sampled, with each address turned into a place in a file.

use super::records::{Change, ChangeKind, Records};
use std::{
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(Debug, Clone, Default)]
pub struct Recording {
    /// The CPU time that one sample stands for.
    pub period: Duration,
    /// In order of time.
    pub samples: Vec<Sample>,
    /// What was mapped as code: files, and the kernel's names such as `[vdso]` and `//anon`.
    pub modules: Vec<PathBuf>,
    /// The modules of each process, as it last had them. The kernel maps its executable first.
    pub processes: HashMap<u32, Vec<u32>>,
    /// At least this many records did not fit into the buffers.
    pub lost: u64,
    /// The kernel paused sampling, because the period is too short for `perf_event_max_sample_rate`.
    pub throttled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    /// On `CLOCK_MONOTONIC`.
    pub time_ns: u64,
    pub process: u32,
    pub thread: u32,
    pub cpu: u32,
    /// An index into the recording's modules, or `NO_MODULE`.
    pub module: u32,
    /// Of the instruction, in the module's file.
    pub offset: u64,
}

impl Sample {
    pub const NO_MODULE: u32 = u32::MAX;
}

impl Recording {
    /// Replays the changes of each address space between the samples, since one address may hold different code in turn.
    pub(super) fn new(records: Records, period: Duration) -> Self {
        let Records {
            mut samples,
            mut changes,
            lost,
            throttled,
        } = records;
        samples.sort_unstable_by_key(|sample| sample.time_ns);
        changes.sort_by_key(|change| change.time_ns);
        let mut changes = changes.into_iter().peekable();
        let mut spaces = AddressSpaces::default();
        for sample in &mut samples {
            while let Some(change) = changes.next_if(|change| change.time_ns <= sample.time_ns) {
                spaces.apply(change);
            }
            (sample.module, sample.offset) = spaces
                .resolve(sample.process, sample.offset)
                .unwrap_or((Sample::NO_MODULE, 0));
        }
        let modules_of = |(process, mappings): (u32, Vec<Mapping>)| {
            (process, mappings.iter().map(|it| it.module).collect())
        };
        let processes = spaces.by_process.into_iter().map(modules_of).collect();
        Self {
            period,
            samples,
            modules: spaces.modules,
            processes,
            lost,
            throttled,
        }
    }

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

    pub fn modules_of(&self, process: u32) -> impl Iterator<Item = &Path> {
        self.processes
            .get(&process)
            .into_iter()
            .flatten()
            .filter_map(|module| self.module_path(*module))
    }

    pub fn module_path(&self, module: u32) -> Option<&Path> {
        self.modules.get(module as usize).map(PathBuf::as_path)
    }
}

#[derive(Clone)]
struct Mapping {
    addresses: Range<u64>,
    file_offset: u64,
    module: u32,
}

#[derive(Default)]
struct AddressSpaces {
    /// Oldest first: unmapping leaves no record, so a later mapping hides an earlier one.
    by_process: HashMap<u32, Vec<Mapping>>,
    modules: Vec<PathBuf>,
    module_by_path: HashMap<PathBuf, u32>,
}

impl AddressSpaces {
    fn apply(&mut self, Change { process, kind, .. }: Change) {
        match kind {
            ChangeKind::Fork { parent } => {
                let inherited = self.by_process.get(&parent).cloned().unwrap_or_default();
                self.by_process.insert(process, inherited);
            }
            ChangeKind::Exec => drop(self.by_process.remove(&process)),
            ChangeKind::Map {
                addresses,
                file_offset,
                path,
            } => {
                let module = *self.module_by_path.entry(path).or_insert_with_key(|path| {
                    self.modules.push(path.clone());
                    self.modules.len() as u32 - 1
                });
                let mappings = self.by_process.entry(process).or_default();
                mappings.retain(|old| {
                    old.addresses.start < addresses.start || old.addresses.end > addresses.end
                });
                mappings.push(Mapping {
                    addresses,
                    file_offset,
                    module,
                });
            }
        }
    }

    fn resolve(&self, process: u32, address: u64) -> Option<(u32, u64)> {
        let mapping = self
            .by_process
            .get(&process)?
            .iter()
            .rfind(|mapping| mapping.addresses.contains(&address))?;
        Some((
            mapping.module,
            mapping
                .file_offset
                .wrapping_add(address - mapping.addresses.start),
        ))
    }
}
