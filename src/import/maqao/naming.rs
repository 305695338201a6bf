//! Gives MAQAO's runs their totals, labels, and names that tell them apart.

use super::{
    RawRun,
    facts::{self, Facts},
};
use crate::model::{Labels, Run, check::MAX_LABEL_CHARS, labels};
use regex::Regex;
use std::{collections::HashMap, sync::LazyLock};

/// How many folders above an experiment may go into its name.
const DEEPEST: usize = 6;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Each experiment comes with its path.
pub fn finish(experiments: Vec<(String, Vec<RawRun>)>) -> Vec<Run> {
    let runs = experiments
        .iter()
        .flat_map(|(root, runs)| runs.iter().map(move |raw| (root, raw, runs.len() > 1)));
    let choices: Vec<Vec<String>> = runs
        .map(|(root, raw, is_one_of_several)| names(root, raw, is_one_of_several))
        .collect();
    let mut takers: HashMap<&String, usize> = HashMap::new();
    choices
        .iter()
        .flatten()
        .for_each(|name| *takers.entry(name).or_default() += 1);
    let name = |(index, own): (usize, &Vec<String>)| {
        own.iter()
            .find(|name| takers[name] == 1)
            .cloned()
            .unwrap_or_else(|| format!("{} #{}", own[0], index + 1))
    };
    let names: Vec<String> = choices.iter().enumerate().map(name).collect();
    experiments
        .into_iter()
        .flat_map(|(_, runs)| runs)
        .zip(names)
        .map(|(raw, name)| describe(raw, name))
        .collect()
}

/// The shortest first.
fn names(root: &str, raw: &RawRun, is_one_of_several: bool) -> Vec<String> {
    static DEFAULT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^run_\d+$"));
    let parts = |path: &str| -> Vec<String> {
        let telling = path.split('/').filter(|part| {
            !matches!(
                *part,
                "" | "." | ".." | "RESULTS" | "shared" | "upload" | "pasted text"
            )
        });
        telling
            .map(|part| part.trim_end_matches("_one_html").to_owned())
            .collect()
    };
    let own = parts(&raw.run.name);
    let mut path = parts(root);
    let is_default = DEFAULT.is_match(&raw.run.name) || own.is_empty();
    if path.is_empty() && is_default {
        path.push(
            raw.run
                .loops
                .first()
                .and_then(|asm| asm.module.clone())
                .unwrap_or_else(|| "MAQAO run".into()),
        );
    }
    // A name that the user chose can stand alone, except within a sweep, where it only tells the steps apart.
    let fewest = if is_default && is_one_of_several
        || raw.is_one_of_a_sweep && !path.is_empty() && !raw.run.name.contains('/')
    {
        2
    } else {
        1
    };
    path.extend(own.into_iter().filter(|_| !is_default || is_one_of_several));
    (fewest.min(path.len())..=path.len().min(DEEPEST))
        .map(|count| path[path.len() - count..].join("/"))
        .collect()
}

fn describe(raw: RawRun, name: String) -> Run {
    let RawRun {
        run,
        facts,
        is_one_of_a_sweep,
    } = raw;
    let mut run = Run {
        labels: labels_of(&facts, is_one_of_a_sweep),
        name,
        ..run
    };
    for (key, value) in labels::guess(&run.name)
        .into_iter()
        .filter(|(key, _)| key != labels::VARIANT)
    {
        run.labels.entry(key).or_insert(value);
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
    let count = |names| {
        facts
            .number(names)
            .map(|count| count as u64)
            .filter(|count| *count > 0)
    };
    let ranks = count(facts::RANKS);
    let seen = count(facts::THREADS_SEEN);
    // The observed count includes helper threads, which would distort a scaling curve.
    let per_rank = seen
        .zip(ranks)
        .filter(|(seen, ranks)| seen % ranks == 0 && !is_one_of_a_sweep)
        .map(|(seen, ranks)| seen / ranks);
    let (version, flags) = facts::COMPILATION
        .iter()
        .find_map(|name| compilation(facts.text(&[name])?))
        .unzip();
    let all = [
        (
            labels::COMPILER,
            version
                .as_deref()
                .zip(flags.as_deref())
                .and_then(family)
                .map(str::to_owned),
        ),
        ("compiler_version", version),
        (labels::FLAGS, flags),
        ("cpu", facts.text(facts::CPU).map(str::to_owned)),
        (labels::RANKS, ranks.map(|count| count.to_string())),
        (
            labels::THREADS,
            count(facts::THREADS_ASKED)
                .or(per_rank)
                .map(|count| count.to_string()),
        ),
        ("threads_observed", seen.map(|count| count.to_string())),
        ("maqao", facts.text(facts::VERSION).map(str::to_owned)),
    ];
    let stated = all.into_iter().filter_map(|(key, value)| {
        Some((key.to_owned(), value.filter(|value| !value.is_empty())?))
    });
    stated
        .map(|(key, value)| (key, value.chars().take(MAX_LABEL_CHARS).collect()))
        .collect()
}

/// The compiler and the flags of the first module that states any, from `+ module: compiler flags + module: …`.
fn compilation(line: &str) -> Option<(String, String)> {
    static MODULE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^\+? ?|\s\+ |\\n\+? ?)[^\s:]+:(?:\s|$)"));
    static FIRST_FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)(?:-[-\w]|')"));
    let own = MODULE
        .split(line)
        .skip(1)
        .map(|part| part.trim_end_matches("\\n").trim())
        .find(|part| !part.is_empty())?;
    let (version, flags) =
        own.split_at(FIRST_FLAG.find(own).map_or(own.len(), |flag| flag.start()));
    // Among the totals, the row of this name gives advice about flags instead.
    (!version.is_empty() && !own.contains("is missing"))
        .then(|| (version.trim().to_owned(), flags.trim().to_owned()))
}

fn family((version, flags): (&str, &str)) -> Option<&'static str> {
    let marks = [
        ("aocc", "aocc"),
        ("intel(r) fortran", "ifx"),
        ("oneapi", "icx"),
        ("intel", "icc"),
        ("arm", "acfl"),
        ("flang", "flang"),
        ("clang", "clang"),
        ("gnu fortran", "gfortran"),
        ("gnu", "gcc"),
        ("nvidia", "nvhpc"),
        ("cray", "cray"),
    ];
    let lower = version.to_lowercase();
    let family = marks
        .into_iter()
        .find(|(mark, _)| lower.contains(mark))
        .map(|(_, family)| family);
    family.map(|family| match family {
        "ifx" if lower.contains("intel(r) 64") => "ifort",
        // Older versions write "GNU 9.4.0" for every language.
        "gcc" if flags.contains("-fintrinsic-modules-path") => "gfortran",
        _ => family,
    })
}
