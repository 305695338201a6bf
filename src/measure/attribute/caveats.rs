//! Says what a profile lacks, and where its figures need care.

use super::{Activity, Repeat, median, sites::Module};

/// With fewer in a repeat, even a loop with half of the time is off by 10%.
const FEW_SAMPLES: f64 = 100.0;
/// Below this share of the wall time, or of the threads, idleness shapes the figures.
const MOSTLY_BUSY: f64 = 0.8;
/// The share without source lines that is worth a word: in the user's code, and in the system's libraries.
const NOTABLE_PCT: f64 = 5.0;
const NOTABLE_SYSTEM_PCT: f64 = 50.0;

pub fn of_sampling(repeats: &[Repeat], activities: &[Activity]) -> Vec<String> {
    if activities.iter().all(|activity| activity.samples == 0) {
        return vec!["No samples were taken, so there are no loops: the program ran too briefly in user space.".into()];
    }
    let mut recordings: Vec<_> = repeats.iter().map(|repeat| repeat.recording).collect();
    recordings.sort_by_key(|recording| std::ptr::from_ref(*recording));
    recordings.dedup_by_key(|recording| std::ptr::from_ref(*recording));
    let lost: u64 = recordings.iter().map(|recording| recording.lost).sum();
    let samples = median(activities.iter().map(|activity| activity.samples as f64));
    let busy = median(
        repeats
            .iter()
            .zip(activities)
            .map(|(repeat, activity)| activity.profiled_s / repeat.elapsed_s),
    );
    let evenness = median(activities.iter().map(|activity| activity.evenness));

    let mut warnings = Vec::new();
    if lost > 0 {
        warnings.push(format!(
            "At least {lost} samples were lost, so the times of loops are too low."
        ));
    }
    if recordings.iter().any(|recording| recording.throttled) {
        warnings.push(
            "The kernel throttled sampling (kernel.perf_event_max_sample_rate), so the times of loops are too low."
                .into(),
        );
    }
    if samples < FEW_SAMPLES {
        warnings.push(format!(
            "A repeat holds only {samples:.0} samples, so the times of loops are rough."
        ));
    }
    if samples >= FEW_SAMPLES && busy < MOSTLY_BUSY {
        warnings.push(format!(
            "The profile covers {:.0}% of the wall time. For the rest, the program was in the kernel, asleep or waiting \
             for a CPU.",
            100.0 * busy
        ));
    }
    if evenness < MOSTLY_BUSY {
        warnings.push(format!(
            "On average only {:.0}% of the threads were running. Time w.r.t. wall time then overstates parallel loops \
             and understates serial ones; max time over threads does not.",
            100.0 * evenness
        ));
    }
    warnings
}

pub fn of_module(module: &Module, without_lines_pct: f64) -> Option<String> {
    let path = module.path?;
    let name = module.name()?;
    let is_system = module.is_system();
    let (notable_pct, cure) = match is_system {
        true => (NOTABLE_SYSTEM_PCT, "install its debug symbols"),
        false => (NOTABLE_PCT, "build it with -g and do not strip it"),
    };
    match module.binary.as_ref()? {
        Err(error) => Some(format!("{} could not be read ({error}), so its functions and loops are missing.", path.display())),
        Ok(binary) if !binary.is_x86_64() => {
            (!is_system).then(|| format!("{name} is not x86-64 code, so it has functions but no loops or vector metrics."))
        }
        Ok(_) => (without_lines_pct >= notable_pct).then(|| {
            format!(
                "{without_lines_pct:.0}% of the time is in code of {name} without debug information, whose loops have no \
                 source lines; {cure}."
            )
        }),
    }
}
