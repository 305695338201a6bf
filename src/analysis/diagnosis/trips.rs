//! A loop that ends before it gets going.

use super::{Case, Diagnosis, FindingKind, is_vectorized};
use crate::model::figures::mean;
use crate::model::{Loop, base_name, figures::large, location};

/// Up to so many iterations of scalar code, or passes of a vector body, its start and end weigh.
const FEW_ITERATIONS: f64 = 12.0;
const FEW_PASSES: f64 = 2.5;
/// Beside a vector body that is passed by, so many are still few.
const FEWER_THAN_A_BODY: f64 = 32.0;
/// An entry that takes longer does much, or waits for memory.
const MOST_CYCLES_AN_ENTRY: f64 = 120.0;
const ADVICE: &str = "Make the trip count a constant, so that it can be unrolled, or run the long \
                      dimension innermost.";

pub fn short_trips(case: &Case) -> Option<Diagnosis> {
    own(case).or_else(|| of_inner_loop(case))
}

fn own(case: &Case) -> Option<Diagnosis> {
    let trips = case.hot.iterations_per_entry()?;
    let entries = case.hot.entries.get()?;
    let pace = case.pace.filter(|_| !case.has_calls())?;
    let is_innermost = !case.hot.level?.has_nested_loops();
    if !is_innermost || pace.measured * trips > MOST_CYCLES_AN_ENTRY || pace.waits_for_data() {
        return None;
    }
    let is_passed_by = |asm: &&Loop| is_vectorized(asm) && is_never_run(asm, entries);
    let (most, noun, consequence) = if is_vectorized(case.hot) {
        (
            FEW_PASSES,
            "vector iterations",
            "so its start and remainder outweigh its body",
        )
    } else if case.loops.iter().any(is_passed_by) {
        (
            FEWER_THAN_A_BODY,
            "iterations",
            "so the vector body is never reached",
        )
    } else {
        (
            FEW_ITERATIONS,
            "iterations",
            "so starting and leaving it costs as much as its work",
        )
    };
    let finding = format!(
        "has short trips: it runs {} {noun} an entry, {} times, {consequence}",
        mean(trips),
        large(entries)
    );
    (trips <= most).then(|| Diagnosis::new(FindingKind::ShortTrips, finding, ADVICE))
}

/// gcc unrolls a remainder whole, so it is no loop, and its time counts for the loop around it.
fn of_inner_loop(case: &Case) -> Option<Diagnosis> {
    let passes = case.hot.iterations.get()?;
    let pace = case.pace.filter(|it| it.measured <= MOST_CYCLES_AN_ENTRY)?;
    let mut inner = case.run.loops.iter().filter(|asm| is_inside(case, asm));
    let body = inner.find(|asm| is_vectorized(asm) && holds_most_time(case.hot, asm))?;
    let trips = body.iterations.get()? / passes;
    let reach = if is_never_run(body, passes) {
        "its vector body is never reached".to_owned()
    } else {
        format!("it runs {} vector iterations an entry", mean(trips))
    };
    let (file, line) = body.head()?;
    let finding = format!(
        "spends its time in the remainder of {}, which has short trips: {reach}",
        location(base_name(file), Some(line))
    );
    let stake_s = case.time_s + body.wall_time_s.unwrap_or(0.0);
    (trips <= FEW_PASSES && !pace.waits_for_data())
        .then(|| Diagnosis::new(FindingKind::ShortTrips, finding, ADVICE).staking(stake_s))
}

/// Directly, or within a loop that gcc has made to choose among the inner loop's versions.
fn is_inside(case: &Case, asm: &Loop) -> bool {
    let holds = |outer: &Loop, inner: &Loop| {
        inner.within.is_some() && inner.within == outer.asm_id && inner.module == outer.module
    };
    let mut between = case.run.loops.iter().filter(|it| holds(case.hot, it));
    holds(case.hot, asm) || between.any(|it| it.line == case.hot.line && holds(it, asm))
}

fn is_never_run(asm: &Loop, chances: f64) -> bool {
    asm.entries.get().is_some_and(|it| it <= 0.001 * chances)
}

/// Whether most of the outer loop's own time is on the lines of the inner one.
fn holds_most_time(outer: &Loop, inner: &Loop) -> bool {
    let Some(region) = inner.regions.first().filter(|_| inner.file == outer.file) else {
        return false;
    };
    let mut inside_s = 0.0;
    let mut placed_s = 0.0;
    for timed in &outer.lines {
        let Some(line) = timed.line else { continue };
        placed_s += timed.wall_time_s;
        if (region.first..=region.last).contains(&line) {
            inside_s += timed.wall_time_s;
        }
    }
    inside_s > placed_s / 2.0
}
