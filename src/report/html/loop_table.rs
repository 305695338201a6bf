//! The table of source loops × runs.

use super::{
    row::{Badge, Bar, RowDetail, pairing_note},
    show,
};
use crate::{
    analysis::{
        Cell, Clock, ComparedRun, Comparison, Figure, Judgement, Row, RunGroup, View,
        rules::{AGREEING_BAND, CHANGE, WIDE_BAND},
        threads,
    },
    model::{base_name, location, metric::Metric, statistics::Evidence, symbols::is_runtime},
};
use askama::Template;
use std::collections::BTreeSet;

/// A loop that cannot pair is shown at first only from this coverage on.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;
/// Below this, such a loop is left out even of a short table: it is mostly a runtime's.
const NEGLIGIBLE_PCT: f64 = 0.5;
/// The table shows about this many cells at first, however many runs there are, …
const CELLS_SHOWN: usize = 600;
/// … and no browser could lay out more than this many.
const MOST_CELLS: usize = 100_000;
const FEWEST_ROWS: usize = 25;
const MOST_ROWS: usize = 100;
/// Each further request shows this many times the rows.
const MORE: usize = 5;
const ROWS_IN_A_PART: usize = 25;
/// No user's text can hold it, since that is escaped.
const PLACE_OF_ROWS: &str = "<!--rows-->";
/// About what a cell takes of the page, with its detail.
const CELL_BYTES: usize = 640;

/// What a table needs in order to link to the server's pages.
pub struct Links {
    pub base: String,
    /// `runs=1,2&baseline=1`.
    pub query: String,
    pub may_launch: bool,
}

#[derive(Default)]
pub struct Options<'a> {
    /// How many rows to show.
    pub limit: Option<usize>,
    /// The keys of the rows that are unfolded.
    pub open: &'a [String],
    pub links: Option<Links>,
    pub with_source: bool,
}

#[derive(Template)]
#[template(path = "loop_table.html")]
pub struct LoopTable<'a> {
    comparison: &'a Comparison<'a>,
    metric: Metric,
    groups: Vec<RunGroup<'a>>,
    /// The indices of the runs, left to right.
    order: Vec<usize>,
    rows: Vec<&'a Row<'a>>,
    options: Options<'a>,
    /// The value that fills a bar.
    full_bar: f64,
    /// For each run, the time of the rows that are left out.
    hidden_s: Vec<Option<f64>>,
    hidden: usize,
}

#[derive(Template)]
#[template(path = "loop_row.html")]
struct LoopRow<'a> {
    table: &'a LoopTable<'a>,
    row: &'a Row<'a>,
    detail: RowDetail<'a>,
    is_first_open: bool,
}

/// A row of whole runs' times.
struct Total {
    clock: Clock,
    title: &'static str,
    meaning: &'static str,
}

const TOTALS: [Total; 2] = [
    Total {
        clock: Clock::WallTime,
        title: "Total time",
        meaning: "The program's whole run time; the median where there are repeats.",
    },
    Total {
        clock: Clock::ProfiledTime,
        title: "Profiled time",
        meaning: "The time that coverage is a share of. It can be far below the total time.",
    },
];

impl<'a> LoopTable<'a> {
    pub fn new(comparison: &'a Comparison<'a>, view: &View, options: Options<'a>) -> Self {
        let run_count = comparison.runs.len();
        let asked_for_more = options.limit.is_some() && options.links.is_some();
        let usual = (CELLS_SHOWN / run_count).clamp(FEWEST_ROWS, MOST_ROWS);
        let limit = options.limit.unwrap_or(usual).min(MOST_CELLS / run_count);
        let is_wanted = wanted_rows(comparison, asked_for_more);
        let open: BTreeSet<&String> = options.open.iter().take(MOST_ROWS).collect();
        let mut rows = Vec::new();
        let mut hidden_s = vec![None; run_count];
        for row in &comparison.rows {
            if rows.len() < limit && is_wanted(row) || open.contains(&row.key) {
                rows.push(row);
                continue;
            }
            for (run, cell) in row.cells.listed() {
                if let Some(time_s) = cell.time().even_if_fragment() {
                    *hidden_s[run].get_or_insert(0.0) += time_s;
                }
            }
        }
        let cells = rows.iter().flat_map(|row| row.cells.listed());
        let highest = cells
            .filter_map(|(_, cell)| cell.figure(view.metric).whole())
            .fold(0.0, f64::max);
        Self {
            comparison,
            metric: view.metric,
            groups: view.groups(&comparison.runs),
            order: view.column_order(&comparison.runs),
            options,
            full_bar: view.metric.full_bar(highest),
            hidden_s,
            hidden: comparison.rows.len() - rows.len(),
            rows,
        }
    }

    pub fn next_limit(&self) -> Option<usize> {
        let most = self
            .comparison
            .rows
            .len()
            .min(MOST_CELLS / self.order.len());
        (self.rows.len() < most).then(|| (self.rows.len().max(FEWEST_ROWS) * MORE).min(most))
    }

    /// The page that holds this table, in pieces. The rows are most of it, so they are rendered side
    /// by side, and not copied into one text.
    pub fn within(&self, page: &(impl Template + Sync)) -> askama::Result<Vec<String>> {
        let (page, rows) = threads::both(|| page.render(), || self.rendered_rows());
        let page = page?;
        let (before, after) = page.split_once(PLACE_OF_ROWS).ok_or(askama::Error::Fmt)?;
        let pieces = [vec![before.to_owned()], rows?, vec![after.to_owned()]];
        Ok(pieces.into_iter().flatten().collect())
    }

    fn rendered_rows(&self) -> askama::Result<Vec<String>> {
        let first_open = self.first_open();
        let parts = Vec::from_iter(self.rows.chunks(ROWS_IN_A_PART));
        let render = |part: usize| {
            let mut html = String::with_capacity(parts[part].len() * self.order.len() * CELL_BYTES);
            for &row in parts[part] {
                let mut detail = RowDetail::new(self.comparison, row, &self.order);
                // Repeated in every row, they would be a quarter of a long page.
                detail.explains_columns = self.rows.len() <= MOST_ROWS;
                let row = LoopRow {
                    table: self,
                    row,
                    detail: detail.with_listings(self.options.with_source),
                    is_first_open: first_open == Some(&row.key),
                };
                row.render_into(&mut html)?;
            }
            Ok(html)
        };
        threads::each(parts.len(), render).into_iter().collect()
    }

    fn runs(&self) -> impl Iterator<Item = &ComparedRun> {
        self.order.iter().map(|index| &self.comparison.runs[*index])
    }

    fn cells(&self, row: &'a Row<'a>) -> impl Iterator<Item = (&ComparedRun, &'a Cell<'a>)> {
        self.order
            .iter()
            .map(|index| (&self.comparison.runs[*index], &row.cells[*index]))
    }

    fn totals(&self) -> impl Iterator<Item = &'static Total> {
        TOTALS.iter().filter(|total| {
            self.runs()
                .any(|run| run.time(total.clock) != Figure::Absent)
        })
    }

    fn total_bar(&self, run: &ComparedRun, total: &Total) -> Bar {
        let longest = self
            .runs()
            .filter_map(|run| run.time(total.clock).whole())
            .fold(0.0, f64::max);
        Bar::of(run.time(total.clock), longest)
    }

    fn bar(&self, cell: &Cell) -> Bar {
        Bar::of(cell.figure(self.metric), self.full_bar)
    }

    /// A whole run's verdict stands beside the time that it was reached by.
    fn verdict_beside<'r>(&self, run: &'r ComparedRun, total: &Total) -> Option<&'r Judgement> {
        let clock = run
            .judged_by
            .or(self.totals().next().map(|first| first.clock));
        (clock == Some(total.clock)).then_some(&run.judgement)
    }

    /// Where the loops of the first rows begin, to suggest when pairing by hand.
    pub fn spots(&self) -> BTreeSet<String> {
        let rows = self.rows.iter().take(MOST_ROWS);
        let heads = rows
            .flat_map(|row| row.cells.loops())
            .filter_map(|asm| asm.head());
        // Most runs name the same ones.
        BTreeSet::from_iter(heads)
            .into_iter()
            .map(|(file, line)| location(base_name(file), Some(line)))
            .collect()
    }

    fn has_unlisted(&self) -> bool {
        self.runs().any(|run| run.unlisted_time_s.is_some())
    }

    fn is_open(&self, row: &Row) -> bool {
        self.options.open.contains(&row.key)
    }

    fn first_open(&self) -> Option<&String> {
        self.rows
            .iter()
            .find(|row| self.is_open(row))
            .map(|row| &row.key)
    }

    /// What the verdicts rest on, and the band that counts as the same.
    pub fn evidence(&self) -> Vec<String> {
        let of_cells = self
            .rows
            .iter()
            .flat_map(|row| row.cells.listed())
            .map(|(_, cell)| &cell.judgement);
        let judgements = of_cells.chain(self.runs().map(|run| &run.judgement));
        let used: Vec<_> = judgements.filter_map(|judged| judged.evidence).collect();
        let percent = |ratio: f64| format!("{:.0}%", (ratio - 1.0) * 100.0);
        let [change, wide, agreeing] = [CHANGE, WIDE_BAND, AGREEING_BAND].map(percent);
        let mut sentences = Vec::new();
        if used.contains(&Evidence::InterleavedRepeats) {
            sentences.push(format!(
                "With interleaved repeats, “same” means within {change}."
            ));
        }
        if used
            .iter()
            .any(|evidence| *evidence != Evidence::InterleavedRepeats)
        {
            sentences.push(format!(
                "Without interleaved repeats, “same” means within {wide}, or within {agreeing} for \
                 times that agree to {change}."
            ));
        }
        sentences
    }
}

/// Which rows are worth showing, as far as there is room.
fn wanted_rows(comparison: &Comparison, asked_for_more: bool) -> impl Fn(&Row) -> bool {
    let wants_all = asked_for_more
        || !comparison
            .rows
            .iter()
            .any(|row| is_notable(comparison, row));
    let is_short = comparison.rows.len() <= FEWEST_ROWS;
    move |row| wants_all || is_notable(comparison, row) || is_short && !is_tiny(comparison, row)
}

fn is_notable(comparison: &Comparison, row: &Row) -> bool {
    let is_idle_runtime = || row.module.is_some_and(is_runtime) && is_tiny(comparison, row);
    row.is_notable(NOTABLE_COVERAGE_PCT)
        && has_samples(row)
        && !row.is_rarely_sampled()
        && !is_idle_runtime()
}

/// Loops without a sample are listed for their counts, or for what lies in them.
fn has_samples(row: &Row) -> bool {
    let mut loops = row.cells.loops();
    loops.any(|asm| asm.coverage_pct != Some(0.0) || asm.wall_time_s != Some(0.0))
        || row
            .cells
            .listed()
            .any(|(_, cell)| cell.judgement.is_change())
}

fn is_tiny(comparison: &Comparison, row: &Row) -> bool {
    let mut shares = row
        .cells
        .listed()
        .map(|(run, _)| comparison.share_pct(row, run));
    shares.all(|share| share.is_some_and(|it| it < NEGLIGIBLE_PCT))
}
