//! A construct of a source file, as one frame of an instruction meets it.

use super::code::Origin;
use crate::binary::{
    debug_info::DebugInfo,
    source::{Construct, Kind, SourceFile},
};

#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub source: &'a SourceFile,
    pub index: usize,
}

/// The byte of a source file that a frame points at.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub source: &'a SourceFile,
    pub offset: usize,
}

impl<'a> Position<'a> {
    /// `None` where the frame has no line, or its source is not at hand.
    pub fn of(debug: &'a DebugInfo, origin: &Origin, depth: usize) -> Option<Self> {
        let frame = origin.frames.get(depth)?;
        let line = frame.line?;
        let source = debug.source(frame.file?, origin.address).ok()?;
        Some(Self {
            source,
            offset: source.offset(line, frame.column)?,
        })
    }

    /// From the innermost construct outwards.
    pub fn around(self) -> impl Iterator<Item = Spot<'a>> {
        let source = self.source;
        let indices = source.around(self.offset);
        indices.map(move |index| Spot { source, index })
    }

    /// The function or closure that it lies in directly.
    pub fn callable(self) -> Option<Spot<'a>> {
        self.around().find(|spot| spot.kind().is_callable())
    }
}

impl<'a> Spot<'a> {
    pub fn construct(self) -> &'a Construct {
        self.source.construct(self.index)
    }

    pub fn kind(self) -> Kind {
        self.construct().kind
    }

    pub fn text(self) -> &'a str {
        self.source.slice(&self.construct().bytes)
    }

    pub fn head(self) -> &'a str {
        let head = self.construct().heads.first();
        head.map_or("", |head| self.source.slice(head))
    }

    pub fn parent(self) -> Option<Self> {
        let index = self.construct().parent?;
        Some(Self { index, ..self })
    }

    /// The named function that it is, or lies in.
    pub fn function(self) -> Option<Self> {
        std::iter::successors(Some(self), |spot| spot.parent())
            .find(|spot| spot.kind() == Kind::Function)
    }

    pub fn statements(self) -> impl Iterator<Item = &'a Construct> {
        let inside = self.source.inside(self.index);
        inside.filter(|one| one.kind.is_statement())
    }
}

impl PartialEq for Spot<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.source, other.source) && self.index == other.index
    }
}
