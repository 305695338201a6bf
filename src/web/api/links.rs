use crate::{
    model::{
        api::{Listing, Stored},
        link::ProjectLink,
    },
    web::{
        App,
        access::{Allowed, Read, Upload},
        error::Result,
        query::Query,
    },
};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LinksQuery {
    project: String,
}

/// A project's corrections to the pairing of loops, in the order in which they apply
#[utoipa::path(get, path = "/api/v1/links", tag = "runs", params(LinksQuery),
    responses((status = OK, description = "All of them", body = Listing<Stored<ProjectLink>>)))]
pub async fn list_links(
    _: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<LinksQuery>,
) -> Result<Json<Listing<Stored<ProjectLink>>>> {
    Ok(Json(Listing {
        items: app.store.links(&query.project).await?,
        next: None,
    }))
}

/// Move, join or split source loops in every comparison of a project
///
/// Needs `upload`.
#[utoipa::path(post, path = "/api/v1/links", tag = "runs", request_body = ProjectLink,
    responses((status = CREATED, description = "Remembered", body = Stored<ProjectLink>)))]
pub async fn create_link(
    _: Allowed<Upload>,
    State(app): State<App>,
    Json(new): Json<ProjectLink>,
) -> Result<(StatusCode, Json<Stored<ProjectLink>>)> {
    Ok((StatusCode::CREATED, Json(app.store.add_link(new).await?)))
}

/// Undo a correction
///
/// Needs `upload`.
#[utoipa::path(delete, path = "/api/v1/links/{id}", tag = "runs", params(("id" = i64, Path)),
    responses((status = NO_CONTENT, description = "Undone")))]
pub async fn delete_link(
    _: Allowed<Upload>,
    State(app): State<App>,
    Path(id): Path<i64>,
) -> Result<StatusCode> {
    app.store.remove_link(id).await?;
    Ok(StatusCode::NO_CONTENT)
}
