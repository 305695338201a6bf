//! What a verdict needs to know of a whole run.

use super::rules::COARSE_STEPS;
use crate::model::{Loop, Run, labels, timing::Rounding};

#[derive(Debug)]
pub struct Profile<'a> {
    pub run: &'a Run,
    /// The name by which sentences call it.
    pub title: String,
    pub rounding: Rounding,
    /// The sum over its loops.
    pub listed_s: f64,
    /// Threads over all ranks, where known.
    pub workers: Option<f64>,
}

impl<'a> Profile<'a> {
    pub fn of(run: &'a Run, title: String) -> Self {
        let label = |key: &str| {
            run.labels
                .get(key)?
                .parse::<u32>()
                .ok()
                .filter(|count| *count > 0)
                .map(f64::from)
        };
        let asked = [labels::THREADS, labels::RANKS]
            .into_iter()
            .filter_map(label)
            .reduce(|a, b| a * b);
        let seen = run
            .loops
            .iter()
            .filter_map(|asm| asm.threads)
            .max()
            .filter(|count| *count > 0)
            .map(f64::from);
        let mut profile = Self {
            run,
            title,
            rounding: run.rounding(),
            listed_s: 0.0,
            workers: seen.or(asked),
        };
        profile.listed_s = run
            .loops
            .iter()
            .filter_map(|asm| profile.fine_time(asm))
            .sum();
        profile
    }

    /// The stated time, or else the one that follows from coverage.
    pub fn time(&self, asm: &Loop) -> Option<f64> {
        asm.wall_time_s.or_else(|| self.time_by_coverage(asm))
    }

    /// How far rounding may have moved `time`.
    pub fn time_error(&self, asm: &Loop) -> f64 {
        match asm.wall_time_s {
            Some(_) => self.rounding.time_s / 2.0,
            None => self.rounding.coverage_pct / 200.0 * self.run.profiled_time_s.unwrap_or(0.0),
        }
    }

    /// The best estimate: 0.00 s at a coverage of 0.02% is not nothing.
    pub fn fine_time(&self, asm: &Loop) -> Option<f64> {
        let step = self.rounding.time_s;
        match (asm.wall_time_s, self.time_by_coverage(asm)) {
            (Some(time), Some(finer)) if time < COARSE_STEPS * step => {
                Some(finer.clamp(time - step / 2.0, time + step / 2.0))
            }
            (time, by_coverage) => time.or(by_coverage),
        }
    }

    fn time_by_coverage(&self, asm: &Loop) -> Option<f64> {
        Some(asm.coverage_pct? / 100.0 * self.run.profiled_time_s?)
    }

    /// The profiled time that no listed loop accounts for.
    pub fn unlisted_s(&self) -> Option<f64> {
        // Medians of repeats do not add up, but their coverages do.
        if self
            .run
            .loops
            .iter()
            .any(|asm| !asm.samples_s.is_empty() && asm.coverage_pct.is_some())
        {
            return Some(self.run.profiled_time_s? * (1.0 - self.listed_share()?));
        }
        let all_timed = self.run.loops.iter().all(|asm| self.time(asm).is_some());
        self.run
            .profiled_time_s
            .filter(|_| all_timed)
            .map(|total| (total - self.listed_s).max(0.0))
    }

    /// The share of the profiled time that the loops account for.
    pub fn listed_share(&self) -> Option<f64> {
        let by_coverage: Option<f64> = self.run.loops.iter().map(|asm| asm.coverage_pct).sum();
        let by_time = self
            .run
            .profiled_time_s
            .filter(|total| *total > 0.0)
            .map(|total| self.listed_s / total);
        by_coverage
            .map(|percent| percent / 100.0)
            .or(by_time)
            .map(|share| share.clamp(0.0, 1.0) + 0.0)
    }

    /// Whether the two runs' repeats took turns, so that drift hit both alike.
    pub fn interleaved_with(&self, other: &Self) -> bool {
        let a = self.run;
        let b = other.run;
        if a.batch.is_some() || b.batch.is_some() {
            a.batch == b.batch
        } else {
            a.job.is_some() && a.job == b.job
        }
    }
}
