//! Why a machine does not let us sample, and what to ask for.

use crate::model::{Warning, WarningKind};
use std::{fs, io};

/// The highest `perf_event_paranoid` at which users may sample their own programs.
const MOST_PARANOID: i32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error(
        "Sampling is forbidden because kernel.perf_event_paranoid is {0}; ask the administrator \
         for `sysctl kernel.perf_event_paranoid=2`, which lets users sample only their own \
         programs."
    )]
    Paranoid(i32),
    #[error(
        "Sampling is forbidden, most likely by the seccomp filter on this process ({0}); ask for \
         a profile that allows perf_event_open, which in Docker is `--cap-add PERFMON`."
    )]
    Seccomp(io::Error),
    #[error(
        "Sampling is forbidden by a security policy such as SELinux ({0}); ask the administrator \
         to allow perf_event_open."
    )]
    Policy(io::Error),
    #[error(
        "Sampling is not offered by this kernel or sandbox ({0}); ask for Linux 4.1 or later with \
         CONFIG_PERF_EVENTS."
    )]
    Unsupported(io::Error),
    #[error("Sampling needs an open file for each CPU ({0}); raise `ulimit -n`.")]
    OpenFiles(io::Error),
    #[error(
        "Sampling could not lock memory for its buffers ({0}); raise `ulimit -l`, or ask the \
         administrator for a higher kernel.perf_event_mlock_kb."
    )]
    LockedMemory(io::Error),
    #[error(
        "Sampling needs the list of CPUs in /sys/devices/system/cpu/online ({0}); ask for /sys to \
         be mounted."
    )]
    CpuList(io::Error),
}

impl Unavailable {
    /// For a run that was timed all the same.
    pub fn warning(&self) -> Warning {
        WarningKind::Sampling.saying(format!("The run has times but no loops: {self}"))
    }

    /// The system's own words, without our advice.
    pub(super) fn cause(&self) -> String {
        match self {
            Self::Paranoid(level) => format!("kernel.perf_event_paranoid is {level}"),
            Self::Seccomp(error)
            | Self::Policy(error)
            | Self::Unsupported(error)
            | Self::OpenFiles(error)
            | Self::LockedMemory(error)
            | Self::CpuList(error) => error.to_string(),
        }
    }

    /// Explains an error of `perf_event_open` on the calling thread.
    pub(super) fn of_refusal(error: io::Error) -> Self {
        let paranoid = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").ok();
        let status = fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
        let filtered = status
            .lines()
            .any(|line| line.split_whitespace().eq(["Seccomp:", "2"]));
        Self::explain(
            error,
            paranoid.and_then(|level| level.trim().parse().ok()),
            filtered,
        )
    }

    fn explain(error: io::Error, paranoid: Option<i32>, filtered: bool) -> Self {
        match (error.raw_os_error(), paranoid) {
            (Some(libc::EPERM | libc::ENOSYS), Some(_)) if filtered => Self::Seccomp(error),
            (Some(libc::EACCES | libc::EPERM), Some(level)) if level > MOST_PARANOID => {
                Self::Paranoid(level)
            }
            (Some(libc::EACCES | libc::EPERM), _) if filtered => Self::Seccomp(error),
            (Some(libc::EACCES | libc::EPERM), _) => Self::Policy(error),
            (Some(libc::EMFILE | libc::ENFILE), _) => Self::OpenFiles(error),
            _ => Self::Unsupported(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_names_its_own_cure() {
        for (code, paranoid, filtered, cure) in [
            (libc::EACCES, Some(3), false, "perf_event_paranoid is 3"),
            (libc::EACCES, Some(4), true, "perf_event_paranoid is 4"),
            (libc::EPERM, Some(2), true, "seccomp"),
            (libc::EACCES, Some(2), false, "SELinux"),
            (libc::ENOSYS, None, true, "CONFIG_PERF_EVENTS"),
            (libc::EMFILE, Some(2), false, "ulimit -n"),
        ] {
            let said = Unavailable::explain(io::Error::from_raw_os_error(code), paranoid, filtered)
                .to_string();
            assert!(said.contains(cure), "{said}");
        }
    }
}
