use super::download;
use crate::{
    analysis::Comparison,
    report::{self, Format},
    web::{
        App,
        access::{Allowed, Read},
        comparing::CompareQuery,
        error::Result,
        query::Query,
    },
};
use axum::{
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};

/// Compare runs loop by loop
#[utoipa::path(get, path = "/api/v1/compare", tag = "runs", params(CompareQuery),
    responses((status = OK, description = "Every row, with a cell for each run in the order asked",
        content((Comparison = "application/json"), (String = "text/csv"), (String = "text/markdown"), (String = "text/plain"),
            (String = "text/html"), (super::imports::FileContent = "application/vnd.apache.parquet")))))]
pub async fn compare(
    _: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
) -> Result<Response> {
    let view = query.view();
    let format = query.format.unwrap_or(Format::Json);
    let body = query
        .answer(&app, move |_, comparison| {
            Ok(report::render(comparison, &view, format)?)
        })
        .await?;
    let (media_type, extension) = format.kind();
    Ok(match format {
        Format::Json | Format::Table => {
            ([(header::CONTENT_TYPE, media_type)], body).into_response()
        }
        _ => (
            download(media_type, &format!("comparison.{extension}")),
            body,
        )
            .into_response(),
    })
}
