//! Comparing runs. Pages, the API, the command line and exports all get their verdicts from here.

pub mod benchmarks;
mod cell;
mod comparability;
mod comparison;
mod diagnosis;
mod findings;
pub mod gate;
pub mod grid;
pub mod history;
mod judge;
mod lines;
mod links;
mod matchup;
mod nest;
mod outside;
mod pairing;
pub mod roofline;
mod rows;
pub mod rules;
pub mod scaling;
pub mod series;
mod source_loop;
pub mod stand_in;
pub mod standing;
mod studied_run;
mod study;
mod sums;
pub mod threads;
mod titles;
mod verdict;
mod view;
pub mod waterfall;

pub use cell::{Cell, Cells, Figure};
pub use comparability::Problem;
pub use comparison::*;
pub use findings::{Finding, FindingKind};
pub use judge::NestTimes;
pub use outside::{OutsideFunction, OutsideModule};
pub use pairing::PairedBy;
pub use study::Study;
pub use verdict::{Clock, Judgement, ReasonKind, Verdict};
pub use view::{RunGroup, Sort, View};

use crate::model::{Run, api::Stored, link::Link};

pub const MAX_COMPARED_RUNS: usize = 100;
/// Over all the runs of one comparison.
pub const MAX_COMPARED_LOOPS: usize = 1_000_000;

/// The input is past a stated limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooLarge(pub String);

pub fn check_loop_count(loops: usize) -> Result<(), TooLarge> {
    if loops > MAX_COMPARED_LOOPS {
        return Err(TooLarge(format!(
            "these runs have {loops} loops; the limit is {MAX_COMPARED_LOOPS} a comparison, so \
             choose fewer"
        )));
    }
    Ok(())
}

/// `baseline` indexes `runs`.
pub fn compare<'a>(
    runs: &'a [Stored<Run>],
    baseline: usize,
    links: &'a [Link],
) -> anyhow::Result<Comparison<'a>> {
    anyhow::ensure!(baseline < runs.len(), "there is no run to compare");
    anyhow::ensure!(
        runs.len() <= MAX_COMPARED_RUNS,
        "at most {MAX_COMPARED_RUNS} runs can be compared at once"
    );
    check_loop_count(runs.iter().map(|run| run.item.loops.len()).sum())?;
    Ok(Study::new(runs, baseline, links).comparison())
}
