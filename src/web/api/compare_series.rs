use super::compare::answer_in;
use crate::{
    analysis::benchmarks::SeriesComparison,
    report::{self, Format},
    web::{
        App,
        access::{Allowed, Read},
        comparing_series::SeriesQuery,
        error::Result,
        query::Query,
    },
};
use axum::{extract::State, response::Response};

/// Compare benchmark series point by point
#[utoipa::path(
    get,
    path = "/api/v1/compare/series",
    tag = "series",
    params(SeriesQuery),
    responses(
        (
            status = OK,
            description = "Each series against its partner in the baseline",
            content(
                (SeriesComparison = "application/json"),
                (String = "text/csv"),
                (String = "text/markdown"),
                (String = "text/plain"),
                (String = "text/html"),
                (super::imports::FileContent = "application/vnd.apache.parquet")
            )
        )
    )
)]
pub async fn compare_series(
    _: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<SeriesQuery>,
) -> Result<Response> {
    let format = query.format.unwrap_or(Format::Json);
    let note = query.note.clone().unwrap_or_default();
    let render = move |comparison| Ok(report::benchmarks::render(&comparison, format, &note)?);
    Ok(answer_in(format, query.answer(&app, render).await?))
}
