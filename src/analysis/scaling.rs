//! Speedup and efficiency over the threads and ranks that were asked for.

use super::{Comparison, Row, Study, Verdict, differences, factors::time_of};
use crate::model::{Labels, labels};

/// Runs that differ only in their workers, fewest first.
pub struct Scaling {
    /// A run's index and its workers.
    pub steps: Vec<(usize, f64)>,
    /// "threads", "ranks" or "ranks × threads": whichever varies.
    pub counting: &'static str,
    pub left_out: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Scaled {
    pub time_s: f64,
    pub speedup: f64,
    pub efficiency_pct: f64,
}

fn count(labels: &Labels, key: &str) -> Option<f64> {
    labels
        .get(key)?
        .parse::<u32>()
        .ok()
        .filter(|count| *count > 0)
        .map(f64::from)
}

impl Scaling {
    /// `None` where no two runs like the baseline differ in their workers.
    pub fn of(comparison: &Comparison) -> Option<Self> {
        let runs = &comparison.runs;
        let base = &comparison.baseline().labels;
        // The input may grow with the workers, which is weak scaling.
        let is_alike = |run: &usize| {
            differences::changes(base, &runs[*run].labels)
                .iter()
                .all(|change| [differences::PARALLELISM, differences::INPUT].contains(change))
        };
        let alike: Vec<usize> = [comparison.baseline_index]
            .into_iter()
            .chain(comparison.others().map(|(index, _)| index))
            .filter(is_alike)
            .collect();
        let varies = |key: &str| {
            let mut counts = alike
                .iter()
                .filter_map(|run| count(&runs[*run].labels, key));
            counts
                .next()
                .is_some_and(|first| counts.any(|other| other != first))
        };
        let (counting, keys): (_, &[&str]) = match (varies(labels::RANKS), varies(labels::THREADS))
        {
            (true, true) => ("ranks × threads", &[labels::RANKS, labels::THREADS]),
            (true, false) => (labels::RANKS, &[labels::RANKS]),
            (false, true) => (labels::THREADS, &[labels::THREADS]),
            (false, false) => return None,
        };
        let workers = |run: &usize| {
            Some((
                *run,
                keys.iter()
                    .map(|key| count(&runs[*run].labels, key))
                    .product::<Option<f64>>()?,
            ))
        };
        let mut steps: Vec<(usize, f64)> = alike.iter().filter_map(workers).collect();
        steps.sort_by(|a, b| a.1.total_cmp(&b.1));
        steps.dedup_by(|later, first| later.1 == first.1);
        let left_out = (0..runs.len())
            .filter(|run| steps.iter().all(|(step, _)| step != run))
            .collect();
        (steps.len() > 1).then_some(Self {
            steps,
            counting,
            left_out,
        })
    }

    /// Against the first step. In weak scaling the work grows with the workers, so an unchanged time is ideal.
    pub fn curve(
        &self,
        study: &Study,
        comparison: &Comparison,
        row: Option<&Row>,
        is_weak: bool,
    ) -> Vec<Option<Scaled>> {
        let (first, fewest) = self.steps[0];
        let time = |run: usize| {
            if is_weak {
                row.map_or(time_of(comparison, None, run), |row| {
                    row.cells[run].wall_time_s
                })
            } else {
                time_of(comparison, row, run)
            }
        };
        let scaled = |&(run, workers): &(usize, f64)| {
            let before = time(first).filter(|time| *time > 0.0)?;
            let time_s = time(run).filter(|time| *time > 0.0)?;
            let ratio = before / time_s;
            let ideal = workers / fewest;
            let speedup = if is_weak { ratio * ideal } else { ratio };
            let is_comparable =
                is_weak || study.judge(row, first, run).verdict != Verdict::NotComparable;
            is_comparable.then_some(Scaled {
                time_s,
                speedup,
                efficiency_pct: speedup / ideal * 100.0,
            })
        };
        self.steps.iter().map(scaled).collect()
    }
}
