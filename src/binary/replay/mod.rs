//! Folds a trace into counts while it is being taken, so that no sample is kept.

mod address_spaces;
mod census;
mod chains;
mod slices;

pub use address_spaces::WantedGlimpse;
pub use census::DISTINCT_THREADS;
pub use chains::StackGap;

use super::{
    Backing, Position, ProcessChange, ProcessEvent, RawSample, RawStack, Recording, SampleCount,
    Stacks, Trace,
};
use address_spaces::{AddressSpaces, Original};
use census::Census;
use chains::Chains;
use slices::Slices;
use std::{collections::HashMap, time::Duration};

/// Replays the events between the samples, since one address may hold different code in turn.
pub struct Replay {
    period: Duration,
    extent: Extent,
    is_counting: bool,
    spaces: AddressSpaces,
    census: Census,
    slices: Slices,
    counts: HashMap<Counted, u64>,
    chains: Chains,
}

/// Which samples count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    WholeRun,
    /// Those between the program's own marks.
    TimedStretch,
}

#[derive(PartialEq, Eq, Hash)]
struct Counted {
    position: Position,
    thread: u32,
    /// For code that lies in no file.
    in_memory: Option<InMemory>,
}

#[derive(PartialEq, Eq, Hash)]
struct InMemory {
    process: u32,
    original: Option<Original>,
}

impl Replay {
    /// `period` is the CPU time that one sample stands for.
    pub fn new(period: Duration, extent: Extent) -> Self {
        Self {
            period,
            extent,
            is_counting: extent == Extent::WholeRun,
            spaces: AddressSpaces::default(),
            census: Census::default(),
            slices: Slices::new(period),
            counts: HashMap::new(),
            chains: Chains::default(),
        }
    }

    /// Takes all up to this time out of the trace. Every earlier event must be in it by now.
    pub fn advance(&mut self, trace: &mut Trace, until_ns: u64) {
        let events = due(&mut trace.events, until_ns, |event| event.time_ns);
        let samples = due(&mut trace.samples, until_ns, |sample| sample.time_ns);
        let stacks = due(&mut trace.stacks, until_ns, |stack| stack.time_ns);
        let mut samples = samples.peekable();
        let mut stacks = stacks.peekable();
        for event in events {
            while let Some(sample) = samples.next_if(|it| it.time_ns < event.time_ns) {
                self.count(&sample);
            }
            while let Some(stack) = stacks.next_if(|it| it.time_ns < event.time_ns) {
                self.count_stack(&stack);
            }
            self.apply(event);
        }
        samples.for_each(|sample| self.count(&sample));
        stacks.for_each(|stack| self.count_stack(&stack));
    }

    /// Where the sampler should read the processes' code while it is there.
    pub fn wanted_glimpses(&mut self) -> Vec<WantedGlimpse> {
        self.spaces.wanted_glimpses()
    }

    /// What the sampler should touch, so that later stacks reach the caller.
    pub fn stack_gaps(&mut self) -> Vec<StackGap> {
        self.chains.gaps.drain().collect()
    }

    fn count(&mut self, sample: &RawSample) {
        if !self.is_counting {
            return;
        }
        self.slices.count(sample);
        let position = self.spaces.position(sample.process, sample.address);
        let module = position.map(|position| &self.spaces.modules[position.module as usize]);
        let may_be_copy = module.is_some_and(|module| module.backing == Backing::Memory);
        let in_memory = may_be_copy.then(|| InMemory {
            process: sample.process,
            original: self.spaces.sampled_original(sample.process, sample.address),
        });
        let counted = Counted {
            position: position.unwrap_or(Position::NOWHERE),
            thread: self.census.count(sample),
            in_memory,
        };
        *self.counts.entry(counted).or_default() += 1;
    }

    fn count_stack(&mut self, stack: &RawStack) {
        if self.is_counting {
            self.chains.count(stack, &self.spaces);
        }
    }

    fn apply(&mut self, event: ProcessEvent) {
        let process = event.process;
        match event.change {
            ProcessChange::Fork { parent } => {
                self.census.begin_process(process);
                self.spaces.fork(process, parent);
            }
            ProcessChange::Exec => {
                self.census.begin_process(process);
                self.spaces.forget(process);
            }
            ProcessChange::ThreadBegan(thread) => self.census.begin_thread(process, thread),
            ProcessChange::ThreadEnded(thread) => {
                if self.census.end_thread(process, thread) {
                    let modules = self.spaces.modules_of(process);
                    self.census.end_process(process, modules);
                    self.spaces.forget(process);
                }
            }
            ProcessChange::Map { module, mapping } => self.spaces.map(process, module, mapping),
            ProcessChange::Glimpse { address, bytes } => {
                self.spaces.compare(process, address, &bytes);
            }
            ProcessChange::TimingBegan => self.is_counting = true,
            ProcessChange::TimingEnded => self.is_counting = self.extent == Extent::WholeRun,
        }
    }

    /// Replays the rest. `fault_period` is the number of page faults from one of their stacks to
    /// the next, where stacks were taken.
    pub fn finish(mut self, mut trace: Trace, fault_period: Option<u64>) -> Recording {
        self.advance(&mut trace, u64::MAX);
        let settle = |(counted, samples): (Counted, u64)| {
            let in_memory = counted.in_memory.as_ref();
            let in_file = in_memory.and_then(|it| self.spaces.confirmed(it.original.as_ref()?));
            SampleCount {
                position: in_file.unwrap_or(counted.position),
                process: in_memory.filter(|_| in_file.is_none()).map(|it| it.process),
                thread: counted.thread,
                samples,
            }
        };
        let mut recording = Recording {
            period: self.period,
            counts: self.counts.into_iter().map(settle).collect(),
            busy: self.slices.finish(),
            lost: trace.lost,
            throttled: trace.throttled,
            ..Recording::default()
        };
        recording.counts.sort_unstable();
        if let Some(fault_period) = fault_period {
            recording.stacks = Stacks::Taken(self.chains.finish(fault_period, trace.lost_faults));
        }
        let modules_of = |process| self.spaces.modules_of(process);
        self.census.fill(&mut recording, modules_of);
        recording.modules = self.spaces.modules;
        recording.users_modules = self.spaces.users_modules;
        recording
    }
}

/// In order of time.
fn due<T>(items: &mut Vec<T>, until_ns: u64, time_ns: fn(&T) -> u64) -> std::vec::Drain<'_, T> {
    items.sort_by_key(time_ns);
    let count = items.partition_point(|item| time_ns(item) <= until_ns);
    items.drain(..count)
}
