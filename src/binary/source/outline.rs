//! A source file as a tree of functions, loops and statements.

use super::Language;
use std::{cmp::Reverse, ops::Range};

pub struct SourceFile {
    text: String,
    language: Language,
    line_starts: Vec<usize>,
    /// In the order of their beginnings, so each comes after the one around it.
    constructs: Vec<Construct>,
}

#[derive(Debug, Clone)]
pub struct Construct {
    pub kind: Kind,
    pub bytes: Range<usize>,
    /// What steers a loop, with an OpenMP directive above it; a function's signature.
    pub heads: Vec<Range<usize>>,
    pub parent: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// The body of a lambda or closure.
    Closure,
    Loop,
    /// A loop under an OpenMP directive, which compilers rewrite and never unroll away.
    DirectedLoop,
    /// `NAME(…) { … }`, which may or may not be a loop.
    MacroBlock,
    /// Fortran's `a(:) = b`, `sum(a)`, `where` and the like.
    ArrayStatement,
    /// Fortran's `a(i) = …` and `if (…) then`, which make no loop.
    ElementStatement,
    Statement,
}

impl Kind {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::Loop | Self::DirectedLoop)
    }

    pub fn is_statement(self) -> bool {
        matches!(
            self,
            Self::Statement | Self::ArrayStatement | Self::ElementStatement
        )
    }

    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Closure)
    }
}

impl Construct {
    pub fn new(kind: Kind, bytes: Range<usize>) -> Self {
        Self {
            kind,
            bytes,
            heads: Vec::new(),
            parent: None,
        }
    }

    pub fn with_head(mut self, head: Range<usize>) -> Self {
        self.heads.push(head);
        self
    }

    pub fn has_in_head(&self, offset: usize) -> bool {
        self.heads.iter().any(|head| head.contains(&offset))
    }

    /// Its bytes, and those of a directive above it.
    pub fn reach(&self) -> Range<usize> {
        let start = self.heads.first().map_or(usize::MAX, |head| head.start);
        start.min(self.bytes.start)..self.bytes.end
    }
}

impl SourceFile {
    /// Of two constructs that overlap without nesting, as loops made by `goto` can, the later stays
    /// out.
    pub(super) fn new(text: String, language: Language, mut found: Vec<Construct>) -> Self {
        found.sort_by_key(|one| {
            let reach = one.reach();
            (reach.start, Reverse(reach.end), one.kind == Kind::Closure)
        });
        let mut constructs: Vec<Construct> = Vec::with_capacity(found.len());
        let mut open: Vec<usize> = Vec::new();
        for construct in found {
            let reach = construct.reach();
            while open
                .pop_if(|outer| constructs[*outer].bytes.end <= reach.start)
                .is_some()
            {}
            let parent = open.last().copied();
            if parent.is_none_or(|parent| reach.end <= constructs[parent].bytes.end) {
                open.push(constructs.len());
                constructs.push(Construct {
                    parent,
                    ..construct
                });
            }
        }
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            line_starts: std::iter::once(0).chain(breaks).collect(),
            text,
            language,
            constructs,
        }
    }

    pub fn construct(&self, index: usize) -> &Construct {
        &self.constructs[index]
    }

    pub fn is_fortran(&self) -> bool {
        matches!(
            self.language,
            Language::FreeFortran | Language::FixedFortran
        )
    }

    /// Lines and columns count from 1. Fortran compilers' columns point anywhere, so are not used.
    pub fn offset(&self, line: u32, column: Option<u32>) -> Option<usize> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)?;
        let next = self.line_starts.get(line as usize).copied();
        let text = self.text[start..next.unwrap_or(self.text.len())].trim_end();
        let code = start + text.len() - text.trim_start().len()..start + text.len();
        if let Some(column) = column.filter(|column| *column > 0 && !self.is_fortran()) {
            let offset = start + column as usize - 1;
            return Some(offset.min(code.end.saturating_sub(1)).max(code.start));
        }
        let first = self
            .constructs
            .partition_point(|one| one.reach().start < start);
        let mut begun = self.constructs[first..]
            .iter()
            .take_while(|one| one.reach().start < code.end);
        let chosen = begun.clone().find(|one| one.kind.is_loop());
        let chosen = chosen.or_else(|| begun.next());
        Some(chosen.map_or(code.start, |one| one.reach().start))
    }

    /// The constructs that hold a byte, from the innermost outwards.
    pub fn around(&self, offset: usize) -> impl Iterator<Item = usize> {
        let begun = self
            .constructs
            .partition_point(|one| one.reach().start <= offset);
        self.outwards(begun.checked_sub(1))
            .skip_while(move |index| self.constructs[*index].bytes.end <= offset)
    }

    /// A construct and those around it.
    pub fn outwards(&self, from: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(from, |index| self.constructs[*index].parent)
    }

    /// All that a construct holds, at any depth.
    pub fn inside(&self, index: usize) -> impl Iterator<Item = &Construct> {
        let end = self.constructs[index].bytes.end;
        self.constructs[index + 1..]
            .iter()
            .take_while(move |one| one.bytes.start < end)
    }

    pub fn slice(&self, bytes: &Range<usize>) -> &str {
        &self.text[bytes.clone()]
    }

    pub fn first_line(&self, index: usize) -> u32 {
        self.line_of(self.constructs[index].bytes.start)
    }

    pub fn last_line(&self, index: usize) -> u32 {
        let bytes = &self.constructs[index].bytes;
        self.line_of(bytes.end.saturating_sub(1).max(bytes.start))
    }

    /// Whatever stands before the construct on its first line is blanked, so columns stay.
    pub fn text_of(&self, index: usize) -> String {
        let bytes = &self.constructs[index].bytes;
        let line_start = self.line_starts[self.first_line(index) as usize - 1];
        let blanks = self.text[line_start..bytes.start]
            .chars()
            .map(|letter| if letter == '\t' { '\t' } else { ' ' });
        String::from_iter(blanks) + self.slice(bytes)
    }

    /// The constructs whose first line this is, each before those inside it.
    pub fn beginning_on(&self, line: u32) -> impl Iterator<Item = usize> {
        let is_above = |one: &Construct| self.line_of(one.bytes.start) < line;
        let first = self.constructs.partition_point(is_above);
        (first..self.constructs.len()).take_while(move |index| self.first_line(*index) == line)
    }

    pub fn column_of(&self, offset: usize) -> u32 {
        (offset - self.line_starts[self.line_of(offset) as usize - 1]) as u32 + 1
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }
}
