//! One more run of a program, in which its sampled functions count what they do.

#[cfg(target_arch = "x86_64")]
mod steadiness;
#[cfg(target_arch = "x86_64")]
mod supervised;
#[cfg(target_arch = "x86_64")]
mod tracing;

use super::program::{self, Execution};
use crate::binary::{CountingPlan, Counts};
use std::process::Command;

/// A program that can be run again as it was timed.
pub trait Rerun {
    /// With the same folder, environment, memory and input. Its output is set by the caller.
    fn command(&mut self) -> anyhow::Result<Command>;
    /// Asked several times a second, with the ids of its threads. The answer goes on from "The
    /// counting run".
    fn reason_to_stop(&mut self, threads: &[i32]) -> Option<String>;
    /// Other ranks wait for it, so it runs exactly once, whatever it finds.
    fn is_one_of_many(&self) -> bool {
        false
    }
}

/// `timed` are the executions that make up one run. `None` if they were not sampled.
pub fn count(timed: &[Execution], rerun: &mut dyn Rerun) -> Option<Counts> {
    let repeats = program::sampled_repeats(timed)?;
    let ending = timed.last()?.ending;
    if ending.was_stopped() {
        return Some(Counts::Failed(format!(
            "was left out, since the program {ending} and would not do the same work again"
        )));
    }
    let plan = CountingPlan::of(&repeats);
    Some(run(&plan, timed, rerun).unwrap_or_else(Counts::Failed))
}

#[cfg(target_arch = "x86_64")]
fn run(plan: &CountingPlan, timed: &[Execution], rerun: &mut dyn Rerun) -> Result<Counts, String> {
    if plan.modules.is_empty() && !rerun.is_one_of_many() {
        return Err("was left out, since no sample lies in code that can be counted".into());
    }
    steadiness::count(plan, timed, rerun)
}

#[cfg(not(target_arch = "x86_64"))]
fn run(_: &CountingPlan, _: &[Execution], _: &mut dyn Rerun) -> Result<Counts, String> {
    Err("was left out, since only x86-64 code can be counted".into())
}
