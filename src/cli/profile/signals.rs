//! The signals that tell us to stop. They go to the program, and we stay to write its profile.

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{fs, io};

pub struct StopSignals {
    signals: Signals,
    first: Option<i32>,
    /// One that `received` took while no program ran.
    unsent: Option<i32>,
}

impl StopSignals {
    /// One that we were told to ignore, as by `nohup`, stays ignored here and in the program.
    pub fn catch() -> io::Result<Self> {
        let ignored = ignored_mask().unwrap_or(0);
        let heeded = [SIGINT, SIGQUIT, SIGTERM, SIGHUP]
            .into_iter()
            .filter(|signal| ignored & (1 << (signal - 1)) == 0);
        Ok(Self {
            signals: Signals::new(heeded)?,
            first: None,
            unsent: None,
        })
    }

    pub fn pass_on(&mut self, program: Pid) -> io::Result<()> {
        for signal in self.unsent.take().into_iter().chain(self.signals.pending()) {
            self.first.get_or_insert(signal);
            match signal {
                SIGTERM => kill_process(program, Signal::TERM)?,
                SIGHUP => kill_process(program, Signal::HUP)?,
                // The terminal sends the others to the program as well.
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether `pass_on` has seen one.
    pub fn has_passed_on(&self) -> bool {
        self.first.is_some()
    }

    /// The first that has come so far.
    pub fn received(&mut self) -> Option<i32> {
        if self.first.is_none() {
            self.first = self.signals.pending().next();
            self.unsent = self.first;
        }
        self.first
    }
}

/// Bit 0 stands for signal 1.
fn ignored_mask() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
