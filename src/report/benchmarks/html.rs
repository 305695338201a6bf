//! The parts of a comparison of series that its page and its shared file have in common.

use super::{figure, heading, interval};
use crate::{
    analysis::benchmarks::{PointPair, SeriesComparison, SeriesPair},
    report::html::{STYLE, row::Badge},
};
use askama::Template;

const MOST_ROWS: usize = 500;

#[derive(Template)]
#[template(path = "series_answer.html")]
pub struct Answer<'a> {
    pub comparison: &'a SeriesComparison,
}

#[derive(Template)]
#[template(path = "series_pair.html")]
pub struct PairTable<'a> {
    pub pair: &'a SeriesPair,
    pub baseline: &'a str,
}

#[derive(Template)]
#[template(path = "series_report.html")]
struct Report<'a> {
    answer: Answer<'a>,
    tables: Vec<PairTable<'a>>,
    note: &'a str,
}

pub fn file(comparison: &SeriesComparison, note: &str) -> askama::Result<String> {
    Report {
        answer: Answer { comparison },
        tables: PairTable::all_of(comparison),
        note,
    }
    .render()
}

impl<'a> PairTable<'a> {
    /// Those with changes first, as in the findings.
    pub fn all_of(comparison: &'a SeriesComparison) -> Vec<Self> {
        let table = |pair| Self {
            pair,
            baseline: &comparison.baseline,
        };
        let mut tables = Vec::from_iter(comparison.pairs.iter().map(table));
        tables.sort_by_key(|table| !table.pair.has_changes());
        tables
    }

    pub fn heading(&self) -> String {
        heading(self.pair)
    }

    /// Of very many, only those that changed or were not judged.
    fn rows(&self) -> Vec<(&PointPair, [String; 3])> {
        let are_few = self.pair.points.len() <= MOST_ROWS;
        let shown = self
            .pair
            .points
            .iter()
            .filter(|it| are_few || it.judgement.is_change() || !it.is_judged());
        let row = |it: &'a PointPair| (it, [figure(it.baseline), figure(it.value), interval(it)]);
        shown.take(MOST_ROWS).map(row).collect()
    }
}
