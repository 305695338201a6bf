//! Loops whose counts differ between runs.

use super::{Finding, FindingKind, causes, some_of};
use crate::{
    analysis::{Comparison, ReasonKind, Row, Study},
    model::{
        figures::{large, times},
        work::Work,
    },
};

/// Remainders and hoisted terms move a count by less.
const OTHER_FLOPS: f64 = 1.1;
const OTHER_BYTES: f64 = 1.5;

fn work(row: &Row, run: usize) -> Option<Work> {
    let cell = &row.cells[run];
    cell.is_listed()
        .then(|| cell.loops.iter().map(|asm| asm.work()).sum())?
}

fn apart(a: f64, b: f64) -> f64 {
    if a == b { 1.0 } else { a.max(b) / a.min(b) }
}

/// For each run, the hot loops that do other work than in the baseline.
pub fn other_work(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let is_counted = |row: &&Row| work(row, comparison.baseline_index).is_some();
    let rows = Vec::from_iter(causes::notable_rows(comparison).filter(is_counted));
    let mut found = Vec::new();
    for (index, run) in comparison.others() {
        let mut differing = Vec::new();
        let mut named = Vec::new();
        let mut seconds = 0.0;
        for row in rows.iter().filter(|_| !run.judgement.is_refused()) {
            let Some(figures) = difference(study, comparison, row, index) else {
                continue;
            };
            let time = |run: usize| row.cells[run].time().even_if_fragment().unwrap_or(0.0);
            seconds += (time(index) - time(comparison.baseline_index)).abs();
            named.push(format!("{} ({figures})", row.title));
            differing.push(*row);
        }
        if differing.is_empty() {
            continue;
        }
        let is_refused = differing
            .iter()
            .any(|row| row.cells[index].judgement.is_refused());
        let (kind, consequence) = if is_refused {
            let text = "Unless the code was changed to do so, the runs solve different problems.";
            (FindingKind::OtherWork, text)
        } else {
            let text = "See whether the input, the number of steps or the arithmetic has changed; \
                        vector code may also compute lanes that it throws away.";
            (FindingKind::OtherFlops, text)
        };
        let text = format!(
            "{} does other work than {} in {}. {consequence}",
            run.title,
            base.title,
            some_of(named)
        );
        found.push(Finding::new(kind, text, Some(seconds), [base, run]).about(differing));
    }
    found
}

fn difference(study: &Study, comparison: &Comparison, row: &Row, run: usize) -> Option<String> {
    let before = work(row, comparison.baseline_index)?;
    let after = work(row, run)?;
    let cell = &row.cells[run];
    let is_refused = cell.judgement.reason_kind == Some(ReasonKind::OtherWork);
    // Compilers divide a nest's flops differently, so the whole nest must differ too.
    let nests = [comparison.baseline_index, run].map(|run| study.rest_of_nest_flops(row, run));
    let moved = (nests[1] - nests[0]) * (before.flops - after.flops).signum();
    let differs = apart(before.flops, after.flops) >= OTHER_FLOPS
        && moved < (before.flops - after.flops).abs() / 2.0
        && cell.judgement.evidence.is_some()
        && cell.nest.is_none();
    let (unit, after, before) = if before.flops.max(after.flops) > 0.0 {
        ("flops", after.flops, before.flops)
    } else {
        ("iterations", after.iterations, before.iterations)
    };
    (is_refused || differs).then(|| format!("{} {unit} against {}", large(after), large(before)))
}

/// A loop that is slower in one run, and there moves far more bytes for the same flops.
pub fn more_bytes(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let of_row = |row: &Row| {
        row.cells.loops().find_map(|asm| asm.work())?;
        let gap = causes::widest_gap(study, comparison, row)?;
        let slow = work(row, gap.slow)?;
        let fast = work(row, gap.fast)?;
        let has_same_flops = slow.flops > 0.0 && apart(slow.flops, fast.flops) < OTHER_FLOPS;
        let ratio = Some(slow.bytes / fast.bytes).filter(|it| it.is_finite())?;
        let runs = [gap.slow, gap.fast].map(|run| &comparison.runs[run]);
        let text = format!(
            "In {}, {} does the same flops with {} the bytes ({}B against {}B); in {} it is {} \
             faster. Look for wider types, spilled registers, and values that are loaded again \
             because a store might alias them.",
            runs[0].title,
            row.title,
            times(ratio),
            large(slow.bytes),
            large(fast.bytes),
            runs[1].title,
            times(gap.speedup)
        );
        let finding = Finding::new(FindingKind::MoreBytes, text, Some(gap.seconds), runs);
        (has_same_flops && ratio >= OTHER_BYTES).then(|| finding.about([row]))
    };
    causes::notable_rows(comparison)
        .filter_map(of_row)
        .collect()
}
