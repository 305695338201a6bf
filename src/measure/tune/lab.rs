//! Where a search has its candidates built and run: a node, or a simulation.

use super::space::{Candidate, SignKind};
use crate::model::tuning::{TrialOutcome, Tuning};
use std::collections::BTreeMap;

/// Equal for builds with the same machine code.
pub type CodeId = [u8; 32];

pub trait Lab {
    /// `trial` is the number by which the build is run. Training is part of a build.
    fn build(
        &mut self,
        trial: usize,
        candidate: &Candidate,
        limit_s: f64,
    ) -> Result<CodeId, Setback>;
    /// Checks the run too.
    fn run(&mut self, trial: usize, purpose: Purpose, limit_s: f64) -> Result<Timed, Setback>;
    /// What the profile of the trial's latest run suggests.
    fn signs(&mut self, trial: usize) -> Vec<Sign>;
    /// Since the search began.
    fn elapsed_s(&self) -> f64;
    fn report(&mut self, step: &str, so_far: Tuning);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Screening,
    /// The same, with the time of each file.
    FirstLook,
    /// One of the fresh repeats, with the time of each file.
    Proof,
}

#[derive(Debug, Clone, Default)]
pub struct Timed {
    pub time_s: f64,
    pub by_file_s: BTreeMap<String, f64>,
}

#[derive(Debug)]
pub enum Setback {
    /// The candidate's own fault.
    Failed(TrialOutcome, String),
    /// The search cannot go on.
    Fatal(anyhow::Error),
}

#[derive(Debug, Clone)]
pub struct Sign {
    pub kind: SignKind,
    /// "the sum in cg.c:40 (31% of the time) may not be reordered".
    pub text: String,
}
