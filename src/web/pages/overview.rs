use super::{Page, render, show};
use crate::{
    model::{
        ImportId,
        api::{RunSummary, SeriesSummary},
    },
    store::{Filter, Project},
    web::{
        App,
        access::{Allowed, Read},
        error::Result,
    },
};
use askama::Template;
use axum::{extract::State, response::Response};

const RECENT_RUNS: u32 = 100;
const RECENT_SERIES: u32 = 500;
const RECENT_IMPORTS: usize = 8;
const NAMES_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    page: Page,
    projects: Vec<Project>,
    recent: Vec<RecentImport>,
    series: Vec<SeriesSummary>,
}

impl Overview {
    fn series_by_import(&self) -> impl Iterator<Item = &[SeriesSummary]> {
        self.series
            .chunk_by(|a, b| a.import == b.import)
            .take(RECENT_IMPORTS)
    }
}

struct RecentImport {
    id: ImportId,
    /// In the order of the file.
    runs: Vec<RunSummary>,
}

impl RecentImport {
    fn ids(&self) -> String {
        self.runs
            .iter()
            .map(|run| run.id.to_string())
            .collect::<Vec<_>>()
            .join(",")
    }
}

pub async fn show(_: Allowed<Read>, page: Page, State(app): State<App>) -> Result<Response> {
    let mut recent: Vec<RecentImport> = Vec::new();
    for run in app
        .store
        .list_runs(&Filter {
            limit: RECENT_RUNS,
            ..Filter::default()
        })
        .await?
        .items
    {
        match recent.iter_mut().find(|import| import.id == run.import) {
            Some(import) => import.runs.insert(0, run),
            None => recent.push(RecentImport {
                id: run.import,
                runs: vec![run],
            }),
        }
    }
    recent.truncate(RECENT_IMPORTS);
    let series = app
        .store
        .list_series(&Filter {
            limit: RECENT_SERIES,
            ..Filter::default()
        })
        .await?
        .items;
    render(&Overview {
        page,
        projects: app.store.projects().await?,
        recent,
        series,
    })
}
