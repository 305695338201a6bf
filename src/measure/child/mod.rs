//! The one way to run another program. None inherits a token. Each leads a process group, which is
//! killed when the program ends, when it is stopped, and when this process dies.

mod accounts;
pub mod last_words;
mod lifeline;
mod strays;

pub use accounts::Accounts;
pub use strays::{Family, end_all_marked};

use super::{Stopped, Watch, files};
use anyhow::{Context, anyhow};
use lifeline::Lifeline;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use std::{
    ffi::OsStr,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

pub const TOKEN_VARIABLES: [&str; 2] = ["LOOPLENS_TOKEN", "LOOPLENS_TOKEN_FILE"];
/// Seldom, because each look takes a CPU from the threads that are being timed.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A compiler's first words name the cause.
const MOST_MESSAGE_BYTES: u64 = 16 << 10;
/// Generous, for a compiler that lies on a cold network file system.
const PROBE_LIMIT: Duration = Duration::from_secs(120);
const MOST_PROBE_MESSAGE_LINES: usize = 10;

/// The error of a probe that hangs.
#[derive(Debug, thiserror::Error)]
#[error("no answer in {} s", PROBE_LIMIT.as_secs())]
pub struct NoAnswer;

/// Use this in place of `Command::new`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in TOKEN_VARIABLES {
        command.env_remove(variable);
    }
    strays::add_mark(&mut command);
    command
}

/// Runs a command to its end. If it fails, the error holds its status, its errors and its last words.
pub fn run(command: &mut Command, watch: &dyn Watch) -> anyhow::Result<()> {
    Running::start(command.stdin(Stdio::null()).stdout(Stdio::null()))?.finish(watch)
}

/// What a short command prints if it succeeds; else the start of its complaint is the error.
pub fn probe(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    probe_watched(command, None)
}

/// The same, within a job that may be stopped.
pub fn probe_watched(command: &mut Command, watch: Option<&dyn Watch>) -> anyhow::Result<Vec<u8>> {
    // A file, because a pipe stays open for as long as anything that the command left running.
    let mut output = tempfile::tempfile()?;
    let mut running = Running::start(command.stdin(Stdio::null()).stdout(output.try_clone()?))?;
    let began = Instant::now();
    await_end(&running.child, || {
        anyhow::ensure!(began.elapsed() < PROBE_LIMIT, NoAnswer);
        anyhow::ensure!(!watch.is_some_and(Watch::should_stop), Stopped);
        Ok(())
    })?;
    // A set-up line may have started a service, such as a licence server.
    let status = running.reap_sparing_group()?;
    if !status.success() {
        return Err(running.complaint(status));
    }
    let mut printed = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut printed)?;
    Ok(printed)
}

/// A child, which is killed with all its descendants when this is dropped.
pub struct Running {
    child: Child,
    stderr: File,
    lifeline: Lifeline,
    is_reaped: bool,
}

pub struct End {
    pub at: Instant,
    pub accounts: Accounts,
}

impl Running {
    pub fn start(command: &mut Command) -> anyhow::Result<Self> {
        let (running, ()) = Self::start_with(command, |command| Ok((command.spawn()?, ())))?;
        Ok(running)
    }

    /// For a caller that spawns the child itself and gets something with it, such as a recorder.
    pub fn start_with<T>(
        command: &mut Command,
        spawn: impl FnOnce(&mut Command) -> io::Result<(Child, T)>,
    ) -> anyhow::Result<(Self, T)> {
        let stderr = tempfile::tempfile().context("cannot create a temporary file")?;
        let lifeline = Lifeline::attach(command.stderr(stderr.try_clone()?))?;
        let (child, extra) = spawn(command)
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let running = Self {
            child,
            stderr,
            lifeline,
            is_reaped: false,
        };
        Ok((running, extra))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The first line of a piped stdout that parses, or `None` if stdout closes first. A runtime
    /// may print lines of its own.
    pub fn report<T: Send + 'static>(
        &mut self,
        parse: fn(&str) -> Option<T>,
        watch: &dyn Watch,
    ) -> anyhow::Result<Option<T>> {
        let stdout = self.child.stdout.take();
        let stdout = stdout.context("the child's output is not piped")?;
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            // Reads to the end, so that later output neither blocks nor kills the child.
            for line in BufReader::new(stdout).split(b'\n').map_while(Result::ok) {
                if let Some(report) = parse(&String::from_utf8_lossy(&line)) {
                    sender.send(report).ok();
                }
            }
        })?;
        while !watch.should_stop() {
            match receiver.recv_timeout(LOOK_EVERY) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return Ok(received.ok()),
            }
        }
        Err(Stopped.into())
    }

    /// Closes its stdin and waits for it to succeed.
    pub fn finish(self, watch: &dyn Watch) -> anyhow::Result<()> {
        self.finish_looking(watch, || ()).map(drop)
    }

    /// The same, calling `look` now and then.
    pub fn finish_looking(
        mut self,
        watch: &dyn Watch,
        mut look: impl FnMut(),
    ) -> anyhow::Result<End> {
        drop(self.child.stdin.take());
        let ended = await_end(&self.child, || {
            look();
            anyhow::ensure!(!watch.should_stop(), Stopped);
            Ok(())
        })?;
        let accounts = Accounts::of(&self.child)?;
        match self.kill_and_reap()? {
            status if status.success() => Ok(End {
                at: ended,
                accounts,
            }),
            status => Err(match last_words::of(&self.stderr).as_str() {
                "" => anyhow!("it ended with {status}"),
                words => anyhow!("it ended with {status}. It wrote to stderr:\n{words}"),
            }),
        }
    }

    /// In the child's own words, where it has any.
    fn complaint(&mut self, status: ExitStatus) -> anyhow::Error {
        let mut bytes = Vec::new();
        if self.stderr.rewind().is_ok() {
            let mut start = (&self.stderr).take(MOST_MESSAGE_BYTES);
            start.read_to_end(&mut bytes).ok();
        }
        let bytes = strip_ansi_escapes::strip(bytes);
        let text = String::from_utf8_lossy(&bytes);
        let words = Vec::from_iter(text.trim().lines().take(MOST_PROBE_MESSAGE_LINES)).join("\n");
        if words.is_empty() {
            anyhow!("it ended with {status}")
        } else if status.code().is_none() {
            anyhow!("it ended with {status}: {words}")
        } else {
            anyhow!("{words}")
        }
    }

    fn kill_and_reap(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            // mpirun's ranks lead groups of their own.
            let family = with_descendants(self.id());
            for pid in family.iter().filter_map(|&id| Pid::from_raw(id as i32)) {
                process::kill_process(pid, Signal::KILL).ok();
            }
            // This fails only if the group is empty.
            process::kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
        }
        self.child.wait()
    }

    fn reap_sparing_group(&mut self) -> io::Result<ExitStatus> {
        self.lifeline.release()?;
        self.is_reaped = true;
        self.child.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill_and_reap().ok();
    }
}

/// Waits for a child, calling `look` now and then, and returns the moment at which it ended. It
/// stays unreaped, so that no other process can take the id of its group.
pub fn await_end(
    child: &Child,
    mut look: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<Instant> {
    let pid = Pid::from_child(child);
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let waited = rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(pid), options));
        sender.send(waited.map(|_| Instant::now()))
    })?;
    loop {
        match receiver.recv_timeout(LOOK_EVERY) {
            Err(RecvTimeoutError::Timeout) => look()?,
            ended => return Ok(ended??),
        }
    }
}

/// A process and its living descendants.
pub fn with_descendants(pid: u32) -> Vec<u32> {
    let mut found = vec![pid];
    for task in files::entries(format!("/proc/{pid}/task")) {
        let children = files::text(task.join("children"));
        for child in children.split_whitespace().flat_map(str::parse) {
            found.extend(with_descendants(child));
        }
    }
    found
}
