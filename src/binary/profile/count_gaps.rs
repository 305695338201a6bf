//! How much of a profile has no counts, and why.

use crate::{
    binary::counting::{Counts, Uncounted},
    model::{
        Function, Warning, WarningKind,
        figures::{listed, shortened},
    },
};
use std::collections::BTreeMap;

/// The run gets a rate if this much of the time that was not spent waiting was counted.
const NEARLY_ALL: f64 = 0.95;
/// Below it, only the loops themselves say why they have no counts.
const NOTABLE_PCT: f64 = 0.5;
const MOST_NAMES: usize = 3;
const MOST_NAME_CHARS: usize = 60;

#[derive(Default)]
pub struct CountGaps {
    /// The coverage of each function's code that lacks counts for one reason.
    by_reason: BTreeMap<Uncounted, BTreeMap<String, f64>>,
}

pub fn failure(counts: &Counts) -> Option<Warning> {
    let Counts::Failed(what) = counts else {
        return None;
    };
    let text = format!("Nothing was counted: the counting run {what}.");
    Some(WarningKind::Uncounted.saying(text))
}

impl CountGaps {
    pub fn note(&mut self, why: Uncounted, function: &str, coverage_pct: Option<f64>) {
        let functions = self.by_reason.entry(why).or_default();
        *functions.entry(function.to_owned()).or_default() += coverage_pct.unwrap_or(0.0);
    }

    /// Of the whole run, if they are nearly all known.
    pub fn flops(&self, functions: &[Function]) -> Option<f64> {
        let is_missing = |why: &Uncounted| why.spoils_flops() && !why.is_waiting();
        let working_pct = 100.0 - self.coverage_pct(Uncounted::is_waiting);
        let is_whole = self.coverage_pct(is_missing) < (1.0 - NEARLY_ALL) * working_pct;
        is_whole.then(|| functions.iter().filter_map(|it| it.flops.get()).sum())
    }

    fn coverage_pct(&self, is_meant: impl Fn(&Uncounted) -> bool) -> f64 {
        let meant = self.by_reason.iter().filter(|(why, _)| is_meant(why));
        meant.flat_map(|(_, functions)| functions.values()).sum()
    }

    pub fn warning(&self) -> Option<Warning> {
        let mut sentences = Vec::new();
        for (why, functions) in &self.by_reason {
            let coverage_pct: f64 = functions.values().sum();
            let is_expected = why.is_waiting() || *why == Uncounted::FewSamples;
            // A failure has a warning of its own.
            if is_expected || matches!(why, Uncounted::RunFailed(_)) || coverage_pct < NOTABLE_PCT {
                continue;
            }
            let mut hottest = Vec::from_iter(functions);
            hottest.sort_by(|a, b| b.1.total_cmp(a.1));
            let names = hottest.iter().take(MOST_NAMES);
            let mut names = Vec::from_iter(names.map(|(it, _)| shortened(it, MOST_NAME_CHARS)));
            if hottest.len() > MOST_NAMES {
                names.push(format!("{} more", hottest.len() - MOST_NAMES));
            }
            sentences.push(format!(
                "Code with {coverage_pct:.1}% of the samples, in {}, lacks counts or a rate. {why}",
                listed(names)
            ));
        }
        (!sentences.is_empty()).then(|| WarningKind::Uncounted.saying(sentences.join(" ")))
    }
}
