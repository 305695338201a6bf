//! Assembly loops added up, each metric as its table says.

use super::rules::NEARLY_ALL;
use crate::model::{
    Loop,
    metric::{Metric, MetricUnit, MetricValues, Summing},
    timing::significant,
    totals::LoopTotals,
    work::Work,
};

/// One source loop of one run, in figures.
#[derive(Debug, Clone, Default)]
pub struct Sums<'a> {
    pub values: MetricValues,
    /// How far rounding may have moved the time.
    pub time_error_s: f64,
    /// The best estimate of a time that rounds to little or nothing.
    pub fine_time_s: Option<f64>,
    /// GFLOP/s, where flops were counted in the loops themselves and for nearly all of their time.
    pub counted_gflops: Option<f64>,
    /// Where every loop was counted.
    pub work: Option<Work>,
    /// Whether it calls any function, where its code is known.
    pub has_calls: Option<bool>,
    pub samples_s: Vec<f64>,
    pub threads: Option<u32>,
    pub suspect: Option<&'a str>,
}

impl<'a> Sums<'a> {
    pub fn of(loops: impl Iterator<Item = &'a Loop> + Clone, totals: &LoopTotals) -> Self {
        let loops = || loops.clone();
        let value = |metric: Metric, asm: &Loop| {
            if metric == Metric::TIME {
                totals.time(asm)
            } else {
                metric.of(asm)
            }
        };
        // Loops that all round to zero fall back on their coverage, and then on equal weights.
        let weight = |asm: &Loop| {
            let time = totals
                .time(asm)
                .or(asm.max_time_s)
                .filter(|time| *time > 0.0);
            time.unwrap_or(1e-20 * (asm.coverage_pct.unwrap_or(0.0) + 1e-6))
        };
        let weight_with = |metric: Metric| {
            loops()
                .filter(|asm| metric.of(asm).is_some())
                .map(weight)
                .sum::<f64>()
        };
        let total = |term: &dyn Fn(&Loop) -> Option<f64>| loops().map(term).sum::<Option<f64>>();
        let is_single = loops().nth(1).is_none();
        let has_counts = loops().any(|asm| !asm.flops.was_not_tried());
        let values = MetricValues::from_fn(|metric| {
            if metric.needs_counts() && !has_counts {
                return None;
            }
            // A missing term spoils a total, but only has no weight in a mean.
            let sum = match metric.summing {
                Summing::WeightedByTime if !is_single => {
                    let weighted = loops().filter_map(|asm| Some(metric.of(asm)? * weight(asm)));
                    weighted.sum::<f64>() / weight_with(metric)
                }
                Summing::Ratio { of, per } => total(&of)? / total(&per)?,
                _ => total(&|asm| value(metric, asm))?,
            };
            let is_exact = metric.unit == MetricUnit::Count;
            sum.is_finite()
                .then(|| if is_exact { sum } else { significant(sum, 12) })
        });
        let is_counted = weight_with(Metric::GFLOPS)
            >= NEARLY_ALL * loops().map(weight).sum::<f64>()
            && !loops().any(|asm| asm.gflops_derived);
        Self {
            values,
            time_error_s: loops().map(|asm| totals.time_error(asm)).sum(),
            fine_time_s: loops().map(|asm| totals.fine_time(asm)).sum(),
            counted_gflops: values.get(Metric::GFLOPS).filter(|_| is_counted),
            work: loops().map(Loop::work).sum(),
            has_calls: loops()
                .filter_map(|asm| Some(asm.mix.as_ref()?.calls? > 0.0))
                .max(),
            samples_s: summed_samples(loops()),
            threads: loops().filter_map(|asm| asm.threads).max(),
            suspect: loops().find_map(|asm| asm.suspect.as_deref()),
        }
    }

    pub fn time_s(&self) -> Option<f64> {
        self.values.get(Metric::TIME)
    }

    pub fn max_time_s(&self) -> Option<f64> {
        self.values.get(Metric::MAX_TIME)
    }

    pub fn coverage_pct(&self) -> Option<f64> {
        self.values.get(Metric::COVERAGE)
    }
}

/// Repeat by repeat, which needs every loop to have the same repeats.
fn summed_samples<'a>(mut loops: impl Iterator<Item = &'a Loop>) -> Vec<f64> {
    let mut total = loops
        .next()
        .map(|asm| asm.samples_s.clone())
        .unwrap_or_default();
    for asm in loops {
        if asm.samples_s.len() != total.len() {
            return Vec::new();
        }
        for (sum, sample) in total.iter_mut().zip(&asm.samples_s) {
            *sum += sample;
        }
    }
    total
}
