//! Matches source loops across runs. Each run is matched with the baseline alone, so a third run changes no pair.

use super::{
    frame::Sums,
    rules::{NEAR_LINES, NEARLY_ALL},
    source_loop::{Place, SourceLoop},
    threads,
};
use crate::model::symbols::library;
use serde::Serialize;
use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
};

/// What a cell's pairing rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PairedBy {
    Lines,
    Nearness,
    Function,
    /// By a link of the project.
    Hand,
}

/// One row: for each run, the index of its source loop.
pub type Slots = Vec<Option<(usize, Option<PairedBy>)>>;

pub fn pair(runs: &[Vec<SourceLoop>], sums: &[Vec<Sums>], baseline: usize) -> Vec<Slots> {
    let start_row = |run: usize, index: usize| {
        let mut slots = vec![None; runs.len()];
        slots[run] = Some((index, None));
        slots
    };
    let mut rows: Vec<Slots> = (0..runs[baseline].len())
        .map(|index| start_row(baseline, index))
        .collect();
    let mut of_baseline = Anchors::default();
    for (row, source) in runs[baseline].iter().enumerate() {
        of_baseline.add(row, source);
    }
    let mut of_others = Anchors::default();
    let with_baseline = threads::each(runs.len(), |run| {
        let by_function = || {
            across_debug_information([&runs[baseline], &runs[run]], [&sums[baseline], &sums[run]])
        };
        (run != baseline).then(|| [of_baseline.candidates(&runs[run]), by_function()])
    });
    for (run, (sources, with_baseline)) in runs.iter().zip(with_baseline).enumerate() {
        let Some(with_baseline) = with_baseline else {
            continue;
        };
        let mut placed = vec![false; sources.len()];
        for candidate in with_baseline
            .into_iter()
            .chain([of_others.candidates(sources)])
            .flatten()
        {
            if !placed[candidate.source] && rows[candidate.row][run].is_none() {
                placed[candidate.source] = true;
                rows[candidate.row][run] = Some((candidate.source, Some(candidate.by)));
            }
        }
        for (index, source) in sources
            .iter()
            .enumerate()
            .filter(|(index, _)| !placed[*index])
        {
            of_others.add(rows.len(), source);
            rows.push(start_row(run, index));
        }
    }
    rows
}

/// Where only one of two runs has lines, a function's loops pair with the one source loop that is nearly all of them.
fn across_debug_information(runs: [&[SourceLoop]; 2], sums: [&[Sums]; 2]) -> Vec<Candidate> {
    let lacks_lines = |source: &SourceLoop| matches!(source.place, Place::Function(_));
    if !runs.iter().any(|sources| sources.iter().any(lacks_lines)) {
        return Vec::new();
    }
    let [base, other] = [0, 1].map(|side| {
        let mut by_function: HashMap<&str, Vec<(usize, f64)>> = HashMap::new();
        for (index, (source, sums)) in runs[side].iter().zip(sums[side]).enumerate() {
            if let Some((function, weight)) =
                source.function.zip(sums.fine_time_s.or(sums.coverage_pct))
            {
                by_function
                    .entry(function)
                    .or_default()
                    .push((index, weight));
            }
        }
        let dominant = |parts: &[(usize, f64)]| {
            let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
            parts
                .iter()
                .find(|(_, weight)| *weight >= NEARLY_ALL * total)
                .map(|(index, _)| *index)
        };
        by_function
            .iter()
            .filter_map(|(function, parts)| Some((*function, dominant(parts)?)))
            .collect::<BTreeMap<_, _>>()
    });
    let pairs = base
        .iter()
        .filter_map(|(function, row)| Some((*row, *other.get(function)?)));
    let pairs =
        pairs.filter(|(row, source)| lacks_lines(&runs[0][*row]) != lacks_lines(&runs[1][*source]));
    pairs
        .map(|(row, source)| Candidate {
            row,
            source,
            by: PairedBy::Function,
            score: 0.0,
        })
        .collect()
}

/// The source loops that began a row, by place and first line.
#[derive(Default)]
struct Anchors<'a> {
    by_place: HashMap<Place<'a>, Shelf<'a>>,
    functions: HashSet<&'a str>,
}

#[derive(Default)]
struct Shelf<'a> {
    by_first_line: BTreeMap<(u32, usize), &'a SourceLoop<'a>>,
    longest: u32,
}

struct Candidate {
    row: usize,
    source: usize,
    by: PairedBy,
    score: f64,
}

impl<'a> Anchors<'a> {
    fn add(&mut self, row: usize, source: &'a SourceLoop<'a>) {
        self.functions.extend(source.function);
        if source.place != Place::Unknown {
            let shelf = self.by_place.entry(source.place).or_default();
            shelf.longest = shelf
                .longest
                .max(source.lines.last() - source.lines.first());
            shelf
                .by_first_line
                .insert((source.lines.first(), row), source);
        }
    }

    /// Every possible pair, the best first.
    fn candidates(&self, sources: &'a [SourceLoop<'a>]) -> Vec<Candidate> {
        if self.by_place.is_empty() {
            return Vec::new();
        }
        let common = LazyCell::new(|| {
            let theirs = sources.iter().filter_map(|source| source.function);
            theirs
                .filter(|name| self.functions.contains(name))
                .collect::<HashSet<_>>()
        });
        let mut found = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let Some(shelf) = self.by_place.get(&source.place) else {
                continue;
            };
            let from = source
                .lines
                .first()
                .saturating_sub(shelf.longest.saturating_add(NEAR_LINES));
            let to = source.lines.last().saturating_add(NEAR_LINES);
            for (&(_, row), anchor) in shelf.by_first_line.range((from, 0)..=(to, usize::MAX)) {
                found.extend(fit(anchor, source, |name| common.contains(name)).map(
                    |(by, score)| Candidate {
                        row,
                        source: index,
                        by,
                        score,
                    },
                ));
            }
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found
    }
}

/// Any overlap outranks any nearness. Among files of one name, a like origin decides.
fn fit(
    a: &SourceLoop,
    b: &SourceLoop,
    is_in_both_runs: impl Fn(&str) -> bool,
) -> Option<(PairedBy, f64)> {
    let alike = |mine: &Option<String>, theirs: &Option<String>| {
        f64::from(mine.is_some() && mine == theirs)
    };
    let x = a.hottest;
    let y = b.hottest;
    let origin = alike(&x.module, &y.module)
        + alike(&x.file, &y.file)
        + f64::from(a.function.is_some() && a.function == b.function);
    if matches!(a.place, Place::Function(_)) {
        return Some((PairedBy::Function, origin));
    }
    // Inlining renames a loop's function, but where both runs have both functions, an edit has more likely moved the lines.
    let is_common = |name: Option<&str>| {
        name.is_some_and(|name| is_in_both_runs(name) && !name.starts_with('.'))
    };
    let in_rival_functions =
        a.function != b.function && is_common(a.function) && is_common(b.function);
    let libraries = x
        .module
        .as_deref()
        .and_then(library)
        .zip(y.module.as_deref().and_then(library));
    if libraries.is_some_and(|(mine, theirs)| mine != theirs) && a.function != b.function {
        return None;
    }
    match a.lines.distance(&b.lines) {
        0 => Some((
            PairedBy::Lines,
            if in_rival_functions { -10.0 } else { 10.0 } + origin + a.lines.jaccard(&b.lines),
        )),
        gap if gap <= NEAR_LINES && !in_rival_functions => {
            Some((PairedBy::Nearness, origin + 1.0 / f64::from(gap + 1)))
        }
        _ => None,
    }
}
