use super::{Page, filter_bar::FilterBar, render, show};
use crate::{
    model::api::{Listing, RunSummary},
    store::Kind,
    web::{
        App,
        access::{Allowed, Read},
        error::Result,
        query::{ListQuery, Query},
    },
};
use askama::Template;
use axum::{extract::State, response::Response};

#[derive(Template)]
#[template(path = "runs.html")]
struct RunsPage {
    page: Page,
    bar: FilterBar,
    runs: Listing<RunSummary>,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(query): Query<ListQuery>,
) -> Result<Response> {
    let mut runs = app.store.list_runs(&query.filter()?).await?;
    // The newest upload comes first, but its runs read best in the order of their file.
    runs.items
        .chunk_by_mut(|a, b| a.import == b.import)
        .for_each(<[_]>::reverse);
    render(&RunsPage {
        page,
        runs,
        bar: FilterBar::load(&app, Kind::Run, query).await?,
    })
}
