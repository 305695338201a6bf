//! Ties a loop's instructions to the lines of its statement.

use super::{
    Binary,
    debug_info::{self, DebugInfo, SourceFrame},
};
use crate::model::{Loop, Region};
use std::collections::HashMap;

pub struct OwnLines<'a> {
    debug: &'a DebugInfo,
    region: Region,
    /// For each spelling of a path, whether it is the region's file.
    is_own_file: HashMap<&'a str, bool>,
}

impl<'a> OwnLines<'a> {
    /// `None` for a loop that has no lines.
    pub fn of(binary: &'a Binary, asm: &Loop) -> Option<Self> {
        Some(Self {
            debug: binary.debug_info()?,
            region: asm.regions.first()?.clone(),
            is_own_file: HashMap::new(),
        })
    }

    /// For inlined code, the line that calls it.
    pub fn at(&mut self, address: u64) -> Option<u32> {
        self.among(&self.debug.frames(address))
    }

    /// The innermost counts, since a lambda lies in the statement that hands it to a loop.
    pub fn among(&mut self, frames: &[SourceFrame<'a>]) -> Option<u32> {
        frames.iter().rev().find_map(|frame| {
            let lines = self.region.first..=self.region.last;
            let line = frame.line.filter(|line| lines.contains(line))?;
            let file = frame.file?;
            let is_own = || debug_info::tidy(file) == self.region.file;
            let is_own = *self.is_own_file.entry(file).or_insert_with(is_own);
            is_own.then_some(line)
        })
    }
}
