//! The form that starts a search for flags.

use super::{Page, render, show};
use crate::{
    model::{
        job::{NewJob, NodeSummary},
        plan::Plan,
        tuning::{DEFAULT_BUDGET, USUAL_BASELINE, parse_budget},
    },
    web::{
        App,
        access::{Allowed, Launch, SignedForm},
        error::{Result, WebError},
        query::{Query, given, whole_number},
    },
};
use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TuneForm {
    node: String,
    workload: String,
    /// The baseline's.
    compiler: String,
    flag_set: String,
    /// The others that are tried.
    compilers: Vec<String>,
    memory: Option<String>,
    threads: String,
    budget: String,
    project: Option<String>,
}

#[derive(Template)]
#[template(path = "tune.html")]
struct TunePage {
    page: Page,
    form: TuneForm,
    node: NodeSummary,
    problem: Option<String>,
}

impl TuneForm {
    fn job(&self) -> Result<NewJob> {
        let compilers = [&self.compiler].into_iter().chain(&self.compilers);
        let plan = Plan {
            workloads: vec![self.workload.clone()],
            compilers: compilers.cloned().collect(),
            flag_sets: vec![self.flag_set.clone()],
            memory: Vec::from_iter(given(&self.memory)),
            threads: whole_number("the threads", &self.threads)?,
            tune_budget_s: Some(parse_budget(&self.budget).map_err(WebError::bad_request)?),
            ..Plan::default()
        };
        Ok(NewJob {
            node: self.node.clone(),
            project: given(&self.project),
            plan,
            ..NewJob::default()
        })
    }
}

pub async fn show(
    _: Allowed<Launch>,
    page: Page,
    State(app): State<App>,
    Query(asked): Query<TuneForm>,
) -> Result<Response> {
    let node = app.store.node(&asked.node).await?;
    let first = node.inventory.tunable_workloads().next();
    let form = TuneForm {
        workload: first.map(|it| it.name.clone()).unwrap_or_default(),
        flag_set: USUAL_BASELINE.into(),
        compilers: node.inventory.distinct_compilers(),
        budget: DEFAULT_BUDGET.into(),
        ..asked
    };
    render(&TunePage {
        page,
        form,
        node,
        problem: None,
    })
}

pub async fn launch(
    page: Page,
    State(app): State<App>,
    SignedForm(form, _): SignedForm<Launch, TuneForm>,
) -> Result<Response> {
    match async { app.launch(form.job()?).await }.await {
        Ok(job) => Ok(page.go_to(&format!("/jobs/{}", job.id))),
        Err(error) => {
            let again = TunePage {
                page,
                node: app.store.node(&form.node).await?,
                form,
                problem: Some(error.detail),
            };
            Ok((error.status, render(&again)?).into_response())
        }
    }
}
