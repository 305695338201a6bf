//! Runs the user's program in the foreground, again and again, until it fails or is stopped.

use super::{input::Input, signals::StopSignals};
use crate::{
    measure::{
        child::{self, Accounts, await_end},
        launchers::{Lookout, pmi::Restarts},
        memory::{self, PlacementMonitor, Stray},
        program::Execution,
        sampling,
        usage::UsageMeter,
    },
    model::{Ending, Warning, WarningKind, node::MemoryKind},
};
use anyhow::Context;
use rustix::process::Pid;
use std::{
    ffi::OsString,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Child, Command, ExitStatus},
    time::{Duration, Instant},
};

/// Slurm kills a job some seconds after telling it to stop, and may take a program that long.
const RANKS_PATIENCE: Duration = Duration::from_secs(1);

/// A rank has not ended soon after being told to.
#[derive(Debug, thiserror::Error)]
#[error("the program goes on")]
struct GoesOn;

pub struct Launcher<'a> {
    pub command: &'a [OsString],
    pub memory: Option<&'a MemoryKind>,
    pub period: Duration,
    pub input: Input,
    pub signals: StopSignals,
    /// `Some` in a rank of a launcher's.
    pub restarts: Option<Restarts>,
    /// A rank's program that is still ending, and whose profile did not wait for that.
    pub lingering: Option<Child>,
}

#[derive(Default)]
pub struct Repeats {
    /// Those that ran to their end, or else the first one alone. None if it was stopped before
    /// its first turn.
    pub kept: Vec<Execution>,
    /// Of the last repeat, kept or not.
    pub status: ExitStatus,
    /// How a later repeat failed by itself. Whatever caused that spoils the whole run.
    pub later_failure: Option<Ending>,
    pub warnings: Vec<Warning>,
}

struct Attempt {
    execution: Execution,
    status: ExitStatus,
    /// Pages that lay outside the memory to which it was bound.
    stray: Option<Stray>,
}

impl Launcher<'_> {
    /// One result for each folder, in which the command runs in turns. `None` is this one.
    pub fn repeat(
        &mut self,
        count: u32,
        folders: &[Option<&Path>],
    ) -> anyhow::Result<Vec<Repeats>> {
        let mut all = Vec::from_iter(folders.iter().map(|_| Repeats::default()));
        for round in 0..count {
            let mut turns = Vec::from_iter(folders.iter().zip(&mut all));
            // Whichever goes first finds the machine in another state, so that changes too.
            if round % 2 == 1 {
                turns.reverse();
            }
            let mut has_failed = false;
            for (folder, repeats) in turns {
                let attempt = self.attempt(*folder)?;
                has_failed |= !attempt.execution.ending.is_success();
                repeats.add(attempt, self.signals.received().is_some());
                if self.signals.received().is_some() {
                    return Ok(all);
                }
            }
            if has_failed {
                break;
            }
        }
        Ok(all)
    }

    pub fn command_in(&mut self, folder: Option<&Path>) -> anyhow::Result<Command> {
        let mut command = child::command(&self.command[0]);
        command.args(&self.command[1..]);
        if let Some(folder) = folder {
            command
                .current_dir(folder)
                .env("PWD", std::path::absolute(folder)?);
        }
        if let Some(restarts) = &mut self.restarts {
            restarts
                .prepare(&mut command, || self.signals.received().is_some())
                .context("cannot prepare the rank for several starts")?;
        }
        Ok(command)
    }

    fn attempt(&mut self, folder: Option<&Path>) -> anyhow::Result<Attempt> {
        let mut command = self.command_in(folder)?;
        self.input.give_to_timed(&mut command)?;
        let mut monitor = self
            .memory
            .map(|kind| memory::bind(&mut command, kind).map(PlacementMonitor::new))
            .transpose()?;
        let is_rank = self.restarts.is_some();
        let spawn = if is_rank {
            sampling::spawn_rank
        } else {
            sampling::spawn
        };
        let (mut child, recorder) = spawn(&mut command, self.period)
            .with_context(|| format!("cannot start {}", self.command[0].display()))?;
        let began = Instant::now();
        let mut meter = UsageMeter::new(child.id(), began);
        let mut lookout = Lookout::default();
        let mut stopped: Option<Instant> = None;
        let ended = await_end(&child, || {
            meter.look();
            lookout.look(child.id());
            if let Some(monitor) = &mut monitor {
                monitor.look(child.id());
            }
            self.signals.pass_on(Pid::from_child(&child))?;
            if is_rank && self.signals.has_passed_on() {
                let waited = stopped.get_or_insert_with(Instant::now).elapsed();
                anyhow::ensure!(waited < RANKS_PATIENCE, GoesOn);
            }
            Ok(())
        });
        let (ended, usage, status) = match ended {
            Ok(ended) => (
                ended,
                meter.finish(Accounts::of(&child)?, ended),
                child.wait()?,
            ),
            Err(error) if error.is::<GoesOn>() => {
                self.lingering = Some(child);
                let status = ExitStatus::from_raw(self.signals.received().unwrap_or(0));
                (Instant::now(), Default::default(), status)
            }
            Err(error) => return Err(error),
        };
        let ending = Ending {
            status: status.code(),
            // A program that is told to stop may well exit with 0.
            signal: status.signal().or(self.signals.received()),
        };
        let placement = monitor.map(PlacementMonitor::placement).transpose();
        let mut recording = recorder.map(|recorder| recorder.finish());
        let sighting = lookout.finish(recording.as_mut().ok());
        let placement = if sighting.elsewhere.is_some() {
            Ok(None)
        } else {
            placement
        };
        let execution = Execution {
            elapsed_s: (ended - began).as_secs_f64(),
            ending,
            usage,
            recording,
            sighting,
            placement: placement.as_ref().ok().cloned().flatten(),
        };
        Ok(Attempt {
            execution,
            status,
            stray: placement.err(),
        })
    }
}

impl Repeats {
    /// The samples of the mean repeat, as seconds.
    pub fn sampled_s(&self) -> f64 {
        let recordings = self.kept.iter().filter_map(|it| it.recording.as_ref().ok());
        let each_s = recordings.map(|it| it.samples() as f64 * it.period.as_secs_f64());
        each_s.fold(0.0, |a, b| a + b) / self.kept.len().max(1) as f64
    }

    fn add(&mut self, attempt: Attempt, was_told_to_stop: bool) {
        self.status = attempt.status;
        let ending = attempt.execution.ending;
        if !ending.is_success() {
            if !self.kept.is_empty() {
                let number = self.kept.len() + 1;
                let text = format!("Repeat {number} {ending} and is left out.");
                self.warnings.push(WarningKind::RepeatLeftOut.saying(text));
                self.later_failure = (!was_told_to_stop).then_some(ending);
                return;
            }
            let text = format!("The program {ending}, so this may be a part of its run.");
            self.warnings.push(WarningKind::Incomplete.saying(text));
        }
        if let Some(stray) = attempt.stray {
            self.warnings.push(WarningKind::Placement.saying(format!(
                "The program left its memory binding, so the run has no memory label: {stray}."
            )));
        }
        self.kept.push(attempt.execution);
    }
}
