//! What the kernel has charged to a child that has ended.

use std::{io, process::Child};

/// Of the child, and of all its descendants that were waited for.
#[derive(Debug, Clone, Copy)]
pub struct Accounts {
    pub user_s: f64,
    pub system_s: f64,
    pub minor_faults: u64,
    pub major_faults: u64,
    /// Of one process. For the child it includes what it held before its `exec`, which was ours.
    pub most_resident_bytes: u64,
}

impl Accounts {
    /// The child must have ended, and stays unreaped.
    pub fn of(child: &Child) -> io::Result<Self> {
        // SAFETY: it holds only integers, for which zero is a value.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: the kernel writes only to `usage`, which outlives the call. The C library's
        // `waitid` lacks this fifth argument, and its `wait4` would reap the child.
        let outcome = unsafe {
            libc::syscall(
                libc::SYS_waitid,
                libc::P_PID,
                child.id(),
                std::ptr::null_mut::<libc::siginfo_t>(),
                libc::WEXITED | libc::WNOWAIT,
                &raw mut usage,
            )
        };
        if outcome != 0 {
            return Err(io::Error::last_os_error());
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
        Ok(Self {
            user_s: seconds(usage.ru_utime),
            system_s: seconds(usage.ru_stime),
            minor_faults: usage.ru_minflt as u64,
            major_faults: usage.ru_majflt as u64,
            most_resident_bytes: usage.ru_maxrss as u64 * 1024,
        })
    }
}
