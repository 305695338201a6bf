//! Gathers one run's assembly loops into source loops.

use super::{lines::Lines, rules::MERGE_OVERLAP};
use crate::model::{
    Level, Loop, base_name,
    link::{Link, Spot},
    symbols::source_function,
};
use std::collections::{BTreeMap, BTreeSet};

/// The loops that came from one place in the source.
#[derive(Debug)]
pub struct SourceLoop<'a> {
    pub place: Place<'a>,
    pub lines: Lines,
    /// Indices into the run's loops.
    pub members: Vec<usize>,
    /// The member with the most time, which names the whole.
    pub hottest: &'a Loop,
    /// Its file as the run spells it, and its first line.
    pub head: Option<(&'a str, u32)>,
    /// Its function, without what the compiler added to the name.
    pub function: Option<&'a str>,
    /// A link of the project has moved it or added to it.
    pub by_hand: bool,
}

/// Only source loops of one place can pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place<'a> {
    /// A file by its base name, since builds live in different directories.
    File {
        name: &'a str,
        outer: bool,
        /// The line at which a user split it off.
        split: Option<u32>,
    },
    /// All that is known without debug information.
    Function(&'a str),
    Unknown,
}

pub fn gather<'a>(loops: &'a [Loop], links: &'a [Link]) -> Vec<SourceLoop<'a>> {
    let mut gathered = Vec::with_capacity(loops.len());
    // A module or a directory tells two files of one name apart.
    let mut by_origin: BTreeMap<_, Vec<SourceLoop>> = BTreeMap::new();
    for (index, asm) in loops.iter().enumerate() {
        let single = SourceLoop::single(index, asm, links);
        match single.place {
            Place::Unknown => gathered.push(single),
            place => by_origin
                .entry((place, &asm.module, single.head.map(|(file, _)| file)))
                .or_default()
                .push(single),
        }
    }
    for singles in by_origin.into_values() {
        gathered.extend(merge(singles));
    }
    links.iter().for_each(|link| follow(link, &mut gathered));
    gathered
}

impl<'a> SourceLoop<'a> {
    fn single(index: usize, asm: &'a Loop, links: &[Link]) -> Self {
        let function = asm
            .function
            .as_deref()
            .filter(|name| !name.is_empty())
            .map(source_function);
        let head = asm.head();
        let (place, lines) = match head {
            Some((file, line)) => {
                let name = base_name(file);
                let own = asm
                    .regions
                    .iter()
                    .filter(|region| base_name(&region.file) == name && region.first > 0);
                let is_split = links
                    .iter()
                    .any(|link| matches!(link, Link::Split { at } if at.line == line && at.file_name() == name));
                let place = Place::File {
                    name,
                    outer: asm.level.is_some_and(Level::has_nested_loops),
                    split: is_split.then_some(line),
                };
                (
                    place,
                    Lines::of(
                        own.map(|region| (region.first, region.last))
                            .chain([(line, line)]),
                    ),
                )
            }
            None => (
                function.map_or(Place::Unknown, Place::Function),
                Lines::default(),
            ),
        };
        Self {
            place,
            lines,
            members: vec![index],
            hottest: asm,
            head,
            function,
            by_hand: false,
        }
    }

    fn heat(&self) -> (f64, f64) {
        (
            self.hottest
                .wall_time_s
                .or(self.hottest.max_time_s)
                .unwrap_or(0.0),
            self.hottest.coverage_pct.unwrap_or(0.0),
        )
    }
}

/// Hottest first, and against the hottest's own lines, so that a cold loop over many lines cannot fuse two hot ones.
fn merge(mut singles: Vec<SourceLoop<'_>>) -> Vec<SourceLoop<'_>> {
    singles.sort_by(|a, b| {
        b.heat()
            .partial_cmp(&a.heat())
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    let mut merged: Vec<SourceLoop> = Vec::with_capacity(singles.len());
    let mut by_first_line: BTreeSet<(u32, usize)> = BTreeSet::new();
    let mut longest = 0;
    for single in singles {
        let reach =
            (single.lines.first().saturating_sub(longest), 0)..=(single.lines.last(), usize::MAX);
        let nearby = by_first_line.range(reach).map(|(_, index)| *index);
        let fit = |index: usize| merged[index].lines.jaccard(&single.lines);
        let home = nearby
            .filter(|index| belong_together(&merged[*index], &single))
            .max_by(|a, b| fit(*a).total_cmp(&fit(*b)).then(b.cmp(a)));
        if let Some(index) = home {
            merged[index].members.extend(single.members);
        } else {
            longest = longest.max(single.lines.last() - single.lines.first());
            by_first_line.insert((single.lines.first(), merged.len()));
            merged.push(single);
        }
    }
    merged
}

fn belong_together(a: &SourceLoop, b: &SourceLoop) -> bool {
    // Two functions are two files of one name, or a loop inlined twice. Only the latter gives the same range of lines.
    let in_two_functions = a
        .function
        .zip(b.function)
        .is_some_and(|(x, y)| x != y && !x.starts_with('.') && !y.starts_with('.'));
    let is_inlined_twice = || {
        a.lines.jaccard(&b.lines) >= MERGE_OVERLAP
            && a.lines.first() == b.lines.first()
            && !a.hottest.regions.is_empty()
    };
    match a.place {
        Place::File { split: Some(_), .. } | Place::Function(_) => true,
        Place::File { .. } if in_two_functions => is_inlined_twice(),
        Place::File { outer: false, .. } => a.lines.share_of_smaller(&b.lines) >= MERGE_OVERLAP,
        // An outer loop contains the loops within it, so containment says nothing here.
        Place::File { outer: true, .. } => a.lines.jaccard(&b.lines) >= MERGE_OVERLAP,
        Place::Unknown => false,
    }
}

fn follow<'a>(link: &'a Link, sources: &mut Vec<SourceLoop<'a>>) {
    let (Link::Move { from, to } | Link::Join { from, to }) = link else {
        return;
    };
    let Some(moving) = at(from, sources) else {
        return;
    };
    match at(to, sources) {
        None => {
            let source = &mut sources[moving];
            let outer = matches!(source.place, Place::File { outer: true, .. });
            source.place = Place::File {
                name: to.file_name(),
                outer,
                split: None,
            };
            source.lines = Lines::of([(to.line, to.line)]);
            source.head = Some((to.file.as_str(), to.line));
            source.by_hand = true;
        }
        Some(target) if target != moving && matches!(link, Link::Join { .. }) => {
            let members = std::mem::take(&mut sources[moving].members);
            sources[target].members.extend(members);
            sources[target].by_hand = true;
            sources.remove(moving);
        }
        Some(_) => (),
    }
}

/// The source loop that begins at the spot, or else the inner one that holds it.
fn at(spot: &Spot, sources: &[SourceLoop]) -> Option<usize> {
    let line = Lines::of([(spot.line, spot.line)]);
    let in_file = |source: &SourceLoop| matches!(source.place, Place::File { name, .. } if name == spot.file_name());
    let is_inner = |source: &SourceLoop| matches!(source.place, Place::File { outer: false, .. });
    let begins = sources.iter().position(|source| {
        in_file(source) && source.head.is_some_and(|(_, head)| head == spot.line)
    });
    begins.or_else(|| {
        sources.iter().position(|source| {
            in_file(source) && is_inner(source) && source.lines.distance(&line) == 0
        })
    })
}
