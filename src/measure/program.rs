//! The executions of any program, as one run.

use super::{launchers::Sighting, memory::Placement, sampling::Unavailable, usage};
use crate::{
    binary::{Counts, Profile, Recording, SampledRepeat},
    model::{
        Ending, Run, WarningKind,
        check::MAX_LABEL_CHARS,
        figures::{listed, shortened},
        labels,
        node::Inventory,
        timing::median,
        usage::Usage,
    },
    remarks::Remarks,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

pub struct Execution {
    pub elapsed_s: f64,
    pub ending: Ending,
    pub usage: Usage,
    pub recording: Result<Recording, Unavailable>,
    /// Where its memory was bound.
    pub placement: Option<Placement>,
    pub sighting: Sighting,
}

/// Gives a run all that its executions show, and returns the executable that did most of the work.
/// The executions must have ended alike.
pub fn fill<'a>(
    run: &mut Run,
    executions: &'a [Execution],
    counts: Option<&Counts>,
    hardware: &Inventory,
) -> Option<&'a Path> {
    let executions = of_one_build(run, executions);
    run.samples_s = executions
        .iter()
        .map(|execution| execution.elapsed_s)
        .collect();
    run.wall_time_s = median(&run.samples_s);
    run.time_resolution_s = Some(0.0);
    run.ending = executions.last().map(|execution| execution.ending);
    run.measured_at = Some(format!("{:.0}", jiff::Timestamp::now()));
    if let Some(why) = executions
        .iter()
        .find_map(|it| it.sighting.elsewhere.as_ref())
    {
        run.warn(WarningKind::Ranks.saying(format!(
            "Only the total time is known, since {why}. Put looplens after the launcher, as in \
             `srun looplens profile --output profile/ -- ./app`."
        )));
        return None;
    }
    label(run, labels::CPU, &hardware.cpu);
    let placement = executions
        .iter()
        .find_map(|execution| execution.placement.as_ref());
    if let Some(placement) = placement {
        label(run, labels::PLACEMENT, &placement.to_string());
        if let Some(warning) = placement.warning() {
            run.warn(WarningKind::Placement.saying(warning));
        }
    }
    let repeats: Result<Vec<_>, _> = executions.iter().map(|it| it.sampled()).collect();
    match repeats {
        Ok(repeats) => add_profile(run, &repeats, counts, hardware),
        Err(why) => run.warn(why.warning()),
    }
    usage::fill(run, &executions);
    if let Some(warning) = usage::warning(run) {
        run.warn(warning);
    }
    executions.first()?.program()
}

/// Those that a profile is made of. `None` if they were not sampled.
pub fn sampled_repeats(executions: &[Execution]) -> Option<Vec<SampledRepeat<'_>>> {
    if executions.iter().any(|it| it.sighting.elsewhere.is_some()) {
        return None;
    }
    let kept = of_one_build(&mut Run::default(), executions);
    kept.into_iter().map(|it| it.sampled().ok()).collect()
}

/// For a run that `fill` has given its loops.
pub(crate) fn add_remarks(run: &mut Run, executions: &[Execution], remarks: &Remarks) {
    let recording = executions.first().and_then(|it| it.recording.as_ref().ok());
    if let Some(recording) = recording {
        remarks.attach(run, &recording.modules);
    }
}

/// Leaves out those that ran other binaries than the first did.
fn of_one_build<'a>(run: &mut Run, executions: &'a [Execution]) -> Vec<&'a Execution> {
    let mut kept = Vec::from_iter(executions.first());
    let mut left_out: BTreeMap<&Path, Vec<String>> = BTreeMap::new();
    for (index, execution) in executions.iter().enumerate().skip(1) {
        if let (Ok(first), Ok(own)) = (&executions[0].recording, &execution.recording)
            && let Some(binary) = own.replacement_since(first)
        {
            let numbers = left_out.entry(&binary.path).or_default();
            numbers.push((index + 1).to_string());
        } else {
            kept.push(execution);
        }
    }
    for (path, numbers) in left_out {
        let which = match &numbers[..] {
            [only] => format!("Repeat {only} is left out: it"),
            _ => format!("Repeats {} are left out: they", listed(numbers)),
        };
        run.warn(WarningKind::RepeatLeftOut.saying(format!(
            "{which} ran a build of {} that the first repeat did not.",
            path.display()
        )));
    }
    kept
}

impl Execution {
    fn sampled(&self) -> Result<SampledRepeat<'_>, &Unavailable> {
        Ok(SampledRepeat::whole(
            self.recording.as_ref()?,
            self.elapsed_s,
        ))
    }

    fn program(&self) -> Option<&Path> {
        Some(&self.recording.as_ref().ok()?.program()?.path)
    }
}

fn add_profile(
    run: &mut Run,
    repeats: &[SampledRepeat],
    counts: Option<&Counts>,
    hardware: &Inventory,
) {
    let mut profile = Profile::counted(repeats, counts, hardware.vector_bits);
    super::cycles::add_for_this_machine(&mut profile.loops, &profile.listings);
    if let Some(producer) = &profile.producer {
        producer.label(run);
    }
    profile.fill(run);
    if let Some(threads) = agreed(repeats, Recording::threads) {
        label(run, labels::THREADS, &threads.to_string());
    }
    if let Some(ranks) = agreed(repeats, Recording::ranks) {
        label(run, labels::RANKS, &ranks.to_string());
    }
}

/// A count above 0 that all repeats have.
fn agreed(repeats: &[SampledRepeat], count: fn(&Recording) -> usize) -> Option<usize> {
    let counts = BTreeSet::from_iter(repeats.iter().map(|repeat| count(repeat.recording)));
    counts
        .first()
        .copied()
        .filter(|count| *count > 0 && counts.len() == 1)
}

fn label(run: &mut Run, key: &str, value: &str) {
    run.labels
        .insert(key.to_owned(), shortened(value, MAX_LABEL_CHARS / 2));
}
