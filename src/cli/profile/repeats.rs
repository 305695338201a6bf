//! Runs the user's program in the foreground, again and again, until it fails or is stopped.

use super::{input::Input, signals::StopSignals};
use crate::{
    measure::{
        child::{self, Accounts, await_end},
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
    process::{Command, ExitStatus},
    time::{Duration, Instant},
};

pub struct Launcher<'a> {
    pub command: &'a [OsString],
    pub memory: Option<&'a MemoryKind>,
    pub period: Duration,
    pub input: Input,
    pub signals: StopSignals,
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

    pub fn command_in(&self, folder: Option<&Path>) -> anyhow::Result<Command> {
        let mut command = child::command(&self.command[0]);
        command.args(&self.command[1..]);
        if let Some(folder) = folder {
            command
                .current_dir(folder)
                .env("PWD", std::path::absolute(folder)?);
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
        let (mut child, recorder) = sampling::spawn(&mut command, self.period)
            .with_context(|| format!("cannot start {}", self.command[0].display()))?;
        let began = Instant::now();
        let mut meter = UsageMeter::new(child.id(), began);
        let ended = await_end(&child, || {
            meter.look();
            if let Some(monitor) = &mut monitor {
                monitor.look(child.id());
            }
            Ok(self.signals.pass_on(Pid::from_child(&child))?)
        })?;
        let usage = meter.finish(Accounts::of(&child)?, ended);
        let status = child.wait()?;
        let ending = Ending {
            status: status.code(),
            // A program that is told to stop may well exit with 0.
            signal: status.signal().or(self.signals.received()),
        };
        let placement = monitor.map(PlacementMonitor::placement).transpose();
        let execution = Execution {
            elapsed_s: (ended - began).as_secs_f64(),
            ending,
            usage,
            recording: recorder.map(|recorder| recorder.finish()),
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
