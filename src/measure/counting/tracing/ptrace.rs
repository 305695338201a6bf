//! The system calls of a debugger. All must come from the thread that started the program.

use libc::{c_int, c_long, c_void};
use std::{io, mem::MaybeUninit, os::unix::process::CommandExt, process::Command, ptr};

pub use libc::user_regs_struct as Registers;

/// The id of a thread that is traced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tracee(pub i32);

/// What `wait4` said.
#[derive(Debug, Clone, Copy)]
pub struct Report {
    pub tracee: Tracee,
    pub status: c_int,
    pub user_cpu_s: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Ended,
    /// It has made a thread.
    Cloned,
    /// It has made a process.
    Forked,
    Executed,
    /// At the start or end of a system call.
    InSystemCall,
    Signalled(c_int),
}

/// The program then stops at its first instruction.
pub fn trace_from_start(command: &mut Command) {
    let ask = || Tracee(0).request(libc::PTRACE_TRACEME as _, 0, 0);
    // SAFETY: between fork and exec the closure makes one system call, and neither allocates nor
    // locks.
    unsafe { command.pre_exec(ask) };
}

/// For any of this thread's tracees. `None` once none is left.
pub fn wait() -> Option<Report> {
    loop {
        let mut status = 0;
        // SAFETY: it holds only integers, for which zero is a value.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        let options = libc::__WALL | libc::__WNOTHREAD;
        // SAFETY: the call writes only to these two, which outlive it.
        let id = unsafe { libc::wait4(-1, &mut status, options, &mut usage) };
        if id > 0 {
            return Some(Report {
                tracee: Tracee(id),
                status,
                user_cpu_s: usage.ru_utime.tv_sec as f64 + usage.ru_utime.tv_usec as f64 * 1e-6,
            });
        }
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
}

impl Report {
    pub fn event(self) -> Event {
        if !libc::WIFSTOPPED(self.status) {
            return Event::Ended;
        }
        match (self.status >> 16, libc::WSTOPSIG(self.status)) {
            (libc::PTRACE_EVENT_CLONE, _) => Event::Cloned,
            (libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK, _) => Event::Forked,
            (libc::PTRACE_EVENT_EXEC, _) => Event::Executed,
            (_, signal) if signal == libc::SIGTRAP | 0x80 => Event::InSystemCall,
            (_, signal) => Event::Signalled(signal),
        }
    }
}

impl Tracee {
    /// Its descendants are traced too, and all are killed if the tracer dies.
    pub fn follow_descendants(self) -> io::Result<()> {
        let options = libc::PTRACE_O_TRACECLONE
            | libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_TRACEEXEC
            | libc::PTRACE_O_TRACESYSGOOD
            | libc::PTRACE_O_EXITKILL;
        self.request(libc::PTRACE_SETOPTIONS as _, 0, options as usize)
    }

    /// With this signal, or 0.
    pub fn resume(self, signal: c_int) -> io::Result<()> {
        self.request(libc::PTRACE_CONT as _, 0, signal as usize)
    }

    pub fn resume_until_system_call(self) -> io::Result<()> {
        self.request(libc::PTRACE_SYSCALL as _, 0, 0)
    }

    /// The thread that it made, or the one that it was before `exec`.
    pub fn other(self) -> io::Result<Self> {
        // SAFETY: this request writes an unsigned long.
        let id: libc::c_ulong = unsafe { self.fetch(libc::PTRACE_GETEVENTMSG as _, 0)? };
        Ok(Self(id as i32))
    }

    pub fn registers(self) -> io::Result<Registers> {
        // SAFETY: this request writes all registers.
        unsafe { self.fetch(libc::PTRACE_GETREGS as _, 0) }
    }

    pub fn set_registers(self, registers: &Registers) -> io::Result<()> {
        // SAFETY: this request reads all registers.
        unsafe { self.call(libc::PTRACE_SETREGS as _, 0, ptr::from_ref(registers) as _) }
    }

    /// Sets the mask of blocked signals, and returns the one before.
    pub fn block_signals(self, mask: u64) -> io::Result<u64> {
        let size = size_of_val(&mask);
        // SAFETY: these requests write and read a mask of this size.
        unsafe {
            let before = self.fetch(libc::PTRACE_GETSIGMASK as _, size)?;
            self.call(libc::PTRACE_SETSIGMASK as _, size, &raw const mask as _)?;
            Ok(before)
        }
    }

    /// Whether it stopped at an `int3`, and not because someone sent it SIGTRAP.
    pub fn has_trapped(self) -> io::Result<bool> {
        // SAFETY: this request writes a whole `siginfo_t`.
        let about: libc::siginfo_t = unsafe { self.fetch(libc::PTRACE_GETSIGINFO as _, 0)? };
        Ok(about.si_code == libc::SI_KERNEL)
    }

    /// The id must not have been reaped, or it may be another's by now.
    pub fn signal(self, signal: c_int) {
        // SAFETY: the call touches no memory.
        unsafe { libc::syscall(libc::SYS_tkill, self.0, signal) };
    }

    /// For requests that take numbers only.
    fn request(self, request: c_long, address: usize, number: usize) -> io::Result<()> {
        // SAFETY: such a request follows no pointer.
        unsafe { self.call(request, address, number as _) }
    }

    /// # Safety
    /// The request must write a whole `T`, and no more.
    unsafe fn fetch<T>(self, request: c_long, address: usize) -> io::Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the caller vouches for the request.
        unsafe {
            self.call(request, address, value.as_mut_ptr().cast())?;
            Ok(value.assume_init())
        }
    }

    /// # Safety
    /// `data` must be what the request expects.
    unsafe fn call(self, request: c_long, address: usize, data: *mut c_void) -> io::Result<()> {
        let id = c_long::from(self.0);
        // SAFETY: the caller vouches for `data`, and `address` is never followed in this process.
        match unsafe { libc::syscall(libc::SYS_ptrace, request, id, address, data) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
