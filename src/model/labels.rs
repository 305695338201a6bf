//! Free labels on runs and series, and guessing them from a run's name.

use regex::Regex;
use std::{collections::BTreeMap, sync::LazyLock};

pub type Labels = BTreeMap<String, String>;

pub const COMPILER: &str = "compiler";
pub const FLAGS: &str = "flags";
pub const MEMORY: &str = "memory";
pub const THREADS: &str = "threads";
pub const RANKS: &str = "ranks";
pub const VARIANT: &str = "variant";
pub const KERNEL: &str = "kernel";
/// The time that a tuned kernel takes to convert its matrix, in its own calls.
pub const CONVERSION_COST: &str = "conversion_cost";
pub const NODE: &str = "node";
pub const MATRIX: &str = "matrix";
pub const WORKLOAD: &str = "workload";
pub const COMPILER_VERSION: &str = "compiler_version";
pub const FLAG_SET: &str = "flag_set";
pub const PLACEMENT: &str = "placement";
pub const CPU: &str = "cpu";
/// The bytes that a kernel cannot avoid moving in one call.
pub const BYTES_PER_CALL: &str = "bytes_per_call";

/// The program that measured a series.
pub const BENCHMARK: &str = "benchmark";
/// What a series measures. Series of one metric are drawn side by side.
pub const METRIC: &str = "metric";
pub const DEVICE: &str = "device";
/// `half`, `single` or `double`, for complex routines too.
pub const PRECISION: &str = "precision";
/// Counts like devices, or repeats of one run, within a file. Series that differ in nothing else show their spread.
pub const POSITION: &str = "position";
/// Between the subject and the metric in a series' name.
pub const NAME_SEPARATOR: &str = " · ";

/// `orig` is what MAQAO's QaaS calls the application's own build.
static COMPILER_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"orig|gcc|g\+\+|gfortran|gnu|clang(\+\+)?|llvm|flang|icx|icpx|ifx|icc|icpc|ifort|intel|oneapi|aocc|amdclang(\+\+)?|amdflang|acfl|armclang(\+\+)?|armflang|nvc(\+\+)?|nvcc|nvfortran|nvhpc|pgi|cray|cce|xlc|xlf|fcc|fujitsu";
    Regex::new(&format!(r"(?i)^({names})(\d[\d.]*)?$")).expect("a valid pattern")
});
static MEMORY_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^((lp)?ddr\d?x?|dram|hbm\d?e?|mcdram|cxl|nvm|pmem)$").expect("a valid pattern")
});

/// `gcc_2_DDR` gives compiler gcc, memory DDR and variant 2. A name without such words gives nothing.
pub fn guess(name: &str) -> Labels {
    let words: Vec<&str> = name
        .split(['_', '-', ' ', '/'])
        .filter(|word| !word.is_empty())
        .collect();
    if words
        .iter()
        .any(|word| ["no", "non", "not", "without", "off"].contains(&word.to_lowercase().as_str()))
    {
        // `no_hbm` names what the run lacks.
        return Labels::new();
    }
    let mut labels = Labels::new();
    let mut rest = words.clone();
    // A name with two compilers in it does not say which one built the run.
    let mut take_only = |pattern: &Regex| match words
        .iter()
        .filter(|word| pattern.is_match(word))
        .collect::<Vec<_>>()[..]
    {
        [&only] => {
            rest.retain(|word| *word != only);
            Some(only)
        }
        _ => None,
    };
    if let Some(compiler) = take_only(&COMPILER_WORD) {
        labels.insert(COMPILER.into(), compiler.to_lowercase());
    }
    if let Some(memory) = take_only(&MEMORY_WORD) {
        labels.insert(MEMORY.into(), memory.to_uppercase());
    }
    if !labels.is_empty() && !rest.is_empty() {
        labels.insert(VARIANT.into(), rest.join("_"));
    }
    labels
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

#[cfg(test)]
mod tests {
    use super::*;

    fn guessed(name: &str) -> String {
        guess(name)
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn names_give_labels_and_keep_their_rest() {
        assert_eq!(guessed("gcc_2_DDR"), "compiler=gcc memory=DDR variant=2");
        assert_eq!(guessed("orig_HBM"), "compiler=orig memory=HBM");
        assert_eq!(
            guessed("hbm-Clang16-O3-lto"),
            "compiler=clang16 memory=HBM variant=O3_lto"
        );
        assert_eq!(guessed("tuned_DDR5"), "memory=DDR5 variant=tuned");
    }

    #[test]
    fn unclear_names_give_none() {
        assert_eq!(guessed("run_0"), "");
        assert_eq!(guessed("gcc_vs_icx"), "");
        assert_eq!(guessed("address"), "");
        assert_eq!([guessed("no_hbm"), guessed("HBM-off")], ["", ""]);
    }
}
