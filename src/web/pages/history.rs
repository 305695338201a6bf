//! A loop's time over a project's runs.

use super::{
    Page,
    chart::{self, Chart},
    filter_bar::FilterBar,
    render, show,
};
use crate::{
    analysis::history::{self, Stop, Track},
    model::{Run, api::Stored, link::Spot},
    report::html::row::Badge,
    store::{Filter, Kind},
    web::{
        App, Turn,
        access::{Allowed, Read},
        error::{Result, WebError},
        query::{ListQuery, Query, given},
    },
};
use askama::Template;
use axum::{extract::State, response::Response};
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};

const MOST_RUNS: u32 = 1000;
const MOST_TRACKS: usize = 16;
const CHANGES_SHOWN: usize = 50;
const RUNS_SHOWN: usize = 100;

#[derive(serde::Deserialize)]
pub struct HistoryQuery {
    /// `file:line`, instead of the whole run.
    #[serde(rename = "loop")]
    spot: Option<String>,
    /// The label along the axis, instead of the date.
    by: Option<String>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage<'a> {
    page: Page,
    bar: FilterBar,
    spot: String,
    by: Option<String>,
    keys: BTreeSet<&'a String>,
    runs: &'a [Stored<Run>],
    tracks: Vec<Track>,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(list): Query<ListQuery>,
    Query(choice): Query<HistoryQuery>,
) -> Result<Response> {
    let spot = given(&choice.spot)
        .map(|text| text.parse::<Spot>())
        .transpose()
        .map_err(WebError::bad_request)?;
    let project = given(&list.project).unwrap_or_else(|| crate::model::DEFAULT_PROJECT.into());
    let list = ListQuery {
        project: Some(project.clone()),
        ..list
    };
    let links: Vec<_> = app
        .store
        .links(&project)
        .await?
        .into_iter()
        .map(|stored| stored.item.link)
        .collect();
    let spots = spot
        .as_ref()
        .map(|spot| spot.with_earlier_places(&links))
        .unwrap_or_default();
    let turn = Turn::to_compute().await?;
    let packed = app
        .store
        .excerpts(
            &Filter {
                limit: MOST_RUNS,
                ..list.filter()?
            },
            &spots,
        )
        .await?;
    let bar = FilterBar::load(&app, Kind::Run, list).await?;
    turn.run(move || {
        let mut runs = packed.unpack()?;
        let by = given(&choice.by);
        sort(&mut runs, by.as_deref());
        let tracks = history::tracks(&runs, &links, spot.as_ref(), by.as_deref())?;
        let keys = runs.iter().flat_map(|run| run.item.labels.keys()).collect();
        render(&HistoryPage {
            page,
            bar,
            spot: spot.map(|spot| spot.to_string()).unwrap_or_default(),
            by,
            keys,
            runs: &runs,
            tracks,
        })
    })
    .await
}

/// By date. A label goes by its number, or where it has none, like a commit, by when it first appeared.
fn sort(runs: &mut Vec<Stored<Run>>, by: Option<&str>) {
    runs.sort_by_cached_key(|run| {
        (
            run.item
                .measured_at
                .as_ref()
                .and_then(|time| time.parse::<jiff::Timestamp>().ok()),
            run.id,
        )
    });
    let Some(key) = by else { return };
    runs.retain(|run| run.item.labels.contains_key(key));
    let values = || runs.iter().map(|run| &run.item.labels[key]);
    let all_numbers =
        values().all(|value| value.parse::<f64>().is_ok_and(f64::is_finite) && value.len() < 7);
    let mut rank: HashMap<String, f64> = HashMap::new();
    for (place, value) in values().enumerate() {
        rank.entry(value.clone()).or_insert(
            value
                .parse()
                .ok()
                .filter(|_| all_numbers)
                .unwrap_or(place as f64),
        );
    }
    runs.sort_by(|a, b| rank[&a.item.labels[key]].total_cmp(&rank[&b.item.labels[key]]));
}

impl HistoryPage<'_> {
    fn place(&self, stop: &Stop) -> String {
        let run = &self.runs[stop.index].item;
        self.by.as_ref().map_or_else(
            || show::date(run.measured_at.as_deref().unwrap_or_default()),
            |key| run.labels[key].clone(),
        )
    }

    /// The newest first, each with its track.
    fn stops(&self, only_changes: impl std::borrow::Borrow<bool>) -> Vec<(&Track, &Stop)> {
        let only_changes = *only_changes.borrow();
        let mut stops: Vec<_> = self
            .tracks
            .iter()
            .flat_map(|track| track.stops.iter().map(move |stop| (track, stop)))
            .collect();
        stops.retain(|(_, stop)| {
            !only_changes
                || stop
                    .since
                    .as_ref()
                    .is_some_and(|(_, judged)| judged.is_change())
                || stop.is_refused()
        });
        stops.sort_by_key(|(_, stop)| std::cmp::Reverse(stop.index));
        stops.truncate(if only_changes {
            CHANGES_SHOWN
        } else {
            RUNS_SHOWN
        });
        stops
    }

    fn chart(&self) -> Chart {
        // Runs stand in order, not to scale: a bulk upload gives them all one date.
        let mut names: Vec<String> = Vec::new();
        let mut places: Vec<usize> = vec![0; self.runs.len()];
        let mut stops: Vec<&Stop> = self.tracks.iter().flat_map(|track| &track.stops).collect();
        stops.sort_by_key(|stop| stop.index);
        for stop in stops {
            let name = self.place(stop);
            if self.by.is_none() || names.last() != Some(&name) {
                names.push(name);
            }
            places[stop.index] = names.len() - 1;
        }
        let mut chart = Chart::new(
            "History",
            chart::sparse_axis(&names),
            chart::value_axis("seconds", false),
        );
        for (index, track) in self.tracks.iter().take(MOST_TRACKS).enumerate() {
            let stops: Vec<&Stop> = track
                .stops
                .iter()
                .filter(|stop| !stop.is_refused())
                .collect();
            let each = |value: &dyn Fn(&Stop) -> Value| {
                stops.iter().map(|stop| value(stop)).collect::<Value>()
            };
            let change = |stop: &Stop| {
                stop.since
                    .as_ref()
                    .map(|(_, judged)| judged)
                    .filter(|judged| judged.is_change())
                    .map(|judged| judged.speedup_low > Some(1.0))
            };
            let symbols = each(&|stop| {
                json!(change(stop).map_or("circle", |is_faster| if is_faster {
                    "triangle-down"
                } else {
                    "triangle-up"
                }))
            });
            let marker = json!({"symbol": symbols, "size": each(&|stop| json!(if change(stop).is_some() { 14 } else { 5 })), "opacity": 1});
            let text = each(&|stop| {
                json!(chart::plain(&format!(
                    "{}, {}",
                    self.runs[stop.index].item.name,
                    self.place(stop)
                )))
            });
            chart.add(json!({"name": chart::short(&track.title, 60), "x": each(&|stop| json!(places[stop.index])), "y": each(&|stop| json!(stop.time_s)),
                "text": text, "hoverinfo": "y+text", "mode": "lines+markers", "marker": marker, "meta": index}));
        }
        chart
    }
}
