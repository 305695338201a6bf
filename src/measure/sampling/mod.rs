//! Samples where a program spends its time in user space, with the kernel's CPU clock.

mod buffers;
mod events;
mod mapped_files;
mod perf_maps;
mod process_memory;
mod records;
mod ring;
mod unavailable;

pub use unavailable::Unavailable;

use crate::binary::{Extent, ProcessChange, ProcessEvent, Recording, Replay, Stacks, Trace};
use buffers::{Buffers, Share};
use events::Stream;
use mapped_files::MappedFiles;
use std::{
    io::{self, PipeReader, PipeWriter, Write},
    process::{Child, Command},
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, SystemTime},
};

/// The kernel's timer goes no faster, whatever it is asked.
const SHORTEST_PERIOD: Duration = Duration::from_micros(10);
/// The kernel wakes us for no mapping, so we look: soon while code is being mapped, and ever more
/// seldom once it is not, because each look takes a CPU from the program.
const SHORTEST_SLEEP: Duration = Duration::from_millis(2);
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// Whether this machine allows sampling.
pub fn check(period: Duration) -> Result<(), Unavailable> {
    Buffers::for_times(period, Share::Rank).map(drop)
}

/// Starts the command. If this machine allows it, samples it and its descendants from `exec` on.
pub fn spawn(
    command: &mut Command,
    period: Duration,
) -> io::Result<(Child, Result<Recorder, Unavailable>)> {
    spawn_for(Extent::WholeRun, Share::Machine, command, period)
}

/// The same for one of many ranks that each have a profiler.
pub fn spawn_rank(
    command: &mut Command,
    period: Duration,
) -> io::Result<(Child, Result<Recorder, Unavailable>)> {
    spawn_for(Extent::WholeRun, Share::Rank, command, period)
}

/// The same for a program that marks the stretch which it times. Only that is sampled, and without
/// stacks or page faults.
pub fn spawn_timed(
    command: &mut Command,
    period: Duration,
) -> io::Result<(Child, Result<Recorder, Unavailable>)> {
    spawn_for(Extent::TimedStretch, Share::Machine, command, period)
}

fn spawn_for(
    extent: Extent,
    share: Share,
    command: &mut Command,
    period: Duration,
) -> io::Result<(Child, Result<Recorder, Unavailable>)> {
    let period = period.max(SHORTEST_PERIOD);
    let (stopped, stop) = io::pipe()?;
    let (lend_command, lent_command) = mpsc::channel::<Command>();
    let (report_opening, opening) = mpsc::channel();
    let (report_start, start) = mpsc::channel();
    // The events sit, switched off, on a thread that starts this one child. The child inherits
    // them and its exec switches them on, so nothing else is sampled and the command needs no hook.
    let thread = thread::Builder::new()
        .name("sampler".into())
        .spawn(move || {
            let buffers = match extent {
                Extent::WholeRun => Buffers::with_stacks(period, share),
                Extent::TimedStretch => Buffers::for_times(period, share),
            };
            let buffers = buffers.map_err(|why| report_opening.send(Err(why))).ok()?;
            report_opening.send(Ok(())).ok()?;
            let mut command = lent_command.recv().ok()?;
            let child = command.spawn();
            report_start.send((command, child)).ok()?;
            Some(drain_until(&stopped, buffers, Replay::new(period, extent)))
        })?;
    if let Err(why) = opening.recv().map_err(io::Error::other)? {
        return Ok((command.spawn()?, Err(why)));
    }
    let recorder = Recorder {
        thread: Some(thread),
        stop,
        began: SystemTime::now(),
    };
    lend_command
        .send(std::mem::replace(command, Command::new("")))
        .map_err(io::Error::other)?;
    let (returned, child) = start.recv().map_err(io::Error::other)?;
    *command = returned;
    Ok((child?, Ok(recorder)))
}

/// Collects samples on a thread of its own, which also holds on to the files that are mapped.
#[derive(Debug)]
pub struct Recorder {
    thread: Option<JoinHandle<Option<Recording>>>,
    stop: PipeWriter,
    began: SystemTime,
}

impl Recorder {
    /// Call it after the child has exited. Descendants that still run are sampled no further.
    pub fn finish(mut self) -> Recording {
        let mut recording = self.stop().unwrap_or_default();
        perf_maps::add_to(&mut recording, self.began);
        recording
    }

    fn stop(&mut self) -> Option<Recording> {
        let thread = self.thread.take()?;
        // A byte, since a fork elsewhere in this process may hold the pipe open.
        // Writing fails only if the thread is gone.
        let _ = self.stop.write_all(&[0]);
        thread.join().ok()?
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop();
    }
}

fn drain_until(stopped: &PipeReader, mut buffers: Buffers, mut replay: Replay) -> Recording {
    let mut trace = Trace::default();
    let mut files = MappedFiles::default();
    let mut sleep = SHORTEST_SLEEP;
    loop {
        let is_last = ring::wait(&mut buffers.rings, stopped, sleep);
        // Whatever a sample up to this moment depends on is in some buffer by now.
        let complete_ns = ring::now_ns();
        for ring in &buffers.rings {
            let was_full = ring.drain(|record| {
                records::read(record, ring.stream, ring.cpu, &mut files, &mut trace);
            });
            // The kernel tells of a loss only with the next record that fits, and none may come.
            if was_full && ring.stream == Stream::Times {
                trace.lost = trace.lost.max(1);
            }
        }
        sleep = if trace.events.iter().any(maps_code) {
            SHORTEST_SLEEP
        } else {
            LONGEST_SLEEP.min(2 * sleep)
        };
        replay.advance(&mut trace, complete_ns);
        let wanted = replay.wanted_glimpses().into_iter();
        trace
            .events
            .extend(wanted.filter_map(process_memory::glimpse));
        for gap in replay.stack_gaps() {
            // The next gap of that stack shows only in its next copy.
            if process_memory::fill(&gap) {
                sleep = SHORTEST_SLEEP;
            }
        }
        if is_last {
            let mut recording = replay.finish(trace, buffers.fault_period);
            if let Some(why) = buffers.without_stacks {
                recording.stacks = Stacks::Unavailable(why);
            }
            return recording;
        }
    }
}

fn maps_code(event: &ProcessEvent) -> bool {
    use ProcessChange::{Exec, Fork, Map};
    matches!(event.change, Fork { .. } | Exec | Map { .. })
}
