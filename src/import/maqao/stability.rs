//! The repetitions of a stability experiment as one run with samples.

use super::{RawRun, experiment::key, facts};
use crate::model::{Function, Loop, timing::median};
use std::collections::BTreeMap;

/// What a repetition did not sample took no measurable time in it.
pub fn fold(repetitions: Vec<RawRun>) -> RawRun {
    let count = repetitions.len();
    let mut loops: BTreeMap<_, Vec<Option<&Loop>>> = BTreeMap::new();
    let mut functions: BTreeMap<_, Vec<Option<&Function>>> = BTreeMap::new();
    for (index, raw) in repetitions.iter().enumerate() {
        raw.run.loops.iter().for_each(|asm| {
            loops.entry(key(asm)).or_insert_with(|| vec![None; count])[index] = Some(asm)
        });
        for function in &raw.run.functions {
            functions
                .entry((&function.module, &function.name))
                .or_insert_with(|| vec![None; count])[index] = Some(function);
        }
    }
    let stated = |names| {
        repetitions
            .iter()
            .map(|raw| raw.facts.number(names))
            .collect::<Option<Vec<f64>>>()
            .unwrap_or_default()
    };
    let mut folded = RawRun {
        facts: repetitions[0].facts.clone(),
        ..RawRun::default()
    };
    folded.run.name = "run_0".into();
    folded.run.samples_s = stated(facts::TOTAL_TIME);
    folded.run.wall_time_s = median(&folded.run.samples_s);
    // Medians of time and of coverage come from different repetitions, so their quotient is no profiled time.
    let derived = |raw: &RawRun| {
        let mut run = raw.run.clone();
        run.derive_times();
        run.profiled_time_s
    };
    let by_loops = || median(&repetitions.iter().filter_map(derived).collect::<Vec<_>>());
    folded.run.profiled_time_s = median(&stated(facts::PROFILED_TIME)).or_else(by_loops);
    folded.run.loops = loops.values().filter_map(|all| fold_loop(all)).collect();
    folded.run.loops.sort_by(|a, b| {
        b.coverage_pct
            .unwrap_or(0.0)
            .total_cmp(&a.coverage_pct.unwrap_or(0.0))
    });
    let fold_function = |all: &Vec<Option<&Function>>| {
        let middle = |field| median(&samples(all, field));
        let wall_time_s = middle(|it| it.wall_time_s);
        let max_time_s = middle(|it| it.max_time_s);
        let coverage_pct = middle(|it| it.coverage_pct);
        Some(Function {
            wall_time_s,
            max_time_s,
            coverage_pct,
            ..(*all.iter().flatten().next()?).clone()
        })
    };
    folded.run.functions = functions.values().filter_map(fold_function).collect();
    folded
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
