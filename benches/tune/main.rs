//! A search for flags against trying the whole space, on real programs. See docs/tuning.md.

#[path = "../common/mod.rs"]
mod common;

use anyhow::{Context, bail, ensure};
use looplens::{
    measure::{
        self, Progress, Shelf, Watch, Workshop,
        node::Node,
        tune::{Candidate, CodeId, Lab, Purpose, Setback},
    },
    model::{plan::Plan, timing::median},
};
use rand::seq::SliceRandom;
use std::{collections::BTreeSet, env, path::Path, process::Command, time::Instant};

/// Of the whole space's fastest, so many are timed again to find the true best.
const SHORTLIST: usize = 17;
const SHORTLIST_REPEATS: usize = 15;
/// Of the two winners, afresh and in turns.
const FINAL_REPEATS: usize = 101;
const MOST_LOSS: f64 = 1.02;
const MOST_TIME_SHARE: f64 = 1.0 / 3.0;
const LIMIT_S: f64 = 60.0;

struct Quiet;

impl Watch for Quiet {
    fn progress(&self, _: Progress) {}
    fn log(&self, _: &str) {}
    fn should_stop(&self) -> bool {
        false
    }
}

fn main() -> anyhow::Result<()> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = tempfile::tempdir()?;
    common::output(Command::new(repository.join("benches/tune/prepare")).arg(folder.path()))?;
    let node = Node::discover(Some(&folder.path().join("node.toml")))?;
    let asked = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    let mut missed = Vec::new();
    for name in node.config.workloads.keys() {
        if (asked.is_empty() || asked.contains(name)) && !meets_the_aims(name, &node)? {
            missed.push(name);
        }
    }
    ensure!(missed.is_empty(), "the aims were missed on {missed:?}");
    Ok(())
}

fn meets_the_aims(workload: &str, node: &Node) -> anyhow::Result<bool> {
    let plan_with = |budget_s: u32| {
        let plan = Plan {
            workloads: vec![workload.to_owned()],
            threads: Some(1),
            tune_budget_s: Some(budget_s),
            ..Plan::default()
        };
        plan.settle(&node.inventory).map_err(anyhow::Error::msg)
    };
    let plan = plan_with(1)?;
    let shelf = Shelf::default();
    let mut lab = Workshop::new(&plan, node, &Quiet, &shelf)?;
    let mut all = Vec::new();
    for space in measure::tune::spaces(&plan, node)? {
        all.extend(space.settings().iter().map(|it| space.candidate(it)));
    }
    let began = Instant::now();
    let best = best_of(&all, &mut lab)?;
    let whole_s = began.elapsed().as_secs_f64();

    let began = Instant::now();
    let budget_s = (MOST_TIME_SHARE * whole_s) as u32;
    let tuning = measure::run(&plan_with(budget_s)?, node, &Quiet)?.tuning;
    let share = began.elapsed().as_secs_f64() / whole_s;
    let tuning = tuning.context("there is no tuning")?;
    let is_found = |it: &Candidate| {
        let best = tuning.best.as_ref();
        best.is_some_and(|best| best.compiler == it.compiler && best.flags == it.flags)
    };
    let found = all.iter().position(is_found).unwrap_or(0);
    if found != best {
        lab.build(found, &all[found], LIMIT_S).map_err(complaint)?;
    }
    let times = in_turns(&[0, found, best], FINAL_REPEATS, &mut lab)?;
    let loss = ratio(&times[1], &times[2]);
    println!("{workload}: {} flag sets in {whole_s:.0} s", all.len());
    println!(
        "  their best  {:.3}×  {}",
        ratio(&times[0], &times[2]),
        all[best].flags
    );
    println!(
        "  tune's      {:.3}×  {}",
        ratio(&times[0], &times[1]),
        all[found].flags
    );
    println!("  it claimed: {}", tuning.headline());
    println!(
        "  {loss:.3}× the best's time, in {share:.2} of the time and {} builds",
        tuning.trials.len()
    );
    Ok(loss <= MOST_LOSS && share <= MOST_TIME_SHARE)
}

/// As thrifty as trying everything can be: each machine code is run twice, and only the best again.
fn best_of(all: &[Candidate], lab: &mut Workshop) -> anyhow::Result<usize> {
    let mut seen: BTreeSet<CodeId> = BTreeSet::new();
    let mut timed = Vec::new();
    for (trial, candidate) in all.iter().enumerate() {
        if lab
            .build(trial, candidate, LIMIT_S)
            .is_ok_and(|code| seen.insert(code))
            && let Ok(times) = in_turns(&[trial], 2, lab)
        {
            timed.push((trial, times[0][0].min(times[0][1])));
        }
    }
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));
    let shortlist = Vec::from_iter(timed.iter().take(SHORTLIST).map(|it| it.0));
    let mut best = *shortlist.first().context("nothing ran")?;
    // A few at a time, since the workshop keeps only so many builds.
    for others in shortlist[1..].chunks(4) {
        let group = [&[best], others].concat();
        let times = in_turns(&group, SHORTLIST_REPEATS, lab)?;
        let speedups = times.iter().map(|own| ratio(&times[0], own));
        let fastest = group
            .into_iter()
            .zip(speedups)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        best = fastest.map_or(best, |it| it.0);
    }
    Ok(best)
}

/// Round by round, so that drift cancels.
fn ratio(slow_s: &[f64], fast_s: &[f64]) -> f64 {
    let ratios = slow_s.iter().zip(fast_s).map(|(slow, fast)| slow / fast);
    median(&Vec::from_iter(ratios)).unwrap_or(f64::NAN)
}

fn in_turns(trials: &[usize], repeats: usize, lab: &mut Workshop) -> anyhow::Result<Vec<Vec<f64>>> {
    let mut times = vec![Vec::new(); trials.len()];
    let mut order = Vec::from_iter(0..trials.len());
    for _ in 0..repeats {
        order.shuffle(&mut rand::rng());
        for &side in &order {
            match lab.run(trials[side], Purpose::Screening, LIMIT_S) {
                Ok(run) => times[side].push(run.time_s),
                Err(setback) => bail!(complaint(setback)),
            }
        }
    }
    Ok(times)
}

fn complaint(setback: Setback) -> anyhow::Error {
    anyhow::anyhow!("{setback:?}")
}
