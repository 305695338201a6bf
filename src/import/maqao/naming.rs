//! Gives MAQAO's runs names that tell them apart.

use super::{Experiment, RawRun, setup};
use crate::{import::patterns::patterns, model::Run};
use std::collections::HashMap;

/// How many folders above an experiment may go into its name.
const DEEPEST: usize = 6;
const UNTELLING: [&str; 7] = ["", ".", "..", "RESULTS", "shared", "upload", "pasted text"];

patterns! {
    DEFAULT_NAME = r"^run_\d+$";
}

/// Each run gets the shortest of its possible names that no other run could have.
pub fn finish(experiments: Vec<Experiment>) -> Vec<Run> {
    let mut choices: Vec<Vec<String>> = Vec::new();
    for experiment in &experiments {
        choices.extend(
            experiment
                .runs
                .iter()
                .map(|raw| possible_names(experiment, raw)),
        );
    }
    let mut takers: HashMap<&String, usize> = HashMap::new();
    for name in choices.iter().flatten() {
        *takers.entry(name).or_default() += 1;
    }
    let raw_runs = experiments
        .into_iter()
        .flat_map(|experiment| experiment.runs);
    let mut runs = Vec::new();
    for (mut raw, own) in raw_runs.zip(&choices) {
        raw.run.name = match own.iter().find(|name| takers[name] == 1) {
            Some(name) => name.clone(),
            None => format!("{} #{}", own[0], runs.len() + 1),
        };
        runs.push(setup::describe(raw));
    }
    runs
}

/// Ever longer ends of the run's path, the shortest first.
fn possible_names(experiment: &Experiment, raw: &RawRun) -> Vec<String> {
    let own = telling_parts(&raw.run.name);
    let mut path = telling_parts(experiment.root);
    let is_default = DEFAULT_NAME.is_match(&raw.run.name) || own.is_empty();
    let is_one_of_several = experiment.runs.len() > 1;
    if path.is_empty() && is_default {
        let module = raw.run.loops.first().and_then(|asm| asm.module.as_deref());
        path.push(module.unwrap_or("MAQAO run"));
    }
    // A name that the user chose can stand alone, except within a sweep, where it only tells the
    // steps apart.
    let names_a_step = raw.is_one_of_a_sweep && !path.is_empty() && !raw.run.name.contains('/');
    let needs_folder = names_a_step || (is_default && is_one_of_several);
    let fewest = if needs_folder { 2 } else { 1 };
    if !is_default || is_one_of_several {
        path.extend(own);
    }
    (fewest.min(path.len())..=path.len().min(DEEPEST))
        .map(|count| path[path.len() - count..].join("/"))
        .collect()
}

fn telling_parts(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|part| !UNTELLING.contains(part))
        .map(|part| part.trim_end_matches("_one_html"))
        .collect()
}
