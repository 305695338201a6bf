//! Who did the work in a recording: which program, and how many threads and ranks at once.

use super::{Module, Recording, Sample};
use std::collections::{BTreeMap, BTreeSet};

/// A thread with less than this share of the busiest one's samples is a runtime's helper.
const WORKING_SHARE: f64 = 0.02;

impl Recording {
    /// The executable of the process with the most samples.
    pub fn program(&self) -> Option<&Module> {
        self.modules_of(self.busiest_process()?).next()
    }

    /// Those of the process with the most samples.
    pub fn threads(&self) -> usize {
        let busiest = self.busiest_process();
        let is_its = |sample: &&Sample| Some(sample.process) == busiest;
        most_at_once(self.samples.iter().filter(is_its), |sample| sample.thread)
    }

    /// The processes with an MPI library, or 0.
    pub fn ranks(&self) -> usize {
        let is_rank = |process: &&u32| self.modules_of(**process).any(is_mpi_library);
        let ranks = BTreeSet::from_iter(self.processes.keys().filter(is_rank));
        let is_theirs = |sample: &&Sample| ranks.contains(&sample.process);
        most_at_once(self.samples.iter().filter(is_theirs), |sample| {
            sample.process
        })
    }

    fn busiest_process(&self) -> Option<u32> {
        let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
        for sample in &self.samples {
            *counts.entry(sample.process).or_default() += 1;
        }
        let (process, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
        Some(process)
    }
}

fn is_mpi_library(module: &Module) -> bool {
    module
        .path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libmpi"))
}

/// From the first sample of a thread or process to its last.
struct Lifetime {
    first_ns: u64,
    last_ns: u64,
    samples: u64,
}

/// `worker` gives the id of a sample's thread or process.
fn most_at_once<'a>(
    samples: impl Iterator<Item = &'a Sample>,
    worker: fn(&Sample) -> u32,
) -> usize {
    let mut lives = BTreeMap::new();
    for sample in samples {
        let life = lives.entry(worker(sample)).or_insert(Lifetime {
            first_ns: sample.time_ns,
            last_ns: sample.time_ns,
            samples: 0,
        });
        life.last_ns = sample.time_ns;
        life.samples += 1;
    }
    let busiest = lives.values().map(|life| life.samples).max().unwrap_or(0);
    lives.retain(|_, life| life.samples as f64 >= WORKING_SHARE * busiest as f64);

    let mut starts = Vec::from_iter(lives.values().map(|life| life.first_ns));
    let mut ends = Vec::from_iter(lives.values().map(|life| life.last_ns));
    starts.sort_unstable();
    ends.sort_unstable();
    let mut most = 0;
    for (earlier, start) in starts.iter().enumerate() {
        let ended = ends.partition_point(|end| end < start);
        most = most.max(earlier + 1 - ended);
    }
    most
}
