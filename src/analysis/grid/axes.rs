//! The labels that a grid can be laid out by.

use crate::{
    analysis::{ComparedRun, Comparison},
    model::labels,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Only this many labels are tried against each other for the grid that opens first.
const KEYS_TRIED: usize = 12;

pub struct Axes<'a> {
    /// The labels that are not the same in all runs, the usual ones first.
    pub keys: Vec<&'a str>,
    runs: Vec<&'a ComparedRun>,
}

/// A variant that was guessed from a name counts without the words that other labels have taken.
pub fn value<'a>(run: &'a ComparedRun, key: &str) -> Option<&'a str> {
    run.configuration.get(key)
}

/// Whether runs that agree in one label always agree in the other.
pub fn determines(runs: &[&ComparedRun], cause: &str, effect: &str) -> bool {
    let mut seen = HashMap::new();
    runs.iter().all(|run| {
        *seen.entry(value(run, cause)).or_insert(value(run, effect)) == value(run, effect)
    })
}

impl<'a> Axes<'a> {
    pub fn of(comparison: &'a Comparison<'a>) -> Self {
        let runs: Vec<&ComparedRun> = comparison.runs.iter().collect();
        let settings = runs.iter().flat_map(|run| run.configuration.settings());
        let all: BTreeSet<&str> = settings.map(|setting| setting.key.as_str()).collect();
        let varies = |key: &&str| {
            runs.iter()
                .any(|run| value(run, key) != value(runs[0], key))
        };
        let mut keys: Vec<&str> = all.into_iter().filter(varies).collect();
        keys.sort_by_key(|key| labels::rank(key).unwrap_or(usize::MAX));
        Self { keys, runs }
    }

    /// Down and across. What is not asked for is chosen so that the grid compares the most.
    pub fn choose(&self, down: Option<&str>, across: Option<&str>) -> Option<[&'a str; 2]> {
        let offered =
            |asked: Option<&str>| match self.keys.iter().position(|key| Some(*key) == asked) {
                Some(at) => &self.keys[at..=at],
                None => &self.keys[..self.keys.len().min(KEYS_TRIED)],
            };
        let across = across.filter(|key| Some(*key) != down);
        let pairs = offered(down)
            .iter()
            .flat_map(|down| offered(across).iter().map(move |across| [*down, *across]));
        // Of equally good pairs, `min_by_key` takes the first.
        pairs
            .filter(|[down, across]| down != across)
            .min_by_key(|pair| std::cmp::Reverse(self.crossings(*pair)))
    }

    /// Whether some two labels vary independently. A compiler and its version do not.
    pub fn make_a_grid(&self) -> bool {
        self.choose(None, None)
            .is_some_and(|pair| self.crossings(pair) > 0)
    }

    /// The runs that have a neighbour in both their line and their column.
    fn crossings(&self, [down, across]: [&str; 2]) -> usize {
        let places: HashSet<_> = self
            .runs
            .iter()
            .filter_map(|run| value(run, down).zip(value(run, across)))
            .collect();
        let crosses = |place: &&(&str, &str)| {
            let others = || places.iter().filter(|other| other != place);
            others().any(|(line, _)| *line == place.0)
                && others().any(|(_, column)| *column == place.1)
        };
        places.iter().filter(crosses).count()
    }
}
