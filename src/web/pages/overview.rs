use super::{Page, render, show};
use crate::{
    model::{ImportId, api::RunSummary},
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
const RECENT_IMPORTS: usize = 8;
const NAMES_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    page: Page,
    projects: Vec<Project>,
    recent: Vec<RecentImport>,
}

struct RecentImport {
    id: ImportId,
    /// In the order of the file.
    runs: Vec<RunSummary>,
}

impl RecentImport {
    fn ids(&self) -> String {
        self.runs.iter().map(|run| run.id.to_string()).collect::<Vec<_>>().join(",")
    }
}

pub async fn show(_: Allowed<Read>, page: Page, State(app): State<App>) -> Result<Response> {
    let mut recent: Vec<RecentImport> = Vec::new();
    for run in app.store.list_runs(&Filter { limit: RECENT_RUNS, ..Filter::default() }).await?.items {
        match recent.iter_mut().find(|import| import.id == run.import) {
            Some(import) => import.runs.insert(0, run),
            None => recent.push(RecentImport { id: run.import, runs: vec![run] }),
        }
    }
    recent.truncate(RECENT_IMPORTS);
    render(&Overview { page, projects: app.store.projects().await?, recent })
}
