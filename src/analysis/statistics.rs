//! The interval on a ratio of two times, with and without repeats.

use super::rules::{
    ALPHA, DRIFT, FEWEST_REPEATS, FEWEST_TO_TRIM, SAMPLE_PERIOD_S, SINGLE_RUN_SIGMAS, TRIM,
};
use crate::model::timing::Interval;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// What an interval rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    SingleRun,
    /// Repeats taken one after another, which drift.
    Repeats,
    InterleavedRepeats,
}

/// One side of a ratio.
#[derive(Debug, Clone, Copy)]
pub struct Timing<'a> {
    pub time_s: f64,
    /// How far rounding may have moved it.
    pub error_s: f64,
    pub samples_s: &'a [f64],
    /// Its share of the run: 1 for a whole run, which has no counting noise.
    pub share: f64,
    pub threads: f64,
}

impl Timing<'_> {
    fn rounded(&self) -> Interval {
        Interval::around(self.time_s, self.error_s)
    }

    /// The relative variance of counting samples.
    fn counting_variance(&self) -> f64 {
        SAMPLE_PERIOD_S * (1.0 - self.share).max(0.0)
            / ((self.time_s + self.error_s) * self.threads).max(1e-300)
    }
}

/// The interval on `base ÷ other`. `tests` is the number of such ratios between the two runs.
pub fn ratio(base: Timing, other: Timing, interleaved: bool, tests: usize) -> (Interval, Evidence) {
    let rounded = base.rounded().divided_by(other.rounded());
    let a = Repeats::of(base.samples_s);
    let b = Repeats::of(other.samples_s);
    let (Some(a), Some(b)) = (a, b) else {
        // Repeats on one side still show how much one run can stray.
        let seen = a.or(b).map_or(0.0, |repeats| {
            2.0 * repeats.relative_variance * repeats.kept
        });
        let expected = 2.0 * DRIFT * DRIFT + base.counting_variance() + other.counting_variance();
        return (
            rounded.widened(SINGLE_RUN_SIGMAS * expected.max(seen).sqrt()),
            Evidence::SingleRun,
        );
    };
    let variance = a.relative_variance + b.relative_variance;
    let freedom = variance.powi(2)
        / [a, b]
            .iter()
            .map(|r| r.relative_variance.powi(2) / (r.kept - 1.0))
            .sum::<f64>();
    let level = 1.0 - ALPHA / 2.0 / tests.max(1) as f64;
    let spread =
        StudentsT::new(0.0, 1.0, freedom).map_or(0.0, |t| t.inverse_cdf(level) * variance.sqrt());
    let centre =
        Interval::around(a.mean, base.error_s).divided_by(Interval::around(b.mean, other.error_s));
    let found = centre.widened(spread);
    // The speedup that is shown is a ratio of medians, and must lie in its own interval.
    let found = Interval {
        low: found.low.min(rounded.low),
        high: found.high.max(rounded.high),
    };
    if interleaved {
        (found, Evidence::InterleavedRepeats)
    } else {
        (found.widened(2.0 * DRIFT), Evidence::Repeats)
    }
}

/// A trimmed mean and its variance (Yuen 1974), because one descheduled repeat would drag a plain mean.
#[derive(Clone, Copy)]
struct Repeats {
    mean: f64,
    relative_variance: f64,
    kept: f64,
}

impl Repeats {
    fn of(samples: &[f64]) -> Option<Self> {
        let count = samples.len();
        if count < FEWEST_REPEATS {
            return None;
        }
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let cut = if count < FEWEST_TO_TRIM {
            0
        } else {
            (TRIM * count as f64) as usize
        };
        let middle = &sorted[cut..count - cut];
        let kept = middle.len() as f64;
        let mean = middle.iter().sum::<f64>() / kept;
        let winsorized = sorted
            .iter()
            .map(|sample| sample.clamp(middle[0], middle[middle.len() - 1]));
        let centre = winsorized.clone().sum::<f64>() / count as f64;
        let squares: f64 = winsorized.map(|sample| (sample - centre).powi(2)).sum();
        (mean > 0.0).then(|| Self {
            mean,
            relative_variance: squares / (kept * (kept - 1.0)) / (mean * mean),
            kept,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(time_s: f64, samples_s: &[f64]) -> Timing<'_> {
        Timing {
            time_s,
            error_s: 0.0,
            samples_s,
            share: 0.5,
            threads: 1.0,
        }
    }

    #[test]
    fn few_repeats_give_welchs_interval() {
        // Each mean has a relative variance of 0.01 / 3, and t(0.975; 4) is 2.7764.
        let (interval, evidence) = ratio(
            timing(2.0, &[1.8, 2.0, 2.2]),
            timing(1.0, &[0.9, 1.0, 1.1]),
            true,
            1,
        );
        assert_eq!(evidence, Evidence::InterleavedRepeats);
        assert!(
            (interval.high - 2.0 * (2.7764 * (0.02f64 / 3.0).sqrt()).exp()).abs() < 1e-3,
            "{interval:?}"
        );
    }

    #[test]
    fn single_runs_allow_for_drift_and_counting_noise() {
        let (interval, evidence) = ratio(timing(1.0, &[]), timing(1.0, &[]), false, 1);
        assert_eq!(evidence, Evidence::SingleRun);
        assert!((interval.high.ln() - 2.5 * (0.0008f64 + 0.005).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn one_descheduled_repeat_does_not_hide_a_gain() {
        let base = [1.1, 1.11, 1.09, 1.1, 1.1, 1.11, 1.09, 1.1, 1.1, 1.1];
        let other = [1.0, 1.01, 0.99, 1.0, 9.0, 1.01, 0.99, 1.0, 1.0, 1.0];
        assert!(
            ratio(timing(1.1, &base), timing(1.0, &other), true, 5)
                .0
                .low
                > 1.05
        );
    }
}
