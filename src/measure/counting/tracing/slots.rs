//! A file in memory with a slot of counters for each living thread. All processes map it, so the
//! counts outlive `exec` and any kind of death.

use super::maps::PAGE_BYTES;
use rustix::fs::{MemfdFlags, memfd_create};
use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::fs::FileExt},
};

/// Only the pages that are used take memory.
const MOST_THREADS: u64 = 8192;

pub struct Slots {
    file: File,
    slot_bytes: u64,
    /// As offsets, the next to be used last.
    free: Vec<u64>,
}

impl Slots {
    pub fn new(counters: usize) -> io::Result<Self> {
        let slot_bytes = ((counters.max(1) * size_of::<u64>()) as u64).next_multiple_of(PAGE_BYTES);
        let slots = Self {
            file: memfd_create("looplens-counters", MemfdFlags::CLOEXEC)?.into(),
            slot_bytes,
            free: Vec::from_iter((0..MOST_THREADS).rev().map(|index| index * slot_bytes)),
        };
        slots.file.set_len(slots.length())?;
        Ok(slots)
    }

    pub fn length(&self) -> u64 {
        MOST_THREADS * self.slot_bytes
    }

    /// By which other processes of the user can open it.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// The offset of a slot that holds zeros.
    pub fn take(&mut self) -> io::Result<u64> {
        let too_many = || io::Error::other(format!("it has over {MOST_THREADS} threads at once"));
        self.free.pop().ok_or_else(too_many)
    }

    /// Returns the counters of a thread that has ended.
    pub fn give_back(&mut self, slot: u64) -> io::Result<Vec<u64>> {
        let mut bytes = vec![0; self.slot_bytes as usize];
        self.file.read_exact_at(&mut bytes, slot)?;
        self.file.write_all_at(&vec![0; bytes.len()], slot)?;
        self.free.push(slot);
        let counters = bytes.as_chunks().0.iter();
        Ok(counters.map(|it| u64::from_le_bytes(*it)).collect())
    }
}
