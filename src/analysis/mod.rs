//! Comparing runs. Pages, the API, the command line and exports all go through [`Study`].

mod comparison;
pub mod differences;
pub mod factors;
mod findings;
mod frame;
pub mod gate;
pub mod history;
mod lines;
mod nest;
mod outside;
mod pairing;
mod profile;
pub mod roofline;
pub mod rules;
mod same_work;
pub mod scaling;
pub mod series;
mod source_loop;
mod statistics;
mod study;
pub mod threads;
mod verdict;
mod view;
pub mod waterfall;

pub use comparison::*;
pub use findings::Finding;
pub use outside::{OutsideFunction, OutsideModule};
pub use pairing::PairedBy;
pub use statistics::Evidence;
pub use study::Study;
pub use verdict::{Clock, Judgement, Verdict};
pub use view::{Metric, Sort, View};

use crate::model::{Run, api::Stored, link::Link};

pub const MAX_COMPARED_RUNS: usize = 100;

/// `baseline` indexes `runs`.
pub fn compare<'a>(
    runs: &'a [Stored<Run>],
    baseline: usize,
    links: &'a [Link],
) -> anyhow::Result<Comparison<'a>> {
    anyhow::ensure!(
        runs.len() <= MAX_COMPARED_RUNS,
        "at most {MAX_COMPARED_RUNS} runs can be compared at once"
    );
    Ok(Study::new(runs, baseline, links)?.comparison())
}
