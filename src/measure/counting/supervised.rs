//! Sees a counting run to its end, or ends it, and says what went wrong.

use super::{
    Rerun,
    tracing::{self, Control, Trace},
};
use crate::{
    binary::CountingPlan,
    measure::program::Execution,
    model::{
        Ending,
        figures::{printable, seconds},
    },
};
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::process::ExitStatusExt,
    process::Stdio,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

/// A counting run may take so many times as long as the slowest timed one, and a little more.
const MOST_SLOWDOWN: f64 = 10.0;
const GRACE_S: f64 = 5.0;
const LOOK_EVERY: Duration = Duration::from_millis(20);
const LAST_WORDS_BYTES: u64 = 240;

/// A while for which the program is held still.
#[derive(Clone, Copy)]
pub struct Hold {
    pub from_s: f64,
    pub for_s: f64,
}

/// The error goes on from "The counting run".
pub fn run(
    plan: &CountingPlan,
    timed: &[Execution],
    hold: Option<Hold>,
    rerun: &mut dyn Rerun,
) -> Result<Trace, String> {
    let unstarted = |error: anyhow::Error| format!("could not be started: {error:#}");
    let mut stderr = tempfile::tempfile().map_err(|error| unstarted(error.into()))?;
    let mut command = rerun.command().map_err(unstarted)?;
    let shared = stderr
        .try_clone()
        .map_err(|error| unstarted(error.into()))?;
    command.stdout(Stdio::null()).stderr(shared);
    let timed_s = timed.iter().map(|it| it.elapsed_s).fold(0.0, f64::max);
    let control = &Control::default();
    let trace = thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move || {
            sender
                .send(tracing::trace(&mut command, plan, timed_s, control))
                .ok()
        });
        let limit_s = MOST_SLOWDOWN * timed_s + GRACE_S;
        // By our own looks, so that the time for which we were suspended does not count.
        let mut waited_s = 0.0;
        let began = Instant::now();
        loop {
            match receiver.recv_timeout(LOOK_EVERY) {
                Ok(trace) => return trace.map_err(|error| failure(&error)),
                Err(RecvTimeoutError::Timeout) => waited_s += LOOK_EVERY.as_secs_f64(),
                Err(RecvTimeoutError::Disconnected) => return Err("lost its tracer".into()),
            }
            if let Some(hold) = hold {
                let since_s = began.elapsed().as_secs_f64() - hold.from_s;
                control.hold((0.0..hold.for_s).contains(&since_s));
            }
            let overdue = (waited_s > limit_s).then(|| {
                let limit = seconds(limit_s, 0.0);
                let timed = seconds(timed_s, 0.0);
                format!("was ended after {limit}, where the timed run took {timed}")
            });
            if let Some(reason) = rerun.reason_to_stop(&control.threads()).or(overdue) {
                control.kill_all();
                return Err(reason);
            }
        }
    })?;
    let ending = Ending {
        status: trace.status.code(),
        signal: trace.status.signal(),
    };
    if timed.iter().all(|execution| execution.ending == ending) {
        return Ok(trace);
    }
    Err(match last_words(&mut stderr).unwrap_or_default() {
        words if words.is_empty() => format!("{ending}, unlike the timed run"),
        words => format!("{ending}, unlike the timed run; its last words were \"{words}\""),
    })
}

fn failure(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EPERM | libc::ENOSYS) => "was forbidden: it needs ptrace, which is barred by \
            kernel.yama.ptrace_scope above 1, by some containers, and under a debugger"
            .into(),
        _ => format!("could not be followed: {error}"),
    }
}

fn last_words(stderr: &mut File) -> io::Result<String> {
    let start = stderr.metadata()?.len().saturating_sub(LAST_WORDS_BYTES);
    stderr.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    stderr.read_to_end(&mut bytes)?;
    let bytes = strip_ansi_escapes::strip(bytes);
    let text = String::from_utf8_lossy(&bytes);
    Ok(printable(
        &Vec::from_iter(text.split_whitespace()).join(" "),
    ))
}
