//! Compiler × memory, or any two labels.

use super::{Page, render, show, tabs::Tabs};
use crate::{
    analysis::{
        Comparison, Row, Study, differences,
        factors::{BestOfAll, Effect, Grid},
    },
    model::labels,
    report::html::row::Badge,
    web::{
        App,
        access::{Allowed, Read},
        comparing::CompareQuery,
        error::{Result, WebError},
        query::{Query, given},
    },
};
use askama::Template;
use axum::{extract::State, response::Response};

const LOOPS_SHOWN: usize = 20;
const LOOPS_OFFERED: usize = 100;

#[derive(serde::Deserialize)]
pub struct GridQuery {
    down: Option<String>,
    across: Option<String>,
    /// A loop's key, instead of the whole run.
    row: Option<String>,
}

#[derive(Template)]
#[template(path = "grid.html")]
struct GridPage<'a> {
    page: Page,
    tabs: Tabs,
    comparison: &'a Comparison<'a>,
    row: Option<&'a Row<'a>>,
    keys: Vec<&'a str>,
    grid: Grid<'a>,
    longest_s: f64,
    effects: Vec<Effect<'a>>,
    best: Option<BestOfAll<'a>>,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(choice): Query<GridQuery>,
) -> Result<Response> {
    let asked = query.clone();
    let present = move |study: &Study, comparison: Comparison| {
        let row = given(&choice.row)
            .map(|key| super::source_loop::find_row(&comparison, &key))
            .transpose()?;
        let mut keys: Vec<&str> = differences::of_labels(&comparison.runs)
            .iter()
            .map(|difference| difference.key)
            .collect();
        keys.retain(|key| !differences::is_record(key));
        keys.sort_by_key(|key| {
            [
                labels::COMPILER,
                labels::MEMORY,
                labels::THREADS,
                labels::RANKS,
            ]
            .iter()
            .position(|usual| usual == key)
            .unwrap_or(usize::MAX)
        });
        let pick = |asked: &Option<String>, taken: Option<&str>| {
            let free = || keys.iter().copied().filter(|key| Some(*key) != taken);
            free()
                .find(|key| Some(*key) == asked.as_deref())
                .or_else(|| free().next())
        };
        let down = pick(
            &choice.down,
            choice.across.as_deref().filter(|_| choice.down.is_none()),
        );
        let (down, across) = down
            .zip(pick(&choice.across, down))
            .ok_or_else(|| WebError::bad_request("a grid needs runs that differ in two labels"))?;
        let grid = Grid::of(&comparison, row, [down, across]);
        render(&GridPage {
            tabs: Tabs::new(&page, &query, &comparison, row),
            longest_s: grid
                .entries
                .iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.time_s)
                .fold(0.0, f64::max),
            effects: grid.effects(study, row),
            best: BestOfAll::of(study, &comparison),
            comparison: &comparison,
            page,
            row,
            keys,
            grid,
        })
    };
    asked.answer(&app, present).await
}

impl GridPage<'_> {
    fn key(&self, factor: usize) -> &str {
        self.grid.factors[factor].0
    }

    fn is_factor(&self, name: &str, factor: impl show::Held<usize>) -> bool {
        self.key(factor.get()) == name
    }

    fn values(&self, factor: usize) -> &[&str] {
        &self.grid.factors[factor].1
    }

    fn badge(&self, run: &usize) -> Badge<'_> {
        Badge::of_time(
            self.row
                .map_or(&self.comparison.runs[*run].judgement, |row| {
                    &row.cells[*run].judgement
                }),
        )
    }

    fn titles(&self, runs: &[usize]) -> String {
        crate::model::figures::listed(runs.iter().map(|run| &self.comparison.runs[*run].title))
    }

    fn is_chosen(&self, row: &Row) -> bool {
        self.row.is_some_and(|chosen| chosen.key == row.key)
    }

    /// Where the runs of the grid differ in more than its two labels.
    fn other_changes(&self) -> Vec<&str> {
        let others = self
            .keys
            .iter()
            .filter(|key| self.grid.factors.iter().all(|(own, _)| own != *key));
        let varies_within_a_line = |key: &&&str| {
            let value = |run: usize, key: &str| self.comparison.runs[run].labels.get(key);
            let runs: Vec<usize> = self
                .grid
                .entries
                .iter()
                .flatten()
                .flatten()
                .map(|entry| entry.run)
                .collect();
            let is_fixed_by = |own: &str| {
                runs.iter().all(|a| {
                    runs.iter().all(|b| {
                        value(*a, own) != value(*b, own) || value(*a, key) == value(*b, key)
                    })
                })
            };
            !self.grid.factors.iter().any(|(own, _)| is_fixed_by(own))
        };
        others.filter(varies_within_a_line).copied().collect()
    }
}
