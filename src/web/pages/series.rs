//! The list of benchmark series, and the page that edits one.

use super::{Page, editor::EditForm, filter_bar::FilterBar, render, show};
use crate::{
    model::{
        ImportId, Series, SeriesId,
        api::{Listing, SeriesSummary, Stored},
        labels,
    },
    store::{Chosen, Kind},
    web::{
        App,
        access::{Admin, Allowed, Read, SignedForm, Upload},
        error::Result,
        query::{self, ListQuery, Query},
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};

#[derive(Template)]
#[template(path = "series_list.html")]
struct SeriesList {
    page: Page,
    bar: FilterBar,
    series: Listing<SeriesSummary>,
}

impl SeriesList {
    fn imports(&self) -> impl Iterator<Item = &[SeriesSummary]> {
        self.series.items.chunk_by(|a, b| a.import == b.import)
    }

    /// The latest import before this one that has the same project, benchmark and metric.
    fn earlier_like(&self, import: &[SeriesSummary]) -> Option<ImportId> {
        let own = import.first()?;
        let is_like = |it: &&SeriesSummary| {
            let agree = |key| it.labels.get(key) == own.labels.get(key);
            it.import.0 < own.import.0
                && it.project == own.project
                && agree(labels::BENCHMARK)
                && agree(labels::METRIC)
        };
        self.series.items.iter().find(is_like).map(|it| it.import)
    }

    fn filters(&self) -> String {
        query::encode(&ListQuery {
            cursor: None,
            limit: None,
            ..self.bar.query.clone()
        })
    }
}

pub async fn list(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(query): Query<ListQuery>,
) -> Result<Response> {
    let mut series = app.store.list_series(&query.filter()?).await?;
    series
        .items
        .chunk_by_mut(|a, b| a.import == b.import)
        .for_each(<[_]>::reverse);
    render(&SeriesList {
        page,
        series,
        bar: FilterBar::load(&app, Kind::Series, query).await?,
    })
}

#[derive(Template)]
#[template(path = "series.html")]
struct SeriesPage {
    page: Page,
    id: i64,
    series: Series,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Path(id): Path<SeriesId>,
) -> Result<Response> {
    let Stored { id, item: series } = app.store.series(id).await?;
    render(&SeriesPage { page, id, series })
}

pub async fn edit(
    page: Page,
    State(app): State<App>,
    Path(id): Path<SeriesId>,
    form: SignedForm<Upload, EditForm>,
) -> Result<Response> {
    let current = app.store.series(id).await?.item;
    let edit = form.0.changes(&current.name, &current.labels)?;
    app.store
        .edit(&Chosen::one(Kind::Series, id.0), &edit)
        .await?;
    Ok(page.go_to(&format!("/series/{id}")))
}

pub async fn delete(
    page: Page,
    State(app): State<App>,
    Path(id): Path<i64>,
    _: SignedForm<Admin>,
) -> Result<Response> {
    app.store.delete(&Chosen::one(Kind::Series, id)).await?;
    Ok(page.go_to("/series"))
}
