//! Changes to a whole import, or to several runs or series at once.

use crate::{
    model::{ImportId, api::Edit},
    store::{Chosen, Kind},
    web::{
        App,
        access::{Admin, Allowed, Upload},
        error::Result,
        query::{Query, chosen_items},
    },
};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Ids {
    /// With commas between them.
    #[serde(default)]
    #[param(value_type = String, required = true, example = "1,2")]
    ids: Vec<String>,
}

impl Ids {
    fn of(&self, kind: Kind) -> Result<Chosen> {
        Ok(Chosen::Items(kind, chosen_items(&self.ids)?))
    }
}

/// Relabel or move all that an import has added
///
/// Needs `upload`.
#[utoipa::path(patch, path = "/api/v1/imports/{id}", tag = "imports", params(("id" = i64, Path)),
    request_body = Edit, responses((status = NO_CONTENT, description = "Changed")))]
pub async fn edit_import(
    _: Allowed<Upload>,
    State(app): State<App>,
    Path(id): Path<ImportId>,
    Json(edit): Json<Edit>,
) -> Result<StatusCode> {
    app.store.edit(&Chosen::Import(id), &edit).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete an import, with its originals and all that it has added
///
/// Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/imports/{id}", tag = "imports", params(("id" = i64, Path)),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_import(
    _: Allowed<Admin>,
    State(app): State<App>,
    Path(id): Path<ImportId>,
) -> Result<StatusCode> {
    app.store.delete(&Chosen::Import(id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Relabel or move runs
///
/// All or none. Needs `upload`.
#[utoipa::path(patch, path = "/api/v1/runs", tag = "runs", params(Ids), request_body = Edit,
    responses((status = NO_CONTENT, description = "Done")))]
pub async fn edit_runs(
    _: Allowed<Upload>,
    State(app): State<App>,
    Query(ids): Query<Ids>,
    Json(edit): Json<Edit>,
) -> Result<StatusCode> {
    app.store.edit(&ids.of(Kind::Run)?, &edit).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete runs
///
/// All or none. Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/runs", tag = "runs", params(Ids),
    responses((status = NO_CONTENT, description = "Done")))]
pub async fn delete_runs(
    _: Allowed<Admin>,
    State(app): State<App>,
    Query(ids): Query<Ids>,
) -> Result<StatusCode> {
    app.store.delete(&ids.of(Kind::Run)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Relabel or move several series
///
/// All or none. Needs `upload`.
#[utoipa::path(patch, path = "/api/v1/series", tag = "series", params(Ids), request_body = Edit,
    responses((status = NO_CONTENT, description = "Done")))]
pub async fn edit_many_series(
    _: Allowed<Upload>,
    State(app): State<App>,
    Query(ids): Query<Ids>,
    Json(edit): Json<Edit>,
) -> Result<StatusCode> {
    app.store.edit(&ids.of(Kind::Series)?, &edit).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete several series
///
/// All or none. Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/series", tag = "series", params(Ids),
    responses((status = NO_CONTENT, description = "Done")))]
pub async fn delete_many_series(
    _: Allowed<Admin>,
    State(app): State<App>,
    Query(ids): Query<Ids>,
) -> Result<StatusCode> {
    app.store.delete(&ids.of(Kind::Series)?).await?;
    Ok(StatusCode::NO_CONTENT)
}
