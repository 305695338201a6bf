//! The routes that `looplens agent` calls. A node's token reaches only that node's jobs.

use crate::{
    import::{self, File},
    model::{
        Document, JobId, Labels,
        job::{
            Assignment, CLAIM_WAIT_S, Claim, Heartbeat, Job, Orders, Outcome, Registration, Report,
            Welcome,
        },
        labels,
    },
    store::NewImport,
    web::{
        App,
        access::{ActAsNode, Allowed},
        error::{Result, WebError},
        uploading,
    },
};
use axum::{
    Json,
    body::Bytes,
    extract::{FromRequest, Path, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use std::time::Duration;

/// Register a node, or bring its inventory up to date
#[utoipa::path(post, path = "/api/v1/nodes", tag = "agent", request_body = Registration,
    responses((status = OK, description = "Registered", body = Welcome)))]
pub async fn register(
    allowed: Allowed<ActAsNode>,
    State(app): State<App>,
    Json(registration): Json<Registration>,
) -> Result<Json<Welcome>> {
    let name = registration
        .name
        .as_deref()
        .or(allowed.viewer.node())
        .unwrap_or(&registration.host)
        .to_owned();
    allowed.viewer.require_node(&name)?;
    let token_hash = allowed
        .viewer
        .grant
        .map(|it| it.token_hash)
        .unwrap_or_default();
    app.store
        .register_node(&name, &registration, &token_hash)
        .await?;
    Ok(Json(Welcome {
        name,
        server: app.instance.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
    }))
}

/// Say that the node's agent stops
#[utoipa::path(post, path = "/api/v1/nodes/{name}/leave", tag = "agent", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "It is offline")))]
pub async fn leave(
    allowed: Allowed<ActAsNode>,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    allowed.viewer.require_node(&name)?;
    app.store.leave_node(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take the node's next job
///
/// Without one, the answer is held back for up to 20 seconds.
#[utoipa::path(
    post,
    path = "/api/v1/nodes/{name}/claim",
    tag = "agent",
    params(("name" = String, Path)),
    request_body = Claim,
    responses(
        (status = OK, description = "A job", body = Assignment),
        (status = NO_CONTENT, description = "None")
    )
)]
pub async fn claim(
    allowed: Allowed<ActAsNode>,
    State(app): State<App>,
    Path(name): Path<String>,
    Json(claim): Json<Claim>,
) -> Result<Response> {
    allowed.viewer.require_node(&name)?;
    require_same_server(&app, &claim.server)?;
    let mut changes = app.queue.subscribe();
    if let Some(assignment) = app.store.claim(&name, &claim, app.settings.lease_s).await? {
        return Ok(Json(assignment).into_response());
    }
    // A wait never ends in an assignment: its agent may be dead by then, or its token revoked.
    let news = async {
        while !*changes.borrow_and_update()
            && !app.store.has_queued_job(&name).await.unwrap_or(false)
        {
            changes.changed().await.unwrap_or(());
        }
    };
    if !claim.no_wait {
        tokio::time::timeout(Duration::from_secs(CLAIM_WAIT_S), news)
            .await
            .unwrap_or(());
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Renew a job's lease, with its progress and log
#[utoipa::path(
    post,
    path = "/api/v1/jobs/{id}/heartbeat",
    tag = "agent",
    params(("id" = i64, Path)),
    request_body = Heartbeat,
    responses((status = OK, description = "Whether to go on", body = Orders))
)]
pub async fn heartbeat(
    allowed: Allowed<ActAsNode>,
    State(app): State<App>,
    Path(id): Path<JobId>,
    Json(beat): Json<Heartbeat>,
) -> Result<Json<Orders>> {
    let job = own_job(&allowed, &app, id).await?;
    if let Some(tuning) = &beat.progress.tuning {
        let checked = tuning.check();
        checked.map_err(|why| WebError::new(StatusCode::UNPROCESSABLE_ENTITY, why))?;
    }
    Ok(Json(Orders {
        proceed: app
            .store
            .heartbeat(id, &job.node, &beat, app.settings.lease_s)
            .await?,
    }))
}

/// End a job
///
/// Safe to send twice: only the first result is stored.
#[utoipa::path(
    post,
    path = "/api/v1/jobs/{id}/result",
    tag = "agent",
    params(("id" = i64, Path)),
    request_body = Report,
    responses((status = NO_CONTENT, description = "The agent may forget the job"))
)]
pub async fn report(
    allowed: Allowed<ActAsNode>,
    State(app): State<App>,
    Path(id): Path<JobId>,
    request: Request,
) -> Result<StatusCode> {
    let job = own_job(&allowed, &app, id).await?;
    let (request, slot) = app.take_in(request).await?;
    let body = Bytes::from_request(request, &()).await;
    let body =
        body.map_err(|rejection| WebError::new(rejection.status(), rejection.body_text()))?;
    let report = slot.run(move || read_report(&body)).await?;
    require_same_server(&app, &report.server)?;
    let (document, error) = match report.outcome {
        Outcome::Done(document) => (document, None),
        Outcome::PartlyDone { finished, error } => (finished, Some(error)),
        Outcome::Failed(error) => {
            app.store.fail_job(id, report.attempt, &error).await?;
            return Ok(StatusCode::NO_CONTENT);
        }
        Outcome::Released => {
            app.store.release_job(id, report.attempt).await?;
            app.wake_agents();
            return Ok(StatusCode::NO_CONTENT);
        }
    };
    match slot.run(move || prepare(document, job)).await {
        Ok(result) => app.store.finish_job(id, &result, error.as_deref()).await?,
        Err(why) => {
            let why = format!("the node's result was refused: {why}");
            app.store.fail_job(id, report.attempt, &why).await?;
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

/// A result is as large as an upload, and has an upload's limits.
fn read_report(body: &[u8]) -> Result<Report> {
    import::check_json_limits("the result", body)?;
    let report = Json::from_bytes(body);
    let Json(report) =
        report.map_err(|rejection| WebError::new(rejection.status(), rejection.body_text()))?;
    Ok(report)
}

async fn own_job(allowed: &Allowed<ActAsNode>, app: &App, id: JobId) -> Result<Job> {
    let job = app.store.job(id).await?;
    allowed.viewer.require_node(&job.node)?;
    Ok(job)
}

fn require_same_server(app: &App, server: &str) -> Result<()> {
    if server == app.instance {
        return Ok(());
    }
    Err(WebError::new(
        StatusCode::CONFLICT,
        "the agent registered with another data folder; it must register again",
    ))
}

/// A result is checked and stored like any upload.
fn prepare(mut document: Document, job: Job) -> Result<NewImport> {
    for run in &mut document.runs {
        run.job = Some(job.id);
    }
    let file = File {
        path: format!("job-{}.json", job.id),
        bytes: serde_json::to_vec(&document).map_err(anyhow::Error::new)?,
    };
    let labels = Labels::from([(labels::NODE.to_owned(), job.node)]);
    uploading::prepared(import::read(vec![file])?, Some(job.project), labels)
}
