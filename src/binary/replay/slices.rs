//! For how long a program was running its own code: the time that coverage is a share of.
//!
//! MAQAO's profiled time is that of the busiest thread. Taking it slice by slice also covers
//! processes that run one after another. The busiest CPU stands in for threads that share it.

use crate::binary::{RawSample, recording::Busy};
use std::{collections::HashMap, time::Duration};

/// Long enough to count samples in, and short enough to tell a program's phases apart.
const SLICE_PERIODS: u64 = 50;

pub struct Slices {
    slice_ns: u64,
    /// Of the current slice. The first begins with the first sample.
    end_ns: Option<u64>,
    by_thread: HashMap<u32, u64>,
    by_cpu: HashMap<u32, u64>,
    busy: Busy,
}

impl Slices {
    pub fn new(period: Duration) -> Self {
        let period_ns = period.as_nanos() as u64;
        Self {
            slice_ns: period_ns.saturating_mul(SLICE_PERIODS).max(1),
            end_ns: None,
            by_thread: HashMap::new(),
            by_cpu: HashMap::new(),
            busy: Busy {
                periods: 0,
                most_running: 1.0,
            },
        }
    }

    pub fn count(&mut self, sample: &RawSample) {
        let end_ns = self.end_ns.unwrap_or(sample.time_ns);
        if let Some(late_ns) = sample.time_ns.checked_sub(end_ns) {
            self.close_slice();
            let begun_ns = sample.time_ns - late_ns % self.slice_ns;
            self.end_ns = Some(begun_ns.saturating_add(self.slice_ns));
        }
        *self.by_thread.entry(sample.thread).or_default() += 1;
        *self.by_cpu.entry(sample.cpu).or_default() += 1;
    }

    fn close_slice(&mut self) {
        let counts = self.by_thread.values().chain(self.by_cpu.values());
        self.busy.periods += counts.max().map_or(0, |most| SLICE_PERIODS.min(*most));
        let running = self.by_cpu.values().sum::<u64>() as f64 / SLICE_PERIODS as f64;
        self.busy.most_running = self.busy.most_running.max(running);
        self.by_thread.clear();
        self.by_cpu.clear();
    }

    pub fn finish(mut self) -> Busy {
        self.close_slice();
        self.busy
    }
}
