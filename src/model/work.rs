//! Counted work, and the rates that follow from it.

use super::{Loop, Run, labels};

/// What some loops did together, by a counting run.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Work {
    pub flops: f64,
    /// Loaded and stored.
    pub bytes: f64,
    pub iterations: f64,
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), |sum, term| Self {
            flops: sum.flops + term.flops,
            bytes: sum.bytes + term.bytes,
            iterations: sum.iterations + term.iterations,
        })
    }
}

impl Loop {
    /// Bytes and iterations that a file does not state count as none.
    pub fn work(&self) -> Option<Work> {
        Some(Work {
            flops: self.flops.get()?,
            bytes: self.bytes().unwrap_or(0.0),
            iterations: self.iterations.get().unwrap_or(0.0),
        })
    }

    pub fn bytes(&self) -> Option<f64> {
        Some(self.bytes_loaded.get()? + self.bytes_stored.get()?)
    }

    pub fn gb_per_s(&self) -> Option<f64> {
        ratio(self.bytes()? * 1e-9, self.rate_time_s()?)
    }

    pub fn flops_per_byte(&self) -> Option<f64> {
        ratio(self.flops.get()?, self.bytes()?)
    }

    pub fn iterations_per_entry(&self) -> Option<f64> {
        ratio(self.iterations.get()?, self.entries.get()?)
    }

    /// For a file that states flops, but neither a rate nor why there is none.
    pub(super) fn derive_rate(&mut self) {
        if self.gflops.is_none() && self.uncounted.is_none() && self.mean_time_s.is_none() {
            let known = self.flops.get().zip(self.wall_time_s);
            self.gflops = known.and_then(|(flops, time_s)| ratio(flops * 1e-9, time_s));
        }
    }

    /// The time that its rates are of. `None` where it has no rate.
    pub fn rate_time_s(&self) -> Option<f64> {
        let gflops = self.gflops.filter(|_| !self.gflops_derived)?;
        ratio(self.flops.get()? * 1e-9, gflops).or(self.wall_time_s)
    }

    /// The time of all its threads together.
    pub fn cpu_time_s(&self) -> Option<f64> {
        Some(self.mean_time_s? * f64::from(self.threads?))
    }
}

impl Run {
    /// Threads over all ranks. A loop's `threads` also counts those that ran one after another.
    pub fn workers_at_once(&self) -> u32 {
        let count = |key| self.labels.get(key)?.parse::<u32>().ok();
        let [threads, ranks] = [labels::THREADS, labels::RANKS].map(|key| count(key).unwrap_or(1));
        threads.saturating_mul(ranks).max(1)
    }
}

fn ratio(of: f64, per: f64) -> Option<f64> {
    Some(of / per).filter(|ratio| ratio.is_finite())
}
