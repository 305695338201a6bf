//! What differs in how the runs were made, where that limits or explains what they show.

use super::{Finding, FindingKind, some_of};
use crate::{
    analysis::{ComparedRun, Comparison},
    model::{
        configuration::Change,
        figures::{listed, shortened},
        flags,
        labels::{self, Aspect},
    },
};
use std::collections::BTreeMap;

const LONGEST_COMMAND: usize = 120;

fn titles(runs: &[&ComparedRun]) -> String {
    some_of(runs.iter().map(|run| run.title.clone()).collect())
}

/// Runs that get no speedup at all.
pub fn refusals(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let mut by_reason: BTreeMap<&str, Vec<&ComparedRun>> = BTreeMap::new();
    for (_, run) in comparison
        .others()
        .filter(|(_, run)| run.judgement.is_refused())
    {
        by_reason
            .entry(run.judgement.reason.as_deref().unwrap_or_default())
            .or_default()
            .push(run);
    }
    let finding = |(reason, runs): (&str, Vec<&ComparedRun>)| {
        let text = format!(
            "{} cannot be compared with {}. {reason}",
            titles(&runs),
            base.title
        );
        Finding::new(
            FindingKind::NotComparable,
            text,
            None,
            [base].into_iter().chain(runs),
        )
    };
    by_reason.into_iter().map(finding).collect()
}

/// Arguments may set the problem's size, or only where its output goes, so they forbid no verdict.
pub fn arguments(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let mut by_arguments: BTreeMap<Option<String>, Vec<&ComparedRun>> = BTreeMap::new();
    for (_, run) in comparison
        .others()
        .filter(|(_, run)| !run.judgement.is_refused())
    {
        if base
            .configuration
            .has_other_arguments_than(&run.configuration)
        {
            by_arguments
                .entry(run.configuration.arguments_key())
                .or_default()
                .push(run);
        }
    }
    let finding = |runs: Vec<&ComparedRun>| {
        let text = format!(
            "{} ran with other arguments than {}{}, so the work may differ and a speedup may be \
             none.",
            titles(&runs),
            base.title,
            differing_words(&runs[0].command, &base.command).unwrap_or_default()
        );
        Finding::new(
            FindingKind::OtherArguments,
            text,
            None,
            [base].into_iter().chain(runs),
        )
    };
    by_arguments.into_values().map(finding).collect()
}

/// " (./app -s 12 against ./app -s 20)". A long line is cut to where it begins to differ.
fn differing_words(own: &[String], other: &[String]) -> Option<String> {
    let common = own
        .iter()
        .zip(other)
        .skip(1)
        .take_while(|(a, b)| a == b)
        .count();
    let shown = |words: &[String]| match words.join(" ") {
        line if line.len() <= LONGEST_COMMAND => line,
        _ => format!(
            "… {}",
            shortened(&words[common..].join(" "), LONGEST_COMMAND)
        ),
    };
    (!own.is_empty() && !other.is_empty())
        .then(|| format!(" ({} against {})", shown(own), shown(other)))
}

pub fn warnings(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let mut by_changes: BTreeMap<Vec<Change>, Vec<&ComparedRun>> = BTreeMap::new();
    for (_, run) in comparison.others() {
        let changes = base.configuration.changes(&run.configuration);
        by_changes
            .entry(changes.into_iter().collect())
            .or_default()
            .push(run);
    }
    let warning = |(changes, runs): (Vec<Change>, Vec<&ComparedRun>)| {
        let (kind, consequence) = match changes[..] {
            [_, _, ..] => (
                FindingKind::SeveralChanges,
                "so a gain or loss cannot be put down to any one of these",
            ),
            [Change::Of(Aspect::Machine | Aspect::Parallelism | Aspect::Input)] => (
                FindingKind::UnlikeConditions,
                "so their times do not tell which code is better",
            ),
            _ => return None,
        };
        let (what, verb) = match runs[..] {
            [only] => (
                listed(
                    changes
                        .iter()
                        .flat_map(|change| described(*change, base, only)),
                ),
                "differs",
            ),
            _ => (listed(changes.iter().map(|change| change.name())), "differ"),
        };
        let text = format!(
            "{} {verb} from {} in {what}, {consequence}.",
            titles(&runs),
            base.title
        );
        Some(Finding::new(
            kind,
            text,
            None,
            [base].into_iter().chain(runs),
        ))
    };
    by_changes.into_iter().filter_map(warning).collect()
}

/// Another compiler brings its version and flags along, so a build is told by its first label.
fn described(change: Change, base: &ComparedRun, run: &ComparedRun) -> Vec<String> {
    let differences = base
        .configuration
        .differences(&run.configuration)
        .filter(|it| it.change() == change);
    let most = if change == Change::Of(Aspect::Build) {
        1
    } else {
        3
    };
    differences
        .take(most)
        .map(|difference| difference.describe())
        .collect()
}

/// Between builds by one compiler, whose flags mean the same.
pub fn flags(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let finding = |(_, run): (usize, &ComparedRun)| {
        let before = base.configuration.get(labels::FLAGS)?;
        let after = run.configuration.get(labels::FLAGS)?;
        let parts = [
            ("adds", flags::beyond(after, before)),
            ("drops", flags::beyond(before, after)),
        ];
        let parts = parts.into_iter().filter(|(_, flags)| !flags.is_empty());
        let parts: Vec<String> = parts
            .map(|(verb, flags)| format!("{verb} {}", some_of(flags)))
            .collect();
        if parts.is_empty()
            || base.configuration.get(labels::COMPILER) != run.configuration.get(labels::COMPILER)
        {
            return None;
        }
        let text = format!(
            "Against the flags of {}, {} {}.",
            base.title,
            run.title,
            parts.join(", and ")
        );
        Some(Finding::new(FindingKind::Flags, text, None, [base, run]))
    };
    comparison.others().filter_map(finding).collect()
}
