use crate::{
    model::{
        JobId,
        api::Listing,
        job::{Job, NewJob, NodeSummary},
    },
    web::{
        App,
        access::{Admin, Allowed, Launch, SeeJobs},
        error::Result,
        query::{JobsQuery, PageQuery, Query},
    },
};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};

/// List nodes
///
/// Like reading jobs, this needs `read` or `launch`, also under `--public-read`.
#[utoipa::path(
    get,
    path = "/api/v1/nodes",
    tag = "jobs",
    responses((status = OK, description = "All of them", body = Listing<NodeSummary>))
)]
pub async fn list_nodes(
    _: Allowed<SeeJobs>,
    State(app): State<App>,
) -> Result<Json<Listing<NodeSummary>>> {
    Ok(Json(Listing {
        items: app.store.nodes().await?,
        next: None,
    }))
}

/// Forget a node and cancel its open jobs
///
/// A running agent registers again unless its token is revoked. Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/nodes/{name}", tag = "jobs", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Forgotten")))]
pub async fn forget_node(
    _: Allowed<Admin>,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    app.store.forget_node(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask a node to measure
///
/// Needs `launch`.
#[utoipa::path(post, path = "/api/v1/jobs", tag = "jobs", request_body = NewJob,
    responses((status = CREATED, description = "Queued", body = Job)))]
pub async fn create_job(
    _: Allowed<Launch>,
    State(app): State<App>,
    Json(new): Json<NewJob>,
) -> Result<(StatusCode, Json<Job>)> {
    Ok((StatusCode::CREATED, Json(app.launch(new).await?)))
}

/// List jobs, newest first
#[utoipa::path(get, path = "/api/v1/jobs", tag = "jobs", params(JobsQuery, PageQuery),
    responses((status = OK, description = "One page", body = Listing<Job>)))]
pub async fn list_jobs(
    _: Allowed<SeeJobs>,
    State(app): State<App>,
    Query(query): Query<JobsQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<Listing<Job>>> {
    Ok(Json(query.list(&app.store, &page).await?))
}

/// One job
#[utoipa::path(get, path = "/api/v1/jobs/{id}", tag = "jobs", params(("id" = i64, Path)),
    responses((status = OK, description = "The job", body = Job)))]
pub async fn get_job(
    _: Allowed<SeeJobs>,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<Json<Job>> {
    Ok(Json(app.store.job(id).await?))
}

/// A job's log
#[utoipa::path(get, path = "/api/v1/jobs/{id}/log", tag = "jobs", params(("id" = i64, Path)),
    responses((status = OK, description = "The log so far", body = String)))]
pub async fn get_job_log(
    _: Allowed<SeeJobs>,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<String> {
    app.store.job(id).await?;
    Ok(app.store.job_log(id).await?)
}

/// Cancel a job
///
/// One that has ended stays as it is. Needs `launch`.
#[utoipa::path(post, path = "/api/v1/jobs/{id}/cancel", tag = "jobs", params(("id" = i64, Path)),
    responses((status = OK, description = "The job", body = Job)))]
pub async fn cancel_job(
    _: Allowed<Launch>,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<Json<Job>> {
    Ok(Json(app.store.cancel_job(id).await?))
}
