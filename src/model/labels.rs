//! Labels on runs and series, and the one registry of those whose meaning is known.

mod guess;

pub use guess::{NameWords, guess};

use std::collections::BTreeMap;

pub type Labels = BTreeMap<String, String>;

pub const COMMIT: &str = "commit";
pub const COMPILER: &str = "compiler";
pub const COMPILER_VERSION: &str = "compiler_version";
pub const FLAGS: &str = "flags";
pub const FLAG_SET: &str = "flag_set";
pub const VARIANT: &str = "variant";
pub const INDEX_BITS: &str = "index_bits";
pub const MEMORY: &str = "memory";
pub const THREADS: &str = "threads";
pub const RANKS: &str = "ranks";
/// How many nodes the ranks ran on, and their names.
pub const NODES: &str = "nodes";
pub const HOSTS: &str = "hosts";
pub const CPU: &str = "cpu";
pub const NODE: &str = "node";
pub const KERNEL: &str = "kernel";
pub const MATRIX: &str = "matrix";
pub const WORKLOAD: &str = "workload";
pub const PLACEMENT: &str = "placement";
/// The time that a tuned kernel takes to convert its matrix, in its own calls.
pub const CONVERSION_COST: &str = "conversion_cost";
/// The formats and habits that a tuned kernel found fastest.
pub const TUNED_CHOICE: &str = "tuned_choice";
/// The bytes that a kernel cannot avoid moving in one call.
pub const BYTES_PER_CALL: &str = "bytes_per_call";

/// The program that measured a series.
pub const BENCHMARK: &str = "benchmark";
/// What a series measures. Series of one metric are drawn side by side.
pub const METRIC: &str = "metric";
pub const DEVICE: &str = "device";
/// `half`, `single` or `double`, for complex routines too.
pub const PRECISION: &str = "precision";
/// Counts like devices, or repeats of one run, within a file. Series that differ in nothing else
/// show their spread.
pub const POSITION: &str = "position";
/// Between the subject and the metric in a series' name.
pub const NAME_SEPARATOR: &str = " · ";

/// What a run's label tells about it. Labels of one aspect tend to change together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    /// What was built: the state of the source.
    Revision,
    /// With what it was built.
    Build,
    Memory,
    Machine,
    Parallelism,
    /// What work it was given.
    Input,
    /// A note on the measurement, which nobody chose.
    Record,
    /// A label of the user's own, or one that changes by itself.
    Other,
}

/// In the order in which people look for them: a grid takes the first two that cross.
const KNOWN: &[(&str, Aspect)] = &[
    (COMPILER, Aspect::Build),
    (MEMORY, Aspect::Memory),
    (FLAG_SET, Aspect::Build),
    (THREADS, Aspect::Parallelism),
    (RANKS, Aspect::Parallelism),
    (NODES, Aspect::Parallelism),
    (VARIANT, Aspect::Build),
    (FLAGS, Aspect::Build),
    (COMPILER_VERSION, Aspect::Build),
    (INDEX_BITS, Aspect::Other),
    (NODE, Aspect::Machine),
    (CPU, Aspect::Machine),
    ("uarch", Aspect::Machine),
    (COMMIT, Aspect::Revision),
    ("revision", Aspect::Revision),
    (KERNEL, Aspect::Input),
    (WORKLOAD, Aspect::Input),
    (MATRIX, Aspect::Input),
    ("input", Aspect::Input),
    ("size", Aspect::Input),
    ("grid", Aspect::Input),
    ("dataset", Aspect::Input),
    (PLACEMENT, Aspect::Record),
    (HOSTS, Aspect::Record),
    (BYTES_PER_CALL, Aspect::Record),
    (CONVERSION_COST, Aspect::Record),
    (TUNED_CHOICE, Aspect::Record),
    ("flops_per_call", Aspect::Record),
    ("threads_observed", Aspect::Record),
    ("maqao", Aspect::Record),
    ("format", Aspect::Record),
    ("date", Aspect::Record),
    ("time", Aspect::Record),
    ("repeat", Aspect::Record),
    ("run", Aspect::Record),
    ("executable", Aspect::Record),
    ("command", Aspect::Record),
    ("experiment", Aspect::Record),
];

/// A key's place in the registry, if it has one.
pub fn rank(key: &str) -> Option<usize> {
    KNOWN
        .iter()
        .position(|(known, _)| known.eq_ignore_ascii_case(key))
}

pub fn aspect(key: &str) -> Aspect {
    rank(key).map_or(Aspect::Other, |rank| KNOWN[rank].1)
}

/// By the name of a memory kind.
pub fn has_high_bandwidth(kind: &str) -> bool {
    let kind = kind.to_uppercase();
    ["HBM", "MCDRAM"].iter().any(|name| kind.starts_with(name))
}

/// Reads `key=value`.
pub fn parse_pair(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            Ok((key.trim().to_owned(), value.trim().to_owned()))
        }
        _ => Err(format!("\"{text}\" is not a label; write it as key=value")),
    }
}
