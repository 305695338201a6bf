//! For how long a program was running its own code: the time that coverage is a share of.

use super::{Sample, SampledRepeat};
use std::collections::HashMap;

/// Long enough to count samples in, and short enough to tell a program's phases apart.
const SLICE_PERIODS: u64 = 50;

#[derive(Debug)]
pub struct Activity {
    pub samples: usize,
    pub profiled_s: f64,
    /// The mean number of running threads, as a share of the highest.
    pub evenness: f64,
}

impl Activity {
    /// MAQAO's profiled time is that of the busiest thread. Taking it slice by slice also covers
    /// processes that run one after another. The busiest CPU stands in for threads that share it.
    pub fn of(repeat: &SampledRepeat) -> Self {
        let samples = repeat.samples();
        let period = repeat.recording.period;
        let slice_ns = (period.as_nanos() as u64)
            .saturating_mul(SLICE_PERIODS)
            .max(1);
        let slice_of = |sample: &Sample| (sample.time_ns - samples[0].time_ns) / slice_ns;
        let mut periods = 0;
        let mut most_running = 1.0_f64;
        for slice in samples.chunk_by(|a, b| slice_of(a) == slice_of(b)) {
            let busy =
                busiest(slice, |sample| sample.thread).max(busiest(slice, |sample| sample.cpu));
            periods += busy.min(SLICE_PERIODS);
            most_running = most_running.max(slice.len() as f64 / SLICE_PERIODS as f64);
        }
        let periods = periods.max(busiest(samples, |sample| sample.thread)) as f64;
        let busy_s = periods * period.as_secs_f64();
        Self {
            samples: samples.len(),
            profiled_s: if repeat.elapsed_s > 0.0 {
                busy_s.min(repeat.elapsed_s)
            } else {
                busy_s
            },
            evenness: if samples.is_empty() {
                1.0
            } else {
                samples.len() as f64 / periods / most_running
            },
        }
    }
}

/// The most samples that share one key.
fn busiest(samples: &[Sample], key: impl Fn(&Sample) -> u32) -> u64 {
    let mut counts: HashMap<u32, u64> = HashMap::new();
    for sample in samples {
        *counts.entry(key(sample)).or_default() += 1;
    }
    counts.into_values().max().unwrap_or(0)
}
