//! Says what a profile lacks, and where its figures need care.

use super::{Activity, SampledRepeat, median, modules::SampledModule};
use crate::{
    binary::{Recording, processor, replay::DISTINCT_THREADS},
    model::{Warning, WarningKind},
};

/// With fewer in a repeat, even a loop with half of the time is off by 10%.
const FEW_SAMPLES: f64 = 100.0;
/// Below this share of the threads, idleness shapes the figures.
const MOSTLY_BUSY: f64 = 0.8;
/// The share of the time without source lines that is worth a warning, in the user's code.
const NOTABLE_PCT: f64 = 5.0;
/// The same in the system's libraries.
const NOTABLE_SYSTEM_PCT: f64 = 50.0;

pub fn of_sampling(repeats: &[SampledRepeat], activities: &[Activity]) -> Vec<Warning> {
    if activities.iter().all(|activity| activity.samples == 0) {
        return vec![WarningKind::Sampling.saying(
            "No samples were taken, so there are no loops: the program ran too briefly in user \
             space.",
        )];
    }
    let recordings = Vec::from_iter(repeats.iter().map(|repeat| repeat.recording));
    let warnings = [
        lost_samples(&recordings),
        throttling(&recordings),
        merged_threads(&recordings),
        few_samples(activities),
        idle_threads(activities),
    ];
    warnings.into_iter().flatten().collect()
}

fn lost_samples(recordings: &[&Recording]) -> Option<Warning> {
    let lost: u64 = recordings.iter().map(|recording| recording.lost).sum();
    (lost > 0).then(|| {
        WarningKind::Sampling.saying(format!(
            "At least {lost} samples were lost, so the times of loops are too low."
        ))
    })
}

fn throttling(recordings: &[&Recording]) -> Option<Warning> {
    let is_throttled = recordings.iter().any(|recording| recording.throttled);
    is_throttled.then(|| {
        WarningKind::Sampling.saying(
            "The kernel throttled sampling (kernel.perf_event_max_sample_rate), so the times of \
             loops are too low.",
        )
    })
}

fn merged_threads(recordings: &[&Recording]) -> Option<Warning> {
    let are_merged = recordings.iter().any(|it| it.has_merged_threads);
    are_merged.then(|| {
        WarningKind::Sampling.saying(format!(
            "More than {DISTINCT_THREADS} threads ran, and each later one is counted with one \
             that had ended. That affects the loops' numbers of threads and their max and mean \
             times, but not their coverage or time w.r.t. wall time."
        ))
    })
}

fn few_samples(activities: &[Activity]) -> Option<Warning> {
    let samples = median(activities.iter().map(|activity| activity.samples as f64))?;
    (samples < FEW_SAMPLES).then(|| {
        let plural = if samples.round_ties_even() == 1.0 {
            ""
        } else {
            "s"
        };
        WarningKind::Sampling.saying(format!(
            "A repeat holds only {samples:.0} sample{plural}, so the times of loops are rough."
        ))
    })
}

fn idle_threads(activities: &[Activity]) -> Option<Warning> {
    let evenness = median(activities.iter().map(|activity| activity.evenness))?;
    (evenness < MOSTLY_BUSY).then(|| {
        WarningKind::Idle.saying(format!(
            "On average only {:.0}% of the threads were running. Time w.r.t. wall time then \
             overstates parallel loops and understates serial ones; max time over threads does \
             not.",
            100.0 * evenness
        ))
    })
}

pub fn of_module(module: &SampledModule, without_lines_pct: f64) -> Option<Warning> {
    let name = module.name()?;
    let text = match module.opened.as_ref()? {
        Err(error) => format!(
            "{} could not be read ({error}), so its functions and loops are missing.",
            module.module?.path.display()
        ),
        Ok(binary) if binary.can_be_decoded() => {
            let cure = cure_for_missing_lines(module, without_lines_pct)?;
            format!(
                "{without_lines_pct:.0}% of the time is in code of {name} without debug \
                 information, whose loops have no source lines; {cure}."
            )
        }
        Ok(_) if module.is_system() => return None,
        Ok(_) => format!(
            "{name} is not {} code, so it has functions but no loops or vector metrics.",
            processor::DECODED
        ),
    };
    Some(WarningKind::UnreadCode.saying(text))
}

/// `None` where too little time is concerned.
fn cure_for_missing_lines(module: &SampledModule, without_lines_pct: f64) -> Option<&'static str> {
    if module
        .name()
        .is_some_and(|name| crate::model::symbols::is_runtime(&name))
    {
        let cause = "it is a runtime, in which threads and ranks spin while they wait";
        (without_lines_pct >= NOTABLE_SYSTEM_PCT).then_some(cause)
    } else if module.is_system() {
        (without_lines_pct >= NOTABLE_SYSTEM_PCT).then_some("install its debug symbols")
    } else {
        (without_lines_pct >= NOTABLE_PCT).then_some("build it with -g and do not strip it")
    }
}
