//! Builds and times candidates, and keeps the record of what became of each.

use super::{
    lab::{CodeId, Lab, Purpose, Setback, Timed},
    space::Candidate,
};
use crate::model::{
    figures::{seconds, shortened},
    timing::{median, significant},
    tuning::{Baseline, Trial, TrialOutcome, Tuning},
};
use anyhow::anyhow;
use std::collections::BTreeMap;

pub const BASELINE: usize = 0;
const LONGEST_ERROR: usize = 600;
/// A run is given up after so many times the baseline's time, and a build likewise, …
const SLOWEST_RUN: f64 = 3.0;
const SLOWEST_BUILD: f64 = 10.0;
/// … and these seconds more, since a short one may be held up for longer than it takes.
const RUN_GRACE_S: f64 = 1.0;
const BUILD_GRACE_S: f64 = 20.0;
/// The difference between two runs of one build, until some have been seen.
const ASSUMED_NOISE: f64 = 0.02;
const RECENT_RUNS: usize = 4;
const LEAST_NOISE: f64 = 0.003;
/// Of the size of a normal variable, in standard deviations.
const MEDIAN_DEVIATION: f64 = 0.6745;

pub struct Trials<'a> {
    pub lab: &'a mut dyn Lab,
    pub tuning: Tuning,
    /// One for each trial.
    builds: Vec<Build>,
    /// Between each run and the one before it of the same build, on a log scale.
    differences: Vec<f64>,
    /// What each run cost beyond its own time: its check, and the reading of its samples.
    overheads_s: Vec<f64>,
    /// The trials of the runs so far.
    order: Vec<usize>,
}

struct Build {
    candidate: Candidate,
    code: Option<CodeId>,
    took_s: f64,
    by_file_s: BTreeMap<String, f64>,
}

impl<'a> Trials<'a> {
    /// Builds and runs the baseline, which must work.
    pub fn begin(
        lab: &'a mut dyn Lab,
        mut tuning: Tuning,
        baseline: Candidate,
    ) -> anyhow::Result<Self> {
        tuning.baseline = Baseline {
            compiler: baseline.compiler.clone(),
            flags: baseline.flags.clone(),
        };
        let mut trials = Self {
            lab,
            tuning,
            builds: Vec::new(),
            differences: vec![MEDIAN_DEVIATION * ASSUMED_NOISE],
            overheads_s: Vec::new(),
            order: Vec::new(),
        };
        trials.add(baseline, None)?;
        trials.set(BASELINE, TrialOutcome::Baseline);
        trials.time(BASELINE)?;
        Ok(trials)
    }

    pub fn find(&self, candidate: &Candidate) -> Option<usize> {
        self.builds.iter().position(|it| it.candidate == *candidate)
    }

    pub fn candidate(&self, trial: usize) -> &Candidate {
        &self.builds[trial].candidate
    }

    /// Builds a candidate, unless it has been, and gives the number of its trial.
    pub fn add(
        &mut self,
        candidate: Candidate,
        suggested_by: Option<&str>,
    ) -> anyhow::Result<usize> {
        if let Some(known) = self.find(&candidate) {
            return Ok(known);
        }
        let number = self.builds.len();
        self.report("building", &candidate);
        let began_s = self.lab.elapsed_s();
        let built = self.lab.build(number, &candidate, self.build_limit_s());
        let code = built.as_ref().ok().copied();
        let same_code_as = code.and_then(|_| self.builds.iter().position(|it| it.code == code));
        self.tuning.trials.push(Trial {
            compiler: candidate.compiler.clone(),
            flags: candidate.flags.clone(),
            outcome: same_code_as.map_or(TrialOutcome::Undecided, |_| TrialOutcome::SameCode),
            same_code_as,
            suggested_by: suggested_by.map(str::to_owned),
            ..Trial::default()
        });
        self.builds.push(Build {
            candidate,
            code,
            took_s: self.lab.elapsed_s() - began_s,
            by_file_s: BTreeMap::new(),
        });
        self.settle(number, built)?;
        Ok(number)
    }

    /// One more run of the trial's code, for the search. `None` if it fails, or has before.
    pub fn time(&mut self, trial: usize) -> anyhow::Result<Option<f64>> {
        let trial = self.original(trial);
        let last_s = self.samples_s(trial).last().copied();
        let purpose = last_s.map_or(Purpose::FirstLook, |_| Purpose::Screening);
        let Some(timed) = self.run(trial, purpose)? else {
            return Ok(None);
        };
        match last_s {
            Some(last_s) => self.differences.push((timed.time_s / last_s).ln()),
            None => self.builds[trial].by_file_s = timed.by_file_s,
        }
        self.order.push(trial);
        let samples_s = &mut self.tuning.trials[trial].samples_s;
        samples_s.push(significant(timed.time_s, 5));
        Ok(Some(timed.time_s))
    }

    /// Of this very build. It is not recorded unless it fails.
    pub fn run(&mut self, trial: usize, purpose: Purpose) -> anyhow::Result<Option<Timed>> {
        if self.has_failed(trial) {
            return Ok(None);
        }
        let verb = match purpose {
            Purpose::Proof => "repeating afresh",
            Purpose::Screening | Purpose::FirstLook => "timing",
        };
        self.report(verb, &self.builds[trial].candidate.clone());
        let limit_s = match self.time_s(BASELINE) {
            Some(_) if trial != BASELINE => SLOWEST_RUN * self.run_s() + RUN_GRACE_S,
            time_s => SLOWEST_RUN * time_s.unwrap_or(0.0) + f64::from(self.tuning.budget_s),
        };
        let began_s = self.lab.elapsed_s();
        let timed = self.lab.run(trial, purpose, limit_s);
        if let Ok(timed) = &timed
            && purpose == Purpose::FirstLook
        {
            (self.overheads_s).push(self.lab.elapsed_s() - began_s - timed.time_s);
        }
        self.settle(trial, timed)
    }

    /// A candidate's failure is recorded. The baseline's ends the search.
    fn settle<T>(&mut self, trial: usize, result: Result<T, Setback>) -> anyhow::Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Setback::Fatal(error)) => Err(error),
            Err(Setback::Failed(outcome, why)) if trial == BASELINE => {
                let Baseline { compiler, flags } = &self.tuning.baseline;
                let what = outcome.words();
                Err(anyhow!("the baseline, {compiler} {flags}, {what}: {why}"))
            }
            Err(Setback::Failed(outcome, why)) => {
                let failed = &mut self.tuning.trials[trial];
                failed.outcome = outcome;
                failed.error = Some(shortened(&why, LONGEST_ERROR));
                failed.samples_s.clear();
                Ok(None)
            }
        }
    }

    fn build_limit_s(&self) -> f64 {
        let Some(baseline) = self.builds.first() else {
            return f64::INFINITY;
        };
        // With training, it is two builds and a slow run.
        let usual_s = baseline.took_s + self.run_s();
        (SLOWEST_BUILD * usual_s + BUILD_GRACE_S).min(self.left_s().max(3.0 * usual_s))
    }

    /// The first trial that had its machine code.
    pub fn original(&self, trial: usize) -> usize {
        self.tuning.trials[trial].same_code_as.unwrap_or(trial)
    }

    pub fn has_failed(&self, trial: usize) -> bool {
        let is_failed = |trial: usize| self.tuning.trials[trial].outcome.is_failure();
        is_failed(trial) || is_failed(self.original(trial))
    }

    pub fn samples_s(&self, trial: usize) -> &[f64] {
        &self.tuning.trials[self.original(trial)].samples_s
    }

    /// Its last time, unless the machine may have drifted since.
    pub fn recent_s(&self, trial: usize) -> Option<f64> {
        let mut latest = self.order.iter().rev().take(RECENT_RUNS);
        let is_recent = latest.any(|it| *it == self.original(trial));
        self.samples_s(trial).last().copied().filter(|_| is_recent)
    }

    pub fn time_s(&self, trial: usize) -> Option<f64> {
        median(self.samples_s(trial)).filter(|_| !self.has_failed(trial))
    }

    pub fn by_file_s(&self, trial: usize) -> &BTreeMap<String, f64> {
        &self.builds[self.original(trial)].by_file_s
    }

    /// The baseline, a failure and a former leader keep what they are.
    pub fn set(&mut self, trial: usize, outcome: TrialOutcome) {
        let trial = self.original(trial);
        let own = &mut self.tuning.trials[trial].outcome;
        if matches!(own, TrialOutcome::Undecided | TrialOutcome::NoFaster) {
            *own = outcome;
        }
    }

    /// The standard deviation of the log of the ratio of two runs of one build.
    pub fn noise(&self) -> f64 {
        noise_of(self.differences.iter().copied())
    }

    /// What one run is expected to take of the budget.
    pub fn run_s(&self) -> f64 {
        self.time_s(BASELINE).unwrap_or(0.0) + median(&self.overheads_s).unwrap_or(0.0)
    }

    pub fn plain_build_s(&self) -> f64 {
        let plain = self
            .builds
            .iter()
            .filter(|it| it.candidate.training.is_none());
        median(&Vec::from_iter(plain.map(|it| it.took_s))).unwrap_or(0.0)
    }

    /// What building this is expected to take.
    pub fn build_s(&self, candidate: &Candidate) -> f64 {
        let plain_s = self.plain_build_s();
        match candidate.training {
            _ if self.find(candidate).is_some() => 0.0,
            Some(_) => 2.0 * (plain_s + self.run_s()),
            None => plain_s,
        }
    }

    pub fn left_s(&self) -> f64 {
        f64::from(self.tuning.budget_s) - self.lab.elapsed_s()
    }

    pub fn note(&mut self, text: String) {
        if !self.tuning.notes.contains(&text) {
            self.tuning.notes.push(text);
        }
    }

    pub fn budget_text(&self) -> String {
        seconds(self.tuning.budget_s.into(), 1.0)
    }

    fn report(&mut self, verb: &str, candidate: &Candidate) {
        self.tuning.elapsed_s = significant(self.lab.elapsed_s(), 4);
        let step = format!("{verb} {} {}", candidate.compiler, candidate.flags);
        self.lab.report(&step, self.tuning.clone());
    }
}

/// Their standard deviation about 0, by their median size, which a few disturbed runs do not move.
pub fn noise_of(differences: impl Iterator<Item = f64>) -> f64 {
    let sizes = Vec::from_iter(differences.map(f64::abs));
    (median(&sizes).unwrap_or(0.0) / MEDIAN_DEVIATION).max(LEAST_NOISE)
}
