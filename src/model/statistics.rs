//! The interval on a ratio of two times, with and without repeats.

use super::timing::Interval;
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

/// A change counts once its whole interval lies beyond this ratio.
pub const CHANGE: f64 = 1.03;
/// How far a run drifts from an identical one at another time.
pub const DRIFT: f64 = 0.02;
/// The period of MAQAO's sampler, for runs that state none.
const USUAL_SAMPLE_PERIOD_S: f64 = 0.005;
const SINGLE_RUN_SIGMAS: f64 = 2.5;
/// With repeats, the chance that a whole run's interval misses, and that any of its loops' does.
pub const ALPHA: f64 = 0.05;
/// Repeats refute the noise that is assumed of a single run when they scatter more than it would
/// with this chance.
const REFUTING_CHANCE: f64 = 0.002;
const FEWEST_REPEATS: usize = 2;
/// The share of repeats dropped at each end, once there are `FEWEST_TO_TRIM`.
const TRIM: f64 = 0.2;
const FEWEST_TO_TRIM: usize = 8;
/// Even the coldest loop is allowed this part of `ALPHA`.
const LEAST_SHARE: f64 = 1e-5;

/// What an interval rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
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
    /// Its share of the run: 1 for a whole run, which is timed and not sampled.
    pub share: f64,
    pub threads: f64,
    pub sample_period_s: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    pub interval: Interval,
    pub evidence: Evidence,
}

impl Ratio {
    pub fn is_gain(&self) -> bool {
        self.interval.low > CHANGE
    }
}

impl Timing<'_> {
    fn rounded(&self) -> Interval {
        Interval::around(self.time_s, self.error_s)
    }

    fn samples(&self, period_s: f64) -> f64 {
        ((self.time_s + self.error_s) * self.threads / period_s).max(1e-300)
    }

    /// The relative variance that is assumed of one run: its drift, and the noise of counting
    /// samples.
    fn assumed_variance(&self) -> f64 {
        let samples = self.samples(self.sample_period_s.unwrap_or(USUAL_SAMPLE_PERIOD_S));
        DRIFT * DRIFT + (1.0 - self.share).max(0.0) / samples
    }

    /// Repeats of a few samples each can agree exactly, and still each be off by a sample.
    fn least_variance(&self) -> f64 {
        let period_s = self.sample_period_s.filter(|_| self.share < 1.0);
        period_s.map_or(0.0, |period_s| {
            self.samples(period_s).max(1.0).powi(-2) / 4.0
        })
    }
}

/// The interval on `base ÷ other`.
pub fn ratio(base: Timing, other: Timing, is_interleaved: bool) -> Ratio {
    let rounded = base.rounded().divided_by(other.rounded());
    let repeats = [base, other].map(Repeats::of);
    let assumed = base.assumed_variance() + other.assumed_variance();
    let of_one_run =
        rounded.widened(SINGLE_RUN_SIGMAS * variance_of_one_run(assumed, [base, other]).sqrt());
    let [Some(a), Some(b)] = repeats else {
        return Ratio {
            interval: of_one_run,
            evidence: Evidence::SingleRun,
        };
    };
    // Each loop gets the part of ALPHA that it has of the time, so that many cold loops cannot
    // blunt the test of a hot one (weighted Bonferroni).
    let share = ((base.share + other.share) / 2.0).clamp(LEAST_SHARE, 1.0);
    let variance = a.variance_of_mean + b.variance_of_mean;
    let freedom = variance.powi(2)
        / [a, b]
            .iter()
            .map(|it| it.variance_of_mean.powi(2) / (it.kept - 1.0))
            .sum::<f64>();
    let quantile =
        StudentsT::new(0.0, 1.0, freedom).map(|t| t.inverse_cdf(1.0 - ALPHA * share / 2.0));
    let centre =
        Interval::around(a.mean, base.error_s).divided_by(Interval::around(b.mean, other.error_s));
    let of_means = centre.widened(quantile.unwrap_or(0.0) * variance.sqrt());
    // The speedup that is shown is a ratio of medians, and must lie in its own interval.
    let found = Interval {
        low: of_means.low.min(rounded.low),
        high: of_means.high.max(rounded.high),
    };
    let found = if is_interleaved {
        found
    } else {
        found.widened(2.0 * DRIFT)
    };
    // Two or three repeats estimate their own scatter so poorly that one run's interval is
    // narrower.
    let is_wider =
        found.high * of_one_run.low > of_one_run.high * found.low || found.high.is_infinite();
    Ratio {
        interval: if is_wider { of_one_run } else { found },
        evidence: if is_interleaved {
            Evidence::InterleavedRepeats
        } else {
            Evidence::Repeats
        },
    }
}

/// The relative variance of a ratio of two single runs: as assumed, unless repeats refute that.
fn variance_of_one_run(assumed: f64, sides: [Timing; 2]) -> f64 {
    let repeats = sides.map(Repeats::of);
    // One disturbed repeat moves no median, so the others must refute it too.
    let without_slowest_of = |side: usize| {
        let mut rest = repeats;
        rest[side] = Repeats::without_slowest(sides[side]).or(rest[side]);
        refuting_variance(assumed, rest)
    };
    refuting_variance(assumed, repeats)
        .filter(|_| (0..2).all(|side| without_slowest_of(side).is_some()))
        .unwrap_or(assumed)
}

/// The variance that the repeats show, if chance does not explain how far it exceeds `assumed`.
fn refuting_variance(assumed: f64, repeats: [Option<Repeats>; 2]) -> Option<f64> {
    let known = || repeats.iter().flatten();
    let seen = 2.0 * known().map(|it| it.variance_of_mean * it.kept).sum::<f64>()
        / known().count().max(1) as f64;
    if seen <= assumed {
        return None;
    }
    let freedom: f64 = known().map(|it| it.kept - 1.0).sum();
    let chance = ChiSquared::new(freedom).map_or(0.0, |it| it.sf(freedom * seen / assumed));
    (chance < REFUTING_CHANCE).then_some(seen)
}

/// A trimmed mean and its variance (Yuen 1974), because one descheduled repeat would drag a plain
/// mean.
#[derive(Clone, Copy)]
struct Repeats {
    mean: f64,
    /// Relative to the mean.
    variance_of_mean: f64,
    kept: f64,
}

impl Repeats {
    /// `None` where too few would be left, or where trimming drops it anyway.
    fn without_slowest(timing: Timing) -> Option<Self> {
        if timing.samples_s.len() >= FEWEST_TO_TRIM {
            return None;
        }
        let mut rest = timing.samples_s.to_vec();
        rest.sort_by(f64::total_cmp);
        rest.pop();
        Self::of(Timing {
            samples_s: &rest,
            ..timing
        })
    }

    fn of(timing: Timing) -> Option<Self> {
        let count = timing.samples_s.len();
        if count < FEWEST_REPEATS {
            return None;
        }
        let mut sorted = timing.samples_s.to_vec();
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
        let variance = (squares / (kept - 1.0) / (mean * mean)).max(timing.least_variance());
        (mean > 0.0).then_some(Self {
            mean,
            variance_of_mean: variance / kept,
            kept,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole_run(time_s: f64, samples_s: &[f64]) -> Timing<'_> {
        Timing {
            time_s,
            error_s: 0.0,
            samples_s,
            share: 1.0,
            threads: 1.0,
            sample_period_s: None,
        }
    }

    fn half_of_a_run(time_s: f64, samples_s: &[f64], sample_period_s: Option<f64>) -> Timing<'_> {
        Timing {
            share: 0.5,
            sample_period_s,
            ..whole_run(time_s, samples_s)
        }
    }

    fn width(ratio: Ratio) -> f64 {
        (ratio.interval.high / ratio.interval.low).ln() / 2.0
    }

    #[test]
    fn few_repeats_give_welchs_interval() {
        // Each mean has a relative variance of 0.01 / 3, and t(0.975; 4) is 2.7764.
        let found = ratio(
            whole_run(2.0, &[1.8, 2.0, 2.2]),
            whole_run(1.0, &[0.9, 1.0, 1.1]),
            true,
        );
        assert_eq!(found.evidence, Evidence::InterleavedRepeats);
        assert!(
            (width(found) - 2.7764 * (0.02f64 / 3.0).sqrt()).abs() < 1e-4,
            "{found:?}"
        );
    }

    #[test]
    fn single_runs_allow_for_drift_and_for_counting_at_their_own_rate() {
        for (period_s, counting) in [(None, 0.005), (Some(0.001), 0.001), (Some(0.1), 0.1)] {
            let side = half_of_a_run(1.0, &[], period_s);
            let found = ratio(side, side, false);
            assert_eq!(found.evidence, Evidence::SingleRun);
            assert!((width(found) - 2.5 * (0.0008f64 + counting).sqrt()).abs() < 1e-12);
        }
    }

    #[test]
    fn two_quiet_repeats_are_no_worse_than_one_run() {
        let single = ratio(whole_run(1.0, &[]), whole_run(1.0, &[]), false);
        let twice = whole_run(1.0, &[0.98, 1.02]);
        assert!(width(ratio(twice, twice, false)) <= width(single) + 1e-12);
    }

    #[test]
    fn repeats_that_scatter_widely_refute_the_assumed_noise() {
        let noisy = whole_run(1.0, &[0.7, 1.3]);
        assert!(width(ratio(noisy, noisy, true)) > 1.0);
        assert!(width(ratio(noisy, whole_run(1.0, &[]), false)) > 1.0);
    }

    #[test]
    fn one_slow_repeat_of_three_hides_no_regression() {
        let base = whole_run(10.0, &[10.0, 10.1, 9.9]);
        let disturbed = whole_run(20.1, &[20.0, 20.1, 35.0]);
        assert!(ratio(base, disturbed, true).interval.high < 0.55);
    }

    #[test]
    fn repeats_of_a_few_samples_prove_nothing_by_agreeing() {
        let three = half_of_a_run(0.012, &[0.012, 0.012], Some(0.004));
        let four = half_of_a_run(0.016, &[0.016, 0.016], Some(0.004));
        assert!(ratio(three, four, true).interval.high > 1.0);
    }

    #[test]
    fn one_descheduled_repeat_does_not_hide_a_gain() {
        let base = [1.1, 1.11, 1.09, 1.1, 1.1, 1.11, 1.09, 1.1, 1.1, 1.1];
        let other = [1.0, 1.01, 0.99, 1.0, 9.0, 1.01, 0.99, 1.0, 1.0, 1.0];
        assert!(
            ratio(whole_run(1.1, &base), whole_run(1.0, &other), true)
                .interval
                .low
                > 1.05
        );
    }
}
