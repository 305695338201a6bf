//! Runs whose listed loops account for far less of their time than another run's do.

use super::Finding;
use crate::{
    analysis::{Comparison, Verdict, rules::WELL_LISTED},
    model::figures::listed,
};

/// A run stands out when it lists less than this part of what the best-listed run does.
const FAR_LESS: f64 = 0.5;
/// A smaller gap, in points of coverage, is no news.
const NOTABLE_GAP_PCT: f64 = 10.0;

pub fn find(comparison: &Comparison) -> Vec<Finding> {
    let shares = || {
        comparison
            .runs
            .iter()
            .filter_map(|run| Some((run, run.listed_pct.filter(|share| *share > 0.0)?)))
    };
    let Some((best, most)) = shares().max_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Vec::new();
    };
    let limit = (FAR_LESS * most)
        .min(WELL_LISTED * 100.0)
        .min(most - NOTABLE_GAP_PCT);
    let poor: Vec<_> = shares().filter(|(_, share)| *share < limit).collect();
    if poor.is_empty() {
        return Vec::new();
    }
    let affected = comparison.rows.iter().filter(|row| {
        row.cells
            .iter()
            .any(|cell| cell.judgement.verdict == Verdict::NotComparable)
    });
    let rows: Vec<String> = affected.map(|row| row.key.clone()).collect();
    let (verb, owner) = if poor.len() == 1 {
        ("lists", "its")
    } else {
        ("list", "their")
    };
    let consequence = if rows.is_empty() {
        String::new()
    } else {
        format!(", so some of {owner} loops cannot be compared")
    };
    let text = format!(
        "{} {verb} only {} of {owner} time in loops, against {most:.0}% in {}{consequence}.",
        listed(poor.iter().map(|(run, _)| &run.title)),
        listed(poor.iter().map(|(_, share)| format!("{share:.0}%"))),
        best.title,
    );
    let seconds = poor
        .iter()
        .filter_map(|(run, _)| run.unlisted_time_s)
        .reduce(f64::max);
    vec![Finding {
        kind: "missing_time",
        text,
        seconds,
        warning: true,
        runs: poor.iter().map(|(run, _)| run.id).collect(),
        rows,
    }]
}
