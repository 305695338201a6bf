//! Which loops are bound by memory bandwidth, from runs that differ in their memory alone.

use super::{Finding, some_of};
use crate::{
    analysis::{Cell, Comparison, Row, Study, Verdict, differences, rules::CHANGE},
    model::{figures::times, labels},
};
use std::collections::BTreeSet;

/// A loop that gains this much from faster memory waits for memory.
const BOUND_GAIN: f64 = 1.3;
/// Colder loops are not worth a sentence.
const NOTABLE_COVERAGE_PCT: f64 = 0.5;
/// "No gain" is said only of times of this many rounding steps, and where max time has not fallen by this ratio.
const FEWEST_STEPS: f64 = 10.0;
const MAX_TIME_GAIN: f64 = 1.1;
const MOST_PAIRS: usize = 4;

fn is_high_bandwidth(kind: &str) -> bool {
    ["HBM", "MCDRAM"]
        .iter()
        .any(|name| kind.to_uppercase().starts_with(name))
}

pub fn find(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let order = || {
        [comparison.baseline_index]
            .into_iter()
            .chain(comparison.others().map(|(index, _)| index))
    };
    let has_fast_memory = |run: usize| {
        comparison.runs[run]
            .labels
            .get(labels::MEMORY)
            .map(|kind| is_high_bandwidth(kind))
    };
    let is_pair = |&(slow, fast): &(usize, usize)| {
        (has_fast_memory(slow), has_fast_memory(fast)) == (Some(false), Some(true))
            && differences::changes(&comparison.runs[slow].labels, &comparison.runs[fast].labels)
                == BTreeSet::from([labels::MEMORY])
    };
    let pairs = order()
        .flat_map(|slow| order().map(move |fast| (slow, fast)))
        .filter(is_pair)
        .take(MOST_PAIRS);
    let mut told = BTreeSet::new();
    let found = pairs.flat_map(|(slow, fast)| of_pair(study, comparison, slow, fast));
    found
        .filter(|finding| told.insert((finding.kind, finding.rows.first().cloned())))
        .collect()
}

fn of_pair(study: &Study, comparison: &Comparison, slow: usize, fast: usize) -> Vec<Finding> {
    let runs = [&comparison.runs[slow], &comparison.runs[fast]];
    let [slow_kind, fast_kind] = runs.map(|run| &run.labels[labels::MEMORY]);
    let mut found = Vec::new();
    let mut unmoved = Vec::new();
    for row in comparison
        .rows
        .iter()
        .filter(|row| comparison.share_pct(row, slow) >= Some(NOTABLE_COVERAGE_PCT))
    {
        let a = &row.cells[slow];
        let b = &row.cells[fast];
        let judged = study.judge(Some(row), slow, fast);
        let (Some(before), Some(after), Some(gain)) =
            (a.whole_time_s(), b.whole_time_s(), judged.speedup)
        else {
            continue;
        };
        let figures = format!("{} → {}", runs[0].seconds(before), runs[1].seconds(after));
        let max_time_held = a
            .max_time_s
            .zip(b.max_time_s)
            .is_none_or(|(before, after)| before <= MAX_TIME_GAIN * after);
        if judged.verdict == Verdict::Faster && gain >= BOUND_GAIN && !is_built_differently(a, b) {
            let same_code = if has_same_loops(a, b) {
                " with the same binary loops"
            } else {
                ""
            };
            let text = format!(
                "{} gains {} from {fast_kind}{same_code} ({figures}). It is bound by memory bandwidth, so wider vectors will not help it on {slow_kind}.",
                row.title(),
                times(gain)
            );
            found.push(
                Finding::new("bandwidth_bound", text, Some(before - after), runs).about([row]),
            );
        } else if gain <= CHANGE && max_time_held && before >= FEWEST_STEPS * runs[0].time_step_s {
            unmoved.push((row, after, figures));
        }
    }
    // Where nothing gains, the memory may not have been what its label says.
    if !found.is_empty() && !unmoved.is_empty() {
        unmoved.sort_by(|a, b| b.1.total_cmp(&a.1));
        let named = some_of(
            unmoved
                .iter()
                .map(|(row, _, figures)| format!("{} ({figures})", row.title()))
                .collect(),
        );
        let (verb, object) = if unmoved.len() == 1 {
            ("gains", "it")
        } else {
            ("gain", "them")
        };
        let text = format!(
            "{named} {verb} nothing from {fast_kind}, so bandwidth is not what limits {object}."
        );
        let rows: Vec<&Row> = unmoved.iter().map(|(row, ..)| *row).collect();
        found.push(
            Finding::new(
                "not_bandwidth_bound",
                text,
                Some(unmoved.iter().map(|(_, time, _)| time).sum()),
                runs,
            )
            .about(rows),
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
            .filter(|metrics| metrics.0.is_some())
    };
    hottest(a).zip(hottest(b)).is_some_and(|(a, b)| a != b)
}
