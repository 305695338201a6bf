//! The decisions on one source file, without those that are of another version of it.

use super::{
    decision::{Decision, Fate},
    paths::{Fit, Resolver, Units},
    report::Report,
    source_lines::Sources,
};
use std::{collections::BTreeMap, ops::RangeInclusive, path::Path};

/// If more of a report's loops lie where the file has no code, it was edited. A few may come from
/// `#line` directives.
const MOST_MISPLACED_SHARE: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub decision: &'a Decision,
    pub report: &'a Report,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Sound,
    /// It may be on another file of that name.
    Ambiguous,
    Outdated,
}

pub struct OnFile<'a> {
    by_line: BTreeMap<u32, Vec<Found<'a>>>,
}

impl<'a> OnFile<'a> {
    pub fn gather(file: &str, reports: &'a [Report], units: &Units, sources: &mut Sources) -> Self {
        let mut by_line: BTreeMap<u32, Vec<Found>> = BTreeMap::new();
        for report in reports {
            if report.on_namesakes_of(file).next().is_some() {
                for found in found_in(report, file, units, sources) {
                    let line = found.decision.head().point.line;
                    by_line.entry(line).or_default().push(found);
                }
            }
        }
        Self { by_line }
    }

    /// Whether some are of another version, even if they now lie in no loop.
    pub fn is_outdated(&self) -> bool {
        let mut all = self.by_line.values().flatten();
        all.any(|found| found.standing == Standing::Outdated)
    }

    pub fn within(&self, lines: RangeInclusive<u32>) -> impl Iterator<Item = Found<'a>> {
        let found = self.by_line.range(lines).flat_map(|(_, found)| found);
        found.copied()
    }
}

fn found_in<'a>(
    report: &'a Report,
    file: &str,
    units: &Units,
    sources: &mut Sources,
) -> Vec<Found<'a>> {
    let mut resolver = Resolver::new(report, units, file);
    let mut found = Vec::new();
    for decision in report.on_namesakes_of(file) {
        let standing = match resolver.fit(decision, sources) {
            Fit::Sure => Standing::Sound,
            Fit::Unsure => Standing::Ambiguous,
            Fit::OtherFile => continue,
        };
        found.push(Found {
            decision,
            report,
            standing,
        });
    }
    if was_edited_since(report, Path::new(file), &found, sources) {
        for found in &mut found {
            found.standing = Standing::Outdated;
        }
    }
    found
}

fn was_edited_since(report: &Report, file: &Path, found: &[Found], sources: &mut Sources) -> bool {
    let Some(written) = report.written else {
        return false;
    };
    let edited = file.metadata().and_then(|about| about.modified());
    if edited.is_ok_and(|edited| edited > written) {
        return true;
    }
    // A log that was copied has a new date.
    let verdicts = found.iter().filter(|it| it.decision.fate != Fate::Aside);
    let points = Vec::from_iter(verdicts.map(|it| it.decision.head().point));
    let is_misplaced = |point: &&_| !sources.may_have_code_at(file, **point);
    points.iter().filter(is_misplaced).count() as f64 > MOST_MISPLACED_SHARE * points.len() as f64
}
