use super::download;
use crate::{
    model::{
        ImportId,
        api::{Listing, Receipt},
        base_name,
    },
    web::{
        App,
        access::{Admin, Allowed, Read, ReadPrivate, Upload},
        error::Result,
        query::{PageQuery, Query},
        uploading::{Received, UploadQuery},
    },
};
use axum::{
    Json,
    extract::{Path, Request, State},
    http::StatusCode,
    response::IntoResponse,
};

#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct FileContent(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

/// Upload profiles or benchmark results
///
/// The body is the file itself, under any Content-Type, or multipart with one part for each file.
/// Needs `upload`.
#[utoipa::path(
    post,
    path = "/api/v1/imports",
    tag = "imports",
    params(UploadQuery),
    request_body(content = FileContent, content_type = "application/octet-stream"),
    responses(
        (status = CREATED, description = "Stored", body = Receipt),
        (
            status = OK,
            description = "All of it was stored before, in that project and with those labels",
            body = Receipt
        )
    )
)]
pub async fn create_import(
    _: Allowed<Upload>,
    State(app): State<App>,
    Query(about): Query<UploadQuery>,
    request: Request,
) -> Result<(StatusCode, Json<Receipt>)> {
    let (request, slot) = app.take_in(request).await?;
    let received = Received::read(about, request).await?;
    let outcome = app.import(&slot, &received.about, received.files).await?;
    let status = if outcome.has_added {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((status, Json(outcome.receipt)))
}

/// List imports, newest first
#[utoipa::path(get, path = "/api/v1/imports", tag = "imports", params(PageQuery),
    responses((status = OK, description = "One page", body = Listing<Receipt>)))]
pub async fn list_imports(
    _: Allowed<Read>,
    State(app): State<App>,
    Query(page): Query<PageQuery>,
) -> Result<Json<Listing<Receipt>>> {
    Ok(Json(
        app.store.list_imports(page.before()?, page.size()).await?,
    ))
}

/// Read an import's originals again with today's parsers
///
/// Ids, edited names and edited labels stay. Needs `admin`.
#[utoipa::path(
    post,
    path = "/api/v1/imports/{id}/reimport",
    tag = "imports",
    params(("id" = i64, Path)),
    responses((status = OK, description = "What it is now", body = Receipt))
)]
pub async fn reimport(
    _: Allowed<Admin>,
    State(app): State<App>,
    Path(id): Path<ImportId>,
) -> Result<Json<Receipt>> {
    Ok(Json(app.reimport(id).await?))
}

/// What an upload became
#[utoipa::path(get, path = "/api/v1/imports/{id}", tag = "imports", params(("id" = i64, Path)),
    responses((status = OK, description = "The import", body = Receipt)))]
pub async fn get_import(
    _: Allowed<Read>,
    State(app): State<App>,
    Path(id): Path<ImportId>,
) -> Result<Json<Receipt>> {
    let (receipt, _) = app.store.import(id).await?;
    Ok(Json(receipt))
}

/// One of an import's original files
///
/// They are numbered from 0. Needs `read`, also under `--public-read`.
#[utoipa::path(
    get,
    path = "/api/v1/imports/{id}/files/{number}",
    tag = "imports",
    params(("id" = i64, Path), ("number" = i64, Path)),
    responses(
        (
            status = OK,
            description = "The file",
            body = FileContent,
            content_type = "application/octet-stream"
        )
    )
)]
pub async fn get_original(
    _: Allowed<ReadPrivate>,
    State(app): State<App>,
    Path((id, number)): Path<(ImportId, i64)>,
) -> Result<impl IntoResponse> {
    let (path, bytes) = app.store.original(id, number).await?;
    Ok((
        download("application/octet-stream", base_name(&path)),
        bytes,
    ))
}
