use super::{Page, render, show, tuning::TuningView};
use crate::{
    model::{ImportId, api::Receipt},
    store::{ImportOutcome, ImportRecord},
    web::{
        App,
        access::{Allowed, Read},
        error::Result,
        query::Query,
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};

#[derive(Template)]
#[template(path = "import.html")]
struct ImportPage {
    page: Page,
    receipt: Receipt,
    record: Option<ImportRecord>,
    tuning: Option<TuningView>,
    again: bool,
}

impl ImportPage {
    fn run_ids(&self) -> String {
        let ids = self
            .receipt
            .runs
            .iter()
            .take(crate::analysis::MAX_COMPARED_RUNS)
            .map(|run| run.id.to_string());
        ids.collect::<Vec<_>>().join(",")
    }
}

#[derive(serde::Deserialize)]
pub struct ImportQuery {
    /// The upload that led here had been stored before.
    #[serde(default)]
    again: bool,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Path(id): Path<ImportId>,
    Query(query): Query<ImportQuery>,
) -> Result<Response> {
    let (receipt, mut record) = app.store.import(id).await?;
    let runs = Vec::from_iter(receipt.runs.iter().map(|run| run.id));
    render(&ImportPage {
        tuning: TuningView::load(&app, &page, record.tuning.take(), &runs).await?,
        page,
        receipt,
        record: Some(record),
        again: query.again,
    })
}

/// For someone who may upload but not read, and for an upload that became no import.
pub fn receipt_alone(page: Page, outcome: ImportOutcome) -> Result<Response> {
    render(&ImportPage {
        page,
        receipt: outcome.receipt,
        record: None,
        tuning: None,
        again: !outcome.has_added,
    })
}
