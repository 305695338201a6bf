//! The time outside loops, by module and function.

use super::studied_run::StudiedRun;
use crate::model::{Function, function_names, symbols::library, timing::significant};
use serde::Serialize;
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

const THE_PROGRAM: &str = "the program";
/// The share of a run that may lie in loops of no known function.
const NEGLIGIBLE: f64 = 0.02;
/// Each function has a time for each run, so with many runs only each run's longest are listed.
const MOST_TIMES: usize = 200_000;

/// A library, or the executable under whatever name each run has it.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct OutsideModule {
    pub module: String,
    /// One for each run. `null` where the run lists no function here, or cannot tell a function's
    /// loops from its rest.
    pub times_s: Vec<Option<f64>>,
    /// The longest first. Among very many, the shortest are left out here and kept in `times_s`.
    pub functions: Vec<OutsideFunction>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct OutsideFunction {
    pub function: String,
    pub times_s: Vec<Option<f64>>,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Key<'a> {
    module: &'a str,
    function: Cow<'a, str>,
}

impl<'a> Key<'a> {
    fn new(module: Option<&'a str>, symbol: &'a str) -> Self {
        Self {
            module: module.and_then(library).unwrap_or(THE_PROGRAM),
            function: function_names::plain(symbol),
        }
    }
}

fn longest(times_s: &[Option<f64>]) -> f64 {
    times_s.iter().flatten().copied().fold(0.0, f64::max)
}

/// The largest first.
pub fn split(runs: &[StudiedRun]) -> Vec<OutsideModule> {
    let by_run: Vec<HashMap<Key, f64>> = runs.iter().map(outside_loops).collect();
    let mut longest_s: HashMap<&Key, f64> = HashMap::new();
    for (key, time_s) in by_run.iter().flatten().filter(|(_, time_s)| **time_s > 0.0) {
        longest_s
            .entry(key)
            .and_modify(|known| *known = known.max(*time_s))
            .or_insert(*time_s);
    }
    let mut listed = Vec::from_iter(longest_s);
    listed.sort_by(|(a, a_s), (b, b_s)| b_s.total_cmp(a_s).then(a.cmp(b)));
    listed.truncate(MOST_TIMES / runs.len().max(1));

    let mut modules: BTreeMap<&str, OutsideModule> = BTreeMap::new();
    for (key, _) in listed {
        let module = modules.entry(key.module).or_insert_with(|| OutsideModule {
            module: key.module.to_owned(),
            times_s: vec![None; runs.len()],
            functions: Vec::new(),
        });
        let times_s = by_run.iter().map(|times| times.get(key).copied()).collect();
        module.functions.push(OutsideFunction {
            function: key.function.to_string(),
            times_s,
        });
    }
    for (run, times) in by_run.iter().enumerate() {
        for (key, time_s) in times {
            if let Some(module) = modules.get_mut(key.module) {
                *module.times_s[run].get_or_insert(0.0) += time_s;
            }
        }
    }
    let mut modules = Vec::from_iter(modules.into_values());
    for time_s in modules
        .iter_mut()
        .flat_map(|module| module.times_s.iter_mut().flatten())
    {
        *time_s = significant(*time_s, 6);
    }
    modules.sort_by(|a, b| longest(&b.times_s).total_cmp(&longest(&a.times_s)));
    modules
}

/// Each function's time less that of its listed loops.
fn outside_loops<'a>(studied: &StudiedRun<'a>) -> HashMap<Key<'a>, f64> {
    let run = studied.run;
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
                .entry(Key::new(function.module.as_deref(), &function.name))
                .or_default() += time;
        }
    }
    let mut in_no_function_s = 0.0;
    for asm in &run.loops {
        // Over repeats a function's time is a mean, and a loop's a median. Its coverage is a mean.
        let has_repeats = asm.samples_s.len() > 1;
        let mean_s = studied.totals.time_by_coverage(asm).filter(|_| has_repeats);
        let time_s = mean_s.or(studied.totals.time(asm)).unwrap_or(0.0);
        let symbol = asm.lies_in().map(String::as_str);
        match symbol.and_then(|symbol| times.get_mut(&Key::new(asm.module.as_deref(), symbol))) {
            Some(function_s) => *function_s -= time_s,
            None => in_no_function_s += time_s,
        }
    }
    // Such loops could lie in any function that is long enough, so no function's time is sure.
    let total: f64 = run.functions.iter().filter_map(time).sum();
    if in_no_function_s > NEGLIGIBLE * total {
        times.clear();
    }
    for time in times.values_mut() {
        // What is left of a function that is all loops is rounding.
        *time = if *time > total * 1e-6 {
            significant(*time, 6)
        } else {
            0.0
        };
    }
    times
}
