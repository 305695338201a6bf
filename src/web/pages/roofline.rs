//! Counted runs and kernels under the roofs of their nodes.

use super::{
    Page,
    chart::{self, Chart},
    loop_roofline::LoopRoofline,
    render, show,
};
use crate::{
    analysis::{
        self, MAX_COMPARED_RUNS,
        roofline::{Roofline, rooflines, settle_ceilings},
    },
    model::{
        Run, RunId, SeriesId,
        api::{RunSummary, SeriesSummary, Stored},
        calibration::{BANDWIDTH_BY_THREADS, PEAK_BY_THREADS},
        figures::bandwidth,
        labels,
        units::{GB_PER_S, GFLOPS, Unit},
    },
    store::{Filter, Store},
    web::{
        App,
        access::{Allowed, Read},
        error::Result,
        query::{Query, given, id_list},
    },
};
use askama::Template;
use axum::{extract::State, response::Response};
use serde_json::json;
use std::collections::BTreeSet;

const LOOKED_AT: u32 = 500;
const MOST_KERNELS: usize = 120;
/// Without a choice of runs, the page draws so many counted ones, from among so many of the newest
/// that have at most so many loops.
const MOST_PROGRAMS: usize = 6;
const PROGRAMS_LOOKED_AT: usize = 40;
const MOST_LOOPS: u32 = 10_000;
/// The benchmark and the metric of the imported series that make a roof.
const IMPORTED_ROOFS: [(&str, Option<&str>); 4] = [
    ("STREAM", None),
    ("BabelStream", None),
    ("clpeak", Some("Global memory bandwidth")),
    ("clpeak", Some("Double-precision compute")),
];

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct RooflineQuery {
    node: Option<String>,
    /// By default the newest run of each configuration.
    runs: Vec<String>,
    /// Series to use in place of the measured roofs.
    roof: Vec<String>,
}

#[derive(Template)]
#[template(path = "roofline.html")]
struct RooflinePage {
    page: Page,
    query: RooflineQuery,
    /// One card for each counted run.
    programs: Vec<String>,
    rooflines: Vec<Roofline>,
    imported: Vec<SeriesSummary>,
    chosen: Vec<SeriesId>,
}

pub async fn show(
    allowed: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(query): Query<RooflineQuery>,
) -> Result<Response> {
    let store = &app.store;
    let on_node = Vec::from_iter(given(&query.node).map(|node| (labels::NODE.to_owned(), node)));
    let asked = id_list(&query.runs, "run", MAX_COMPARED_RUNS)?;
    let mut ids = page.remaining_runs(&app, asked).await?;
    let shows_all = ids.is_empty();
    if shows_all {
        let search = format!("{}=", labels::BYTES_PER_CALL);
        let filter = Filter {
            search,
            labels: on_node.clone(),
            limit: LOOKED_AT,
            ..Filter::default()
        };
        ids = newest_of_each(&store.list_runs(&filter).await?.items);
        ids.extend(newest_programs(store, on_node.clone()).await?);
    }
    let mut sweeps = Vec::new();
    for metric in [BANDWIDTH_BY_THREADS, PEAK_BY_THREADS] {
        sweeps.extend(
            labelled(store, on_node.clone(), labels::METRIC, metric)
                .await?
                .iter()
                .map(|series| series.id),
        );
    }
    let mut imported = Vec::new();
    for (benchmark, metric) in IMPORTED_ROOFS {
        let of_metric =
            Vec::from_iter(metric.map(|metric| (labels::METRIC.to_owned(), metric.to_owned())));
        imported.extend(labelled(store, of_metric, labels::BENCHMARK, benchmark).await?);
    }
    let chosen: Vec<SeriesId> = id_list(&query.roof, "series", MAX_COMPARED_RUNS)?;
    let chosen = page.remaining_series(&app, chosen).await?;
    let slot = app.slot_for_runs(&ids).await?;
    let runs = store.runs(&ids).await?;
    let sweeps = store.many_series(&sweeps).await?;
    let roofs = store.many_series(&chosen).await?;
    slot.run(move || {
        let runs = runs
            .into_iter()
            .map(|run| run.unpack(allowed.viewer.audience()))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let sweeps = sweeps.unpack()?;
        let roofs = roofs.unpack()?;
        let mut rooflines = rooflines(&runs, &sweeps, &roofs);
        let mut programs = Vec::new();
        let most = if shows_all { MOST_PROGRAMS } else { usize::MAX };
        for mut run in runs.into_iter().filter(is_counted).take(most) {
            let origin = settle_ceilings(&mut run.item, &sweeps, &roofs);
            let comparison = analysis::compare(std::slice::from_ref(&run), 0, &[])?;
            let card = LoopRoofline::new(&page.base, &comparison, origin);
            programs.push(card.render().map_err(anyhow::Error::new)?);
        }
        rooflines.retain(|roofline| shows_all || !roofline.kernels.is_empty());
        render(&RooflinePage {
            page,
            query,
            programs,
            rooflines,
            imported,
            chosen,
        })
    })
    .await
}

fn is_counted(run: &Stored<Run>) -> bool {
    run.item.loops.iter().any(|asm| asm.flops.get().is_some())
}

/// Those that may have been counted, which only their loops tell.
async fn newest_programs(store: &Store, labels: Vec<(String, String)>) -> Result<Vec<RunId>> {
    let filter = Filter {
        labels,
        limit: LOOKED_AT,
        ..Filter::default()
    };
    let mut runs = store.list_runs(&filter).await?.items;
    runs.retain(|run| {
        !run.labels.contains_key(labels::BYTES_PER_CALL)
            && (1..=MOST_LOOPS).contains(&run.loop_count)
    });
    let mut ids = newest_of_each(&runs);
    ids.truncate(PROGRAMS_LOOKED_AT);
    Ok(ids)
}

async fn labelled(
    store: &Store,
    mut labels: Vec<(String, String)>,
    key: &str,
    value: &str,
) -> Result<Vec<SeriesSummary>> {
    labels.push((key.to_owned(), value.to_owned()));
    Ok(store
        .list_series(&Filter {
            labels,
            limit: LOOKED_AT,
            ..Filter::default()
        })
        .await?
        .items)
}

fn newest_of_each(runs: &[RunSummary]) -> Vec<RunId> {
    let keys = [
        labels::NODE,
        labels::CPU,
        labels::THREADS,
        labels::MATRIX,
        labels::FLAGS,
        labels::INDEX_BITS,
    ];
    let mut seen = BTreeSet::new();
    let newest = runs
        .iter()
        .filter(|run| seen.insert((&run.name, keys.map(|key| run.labels.get(key)))));
    newest.take(MOST_KERNELS).map(|run| run.id).collect()
}

impl RooflinePage {
    /// For each roof, its title and the imported series that can stand in for it.
    fn choices(&self) -> Vec<(&'static str, Vec<&SeriesSummary>)> {
        let of = |unit| {
            self.imported
                .iter()
                .filter(|series| Unit::of(&series.unit).base == unit)
                .collect()
        };
        let all: [(_, Vec<_>); 2] = [("Bandwidth roof", of(GB_PER_S)), ("Peak roof", of(GFLOPS))];
        all.into_iter()
            .filter(|(_, series)| !series.is_empty())
            .collect()
    }

    fn chart(&self, roofline: &Roofline) -> Option<Chart> {
        let slope = roofline.bandwidth.as_ref()?.height;
        let peak = roofline.peak.as_ref().map(|roof| roof.height);
        let intensities = || {
            roofline
                .kernels
                .iter()
                .filter_map(|kernel| kernel.flops_per_byte())
        };
        let ridge = peak.map(|peak| peak / slope);
        let left = intensities().chain(ridge).fold(0.1, f64::min) / 2.0;
        let right = intensities().chain(ridge).fold(1.0, f64::max) * 3.0;
        let mut chart = chart::roofline();
        let knee = ridge.unwrap_or(right);
        let name = format!("bandwidth, {}", bandwidth(slope));
        chart.add(json!({
            "name": name,
            "x": [left, knee],
            "y": [left * slope, knee * slope],
            "mode": "lines",
            "meta": "ink",
        }));
        if let Some(peak) = peak {
            let name = format!("peak, {} GFLOP/s", show::figure(Some(peak)));
            chart.add(json!({
                "name": name,
                "x": [knee, right],
                "y": [peak, peak],
                "mode": "lines",
                "line": {"dash": "dash"},
                "meta": "ink",
            }));
        }
        for (index, kernel) in roofline
            .kernels
            .iter()
            .filter(|kernel| kernel.gflops.is_some())
            .enumerate()
        {
            let name = chart::short(&kernel.name, 40)
                + if kernel.is_in_cache {
                    " (in cache)"
                } else {
                    ""
                };
            chart.add(json!({
                "name": name,
                "x": [kernel.flops_per_byte()],
                "y": [kernel.gflops],
                "mode": "markers",
                "marker": {"size": 10},
                "meta": index,
            }));
        }
        Some(chart)
    }
}
