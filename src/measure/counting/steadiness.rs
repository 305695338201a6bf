//! Counts, and finds out whether the program does the same work each time.
//!
//! One that runs against a clock gives itself away in one of two ways: a loop ends on a reading, or
//! the run is held still for a while and ends on time all the same. Either can be chance, so a
//! second counting run decides, function by function.

use super::{
    Rerun,
    supervised::{self, Hold},
};
use crate::{
    binary::{CountingPlan, Counts},
    measure::program::Execution,
    model::{figures::seconds, timing::median},
};

const BY_CLOCK: &str = "ended a loop by a clock, so its work differs from run to run";
/// No noise makes the same work so much quicker.
const LEAST_CPU_SHARE: f64 = 1.0 / 3.0;
/// Below it, the kernel's accounts are too rough.
const SHORTEST_JUDGED_S: f64 = 0.1;
/// As shares of the timed run.
const HOLD_FROM: f64 = 0.3;
const HOLD_FOR: f64 = 0.15;
const LONGEST_HOLD: f64 = 0.5;
/// Unless that is too much of the run. It must stand out from the time that tracing takes.
const SHORTEST_HOLD_S: f64 = 0.3;
/// Threads that share out work as they go do about so much more or less.
const USUAL_DIFFERENCE: f64 = 1e-3;
/// A limit on CPU time is not moved by holding, so two runs may agree by chance.
const LEAST_VARYING_SHARE: f64 = 0.01;

/// The error goes on from "The counting run".
pub fn count(
    plan: &CountingPlan,
    timed: &[Execution],
    rerun: &mut dyn Rerun,
) -> Result<Counts, String> {
    let timed_s = median(&Vec::from_iter(timed.iter().map(|it| it.elapsed_s))).unwrap_or(0.0);
    let hold_s = (HOLD_FOR * timed_s)
        .max(SHORTEST_HOLD_S)
        .min(LONGEST_HOLD * timed_s);
    let hold = Hold {
        from_s: HOLD_FROM * timed_s,
        for_s: hold_s,
    };
    let is_held = plan.may_hide_limits && !rerun.is_one_of_many();
    let first = supervised::run(plan, timed, is_held.then_some(hold), rerun)?;
    let mut counts = plan.counts(&first.readings);
    let by_clock = counts.has_loop_ended_by_clock();
    if by_clock && rerun.is_one_of_many() {
        return Err(BY_CLOCK.into());
    }
    let delay_s = first.elapsed.as_secs_f64() - timed_s;
    let is_on_time = is_held && (-0.5 * hold_s..0.7 * hold_s).contains(&delay_s);
    if by_clock || is_on_time {
        let second = supervised::run(plan, timed, (!is_held).then_some(hold), rerun)?;
        let tolerance = if by_clock { 0.0 } else { USUAL_DIFFERENCE };
        let varying = counts.keep_what_agrees(&plan.counts(&second.readings), tolerance);
        if by_clock && plan.reads_cpu_time && varying < LEAST_VARYING_SHARE {
            return Err(BY_CLOCK.into());
        }
    } else {
        require_like_effort(plan, timed, first.user_cpu_s)?;
    }
    Ok(counts)
}

/// A program may find the results of its last run, and skip the work.
fn require_like_effort(plan: &CountingPlan, timed: &[Execution], cpu_s: f64) -> Result<(), String> {
    // Samples leave out what runtimes spend waiting, and accounts what nobody waited for.
    let accounts = timed.iter().filter_map(|it| it.usage.user_cpu_s);
    let timed_cpu_s = accounts.fold(plan.sampled_s, f64::min);
    if timed_cpu_s < SHORTEST_JUDGED_S || cpu_s >= LEAST_CPU_SHARE * timed_cpu_s {
        return Ok(());
    }
    Err(format!(
        "took {} of CPU time where the timed run took {}, so its work differs from run to run",
        seconds(cpu_s, 0.0),
        seconds(timed_cpu_s, 0.0)
    ))
}
