//! Hot loops that only one run has, and links that found no loop.

use super::{Finding, FindingKind, some_of};
use crate::analysis::{Comparison, Row, Study, rules::HOT_COVERAGE_PCT};
use crate::model::{link::Link, symbols::is_runtime};

const MOST_NEW_LOOPS: usize = 5;

pub fn new_loops(
    study: &Study,
    comparison: &Comparison,
    rows_by_run: &[Vec<&Row>],
) -> Vec<Finding> {
    let base = comparison.baseline();
    let baseline = comparison.baseline_index;
    let mut found: Vec<Finding> = Vec::new();
    // Against a baseline without loops, every loop would be new.
    let others = comparison
        .others()
        .filter(|(_, run)| !run.judgement.is_refused() && !rows_by_run[baseline].is_empty());
    for (index, run) in others {
        for row in rows_by_run[index]
            .iter()
            .filter(|row| row.is_placed() && !row.cells[baseline].is_listed())
        {
            let Some(share) = comparison
                .share_pct(row, index)
                .filter(|share| *share >= HOT_COVERAGE_PCT)
            else {
                continue;
            };
            if study.was_unrolled_in_baseline(row, index)
                || found.iter().any(|told| told.rows[0] == row.key)
            {
                continue;
            }
            let time_s = row.cells[index].time().whole();
            let time = time_s
                .map(|time_s| format!("{}, ", run.seconds(time_s)))
                .unwrap_or_default();
            let hint = match row.module.is_some_and(is_runtime) {
                true => {
                    " It belongs to a runtime, in which threads and ranks spin while they wait."
                }
                false => "",
            };
            let text = format!(
                "{} is a new hot loop in {} ({time}{share:.0}% of the profiled time): {} lists none \
                 like it.{hint}",
                row.title, run.title, base.title
            );
            found.push(Finding::new(FindingKind::NewLoop, text, time_s, [base, run]).about([*row]));
        }
    }
    super::largest_first(&mut found);
    found.truncate(MOST_NEW_LOOPS);
    found
}

pub fn unused_links(comparison: &Comparison) -> Option<Finding> {
    let links: Vec<String> = comparison
        .unused_links
        .iter()
        .map(|link| format!("“{link}”"))
        .collect();
    let subject = match links.len() {
        0 => return None,
        1 => "A link of the project matches",
        _ => "Links of the project match",
    };
    let mut text = format!("{subject} nothing in these runs: {}.", some_of(links));
    if comparison
        .unused_links
        .iter()
        .any(|link| matches!(link, Link::Move { .. }))
    {
        text += " A move needs a run with a loop at its first place and none at its second.";
    }
    Some(Finding::new(FindingKind::UnusedLink, text, None, []))
}
