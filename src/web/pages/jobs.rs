use super::{Page, render, show, tuning::TuningView};
use crate::{
    model::{
        JobId,
        api::Listing,
        job::{Job, JobState, NewJob},
    },
    web::{
        App,
        access::{Allowed, Launch, SeeJobs, SignedForm},
        error::Result,
        query::{self, JobsQuery, PageQuery, Query},
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage {
    page: Page,
    jobs: Listing<Job>,
    older: Option<String>,
}

impl JobsPage {
    fn is_live(&self) -> bool {
        self.jobs.items.iter().any(|job| !job.state.has_ended())
    }
}

pub async fn list(
    _: Allowed<SeeJobs>,
    page: Page,
    State(app): State<App>,
    Query(query): Query<JobsQuery>,
    Query(paging): Query<PageQuery>,
) -> Result<Response> {
    let jobs = query.list(&app.store, &paging).await?;
    let older = jobs
        .next
        .as_ref()
        .map(|cursor| format!("{}&cursor={cursor}", query::encode(&query)));
    render(&JobsPage { page, jobs, older })
}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    page: Page,
    job: Job,
    tuning: Option<TuningView>,
    log: String,
}

#[derive(serde::Deserialize)]
pub struct JobQuery {
    /// Go on to the result when the job is done.
    #[serde(default)]
    follow: bool,
}

pub async fn show(
    _: Allowed<SeeJobs>,
    page: Page,
    State(app): State<App>,
    Path(id): Path<JobId>,
    Query(query): Query<JobQuery>,
) -> Result<Response> {
    let job = app.store.job(id).await?;
    match (&job.comparisons()[..], job.charts()) {
        _ if !(query.follow && page.can_read()) || job.tuning.is_some() || job.error.is_some() => {}
        ([(_, ids)], None) => return Ok(page.go_to(&format!("/compare?runs={ids}"))),
        ([], Some(query)) => return Ok(page.go_to(&format!("/charts?{query}"))),
        _ => (),
    }
    let runs = if page.can_read() { &job.runs[..] } else { &[] };
    let mut tuning = TuningView::load(&app, &page, job.tuning.clone(), runs).await?;
    if let Some(view) = tuning.as_mut().filter(|_| !job.state.has_ended()) {
        view.is_live = true;
    }
    render(&JobPage {
        page,
        job,
        tuning,
        log: app.store.job_log(id).await?,
    })
}

pub async fn cancel(
    page: Page,
    State(app): State<App>,
    Path(id): Path<JobId>,
    _: SignedForm<Launch>,
) -> Result<Response> {
    app.store.cancel_job(id).await?;
    Ok(page.go_to(&format!("/jobs/{id}")))
}

pub async fn repeat(
    page: Page,
    State(app): State<App>,
    Path(id): Path<JobId>,
    _: SignedForm<Launch>,
) -> Result<Response> {
    let Job {
        node,
        project,
        plan,
        origin,
        time_limit_s,
        ..
    } = app.store.job(id).await?;
    let new = NewJob {
        node,
        project: Some(project),
        plan,
        origin,
        time_limit_s: Some(time_limit_s),
        ..NewJob::default()
    };
    Ok(page.go_to(&format!("/jobs/{}?follow=true", app.launch(new).await?.id)))
}
