//! The counting run of `looplens profile --count`.

use super::repeats::{Launcher, Repeats};
use crate::{
    binary::Counts,
    measure::{
        counting::{self, Rerun},
        memory,
    },
};
use std::{
    io::{self, Write},
    path::Path,
    process::Command,
};

const STOPPED: &str = "was stopped";

struct InFolder<'a, 'b> {
    launcher: &'a mut Launcher<'b>,
    folder: Option<&'a Path>,
}

/// `None` if nothing was sampled.
pub fn count(launcher: &mut Launcher, folder: Option<&Path>, repeats: &Repeats) -> Option<Counts> {
    if launcher.signals.received().is_some() {
        return Some(Counts::Failed(
            "was left out, since looplens was told to stop".into(),
        ));
    }
    if repeats.later_failure.is_some() {
        return Some(Counts::Failed("was left out, since a repeat failed".into()));
    }
    counting::count(&repeats.kept, &mut InFolder { launcher, folder })
}

impl Rerun for InFolder<'_, '_> {
    fn command(&mut self) -> anyhow::Result<Command> {
        let mut command = self.launcher.command_in(self.folder)?;
        if let Some(kind) = self.launcher.memory {
            memory::bind(&mut command, kind)?;
        }
        self.launcher.input.give_to_counted(&mut command)?;
        // Nobody may be reading any more.
        if !self.is_one_of_many() {
            writeln!(
                io::stderr(),
                "Counting, in one more run whose output is not shown"
            )
            .ok();
        }
        Ok(command)
    }

    fn is_one_of_many(&self) -> bool {
        self.launcher.restarts.is_some()
    }

    fn reason_to_stop(&mut self, threads: &[i32]) -> Option<String> {
        if self.launcher.signals.received().is_some() {
            return Some(STOPPED.into());
        }
        let reason = "cannot be given what was typed at the terminal; give the input as a file";
        (self.launcher.input.is_missed_by(threads)).then(|| reason.into())
    }
}
