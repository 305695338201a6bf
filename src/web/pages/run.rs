use super::{Page, editor::EditForm, render, show};
use crate::{
    analysis::{Finding, Study, View},
    model::{ImportId, JobId, Loop, Run, RunId, api::Stored, metric::Metric},
    report::html::usage::UsageTables,
    store::{Chosen, Kind},
    web::{
        App,
        access::{Admin, Allowed, Read, SignedForm, Upload},
        error::Result,
        query::Query,
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use serde::Deserialize;

const LOOPS_SHOWN: usize = 100;
const FUNCTIONS_SHOWN: usize = 25;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    page: Page,
    id: i64,
    import: ImportId,
    job: Option<JobId>,
    run: Run,
    explanation: Explanation,
    columns: Vec<Metric>,
    step: f64,
    limit: usize,
    longest_s: f64,
    listed_pct: Option<f64>,
}

/// What a comparison of the run with nothing else says of it.
#[derive(Default)]
struct Explanation {
    findings: Vec<Finding>,
    usage_tables: String,
    is_counted: bool,
}

impl Explanation {
    fn of(run: &Stored<Run>) -> anyhow::Result<Self> {
        let is_counted = run.item.loops.iter().any(|asm| asm.flops.get().is_some());
        if !is_counted && run.item.usage.is_none() {
            return Ok(Self::default());
        }
        let comparison = Study::new(std::slice::from_ref(run), 0, &[]).comparison();
        Ok(Self {
            usage_tables: UsageTables::new(&comparison, &View::default()).render()?,
            findings: comparison.findings,
            is_counted,
        })
    }
}

#[derive(Deserialize)]
pub struct RunQuery {
    limit: Option<usize>,
}

pub async fn show(
    allowed: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Query(query): Query<RunQuery>,
) -> Result<Response> {
    let slot = app.slot_for_runs(&[id]).await?;
    let packed = app.store.run(id).await?;
    let job = app
        .store
        .job_of_run(id)
        .await?
        .map(|job| job.id)
        .filter(|_| page.can_see_jobs());
    slot.run(move || {
        let import = packed.import;
        let stored = packed.unpack(allowed.viewer.audience())?;
        let explanation = Explanation::of(&stored)?;
        let Stored { id, item: mut run } = stored;
        let heat = |asm: &Loop| {
            asm.coverage_pct
                .or(asm.wall_time_s)
                .or(asm.max_time_s)
                .unwrap_or(0.0)
        };
        run.loops.sort_by(|a, b| heat(b).total_cmp(&heat(a)));
        run.functions.sort_by(|a, b| {
            b.wall_time_s
                .unwrap_or(0.0)
                .total_cmp(&a.wall_time_s.unwrap_or(0.0))
        });
        render(&RunPage {
            page,
            id,
            import,
            job,
            explanation,
            columns: Metric::columns(run.loops.iter()),
            step: run.rounding().time_s,
            limit: query.limit.unwrap_or(LOOPS_SHOWN),
            longest_s: run
                .loops
                .iter()
                .filter_map(|asm| asm.wall_time_s)
                .fold(0.0, f64::max),
            listed_pct: run
                .loops
                .iter()
                .map(|asm| asm.coverage_pct)
                .sum::<Option<f64>>()
                .filter(|_| !run.loops.is_empty()),
            run,
        })
    })
    .await
}

pub async fn edit(
    page: Page,
    State(app): State<App>,
    Path(id): Path<RunId>,
    form: SignedForm<Upload, EditForm>,
) -> Result<Response> {
    let current = app.store.run(id).await?;
    let edit = form.0.changes(&current.name, &current.labels)?;
    app.store.edit(&Chosen::one(Kind::Run, id.0), &edit).await?;
    Ok(page.go_to(&format!("/runs/{id}")))
}

pub async fn delete(
    page: Page,
    State(app): State<App>,
    Path(id): Path<i64>,
    _: SignedForm<Admin>,
) -> Result<Response> {
    app.store.delete(&Chosen::one(Kind::Run, id)).await?;
    Ok(page.go_to("/runs"))
}
