//! One source loop across the chosen runs.

use super::{
    Page,
    chart::{self, Chart},
    render, show,
    tabs::Tabs,
};
use crate::{
    analysis::{ComparedRun, Comparison, Finding, Row, Study},
    model::{Loop, job::Job, metric::Metric},
    report::html::{
        row::{Badge, RowDetail},
        source::{self, SourceListing},
    },
    web::{
        App,
        access::{Allowed, Read},
        comparing::{CompareQuery, find_row},
        error::Result,
        query::Query,
    },
};
use askama::Template;
use axum::{extract::State, response::Response};
use serde_json::json;

#[derive(serde::Deserialize)]
pub struct LoopQuery {
    row: String,
    /// The two listings that stand side by side.
    left: Option<usize>,
    right: Option<usize>,
}

#[derive(Template)]
#[template(path = "source_loop.html")]
struct LoopPage<'a> {
    page: Page,
    tabs: Tabs,
    comparison: &'a Comparison<'a>,
    row: &'a Row<'a>,
    findings: Vec<&'a Finding>,
    charts: Vec<(Metric, Chart)>,
    sources: Vec<SourceListing<'a>>,
    detail: RowDetail<'a>,
    listings: Vec<(&'a ComparedRun, &'a Loop)>,
    /// A field of the query, and the listing that it shows.
    sides: Vec<(&'static str, usize)>,
    jobs: Vec<Job>,
}

pub async fn show(
    allowed: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(choice): Query<LoopQuery>,
) -> Result<Response> {
    let jobs = if page.can_see_jobs() {
        app.store.jobs_of_row(&query.ids()?, &choice.row).await?
    } else {
        Vec::new()
    };
    let asked = query.clone();
    let present = move |_: &Study, comparison: Comparison| {
        let row = find_row(&comparison, &choice.row)?;
        let loops = comparison
            .runs
            .iter()
            .zip(row.cells.iter())
            .flat_map(|(run, cell)| cell.loops.iter().map(move |asm| (run, *asm)));
        let listings: Vec<_> = loops.filter(|(_, asm)| asm.assembly.is_some()).collect();
        let other_run = listings
            .iter()
            .position(|(run, _)| run.id != listings[0].0.id)
            .unwrap_or(1);
        let sides = [
            ("left", choice.left.unwrap_or(0)),
            ("right", choice.right.unwrap_or(other_run)),
        ];
        render(&LoopPage {
            tabs: Tabs::new(&page, &query, &comparison, Some(row)),
            findings: comparison
                .findings
                .iter()
                .filter(|finding| finding.rows.contains(&row.key))
                .collect(),
            charts: Metric::ALL
                .iter()
                .filter_map(|metric| Some((*metric, bars(&comparison, row, *metric)?)))
                .collect(),
            sources: source::listings(
                comparison
                    .baseline_first()
                    .map(|run| (&comparison.runs[run], &row.cells[run])),
            ),
            detail: RowDetail::new(&comparison, row, &Vec::from_iter(0..comparison.runs.len())),
            sides: sides
                .into_iter()
                .filter(|(_, index)| *index < listings.len())
                .collect(),
            comparison: &comparison,
            page,
            row,
            listings,
            jobs,
        })
    };
    asked.answer(&app, allowed.viewer.audience(), present).await
}

/// A fragment of the loop gets no bar, which would look like a gain.
fn bars(comparison: &Comparison, row: &Row, metric: Metric) -> Option<Chart> {
    let values: Vec<Option<f64>> = row
        .cells
        .iter()
        .map(|cell| cell.figure(metric).whole())
        .collect();
    let longest = values.iter().flatten().copied().reduce(f64::max)?;
    let text = |(run, cell): (&ComparedRun, &crate::analysis::Cell)| {
        if cell.is_fragment() {
            "not comparable".into()
        } else {
            cell.text(metric, run.time_step_s)
        }
    };
    let texts: Vec<String> = comparison
        .runs
        .iter()
        .zip(row.cells.iter())
        .map(text)
        .collect();
    // The rest of the width is for the texts.
    let x_axis = json!({"range": [0, metric.full_bar(longest.max(f64::MIN_POSITIVE)) * 1.35],
        "visible": false});
    let mut chart = Chart::new(
        metric.title,
        x_axis,
        chart::named_rows(comparison.runs.iter().map(|run| &run.title)),
    );
    chart.layout["margin"] = json!({"t": 4, "b": 4, "l": 10, "r": 10});
    let lengths: Vec<f64> = values.iter().map(|value| value.unwrap_or(0.0)).collect();
    chart.add(json!({
        "type": "bar", "orientation": "h", "x": lengths, "meta": "bar",
        "text": texts, "textposition": "outside", "hoverinfo": "text",
    }));
    Some(chart.with_height(16 + 26 * comparison.runs.len()))
}
