//! The time outside loops, by module and function.

use super::profile::Profile;
use crate::model::{
    Function,
    symbols::{library, source_function},
    timing::significant,
};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

const THE_PROGRAM: &str = "the program";

/// A library, or the executable under whatever name each run has it.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct OutsideModule {
    pub module: String,
    /// One for each run. `null` where the run lists no function here, or cannot tell a function's loops from its rest.
    pub times_s: Vec<Option<f64>>,
    pub functions: Vec<OutsideFunction>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct OutsideFunction {
    pub function: String,
    pub times_s: Vec<Option<f64>>,
}

type Key<'a> = (&'a str, &'a str);

fn key<'a>(module: Option<&'a str>, function: &'a str) -> Key<'a> {
    (
        module.and_then(library).unwrap_or(THE_PROGRAM),
        source_function(function),
    )
}

/// The largest first.
pub fn split(profiles: &[Profile]) -> Vec<OutsideModule> {
    let mut table: BTreeMap<&str, BTreeMap<&str, Vec<Option<f64>>>> = BTreeMap::new();
    for (run, profile) in profiles.iter().enumerate() {
        for ((module, function), time) in outside_loops(profile) {
            table
                .entry(module)
                .or_default()
                .entry(function)
                .or_insert_with(|| vec![None; profiles.len()])[run] = Some(time);
        }
    }
    let largest = |times: &[Option<f64>]| times.iter().flatten().copied().fold(0.0, f64::max);
    let module = |(module, functions): (&str, BTreeMap<&str, Vec<Option<f64>>>)| {
        let sum = |run: usize| {
            functions
                .values()
                .filter_map(|times| times[run])
                .reduce(|a, b| a + b)
                .map(|sum| significant(sum, 6))
        };
        let times_s = (0..profiles.len()).map(sum).collect();
        let functions = functions
            .into_iter()
            .map(|(name, times_s)| OutsideFunction {
                function: name.to_owned(),
                times_s,
            });
        let mut functions: Vec<_> = functions
            .filter(|function| largest(&function.times_s) > 0.0)
            .collect();
        functions.sort_by(|a, b| largest(&b.times_s).total_cmp(&largest(&a.times_s)));
        OutsideModule {
            module: module.to_owned(),
            times_s,
            functions,
        }
    };
    let mut modules: Vec<_> = table
        .into_iter()
        .map(module)
        .filter(|module| !module.functions.is_empty())
        .collect();
    modules.sort_by(|a, b| largest(&b.times_s).total_cmp(&largest(&a.times_s)));
    modules
}

/// Each function's time less that of its listed loops.
fn outside_loops<'a>(profile: &Profile<'a>) -> HashMap<Key<'a>, f64> {
    let run = profile.run;
    let mut times: HashMap<Key, f64> = HashMap::new();
    if run.functions.is_empty() {
        return times;
    }
    let time = |function: &Function| {
        function
            .wall_time_s
            .or_else(|| Some(function.coverage_pct? / 100.0 * run.profiled_time_s?))
    };
    for function in &run.functions {
        if let Some(time) = time(function) {
            *times
                .entry(key(function.module.as_deref(), &function.name))
                .or_default() += time;
        }
    }
    let mut homeless_s = 0.0;
    for asm in &run.loops {
        let home = asm
            .function
            .as_deref()
            .and_then(|function| times.get_mut(&key(asm.module.as_deref(), function)));
        *home.unwrap_or(&mut homeless_s) -= profile.time(asm).unwrap_or(0.0);
    }
    // Loops of no known function could lie in any that is long enough to hold them, so none can be stood behind.
    let total: f64 = run.functions.iter().filter_map(time).sum();
    if -homeless_s > NEGLIGIBLE * total {
        times.clear();
    }
    // What is left of a function that is all loops is rounding.
    times.values_mut().for_each(|time| {
        *time = if *time > total * 1e-6 {
            significant(*time, 6)
        } else {
            0.0
        }
    });
    times
}

const NEGLIGIBLE: f64 = 0.02;
