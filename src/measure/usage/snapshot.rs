//! The CPU time and the memory of a running process and its descendants. See proc(5).

use crate::measure::files;
use std::ops::{Add, AddAssign, Mul};

/// Fields of a `stat` file, by their numbers in proc(5). Each time is followed by its system time.
const FIRST_AFTER_NAME: usize = 3;
const USER_TIME: usize = 14;
const CHILDRENS_USER_TIME: usize = 16;
const LAST_CPU: usize = 39;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CpuTime {
    pub user_s: f64,
    pub system_s: f64,
}

#[derive(Debug, Default)]
pub struct Snapshot {
    /// With that of the threads and processes that have ended.
    pub total: CpuTime,
    pub threads: Vec<Thread>,
}

#[derive(Debug)]
pub struct Thread {
    pub id: u32,
    pub time: CpuTime,
    /// Where it last ran.
    pub cpu: u64,
}

impl Snapshot {
    pub fn of(processes: &[u32]) -> Self {
        let mut snapshot = Self::default();
        // Parents come first, so a child that is reaped meanwhile is not counted twice.
        for process in processes {
            if let Some(stat) = Stat::read(&files::text(format!("/proc/{process}/stat"))) {
                snapshot.total += stat.time(USER_TIME) + stat.time(CHILDRENS_USER_TIME);
            }
            for (id, folder) in files::numbered(format!("/proc/{process}/task"), "") {
                if let Some(stat) = Stat::read(&files::text(folder.join("stat"))) {
                    snapshot.threads.push(Thread {
                        id,
                        time: stat.time(USER_TIME),
                        cpu: stat.number(LAST_CPU),
                    });
                }
            }
        }
        snapshot
    }
}

/// The most that a process has held in memory since its `exec`.
pub fn peak_bytes(process: u32) -> Option<u64> {
    files::meminfo_bytes(&files::text(format!("/proc/{process}/status")), "VmHWM")
}

/// The step of the times in a snapshot.
pub fn tick_s() -> f64 {
    1.0 / rustix::param::clock_ticks_per_second() as f64
}

struct Stat<'a> {
    after_name: Vec<&'a str>,
}

impl<'a> Stat<'a> {
    fn read(text: &'a str) -> Option<Self> {
        // The name may hold spaces and brackets itself.
        let (_, rest) = text.rsplit_once(") ")?;
        Some(Self {
            after_name: rest.split(' ').collect(),
        })
    }

    fn number(&self, field: usize) -> u64 {
        let text = self.after_name.get(field - FIRST_AFTER_NAME);
        text.and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    fn time(&self, user_field: usize) -> CpuTime {
        CpuTime {
            user_s: self.number(user_field) as f64 * tick_s(),
            system_s: self.number(user_field + 1) as f64 * tick_s(),
        }
    }
}

impl CpuTime {
    pub fn both_s(self) -> f64 {
        self.user_s + self.system_s
    }

    pub fn beyond(self, other: Self) -> Self {
        Self {
            user_s: (self.user_s - other.user_s).max(0.0),
            system_s: (self.system_s - other.system_s).max(0.0),
        }
    }

    /// Both parts shrink alike.
    pub fn at_most(self, most_s: f64) -> Self {
        if self.both_s() > most_s {
            self * (most_s / self.both_s())
        } else {
            self
        }
    }
}

impl Add for CpuTime {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            user_s: self.user_s + other.user_s,
            system_s: self.system_s + other.system_s,
        }
    }
}

impl AddAssign for CpuTime {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for CpuTime {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self {
            user_s: self.user_s * factor,
            system_s: self.system_s * factor,
        }
    }
}
