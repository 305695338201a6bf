//! The repetitions of a stability experiment as one run with samples.

use super::{RawRun, experiment::LoopKey, facts};
use crate::{
    import::{
        ImportError,
        limits::{Limit, Tally},
    },
    model::{Function, Loop, timing::median},
};
use std::collections::BTreeMap;

/// What a repetition did not sample took no measurable time in it.
pub fn fold(path: &str, repetitions: &[RawRun]) -> Result<RawRun, ImportError> {
    let mut loops = BTreeMap::new();
    let mut functions = BTreeMap::new();
    let mut tally = Tally::default();
    for (index, raw) in repetitions.iter().enumerate() {
        for asm in &raw.run.loops {
            let all = loops.entry(LoopKey::of(asm));
            all.or_insert_with(|| blanks(repetitions, &mut tally))[index] = Some(asm);
            tally.check(path)?;
        }
        for function in &raw.run.functions {
            let all = functions.entry((&function.module, &function.name));
            all.or_insert_with(|| blanks(repetitions, &mut tally))[index] = Some(function);
            tally.check(path)?;
        }
    }
    // Empty unless every repetition states it.
    let stated = |names| {
        let values = repetitions.iter().map(|raw| raw.facts.number(names));
        values.collect::<Option<Vec<f64>>>().unwrap_or_default()
    };
    let mut folded = RawRun::named("run_0");
    folded.facts = repetitions[0].facts.clone();
    let run = &mut folded.run;
    run.samples_s = stated(facts::TOTAL_TIME);
    run.wall_time_s = median(&run.samples_s);
    run.profiled_time_s =
        median(&stated(facts::PROFILED_TIME)).or_else(|| derived_profiled_time(repetitions));
    run.loops = loops.values().filter_map(|all| fold_loop(all)).collect();
    let coverage = |asm: &Loop| asm.coverage_pct.unwrap_or(0.0);
    run.loops
        .sort_by(|a, b| coverage(b).total_cmp(&coverage(a)));
    run.functions = functions
        .values()
        .filter_map(|all| fold_function(all))
        .collect();
    Ok(folded)
}

/// Room for one loop or function in every repetition.
fn blanks<'a, T>(repetitions: &[RawRun], tally: &mut Tally) -> Vec<Option<&'a T>> {
    tally.add(Limit::Samples, repetitions.len());
    vec![None; repetitions.len()]
}

/// Worked out for each repetition apart, since the medians of time and of coverage come from
/// different ones.
fn derived_profiled_time(repetitions: &[RawRun]) -> Option<f64> {
    let derived = |raw: &RawRun| {
        let mut run = raw.run.clone();
        run.derive_times();
        run.profiled_time_s
    };
    median(&repetitions.iter().filter_map(derived).collect::<Vec<_>>())
}

/// Empty where the files lack the figure.
fn samples<T>(all: &[Option<&T>], field: fn(&T) -> Option<f64>) -> Vec<f64> {
    all.iter()
        .map(|item| item.map_or(Some(0.0), field))
        .collect::<Option<_>>()
        .unwrap_or_default()
}

fn fold_loop(all: &[Option<&Loop>]) -> Option<Loop> {
    let middle = |field| median(&samples(all, field));
    Some(Loop {
        samples_s: samples(all, |asm| asm.wall_time_s),
        wall_time_s: middle(|asm| asm.wall_time_s),
        max_time_s: middle(|asm| asm.max_time_s),
        mean_time_s: middle(|asm| asm.mean_time_s),
        coverage_pct: middle(|asm| asm.coverage_pct),
        ..(*all.iter().flatten().next()?).clone()
    })
}

fn fold_function(all: &[Option<&Function>]) -> Option<Function> {
    let middle = |field| median(&samples(all, field));
    Some(Function {
        wall_time_s: middle(|function| function.wall_time_s),
        max_time_s: middle(|function| function.max_time_s),
        coverage_pct: middle(|function| function.coverage_pct),
        ..(*all.iter().flatten().next()?).clone()
    })
}
