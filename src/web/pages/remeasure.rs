//! The form that starts a job, from a row of a comparison or from nothing.

use super::{Page, render, show, stand_in::OriginLoop};
use crate::{
    analysis::stand_in::ProfiledLoop,
    model::{
        RunId,
        job::{DEFAULT_TIME_LIMIT_S, NewJob, NodeSummary, Origin},
        kernels::{KERNELS, Kernel},
        plan::{DEFAULT_REPEATS, DEFAULT_WORKLOAD_REPEATS, Plan, VARIANTS},
    },
    web::{
        App,
        access::{Allowed, Launch, SignedForm},
        comparing::CompareQuery,
        error::{Result, WebError},
        query::{Query, given, whole_number},
    },
};
use askama::Template;
use axum::{
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct JobForm {
    runs: Option<String>,
    baseline: Option<RunId>,
    row: Option<String>,
    node: Option<String>,
    project: Option<String>,
    kernels: Vec<String>,
    workloads: Vec<String>,
    calibrate: Vec<String>,
    compilers: Vec<String>,
    flag_sets: Vec<String>,
    variants: Vec<String>,
    memory: Vec<String>,
    threads: String,
    ranks: String,
    nodes: String,
    grid: String,
    matrix: Option<String>,
    index_bits: Option<u32>,
    repeats: String,
    minutes: String,
    /// The form has boxes to tick, so none ticked does not mean the default.
    has_choices: bool,
    /// It was sent to show another node, and starts nothing.
    choose_node: bool,
}

impl JobForm {
    fn origin(&self) -> Result<Option<Origin>> {
        let runs = CompareQuery {
            runs: self.runs.iter().cloned().collect(),
            ..CompareQuery::default()
        }
        .ids()?;
        let baseline = self.baseline.or(runs.first().copied());
        Ok(baseline
            .zip(given(&self.row))
            .map(|(baseline, row)| Origin {
                runs,
                baseline,
                row,
            }))
    }

    fn job(&self, node: Option<&NodeSummary>) -> Result<NewJob> {
        node.map_or(Ok(()), |node| self.require_ticks(node))?;
        let form = self.clone();
        let matrix = given(&self.matrix);
        let plan = Plan {
            kernels: form.kernels,
            workloads: form.workloads,
            calibrate: form.calibrate,
            compilers: form.compilers,
            flag_sets: form.flag_sets,
            variants: form.variants,
            memory: form.memory,
            threads: whole_number("the threads", &form.threads)?,
            ranks: whole_number("the ranks", &form.ranks)?,
            nodes: whole_number("the nodes", &form.nodes)?,
            grid: whole_number("the grid", &form.grid)?.filter(|_| matrix.is_none()),
            matrix,
            index_bits: form.index_bits,
            repeats: whole_number("the repeats", &form.repeats)?,
            tune_budget_s: None,
        };
        let minutes = whole_number("the time limit", &form.minutes)?;
        Ok(NewJob {
            node: form.node.unwrap_or_default(),
            project: given(&self.project),
            origin: self.origin()?,
            time_limit_s: minutes.map(|it| it.saturating_mul(60)),
            plan,
            ..NewJob::default()
        })
    }

    fn require_ticks(&self, node: &NodeSummary) -> Result<()> {
        let has_kernels = !self.kernels.is_empty();
        let mut workloads = node.inventory.workloads.iter();
        let builds =
            has_kernels || workloads.any(|it| it.is_built && self.workloads.contains(&it.name));
        let needs = [
            (
                "compiler",
                &self.compilers,
                builds && !node.inventory.compilers.is_empty(),
            ),
            ("flag set", &self.flag_sets, builds && self.has_choices),
            ("variant", &self.variants, has_kernels && self.has_choices),
            ("kind of memory", &self.memory, self.has_choices),
        ];
        match needs
            .into_iter()
            .find(|(_, ticked, is_needed)| *is_needed && ticked.is_empty())
        {
            Some((what, ..)) => Err(WebError::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                format!("tick at least one {what}"),
            )),
            None => Ok(()),
        }
    }

    /// The loop's own kernel, each distinct compiler and every memory kind:
    /// what most people come to compare.
    fn suggest(&mut self, node: &NodeSummary, profiled: Option<&ProfiledLoop>) {
        let has = &node.inventory;
        // Whoever has workloads may well have come for those.
        let usual = KERNELS.first().filter(|_| has.workloads.is_empty());
        let kernel = profiled.map_or(usual, |profiled| profiled.kernels.first().copied());
        let own = profiled.and_then(|profiled| profiled.workload.as_ref());
        let is_known =
            |name: &&String| has.workloads.iter().any(|workload| workload.name == **name);
        self.workloads.extend(own.filter(is_known).cloned());
        self.kernels.extend(
            kernel
                .filter(|_| self.workloads.is_empty())
                .map(|kernel| kernel.name.to_owned()),
        );
        self.compilers = has.distinct_compilers();
        self.flag_sets
            .extend(has.flag_sets.first().map(|set| set.name.clone()));
        self.variants = vec![VARIANTS[0].to_owned()];
        self.memory = has.memory.iter().map(|kind| kind.name.clone()).collect();
        self.project = given(&self.project).or_else(|| profiled?.project.clone());
    }
}

#[derive(Template)]
#[template(path = "remeasure.html")]
struct RemeasurePage {
    page: Page,
    form: JobForm,
    nodes: Vec<NodeSummary>,
    node: Option<NodeSummary>,
    origin: Option<OriginLoop>,
    problem: Option<String>,
}

impl RemeasurePage {
    async fn load(page: Page, app: &App, form: JobForm) -> Result<Self> {
        let nodes = app.store.nodes().await?;
        let node = nodes
            .iter()
            .find(|node| Some(&node.name) == form.node.as_ref())
            .or(nodes.first())
            .cloned();
        let origin = match form.origin()?.filter(|_| page.can_read()) {
            Some(origin) => OriginLoop::load(app, page.viewer.audience(), origin).await?,
            None => None,
        };
        Ok(Self {
            page,
            form,
            nodes,
            node,
            origin,
            problem: None,
        })
    }

    fn stands_for_it(&self, kernel: &Kernel) -> bool {
        self.origin
            .as_ref()
            .is_some_and(|origin| origin.profiled.kernels.contains(&kernel))
    }

    fn runs_ranks(&self) -> bool {
        let mut workloads = self.node.iter().flat_map(|node| &node.inventory.workloads);
        workloads.any(|workload| workload.ranks.is_some())
    }

    fn usual_repeats(&self) -> String {
        match self
            .node
            .as_ref()
            .is_some_and(|node| !node.inventory.workloads.is_empty())
        {
            true => format!("{DEFAULT_REPEATS}; workloads {DEFAULT_WORKLOAD_REPEATS}"),
            false => DEFAULT_REPEATS.to_string(),
        }
    }

    fn is_ticked(&self, ticked: &[String], name: &str) -> bool {
        ticked.iter().any(|known| known == name)
    }
}

pub async fn show(
    _: Allowed<Launch>,
    page: Page,
    State(app): State<App>,
    Query(form): Query<JobForm>,
) -> Result<Response> {
    let mut page = RemeasurePage::load(page, &app, form).await?;
    if let Some(node) = &page.node {
        page.form
            .suggest(node, page.origin.as_ref().map(|origin| &origin.profiled));
    }
    render(&page)
}

pub async fn launch(
    page: Page,
    State(app): State<App>,
    SignedForm(form, _): SignedForm<Launch, JobForm>,
) -> Result<Response> {
    if form.choose_node {
        return render(&RemeasurePage::load(page, &app, form).await?);
    }
    let node = app
        .store
        .node(form.node.as_deref().unwrap_or_default())
        .await
        .ok();
    match async { app.launch(form.job(node.as_ref())?).await }.await {
        Ok(job) => Ok(page.go_to(&format!("/jobs/{}?follow=true", job.id))),
        Err(error) => {
            let again = RemeasurePage {
                problem: Some(error.detail),
                ..RemeasurePage::load(page, &app, form).await?
            };
            Ok((error.status, render(&again)?).into_response())
        }
    }
}
