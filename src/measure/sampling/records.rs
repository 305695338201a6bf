//! Reads the kernel's records, in the layout that `ring::attributes` asks for.

use super::Sample;
use perf_event_open_sys::bindings as perf;
use std::{ffi::OsStr, ops::Range, os::unix::ffi::OsStrExt, path::PathBuf};

#[derive(Debug, Default)]
pub struct Records {
    /// Not yet resolved: `offset` is still the address in the process.
    pub samples: Vec<Sample>,
    pub changes: Vec<Change>,
    pub lost: u64,
    pub throttled: bool,
}

/// Something that changed which code lies where in a process.
#[derive(Debug)]
pub struct Change {
    pub time_ns: u64,
    pub process: u32,
    pub kind: ChangeKind,
}

#[derive(Debug)]
pub enum ChangeKind {
    Fork {
        parent: u32,
    },
    Exec,
    Map {
        addresses: Range<u64>,
        file_offset: u64,
        path: PathBuf,
    },
}

impl Records {
    pub fn read(&mut self, mut bytes: &[u8], cpu: u32) {
        while let Some(size) = field(bytes, 6)
            .map(u16::from_ne_bytes)
            .filter(|size| *size >= 8)
            && let Some((record, rest)) = bytes.split_at_checked(size.into())
        {
            self.read_one(record, cpu);
            bytes = rest;
        }
    }

    fn read_one(&mut self, record: &[u8], cpu: u32) -> Option<()> {
        let word = |at| field(record, at).map(u32::from_ne_bytes);
        let long = |at| field(record, at).map(u64::from_ne_bytes);
        let misc = u32::from(u16::from_ne_bytes(field(record, 4)?));
        let time_ns = long(record.len() - 8)?;
        let mut change = |kind| {
            word(8).map(|process| {
                self.changes.push(Change {
                    time_ns,
                    process,
                    kind,
                })
            })
        };
        match word(0)? {
            perf::PERF_RECORD_SAMPLE => {
                let offset = long(8)?;
                let process = word(16)?;
                let thread = word(20)?;
                self.samples.push(Sample {
                    time_ns,
                    process,
                    thread,
                    cpu,
                    module: Sample::NO_MODULE,
                    offset,
                });
            }
            perf::PERF_RECORD_MMAP => {
                let path =
                    OsStr::from_bytes(record.get(40..)?.split(|byte| *byte == 0).next()?).into();
                let addresses = long(16)?..long(16)?.saturating_add(long(24)?);
                change(ChangeKind::Map {
                    addresses,
                    file_offset: long(32)?,
                    path,
                })?;
            }
            // A new thread is a fork within one process.
            perf::PERF_RECORD_FORK if word(8)? != word(12)? => {
                change(ChangeKind::Fork { parent: word(12)? })?
            }
            perf::PERF_RECORD_COMM if misc & perf::PERF_RECORD_MISC_COMM_EXEC != 0 => {
                change(ChangeKind::Exec)?
            }
            perf::PERF_RECORD_LOST => self.lost += long(16)?,
            perf::PERF_RECORD_THROTTLE => self.throttled = true,
            _ => {}
        }
        Some(())
    }
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}
