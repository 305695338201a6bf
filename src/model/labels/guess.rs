//! Labels from a run's name, for files that state none.

use super::{COMMIT, COMPILER, Labels, MEMORY, RANKS, THREADS, VARIANT};
use regex::Regex;
use std::sync::LazyLock;

/// `orig` is what MAQAO's QaaS calls the application's own build.
const COMPILERS: &str = concat!(
    r"orig|gcc|g\+\+|gfortran|gnu|clang(?:\+\+)?|llvm|flang|icx|icpx|ifx|icc|icpc|ifort|intel",
    r"|oneapi|aocc|amdclang(?:\+\+)?|amdflang|acfl|armclang(?:\+\+)?|armflang|nvc(?:\+\+)?|nvcc",
    r"|nvfortran|nvhpc|pgi|cray|cce|xlc|xlf|fcc|fujitsu"
);
/// `no_hbm` names what the run lacks.
const NEGATIONS: [&str; 5] = ["no", "non", "not", "without", "off"];

/// A label, and the words that give its value in their first group that matches.
static TELLING_WORDS: LazyLock<[(&str, Regex); 5]> = LazyLock::new(|| {
    let count = r"([1-9]\d{0,5})";
    let patterns = [
        (COMPILER, format!(r"((?:{COMPILERS})(?:\d[\d.]*)?)")),
        (
            MEMORY,
            r"((?:lp)?ddr\d?x?|dram|hbm\d?e?|mcdram|cxl|nvm|pmem)".into(),
        ),
        (
            THREADS,
            format!("(?:t|nt|omp|threads?){count}|{count}(?:t|omp|threads?)"),
        ),
        (
            RANKS,
            format!("(?:np|mpi|ranks?){count}|{count}(?:mpi|ranks?)"),
        ),
        (COMMIT, "([0-9a-f]{7,40})".into()),
    ];
    patterns.map(|(key, word)| {
        let whole_word = Regex::new(&format!("(?i)^(?:{word})$"));
        (key, whole_word.expect("a valid pattern"))
    })
});

/// What the words of a name tell.
#[derive(Debug, Default)]
pub struct NameWords<'a> {
    pub labels: Labels,
    /// The words that are neither a compiler nor a memory kind, where the name has one of those.
    pub variant: Option<String>,
    /// The words that tell nothing.
    pub unexplained: Vec<&'a str>,
}

impl<'a> NameWords<'a> {
    pub fn of(name: &'a str) -> Self {
        let mut rest: Vec<&str> = name.split(['_', '-', ' ', '/']).collect();
        rest.retain(|word| !word.is_empty());
        let mut found = Self::default();
        if rest
            .iter()
            .any(|word| NEGATIONS.contains(&word.to_lowercase().as_str()))
        {
            return found;
        }
        for (key, pattern) in TELLING_WORDS.iter() {
            let mut telling = rest
                .iter()
                .filter_map(|word| Some((*word, value_in(word, key, pattern)?)));
            // A name with two compilers in it does not say which one built the run.
            if let Some((word, value)) = telling.next().filter(|_| telling.next().is_none()) {
                found.labels.insert((*key).to_owned(), value);
                rest.retain(|other| *other != word);
            }
            if *key == MEMORY && !found.labels.is_empty() && !rest.is_empty() {
                found.variant = Some(rest.join("_"));
            }
        }
        found.unexplained = rest;
        found
    }
}

fn value_in(word: &str, key: &str, pattern: &Regex) -> Option<String> {
    let value = pattern
        .captures(word)?
        .iter()
        .skip(1)
        .flatten()
        .next()?
        .as_str();
    match key {
        MEMORY => Some(value.to_uppercase()),
        // Digits alone may be a size or a date, and letters alone a word.
        COMMIT if !value.contains(char::is_numeric) || !value.contains(char::is_alphabetic) => None,
        _ => Some(value.to_lowercase()),
    }
}

/// `gcc_2_DDR` gives compiler gcc, memory DDR and variant 2.
pub fn guess(name: &str) -> Labels {
    let NameWords {
        mut labels,
        variant,
        ..
    } = NameWords::of(name);
    labels.extend(variant.map(|variant| (VARIANT.to_owned(), variant)));
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guessed(name: &str) -> String {
        let pairs = guess(name)
            .into_iter()
            .map(|(key, value)| format!("{key}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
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
    fn names_give_threads_ranks_and_commits() {
        assert_eq!(guessed("gcc_t8"), "compiler=gcc threads=8 variant=t8");
        assert_eq!(guessed("lulesh-np27-4threads"), "ranks=27 threads=4");
        assert_eq!(guessed("run_3fa9c01"), "commit=3fa9c01");
        assert_eq!([guessed("n_1000000"), guessed("defaced")], ["", ""]);
    }

    #[test]
    fn unclear_names_give_none() {
        for name in ["run_0", "gcc_vs_icx", "address", "no_hbm", "HBM-off"] {
            assert_eq!(guessed(name), "", "{name}");
        }
    }
}
