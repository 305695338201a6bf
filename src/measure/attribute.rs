//! Turns samples into the times of loops and functions, by MAQAO's definitions.

mod activity;
mod caveats;
mod sites;

use super::sampling::{Recording, Sample};
use crate::binary::{FunctionLoops, Producer};
use crate::model::{Function, Loop, timing};
use activity::Activity;
use sites::{Modules, Site};
use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

/// From this coverage on, a loop keeps its assembly.
const HOT_COVERAGE_PCT: f64 = 1.0;

/// One timed stretch of one run of the program.
#[derive(Debug, Clone)]
pub struct Repeat<'a> {
    pub recording: &'a Recording,
    /// On `CLOCK_MONOTONIC`; `None` for the whole recording.
    pub window_ns: Option<Range<u64>>,
    /// Times are divided by it.
    pub calls: u64,
    /// The wall time of the window.
    pub elapsed_s: f64,
}

impl Repeat<'_> {
    fn samples(&self) -> &[Sample] {
        self.recording.within(self.window_ns.as_ref())
    }

    fn per_call(&self, seconds: f64) -> f64 {
        seconds / self.calls.max(1) as f64
    }
}

/// Loops and functions are listed hottest first.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    pub loops: Vec<Loop>,
    pub functions: Vec<Function>,
    pub profiled_time_s: Option<f64>,
    /// The compiler of most of the sampled code outside the system's folders.
    pub producer: Option<Producer>,
    pub warnings: Vec<String>,
}

/// The binaries that ran must still exist. `vector_bits` is the machine's vector length.
pub fn attribute(repeats: &[Repeat], vector_bits: Option<u32>) -> Profile {
    let activities: Vec<_> = repeats.iter().map(Activity::of).collect();
    let mut warnings = caveats::of_sampling(repeats, &activities);
    if activities.iter().all(|activity| activity.samples == 0) {
        return Profile {
            warnings,
            ..Profile::default()
        };
    }
    let profiled = repeats
        .iter()
        .zip(&activities)
        .map(|(repeat, activity)| repeat.per_call(activity.profiled_s));
    let clock = Clock {
        repeats,
        activities: &activities,
        profiled_time_s: median(profiled),
    };
    let modules = Modules::sampled_in(repeats);
    let mut loops = Vec::new();
    let mut functions = Vec::new();
    for module in modules.iter() {
        let mut without_lines_pct = 0.0;
        for site in module.sites() {
            let function = clock.function(&site, module.name());
            if !site.has_lines() {
                without_lines_pct += function.coverage_pct.unwrap_or(0.0);
            }
            functions.push(function);
            loops.extend(
                site.loops()
                    .iter()
                    .flat_map(|found| clock.loops(&site, found, vector_bits)),
            );
        }
        warnings.extend(caveats::of_module(module, without_lines_pct));
    }
    let heat = |coverage_pct: Option<f64>| coverage_pct.unwrap_or(0.0);
    loops.sort_by(|a, b| heat(b.coverage_pct).total_cmp(&heat(a.coverage_pct)));
    functions.sort_by(|a, b| heat(b.coverage_pct).total_cmp(&heat(a.coverage_pct)));
    let producer = modules.producer().map(|text| Producer::read(&text));
    Profile {
        loops,
        functions,
        profiled_time_s: Some(clock.profiled_time_s),
        producer,
        warnings,
    }
}

/// The number of samples by repeat and thread.
#[derive(Debug, Default)]
struct Tally(HashMap<(usize, u32), u64>);

impl Tally {
    fn total(&self) -> u64 {
        self.0.values().sum()
    }

    fn add(&mut self, other: &Self) {
        for (key, count) in &other.0 {
            *self.0.entry(*key).or_default() += count;
        }
    }
}

/// What a loop or function took in one repeat; times are per call.
#[derive(Debug, Default)]
struct Spent {
    share: f64,
    wall_s: f64,
    max_s: f64,
    mean_s: f64,
    threads: u32,
}

/// Converts counts of samples into seconds and shares.
struct Clock<'a> {
    repeats: &'a [Repeat<'a>],
    activities: &'a [Activity],
    profiled_time_s: f64,
}

impl Clock<'_> {
    fn function(&self, site: &Site, module: Option<String>) -> Function {
        let mut tally = Tally::default();
        site.hits.iter().for_each(|(_, hits)| tally.add(hits));
        let spent = self.spent(&tally);
        let coverage_pct = self.coverage_pct(&spent);
        Function {
            name: site.name(),
            module,
            // Not a median, so that the functions add up to the profiled time.
            wall_time_s: Some(coverage_pct / 100.0 * self.profiled_time_s),
            max_time_s: Some(median(spent.iter().map(|one| one.max_s))),
            coverage_pct: Some(coverage_pct),
        }
    }

    fn loops(&self, site: &Site, found: &FunctionLoops, vector_bits: Option<u32>) -> Vec<Loop> {
        let mut tallies: BTreeMap<usize, Tally> = BTreeMap::new();
        for (index, hits) in site
            .hits
            .iter()
            .filter_map(|(address, hits)| Some((found.at(*address)?, hits)))
        {
            tallies.entry(index).or_default().add(hits);
        }
        let timed = tallies.into_iter().map(|(index, tally)| {
            let spent = self.spent(&tally);
            let coverage_pct = self.coverage_pct(&spent);
            Loop {
                wall_time_s: Some(median(spent.iter().map(|one| one.wall_s))),
                max_time_s: Some(median(spent.iter().map(|one| one.max_s))),
                mean_time_s: Some(median(spent.iter().map(|one| one.mean_s))),
                threads: spent.iter().map(|one| one.threads).max(),
                samples_s: spent.iter().map(|one| one.wall_s).collect(),
                coverage_pct: Some(coverage_pct),
                assembly: (coverage_pct >= HOT_COVERAGE_PCT).then(|| found.assembly(index)),
                ..found.describe(index, vector_bits)
            }
        });
        timed.collect()
    }

    fn spent(&self, tally: &Tally) -> Vec<Spent> {
        let mut by_repeat = vec![Vec::new(); self.repeats.len()];
        tally
            .0
            .iter()
            .for_each(|((repeat, _), count)| by_repeat[*repeat].push(*count));
        let spent = |((repeat, activity), by_thread): ((&Repeat, &Activity), Vec<u64>)| {
            let Some(most) = by_thread.iter().max() else {
                return Spent::default();
            };
            let sample_s = repeat.per_call(repeat.recording.period.as_secs_f64());
            let count = by_thread.iter().sum::<u64>() as f64;
            let share = count / activity.samples as f64;
            Spent {
                share,
                wall_s: share * repeat.per_call(activity.profiled_s),
                max_s: *most as f64 * sample_s,
                mean_s: count / by_thread.len() as f64 * sample_s,
                threads: by_thread.len() as u32,
            }
        };
        self.repeats
            .iter()
            .zip(self.activities)
            .zip(by_repeat)
            .map(spent)
            .collect()
    }

    /// The mean over the repeats that have samples, so that coverages add up to 100.
    fn coverage_pct(&self, spent: &[Spent]) -> f64 {
        let sampled = self
            .activities
            .iter()
            .filter(|activity| activity.samples > 0)
            .count();
        100.0 * spent.iter().map(|one| one.share).sum::<f64>() / sampled as f64
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    timing::median(&Vec::from_iter(values)).expect("there is a repeat with samples")
}
