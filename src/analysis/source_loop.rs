//! Gathers one run's assembly loops into source loops.

use super::{lines::Lines, rules::MERGE_OVERLAP};
use crate::model::{Level, Loop, base_name};
use std::collections::BTreeMap;

/// The loops that came from one place in the source.
#[derive(Debug)]
pub struct SourceLoop<'a> {
    pub place: Place<'a>,
    pub lines: Lines,
    /// Indices into the run's loops.
    pub members: Vec<usize>,
    /// The member with the most time, which names the whole.
    pub hottest: &'a Loop,
}

/// Only source loops of one place can pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place<'a> {
    /// A file by its base name, since builds live in different directories.
    File {
        name: &'a str,
        outer: bool,
    },
    /// All that is known without debug information.
    Function(&'a str),
    Unknown,
}

pub fn gather(loops: &[Loop]) -> Vec<SourceLoop<'_>> {
    let mut gathered = Vec::new();
    // A module or a directory tells two files of one name apart.
    let mut by_origin: BTreeMap<_, Vec<SourceLoop>> = BTreeMap::new();
    for (index, asm) in loops.iter().enumerate() {
        let (place, lines) = locate(asm);
        let single = SourceLoop { place, lines, members: vec![index], hottest: asm };
        match place {
            Place::Unknown => gathered.push(single),
            Place::Function(_) => by_origin.entry((place, &asm.module, None)).or_default().push(single),
            Place::File { .. } => by_origin.entry((place, &asm.module, asm.file.as_ref())).or_default().push(single),
        }
    }
    for singles in by_origin.into_values() {
        gathered.extend(merge(singles));
    }
    gathered
}

fn locate(asm: &Loop) -> (Place<'_>, Lines) {
    let file = asm.file.as_deref().or(asm.regions.first().map(|region| region.file.as_str()));
    if let Some(name) = file.map(base_name).filter(|name| !name.is_empty()) {
        let own = asm.regions.iter().filter(|region| base_name(&region.file) == name && region.first > 0);
        let first_line = asm.line.filter(|line| *line > 0).map(|line| (line, line));
        let lines = Lines::of(own.map(|region| (region.first, region.last)).chain(first_line));
        if lines.first() > 0 {
            return (Place::File { name, outer: asm.level.is_some_and(Level::has_nested_loops) }, lines);
        }
    }
    (asm.function.as_deref().filter(|name| !name.is_empty()).map_or(Place::Unknown, Place::Function), Lines::default())
}

/// Hottest first, and against the hottest's own lines, so that a cold loop over many lines cannot fuse two hot ones.
fn merge(mut singles: Vec<SourceLoop<'_>>) -> Vec<SourceLoop<'_>> {
    let heat = |asm: &Loop| (asm.wall_time_s.or(asm.max_time_s).unwrap_or(0.0), asm.coverage_pct.unwrap_or(0.0));
    singles.sort_by(|a, b| heat(b.hottest).partial_cmp(&heat(a.hottest)).unwrap_or(std::cmp::Ordering::Equal));
    let mut merged: Vec<SourceLoop> = Vec::new();
    let mut by_first_line: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    let mut longest = 0;
    for single in singles {
        let reach = single.lines.first().saturating_sub(longest)..=single.lines.last();
        let nearby = by_first_line.range(reach).flat_map(|(_, indices)| indices.iter().copied());
        let fit = |index: usize| merged[index].lines.jaccard(&single.lines);
        let home = nearby
            .filter(|index| belong_together(&merged[*index], &single))
            .max_by(|a, b| fit(*a).total_cmp(&fit(*b)).then(b.cmp(a)));
        if let Some(index) = home {
            merged[index].members.extend(single.members);
        } else {
            longest = longest.max(single.lines.last() - single.lines.first());
            by_first_line.entry(single.lines.first()).or_default().push(merged.len());
            merged.push(single);
        }
    }
    merged
}

fn belong_together(a: &SourceLoop, b: &SourceLoop) -> bool {
    match a.place {
        Place::File { outer: false, .. } => a.lines.share_of_smaller(&b.lines) >= MERGE_OVERLAP,
        // An outer loop contains the loops within it, so containment says nothing here.
        Place::File { outer: true, .. } => a.lines.jaccard(&b.lines) >= MERGE_OVERLAP,
        Place::Function(_) => true,
        Place::Unknown => false,
    }
}
