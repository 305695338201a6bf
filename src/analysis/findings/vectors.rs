//! Loops that one build vectorizes and another does not, and remainders that eat the gain.

use super::Finding;
use crate::{
    analysis::{Comparison, Row, Verdict},
    model::{Loop, figures::times, labels},
};
use std::collections::BTreeSet;

/// A loop is vectorized from this ratio on, and scalar up to the next.
const VECTORIZED_PCT: f64 = 60.0;
const SCALAR_PCT: f64 = 35.0;
/// The least share of its run, by time or by max time, that makes a loop's vectorization worth a sentence.
const NOTABLE_SHARE: f64 = 0.002;
const MOST_DIFFERENCES: usize = 12;
/// A remainder is told from this share of its loop on, for loops with this coverage.
const NOTABLE_REMAINDER: f64 = 0.05;
const HOT_COVERAGE_PCT: f64 = 5.0;

pub fn differences(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let mut found = Vec::new();
    // Whether it paid shows best where the memory is the same, so those runs come first.
    let mut others: Vec<_> = comparison.others().collect();
    others
        .sort_by_key(|(_, run)| run.labels.get(labels::MEMORY) != base.labels.get(labels::MEMORY));
    for row in comparison.rows.iter().filter(|row| row.is_placed()) {
        let mut told = BTreeSet::new();
        for (index, run) in &others {
            let Some(finding) = difference(comparison, row, *index) else {
                continue;
            };
            let build = run
                .labels
                .get(labels::COMPILER)
                .filter(|own| Some(*own) != base.labels.get(labels::COMPILER))
                .unwrap_or(&run.title);
            found.extend(told.insert(build).then_some(finding));
        }
    }
    found.sort_by(|a, b| {
        b.seconds
            .unwrap_or(0.0)
            .total_cmp(&a.seconds.unwrap_or(0.0))
    });
    found.truncate(MOST_DIFFERENCES);
    found
}

fn difference(comparison: &Comparison, row: &Row, other: usize) -> Option<Finding> {
    let baseline = comparison.baseline_index;
    let ratios = (
        row.cells[baseline].vec_ratio_pct?,
        row.cells[other].vec_ratio_pct?,
    );
    let (scalar, vector) = if ratios.0 < ratios.1 {
        (baseline, other)
    } else {
        (other, baseline)
    };
    let low = ratios.0.min(ratios.1);
    let high = ratios.0.max(ratios.1);
    let before = &row.cells[scalar];
    let after = &row.cells[vector];
    let longest = [
        before.wall_time_s,
        before.max_time_s,
        after.wall_time_s,
        after.max_time_s,
    ]
    .into_iter()
    .flatten()
    .reduce(f64::max)?;
    if low > SCALAR_PCT
        || high < VECTORIZED_PCT
        || longest < NOTABLE_SHARE * comparison.total_s(baseline)
    {
        return None;
    }
    let runs = [&comparison.runs[scalar], &comparison.runs[vector]];
    let judged = &row.cells[other].judgement;
    let from = before.wall_time_s?;
    let to = after.wall_time_s?;
    let figures = format!("{} → {}", runs[0].seconds(from), runs[1].seconds(to));
    let outcome = match (judged.verdict, to < from) {
        _ if runs[0].labels.get(labels::MEMORY) != runs[1].labels.get(labels::MEMORY) => {
            format!(
                "Their memory differs too, so the times ({figures}) do not tell whether it paid."
            )
        }
        (Verdict::Faster | Verdict::Slower, true) if to > 0.0 => {
            format!("It paid: {} faster ({figures}).", times(from / to))
        }
        (Verdict::Faster | Verdict::Slower, false) if from > 0.0 => {
            format!("It did not pay: {} slower ({figures}).", times(to / from))
        }
        (Verdict::Same, _) => format!("It did not pay: the time is the same ({figures})."),
        _ => {
            let maxima = before.max_time_s.zip(after.max_time_s);
            let maxima = maxima.map(|(from, to)| {
                format!(
                    "; slowest thread {} → {}",
                    runs[0].seconds(from),
                    runs[1].seconds(to)
                )
            });
            format!(
                "Whether it paid is unclear ({figures}{}).",
                maxima.unwrap_or_default()
            )
        }
    };
    let text = format!(
        "{} vectorizes {} and {} does not ({high:.0}% against {low:.0}%). {outcome}",
        runs[1].title,
        row.title(),
        runs[0].title
    );
    Some(Finding::new("vectorization", text, Some((from - to).abs()), runs).about([row]))
}

/// For each hot loop, in the baseline or else the first run that shows one.
pub fn remainders(comparison: &Comparison) -> Vec<Finding> {
    let order = || {
        [comparison.baseline_index]
            .into_iter()
            .chain(comparison.others().map(|(index, _)| index))
    };
    comparison
        .rows
        .iter()
        .filter(|row| row.line.is_some() && !row.outer)
        .filter_map(|row| order().find_map(|run| remainder(comparison, row, run)))
        .collect()
}

fn remainder(comparison: &Comparison, row: &Row, index: usize) -> Option<Finding> {
    let run = &comparison.runs[index];
    let cell = &row.cells[index];
    let time = cell.whole_time_s().filter(|_| {
        cell.loops.len() > 1 && comparison.share_pct(row, index) >= Some(HOT_COVERAGE_PCT)
    })?;
    let ratio = |asm: &Loop| asm.vector_metrics().0;
    let body = cell
        .loops
        .iter()
        .find(|asm| ratio(asm) >= Some(VECTORIZED_PCT))?;
    let is_remainder = |asm: &&Loop| {
        ratio(asm).is_some_and(|ratio| ratio <= SCALAR_PCT) && asm.function == body.function
    };
    let scalar: f64 = cell
        .loops
        .iter()
        .copied()
        .filter(is_remainder)
        .filter_map(|asm| asm.wall_time_s)
        .sum();
    let text = format!(
        "{:.0}% of {} in {} ({} of {}) is a scalar loop beside the vectorized one, probably its remainder.",
        scalar / time * 100.0,
        row.title(),
        run.title,
        run.seconds(scalar),
        run.seconds(time)
    );
    (scalar >= NOTABLE_REMAINDER * time)
        .then(|| Finding::new("remainder", text, Some(scalar), [run]).about([row]))
}
