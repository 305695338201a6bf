//! Lets another thread than the tracer hold or end a counting run.

use super::ptrace::Tracee;
use std::{
    collections::HashSet,
    fs,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

const LOOK_EVERY: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Control(Mutex<Living>);

#[derive(Default)]
struct Living {
    tracees: HashSet<Tracee>,
    is_doomed: bool,
    is_held: bool,
}

impl Control {
    /// Those that are yet to come as well.
    pub fn kill_all(&self) {
        let mut living = self.living();
        living.is_doomed = true;
        for tracee in &living.tracees {
            tracee.signal(libc::SIGKILL);
        }
    }

    /// Stops the threads that run now. The others are spared, since a signal ends some waits.
    pub fn hold(&self, is_held: bool) {
        let mut living = self.living();
        living.is_held = is_held;
        for tracee in living
            .tracees
            .iter()
            .filter(|it| is_held && is_running(**it))
        {
            tracee.signal(libc::SIGSTOP);
        }
    }

    pub(super) fn wait_while_held(&self) {
        let is_held = |living: MutexGuard<Living>| living.is_held && !living.is_doomed;
        while is_held(self.living()) {
            thread::sleep(LOOK_EVERY);
        }
    }

    pub fn threads(&self) -> Vec<i32> {
        self.living().tracees.iter().map(|it| it.0).collect()
    }

    pub(super) fn note(&self, tracee: Tracee, is_alive: bool) {
        let mut living = self.living();
        if !is_alive {
            living.tracees.remove(&tracee);
        } else if living.tracees.insert(tracee) && living.is_doomed {
            tracee.signal(libc::SIGKILL);
        }
    }

    fn living(&self) -> MutexGuard<'_, Living> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_running(tracee: Tracee) -> bool {
    let status = fs::read_to_string(format!("/proc/{0}/task/{0}/stat", tracee.0));
    // The state follows the name, which may hold any character.
    status.is_ok_and(|text| {
        text.rsplit(')')
            .next()
            .is_some_and(|rest| rest.starts_with(" R"))
    })
}
