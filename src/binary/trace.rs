//! What a sampler reports: addresses in processes, and the code that was mapped there over time.

use super::{Module, Registers};
use std::ops::Range;

/// The reports that have not been replayed yet. They may come in any order, but are timed by one
/// clock.
#[derive(Debug, Default)]
pub struct Trace {
    pub samples: Vec<RawSample>,
    pub stacks: Vec<RawStack>,
    pub events: Vec<ProcessEvent>,
    /// At least this many samples and events did not fit into the buffers.
    pub lost: u64,
    /// The same for the stacks that were taken at page faults.
    pub lost_faults: u64,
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

/// All that it takes to find the callers of an instruction.
#[derive(Debug)]
pub struct RawStack {
    pub time_ns: u64,
    pub process: u32,
    pub occasion: Occasion,
    /// Of the instruction, in the process.
    pub address: u64,
    pub registers: Registers,
    /// From the stack pointer upwards, as far as the kernel copied them.
    pub bytes: Vec<u8>,
    /// The most that it would have copied.
    pub room: usize,
}

/// Why a stack was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Clock,
    PageFault,
}

/// Something that changed, or shows, what a process consists of.
#[derive(Debug)]
pub struct ProcessEvent {
    pub time_ns: u64,
    pub process: u32,
    pub change: ProcessChange,
}

#[derive(Debug)]
pub enum ProcessChange {
    /// The process began, with its parent's mappings.
    Fork {
        parent: u32,
    },
    /// The process dropped all its mappings.
    Exec,
    ThreadBegan(u32),
    ThreadEnded(u32),
    Map {
        module: Module,
        mapping: Mapping,
    },
    /// The process had these bytes in its memory.
    Glimpse {
        address: u64,
        bytes: Vec<u8>,
    },
    /// The process said that the stretch which it times begins.
    TimingBegan,
    TimingEnded,
}

#[derive(Debug, Clone)]
pub struct Mapping {
    pub addresses: Range<u64>,
    /// Of the first address.
    pub file_offset: u64,
}
