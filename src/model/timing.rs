//! What a run's rounded figures say about its true times.

use super::{Loop, Run, WarningKind};

/// MAQAO prints two decimals, and JSON drops trailing zeros, so a few round figures prove no
/// coarser step.
const USUAL_STEP: f64 = 0.01;
const FIGURES_THAT_PROVE_A_COARSE_STEP: usize = 12;
/// The largest relative error with which a profiled time is still given.
const LOOSEST_ESTIMATE: f64 = 0.5;
/// The same, where the loops disagree by more than their rounding.
const LARGEST_DISAGREEMENT: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ANY: Self = Self {
        low: 0.0,
        high: f64::INFINITY,
    };

    /// Every non-negative quantity within `error` of `value`.
    pub fn around(value: f64, error: f64) -> Self {
        Self {
            low: (value - error).max(0.0),
            high: value + error,
        }
    }

    pub fn intersect(self, other: Self) -> Self {
        Self {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
        }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn divided_by(self, other: Self) -> Self {
        let low = if other.high > 0.0 {
            self.low / other.high
        } else {
            0.0
        };
        let high = if other.low > 0.0 {
            self.high / other.low
        } else {
            f64::INFINITY
        };
        Self { low, high }
    }

    /// Multiplied by exp(±h).
    pub fn widened(self, h: f64) -> Self {
        Self {
            low: self.low * (-h).exp(),
            high: if h.is_finite() {
                self.high * h.exp()
            } else {
                f64::INFINITY
            },
        }
    }
}

/// The decimal step that all of `values` were rounded to, or 0 where they carry full precision.
pub fn rounding_step(values: impl IntoIterator<Item = f64>) -> f64 {
    const STEPS: [f64; 8] = [1.0, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6, 0.0];
    let is_multiple = |value: f64, step: f64| {
        let steps = value / step;
        // A tiny value would pass for zero steps, whatever the step.
        step == 0.0 || (value >= step / 2.0 && (steps - steps.round()).abs() < 1e-6)
    };
    let mut index = 0;
    let mut count = 0;
    for value in values.into_iter().filter(|value| *value != 0.0) {
        count += 1;
        while !is_multiple(value, STEPS[index]) {
            index += 1;
        }
    }
    if count < FIGURES_THAT_PROVE_A_COARSE_STEP {
        STEPS[index].min(USUAL_STEP)
    } else {
        STEPS[index]
    }
}

/// The rounding of a set of loops' times and coverages.
#[derive(Debug, Clone, Copy)]
pub struct Rounding {
    pub time_s: f64,
    pub coverage_pct: f64,
}

impl Rounding {
    pub fn of<'a>(loops: impl Iterator<Item = &'a Loop> + Clone) -> Self {
        Self {
            time_s: rounding_step(loops.clone().filter_map(|asm| asm.wall_time_s)),
            coverage_pct: rounding_step(loops.filter_map(|asm| asm.coverage_pct)),
        }
    }

    /// The profiled times that would round to this loop's time and coverage.
    pub fn profiled_time(self, asm: &Loop) -> Interval {
        let (Some(time), Some(coverage)) = (asm.wall_time_s, asm.coverage_pct) else {
            return Interval::ANY;
        };
        // The slack absorbs binary fractions at the very edge of a rounding step.
        let around = |value: f64, step: f64| Interval::around(value, step / 2.0 + value * 1e-9);
        around(time, self.time_s).divided_by(around(coverage / 100.0, self.coverage_pct / 100.0))
    }
}

impl Run {
    pub fn rounding(&self) -> Rounding {
        let found = Rounding::of(self.loops.iter());
        Rounding {
            time_s: self.time_resolution_s.unwrap_or(found.time_s),
            ..found
        }
    }

    /// Fills in what follows from the stated figures: medians of samples, and the profiled time.
    pub fn derive_times(&mut self) {
        self.wall_time_s = self.wall_time_s.or_else(|| median(&self.samples_s));
        for asm in &mut self.loops {
            asm.wall_time_s = asm.wall_time_s.or_else(|| median(&asm.samples_s));
            asm.derive_rate();
        }
        if self.profiled_time_s.is_some() {
            return;
        }
        let rounding = self.rounding();
        let mut bounds = self.loops.iter().fold(Interval::ANY, |bounds, asm| {
            bounds.intersect(rounding.profiled_time(asm))
        });
        let consistent = !bounds.is_empty();
        if !consistent {
            // The gap between the two loops that disagree most.
            bounds = Interval {
                low: bounds.high,
                high: bounds.low,
            };
        }
        let middle = (bounds.low + bounds.high) / 2.0;
        let error = (bounds.high - bounds.low) / 2.0;
        let loosest = if consistent {
            LOOSEST_ESTIMATE
        } else {
            LARGEST_DISAGREEMENT
        };
        if middle.is_finite() && middle > 0.0 && error <= loosest * middle {
            self.profiled_time_s = Some(significant(middle, 6));
            self.profiled_time_error_s = Some(significant(error, 2));
        } else if !consistent {
            self.warn(WarningKind::Inconsistent.saying(format!(
                "Time ÷ coverage is not constant over this run's loops (from {:.3} s to {:.3} s), \
                 so its profiled time is unknown.",
                bounds.low, bounds.high
            )));
        }
    }
}

pub fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some(if sorted.len() % 2 == 1 {
        upper
    } else {
        (sorted[sorted.len() / 2 - 1] + upper) / 2.0
    })
}

/// Rounds to a number of significant digits, so that a sum prints as 6.52 and not
/// 6.5200000000000005.
pub fn significant(value: f64, digits: i32) -> f64 {
    const POWERS: [f64; 16] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
    ];
    let size = value.abs();
    if size == 0.0 || !size.is_finite() {
        return value;
    }
    // A comparison rounds tens of thousands of figures, and a logarithm is slow.
    let least = POWERS[digits as usize - 1];
    let scale = match POWERS.get(POWERS.iter().filter(|it| size * *it < least).count()) {
        _ if size >= 10.0 * least => return value,
        Some(scale) => *scale,
        None => 10f64.powi(digits - 1 - size.log10().floor().max(-290.0) as i32),
    };
    (value * scale).round() / scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn significant_digits_are_counted_from_the_first_at_any_size() {
        for exponent in -20..=2 {
            let figure = |digits: &str| format!("{digits}e{exponent}").parse::<f64>().unwrap();
            for (value, rounded) in [("1", "1"), ("1.23449", "1.234"), ("-9.99951", "-10")] {
                let error = significant(figure(value), 4) / figure(rounded) - 1.0;
                assert!(error.abs() < 1e-15, "{value}e{exponent}");
            }
        }
        assert_eq!(significant(1.1 + 5.42, 12), 6.52);
        assert_eq!(significant(123_456.7, 4), 123_456.7);
    }

    fn run_of(figures: &[(f64, f64)]) -> Run {
        let loops = figures.iter().map(|&(time, coverage)| Loop {
            wall_time_s: Some(time),
            coverage_pct: Some(coverage),
            ..Loop::default()
        });
        let mut run = Run {
            loops: loops.collect(),
            ..Run::default()
        };
        run.derive_times();
        run
    }

    #[test]
    fn the_step_is_that_of_the_finest_figure() {
        assert_eq!(rounding_step([5.92, 0.6, 3.0]), 0.01);
        assert_eq!(rounding_step([10.0, 1.0]), 0.01);
        assert_eq!(rounding_step([0.125, 1.0]), 0.001);
        assert_eq!(rounding_step([2.0, 1.234_567_891]), 0.0);
        assert_eq!(rounding_step([3e-9]), 0.0);
        assert_eq!(
            rounding_step((1..20).map(|tenths| f64::from(tenths) / 10.0)),
            0.1
        );
    }

    #[test]
    fn the_profiled_time_follows_from_time_and_coverage() {
        let run = run_of(&[(5.92, 29.73), (0.6, 3.0)]);
        assert!((run.profiled_time_s.unwrap() - 19.91).abs() < 0.01);
        assert!(run.profiled_time_error_s.unwrap() < 0.03);
    }

    #[test]
    fn no_profiled_time_is_guessed_from_vague_or_contradictory_figures() {
        assert_eq!(run_of(&[(0.0, 0.01)]).profiled_time_s, None);
        let contradictory = run_of(&[(5.0, 50.0), (5.0, 10.0)]);
        assert_eq!(contradictory.profiled_time_s, None);
        assert_eq!(contradictory.warning_kinds, [WarningKind::Inconsistent]);
    }
}
