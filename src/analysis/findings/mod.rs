//! What a comparison means, in sentences. A rule speaks only where the figures support it.

mod memory;
mod missing_time;
mod serial;
mod setup;
mod unpaired;
mod vectors;
mod whole_run;

use super::{ComparedRun, Comparison, Row, Study};
use crate::model::{RunId, figures::listed, timing::significant};
use serde::Serialize;
use std::collections::HashSet;

/// A sentence names no more loops than this. Its `rows` has them all.
const MOST_NAMED: usize = 4;
/// A difference in a colder loop explains nothing.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;

/// The rule that found it. The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    NotComparable,
    OtherArguments,
    WholeRun,
    SingleLoop,
    NewLoop,
    BandwidthBound,
    NotBandwidthBound,
    SerialTime,
    Vectorization,
    Remainder,
    Flags,
    MissingTime,
    SeveralChanges,
    UnlikeConditions,
    UnusedLink,
}

#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub text: String,
    /// The time at stake.
    pub seconds: Option<f64>,
    /// It qualifies the comparison instead of explaining it.
    pub warning: bool,
    pub runs: Vec<RunId>,
    /// The keys of the rows that it speaks of.
    pub rows: Vec<String>,
}

impl FindingKind {
    /// It decides how everything else is to be read.
    pub fn comes_first(self) -> bool {
        matches!(self, Self::NotComparable | Self::OtherArguments)
    }

    fn is_warning(self) -> bool {
        self.comes_first()
            || matches!(
                self,
                Self::MissingTime
                    | Self::SeveralChanges
                    | Self::UnlikeConditions
                    | Self::UnusedLink
            )
    }
}

impl Finding {
    fn new<'a>(
        kind: FindingKind,
        text: String,
        seconds: Option<f64>,
        runs: impl IntoIterator<Item = &'a ComparedRun>,
    ) -> Self {
        Self {
            kind,
            text,
            seconds: seconds.map(|seconds| significant(seconds, 4)),
            warning: kind.is_warning(),
            runs: runs.into_iter().map(|run| run.id).collect(),
            rows: Vec::new(),
        }
    }

    fn about<'r, 'a: 'r>(self, rows: impl IntoIterator<Item = &'r Row<'a>>) -> Self {
        Self {
            rows: rows.into_iter().map(|row| row.key.clone()).collect(),
            ..self
        }
    }
}

/// What undoes the comparison, then the headline, then the largest of each kind, then the rest by
/// size, and last the warnings.
pub fn find(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let rows_by_run = comparison.rows_by_run();
    let mut headline = whole_run::find(comparison, &rows_by_run);
    let explained = headline.first().and_then(|it| {
        comparison
            .runs
            .iter()
            .position(|run| Some(&run.id) == it.runs.get(1))
    });
    let mut rest = headline.split_off(headline.len().min(1));
    rest.extend(whole_run::single_loops(comparison, &rows_by_run));
    rest.extend(unpaired::new_loops(study, comparison, &rows_by_run));
    rest.extend(memory::find(study, comparison, &rows_by_run));
    rest.extend(vectors::differences(comparison));
    // What is true of every run explains no difference, so it is told only where there is one.
    if shows_a_difference(comparison) {
        rest.extend(serial::find(comparison, &rows_by_run, explained));
        rest.extend(vectors::remainders(comparison));
        rest.extend(setup::flags(comparison));
    }
    largest_first(&mut rest);
    let mut kinds: HashSet<_> = headline.iter().map(|finding| finding.kind).collect();
    let (firsts, repeats): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|finding| kinds.insert(finding.kind));
    let parts = [
        setup::refusals(comparison),
        setup::arguments(comparison),
        headline,
        firsts,
        repeats,
        Vec::from_iter(missing_time::find(comparison)),
        setup::warnings(comparison),
        Vec::from_iter(unpaired::unused_links(comparison)),
    ];
    parts.into_iter().flatten().collect()
}

fn largest_first(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        b.seconds
            .unwrap_or(0.0)
            .total_cmp(&a.seconds.unwrap_or(0.0))
    });
}

fn shows_a_difference(comparison: &Comparison) -> bool {
    let is_notable = |row: &&Row| {
        row.cells
            .listed()
            .any(|(run, _)| comparison.share_pct(row, run) >= Some(NOTABLE_COVERAGE_PCT))
    };
    let cells = comparison
        .rows
        .iter()
        .filter(is_notable)
        .flat_map(|row| row.cells.listed());
    // Runs that cannot be compared at all differ in nothing that a loop could explain.
    let mut of_loops = cells.filter(|(run, _)| !comparison.runs[*run].judgement.is_refused());
    comparison.runs.iter().any(|run| run.judgement.is_change())
        || of_loops.any(|(_, cell)| cell.judgement.is_change() || cell.judgement.is_refused())
}

/// "a, b, c, d and 3 more".
fn some_of(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    items.truncate(MOST_NAMED);
    items.extend((more > 0).then(|| format!("{more} more")));
    listed(items)
}
