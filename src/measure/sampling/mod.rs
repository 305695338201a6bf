//! Samples where a program spends its time in user space, with the kernel's CPU clock.

mod glimpses;
mod mapped_files;
mod perf_maps;
mod records;
mod ring;
mod unavailable;

pub use unavailable::Unavailable;

use crate::binary::{Recording, Trace};
use glimpses::Glimpses;
use mapped_files::MappedFiles;
use ring::Ring;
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
    ring::open_all(period).map(drop)
}

/// Starts the command. If this machine allows it, samples it and its descendants from `exec` on.
pub fn spawn(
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
            let rings = ring::open_all(period)
                .map_err(|why| report_opening.send(Err(why)))
                .ok()?;
            report_opening.send(Ok(())).ok()?;
            let mut command = lent_command.recv().ok()?;
            let child = command.spawn();
            report_start.send((command, child)).ok()?;
            Some(drain_until(&stopped, rings))
        })?;
    if let Err(why) = opening.recv().map_err(io::Error::other)? {
        return Ok((command.spawn()?, Err(why)));
    }
    let recorder = Recorder {
        thread: Some(thread),
        stop,
        period,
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
    thread: Option<JoinHandle<Option<Trace>>>,
    stop: PipeWriter,
    period: Duration,
    began: SystemTime,
}

impl Recorder {
    /// Call it after the child has exited. Descendants that still run are sampled no further.
    pub fn finish(mut self) -> Recording {
        let mut recording = self.stop().unwrap_or_default().resolve(self.period);
        perf_maps::add_to(&mut recording, self.began);
        recording
    }

    fn stop(&mut self) -> Option<Trace> {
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

fn drain_until(stopped: &PipeReader, mut rings: Vec<Ring>) -> Trace {
    let mut trace = Trace::default();
    let mut bytes = Vec::new();
    let mut files = MappedFiles::default();
    let mut glimpses = Glimpses::default();
    let mut sleep = SHORTEST_SLEEP;
    loop {
        let is_last = ring::wait(&mut rings, stopped, sleep);
        let events_before = trace.events.len();
        for ring in &mut rings {
            let was_full = ring.take(&mut bytes);
            records::read(&bytes, ring.cpu, &mut files, &mut trace);
            // The kernel tells of a loss only with the next record that fits, and none may come.
            trace.lost += u64::from(was_full && trace.lost == 0);
        }
        glimpses.take(&mut trace);
        if is_last {
            return trace;
        }
        sleep = if trace.events.len() > events_before {
            SHORTEST_SLEEP
        } else {
            LONGEST_SLEEP.min(2 * sleep)
        };
    }
}
