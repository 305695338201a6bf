//! Searches compilers and flags for a workload's fastest correct build, and proves the gain.
//!
//! The search knows only a [`Lab`], so that a simulation can stand in for a node.

mod by_file;
mod duel;
mod lab;
mod proof;
mod search;
#[cfg(test)]
mod simulation;
mod space;
mod trials;

pub use lab::{CodeId, Lab, Purpose, Setback, Sign, Timed};
pub use space::{AxesByCompiler, Candidate, SignKind, Space};

use super::{Shelf, Watch, Workshop, node::Node};
use crate::model::{Document, figures::listed, plan::Plan, timing::significant, tuning::Tuning};
use anyhow::Context;
use trials::{BASELINE, Trials};

/// A first run finds its files uncached. It is made again unless that takes more of the budget.
const WARMING_SHARE: f64 = 0.03;
const NOISY: f64 = 0.06;

/// For a settled plan that has a budget.
pub fn run(plan: &Plan, node: &Node, watch: &dyn Watch) -> anyhow::Result<Document> {
    let spaces = spaces(plan, node)?;
    let shelf = Shelf::default();
    let mut workshop = Workshop::new(plan, node, watch, &shelf)?;
    let blank = Tuning {
        workload: plan.workloads.concat(),
        budget_s: plan.tune_budget_s.context("the plan has no budget")?,
        ..Tuning::default()
    };
    let (mut tuning, compared) = search(&mut workshop, &spaces, blank, &mut rand::rng())?;
    if let Some(finalist) = tuning.best.as_mut().or(tuning.unproven.as_mut()) {
        finalist.programs = workshop.programs(compared[1]);
    }
    workshop.report("counting and comparing", tuning.clone());
    let title = if tuning.best.is_some() {
        "tuned"
    } else {
        "unproven"
    };
    let mut document = workshop.runs(compared.into_iter().zip(["baseline", title]))?;
    tuning.elapsed_s = significant(workshop.elapsed_s(), 4);
    tuning.finished = true;
    document.tuning = Some(Box::new(tuning));
    Ok(document)
}

/// One for each of the plan's compilers. The first is the baseline's.
pub fn spaces(plan: &Plan, node: &Node) -> anyhow::Result<Vec<Space>> {
    let is_checked = node.workload(&plan.workloads.concat())?.check.is_some();
    let owners = &node.config.tune;
    let space = |name: &String| {
        let compiler = node.compiler(name)?;
        let baseline = node.flags(&plan.flag_sets.concat(), compiler)?.join(" ");
        let family = compiler.release.family;
        Ok(Space::new(name, family, owners, &baseline, is_checked))
    };
    plan.compilers.iter().map(space).collect()
}

/// Also gives the trials that were repeated afresh for a comparison, the baseline first.
fn search(
    lab: &mut dyn Lab,
    spaces: &[Space],
    mut blank: Tuning,
    random: &mut impl rand::Rng,
) -> anyhow::Result<(Tuning, Vec<usize>)> {
    let first = spaces.first().context("there is no compiler")?;
    blank.notes.extend(unchecked_note(spaces));
    let mut trials = Trials::begin(lab, blank, first.candidate(&first.plain()))?;
    if trials.run_s() < WARMING_SHARE * trials.left_s() {
        trials.tuning.trials[BASELINE].samples_s.clear();
        trials.time(BASELINE)?;
        trials.time(BASELINE)?;
    }
    let finalist = search::finalist(&mut trials, spaces)?;
    if trials.noise() > NOISY {
        let percent = 100.0 * trials.noise();
        trials.note(format!(
            "Two runs of one build differed by about {percent:.0}%, so small gains may have been \
             missed. A quieter node or a longer budget would find them."
        ));
    }
    let compared = proof::conclude(&mut trials, finalist, random)?;
    Ok((trials.tuning, compared))
}

fn unchecked_note(spaces: &[Space]) -> Option<String> {
    let mut left_out: Vec<&String> = Vec::new();
    for flags in spaces.iter().flat_map(|space| &space.left_out) {
        if !left_out.contains(&flags) {
            left_out.push(flags);
        }
    }
    (!left_out.is_empty()).then(|| {
        format!(
            "The workload has no `check`, so flags that may change floating-point results were \
             left out: {}. Nothing has verified the results of the builds that were tried.",
            listed(left_out.iter().map(|flags| format!("`{flags}`")))
        )
    })
}
