//! How a run was made: what was built, with what, where it ran, and on which input.

use super::{
    Ending, Run, base_name,
    labels::{self, Aspect, NameWords},
};
use std::collections::BTreeSet;

/// Longer values are left to the table of labels.
const LONGEST_QUOTED_VALUE: usize = 40;

#[derive(Debug, Clone, Default)]
pub struct Configuration {
    /// The labels that somebody chose, in the registry's order.
    settings: Vec<Setting>,
    pub threads: Option<u32>,
    pub ranks: Option<u32>,
    /// The command line without the program's name. It is compared, and never shown from here.
    arguments: Option<Vec<String>>,
    pub ending: Ending,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub aspect: Aspect,
    /// It was read out of the run's name.
    pub is_guess: bool,
}

/// One thing that was changed between two runs, however many labels show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change<'a> {
    Of(Aspect),
    /// A label that changes by itself.
    Label(&'a str),
}

/// A label that two runs both have, with different values.
#[derive(Debug, Clone, Copy)]
pub struct Difference<'a> {
    pub before: &'a Setting,
    pub after: &'a Setting,
}

impl Configuration {
    pub fn of(run: &Run) -> Self {
        let mut settings = settings_of(run);
        settings.sort_by_cached_key(|setting| labels::rank(&setting.key).unwrap_or(usize::MAX));
        let mut configuration = Self {
            settings,
            ending: run.known_ending(),
            ..Self::default()
        };
        let count = |key| {
            configuration
                .get(key)?
                .parse()
                .ok()
                .filter(|count| *count > 0)
        };
        let threads = count(labels::THREADS);
        let ranks = count(labels::RANKS);
        configuration.threads = threads;
        configuration.ranks = ranks;
        configuration.arguments = arguments_of(run, [threads, ranks]);
        configuration
    }

    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.setting(key).map(|setting| setting.value.as_str())
    }

    /// Threads over all ranks, as far as the labels tell.
    pub fn workers(&self) -> Option<f64> {
        let counts = [self.threads, self.ranks].into_iter().flatten();
        counts
            .map(f64::from)
            .reduce(|threads, ranks| threads * ranks)
    }

    /// A label that only one run has is unknown in the other, not different.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Difference<'a>> {
        self.settings.iter().filter_map(|before| {
            let after = other.setting(&before.key)?;
            (before.value != after.value).then_some(Difference { before, after })
        })
    }

    pub fn changes<'a>(&'a self, other: &'a Self) -> BTreeSet<Change<'a>> {
        self.differences(other).map(Difference::change).collect()
    }

    pub fn has_other_arguments_than(&self, other: &Self) -> bool {
        let both = self.arguments.as_ref().zip(other.arguments.as_ref());
        both.is_some_and(|(own, others)| own != others)
    }

    /// Equal for equal arguments, for telling command lines apart without showing them.
    pub fn arguments_key(&self) -> Option<String> {
        self.arguments.as_ref().map(|words| words.join("\0"))
    }
}

fn settings_of(run: &Run) -> Vec<Setting> {
    let name = NameWords::of(&run.name);
    let mut known = run.labels.clone();
    let has_guessed_variant =
        name.variant.is_some() && name.variant.as_ref() == known.get(labels::VARIANT);
    if has_guessed_variant {
        // `gcc_t8` is gcc on 8 threads, and no variant of the build.
        for (key, value) in &name.labels {
            if labels::aspect(key) != Aspect::Build && labels::aspect(key) != Aspect::Memory {
                known.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        let counts = [labels::THREADS, labels::RANKS].map(|key| known.get(key).cloned());
        let mut rest = name.unexplained.clone();
        rest.retain(|word| !counts.iter().flatten().any(|count| word == count));
        known.insert(labels::VARIANT.to_owned(), rest.join("_"));
        known.retain(|key, value| key != labels::VARIANT || !value.is_empty());
    }
    let setting = |(key, value): (String, String)| Setting {
        aspect: labels::aspect(&key),
        is_guess: if key == labels::VARIANT {
            has_guessed_variant
        } else {
            // Our own profiler observes what it labels.
            run.sample_period_s.is_none() && name.labels.get(&key) == Some(&value)
        },
        key,
        value,
    };
    let settings = known.into_iter().map(setting);
    settings
        .filter(|setting| setting.aspect != Aspect::Record)
        .collect()
}

/// Each build has its own program, and a launcher's counts are the `threads` and `ranks` labels.
fn arguments_of(run: &Run, counts: [Option<u32>; 2]) -> Option<Vec<String>> {
    let words = run.command_to_compare()?;
    let modules = run
        .functions
        .iter()
        .filter_map(|function| function.module.as_deref());
    let modules: BTreeSet<&str> = modules.map(base_name).collect();
    let program = words
        .iter()
        .rposition(|word| modules.contains(base_name(word)));
    let (launcher, rest) = words.split_at(program.unwrap_or(0));
    let without_count = |word: &String| {
        let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let number = word[stem.len()..].parse().ok();
        let is_count = number.is_some() && counts.contains(&number);
        if is_count {
            stem.to_owned()
        } else {
            word.clone()
        }
    };
    Some(
        launcher
            .iter()
            .map(without_count)
            .chain(rest[1..].iter().cloned())
            .collect(),
    )
}

impl<'a> Difference<'a> {
    pub fn change(self) -> Change<'a> {
        match self.before.aspect {
            Aspect::Other | Aspect::Record => Change::Label(&self.before.key),
            aspect => Change::Of(aspect),
        }
    }

    /// "cpu (EPYC → Xeon)".
    pub fn describe(self) -> String {
        let Self { before, after } = self;
        if before.value.len().max(after.value.len()) > LONGEST_QUOTED_VALUE {
            return before.key.clone();
        }
        format!("{} ({} → {})", before.key, before.value, after.value)
    }
}

impl<'a> Change<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Label(key) => key,
            Self::Of(Aspect::Revision) => "commit",
            Self::Of(Aspect::Build) => "build",
            Self::Of(Aspect::Memory) => "memory",
            Self::Of(Aspect::Machine) => "machine",
            Self::Of(Aspect::Parallelism) => "threads or ranks",
            Self::Of(Aspect::Input) => "input",
            Self::Of(Aspect::Record | Aspect::Other) => "labels",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Function;

    fn made(name: &str, pairs: &[(&str, &str)], command: &str) -> Configuration {
        let program = command.split(' ').find(|word| word.starts_with("./"));
        Configuration::of(&Run {
            name: name.into(),
            labels: pairs
                .iter()
                .map(|(key, value)| ((*key).into(), (*value).into()))
                .collect(),
            command: command.split_whitespace().map(str::to_owned).collect(),
            functions: vec![Function {
                module: program.map(|path| path[2..].into()),
                ..Function::default()
            }],
            ..Run::default()
        })
    }

    #[test]
    fn a_variant_that_only_names_threads_or_a_commit_is_no_other_build() {
        let one = made("gcc_t1", &[("compiler", "gcc"), ("variant", "t1")], "");
        let eight = made("gcc_t8", &[("compiler", "gcc"), ("variant", "t8")], "");
        assert_eq!(
            one.changes(&eight),
            BTreeSet::from([Change::Of(Aspect::Parallelism)])
        );
        assert_eq!(eight.workers(), Some(8.0));
        let chosen = made("first", &[("variant", "t1")], "");
        assert_eq!((chosen.get("variant"), chosen.threads), (Some("t1"), None));
    }

    #[test]
    fn records_and_labels_that_one_run_lacks_are_no_change() {
        let before = made("a", &[("date", "Monday"), ("cpu", "Zen")], "");
        let after = made("b", &[("date", "Friday"), ("memory", "HBM")], "");
        assert!(before.changes(&after).is_empty());
    }

    #[test]
    fn arguments_differ_apart_from_the_program_and_its_launchers_count() {
        let two = made("a", &[("ranks", "2")], "mpirun -n 2 ./gcc.x -s 12");
        let four = made("b", &[("ranks", "4")], "mpirun -n 4 ./clang.x -s 12");
        let larger = made("c", &[("ranks", "4")], "mpirun -n 4 ./clang.x -s 20");
        assert!(!two.has_other_arguments_than(&four));
        assert!(four.has_other_arguments_than(&larger));
        assert!(!four.has_other_arguments_than(&made("unknown", &[], "")));
    }
}
