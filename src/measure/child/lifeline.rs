//! Has the kernel kill a child's process group when this process ends, even by SIGKILL.
//!
//! When one end of a pipe is closed, the kernel signals the owner of the other end, if that end is
//! in `O_ASYNC` mode. This process holds both ends, the owner of each is the child's group, and the
//! signal is SIGKILL. So it does not matter which end goes first, and the child inherits nothing.

use libc::c_int;
use std::{
    io::{self, PipeReader, PipeWriter},
    os::{
        fd::{AsRawFd, RawFd},
        unix::process::CommandExt,
    },
    process::Command,
};

/// From Linux's `asm-generic/fcntl.h`; the libc crate lacks it.
const F_SETSIG: c_int = 10;

/// Dropping it kills the group too.
pub struct Lifeline {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Lifeline {
    /// Makes the command lead a process group. It must be started once, while the lifeline exists.
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let lifeline = Self { reader, writer };
        let ends = lifeline.ends();
        // The child does this itself, so that it never runs unguarded.
        let arm = move || {
            let group = rustix::process::getpid().as_raw_pid();
            for end in ends {
                fcntl(end, libc::F_SETOWN, -group)?;
                fcntl(end, F_SETSIG, libc::SIGKILL)?;
                fcntl(end, libc::F_SETFL, libc::O_ASYNC)?;
            }
            Ok(())
        };
        // SAFETY: between fork and exec the closure makes only system calls, and neither
        // allocates nor locks.
        unsafe { command.process_group(0).pre_exec(arm) };
        Ok(lifeline)
    }

    /// Lets the group outlive this process.
    pub fn release(&self) -> io::Result<()> {
        for end in self.ends() {
            fcntl(end, libc::F_SETFL, 0)?;
        }
        Ok(())
    }

    fn ends(&self) -> [RawFd; 2] {
        [self.reader.as_raw_fd(), self.writer.as_raw_fd()]
    }
}

fn fcntl(end: RawFd, request: c_int, value: c_int) -> io::Result<()> {
    // SAFETY: the requests of this file take an integer, and touch no memory.
    match unsafe { libc::fcntl(end, request, value) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
