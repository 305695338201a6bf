//! Who did the work in a recording: which program, and how many threads and ranks at once.

use super::{
    Module, Recording,
    recording::{Lifetime, SampledProcess},
};

/// A thread with less than this share of the busiest one's samples is a runtime's helper.
const WORKING_SHARE: f64 = 0.02;
/// In a short run a helper reaches that share by chance, so a worker must pass it by this many
/// standard deviations of counting samples.
const SIGMAS: f64 = 3.0;

impl Recording {
    /// The executable of the process with the most samples.
    pub fn program(&self) -> Option<&Module> {
        self.modules_of(self.busiest_process()?).next()
    }

    /// Those of the process with the most samples.
    pub fn threads(&self) -> usize {
        let busiest = self.busiest_process().map(|it| it.life.process);
        let is_its = |life: &&Lifetime| Some(life.process) == busiest;
        most_at_once(self.threads.iter().filter(is_its).collect())
    }

    /// The processes with an MPI library, or 0.
    pub fn ranks(&self) -> usize {
        let is_rank = |process: &&SampledProcess| self.modules_of(process).any(is_mpi_library);
        let ranks = self.processes.iter().filter(is_rank);
        most_at_once(ranks.map(|process| &process.life).collect())
    }

    fn busiest_process(&self) -> Option<&SampledProcess> {
        let processes = self.processes.iter();
        processes.max_by_key(|process| (process.life.samples, process.life.process))
    }
}

fn is_mpi_library(module: &Module) -> bool {
    module
        .path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libmpi"))
}

fn most_at_once(mut lives: Vec<&Lifetime>) -> usize {
    let busiest = lives.iter().map(|life| life.samples).max().unwrap_or(0);
    let of_helper = WORKING_SHARE * busiest as f64;
    lives.retain(|life| life.samples as f64 >= of_helper + SIGMAS * of_helper.sqrt());

    let mut starts = Vec::from_iter(lives.iter().map(|life| life.first_ns));
    let mut ends = Vec::from_iter(lives.iter().map(|life| life.last_ns));
    starts.sort_unstable();
    ends.sort_unstable();
    let mut most = 0;
    for (earlier, start) in starts.iter().enumerate() {
        let ended = ends.partition_point(|end| end < start);
        most = most.max(earlier + 1 - ended);
    }
    most
}
