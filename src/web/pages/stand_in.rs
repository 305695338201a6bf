//! A kernel beside the profiled loop that it stands for: by ratio and rate, since their seconds have nothing in common.

use crate::{
    analysis::{ComparedRun, Comparison, Judgement, Study},
    model::{
        figures::listed,
        job::Origin,
        kernels::{self, Kernel},
        labels,
    },
    report::html::{row, show},
    web::{App, comparing::CompareQuery, error::Result},
};
use askama::Template;
use axum::http::StatusCode;

pub struct ProfiledLoop {
    pub title: String,
    pub project: Option<String>,
    pub kernels: Vec<&'static Kernel>,
    /// The workload that its run came from.
    pub workload: Option<String>,
    /// The query of the comparison that it is a row of.
    pub query: String,
    rates: Vec<Rate>,
}

struct Rate {
    run: String,
    gflops: Option<f64>,
    judgement: Judgement,
}

impl ProfiledLoop {
    /// `None` where its runs have been deleted since.
    pub async fn load(app: &App, origin: Origin) -> Result<Option<Self>> {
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
            crate::web::query::encode(&asked),
            crate::web::query::encode(&[("open", &origin.row)])
        );
        let find = move |_: &Study, comparison: Comparison| {
            let Some(row) = comparison.rows.iter().find(|row| row.key == origin.row) else {
                return Ok(None);
            };
            let rates = comparison
                .runs
                .iter()
                .zip(&row.cells)
                .filter(|(_, cell)| cell.is_listed());
            let rates = rates.map(|(run, cell)| Rate {
                run: run.title.clone(),
                gflops: cell.gflops,
                judgement: cell.judgement.clone(),
            });
            let own = comparison
                .baseline()
                .labels
                .get(labels::KERNEL)
                .and_then(|name| kernels::named(name));
            let standing =
                || kernels::standing_for(row.file.as_deref(), row.line, row.function.as_deref());
            let title = row.title();
            let project = comparison.baseline().project.clone();
            Ok(Some(Self {
                title,
                project,
                kernels: own.map_or_else(standing, |own| vec![own]),
                workload: comparison.baseline().labels.get(labels::WORKLOAD).cloned(),
                query,
                rates: rates.collect(),
            }))
        };
        match asked.answer(app, find).await {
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
    kernel: &'static Kernel,
    rates: Vec<Rate>,
    profiled: Option<ProfiledLoop>,
    /// A sentence for each tuned run that has its reference beside it.
    headroom: Vec<String>,
    /// As `1,2,3`.
    runs: String,
}

impl StandIn {
    /// For a comparison of runs of one kernel.
    pub fn of(
        study: &Study,
        comparison: &Comparison,
        profiled: Option<ProfiledLoop>,
    ) -> Option<Self> {
        let kernel = kernels::named(comparison.baseline().labels.get(labels::KERNEL)?)?;
        let is_alike = comparison.runs.iter().all(|run| {
            run.labels
                .get(labels::KERNEL)
                .is_some_and(|name| name == kernel.name)
        });
        let rates = comparison.runs.iter().map(|run| Rate {
            run: run.title.clone(),
            gflops: run.gflops,
            judgement: run.judgement.clone(),
        });
        let runs = Vec::from_iter(comparison.runs.iter().map(|run| run.id.to_string())).join(",");
        is_alike.then(|| Self {
            kernel,
            runs,
            rates: rates.collect(),
            profiled,
            headroom: headroom(study, comparison),
        })
    }

    fn usual_loops(&self) -> String {
        listed(
            self.kernel
                .stands_for
                .iter()
                .map(|(file, line)| format!("{file}:{line}")),
        )
    }
}

fn headroom(study: &Study, comparison: &Comparison) -> Vec<String> {
    let runs = || comparison.runs.iter().enumerate();
    let sentence = |(index, tuned): (usize, &ComparedRun)| {
        let cost = tuned.labels.get(labels::CONVERSION_COST)?;
        let is_its_reference = |(_, run): &(usize, &ComparedRun)| {
            let shared = [
                labels::COMPILER,
                labels::FLAG_SET,
                labels::MEMORY,
                labels::THREADS,
                labels::MATRIX,
                labels::NODE,
            ];
            !run.labels.contains_key(labels::CONVERSION_COST)
                && shared
                    .iter()
                    .all(|key| run.labels.get(*key) == tuned.labels.get(*key))
        };
        let (base, reference) = runs().find(is_its_reference)?;
        let verdict = study.judge(None, base, index).summary();
        Some(format!(
            "{} against {}: {verdict}. Converting the matrix costs as much as {cost} tuned calls, once.",
            tuned.title, reference.title
        ))
    };
    runs().filter_map(sentence).collect()
}
