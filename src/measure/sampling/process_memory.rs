//! Reads a little of a sampled process's memory. That fails if it has ended, or does not allow it.

use super::ring;
use crate::binary::{ProcessChange, ProcessEvent, StackGap, WantedGlimpse};
use std::{fs::File, os::unix::fs::FileExt};

/// It divides any page size, so a glimpse lies within one mapping.
const GLIMPSE_BYTES: u64 = 256;

/// Of the code that runs from memory mapped over a file's code, while it is there.
pub fn glimpse(wanted: WantedGlimpse) -> Option<ProcessEvent> {
    let address = wanted.address - wanted.address % GLIMPSE_BYTES;
    let bytes = read(wanted.process, address, GLIMPSE_BYTES)?;
    Some(ProcessEvent {
        time_ns: ring::now_ns(),
        process: wanted.process,
        change: ProcessChange::Glimpse { address, bytes },
    })
}

/// Reading an untouched page maps the kernel's page of zeros there, which the process cannot tell
/// from before. True if it could be read.
pub fn fill(gap: &StackGap) -> bool {
    let length = gap.addresses.end - gap.addresses.start;
    read(gap.process, gap.addresses.start, length).is_some()
}

fn read(process: u32, address: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    let memory = File::open(format!("/proc/{process}/mem")).ok()?;
    memory.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}
