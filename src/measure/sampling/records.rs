//! Reads the kernel's records, in the layouts that `events` asks for.

use super::{
    events::{self, Stream},
    mapped_files::{MappedFiles, Report},
};
use crate::binary::{
    FileId, Mapping, Occasion, ProcessChange, ProcessEvent, RawSample, RawStack, Registers, Trace,
};
use perf_event_open_sys::bindings as perf;

/// The names that a program's thread takes to mark what it times, as kernels/harness/main.c does.
const TIMING_BEGAN: &[u8] = b"looplens-begin\0";
const TIMING_ENDED: &[u8] = b"looplens-end\0";

/// Adds a record to a trace. Each begins with its type (32 bits), flags (16) and size (16).
pub fn read(record: &[u8], stream: Stream, cpu: u32, files: &mut MappedFiles, trace: &mut Trace) {
    match stream {
        Stream::Times => read_time_or_event(record, cpu, files, trace),
        Stream::Stacks(occasion) => read_stack(record, occasion, trace),
    };
}

/// `None` if the record is too short for its type.
fn read_stack(record: &[u8], occasion: Occasion, trace: &mut Trace) -> Option<()> {
    let u32_at = |at| field(record, at).map(u32::from_ne_bytes);
    let u64_at = |at| field(record, at).map(u64::from_ne_bytes);
    match u32_at(0)? {
        perf::PERF_RECORD_SAMPLE if u64_at(32)? == u64::from(perf::PERF_SAMPLE_REGS_ABI_64) => {
            let mut registers = Registers::default();
            let mut at = 40;
            for register in events::REGISTERS {
                registers.set(register.dwarf, u64_at(at));
                at += 8;
            }
            // The room for the stack, the stack, and how much of the room was filled.
            let room = u64_at(at)? as usize;
            let filled = u64_at(at + 8 + room).unwrap_or(0) as usize;
            trace.stacks.push(RawStack {
                time_ns: u64_at(24)?,
                process: u32_at(16)?,
                occasion,
                address: u64_at(8)?,
                registers,
                bytes: record.get(at + 8..)?.get(..filled)?.to_vec(),
                room,
            });
        }
        perf::PERF_RECORD_LOST if occasion == Occasion::PageFault => {
            trace.lost_faults += u64_at(16)?;
        }
        _ => {}
    }
    Some(())
}

/// `None` if the record is too short for its type.
fn read_time_or_event(
    record: &[u8],
    cpu: u32,
    files: &mut MappedFiles,
    trace: &mut Trace,
) -> Option<()> {
    let u32_at = |at| field(record, at).map(u32::from_ne_bytes);
    let u64_at = |at| field(record, at).map(u64::from_ne_bytes);
    let flags = u32::from(u16::from_ne_bytes(field(record, 4)?));
    let time_ns = u64_at(record.len() - 8)?;
    let event = |change| {
        Some(ProcessEvent {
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
                .push(event(ProcessChange::Map { module, mapping })?);
        }
        perf::PERF_RECORD_FORK => {
            let process = u32_at(8)?;
            let parent = u32_at(12)?;
            // A new thread is a fork within one process.
            let change = if process == parent {
                ProcessChange::ThreadBegan(u32_at(16)?)
            } else {
                ProcessChange::Fork { parent }
            };
            trace.events.push(event(change)?);
        }
        perf::PERF_RECORD_EXIT => {
            let change = ProcessChange::ThreadEnded(u32_at(16)?);
            trace.events.push(event(change)?);
        }
        perf::PERF_RECORD_COMM if flags & perf::PERF_RECORD_MISC_COMM_EXEC != 0 => {
            trace.events.push(event(ProcessChange::Exec)?);
        }
        perf::PERF_RECORD_COMM if record.get(16..)?.starts_with(TIMING_BEGAN) => {
            trace.events.push(event(ProcessChange::TimingBegan)?);
        }
        perf::PERF_RECORD_COMM if record.get(16..)?.starts_with(TIMING_ENDED) => {
            trace.events.push(event(ProcessChange::TimingEnded)?);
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
