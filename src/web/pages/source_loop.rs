//! One source loop across the chosen runs.

use super::{
    Page,
    chart::{self, Chart},
    render, show,
    tabs::Tabs,
};
use crate::{
    analysis::{Cell, ComparedRun, Comparison, Finding, Row, Study},
    model::{
        Loop,
        job::Job,
        metric::{Metric, MetricUnit},
    },
    report::html::{
        anatomy::Anatomy,
        row::{Badge, RowDetail},
        source::{AssemblyListing, SourceListing},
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
    anatomy: Option<Anatomy<'a>>,
    detail: RowDetail<'a>,
    listings: Vec<Listing<'a>>,
    sides: Vec<Side<'a>>,
    jobs: Vec<Job>,
}

/// An assembly loop that can be chosen for a side.
struct Listing<'a> {
    run: &'a ComparedRun,
    cell: &'a Cell<'a>,
    asm: &'a Loop,
}

struct Side<'a> {
    /// Of the query.
    field: &'static str,
    chosen: usize,
    source: Option<SourceListing<'a>>,
    assembly: Option<AssemblyListing<'a>>,
}

impl LoopPage<'_> {
    fn has_source(&self) -> bool {
        self.sides.iter().any(|side| side.source.is_some())
    }
}

pub async fn show(
    allowed: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(choice): Query<LoopQuery>,
) -> Result<Response> {
    let query = page.remaining(&app, query).await?;
    let jobs = if page.can_see_jobs() {
        app.store.jobs_of_row(&query.ids()?, &choice.row).await?
    } else {
        Vec::new()
    };
    let asked = query.clone();
    let present = move |study: &Study, comparison: Comparison| {
        let row = find_row(&comparison, &choice.row)?;
        let listings = listings(&comparison, row);
        render(&LoopPage {
            tabs: Tabs::new(&page, &query, &comparison, Some(row)),
            findings: comparison
                .findings
                .iter()
                .filter(|finding| finding.rows.contains(&row.key))
                .collect(),
            charts: Metric::ALL
                .iter()
                .filter(|metric| metric.unit != MetricUnit::Count)
                .filter_map(|metric| Some((*metric, bars(&comparison, row, *metric)?)))
                .collect(),
            anatomy: Anatomy::of(study, &comparison, row),
            detail: RowDetail::new(&comparison, row, &Vec::from_iter(0..comparison.runs.len())),
            sides: sides(&listings, &choice),
            comparison: &comparison,
            page,
            row,
            listings,
            jobs,
        })
    };
    asked.answer(&app, allowed.viewer.audience(), present).await
}

/// The baseline's first. A loop too cold to keep its assembly may still have its source.
fn listings<'a>(comparison: &'a Comparison, row: &'a Row) -> Vec<Listing<'a>> {
    let mut listings = Vec::new();
    for index in comparison.baseline_first() {
        let run = &comparison.runs[index];
        let cell = &row.cells[index];
        let mut shown = Vec::from_iter(cell.loops.iter().filter(|asm| asm.assembly.is_some()));
        if shown.is_empty() {
            shown.extend(cell.loops.iter().find(|asm| asm.source.is_some()));
        }
        listings.extend(shown.into_iter().map(|asm| Listing { run, cell, asm }));
    }
    listings
}

/// At first the baseline, beside a run that has edited the loop, or else the next one.
fn sides<'a>(listings: &[Listing<'a>], choice: &LoopQuery) -> Vec<Side<'a>> {
    let edited = listings.iter().position(|it| it.cell.edited);
    let other_run = listings
        .iter()
        .position(|it| it.run.id != listings[0].run.id);
    let asked = [
        ("left", choice.left.unwrap_or(0)),
        ("right", choice.right.or(edited).or(other_run).unwrap_or(1)),
    ];
    let mut sides: Vec<Side> = Vec::new();
    for (field, chosen) in asked {
        let Some(listing) = listings.get(chosen) else {
            continue;
        };
        let left = sides.first().and_then(|side| side.source.as_ref());
        sides.push(Side {
            field,
            chosen,
            source: SourceListing::of(listing.run, listing.cell).map(|it| it.after(left)),
            assembly: AssemblyListing::of(listing.asm),
        });
    }
    sides
}

/// A fragment of the loop gets no bar, which would look like a gain.
fn bars(comparison: &Comparison, row: &Row, metric: Metric) -> Option<Chart> {
    let values: Vec<Option<f64>> = row
        .cells
        .iter()
        .map(|cell| cell.figure(metric).whole())
        .collect();
    let longest = values.iter().flatten().copied().reduce(f64::max)?;
    let text = |(run, cell): (&ComparedRun, &Cell)| {
        if cell.is_fragment() {
            "not comparable".into()
        } else {
            cell.text(metric, run).to_string()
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
