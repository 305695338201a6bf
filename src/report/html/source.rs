//! A loop's source with its time and remarks by line, and its assembly tied to those lines.

use crate::{
    analysis::{Cell, ComparedRun},
    model::{
        Loop, base_name,
        figures::listed,
        location,
        remark::{Remark, RemarkKind},
        source::SourceText,
    },
};
use askama::Template;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Neighbouring lines get different stripes, of which the style sheet has so many.
const STRIPES: u64 = 6;

#[derive(Template)]
#[template(path = "source_listing.html")]
pub struct SourceListing<'a> {
    source: &'a SourceText,
    file: &'a str,
    /// The runs of which all this is true.
    runs: Vec<&'a ComparedRun>,
    /// The first listing's lines, trimmed. A later one marks those that it adds.
    original: Option<HashSet<&'a str>>,
    /// Of all the cell's assembly loops. What lies on no line of the text stands under `None`.
    times_s: BTreeMap<Option<u64>, f64>,
    remarks: BTreeSet<&'a Remark>,
    /// The lines that its instructions come from.
    with_code: BTreeSet<u64>,
}

struct Line<'a> {
    number: u64,
    text: &'a str,
    is_changed: bool,
    time_s: Option<f64>,
    stripe: Option<u64>,
    remarks: Vec<&'a Remark>,
}

/// Runs share a listing where nothing in it differs.
pub fn listings<'a>(
    cells: impl Iterator<Item = (&'a ComparedRun, &'a Cell<'a>)>,
) -> Vec<SourceListing<'a>> {
    let mut listings: Vec<SourceListing> = Vec::new();
    for (run, cell) in cells {
        let Some(listing) = SourceListing::of(run, cell) else {
            continue;
        };
        match listings.iter_mut().find(|known| known.is_like(&listing)) {
            Some(known) => known.runs.push(run),
            None => listings.push(listing.after(listings.first())),
        }
    }
    listings
}

impl<'a> SourceListing<'a> {
    pub fn of(run: &'a ComparedRun, cell: &'a Cell<'a>) -> Option<Self> {
        let mut loops = cell.loops.iter();
        let (source, file) = loops.find_map(|asm| asm.source.as_ref().zip(asm.file.as_deref()))?;
        let first = u64::from(source.first);
        let shown = first..first + source.text.lines().count() as u64;
        let mut listing = Self {
            source,
            file,
            runs: vec![run],
            original: None,
            times_s: BTreeMap::new(),
            remarks: BTreeSet::new(),
            with_code: BTreeSet::new(),
        };
        let in_file = |asm: &&&Loop| asm.file.as_deref() == Some(file);
        for asm in cell.loops.iter().filter(in_file) {
            for timed in &asm.lines {
                let line = timed.line.map(u64::from).filter(|it| shown.contains(it));
                *listing.times_s.entry(line).or_default() += timed.wall_time_s;
            }
            listing.remarks.extend(&asm.remarks);
            let with_code = asm.assembly_lines.iter().flatten();
            listing.with_code.extend(with_code.map(|it| u64::from(*it)));
        }
        Some(listing)
    }

    /// Marks the lines that an earlier listing lacks.
    pub fn after(self, first: Option<&Self>) -> Self {
        let lines = |first: &Self| first.source.text.lines().map(str::trim).collect();
        Self {
            original: first.map(lines),
            ..self
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.source == other.source
            && self.times_s == other.times_s
            && self.remarks == other.remarks
    }

    pub fn title(&self) -> String {
        format!(
            "{} in {}",
            location(base_name(self.file), Some(self.source.first)),
            listed(self.runs.iter().map(|run| &run.title))
        )
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let first = u64::from(self.source.first);
        let last = first + self.source.text.lines().count().saturating_sub(1) as u64;
        let numbered = (first..).zip(self.source.text.lines());
        numbered.map(move |(number, text)| {
            // One on a pragma above the statement goes under its first line.
            let is_here = |it: &&Remark| u64::from(it.line).clamp(first, last) == number;
            Line {
                number,
                text,
                is_changed: self
                    .original
                    .as_ref()
                    .is_some_and(|lines| !lines.contains(text.trim())),
                time_s: self.times_s.get(&Some(number)).copied(),
                stripe: self.with_code.contains(&number).then_some(number % STRIPES),
                remarks: self.remarks.iter().copied().filter(is_here).collect(),
            }
        })
    }

    fn seconds(&self, time_s: Option<f64>) -> String {
        time_s.map_or(String::new(), |time| self.runs[0].seconds(time))
    }

    fn total_s(&self) -> f64 {
        self.times_s.values().sum()
    }

    fn unplaced_s(&self) -> Option<f64> {
        self.times_s.get(&None).copied().filter(|time| *time > 0.0)
    }
}

/// A sign and a class for the style sheet.
fn look(remark: &Remark) -> (char, &'static str) {
    match remark.kind {
        RemarkKind::Vectorized => ('✓', "good"),
        RemarkKind::NotVectorized => ('✗', "bad"),
        _ => ('•', "plain"),
    }
}

#[derive(Template)]
#[template(path = "assembly_listing.html")]
pub struct AssemblyListing<'a> {
    text: &'a str,
    source_lines: &'a [Option<u32>],
}

impl<'a> AssemblyListing<'a> {
    pub fn of(asm: &'a Loop) -> Option<Self> {
        Some(Self {
            text: asm.assembly.as_deref()?,
            source_lines: &asm.assembly_lines,
        })
    }

    /// Each with its line of the source.
    fn lines(&self) -> impl Iterator<Item = (&'a str, Option<u64>)> {
        let numbers = self.source_lines.iter().map(|it| it.map(u64::from));
        self.text
            .lines()
            .zip(numbers.chain(std::iter::repeat(None)))
    }
}
