//! Ends what a measurement has started and that has left its process group, as a daemon does. Such
//! a process is known by a variable that it has inherited.

use crate::measure::files;
use rustix::process::{Pid, Signal, kill_process};
use std::{cell::RefCell, fs, process::Command};

const VARIABLE: &str = "LOOPLENS_STARTED_BY";
/// A process may start another while it is being looked for.
const MOST_SWEEPS: usize = 5;

thread_local! {
    static MARK: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// While it lives, this thread's children are marked. All that bear the mark end with it.
pub struct Family(());

impl Family {
    pub fn found() -> Self {
        MARK.set(Some(hex::encode(rand::random::<[u8; 12]>())));
        Self(())
    }

    /// That of this thread's family.
    pub fn mark() -> Option<String> {
        MARK.with_borrow(Clone::clone)
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        MARK.take().iter().for_each(|mark| end_all_marked(mark));
    }
}

pub fn add_mark(command: &mut Command) {
    command.envs(Family::mark().map(|mark| (VARIABLE, mark)));
}

pub fn end_all_marked(mark: &str) {
    let wanted = format!("{VARIABLE}={mark}");
    for _ in 0..MOST_SWEEPS {
        let is_marked = |folder: &std::path::Path| {
            let environment = fs::read(folder.join("environ")).unwrap_or_default();
            environment
                .split(|it| *it == 0)
                .any(|it| it == wanted.as_bytes())
        };
        let marked = files::numbered("/proc", "")
            .into_iter()
            .filter(|(_, it)| is_marked(it));
        let pids = marked.filter_map(|(id, _)| Pid::from_raw(id as i32));
        if pids
            .filter(|pid| kill_process(*pid, Signal::KILL).is_ok())
            .count()
            == 0
        {
            return;
        }
    }
}
