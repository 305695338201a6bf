//! The executions of any program, as one run.

use super::{
    attribute::{Repeat, attribute},
    memory::Placement,
    sampling::{Recording, Sample, Unavailable},
};
use crate::binary::{Binary, Producer};
use crate::model::{
    Run, check::MAX_LABEL_CHARS, figures::shortened, labels, node::Inventory, timing::median,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// A thread with less than this share of the busiest one's samples is a runtime's helper.
const WORKING_SHARE: f64 = 0.02;

pub struct Execution {
    pub elapsed_s: f64,
    pub recording: Result<Recording, Unavailable>,
    /// Where its memory was bound.
    pub placement: Option<Placement>,
}

/// The run, still without a name, and the executable that did most of its work. The binaries must still exist.
pub fn run_of(executions: &[Execution], hardware: &Inventory) -> (Run, Option<PathBuf>) {
    let samples_s = Vec::from_iter(executions.iter().map(|execution| execution.elapsed_s));
    let mut run = Run {
        wall_time_s: median(&samples_s),
        time_resolution_s: Some(0.0),
        samples_s,
        measured_at: Some(format!("{:.0}", jiff::Timestamp::now())),
        ..Run::default()
    };
    let placement = executions
        .iter()
        .find_map(|execution| execution.placement.as_ref());
    run.warnings.extend(placement.and_then(Placement::warning));
    let mut known = vec![
        (labels::CPU, Some(hardware.cpu.clone())),
        (labels::PLACEMENT, placement.map(Placement::to_string)),
    ];
    let repeats = executions.iter().map(
        |Execution {
             elapsed_s,
             recording,
             ..
         }| {
            recording.as_ref().map(|recording| Repeat {
                recording,
                window_ns: None,
                calls: 1,
                elapsed_s: *elapsed_s,
            })
        },
    );
    let mut program = None;
    match repeats.collect::<Result<Vec<_>, _>>() {
        Err(why) => run
            .warnings
            .push(format!("The run has times but no loops: {why}")),
        Ok(repeats) => {
            let profile = attribute(&repeats, hardware.vector_bits);
            run.loops = profile.loops;
            run.functions = profile.functions;
            run.profiled_time_s = profile.profiled_time_s;
            run.warnings.extend(profile.warnings);
            program = repeats
                .first()
                .and_then(|repeat| executable(repeat.recording));
            if let Some(producer) = profile
                .producer
                .or_else(|| producer_of_main(program.as_deref()?))
            {
                let family = producer.family.map(str::to_owned);
                known.extend([
                    (labels::COMPILER, family),
                    (labels::COMPILER_VERSION, Some(producer.version)),
                    (labels::FLAGS, producer.flags),
                ]);
            }
            let agreed = |count: fn(&Recording) -> usize| {
                let counts =
                    BTreeSet::from_iter(repeats.iter().map(|repeat| count(repeat.recording)));
                counts
                    .first()
                    .filter(|count| **count > 0 && counts.len() == 1)
                    .map(usize::to_string)
            };
            known.push((labels::THREADS, agreed(threads)));
            known.push((labels::RANKS, agreed(ranks)));
        }
    }
    let label = |(key, value): (&str, Option<String>)| {
        Some((key.to_owned(), shortened(&value?, MAX_LABEL_CHARS / 2)))
    };
    run.labels.extend(known.into_iter().filter_map(label));
    (run, program)
}

/// The samples of the process that has the most.
fn busiest(recording: &Recording) -> Vec<&Sample> {
    let mut by_process: BTreeMap<u32, Vec<&Sample>> = BTreeMap::new();
    recording
        .samples
        .iter()
        .for_each(|sample| by_process.entry(sample.process).or_default().push(sample));
    by_process
        .into_values()
        .max_by_key(Vec::len)
        .unwrap_or_default()
}

fn executable(recording: &Recording) -> Option<PathBuf> {
    recording
        .modules_of(busiest(recording).first()?.process)
        .next()
        .map(Path::to_owned)
}

/// For a program that leaves all its work to the system's libraries.
fn producer_of_main(program: &Path) -> Option<Producer> {
    let binary = Binary::open(program).ok()?;
    let main = binary
        .functions()
        .iter()
        .find(|function| function.name() == "main")?;
    Some(Producer::read(
        &binary.producers(&[main.addresses.start]).pop()??,
    ))
}

fn threads(recording: &Recording) -> usize {
    most_at_once(busiest(recording), |sample| sample.thread)
}

/// The processes with an MPI library, or 0.
fn ranks(recording: &Recording) -> usize {
    let is_mpi = |module: &Path| {
        module
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libmpi"))
    };
    let ranks = BTreeSet::from_iter(
        recording
            .processes
            .keys()
            .filter(|process| recording.modules_of(**process).any(is_mpi)),
    );
    most_at_once(
        recording
            .samples
            .iter()
            .filter(|sample| ranks.contains(&sample.process)),
        |sample| sample.process,
    )
}

fn most_at_once<'a>(
    samples: impl IntoIterator<Item = &'a Sample>,
    worker: fn(&Sample) -> u32,
) -> usize {
    // The first and the last time of each, and its samples.
    let mut lives: BTreeMap<u32, (u64, u64, f64)> = BTreeMap::new();
    for sample in samples {
        let life = lives
            .entry(worker(sample))
            .or_insert((sample.time_ns, 0, 0.0));
        life.1 = sample.time_ns;
        life.2 = life.2 + 1.0;
    }
    let least = WORKING_SHARE * lives.values().map(|life| life.2).fold(0.0, f64::max);
    let working = lives.values().filter(|life| life.2 >= least);
    let mut changes =
        Vec::from_iter(working.flat_map(|&(first, last, _)| [(first, 1), (last + 1, -1)]));
    changes.sort_unstable();
    let alive = changes.iter().scan(0_isize, |alive, (_, change)| {
        *alive += change;
        Some(*alive)
    });
    alive.max().unwrap_or(0) as usize
}
