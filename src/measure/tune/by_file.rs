//! How much more it would give if each file had flags of its own.
//!
//! The search's times only nominate builds. The estimate comes from their fresh repeats.

use super::{
    lab::Timed,
    proof::whole_run,
    trials::{BASELINE, Trials},
};
use crate::{
    measure::workload::SAMPLING_PERIOD,
    model::{
        statistics::{self, Timing},
        timing::{median, significant},
        tuning::{ChoiceByFile, FileChoice},
    },
};

/// Of the whole run. A file's smaller saving is not worth flags of its own.
const LEAST_SAVING: f64 = 0.02;
const MOST_SPECIALISTS: usize = 2;

/// The trials in which some file seemed much faster than in the finalist.
pub fn specialists(trials: &Trials, finalist: usize) -> Vec<usize> {
    let mut found: Vec<(usize, f64)> = Vec::new();
    let files = trials.by_file_s(finalist);
    let least_s = LEAST_SAVING * trials.time_s(finalist).unwrap_or(0.0);
    if files.values().filter(|time_s| **time_s > least_s).count() < 2 {
        return Vec::new();
    }
    for (file, own_s) in files {
        let rivals = (0..trials.tuning.trials.len()).filter(|it| can_mix(trials, *it, finalist));
        let savings = rivals.filter_map(|it| Some((it, own_s - trials.by_file_s(it).get(file)?)));
        let best = savings.max_by(|a, b| a.1.total_cmp(&b.1));
        // The fastest of many single runs is ahead by about so much by chance.
        let chance_s = 2.0 * trials.noise() * own_s;
        found.extend(best.filter(|(_, saving_s)| *saving_s > least_s + chance_s));
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut chosen = Vec::new();
    for trial in found.into_iter().map(|(trial, _)| trials.original(trial)) {
        if trial != BASELINE && !chosen.contains(&trial) && chosen.len() < MOST_SPECIALISTS {
            chosen.push(trial);
        }
    }
    chosen
}

/// Objects of two compilers need not link together.
fn can_mix(trials: &Trials, trial: usize, chosen: usize) -> bool {
    !trials.has_failed(trial)
        && trials.candidate(trial).compiler == trials.candidate(chosen).compiler
}

/// `fresh` has the repeats of each of `builds`, and `chosen` is an index into both.
pub fn estimate(
    trials: &Trials,
    builds: &[usize],
    fresh: &[Vec<Timed>],
    chosen: usize,
) -> Option<ChoiceByFile> {
    let own = &fresh[chosen];
    let total_s = median(&Vec::from_iter(own.iter().map(|it| it.time_s)))?;
    let mut files = Vec::new();
    for file in own.first()?.by_file_s.keys() {
        let others = builds.iter().zip(fresh);
        let others = others.filter(|(trial, _)| can_mix(trials, **trial, builds[chosen]));
        let choices = others.filter_map(|(trial, other)| {
            Some(FileChoice {
                file: file.clone(),
                flags: trials.candidate(*trial).flags.clone(),
                saving_s: significant(clear_saving_s(file, own, other, total_s)?, 3),
            })
        });
        let best = choices.max_by(|a, b| a.saving_s.total_cmp(&b.saving_s));
        files.extend(best.filter(|it| it.saving_s >= LEAST_SAVING * total_s));
    }
    files.sort_by(|a, b| b.saving_s.total_cmp(&a.saving_s));
    let saving_s: f64 = files.iter().map(|it| it.saving_s).sum();
    let is_wider_choice = files.len() < own.first()?.by_file_s.len() || files.len() > 1;
    (saving_s > 0.0 && saving_s < total_s && is_wider_choice).then(|| ChoiceByFile {
        further_speedup: significant(total_s / (total_s - saving_s), 4),
        files,
    })
}

/// Less what has grown outside all files, since the time may only have moved into a library.
fn clear_saving_s(file: &str, own: &[Timed], other: &[Timed], total_s: f64) -> Option<f64> {
    let in_file = |repeats: &[Timed]| -> Option<Vec<f64>> {
        let times = repeats.iter().map(|it| it.by_file_s.get(file).copied());
        times.collect()
    };
    let [own_s, other_s] = [in_file(own)?, in_file(other)?];
    let [before, after] = [&own_s, &other_s].map(|samples_s| {
        let timing = whole_run(samples_s);
        Timing {
            share: timing.time_s / total_s,
            sample_period_s: Some(SAMPLING_PERIOD.as_secs_f64()),
            ..timing
        }
    });
    let outside_s = |repeats: &[Timed]| {
        let rest = |it: &Timed| it.time_s - it.by_file_s.values().sum::<f64>();
        median(&Vec::from_iter(repeats.iter().map(rest)))
    };
    let grown_s = (outside_s(other)? - outside_s(own)?).max(0.0);
    let is_clear = statistics::ratio(before, after, true).is_gain();
    is_clear.then_some(before.time_s - after.time_s - grown_s)
}
