//! The table of source loops × runs.

use super::{
    row::{Badge, RowDetail, pairing_note},
    show,
};
use crate::analysis::{
    Cell, Clock, ComparedRun, Comparison, Evidence, Judgement, Metric, Row, View,
    rules::{CHANGE, WIDE_BAND},
    threads,
};
use crate::model::{base_name, location};
use askama::Template;
use std::collections::BTreeSet;

/// A loop that cannot pair is shown at first only from this coverage on.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;
/// The table shows about this many cells at first, however many runs there are.
const CELLS_SHOWN: usize = 600;
const FEWEST_ROWS: usize = 25;
const MOST_ROWS: usize = 100;
/// Each further request shows this many times the rows.
const MORE: usize = 5;

/// What a table needs in order to link to the server's pages.
pub struct Links {
    pub base: String,
    /// `runs=1,2&baseline=1`.
    pub query: String,
    pub may_launch: bool,
}

#[derive(Template)]
#[template(path = "loop_table.html")]
pub struct LoopTable<'a> {
    comparison: &'a Comparison<'a>,
    metric: Metric,
    groups: Vec<(Option<&'a str>, Vec<usize>)>,
    /// The indices of the runs, left to right.
    order: Vec<usize>,
    rows: Vec<&'a Row<'a>>,
    open: &'a [String],
    links: Option<Links>,
    /// The value that fills a bar.
    full_bar: f64,
    /// For each run, the time of the rows that are left out.
    hidden_s: Vec<Option<f64>>,
    hidden: usize,
}

impl<'a> LoopTable<'a> {
    pub fn new(
        comparison: &'a Comparison<'a>,
        view: &View,
        limit: Option<usize>,
        open: &'a [String],
        links: Option<Links>,
    ) -> Self {
        let asked_for_more = limit.is_some() && links.is_some();
        let limit =
            limit.unwrap_or((CELLS_SHOWN / comparison.runs.len()).clamp(FEWEST_ROWS, MOST_ROWS));
        let is_notable = |row: &Row| {
            row.is_placed()
                || row
                    .cells
                    .iter()
                    .filter_map(|cell| cell.coverage_pct)
                    .all(|share| share >= NOTABLE_COVERAGE_PCT)
        };
        let wants_all = asked_for_more
            || comparison.rows.len() <= FEWEST_ROWS
            || !comparison.rows.iter().any(is_notable);
        let mut rows = Vec::new();
        let mut hidden = Vec::new();
        for row in &comparison.rows {
            let is_shown =
                rows.len() < limit && (wants_all || is_notable(row)) || open.contains(&row.key);
            if is_shown {
                rows.push(row)
            } else {
                hidden.push(row)
            }
        }
        let highest = rows
            .iter()
            .flat_map(|row| &row.cells)
            .filter_map(|cell| view.metric.of(cell))
            .fold(0.0, f64::max);
        let hidden_s = |run: usize| {
            hidden
                .iter()
                .filter_map(|row| row.cells[run].wall_time_s)
                .reduce(|a, b| a + b)
        };
        Self {
            comparison,
            metric: view.metric,
            groups: view.groups(&comparison.runs),
            order: view.column_order(&comparison.runs),
            open,
            links,
            full_bar: if matches!(view.metric, Metric::VecRatio | Metric::VecLenUse) {
                100.0
            } else {
                highest
            },
            hidden_s: (0..comparison.runs.len()).map(hidden_s).collect(),
            hidden: hidden.len(),
            rows,
        }
    }

    pub fn next_limit(&self) -> Option<usize> {
        (self.hidden > 0)
            .then(|| (self.rows.len().max(FEWEST_ROWS) * MORE).min(self.comparison.rows.len()))
    }

    /// One for each row. They are most of the page.
    fn details(&self) -> askama::Result<Vec<String>> {
        let detail = |row: usize| {
            RowDetail::new(self.comparison, self.rows[row], self.order.clone()).render()
        };
        threads::each(self.rows.len(), detail).into_iter().collect()
    }

    fn runs(&self) -> impl Iterator<Item = &ComparedRun> {
        self.order.iter().map(|index| &self.comparison.runs[*index])
    }

    fn cells(&self, row: &'a Row<'a>) -> impl Iterator<Item = (&ComparedRun, &'a Cell<'a>)> {
        self.order
            .iter()
            .map(|index| (&self.comparison.runs[*index], &row.cells[*index]))
    }

    fn clocks(&self) -> Vec<(Clock, &'static str, &'static str)> {
        let all = [
            (
                Clock::WallTime,
                "Total time",
                "The program's whole run time; the median where there are repeats.",
            ),
            (
                Clock::ProfiledTime,
                "Profiled time",
                "The time that coverage is a share of. It can be far below the total time.",
            ),
        ];
        all.into_iter()
            .filter(|(clock, ..)| self.runs().any(|run| run.time_by(*clock).is_some()))
            .collect()
    }

    fn longest(&self, clock: &Clock) -> f64 {
        self.runs()
            .filter_map(|run| run.time_by(*clock))
            .fold(0.0, f64::max)
    }

    /// A whole run's verdict stands beside the time that it was reached by.
    fn verdict_beside<'r>(&self, run: &'r ComparedRun, clock: &Clock) -> Option<&'r Judgement> {
        let is_first = self
            .clocks()
            .first()
            .is_some_and(|(first, ..)| first == clock);
        run.judged_by
            .map_or(is_first, |used| used == *clock)
            .then_some(&run.judgement)
    }

    fn has_kernel(&self, row: &Row) -> bool {
        !crate::model::kernels::standing_for(row.file.as_deref(), row.line, row.function.as_deref())
            .is_empty()
    }

    /// Where the loops shown begin, to choose from when pairing by hand.
    pub fn spots(&self) -> BTreeSet<String> {
        let loops = self
            .rows
            .iter()
            .flat_map(|row| &row.cells)
            .flat_map(|cell| &cell.loops);
        loops
            .filter_map(|asm| asm.head())
            .map(|(file, line)| location(base_name(file), Some(line)))
            .collect()
    }

    fn has_unlisted(&self) -> bool {
        self.runs().any(|run| run.unlisted_time_s.is_some())
    }

    fn first_open(&self, row: &Row) -> bool {
        self.rows
            .iter()
            .find(|row| self.open.contains(&row.key))
            .is_some_and(|first| first.key == row.key)
    }

    /// What the verdicts rest on, and the band that counts as the same.
    pub fn evidence(&self) -> Vec<String> {
        let cells = self
            .rows
            .iter()
            .flat_map(|row| &row.cells)
            .map(|cell| &cell.judgement);
        let used: Vec<_> = cells
            .chain(self.runs().map(|run| &run.judgement))
            .filter_map(|judged| judged.evidence)
            .collect();
        let kinds = [
            (Evidence::SingleRun, "With a single run a side", WIDE_BAND),
            (
                Evidence::Repeats,
                "With repeats that were not interleaved",
                WIDE_BAND,
            ),
            (
                Evidence::InterleavedRepeats,
                "With interleaved repeats",
                CHANGE,
            ),
        ];
        let sentence = |(_, basis, band): (Evidence, &str, f64)| {
            format!("{basis}, “same” means within {:.0}%.", (band - 1.0) * 100.0)
        };
        kinds
            .into_iter()
            .filter(|(kind, ..)| used.contains(kind))
            .map(sentence)
            .collect()
    }
}
