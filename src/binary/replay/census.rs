//! The threads and processes that are sampled, in memory that does not grow with their number.

use crate::binary::{
    RawSample, Recording,
    recording::{Lifetime, SampledProcess},
};
use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet, VecDeque},
};

/// Later threads take over the numbers, and so the counts, of those that have ended.
pub const DISTINCT_THREADS: u32 = 1024;
/// Of the threads and of the processes that have ended, so many of the first are remembered, and
/// as many of the busiest.
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub struct Census {
    /// The threads of each living process, sampled or not.
    members: HashMap<u32, HashSet<u32>>,
    threads: HashMap<u32, Thread>,
    processes: HashMap<u32, Lifetime>,
    ended_threads: Vec<Lifetime>,
    ended_processes: Vec<SampledProcess>,
    numbers_given: u32,
    process_of_thread: Vec<u32>,
    free_numbers: VecDeque<u32>,
    has_merged_threads: bool,
}

struct Thread {
    number: u32,
    life: Lifetime,
}

impl Census {
    /// Gives the number of the sample's thread.
    pub fn count(&mut self, sample: &RawSample) -> u32 {
        let process = self.processes.entry(sample.process);
        extend(process.or_insert(begun(sample)), sample);
        if let Some(thread) = self.threads.get_mut(&sample.thread) {
            extend(&mut thread.life, sample);
            return thread.number;
        }
        // The record of its beginning may have been lost.
        self.begin_thread(sample.process, sample.thread);
        let number = self.next_number();
        self.process_of_thread
            .resize(self.numbers_given as usize, sample.process);
        let mut life = begun(sample);
        extend(&mut life, sample);
        self.threads.insert(sample.thread, Thread { number, life });
        number
    }

    fn next_number(&mut self) -> u32 {
        if self.numbers_given >= DISTINCT_THREADS
            && let Some(number) = self.free_numbers.pop_front()
        {
            self.has_merged_threads = true;
            return number;
        }
        self.numbers_given += 1;
        self.numbers_given - 1
    }

    /// After a fork or an exec, a process has one thread, of its own id.
    pub fn begin_process(&mut self, process: u32) {
        self.members.insert(process, HashSet::from([process]));
    }

    pub fn begin_thread(&mut self, process: u32, thread: u32) {
        let members = self.members.entry(process);
        members.or_insert(HashSet::from([process])).insert(thread);
    }

    /// True if it was the last of its process.
    pub fn end_thread(&mut self, process: u32, thread: u32) -> bool {
        if let Some(ended) = self.threads.remove(&thread) {
            self.free_numbers.push_back(ended.number);
            remember(&mut self.ended_threads, ended.life, |life| life.samples);
        }
        self.members.get_mut(&process).is_some_and(|members| {
            members.remove(&thread);
            members.is_empty()
        })
    }

    pub fn end_process(&mut self, process: u32, modules: Vec<u32>) {
        self.members.remove(&process);
        if let Some(life) = self.processes.remove(&process) {
            let ended = SampledProcess { life, modules };
            remember(&mut self.ended_processes, ended, |it| it.life.samples);
        }
    }

    pub fn fill(self, recording: &mut Recording, modules_of: impl Fn(u32) -> Vec<u32>) {
        let living = self.processes.into_values().map(|life| SampledProcess {
            life,
            modules: modules_of(life.process),
        });
        recording.processes = self.ended_processes;
        recording.processes.extend(living);
        recording.threads = self.ended_threads;
        let living = self.threads.into_values().map(|thread| thread.life);
        recording.threads.extend(living);
        recording.process_of_thread = self.process_of_thread;
        recording.has_merged_threads = self.has_merged_threads;
    }
}

fn begun(sample: &RawSample) -> Lifetime {
    Lifetime {
        process: sample.process,
        first_ns: sample.time_ns,
        last_ns: sample.time_ns,
        samples: 0,
    }
}

fn extend(life: &mut Lifetime, sample: &RawSample) {
    life.last_ns = life.last_ns.max(sample.time_ns);
    life.samples += 1;
}

/// The first ones stay together, so that they still show how many ran at once.
fn remember<T>(ended: &mut Vec<T>, new: T, samples: fn(&T) -> u64) {
    if ended.len() >= 3 * REMEMBERED {
        ended[REMEMBERED..].sort_by_key(|one| Reverse(samples(one)));
        ended.truncate(2 * REMEMBERED);
    }
    ended.push(new);
}
