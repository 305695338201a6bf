//! Has a stopped thread make system calls for us.

use super::ptrace::{self, Event, Report, Tracee};
use std::{collections::VecDeque, io};

/// The reports that came while we were waiting for another thread.
#[derive(Default)]
pub struct Inbox(VecDeque<Report>);

impl Inbox {
    /// `None` once no thread is left.
    pub fn next(&mut self) -> Option<Report> {
        self.0.pop_front().or_else(ptrace::wait)
    }

    /// Runs a thread to the next start or end of a system call.
    pub fn advance(&mut self, tracee: Tracee) -> io::Result<()> {
        tracee.resume_until_system_call()?;
        // The end of a process is told only after that of its other threads, so all are heard.
        while let Some(report) = ptrace::wait() {
            if report.tracee != tracee {
                self.0.push_back(report);
                continue;
            }
            match report.event() {
                Event::InSystemCall => return Ok(()),
                Event::Signalled(libc::SIGSTOP) => tracee.resume_until_system_call()?,
                Event::Signalled(_) => return Err(io::Error::other("it forbids the system call")),
                _ => {
                    self.0.push_back(report);
                    break;
                }
            }
        }
        Err(io::Error::from_raw_os_error(libc::ESRCH))
    }
}

pub struct Remote<'a> {
    pub tracee: Tracee,
    pub inbox: &'a mut Inbox,
    /// The address of a `syscall` instruction in its process.
    pub gate: u64,
}

impl Remote<'_> {
    /// Without `file`, the memory is the process's own and holds code. Without `address`, the
    /// kernel chooses.
    pub fn map(&mut self, address: Option<u64>, length: u64, file: Option<u64>) -> io::Result<u64> {
        let (protection, mut flags) = match file {
            Some(_) => (libc::PROT_WRITE, libc::MAP_SHARED),
            None => (libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS),
        };
        if address.is_some() {
            flags |= libc::MAP_FIXED_NOREPLACE;
        }
        let arguments = [
            address.unwrap_or(0),
            length,
            (libc::PROT_READ | protection) as u64,
            flags as u64,
            file.unwrap_or(u64::MAX),
            0,
        ];
        self.call(libc::SYS_mmap, arguments)
    }

    /// `path` is the address of the file's name in the process.
    pub fn map_file(&mut self, path: u64, length: u64) -> io::Result<u64> {
        let folder = libc::AT_FDCWD as u64;
        let file = self.call(
            libc::SYS_openat,
            [folder, path, libc::O_RDWR as u64, 0, 0, 0],
        )?;
        let mapped = self.map(None, length, Some(file));
        self.call(libc::SYS_close, [file, 0, 0, 0, 0, 0])?;
        mapped
    }

    fn call(&mut self, number: libc::c_long, arguments: [u64; 6]) -> io::Result<u64> {
        let saved = self.tracee.registers()?;
        let mut registers = saved;
        registers.rip = self.gate;
        registers.rax = number as u64;
        // Or the kernel might take it for a call that was interrupted, and restart that.
        registers.orig_rax = u64::MAX;
        [
            registers.rdi,
            registers.rsi,
            registers.rdx,
            registers.r10,
            registers.r8,
            registers.r9,
        ] = arguments;
        let blocked = self.tracee.block_signals(u64::MAX)?;
        self.tracee.set_registers(&registers)?;
        let made = (0..2).try_for_each(|_| self.inbox.advance(self.tracee));
        let result = self.tracee.registers()?.rax;
        self.tracee.set_registers(&saved)?;
        self.tracee.block_signals(blocked)?;
        made?;
        match result as i64 {
            error @ -4095..0 => Err(io::Error::from_raw_os_error(-error as i32)),
            _ => Ok(result),
        }
    }
}
