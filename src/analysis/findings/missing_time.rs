//! Runs whose listed loops account for far less of their time than another run's do.

use super::{Finding, FindingKind};
use crate::{
    analysis::{Comparison, ReasonKind, rules::WELL_LISTED},
    model::figures::listed,
};

/// A run stands out when it lists less than this part of what the best-listed run does.
const FAR_LESS: f64 = 0.5;
/// A smaller gap, in points of coverage, is no news.
const NOTABLE_GAP_PCT: f64 = 10.0;

pub fn find(comparison: &Comparison) -> Option<Finding> {
    let shares = || {
        comparison
            .runs
            .iter()
            .filter_map(|run| Some((run, run.listed_pct.filter(|share| *share > 0.0)?)))
    };
    let (best, most) = shares().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    let limit = (FAR_LESS * most)
        .min(WELL_LISTED * 100.0)
        .min(most - NOTABLE_GAP_PCT);
    let poor: Vec<_> = shares().filter(|(_, share)| *share < limit).collect();
    let (verb, owner) = match poor.len() {
        0 => return None,
        1 => ("lists", "its"),
        _ => ("list", "their"),
    };
    let mut affected = Vec::from_iter(&comparison.rows);
    affected.retain(|row| {
        let mut kinds = row
            .cells
            .listed()
            .filter_map(|(_, cell)| cell.judgement.reason_kind);
        kinds.any(|kind| matches!(kind, ReasonKind::OtherWork | ReasonKind::TimeMovedOut))
    });
    let consequence = if affected.is_empty() {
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
    Some(
        Finding::new(
            FindingKind::MissingTime,
            text,
            seconds,
            poor.iter().map(|(run, _)| *run),
        )
        .about(affected),
    )
}
