//! Which runs are faster or slower as a whole, and which loops made them so.

use super::Finding;
use crate::{
    analysis::{ComparedRun, Comparison, Row},
    model::{figures::listed, timing::significant},
};

/// A loop is named when it carries this share of the difference.
const NOTABLE_SHARE: f64 = 0.1;
const MOST_LOOPS_NAMED: usize = 3;

pub fn find(comparison: &Comparison) -> Vec<Finding> {
    let mut found: Vec<_> = comparison.others().filter_map(|(index, run)| explain(comparison, index, run)).collect();
    // A difference that can be traced to loops tells more than one that cannot.
    found.sort_by(|a, b| (b.0, b.1.seconds).partial_cmp(&(a.0, a.1.seconds)).unwrap_or(std::cmp::Ordering::Equal));
    found.into_iter().map(|(_, finding)| finding).collect()
}

/// Also gives the seconds that it traces to loops.
fn explain(comparison: &Comparison, index: usize, run: &ComparedRun) -> Option<(f64, Finding)> {
    let (base, clock) = (comparison.baseline(), run.judged_by.filter(|_| run.judgement.is_change())?);
    let (before, after) = (base.time_by(clock)?, run.time_by(clock)?);
    let difference = (before - after).abs();
    let changed = comparison.rows.iter().filter(|row| row.cells[index].judgement.verdict == run.judgement.verdict);
    let mut causes: Vec<(&Row, f64)> =
        changed.filter_map(|row| Some((row, row.saved_s(comparison.baseline_index, index)?.abs()))).collect();
    causes.retain(|(_, seconds)| *seconds >= NOTABLE_SHARE * difference);
    causes.sort_by(|a, b| b.1.total_cmp(&a.1));
    causes.truncate(MOST_LOOPS_NAMED);

    let (summary, from, to) = (run.judgement.summary(), base.seconds(before), run.seconds(after));
    let mut text = format!("{} is {summary} than {} ({from} → {to}).", run.title, base.title);
    if !causes.is_empty() {
        let parts = causes.iter().map(|(row, seconds)| format!("{} in {}", run.seconds(*seconds), row.title()));
        text += &format!(" It {} {}.", if after < before { "saves" } else { "loses" }, listed(parts));
    }
    let finding = Finding {
        kind: "whole_run",
        text,
        seconds: Some(significant(difference, 4)),
        warning: false,
        runs: vec![base.id, run.id],
        rows: causes.iter().map(|(row, _)| row.key.clone()).collect(),
    };
    Some((causes.iter().fold(0.0, |sum, (_, seconds)| sum + seconds), finding))
}
