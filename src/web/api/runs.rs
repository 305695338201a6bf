use crate::{
    model::{
        Run, RunId,
        api::{Edit, Listing, RunSummary, Stored},
    },
    store::{Chosen, Kind},
    web::{
        App,
        access::{Admin, Allowed, Read, Upload},
        error::Result,
        query::{ListQuery, Query},
    },
};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};

/// List runs, newest first
#[utoipa::path(get, path = "/api/v1/runs", tag = "runs", params(ListQuery),
    responses((status = OK, description = "One page", body = Listing<RunSummary>)))]
pub async fn list_runs(
    _: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<ListQuery>,
) -> Result<Json<Listing<RunSummary>>> {
    Ok(Json(app.store.list_runs(&query.filter()?).await?))
}

/// One run in native JSON
#[utoipa::path(get, path = "/api/v1/runs/{id}", tag = "runs", params(("id" = i64, Path)),
    responses((status = OK, description = "The run", body = Stored<Run>)))]
pub async fn get_run(
    allowed: Allowed<Read>,
    State(app): State<App>,
    Path(id): Path<RunId>,
) -> Result<Response> {
    let slot = app.slot_for_runs(&[id]).await?;
    let packed = app.store.run(id).await?;
    slot.run(move || Ok(Json(packed.unpack(allowed.viewer.audience())?).into_response()))
        .await
}

/// Rename, relabel or move a run
///
/// Needs `upload`.
#[utoipa::path(
    patch,
    path = "/api/v1/runs/{id}",
    tag = "runs",
    params(("id" = i64, Path)),
    request_body = Edit,
    responses((status = NO_CONTENT, description = "Changed"))
)]
pub async fn edit_run(
    _: Allowed<Upload>,
    State(app): State<App>,
    Path(id): Path<i64>,
    Json(edit): Json<Edit>,
) -> Result<StatusCode> {
    app.store.edit(&Chosen::one(Kind::Run, id), &edit).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a run
///
/// Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/runs/{id}", tag = "runs", params(("id" = i64, Path)),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_run(
    _: Allowed<Admin>,
    State(app): State<App>,
    Path(id): Path<i64>,
) -> Result<StatusCode> {
    app.store.delete(&Chosen::one(Kind::Run, id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
