//! What one upload may hold. A small text can stand for much memory, so readers count as they go.

use super::ImportError;
use crate::model::{Document, Function, Labels, Loop, Point, Run, Series, X};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Runs,
    Loops,
    Functions,
    Regions,
    Samples,
    Series,
    Points,
    Warnings,
    Labels,
    CommandWords,
    /// A name that a file states once counts for every loop or point that gets a copy of it.
    TextBytes,
    PathBytes,
    Rows,
    Columns,
    Cells,
    /// The elements, attributes and texts of HTML or XML.
    Nodes,
    Depth,
    WordsInATag,
    JsonFields,
}

impl Limit {
    pub const fn most(self) -> usize {
        match self {
            Self::Runs => 2_000,
            Self::Loops => 1_000_000,
            Self::Functions => 2_000_000,
            Self::Regions => 5_000_000,
            Self::Samples => 20_000_000,
            Self::Series => 10_000,
            Self::Points => 1_000_000,
            Self::Warnings => 100_000,
            Self::Labels => 1_000_000,
            Self::CommandWords => 1_000_000,
            Self::TextBytes => 500_000_000,
            Self::PathBytes => 4_096,
            Self::Rows => 1_000_000,
            Self::Columns => 16_384,
            Self::Cells => 50_000_000,
            Self::Nodes => 4_000_000,
            Self::Depth => 256,
            Self::WordsInATag => 10_000,
            Self::JsonFields => 5_000_000,
        }
    }

    /// What follows the number in "the limit is 2000 …".
    fn wording(self) -> &'static str {
        match self {
            Self::Runs => "runs an upload; split it",
            Self::Loops => "loops an upload; split it",
            Self::Functions => "functions an upload; split it",
            Self::Regions => "regions an upload; split it",
            Self::Samples => "samples an upload; split it",
            Self::Series => "series an upload; split it",
            Self::Points => "points an upload; split it",
            Self::Warnings => "warnings an upload; split it",
            Self::Labels => "labels an upload; split it",
            Self::CommandWords => "words of commands an upload; split it",
            Self::TextBytes => "bytes of names and other text an upload, once it is read; split it",
            Self::PathBytes => "bytes a path",
            Self::Rows => "rows a table",
            Self::Columns => "columns a table",
            Self::Cells => "cells a table",
            Self::Nodes => "elements, attributes and texts in HTML or XML",
            Self::Depth => "levels of nested elements a page",
            Self::WordsInATag => "words a tag or comment",
            Self::JsonFields => "fields a list of benchmarks",
        }
    }

    pub fn check(self, path: &str, count: usize) -> Result<(), ImportError> {
        if count <= self.most() {
            return Ok(());
        }
        let cause = format!("the limit is {} {}", self.most(), self.wording());
        Err(ImportError::too_large(path, cause))
    }
}

/// Running counts of what has been read.
#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<Limit, usize>,
    /// The first limit that was passed.
    passed: Option<Limit>,
}

impl Tally {
    pub fn add(&mut self, limit: Limit, count: usize) {
        if count == 0 {
            return;
        }
        let total = self.counts.entry(limit).or_default();
        *total = total.saturating_add(count);
        if *total > limit.most() {
            self.passed.get_or_insert(limit);
        }
    }

    pub fn is_over(&self) -> bool {
        self.passed.is_some()
    }

    /// `path` is the file that the error names.
    pub fn check(&self, path: &str) -> Result<(), ImportError> {
        match self.passed {
            Some(limit) => limit.check(path, self.counts[&limit]),
            None => Ok(()),
        }
    }

    pub fn add_text(&mut self, text: &str) {
        self.add(Limit::TextBytes, text.len());
    }

    pub fn add_document(&mut self, document: &Document) {
        for run in &document.runs {
            self.add_run(run);
        }
        for series in &document.series {
            self.add_series(series);
        }
        self.add_warnings(&document.warnings);
    }

    pub fn add_run(&mut self, run: &Run) {
        self.add(Limit::Runs, 1);
        self.add(Limit::Samples, run.samples_s.len());
        self.add(Limit::CommandWords, run.command.len());
        self.add_text(&run.name);
        self.add_labels(&run.labels);
        self.add_warnings(&run.warnings);
        for asm in &run.loops {
            self.add_loop(asm);
        }
        for function in &run.functions {
            self.add_function(function);
        }
    }

    pub fn add_loop(&mut self, asm: &Loop) {
        self.add(Limit::Loops, 1);
        self.add(Limit::Samples, asm.samples_s.len());
        self.add(Limit::Regions, asm.regions.len());
        let texts = [
            &asm.asm_id,
            &asm.file,
            &asm.function,
            &asm.module,
            &asm.assembly,
            &asm.suspect,
        ];
        for text in texts.into_iter().flatten() {
            self.add_text(text);
        }
        for region in &asm.regions {
            self.add_text(&region.file);
        }
    }

    fn add_function(&mut self, function: &Function) {
        self.add(Limit::Functions, 1);
        self.add_text(&function.name);
        self.add_text(function.module.as_deref().unwrap_or_default());
    }

    pub fn add_series(&mut self, series: &Series) {
        self.add(Limit::Series, 1);
        self.add_text(&series.name);
        self.add_text(&series.unit);
        self.add_labels(&series.labels);
        self.add_warnings(&series.warnings);
        for point in &series.points {
            self.add_point(point);
        }
    }

    pub fn add_point(&mut self, point: &Point) {
        self.add(Limit::Points, 1);
        self.add_text(point.suspect.as_deref().unwrap_or_default());
        if let X::Text(x) = &point.x {
            self.add_text(x);
        }
    }

    fn add_labels(&mut self, labels: &Labels) {
        self.add(Limit::Labels, labels.len());
        for (key, value) in labels {
            self.add_text(key);
            self.add_text(value);
        }
    }

    fn add_warnings(&mut self, warnings: &[String]) {
        self.add(Limit::Warnings, warnings.len());
        for warning in warnings {
            self.add_text(warning);
        }
    }
}
