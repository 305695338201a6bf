//! Matches the source loops of two runs. The surest evidence goes first, and time is never
//! evidence.
//!
//! 1. Links of the project.
//! 2. Equal source text: within a function, then anywhere.
//! 3. The order and spacing of each function's loops, as a diff aligns lines.
//! 4. The same for what is left of each file: loops whose function was renamed, inlined or unnamed.
//! 5. Functions, where a run has no source lines.

mod alignment;
mod candidates;
mod files;
mod fusion;
mod in_order;
#[cfg(test)]
mod tests;

pub use files::SourceFile;

use super::{
    links,
    rules::{NEAR_LINES, NEARLY_ALL},
    source_loop::{Place, SourceLoop},
    studied_run::StudiedRun,
};
use crate::model::{
    base_name,
    configuration::Change,
    labels::{self, Aspect},
    symbols::library,
};
use files::{FunctionPair, match_unique};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

/// What a cell's pairing rests on. The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PairedBy {
    Lines,
    Nearness,
    Function,
    /// By a link of the project.
    Hand,
    /// By the text of the loop.
    Source,
    /// By its place among the loops around it, whose lines have moved.
    Order,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pair {
    /// The source loop of the base run.
    pub base: usize,
    pub by: PairedBy,
    /// Its source text differs.
    pub is_edited: bool,
    /// Another way to pair it is as good.
    pub is_ambiguous: bool,
}

#[derive(Debug)]
pub struct Pairing {
    /// For each source loop of the base run, that of the other.
    pub partners: Vec<Option<usize>>,
    /// For each source loop of the other run.
    pub pairs: Vec<Option<Pair>>,
}

/// A pairing in the making.
struct Matcher<'s, 'a> {
    base: &'s StudiedRun<'a>,
    other: &'s StudiedRun<'a>,
    /// No label tells of another compiler or other flags.
    is_one_build: bool,
    found: Pairing,
}

impl Pairing {
    pub fn of<'a>(base: &StudiedRun<'a>, other: &StudiedRun<'a>) -> Self {
        let found = Self {
            partners: vec![None; base.sources.len()],
            pairs: vec![None; other.sources.len()],
        };
        let mut matcher = Matcher {
            base,
            other,
            is_one_build: is_one_build(base, other),
            found,
        };
        matcher.by_hand();
        let matched = files::matched(base, other);
        for functions in matched.iter().flat_map(|file| &file.functions) {
            matcher.by_text_within(functions);
        }
        matcher.by_text_anywhere();
        for file in &matched {
            matcher.functions_in_order(file);
        }
        for (base_file, other_file) in matcher.files_with_leftovers(&matched) {
            matcher.leftovers_in_order(&base.files[base_file], &other.files[other_file]);
        }
        matcher.by_function();
        matcher.doubt_fused_and_split_loops();
        matcher.found
    }
}

impl<'s, 'a> Matcher<'s, 'a> {
    fn is_free(&self, base: usize, other: usize) -> bool {
        self.found.partners[base].is_none() && self.found.pairs[other].is_none()
    }

    /// The source loops of each run that have no partner yet.
    fn leftovers(&self) -> [Vec<usize>; 2] {
        let Pairing { partners, pairs } = &self.found;
        [
            (0..partners.len())
                .filter(|index| partners[*index].is_none())
                .collect(),
            (0..pairs.len())
                .filter(|index| pairs[*index].is_none())
                .collect(),
        ]
    }

    fn add(&mut self, base: usize, other: usize, by: PairedBy, is_ambiguous: bool) {
        if self.is_free(base, other) {
            let hashes =
                text_hash(&self.base.sources[base]).zip(text_hash(&self.other.sources[other]));
            let is_edited = hashes.is_some_and(|(before, after)| before != after);
            self.found.partners[base] = Some(other);
            self.found.pairs[other] = Some(Pair {
                base,
                by,
                is_edited,
                is_ambiguous,
            });
        }
    }

    /// A loop that a link has moved pairs with whatever stands at its new place.
    fn by_hand(&mut self) {
        let runs = [self.base, self.other];
        if !runs
            .iter()
            .any(|run| run.sources.iter().any(|source| source.moved_to.is_some()))
        {
            return;
        }
        let [before, after] = runs.map(|run| {
            let mut occupants = links::occupants(run.links, &run.sources);
            occupants.retain(|_, index| run.sources[*index].moved_to.is_none());
            for (index, source) in run.sources.iter().enumerate() {
                occupants.extend(
                    source
                        .moved_to
                        .map(|spot| ((spot.file_name(), spot.line), index)),
                );
            }
            BTreeMap::from_iter(occupants)
        });
        for (spot, base) in before {
            let Some(&other) = after.get(&spot) else {
                continue;
            };
            if self.base.sources[base]
                .moved_to
                .or(self.other.sources[other].moved_to)
                .is_some()
            {
                self.add(base, other, PairedBy::Hand, false);
            }
        }
    }

    fn by_text_within(&mut self, functions: &FunctionPair) {
        if functions
            .base
            .iter()
            .any(|index| self.base.sources[*index].fingerprint.is_some())
        {
            self.by_text(functions.base.to_vec(), functions.other.to_vec());
        }
    }

    fn by_text_anywhere(&mut self) {
        if self
            .other
            .sources
            .iter()
            .any(|source| source.fingerprint.is_some())
        {
            let [base, other] = self.leftovers();
            self.by_text(base, other);
        }
    }

    /// Pairs the texts that occur once on each side.
    fn by_text(&mut self, mut base: Vec<usize>, mut other: Vec<usize>) {
        let before = &self.base.sources;
        let after = &self.other.sources;
        let equal = match_unique(
            &mut base,
            &mut other,
            |at| text_hash(&before[at]),
            |at| text_hash(&after[at]),
        );
        for (base, other) in equal {
            if self.may_be_one_function(&before[base], &after[other]) {
                self.add(base, other, PairedBy::Source, false);
            }
        }
    }

    /// A rename or inlining changes a loop's function, but then one run lacks one of the two names.
    fn may_be_one_function(&self, before: &SourceLoop, after: &SourceLoop) -> bool {
        let (Some(old), Some(new)) = (&before.function, &after.function) else {
            return true;
        };
        let is_shared = |name| after.other_functions.contains(name) || name == new;
        if is_shared(old) || before.other_functions.iter().any(is_shared) {
            return true;
        }
        let library = |source: &SourceLoop| {
            source
                .hottest
                .module
                .as_deref()
                .and_then(library)
                .map(str::to_owned)
        };
        let in_two_libraries = library(before)
            .zip(library(after))
            .is_some_and(|(a, b)| a != b);
        !(in_two_libraries || self.other.has_function(old) && self.base.has_function(new))
    }

    /// The files that are one by their names, or by the loops that have paired so far.
    fn files_with_leftovers(&self, matched: &[files::FilePair]) -> Vec<(usize, usize)> {
        let Pairing { partners, pairs } = &self.found;
        let has_leftover = |file: &SourceFile| partners[file.sources.clone()].contains(&None);
        let is_open: Vec<bool> = self.base.files.iter().map(has_leftover).collect();
        let mut named: HashMap<usize, usize> = HashMap::new();
        for file in matched.iter().filter(|file| file.is_by_name) {
            named.insert(file.other, file.base);
        }
        let mut found = Vec::new();
        let mut is_taken = vec![false; is_open.len()];
        for (other, file) in self.other.files.iter().enumerate() {
            let pairs = &pairs[file.sources.clone()];
            let by_loops =
                || SourceFile::holding(&self.base.files, pairs.iter().flatten().next()?.base);
            let Some(base) = named.get(&other).copied().or_else(by_loops) else {
                continue;
            };
            // Each file is aligned once more at most, which keeps the cost in step with the loops.
            let is_first =
                named.contains_key(&other) || !std::mem::replace(&mut is_taken[base], true);
            if is_open[base] && pairs.contains(&None) && is_first {
                found.push((base, other));
            }
        }
        found
    }

    /// Loops without lines pair by their function. Against a run that has lines, they pair with the
    /// one source loop that is nearly all of that function.
    fn by_function(&mut self) {
        let before = &self.base.sources;
        let after = &self.other.sources;
        let lacks_lines = |source: &SourceLoop| source.place == Place::Function;
        if !before.iter().chain(after).any(lacks_lines) {
            return;
        }
        let [mut base, mut other] = self.leftovers();
        base.retain(|index| lacks_lines(&before[*index]));
        other.retain(|index| lacks_lines(&after[*index]));
        for (base, other) in
            files::match_functions_without_lines(before, &mut base, after, &mut other)
        {
            self.add(base, other, PairedBy::Function, false);
        }
        let dominant_after = dominant_loops(self.other);
        for (function, base) in dominant_loops(self.base) {
            let Some(&other) = dominant_after.get(function) else {
                continue;
            };
            if lacks_lines(&before[base]) != lacks_lines(&after[other]) {
                self.add(base, other, PairedBy::Function, false);
            }
        }
    }
}

fn is_one_build(base: &StudiedRun, other: &StudiedRun) -> bool {
    let mut differences = base.configuration.differences(&other.configuration);
    !differences.any(|it| {
        it.change() == Change::Of(Aspect::Build)
            && !(it.before.is_guess && it.before.key == labels::VARIANT)
    })
}

fn text_hash(source: &SourceLoop) -> Option<u64> {
    source
        .fingerprint
        .as_ref()
        .map(|fingerprint| fingerprint.hash)
}

/// For each function, the source loop that holds nearly all of the time of its loops.
fn dominant_loops<'s>(run: &'s StudiedRun) -> BTreeMap<&'s str, usize> {
    let weight = |index: usize| {
        run.sums[index]
            .fine_time_s
            .or(run.sums[index].coverage_pct())
    };
    let mut by_function: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, source) in run.sources.iter().enumerate() {
        if let Some(function) = &source.function {
            by_function.entry(function).or_default().push(index);
        }
    }
    let dominant = |(function, loops): (&'s str, Vec<usize>)| {
        let total: f64 = loops.iter().filter_map(|index| weight(*index)).sum();
        let found = loops
            .into_iter()
            .find(|index| weight(*index) >= Some(NEARLY_ALL * total));
        Some((function, found?))
    };
    by_function.into_iter().filter_map(dominant).collect()
}

/// What two aligned loops have in common, once the alignment has moved one by `offset` lines.
fn evidence_of(before: &SourceLoop, after: &SourceLoop, offset: i64) -> PairedBy {
    let is_one_file = before.path().map(base_name) == after.path().map(base_name);
    if before.fingerprint.is_some() && after.fingerprint.is_some() {
        return PairedBy::Source;
    }
    match before.lines.distance(0, &after.lines, NEAR_LINES) {
        Some(0) if is_one_file && offset == 0 => PairedBy::Lines,
        Some(_) if is_one_file && offset == 0 => PairedBy::Nearness,
        _ => PairedBy::Order,
    }
}
