//! The text that a source loop takes up, by lines and columns.

use crate::{
    binary::source::{Construct, Kind, SourceFile},
    model::Region,
};
use std::ops::{Range, RangeInclusive};

/// Both count from 1. Column 0 is anywhere in the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, PartialEq)]
struct Span(RangeInclusive<Point>);

#[derive(Debug, Clone)]
pub struct Statement {
    pub file: String,
    /// Without a directive above it.
    pub lines: RangeInclusive<u32>,
    /// It was read in the source, and is a loop statement of C or C++.
    pub is_c_loop: bool,
    whole: Span,
    heads: Vec<Span>,
    /// The loops inside it.
    holes: Vec<Span>,
}

/// From the least to the most telling place for a remark on a loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Directive,
    Body,
    Head,
}

impl Statement {
    pub(super) fn of(region: &Region, source: Option<&SourceFile>) -> Self {
        let lines = region.first..=region.last;
        let read = source.and_then(|source| {
            let is_it = |index: &usize| source.last_line(*index) == region.last;
            let found = || source.beginning_on(region.first).filter(is_it);
            let is_loop = |index: &usize| makes_loop(source.construct(*index));
            let index = found().find(is_loop).or_else(|| found().next())?;
            Some(Self::read(&region.file, source, index))
        });
        read.unwrap_or_else(|| Self::unread(&region.file, lines))
    }

    pub(super) fn loop_at(file: &str, line: u32, source: Option<&SourceFile>) -> Self {
        let read = source.and_then(|source| {
            let is_loop = |index: &usize| makes_loop(source.construct(*index));
            let index = source.beginning_on(line).find(is_loop)?;
            Some(Self::read(file, source, index))
        });
        read.unwrap_or_else(|| Self::unread(file, line..=line))
    }

    fn unread(file: &str, lines: RangeInclusive<u32>) -> Self {
        Self {
            file: file.to_owned(),
            is_c_loop: false,
            whole: Span::of_lines(*lines.start(), *lines.end()),
            heads: vec![Span::of_lines(*lines.start(), *lines.start())],
            holes: Vec::new(),
            lines,
        }
    }

    fn read(file: &str, source: &SourceFile, index: usize) -> Self {
        let construct = source.construct(index);
        let first = source.first_line(index);
        let mut heads = Vec::from_iter(construct.heads.iter().map(|it| Span::of(source, it)));
        let mut holes = Vec::new();
        for inner in source.inside(index).filter(|inner| makes_loop(inner)) {
            let span = Span::of(source, &inner.reach());
            // Loops that begin on one line have one name.
            if span.0.start().line == first {
                heads.extend(inner.heads.iter().map(|it| Span::of(source, it)));
            } else {
                holes.push(span);
            }
        }
        Self {
            file: file.to_owned(),
            lines: first..=source.last_line(index),
            is_c_loop: construct.kind.is_loop() && !source.is_fortran(),
            whole: Span::of(source, &construct.reach()),
            heads,
            holes,
        }
    }

    /// Makes holes of those that lie inside it.
    pub(super) fn leave_out(&mut self, others: &[Self]) {
        for other in others.iter().filter(|other| other.file == self.file) {
            if other.lines.start() > self.lines.start() && other.lines.end() <= self.lines.end() {
                self.holes.push(other.whole.clone());
            }
        }
    }

    /// `None` outside it, and in the loops inside it.
    pub fn part_at(&self, point: Point) -> Option<Part> {
        let is_in = |spans: &[Span]| spans.iter().any(|span| span.holds(point));
        if !self.whole.holds(point) || is_in(&self.holes) {
            None
        } else if point.line < *self.lines.start() {
            Some(Part::Directive)
        } else if is_in(&self.heads) {
            Some(Part::Head)
        } else {
            Some(Part::Body)
        }
    }
}

fn makes_loop(construct: &Construct) -> bool {
    construct.kind.is_loop() || construct.kind == Kind::ArrayStatement
}

impl Span {
    fn of_lines(first: u32, last: u32) -> Self {
        let point = |line, column| Point { line, column };
        Self(point(first, 1)..=point(last, u32::MAX))
    }

    fn of(source: &SourceFile, bytes: &Range<usize>) -> Self {
        let point = |offset| Point {
            line: source.line_of(offset),
            column: source.column_of(offset),
        };
        let start = point(bytes.start);
        let end = point(bytes.end.saturating_sub(1).max(bytes.start));
        // Fortran compilers' columns point anywhere.
        if source.is_fortran() {
            Self::of_lines(start.line, end.line)
        } else {
            Self(start..=end)
        }
    }

    fn holds(&self, point: Point) -> bool {
        let lines = self.0.start().line..=self.0.end().line;
        self.0.contains(&point) || point.column == 0 && lines.contains(&point.line)
    }
}
