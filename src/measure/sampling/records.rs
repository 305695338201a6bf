//! Reads the kernel's records, in the layout that `ring::attributes` asks for.

use super::mapped_files::{MappedFiles, Report};
use crate::binary::{FileId, Mapping, MappingChange, MappingEvent, RawSample, Trace};
use perf_event_open_sys::bindings as perf;

/// Each record begins with its type (32 bits), flags (16) and size (16).
const HEADER_BYTES: usize = 8;

/// Adds the whole records of one CPU's buffer to a trace.
pub fn read(mut bytes: &[u8], cpu: u32, files: &mut MappedFiles, trace: &mut Trace) {
    while let Some(size) = field(bytes, 6).map(u16::from_ne_bytes)
        && usize::from(size) >= HEADER_BYTES
        && let Some((record, rest)) = bytes.split_at_checked(size.into())
    {
        read_one(record, cpu, files, trace);
        bytes = rest;
    }
}

/// `None` if the record is too short for its type.
fn read_one(record: &[u8], cpu: u32, files: &mut MappedFiles, trace: &mut Trace) -> Option<()> {
    let u32_at = |at| field(record, at).map(u32::from_ne_bytes);
    let u64_at = |at| field(record, at).map(u64::from_ne_bytes);
    let flags = u32::from(u16::from_ne_bytes(field(record, 4)?));
    let time_ns = u64_at(record.len() - 8)?;
    let event = |change| {
        Some(MappingEvent {
            time_ns,
            process: u32_at(8)?,
            change,
        })
    };
    match u32_at(0)? {
        perf::PERF_RECORD_SAMPLE => trace.samples.push(RawSample {
            time_ns,
            address: u64_at(8)?,
            process: u32_at(16)?,
            thread: u32_at(20)?,
            cpu,
        }),
        perf::PERF_RECORD_MMAP2 => {
            let start = u64_at(16)?;
            let length = u64_at(24)?;
            let mapping = Mapping {
                addresses: start..start.saturating_add(length),
                file_offset: u64_at(32)?,
            };
            let id = if flags & perf::PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
                let length = usize::from(*record.get(40)?);
                FileId::Build(record.get(44..44 + length)?.to_vec())
            } else {
                FileId::Inode {
                    device: rustix::fs::makedev(u32_at(40)?, u32_at(44)?),
                    number: u64_at(48)?,
                }
            };
            let module = files.module(&Report {
                process: u32_at(8)?,
                time_ns,
                addresses: mapping.addresses.clone(),
                name: record.get(72..)?.split(|byte| *byte == 0).next()?,
                id,
            });
            trace
                .events
                .push(event(MappingChange::Map { module, mapping })?);
        }
        perf::PERF_RECORD_FORK => {
            let process = u32_at(8)?;
            let parent = u32_at(12)?;
            // A new thread is a fork within one process.
            if process != parent {
                trace.events.push(event(MappingChange::Fork { parent })?);
            }
        }
        perf::PERF_RECORD_COMM if flags & perf::PERF_RECORD_MISC_COMM_EXEC != 0 => {
            trace.events.push(event(MappingChange::Exec)?);
        }
        perf::PERF_RECORD_LOST => trace.lost += u64_at(16)?,
        perf::PERF_RECORD_THROTTLE => trace.throttled = true,
        _ => {}
    }
    Some(())
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}
