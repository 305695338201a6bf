//! What was changed between runs, going by their labels.

use super::ComparedRun;
use crate::model::{Labels, labels};
use std::collections::BTreeSet;

/// Labels that change together count as one change. Each label of no group here is a change of its own.
const GROUPS: [(&str, &[&str]); 4] = [
    (
        BUILD,
        &[
            labels::COMPILER,
            "compiler_version",
            labels::FLAGS,
            "flag_set",
            labels::VARIANT,
        ],
    ),
    (MACHINE, &["cpu", "uarch", labels::NODE]),
    (PARALLELISM, &[labels::THREADS, labels::RANKS]),
    (
        INPUT,
        &[
            "input",
            "size",
            "grid",
            "dataset",
            labels::MATRIX,
            labels::KERNEL,
            "workload",
        ],
    ),
];
pub const BUILD: &str = "build";
pub const MACHINE: &str = "machine";
pub const PARALLELISM: &str = "threads or ranks";
pub const INPUT: &str = "input";
/// These record a measurement, and are no choice of whoever made it.
const RECORDS: &[&str] = &[
    "placement",
    "bytes_per_call",
    "flops_per_call",
    labels::CONVERSION_COST,
    "format",
    "date",
    "time",
    "repeat",
    "run",
    "executable",
    "command",
    "experiment",
];

pub fn is_record(key: &str) -> bool {
    RECORDS.contains(&key) || key.starts_with("maqao") || key.contains("observed")
}

/// The kinds of change between two runs. A label that only one has is unknown in the other, not different.
pub fn changes<'a>(a: &'a Labels, b: &Labels) -> BTreeSet<&'a str> {
    let differing = a
        .iter()
        .filter(|(key, value)| b.get(*key).is_some_and(|other| other != *value) && !is_record(key));
    let group = |key: &'a str| {
        GROUPS
            .iter()
            .find(|(_, keys)| keys.contains(&key))
            .map_or(key, |(name, _)| name)
    };
    differing.map(|(key, _)| group(key)).collect()
}

/// "cpu (EPYC → Xeon)", for each label behind a kind of change. Long values are left to the table.
pub fn describe(change: &str, a: &Labels, b: &Labels) -> Vec<String> {
    const LONGEST_VALUE: usize = 40;
    let own = [change];
    let keys = GROUPS
        .iter()
        .find(|(name, _)| *name == change)
        .map_or(&own[..], |(_, keys)| keys);
    let differing = keys
        .iter()
        .filter_map(|key| Some((key, a.get(*key)?, b.get(*key)?)))
        .filter(|(_, a, b)| a != b);
    let text = |(key, a, b): (&&str, &String, &String)| {
        if a.len().max(b.len()) > LONGEST_VALUE {
            key.to_string()
        } else {
            format!("{key} ({a} → {b})")
        }
    };
    differing.map(text).collect()
}

/// A label whose value is not the same in all runs.
pub struct Difference<'a> {
    pub key: &'a str,
    pub values: Vec<Option<&'a str>>,
}

pub fn of_labels(runs: &[ComparedRun]) -> Vec<Difference<'_>> {
    let keys: BTreeSet<&str> = runs
        .iter()
        .flat_map(|run| run.labels.keys())
        .map(String::as_str)
        .collect();
    let all = keys.into_iter().map(|key| Difference {
        key,
        values: runs
            .iter()
            .map(|run| run.labels.get(key).map(String::as_str))
            .collect(),
    });
    all.filter(|difference| {
        difference
            .values
            .iter()
            .any(|value| *value != difference.values[0])
    })
    .collect()
}

/// A command line's flags, each with the argument that follows it.
pub fn flags(line: &str) -> Vec<String> {
    let mut flags: Vec<String> = Vec::new();
    for word in line
        .split_whitespace()
        .map(|word| word.trim_matches(['\'', '"']))
        .filter(|word| !word.is_empty())
    {
        let takes_it = |last: &str| {
            let is_argument =
                !word.starts_with('-') && last.starts_with('-') && !last.contains(['=', ' ']);
            is_argument
                && (last.len() == 2 && !matches!(last, "-c" | "-g" | "-w" | "-O")
                    || last.starts_with("--")
                    || last.starts_with("-is")
                    || last == "-include")
                || matches!(last, "-mllvm" | "-Xclang" | "-Xlinker")
        };
        match flags.last_mut() {
            Some(last) if takes_it(last) => *last += &format!(" {word}"),
            _ => flags.push(word.to_owned()),
        }
    }
    flags
}

/// The flags that only `own` has.
pub fn flags_beyond(own: &str, other: &str) -> Vec<String> {
    let mut seen: BTreeSet<String> = flags(other).into_iter().collect();
    flags(own)
        .into_iter()
        .filter(|flag| seen.insert(flag.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_keep_their_arguments() {
        let before = "-O2 -g main.c -I a -mllvm -unroll=2 --param x=1";
        let after = "-g main.c -O3 -I a -I b -mllvm -unroll=4 --param x=1";
        assert_eq!(
            flags_beyond(after, before),
            ["-O3", "-I b", "-mllvm -unroll=4"]
        );
        assert_eq!(flags_beyond(before, after), ["-O2", "-mllvm -unroll=2"]);
    }
}
