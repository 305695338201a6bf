//! The routes of whoever runs the server.

use super::{download, imports::FileContent};
use crate::{
    data_folder::DATABASE,
    store::StoreError,
    web::{
        App,
        access::{Admin, Allowed, ReadPrivate},
        error::Result,
    },
};
use axum::{body::Body, extract::State, http::header, response::IntoResponse};
use tokio_util::io::ReaderStream;

const CHUNK_BYTES: usize = 256 << 10;

/// Whether the server is up
#[utoipa::path(
    get,
    path = "/healthz",
    tag = "server",
    security(()),
    responses((status = OK, description = "It is", body = String))
)]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Metrics for Prometheus
///
/// Needs `read`, also under `--public-read`.
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "server",
    responses(
        (
            status = OK,
            description = "OpenMetrics text",
            body = String,
            content_type = "application/openmetrics-text"
        )
    )
)]
pub async fn metrics(_: Allowed<ReadPrivate>, State(app): State<App>) -> Result<impl IntoResponse> {
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok((
        [(header::CONTENT_TYPE, kind)],
        app.metrics.render(&app.store).await?,
    ))
}

/// A consistent copy of the database
///
/// Needs `admin`.
#[utoipa::path(
    get,
    path = "/api/v1/backup",
    tag = "server",
    responses(
        (
            status = OK,
            description = "The file looplens.db of a data folder",
            body = FileContent,
            content_type = "application/octet-stream"
        )
    )
)]
pub async fn backup(_: Allowed<Admin>, State(app): State<App>) -> Result<impl IntoResponse> {
    let copy = app.store.backup().await?;
    let length = [(
        header::CONTENT_LENGTH,
        copy.metadata().map_err(StoreError::Io)?.len(),
    )];
    let body = Body::from_stream(ReaderStream::with_capacity(
        tokio::fs::File::from_std(copy),
        CHUNK_BYTES,
    ));
    Ok((download("application/octet-stream", DATABASE), length, body))
}
