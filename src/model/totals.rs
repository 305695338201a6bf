//! What all of a run's loops say together. With it, a few loops can be judged without the rest.

use super::{Loop, Run};
use serde::{Deserialize, Serialize};

/// Below this many rounding steps, coverage × profiled time is the finer measure of a loop's time.
const COARSE_STEPS: f64 = 5.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct LoopTotals {
    pub time_step_s: f64,
    coverage_step_pct: f64,
    profiled_time_s: Option<f64>,
    /// The sum of the loops' times.
    pub listed_s: f64,
    /// The share of the profiled time that the loops account for.
    pub listed_share: Option<f64>,
    /// The profiled time that no listed loop accounts for.
    pub unlisted_s: Option<f64>,
    /// The sum of the loops' max times, where each has one.
    pub max_times_s: Option<f64>,
    /// The most threads that were seen in one loop.
    pub most_threads: Option<u32>,
}

impl LoopTotals {
    pub fn of(run: &Run) -> Self {
        let rounding = run.rounding();
        let loops = || run.loops.iter();
        let mut totals = Self {
            time_step_s: rounding.time_s,
            coverage_step_pct: rounding.coverage_pct,
            profiled_time_s: run.profiled_time_s,
            max_times_s: loops().map(|asm| asm.max_time_s).sum(),
            most_threads: loops()
                .filter_map(|asm| asm.threads)
                .max()
                .filter(|count| *count > 0),
            ..Self::default()
        };
        totals.listed_s = loops().filter_map(|asm| totals.fine_time(asm)).sum();

        let coverage_pct: Option<f64> = loops().map(|asm| asm.coverage_pct).sum();
        let profiled_s = run.profiled_time_s;
        let by_time = profiled_s
            .filter(|total| *total > 0.0)
            .map(|total| totals.listed_s / total);
        let share = coverage_pct.map(|percent| percent / 100.0).or(by_time);
        // Adding zero turns the -0 of an empty sum into 0.
        totals.listed_share = share.map(|share| share.clamp(0.0, 1.0) + 0.0);

        let has_repeats =
            loops().any(|asm| !asm.samples_s.is_empty() && asm.coverage_pct.is_some());
        totals.unlisted_s = if has_repeats {
            // Medians of repeats do not add up, but their coverages do.
            profiled_s
                .zip(totals.listed_share)
                .map(|(total, share)| total * (1.0 - share))
        } else if loops().all(|asm| totals.time(asm).is_some()) {
            profiled_s.map(|total| (total - totals.listed_s).max(0.0))
        } else {
            None
        };
        // What is left of a run that is all loops is the error of adding them up.
        let least_s = 1e-9 * profiled_s.unwrap_or(0.0);
        totals.unlisted_s = totals
            .unlisted_s
            .map(|time| if time < least_s { 0.0 } else { time });
        totals
    }

    /// The stated time, or else the one that follows from coverage.
    pub fn time(&self, asm: &Loop) -> Option<f64> {
        asm.wall_time_s.or_else(|| self.time_by_coverage(asm))
    }

    /// How far rounding may have moved `time`.
    pub fn time_error(&self, asm: &Loop) -> f64 {
        match asm.wall_time_s {
            Some(_) => self.time_step_s / 2.0,
            None => self.coverage_step_pct / 200.0 * self.profiled_time_s.unwrap_or(0.0),
        }
    }

    /// The best estimate: 0.00 s at a coverage of 0.02% is not nothing.
    pub fn fine_time(&self, asm: &Loop) -> Option<f64> {
        let step = self.time_step_s;
        match (asm.wall_time_s, self.time_by_coverage(asm)) {
            (Some(time), Some(finer)) if time < COARSE_STEPS * step => {
                Some(finer.clamp(time - step / 2.0, time + step / 2.0))
            }
            (time, by_coverage) => time.or(by_coverage),
        }
    }

    pub fn time_by_coverage(&self, asm: &Loop) -> Option<f64> {
        Some(asm.coverage_pct? / 100.0 * self.profiled_time_s?)
    }
}
