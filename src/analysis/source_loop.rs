//! Gathers one run's assembly loops into source loops.

use super::{lines::Lines, rules::MERGE_OVERLAP};
use crate::model::{
    Level, Loop, base_name, function_names,
    link::{Link, Spot},
    source::Fingerprint,
    symbols::is_header,
};
use smallvec::{SmallVec, smallvec};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
};

/// A loop is tried against this many source loops above and below it, so that the cost of
/// gathering grows in step with the loops.
const NEIGHBOURS_TRIED: usize = 8;

/// The loops that came from one place in the source.
#[derive(Debug)]
pub struct SourceLoop<'a> {
    pub place: Place<'a>,
    /// Its lines in the file of its place.
    pub lines: Lines,
    /// It holds other loops, whose time is not its own.
    pub is_outer: bool,
    /// Indices into the run's loops, the hottest first.
    pub members: SmallVec<[usize; 2]>,
    /// The member with the most time, which names the whole.
    pub hottest: &'a Loop,
    /// The plain name of its function.
    pub function: Option<Cow<'a, str>>,
    /// Further functions that it was inlined into.
    pub other_functions: Vec<Cow<'a, str>>,
    pub fingerprint: Option<Fingerprint>,
    /// Where a link of the project says that it belongs.
    pub moved_to: Option<&'a Spot>,
    /// A link of the project has moved it or added to it.
    pub is_by_hand: bool,
}

/// Where a source loop lies, as far as that is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place<'a> {
    /// The path is as the run spells it.
    Line {
        path: &'a str,
        line: u32,
    },
    /// All that is known without debug information.
    Function,
    Unknown,
}

/// The lines at which links of the project change the gathering.
#[derive(Default)]
struct Corrections<'a> {
    split: HashSet<(&'a str, u32)>,
    gathered: HashSet<(&'a str, u32)>,
}

/// Only loops with equal keys can be one source loop.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pile<'a> {
    path: &'a str,
    module: Option<&'a str>,
    kind: PileKind<'a>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum PileKind<'a> {
    /// Their lines decide.
    Overlapping,
    /// A header's line may stand for another kernel in each function, so they are kept apart.
    OverlappingIn(&'a str),
    /// One statement of the source, whatever the compiler made of it.
    Statement(u32, u64, Option<Cow<'a, str>>),
    ByHand(u32),
    WithoutLines(Cow<'a, str>),
}

/// By file and line.
pub fn gather<'a>(loops: &'a [Loop], links: &'a [Link]) -> Vec<SourceLoop<'a>> {
    let corrections = Corrections::of(links);
    let mut gathered = Vec::with_capacity(loops.len());
    let mut piles: BTreeMap<Pile, Vec<SourceLoop>> = BTreeMap::new();
    for (index, asm) in loops.iter().enumerate() {
        let single = SourceLoop::single(index, asm);
        match single.pile(&corrections) {
            Some(pile) => piles.entry(pile).or_default().push(single),
            None => gathered.push(single),
        }
    }
    for (pile, mut singles) in piles {
        let hottest_first = |a: &SourceLoop, b: &SourceLoop| b.heat().total_cmp(&a.heat());
        if let PileKind::Overlapping | PileKind::OverlappingIn(_) = pile.kind {
            gathered.extend(take_lone_loops(&mut singles));
            singles.sort_by(hottest_first);
            gathered.extend(merge(singles));
        } else {
            singles.sort_by(hottest_first);
            gathered.extend(singles.into_iter().reduce(|mut whole, part| {
                whole.is_outer &= part.is_outer;
                whole.absorb(part);
                whole
            }));
        }
    }
    gathered.sort_by_cached_key(SourceLoop::order);
    gathered
}

/// Those whose lines reach no other's, which spares them the search for a home.
fn take_lone_loops<'s, 'a>(
    singles: &'s mut Vec<SourceLoop<'a>>,
) -> impl Iterator<Item = SourceLoop<'a>> + 's {
    let span = |(index, it): (usize, &SourceLoop)| (it.lines.first(), it.lines.last(), index);
    let mut spans = Vec::from_iter(singles.iter().enumerate().map(span));
    spans.sort_unstable();
    let mut is_lone = vec![false; spans.len()];
    let mut reach = i64::MIN;
    for (place, &(first, last, index)) in spans.iter().enumerate() {
        is_lone[index] = reach < first && spans.get(place + 1).is_none_or(|next| last < next.0);
        reach = reach.max(last);
    }
    let mut is_lone = is_lone.into_iter();
    singles.extract_if(.., move |_| is_lone.next() == Some(true))
}

impl<'a> Corrections<'a> {
    fn of(links: &'a [Link]) -> Self {
        let mut corrections = Self::default();
        for link in links {
            match link {
                Link::Split { at } => corrections.split.insert((at.file_name(), at.line)),
                Link::Gather { at } => corrections.gathered.insert((at.file_name(), at.line)),
                Link::Move { .. } | Link::Join { .. } => continue,
            };
        }
        corrections
    }
}

impl<'a> SourceLoop<'a> {
    fn single(index: usize, asm: &'a Loop) -> Self {
        let symbol = asm.function.as_deref().filter(|symbol| !symbol.is_empty());
        let mut place = symbol.map_or(Place::Unknown, |_| Place::Function);
        let mut lines = Lines::default();
        if let Some((path, line)) = asm.head() {
            let name = base_name(path);
            let regions = asm
                .regions
                .iter()
                .filter(|region| region.first > 0 && base_name(&region.file) == name);
            place = Place::Line { path, line };
            lines = Lines::of(
                regions
                    .map(|region| (region.first, region.last))
                    .chain([(line, line)]),
            );
        }
        // Without lines, even a number that the compiler made up is better than nothing.
        let symbol = symbol
            .filter(|symbol| place == Place::Function || !function_names::is_anonymous(symbol));
        Self {
            place,
            lines,
            is_outer: place != Place::Function && asm.level.is_some_and(Level::has_nested_loops),
            members: smallvec![index],
            hottest: asm,
            function: symbol.map(function_names::plain),
            other_functions: Vec::new(),
            fingerprint: asm.fingerprint.as_deref().and_then(Fingerprint::parse),
            moved_to: None,
            is_by_hand: false,
        }
    }

    fn pile(&self, corrections: &Corrections) -> Option<Pile<'a>> {
        let module = self.hottest.module.as_deref();
        let Some((path, line)) = self.head() else {
            let kind = PileKind::WithoutLines(self.function.clone()?);
            return Some(Pile {
                path: "",
                module,
                kind,
            });
        };
        let spot = (base_name(path), line);
        let kind = if corrections.split.contains(&spot) || corrections.gathered.contains(&spot) {
            PileKind::ByHand(line)
        } else if let Some(fingerprint) = &self.fingerprint {
            PileKind::Statement(line, fingerprint.hash, self.function.clone())
        } else if is_header(path) {
            PileKind::OverlappingIn(self.instance())
        } else {
            PileKind::Overlapping
        };
        Some(Pile { path, module, kind })
    }

    /// Its file as the run spells it, and its first line.
    pub fn head(&self) -> Option<(&'a str, u32)> {
        match self.place {
            Place::Line { path, line } => Some((path, line)),
            Place::Function | Place::Unknown => None,
        }
    }

    pub fn path(&self) -> Option<&'a str> {
        self.head().map(|(path, _)| path)
    }

    /// The line by which it is ordered and aligned.
    pub fn line(&self) -> i64 {
        self.head().map_or(0, |(_, line)| line.into())
    }

    /// How far its last line lies below its first, where the profile tells.
    pub fn span(&self) -> Option<i64> {
        (!self.hottest.regions.is_empty()).then(|| self.lines.span())
    }

    /// What tells two lambdas or overloads of one plain name apart.
    pub fn instance(&self) -> &'a str {
        function_names::instance(self.hottest.function.as_deref().unwrap_or_default())
    }

    /// By file, then as in the source. Instances on one line go by their numbers.
    fn order(&self) -> impl Ord + use<'a> {
        let symbol = self.hottest.function.as_deref().unwrap_or_default();
        let module = self.hottest.module.as_deref();
        (
            self.path(),
            module,
            self.line(),
            !self.is_outer,
            -self.lines.last(),
            symbol.len(),
            symbol,
        )
    }

    /// Time, and among times that round to zero, coverage.
    fn heat(&self) -> f64 {
        let time = self.hottest.wall_time_s.or(self.hottest.max_time_s);
        time.unwrap_or(0.0) + 1e-12 * self.hottest.coverage_pct.unwrap_or(0.0)
    }

    pub fn absorb(&mut self, part: Self) {
        self.members.extend(part.members);
        if self.function.is_none() {
            self.function = part.function;
        } else if part.function != self.function && self.other_functions.len() < NEIGHBOURS_TRIED {
            self.other_functions.extend(part.function);
        }
    }
}

/// Hottest first, and against the hottest's own lines, so that a cold loop over many lines cannot
/// fuse two hot ones.
fn merge(singles: Vec<SourceLoop<'_>>) -> Vec<SourceLoop<'_>> {
    const ANY_FUNCTION: usize = usize::MAX;
    let mut merged: Vec<SourceLoop> = Vec::with_capacity(singles.len());
    let mut function_numbers = HashMap::new();
    // Each source loop stands in it twice: under its function's number, and under any.
    let mut by_line: BTreeSet<(usize, i64, usize)> = BTreeSet::new();
    for single in singles {
        let next_number = function_numbers.len();
        let function = *function_numbers
            .entry(single.function.clone())
            .or_insert(next_number);
        let first = single.lines.first();
        let nearby = |function: usize| {
            let above = by_line.range((function, 0, 0)..(function, first, 0)).rev();
            let below =
                by_line.range((function, first, 0)..=(function, single.lines.last(), usize::MAX));
            above
                .take(NEIGHBOURS_TRIED)
                .chain(below.take(NEIGHBOURS_TRIED))
        };
        let homes = [function, ANY_FUNCTION]
            .into_iter()
            .flat_map(nearby)
            .map(|(.., index)| *index);
        let fit = |index: usize| merged[index].lines.jaccard(0, &single.lines);
        let home = homes
            .filter(|index| belong_together(&merged[*index], &single))
            .max_by(|a, b| fit(*a).total_cmp(&fit(*b)).then(b.cmp(a)));
        match home {
            Some(index) => merged[index].absorb(single),
            None => {
                by_line.extend([function, ANY_FUNCTION].map(|key| (key, first, merged.len())));
                merged.push(single);
            }
        }
    }
    merged
}

fn belong_together(a: &SourceLoop, b: &SourceLoop) -> bool {
    if a.is_outer != b.is_outer
        || a.lines.last() < b.lines.first()
        || b.lines.last() < a.lines.first()
    {
        return false;
    }
    if a.function.is_some() && b.function.is_some() && a.function != b.function {
        // Two files of one name, or a loop inlined twice. Only the latter gives the same lines.
        let begin_alike = a.span().is_some() && a.lines.first() == b.lines.first();
        begin_alike && a.lines.jaccard(0, &b.lines) >= MERGE_OVERLAP
    } else if a.is_outer {
        // An outer loop contains the loops within it, so containment says nothing here.
        a.lines.jaccard(0, &b.lines) >= MERGE_OVERLAP
    } else {
        a.lines.share_of_smaller(&b.lines) >= MERGE_OVERLAP
    }
}
