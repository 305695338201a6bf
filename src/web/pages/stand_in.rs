//! The card that sets a kernel beside the profiled loop that it stands for.

use crate::{
    analysis::{
        Comparison, Study,
        stand_in::{self, KernelRuns, ProfiledLoop},
    },
    model::{Audience, figures::listed, job::Origin},
    report::html::{row, show},
    web::{App, comparing::CompareQuery, error::Result, query},
};
use askama::Template;
use axum::http::StatusCode;

/// The loop that a job was started from.
pub struct OriginLoop {
    pub profiled: ProfiledLoop,
    /// The query of the comparison that it is a row of.
    pub query: String,
}

impl OriginLoop {
    /// `None` where its runs have been deleted since.
    pub async fn load(app: &App, audience: Audience, origin: Origin) -> Result<Option<Self>> {
        let runs = origin
            .runs
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(",");
        let asked = CompareQuery {
            runs: vec![runs],
            baseline: Some(origin.baseline),
            ..CompareQuery::default()
        };
        let query = format!(
            "{}&{}",
            query::encode(&asked),
            query::encode(&[("open", &origin.row)])
        );
        let find = move |_: &Study, comparison: Comparison| {
            Ok(comparison.row(&origin.row).map(|row| Self {
                profiled: ProfiledLoop::of(&comparison, row),
                query,
            }))
        };
        match asked.answer(app, audience, find).await {
            Err(error)
                if matches!(
                    error.status,
                    StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST
                ) =>
            {
                Ok(None)
            }
            found => found,
        }
    }
}

#[derive(Template)]
#[template(path = "stand_in.html")]
pub struct StandIn {
    runs: KernelRuns,
    origin: Option<OriginLoop>,
    /// The loop that its job was started from, if the kernel does not stand for that.
    other_loop: Option<String>,
    headroom: Vec<String>,
    /// As `1,2,3`.
    run_ids: String,
}

impl StandIn {
    /// For a comparison of runs of one kernel.
    pub fn of(study: &Study, comparison: &Comparison, origin: Option<OriginLoop>) -> Option<Self> {
        let runs = KernelRuns::of(comparison)?;
        let stands_for = |it: &OriginLoop| it.profiled.kernels.contains(&runs.kernel);
        let other_loop = origin.as_ref().filter(|it| !stands_for(it));
        Some(Self {
            other_loop: other_loop.map(|it| it.profiled.title.clone()),
            origin: origin.filter(stands_for),
            runs,
            headroom: stand_in::headroom(study, comparison),
            run_ids: Vec::from_iter(comparison.runs.iter().map(|run| run.id.to_string())).join(","),
        })
    }

    fn usual_loops(&self) -> String {
        listed(
            self.runs
                .kernel
                .stands_for
                .iter()
                .map(|(file, line)| format!("{file}:{line}")),
        )
    }
}
