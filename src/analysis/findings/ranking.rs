//! Three or more runs from the fastest to the slowest.

use super::{Finding, FindingKind, some_of};
use crate::analysis::Comparison;
use std::collections::BTreeMap;

/// A sentence lists no more ranks than this, and then the last.
const MOST_RANKS: usize = 6;

pub fn find(comparison: &Comparison) -> Option<Finding> {
    let clock = comparison.common_clock();
    let mut by_rank: BTreeMap<usize, Vec<(f64, usize)>> = BTreeMap::new();
    let mut unranked = Vec::new();
    for (index, run) in comparison.runs.iter().enumerate() {
        match run.rank.zip(run.time(clock).whole()) {
            Some((rank, time_s)) => by_rank.entry(rank).or_default().push((time_s, index)),
            None => unranked.push(run.title.clone()),
        }
    }
    if by_rank.len() < 2 || comparison.runs.len() - unranked.len() < 3 {
        return None;
    }
    let mut ranks = Vec::new();
    let mut ordered = Vec::new();
    for (rank, tied) in &mut by_rank {
        tied.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let named = tied.iter().map(|(time_s, index)| {
            let run = &comparison.runs[*index];
            format!("{} ({})", run.title, run.seconds(*time_s))
        });
        let tie = if tied.len() > 1 {
            ", not told apart"
        } else {
            ""
        };
        ranks.push(format!("{rank}. {}{tie}", some_of(named.collect())));
        ordered.extend(tied.iter().copied());
    }
    if ranks.len() > MOST_RANKS + 1 {
        ranks.splice(MOST_RANKS..ranks.len() - 1, ["…".to_owned()]);
    }
    let mut text = format!("Ranked by time, the fastest first: {}.", ranks.join("; "));
    if !unranked.is_empty() {
        text += &format!(" {} cannot be held against them.", some_of(unranked));
    }
    let spread_s = ordered.last()?.0 - ordered.first()?.0;
    let runs = ordered.iter().map(|(_, index)| &comparison.runs[*index]);
    Some(Finding::new(
        FindingKind::Ranking,
        text,
        Some(spread_s),
        runs,
    ))
}
