//! Which loops are bound by memory bandwidth, from runs that differ in their memory alone.

use super::{Finding, FindingKind, some_of};
use crate::{
    analysis::{Cell, ComparedRun, Comparison, JudgedTimes, Row, Study, Verdict, rules::CHANGE},
    model::{
        configuration::Change,
        figures::times,
        labels::{self, Aspect},
        metric::Metric,
    },
};
use std::collections::BTreeSet;

/// A loop that gains this much from faster memory waits for memory.
const BOUND_GAIN: f64 = 1.3;
/// Colder loops are not worth a sentence.
const NOTABLE_COVERAGE_PCT: f64 = 0.5;
/// "No gain" is said only of times of this many rounding steps, …
const FEWEST_STEPS: f64 = 10.0;
/// … and where max time has not fallen by this ratio.
const MAX_TIME_GAIN: f64 = 1.1;
const MOST_PAIRS: usize = 4;

/// `None` where the run's memory is not known.
fn has_high_bandwidth(run: &ComparedRun) -> Option<bool> {
    run.configuration
        .get(labels::MEMORY)
        .map(labels::has_high_bandwidth)
}

pub fn find(study: &Study, comparison: &Comparison, rows_by_run: &[Vec<&Row>]) -> Vec<Finding> {
    let is_pair = |&(slow, fast): &(usize, usize)| {
        let [slow, fast] = [slow, fast].map(|run| &comparison.runs[run]);
        has_high_bandwidth(slow) == Some(false)
            && has_high_bandwidth(fast) == Some(true)
            && slow.configuration.changes(&fast.configuration)
                == BTreeSet::from([Change::Of(Aspect::Memory)])
            && !slow
                .configuration
                .has_other_arguments_than(&fast.configuration)
    };
    let pairs = comparison
        .baseline_first()
        .flat_map(|slow| comparison.baseline_first().map(move |fast| (slow, fast)));
    let found = pairs
        .filter(is_pair)
        .take(MOST_PAIRS)
        .flat_map(|(slow, fast)| of_pair(study, comparison, &rows_by_run[slow], slow, fast));
    let mut told = BTreeSet::new();
    found
        .filter(|finding| told.insert((finding.kind, finding.rows.first().cloned())))
        .collect()
}

fn of_pair(
    study: &Study,
    comparison: &Comparison,
    rows: &[&Row],
    slow: usize,
    fast: usize,
) -> Vec<Finding> {
    let runs = [&comparison.runs[slow], &comparison.runs[fast]];
    let [slow_kind, fast_kind] =
        runs.map(|run| run.configuration.get(labels::MEMORY).unwrap_or_default());
    let mut found = Vec::new();
    let mut unmoved = Vec::new();
    for row in rows
        .iter()
        .filter(|row| comparison.share_pct(row, slow) >= Some(NOTABLE_COVERAGE_PCT))
    {
        let before = &row.cells[slow];
        let after = &row.cells[fast];
        let Some((before_s, after_s)) = before.time().whole().zip(after.time().whole()) else {
            continue;
        };
        let judged = study.judge(Some(row), slow, fast);
        let Some(gain) = judged.speedup else { continue };
        let figures = JudgedTimes { before_s, after_s };
        let max_times = before
            .figure(Metric::MAX_TIME)
            .whole()
            .zip(after.figure(Metric::MAX_TIME).whole());
        let max_time_held = max_times.is_none_or(|(before, after)| before <= MAX_TIME_GAIN * after);
        if judged.verdict == Verdict::Faster
            && gain >= BOUND_GAIN
            && !is_built_differently(before, after)
        {
            let text = format!(
                "{} gains {} from {fast_kind}{} ({}). It is bound by memory bandwidth, so wider \
                 vectors will not help it on {slow_kind}.",
                row.title,
                times(gain),
                if has_same_loops(before, after) {
                    " with the same binary loops"
                } else {
                    ""
                },
                figures.text(runs[0], runs[1])
            );
            found.push(
                Finding::new(
                    FindingKind::BandwidthBound,
                    text,
                    Some(figures.saved_s()),
                    runs,
                )
                .about([*row]),
            );
        } else if gain <= CHANGE && max_time_held && before_s >= FEWEST_STEPS * runs[0].time_step_s
        {
            unmoved.push((*row, figures));
        }
    }
    // Where nothing gains, the memory may not have been what its label says.
    if !found.is_empty() && !unmoved.is_empty() {
        unmoved.sort_by(|(_, a), (_, b)| b.after_s.total_cmp(&a.after_s));
        let named = unmoved
            .iter()
            .map(|(row, figures)| format!("{} ({})", row.title, figures.text(runs[0], runs[1])));
        let (verb, object) = if unmoved.len() == 1 {
            ("gains", "it")
        } else {
            ("gain", "them")
        };
        let text = format!(
            "{} {verb} nothing from {fast_kind}, so bandwidth is not what limits {object}.",
            some_of(named.collect())
        );
        let seconds = unmoved.iter().map(|(_, figures)| figures.after_s).sum();
        found.push(
            Finding::new(FindingKind::NotBandwidthBound, text, Some(seconds), runs)
                .about(unmoved.iter().map(|(row, _)| *row)),
        );
    }
    found
}

fn has_same_loops(a: &Cell, b: &Cell) -> bool {
    let ids = |cell: &Cell| {
        cell.loops
            .iter()
            .map(|asm| asm.asm_id.clone())
            .collect::<Option<BTreeSet<_>>>()
    };
    ids(a).is_some() && ids(a) == ids(b)
}

/// Whatever the labels say, a hot loop with other vector metrics is other code.
fn is_built_differently(a: &Cell, b: &Cell) -> bool {
    let hottest = |cell: &Cell| {
        cell.loops
            .first()
            .map(|asm| asm.vector_metrics())
            .filter(|(ratio, _)| ratio.is_some())
    };
    hottest(a).zip(hottest(b)).is_some_and(|(a, b)| a != b)
}
