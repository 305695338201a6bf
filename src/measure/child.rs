//! Children that never outlive the measurement: each leads a process group, which is killed when it ends or is stopped.

use super::{Stopped, Watch, files};
use anyhow::{Context, bail};
use rustix::{
    io::Errno,
    process::{self, Pid, Signal, WaitId, WaitIdOptions},
};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::process::CommandExt,
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

/// Seldom, because each look takes a CPU from the threads that are being timed.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A compiler's first words name the cause.
const MOST_MESSAGE_BYTES: u64 = 16 << 10;

/// Runs a command to its end. If it fails, the error holds what it wrote to stderr.
pub fn run(command: &mut Command, watch: &dyn Watch) -> anyhow::Result<()> {
    let spawn = |command: &mut Command| Ok((command.spawn()?, ()));
    Running::start(command.stdin(Stdio::null()).stdout(Stdio::null()), spawn)?
        .0
        .finish(watch)
}

pub struct Running {
    child: Child,
    messages: File,
    is_reaped: bool,
}

impl Running {
    /// The child dies with the thread from which `spawn` starts it.
    pub fn start<T>(
        command: &mut Command,
        spawn: impl FnOnce(&mut Command) -> io::Result<(Child, T)>,
    ) -> anyhow::Result<(Self, T)> {
        let messages = tempfile::tempfile().context("cannot create a temporary file")?;
        command.stderr(messages.try_clone()?).process_group(0);
        die_with_parent(command);
        let (child, rest) = spawn(command)
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok((
            Self {
                child,
                messages,
                is_reaped: false,
            },
            rest,
        ))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The first line of a piped stdout that parses, or `None` if stdout closes first. A runtime may print its own.
    pub fn report<T: Send + 'static>(
        &mut self,
        parse: fn(&str) -> Option<T>,
        watch: &dyn Watch,
    ) -> anyhow::Result<Option<T>> {
        let stdout = self
            .child
            .stdout
            .take()
            .context("the child's output is not piped")?;
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
            // Reads to the end, so that later output neither blocks nor kills the child.
            lines
                .filter_map(|line| parse(&String::from_utf8_lossy(&line)))
                .for_each(|report| drop(sender.send(report)));
        })?;
        while !watch.should_stop() {
            match receiver.recv_timeout(LOOK_EVERY) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return Ok(received.ok()),
            }
        }
        Err(Stopped.into())
    }

    /// For a child that must not see its stdin close.
    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin.take()
    }

    /// Closes its stdin and waits for it to succeed.
    pub fn finish(self, watch: &dyn Watch) -> anyhow::Result<()> {
        self.finish_looking(watch, || ()).map(drop)
    }

    /// The same with a look now and then. Returns when it ended.
    pub fn finish_looking(
        mut self,
        watch: &dyn Watch,
        mut look: impl FnMut(),
    ) -> anyhow::Result<Instant> {
        drop(self.child.stdin.take());
        let ended = await_end(&self.child, || {
            look();
            if watch.should_stop() {
                Err(Stopped.into())
            } else {
                Ok(())
            }
        })?;
        let status = self.reap()?;
        if status.success() {
            return Ok(ended);
        }
        let mut bytes = Vec::new();
        self.messages.rewind()?;
        (&self.messages)
            .take(MOST_MESSAGE_BYTES)
            .read_to_end(&mut bytes)?;
        match (
            String::from_utf8_lossy(&strip_ansi_escapes::strip(bytes)).trim(),
            status.code(),
        ) {
            ("", _) => bail!("it ended with {status}"),
            (words, None) => bail!("it ended with {status}: {words}"),
            (words, Some(_)) => bail!("{words}"),
        }
    }

    fn reap(&mut self) -> io::Result<std::process::ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            // mpirun's ranks lead groups of their own.
            for pid in family(self.child.id())
                .into_iter()
                .filter_map(|pid| Pid::from_raw(pid as i32))
            {
                let _ = process::kill_process(pid, Signal::KILL);
            }
            // This fails only if the group is empty.
            let _ = process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.reap();
    }
}

/// When the child ended. It stays unreaped, so that no other process can take the id of its group.
pub fn await_end(
    child: &Child,
    mut look: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<Instant> {
    let pid = Pid::from_child(child);
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let wait = || {
            process::waitid(
                WaitId::Pid(pid),
                WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
            )
        };
        sender.send(rustix::io::retry_on_intr(wait).map(|_| Instant::now()))
    })?;
    loop {
        match receiver.recv_timeout(LOOK_EVERY) {
            Err(RecvTimeoutError::Timeout) => look()?,
            ended => return Ok(ended??),
        }
    }
}

/// A process and its living descendants.
pub fn family(pid: u32) -> Vec<u32> {
    let lists =
        files::entries(format!("/proc/{pid}/task")).map(|task| files::text(task.join("children")));
    let children = lists.flat_map(|list| {
        Vec::from_iter(list.split_whitespace().filter_map(|word| word.parse().ok()))
    });
    [pid].into_iter().chain(children.flat_map(family)).collect()
}

fn die_with_parent(command: &mut Command) {
    let parent = process::getpid();
    let arm = move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the signal was armed.
        if process::getppid() == Some(parent) {
            Ok(())
        } else {
            Err(Errno::SRCH.into())
        }
    };
    // SAFETY: between fork and exec the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(arm) };
}
