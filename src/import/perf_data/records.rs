//! perf's records as the trace that our own sampler would have taken.

use super::{Reader, binaries::Binaries, events::Sampling};
use crate::binary::{
    Backing, Extent, Mapping, Module, ProcessChange, ProcessEvent, RawSample, Recording, Replay,
    Trace,
};
use linux_perf_data::{
    PerfFileRecord,
    linux_perf_event_reader::{CpuMode, EventRecord, Mmap2FileId, SampleRecord},
};
use std::collections::{HashMap, HashSet};

/// `perf report` counts the kernel's share too. All of its samples are put at this address.
const KERNEL: u64 = 1 << 63;
const RECORDS_A_BATCH: usize = 50_000;
const EXECUTABLE: u32 = libc::PROT_EXEC as u32;

#[derive(Default)]
struct Tracer {
    trace: Trace,
    /// The latest so far, since the records of what ran before perf attached have none.
    time_ns: u64,
    /// The processes in which the kernel has a mapping.
    with_kernel: HashSet<u32>,
    /// By thread: the part of a mean period that no sample of ours stands for yet.
    owed: HashMap<u32, f64>,
}

pub fn replay(
    reader: &mut Reader,
    sampling: &Sampling,
    binaries: &mut Binaries,
) -> anyhow::Result<Recording> {
    let mut replay = Replay::new(sampling.period, Extent::WholeRun);
    let mut tracer = Tracer::default();
    while let Some(next) = reader.record_iter.next_record(&mut reader.perf_file)? {
        let PerfFileRecord::EventRecord { attr_index, record } = next else {
            continue;
        };
        tracer.time_ns = tracer.time_ns.max(record.timestamp().unwrap_or(0));
        match record.parse()? {
            EventRecord::Sample(sample) => {
                if let Some(weight) = sampling.weight(attr_index, &sample) {
                    tracer.sample(&sample, weight as f64 / sampling.mean_period);
                }
            }
            EventRecord::Mmap(map) if map.is_executable && map.pid > 0 => {
                let module = binaries.module(&map.path.as_slice(), None);
                tracer.map(
                    map.pid as u32,
                    module,
                    [map.address, map.length, map.page_offset],
                );
            }
            EventRecord::Mmap2(map) if map.protection & EXECUTABLE != 0 && map.pid > 0 => {
                let id = match map.file_id {
                    Mmap2FileId::BuildId(id) => Some(id),
                    Mmap2FileId::InodeAndVersion(_) => None,
                };
                let module = binaries.module(&map.path.as_slice(), id);
                tracer.map(
                    map.pid as u32,
                    module,
                    [map.address, map.length, map.page_offset],
                );
            }
            EventRecord::Comm(named) if named.is_execve => {
                tracer.with_kernel.remove(&(named.pid as u32));
                tracer.change(named.pid as u32, ProcessChange::Exec);
            }
            EventRecord::Fork(fork) if fork.pid != fork.ppid && fork.pid == fork.tid => {
                tracer.change(
                    fork.pid as u32,
                    ProcessChange::Fork {
                        parent: fork.ppid as u32,
                    },
                );
            }
            EventRecord::Lost(lost) => {
                tracer.trace.lost = tracer.trace.lost.saturating_add(lost.count)
            }
            EventRecord::Throttle(_) => tracer.trace.throttled = true,
            _ => {}
        }
        if tracer.trace.samples.len() + tracer.trace.events.len() >= RECORDS_A_BATCH {
            replay.advance(&mut tracer.trace, u64::MAX);
        }
    }
    Ok(replay.finish(tracer.trace, None))
}

impl Tracer {
    /// perf varies the period to keep its frequency, and our samples all weigh the same. So one of
    /// its samples becomes none, one or several.
    fn sample(&mut self, sample: &SampleRecord, mean_periods: f64) {
        let thread = sample.tid.unwrap_or(0) as u32;
        let owed = self.owed.entry(thread).or_insert(0.5);
        *owed += mean_periods;
        let ours = RawSample {
            time_ns: self.time_ns,
            process: sample.pid.unwrap_or(0) as u32,
            thread,
            cpu: sample.cpu.unwrap_or(thread),
            address: sample
                .ip
                .filter(|_| sample.cpu_mode == CpuMode::User)
                .unwrap_or(KERNEL),
        };
        self.trace
            .samples
            .extend(std::iter::repeat_n(ours, *owed as usize));
        *owed = owed.fract();
    }

    fn map(&mut self, process: u32, module: Module, [start, length, file_offset]: [u64; 3]) {
        let mapping = Mapping {
            addresses: start..start.saturating_add(length),
            file_offset,
        };
        self.change(process, ProcessChange::Map { module, mapping });
        // Not before, since a process's first mapping is taken for its program.
        if self.with_kernel.insert(process) {
            let module = Module {
                path: "[kernel]".into(),
                backing: Backing::Kernel,
            };
            self.map(process, module, [KERNEL, 1, 0]);
        }
    }

    fn change(&mut self, process: u32, change: ProcessChange) {
        self.trace.events.push(ProcessEvent {
            time_ns: self.time_ns,
            process,
            change,
        });
    }
}
