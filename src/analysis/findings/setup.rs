//! What differs in how the runs were made, where that limits or explains what they show.

use super::{Finding, some_of};
use crate::{
    analysis::{
        ComparedRun, Comparison,
        differences::{BUILD, INPUT, MACHINE, PARALLELISM, changes, describe, flags_beyond},
    },
    model::{figures::listed, labels},
};
use std::collections::BTreeMap;

pub fn warnings(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let mut by_changes: BTreeMap<Vec<&str>, Vec<&ComparedRun>> = BTreeMap::new();
    for (_, run) in comparison.others() {
        by_changes
            .entry(changes(&base.labels, &run.labels).into_iter().collect())
            .or_default()
            .push(run);
    }
    let warning = |(kinds, runs): (Vec<&str>, Vec<&ComparedRun>)| {
        let (kind, consequence) = match kinds[..] {
            [_, _, ..] => (
                "several_changes",
                "so a gain or loss cannot be put down to any one of these",
            ),
            [MACHINE | PARALLELISM | INPUT] => (
                "unlike_conditions",
                "so their times do not tell which code is better",
            ),
            _ => return None,
        };
        let what = match runs[..] {
            [only] => listed(kinds.iter().flat_map(|kind| {
                describe(kind, &base.labels, &only.labels)
                    .into_iter()
                    .take(if *kind == BUILD { 1 } else { 3 })
            })),
            _ => listed(&kinds),
        };
        let who = some_of(runs.iter().map(|run| run.title.clone()).collect());
        let verb = if runs.len() == 1 { "differs" } else { "differ" };
        let text = format!("{who} {verb} from {} in {what}, {consequence}.", base.title);
        Some(Finding::new(kind, text, None, [base].into_iter().chain(runs)).into_warning())
    };
    by_changes.into_iter().filter_map(warning).collect()
}

/// Between builds by one compiler, whose flags mean the same.
pub fn flags(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let finding = |(_, run): (usize, &ComparedRun)| {
        let before = base.labels.get(labels::FLAGS)?;
        let after = run.labels.get(labels::FLAGS)?;
        let parts = [
            ("adds", flags_beyond(after, before)),
            ("drops", flags_beyond(before, after)),
        ];
        let parts: Vec<String> = parts
            .into_iter()
            .filter(|(_, flags)| !flags.is_empty())
            .map(|(verb, flags)| format!("{verb} {}", some_of(flags)))
            .collect();
        let is_comparable = base.labels.get(labels::COMPILER) == run.labels.get(labels::COMPILER)
            && !parts.is_empty();
        is_comparable.then(|| {
            Finding::new(
                "flags",
                format!(
                    "Against the flags of {}, {} {}.",
                    base.title,
                    run.title,
                    parts.join(", and ")
                ),
                None,
                [base, run],
            )
        })
    };
    comparison.others().filter_map(finding).collect()
}
