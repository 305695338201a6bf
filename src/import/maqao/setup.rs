//! Turns a run's facts into its totals and labels.

use super::{
    RawRun,
    facts::{self, Facts},
};
use crate::{
    import::patterns::patterns,
    model::{Labels, Run, check::MAX_LABEL_CHARS, compiler::Family, labels},
};

patterns! {
    MODULE = r"(?:^\+? ?|\s\+ |\\n\+? ?)[^\s:]+:(?:\s|$)";
    FIRST_FLAG = r"(?:^|\s)(?:-[-\w]|')";
}

pub fn describe(raw: RawRun) -> Run {
    let facts = &raw.facts;
    let mut run = raw.run;
    run.labels = labels_of(facts, raw.is_one_of_a_sweep);
    for (key, value) in labels::guess(&run.name) {
        if key != labels::VARIANT {
            run.labels.entry(key).or_insert(value);
        }
    }
    run.wall_time_s = run.wall_time_s.or(facts.number(facts::TOTAL_TIME));
    run.profiled_time_s = run.profiled_time_s.or(facts.number(facts::PROFILED_TIME));
    run.time_resolution_s = (!run.loops.is_empty()).then(|| run.rounding().time_s);
    let started = facts
        .number(facts::STARTED)
        .and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok());
    run.measured_at = started.map(|time| time.to_string());
    run
}

fn labels_of(facts: &Facts, is_one_of_a_sweep: bool) -> Labels {
    let mut all = Labels::new();
    let mut set = |key: &str, value: Option<&str>| {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            all.insert(
                key.to_owned(),
                value.chars().take(MAX_LABEL_CHARS).collect(),
            );
        }
    };
    let mut lines = facts::COMPILATION
        .iter()
        .filter_map(|name| facts.text(&[name]));
    if let Some(compilation) = lines.find_map(Compilation::read) {
        set(labels::COMPILER, compilation.compiler());
        set(labels::COMPILER_VERSION, Some(compilation.version));
        set(labels::FLAGS, Some(compilation.flags));
    }
    set(labels::CPU, facts.text(facts::CPU));
    set("maqao", facts.text(facts::VERSION));

    let count = |names| Some(facts.number(names)? as u64).filter(|count| *count > 0);
    let ranks = count(facts::RANKS);
    let seen = count(facts::THREADS_SEEN);
    // The observed count includes helper threads, which would distort a scaling curve.
    let per_rank = seen
        .zip(ranks)
        .filter(|(seen, ranks)| seen % ranks == 0 && !is_one_of_a_sweep)
        .map(|(seen, ranks)| seen / ranks);
    let threads = count(facts::THREADS_ASKED).or(per_rank);
    for (key, count) in [
        (labels::RANKS, ranks),
        (labels::THREADS, threads),
        ("threads_observed", seen),
    ] {
        set(key, count.map(|count| count.to_string()).as_deref());
    }
    all
}

struct Compilation<'a> {
    version: &'a str,
    flags: &'a str,
}

impl<'a> Compilation<'a> {
    /// That of the first module that states any, from `+ module: compiler flags + module: …`.
    fn read(line: &'a str) -> Option<Self> {
        let own = MODULE
            .split(line)
            .skip(1)
            .map(|part| part.trim_end_matches("\\n").trim())
            .find(|part| !part.is_empty())?;
        let flags_start = FIRST_FLAG.find(own).map_or(own.len(), |flag| flag.start());
        let (version, flags) = own.split_at(flags_start);
        // Among the totals, the row of this name gives advice about flags instead.
        if version.is_empty() || own.contains("is missing") {
            return None;
        }
        Some(Self {
            version: version.trim(),
            flags: flags.trim(),
        })
    }

    fn compiler(&self) -> Option<&'static str> {
        let family = match Family::of_version(self.version)? {
            // Older versions write "GNU 9.4.0" for every language.
            Family::Gcc if self.flags.contains("-fintrinsic-modules-path") => Family::Gfortran,
            family => family,
        };
        Some(family.name())
    }
}
