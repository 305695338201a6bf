//! Whole searches on a made-up machine, whose true times are known.

use super::*;
use crate::model::{compiler::Family, tuning::TrialOutcome};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use sha2::{Digest, Sha256};
use std::{collections::BTreeMap, f64::consts::TAU};

const BUDGET_S: u32 = 600;
const BUILD_S: f64 = 2.0;
const SEARCHES: u64 = 200;

/// The true seconds of each file, or how the build fails.
type Truth = fn(&Candidate) -> Result<Vec<f64>, TrialOutcome>;

struct Machine {
    truth: Truth,
    /// Flags that leave the machine code as it is.
    idle_flags: &'static [&'static str],
    noise: f64,
    random: StdRng,
    clock_s: f64,
    phase: f64,
    wandered: f64,
    built: BTreeMap<usize, Candidate>,
    screened: Vec<CodeId>,
}

impl Machine {
    fn new(seed: u64, noise: f64, truth: Truth) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        Self {
            truth,
            idle_flags: &[],
            noise,
            phase: random.random_range(0.0..TAU),
            random,
            clock_s: 0.0,
            wandered: 0.0,
            built: BTreeMap::new(),
            screened: Vec::new(),
        }
    }

    fn normal(&mut self) -> f64 {
        let [a, b]: [f64; 2] = self.random.random();
        (-2.0 * (1.0 - a).ln()).sqrt() * (TAU * b).cos()
    }

    /// With 3% noise, the machine also swings by 5% every few minutes and wanders off, and one run
    /// in fifty is held up by a third.
    fn slowdown(&mut self) -> f64 {
        self.wandered += self.noise / 15.0 * self.normal();
        let swing = self.noise * 5.0 / 3.0 * (self.phase + TAU * self.clock_s / 240.0).sin();
        let held_up = if self.random.random_bool(0.02) {
            10.0 * self.noise
        } else {
            0.0
        };
        (self.noise * self.normal() + swing + self.wandered + held_up).exp()
    }

    fn code(&self, candidate: &Candidate) -> CodeId {
        let flags = candidate
            .flags
            .split(' ')
            .filter(|it| !self.idle_flags.contains(it));
        Sha256::digest(candidate.compiler.clone() + &String::from_iter(flags)).into()
    }

    fn tune(&mut self, budget_s: u32) -> Tuning {
        let space = |(name, family)| Space::new(name, Some(family), &BTreeMap::new(), "-O2", true);
        let spaces = [("gcc", Family::Gcc), ("clang", Family::Clang)].map(space);
        let blank = Tuning {
            budget_s,
            ..Tuning::default()
        };
        let mut random = StdRng::seed_from_u64(self.random.random());
        search(self, &spaces, blank, &mut random).unwrap().0
    }
}

impl Lab for Machine {
    fn build(&mut self, trial: usize, candidate: &Candidate, _: f64) -> Result<CodeId, Setback> {
        self.clock_s += BUILD_S;
        self.built.insert(trial, candidate.clone());
        match (self.truth)(candidate) {
            Err(failure @ TrialOutcome::DidNotBuild) => Err(Setback::Failed(failure, "no".into())),
            _ => Ok(self.code(candidate)),
        }
    }

    fn run(&mut self, trial: usize, purpose: Purpose, _: f64) -> Result<Timed, Setback> {
        let files = (self.truth)(&self.built[&trial]);
        let files = files.map_err(|failure| Setback::Failed(failure, "no".into()))?;
        if purpose == Purpose::FirstLook && trial != BASELINE {
            self.screened.push(self.code(&self.built[&trial]));
        }
        let slowdown = self.slowdown();
        let named = files.iter().zip(["a.c", "b.c"]);
        let by_file_s = BTreeMap::from_iter(named.map(|(s, file)| (file.into(), s * slowdown)));
        let time_s = by_file_s.values().sum();
        self.clock_s += time_s;
        Ok(Timed { time_s, by_file_s })
    }

    fn signs(&mut self, _: usize) -> Vec<Sign> {
        Vec::new()
    }

    fn elapsed_s(&self) -> f64 {
        self.clock_s
    }

    fn report(&mut self, _: &str, _: Tuning) {}
}

fn factor(candidate: &Candidate, flag: &str, speedup: f64) -> f64 {
    if candidate.flags.contains(flag) {
        1.0 / speedup
    } else {
        1.0
    }
}

fn searches(truth: Truth) -> impl Iterator<Item = Tuning> {
    (0..SEARCHES).map(move |seed| Machine::new(seed, 0.03, truth).tune(BUDGET_S))
}

#[test]
fn no_gain_is_claimed_where_all_are_equal() {
    let claims = searches(|_| Ok(vec![1.0]))
        .filter(|it| it.best.is_some())
        .count();
    println!("{claims} of {SEARCHES} searches claimed a gain");
    assert!(claims as u64 * 50 <= SEARCHES);
}

#[test]
fn a_gain_of_a_tenth_is_found_and_not_overstated() {
    let truths: [Truth; 2] = [
        |it| Ok(vec![factor(it, "-funroll-loops", 1.1)]),
        |it| {
            Ok(vec![if it.compiler == "clang" {
                factor(it, "-flto", 1.1)
            } else {
                1.0
            }])
        },
    ];
    for truth in truths {
        let found = Vec::from_iter(searches(truth).filter_map(|it| it.best));
        let mean = found.iter().map(|it| it.speedup).sum::<f64>() / found.len() as f64;
        let holds = |interval: [f64; 2]| (interval[0]..=interval[1]).contains(&1.1);
        let covered = found.iter().filter(|it| holds(it.interval)).count();
        let lean = found
            .iter()
            .filter(|it| it.flags.split(' ').count() == 2)
            .count();
        println!(
            "found in {} of {SEARCHES}, at {mean:.3}× on average; {covered} intervals hold the \
             truth, and {lean} winners have no idle flag",
            found.len()
        );
        assert!(found.len() as u64 * 10 >= SEARCHES * 9);
        assert!((mean - 1.1).abs() < 0.01 && covered * 100 >= found.len() * 93);
        assert!(lean * 5 >= found.len() * 3);
    }
}

#[test]
fn flags_that_help_only_together_are_found_and_the_idle_ones_shed() {
    let mut machine = Machine::new(1, 0.002, |it| {
        let both = it.flags.contains("-flto") && it.flags.contains("-funroll-loops");
        Ok(vec![factor(it, "-O3", 1.2) / if both { 1.3 } else { 1.0 }])
    });
    machine.idle_flags = &["-fprefetch-loop-arrays", "-mprefer-vector-width=256"];
    let tuning = machine.tune(BUDGET_S);
    assert!(tuning.best.unwrap().flags.starts_with("-O3"));
    let count = machine.screened.len();
    machine.screened.sort();
    machine.screened.dedup();
    assert_eq!(machine.screened.len(), count, "some code was tried twice");
    assert!(
        tuning
            .trials
            .iter()
            .any(|it| it.outcome == TrialOutcome::SameCode)
    );
}

#[test]
fn a_build_that_fails_never_wins_however_fast_it_is() {
    let tuning = Machine::new(2, 0.01, |it| match &it.flags {
        flags if flags.contains("-ffast-math") => Err(TrialOutcome::FailedCheck),
        flags if flags.contains("-march") => Err(TrialOutcome::Crashed),
        _ if it.compiler == "clang" => Err(TrialOutcome::DidNotBuild),
        _ => Ok(vec![factor(it, "-fassociative-math", 2.0)]),
    })
    .tune(BUDGET_S);
    let best = tuning.best.unwrap();
    assert_eq!(
        best.flags,
        "-O2 -fassociative-math -fno-signed-zeros -fno-trapping-math"
    );
    let failed = tuning.trials.iter().filter(|it| it.outcome.is_failure());
    assert!(failed.clone().count() >= 3 && failed.clone().all(|it| it.samples_s.is_empty()));
}

#[test]
fn it_keeps_to_its_budget_and_says_what_it_left_out() {
    for budget_s in [20, 45, 100, 300] {
        let mut machine = Machine::new(3, 0.03, |it| Ok(vec![factor(it, "-O3", 1.5)]));
        let tuning = machine.tune(budget_s);
        assert!(
            machine.clock_s <= budget_s.into(),
            "{} s of {budget_s}",
            machine.clock_s
        );
        // Twenty seconds hold little more than the baseline and the repeats of a proof.
        assert!(budget_s == 20 || tuning.best.is_some(), "{tuning:#?}");
        assert!(
            tuning
                .notes
                .iter()
                .any(|note| note.contains("left no time"))
        );
    }
}

#[test]
fn files_that_want_different_flags_are_named_and_others_are_not() {
    let tuning = Machine::new(4, 0.01, |it| {
        let helps = |flag, speedup| {
            if it.compiler == "gcc" {
                factor(it, flag, speedup)
            } else {
                1.0
            }
        };
        Ok(vec![
            0.6 * helps("-funroll-loops", 2.0),
            0.4 * helps("-funroll-loops", 0.8),
        ])
    })
    .tune(BUDGET_S);
    let by_file = tuning.by_file.unwrap();
    assert_eq!(
        Vec::from_iter(by_file.files.iter().map(|it| &it.file)),
        ["b.c"]
    );
    assert!(
        (by_file.further_speedup - 0.8 / 0.7).abs() < 0.03,
        "{by_file:?}"
    );

    let alike = searches(|it| Ok(vec![0.6 * factor(it, "-O3", 1.2), 0.4]));
    assert!(alike.filter(|it| it.by_file.is_some()).count() as u64 * 50 <= SEARCHES);
}
