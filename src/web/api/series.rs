use crate::{
    model::{
        Series, SeriesId,
        api::{Edit, Listing, SeriesSummary, Stored},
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
};

/// List series, newest first
#[utoipa::path(get, path = "/api/v1/series", tag = "series", params(ListQuery),
    responses((status = OK, description = "One page", body = Listing<SeriesSummary>)))]
pub async fn list_series(
    _: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<ListQuery>,
) -> Result<Json<Listing<SeriesSummary>>> {
    Ok(Json(app.store.list_series(&query.filter()?).await?))
}

/// One series in native JSON
#[utoipa::path(get, path = "/api/v1/series/{id}", tag = "series", params(("id" = i64, Path)),
    responses((status = OK, description = "The series", body = Stored<Series>)))]
pub async fn get_series(
    _: Allowed<Read>,
    State(app): State<App>,
    Path(id): Path<SeriesId>,
) -> Result<Json<Stored<Series>>> {
    Ok(Json(app.store.series(id).await?))
}

/// Rename, relabel or move a series
///
/// Needs `upload`.
#[utoipa::path(
    patch,
    path = "/api/v1/series/{id}",
    tag = "series",
    params(("id" = i64, Path)),
    request_body = Edit,
    responses((status = NO_CONTENT, description = "Changed"))
)]
pub async fn edit_series(
    _: Allowed<Upload>,
    State(app): State<App>,
    Path(id): Path<i64>,
    Json(edit): Json<Edit>,
) -> Result<StatusCode> {
    app.store
        .edit(&Chosen::one(Kind::Series, id), &edit)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a series
///
/// Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/series/{id}", tag = "series", params(("id" = i64, Path)),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_series(
    _: Allowed<Admin>,
    State(app): State<App>,
    Path(id): Path<i64>,
) -> Result<StatusCode> {
    app.store.delete(&Chosen::one(Kind::Series, id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
