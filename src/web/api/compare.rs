use super::download;
use crate::{
    analysis::{Comparison, Study},
    report::{self, Format, Sharing},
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
#[utoipa::path(
    get,
    path = "/api/v1/compare",
    tag = "runs",
    params(CompareQuery),
    responses(
        (
            status = OK,
            description = "Every row, with a cell for each run in the order asked",
            content(
                (Comparison = "application/json"),
                (String = "text/csv"),
                (String = "text/markdown"),
                (String = "text/plain"),
                (String = "text/html"),
                (super::imports::FileContent = "application/vnd.apache.parquet")
            )
        )
    )
)]
pub async fn compare(
    allowed: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
) -> Result<Response> {
    let view = query.view();
    let format = query.format.unwrap_or(Format::Json);
    let sharing = Sharing {
        with_source: query.source.unwrap_or(false),
        steps_to: query.explain,
        note: query.note.clone().unwrap_or_default(),
    };
    let render = move |_: &Study, comparison: Comparison| {
        Ok(report::render(comparison, &view, format, &sharing)?)
    };
    let body = query
        .answer(&app, allowed.viewer.audience(), render)
        .await?;
    Ok(answer_in(format, body))
}

pub fn answer_in(format: Format, body: Vec<u8>) -> Response {
    let media_type = format.media_type();
    match format {
        Format::Json | Format::Table => {
            ([(header::CONTENT_TYPE, media_type)], body).into_response()
        }
        _ => (
            download(media_type, &format!("comparison.{}", format.extension())),
            body,
        )
            .into_response(),
    }
}
