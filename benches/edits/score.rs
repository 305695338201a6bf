//! Holds the pairs of a comparison against what is known of the edits.

use super::edited_program::Source;
use looplens::{
    analysis::{self, Cell, ReasonKind},
    model::{Run, api::Stored, base_name},
};
use std::collections::HashSet;

#[derive(Debug, Default)]
pub struct Score {
    /// The loops that both versions have.
    pub possible: usize,
    pub right: usize,
    pub wrong: usize,
    /// Pairs that were marked as ambiguous, and so got no verdict. They count as missed.
    pub unclear: usize,
}

pub struct Version {
    pub source: Source,
    pub run: Run,
}

impl Version {
    /// As MAQAO would give it.
    pub fn run_without_source(&self) -> Run {
        let mut run = self.run.clone();
        for asm in &mut run.loops {
            asm.source = None;
            asm.fingerprint = None;
            asm.within = None;
        }
        run
    }

    fn number_of(&self, cell: &Cell) -> Option<usize> {
        let (path, line) = cell.loops.first()?.head()?;
        let mut loops = self.source.loops.iter();
        Some(
            loops
                .find(|it| it.file == base_name(path) && (it.first..=it.last).contains(&line))?
                .number,
        )
    }
}

impl Score {
    pub fn add(&mut self, before: &Version, after: &Version, with_source: bool) {
        let stored = |id, version: &Version| Stored {
            id,
            item: if with_source {
                version.run.clone()
            } else {
                version.run_without_source()
            },
        };
        let runs = [stored(1, before), stored(2, after)];
        let numbers = |version: &Version| {
            version
                .source
                .loops
                .iter()
                .map(|it| it.number)
                .collect::<HashSet<_>>()
        };
        self.possible += numbers(before).intersection(&numbers(after)).count();
        for row in analysis::compare(&runs, 0, &[])
            .expect("two small runs")
            .rows
        {
            let Some((old, new)) = before
                .number_of(&row.cells[0])
                .zip(after.number_of(&row.cells[1]))
            else {
                continue;
            };
            if row.cells[1].judgement.reason_kind == Some(ReasonKind::AmbiguousPair) {
                self.unclear += 1;
            } else if old == new {
                self.right += 1;
            } else {
                self.wrong += 1;
            }
        }
    }

    pub fn percent(&self, count: usize) -> f64 {
        100.0 * count as f64 / self.possible as f64
    }

    pub fn reaches_its_aim(&self, with_source: bool) -> bool {
        if with_source {
            self.percent(self.right) >= 99.0 && self.wrong == 0
        } else {
            self.percent(self.right) >= 95.0 && self.percent(self.wrong) < 0.5
        }
    }
}
