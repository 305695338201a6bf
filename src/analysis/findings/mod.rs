//! What a comparison means, in sentences. A rule speaks only where the figures support it.

mod memory;
mod missing_time;
mod serial;
mod setup;
mod vectors;
mod whole_run;

use super::{ComparedRun, Comparison, Row, Study, Verdict};
use crate::model::{RunId, timing::significant};
use serde::Serialize;
use std::collections::HashSet;

/// A sentence names no more loops than this. Its `rows` has them all.
const MOST_NAMED: usize = 4;

#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct Finding {
    /// The rule that found it. The list may grow.
    pub kind: &'static str,
    pub text: String,
    /// The time at stake.
    pub seconds: Option<f64>,
    /// It qualifies the comparison instead of explaining it.
    pub warning: bool,
    pub runs: Vec<RunId>,
    /// The keys of the rows that it speaks of.
    pub rows: Vec<String>,
}

impl Finding {
    fn new<'a>(
        kind: &'static str,
        text: String,
        seconds: Option<f64>,
        runs: impl IntoIterator<Item = &'a ComparedRun>,
    ) -> Self {
        let seconds = seconds.map(|seconds| significant(seconds, 4));
        let runs = runs.into_iter().map(|run| run.id).collect();
        Self {
            kind,
            text,
            seconds,
            warning: false,
            runs,
            rows: Vec::new(),
        }
    }

    fn about<'a>(self, rows: impl IntoIterator<Item = &'a Row<'a>>) -> Self {
        Self {
            rows: rows.into_iter().map(|row| row.key.clone()).collect(),
            ..self
        }
    }

    pub fn is_warning(&self) -> bool {
        self.warning
    }

    fn into_warning(self) -> Self {
        Self {
            warning: true,
            ..self
        }
    }
}

/// The headline, then the largest of each kind, then the rest by size, and last the warnings.
pub fn find(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let mut found = whole_run::find(comparison);
    let explained = found.first().and_then(|headline| {
        comparison
            .runs
            .iter()
            .position(|run| Some(&run.id) == headline.runs.get(1))
    });
    let mut rest = found.split_off(found.len().min(1));
    rest.extend(whole_run::single_loops(comparison));
    rest.extend(memory::find(study, comparison));
    rest.extend(vectors::differences(comparison));
    // What is true of every run explains no difference, so it is told only where there is one.
    if shows_a_difference(comparison) {
        rest.extend(serial::find(comparison, explained));
        rest.extend(vectors::remainders(comparison));
        rest.extend(setup::flags(comparison));
    }
    rest.sort_by(|a, b| {
        b.seconds
            .unwrap_or(0.0)
            .total_cmp(&a.seconds.unwrap_or(0.0))
    });
    let mut kinds: HashSet<_> = found.iter().map(|finding| finding.kind).collect();
    let (firsts, repeats): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|finding| kinds.insert(finding.kind));
    found.extend(
        [
            firsts,
            repeats,
            missing_time::find(comparison),
            setup::warnings(comparison),
        ]
        .into_iter()
        .flatten(),
    );
    found
}

fn shows_a_difference(comparison: &Comparison) -> bool {
    let notable = comparison
        .rows
        .iter()
        .filter(|row| (0..row.cells.len()).any(|run| comparison.share_pct(row, run) >= Some(1.0)));
    let mut judgements = comparison.runs.iter().map(|run| &run.judgement).chain(
        notable
            .flat_map(|row| &row.cells)
            .map(|cell| &cell.judgement),
    );
    judgements.any(|judged| judged.is_change() || judged.verdict == Verdict::NotComparable)
}

/// "a, b, c, d and 3 more".
fn some_of(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    items.truncate(MOST_NAMED);
    items.extend((more > 0).then(|| format!("{more} more")));
    crate::model::figures::listed(items)
}
