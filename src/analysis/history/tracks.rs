//! Which runs are successors of each other.
//!
//! A known label that somebody stated always splits tracks. Of anything else it is not known
//! whether it names a configuration or a moment, so it splits them only if its values take turns.

use crate::{
    analysis::studied_run::StudiedRun,
    model::{
        configuration::Configuration,
        flags,
        labels::{self, Aspect},
    },
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// No label's key holds `=`.
const ARGUMENTS: &str = "=arguments";
const MACROS: &str = "=macros";
const LEVEL: &str = "=level";

pub struct Group {
    pub title: String,
    /// In order.
    pub runs: Vec<usize>,
}

type Traits<'a> = BTreeMap<&'a str, String>;

#[derive(Default)]
struct RunTraits<'a> {
    stated: Traits<'a>,
    uncertain: Traits<'a>,
}

pub fn of(runs: &[StudiedRun], axis: Option<&str>) -> Vec<Group> {
    let configurations: Vec<&Configuration> = runs.iter().map(|run| &run.configuration).collect();
    let mut traits: Vec<RunTraits> = configurations.iter().map(|it| traits_of(it)).collect();
    let along_axis = axis
        .map(|axis| keys_that_follow(axis, &configurations))
        .unwrap_or_default();
    for run in &mut traits {
        run.stated.retain(|key, _| {
            !along_axis.contains(if *key == LEVEL { labels::VARIANT } else { key })
        });
        let is_along_axis = |key: &str| {
            along_axis.contains(key) || key == MACROS && along_axis.contains(labels::FLAGS)
        };
        run.uncertain.retain(|key, _| !is_along_axis(key));
    }
    let alternating = keys_that_take_turns(&traits);
    let mut numbers: HashMap<Traits, usize> = HashMap::new();
    let mut groups: Vec<(Traits, Vec<usize>)> = Vec::new();
    for (
        run,
        RunTraits {
            mut stated,
            uncertain,
        },
    ) in traits.into_iter().enumerate()
    {
        stated.extend(
            uncertain
                .into_iter()
                .filter(|(key, _)| alternating.contains(key)),
        );
        let number = *numbers.entry(stated.clone()).or_insert(groups.len());
        if number == groups.len() {
            groups.push((stated, Vec::new()));
        }
        groups[number].1.push(run);
    }
    let titles = titles(&groups.iter().map(|(traits, _)| traits).collect::<Vec<_>>());
    titles
        .into_iter()
        .zip(groups)
        .map(|(title, (_, runs))| Group { title, runs })
        .collect()
}

fn traits_of(configuration: &Configuration) -> RunTraits<'_> {
    let mut traits = RunTraits::default();
    traits.uncertain.extend(
        configuration
            .arguments_key()
            .map(|arguments| (ARGUMENTS, arguments)),
    );
    for setting in configuration
        .settings()
        .iter()
        .filter(|it| it.aspect != Aspect::Revision)
    {
        let key = setting.key.as_str();
        if key == labels::FLAGS {
            // One flag set gives each compiler its own flags.
            if configuration.get(labels::FLAG_SET).is_none() {
                let macros = flags::split(&setting.value)
                    .into_iter()
                    .filter(|flag| flag.starts_with("-D"));
                traits
                    .stated
                    .insert(key, flags::for_code_generation(&setting.value));
                traits
                    .uncertain
                    .insert(MACROS, macros.collect::<Vec<_>>().join(" "));
            }
        } else if key == labels::VARIANT && setting.is_guess {
            // Of `O2_r101`, the first word surely names a configuration.
            let (levels, rest): (Vec<&str>, Vec<&str>) = setting
                .value
                .split('_')
                .partition(|word| is_optimisation_level(word));
            traits
                .stated
                .extend(levels.first().map(|level| (LEVEL, (*level).to_owned())));
            traits
                .uncertain
                .extend((!rest.is_empty()).then(|| (key, rest.join("_"))));
        } else if labels::rank(key).is_none() {
            traits.uncertain.insert(key, setting.value.clone());
        } else {
            traits.stated.insert(key, setting.value.clone());
        }
    }
    traits
}

fn is_optimisation_level(word: &str) -> bool {
    ["O0", "O1", "O2", "O3", "Os", "Oz", "Og", "Ofast"].contains(&word)
}

/// The axis, and the labels that are only other words for it, as a version is for a compiler.
fn keys_that_follow<'a>(axis: &'a str, configurations: &[&'a Configuration]) -> HashSet<&'a str> {
    let aspect = labels::aspect(axis);
    let settings = configurations.iter().flat_map(|it| it.settings());
    let related = settings.filter(|it| it.aspect == aspect && aspect != Aspect::Other);
    let mut keys: HashSet<&str> = related.map(|it| it.key.as_str()).collect();
    keys.retain(|key| {
        let mut seen = HashMap::new();
        configurations
            .iter()
            .all(|it| *seen.entry(it.get(axis)).or_insert(it.get(key)) == it.get(key))
    });
    keys.insert(axis);
    keys
}

/// Those whose values come back, among runs that are otherwise alike, at least half as often as a
/// new one appears. One old commit that is measured again does not count.
fn keys_that_take_turns<'a>(runs: &[RunTraits<'a>]) -> HashSet<&'a str> {
    #[derive(Default)]
    struct Course<'v> {
        last: Option<&'v str>,
        seen: HashSet<&'v str>,
        returns: usize,
    }
    let mut numbers: HashMap<&Traits, usize> = HashMap::new();
    let mut courses: HashMap<(&'a str, usize), Course> = HashMap::new();
    for run in runs {
        let next_number = numbers.len();
        let alike = *numbers.entry(&run.stated).or_insert(next_number);
        for (key, value) in &run.uncertain {
            let course = courses.entry((key, alike)).or_default();
            let is_change = course.last.replace(value) != Some(value);
            course.returns += usize::from(!course.seen.insert(value) && is_change);
        }
    }
    courses
        .into_iter()
        .filter(|(_, it)| 2 * it.returns >= it.seen.len())
        .map(|((key, _), _)| key)
        .collect()
}

/// By the fewest labels that tell the tracks apart.
fn titles(groups: &[&Traits]) -> Vec<String> {
    let keys: BTreeSet<&str> = groups
        .iter()
        .flat_map(|traits| traits.keys().copied())
        .collect();
    let mut keys = Vec::from_iter(keys);
    keys.sort_by_key(|key| labels::rank(key).unwrap_or(usize::MAX));
    let mut titles = vec![String::new(); groups.len()];
    let mut distinct = 1;
    for key in keys {
        if distinct >= groups.len() {
            break;
        }
        let joined = |(title, word): (&String, String)| {
            format!(
                "{title}{}{word}",
                if title.is_empty() || word.is_empty() {
                    ""
                } else {
                    ", "
                }
            )
        };
        let longer: Vec<String> = titles
            .iter()
            .zip(words_for(key, groups))
            .map(joined)
            .collect();
        let count = longer.iter().collect::<HashSet<_>>().len();
        if count > distinct {
            titles = longer;
            distinct = count;
        }
    }
    titles
}

/// For each track, what a title says of one label.
fn words_for(key: &str, groups: &[&Traits]) -> Vec<String> {
    let values = || groups.iter().map(|traits| traits.get(key));
    match key {
        // A reader may not be allowed to see them.
        ARGUMENTS => {
            let mut numbers = HashMap::new();
            let mut number = |value| {
                let next = numbers.len() + 1;
                *numbers.entry(value).or_insert(next)
            };
            values()
                .map(|value| {
                    value
                        .map(|value| format!("command {}", number(value)))
                        .unwrap_or_default()
                })
                .collect()
        }
        labels::FLAGS | MACROS => {
            let sets = values()
                .flatten()
                .map(|line| BTreeSet::from_iter(flags::split(line)));
            let common = sets.reduce(|a, b| &a & &b).unwrap_or_default();
            let common = Vec::from_iter(common).join(" ");
            values()
                .map(|line| {
                    line.map(|line| flags::beyond(line, &common).join(" "))
                        .unwrap_or_default()
                })
                .collect()
        }
        _ => {
            let word = |value: &String| {
                if value.parse::<f64>().is_ok() {
                    format!("{key} {value}")
                } else {
                    value.clone()
                }
            };
            values()
                .map(|value| value.map(word).unwrap_or_default())
                .collect()
        }
    }
}
