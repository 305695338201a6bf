//! Compiler × memory, or any two labels.

use super::{Page, render, show, tabs::Tabs};
use crate::{
    analysis::{
        Comparison, Row, Study,
        grid::{Axes, BestOfAll, Effect, Entry, Factor, Grid},
    },
    model::figures::listed,
    report::{
        self, Format,
        html::row::{Badge, Bar},
    },
    web::{
        App,
        access::{Allowed, Read},
        api::download,
        comparing::{CompareQuery, find_row},
        error::Result,
        query::{Query, given},
    },
};
use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};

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
    axes: Axes<'a>,
    grid: Grid<'a>,
    effects: Vec<Effect<'a>>,
    best: Option<BestOfAll<'a>>,
}

pub async fn show(
    allowed: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(choice): Query<GridQuery>,
) -> Result<Response> {
    let query = page.remaining(&app, query).await?;
    let asked = query.clone();
    let present = move |study: &Study, comparison: Comparison| {
        let comparison = &comparison;
        let row = given(&choice.row)
            .map(|key| find_row(comparison, &key))
            .transpose()?;
        let axes = Axes::of(comparison);
        let keys = axes.choose(choice.down.as_deref(), choice.across.as_deref());
        let Some(keys) = keys else {
            return page.refuse_view(
                &query,
                comparison,
                "a grid needs runs that differ in two labels",
            );
        };
        let grid = Grid::of(comparison, row, keys);
        if query.format == Some(Format::Csv) {
            let file = download(Format::Csv.media_type(), "grid.csv");
            return Ok((file, report::grid_csv(comparison, &grid, row)?).into_response());
        }
        let choices = [
            ("down", choice.down),
            ("across", choice.across),
            ("row", choice.row),
        ];
        render(&GridPage {
            tabs: Tabs::new(&page, &query, comparison, row).with_own_csv(&choices),
            effects: grid.effects(study, row),
            best: BestOfAll::of(study, comparison),
            comparison,
            page,
            row,
            axes,
            grid,
        })
    };
    asked.answer(&app, allowed.viewer.audience(), present).await
}

impl GridPage<'_> {
    fn down(&self) -> &Factor<'_> {
        &self.grid.factors[0]
    }

    fn across(&self) -> &Factor<'_> {
        &self.grid.factors[1]
    }

    fn badge(&self, entry: &Entry) -> Badge<'_> {
        Badge::of_time(self.comparison.judgement(self.row, entry.run))
    }

    fn bar(&self, entry: &Entry) -> Bar {
        Bar::of(
            entry.time,
            self.grid
                .runs()
                .filter_map(|entry| entry.time.whole())
                .fold(0.0, f64::max),
        )
    }

    fn left_out(&self) -> String {
        listed(
            self.grid
                .left_out
                .iter()
                .map(|run| &self.comparison.runs[*run].title),
        )
    }

    fn offered(&self) -> impl Iterator<Item = &Row<'_>> {
        let is_offered = |(place, row): &(usize, &Row)| {
            *place < LOOPS_OFFERED && row.is_placed() || self.is_chosen(row)
        };
        self.comparison
            .rows
            .iter()
            .enumerate()
            .filter(is_offered)
            .map(|(_, row)| row)
    }

    fn is_chosen(&self, row: &Row) -> bool {
        self.row.is_some_and(|chosen| chosen.key == row.key)
    }
}
