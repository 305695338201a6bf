//! A loop's time over a project's runs.

use super::{
    Page,
    chart::{self, Chart},
    filter_bar::FilterBar,
    render, show,
};
use crate::{
    analysis::{
        Verdict,
        history::{History, Stop, Subject, Track},
    },
    model::{
        DEFAULT_PROJECT, RunId,
        excerpt::Excerpt,
        figures::{counted, listed},
        link::Spot,
    },
    report::html::row::Badge,
    store::{Filter, Kind},
    web::{
        App,
        access::{Allowed, Read},
        compute,
        error::Result,
        history::{HistoryRequest, MOST_RUNS},
        query::{ListQuery, Query, given},
    },
};
use askama::Template;
use axum::{
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;
use std::{collections::BTreeSet, sync::Arc};

const MOST_TRACKS: usize = 16;
const CHANGES_SHOWN: usize = 50;
const RUNS_SHOWN: usize = 100;
const RUNS_NAMED: usize = 5;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct HistoryQuery {
    /// `file:line`, instead of the whole run.
    #[serde(rename = "loop")]
    pub spot: Option<String>,
    /// These three tell apart loops that begin on one line, as `Subject` describes.
    pub outer: Option<bool>,
    pub function: Option<String>,
    pub from: Option<RunId>,
    /// The label along the axis, instead of the date.
    pub by: Option<String>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage<'a> {
    page: Page,
    /// What the field of the loop held.
    typed: Option<String>,
    bar: FilterBar,
    subject: &'a Option<Subject>,
    by: &'a Option<String>,
    label_keys: BTreeSet<String>,
    excerpts: Vec<Excerpt>,
    history: History,
    without_label: usize,
    is_cut: bool,
}

pub async fn show(
    allowed: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(list): Query<ListQuery>,
    Query(choice): Query<HistoryQuery>,
) -> Result<Response> {
    let typed = given(&choice.spot);
    let spot = typed.as_ref().map(|text| text.parse::<Spot>()).transpose();
    let status = if spot.is_ok() {
        StatusCode::OK
    } else {
        StatusCode::BAD_REQUEST
    };
    let spot = spot.unwrap_or_else(|why| {
        page.omissions.push(format!(
            "{} This is the whole run's history.",
            show::sentence(&why.to_string())
        ));
        None
    });
    let project = match given(&list.project) {
        Some(project) => project,
        None => usual_project(&app).await?,
    };
    let links = app.store.links(&project).await?;
    let list = ListQuery {
        project: Some(project),
        ..list
    };
    let request = Arc::new(HistoryRequest {
        filter: Filter {
            limit: MOST_RUNS,
            ..list.filter()?
        },
        links: links.into_iter().map(|stored| stored.item.link).collect(),
        subject: spot.map(|spot| Subject {
            spot,
            is_outer: choice.outer.unwrap_or(false),
            function: given(&choice.function),
            run: choice.from,
        }),
        by: given(&choice.by),
        audience: allowed.viewer.audience(),
    });
    let bar = FilterBar::load(&app, Kind::Run, list).await?;
    let loaded = app.history(request.clone()).await?;
    let shown = compute(move || {
        render(&HistoryPage {
            page,
            typed,
            bar,
            subject: &request.subject,
            by: &request.by,
            label_keys: loaded.label_keys,
            excerpts: loaded.excerpts,
            history: loaded.history,
            without_label: loaded.without_label,
            is_cut: loaded.is_cut,
        })
    });
    Ok((status, shown.await?).into_response())
}

async fn usual_project(app: &App) -> Result<String> {
    let projects = app
        .store
        .projects()
        .await?
        .into_iter()
        .filter(|it| it.runs > 0);
    let first = projects
        .map(|it| it.name)
        .min_by_key(|name| name != DEFAULT_PROJECT);
    Ok(first.unwrap_or_else(|| DEFAULT_PROJECT.into()))
}

impl HistoryPage<'_> {
    /// As it was typed, folders included.
    fn spot(&self) -> String {
        self.subject
            .as_ref()
            .map(|it| format!("{}:{}", it.spot.file, it.spot.line))
            .unwrap_or_default()
    }

    fn subject_title(&self) -> String {
        match self.subject {
            Some(subject) => format!(
                "{}{}",
                self.spot(),
                if subject.is_outer { " (outer)" } else { "" }
            ),
            None => "the whole run".into(),
        }
    }

    /// Where a run stands on the axis.
    fn position(&self, stop: &Stop) -> String {
        let run = &self.excerpts[stop.run].run.item;
        match self.by {
            Some(key) => run.labels[key].clone(),
            None => show::date(run.measured_at.as_deref().unwrap_or_default()),
        }
    }

    fn newest_first(&self) -> Vec<(&Track, &Stop)> {
        let tracks = self.history.tracks.iter();
        let mut stops: Vec<_> = tracks
            .flat_map(|track| track.stops.iter().map(move |stop| (track, stop)))
            .collect();
        stops.sort_by_key(|(_, stop)| std::cmp::Reverse(stop.run));
        stops
    }

    fn changes(&self) -> Vec<(&Track, &Stop)> {
        self.newest_first()
            .into_iter()
            .filter(|(_, stop)| stop.is_notable())
            .take(CHANGES_SHOWN)
            .collect()
    }

    fn latest(&self) -> Vec<(&Track, &Stop)> {
        self.newest_first().into_iter().take(RUNS_SHOWN).collect()
    }

    /// A sentence on each kind of run that is not drawn.
    fn omissions(&self) -> Vec<String> {
        let named = |runs: &[usize]| {
            let mut names: Vec<String> = runs
                .iter()
                .take(RUNS_NAMED)
                .map(|run| self.excerpts[*run].run.item.name.clone())
                .collect();
            names.extend(
                (runs.len() > RUNS_NAMED).then(|| format!("{} more", runs.len() - RUNS_NAMED)),
            );
            listed(names)
        };
        let stops = self.history.tracks.iter().flat_map(|track| &track.stops);
        let fragments: Vec<usize> = stops
            .filter(|stop| stop.time.is_fragment())
            .map(|stop| stop.run)
            .collect();
        let lacking = &self.history.without_it;
        let mut sentences = Vec::new();
        if !fragments.is_empty() {
            sentences.push(format!(
                "Not drawn, since their time is only a part of the work: {}.",
                named(&fragments)
            ));
        }
        if !lacking.is_empty() && !self.history.tracks.is_empty() {
            let what = if self.subject.is_some() {
                "This loop was not found with certainty"
            } else {
                "No such time is stated"
            };
            sentences.push(format!(
                "{what} in {}: {}.",
                counted(lacking.len(), "run"),
                named(lacking)
            ));
        }
        if let Some(key) = self.by.as_ref().filter(|_| self.without_label > 0) {
            sentences.push(format!(
                "Left out for lack of the label {key}: {}.",
                counted(self.without_label, "run")
            ));
        }
        if self.is_cut {
            sentences.push(
                "Older runs are left out, since a history reads a limited amount. \
                            Filter to see them."
                    .into(),
            );
        }
        sentences
    }

    fn chart(&self) -> Chart {
        // Runs stand in order, not to scale: a bulk upload gives them all one date.
        let mut names: Vec<String> = Vec::new();
        let mut x_of_run = vec![0; self.excerpts.len()];
        for (_, stop) in self.newest_first().into_iter().rev() {
            let name = self.position(stop);
            if self.by.is_none() || names.last() != Some(&name) {
                names.push(name);
            }
            x_of_run[stop.run] = names.len() - 1;
        }
        let mut chart = Chart::new(
            "History",
            chart::sparse_axis(&names),
            chart::value_axis("seconds", false),
        );
        for (index, track) in self.history.tracks.iter().take(MOST_TRACKS).enumerate() {
            let (stops, times): (Vec<&Stop>, Vec<f64>) = track
                .stops
                .iter()
                .filter_map(|stop| Some((stop, stop.time.whole()?)))
                .unzip();
            let (symbols, sizes): (Vec<_>, Vec<_>) = stops.iter().map(|stop| marker(stop)).unzip();
            let text = |stop: &&Stop| {
                chart::plain(&format!(
                    "{}, {}",
                    self.excerpts[stop.run].run.item.name,
                    self.position(stop)
                ))
            };
            chart.add(json!({
                "name": chart::short(&track.title, 60),
                "x": Vec::from_iter(stops.iter().map(|stop| x_of_run[stop.run])),
                "y": times,
                "text": Vec::from_iter(stops.iter().map(text)),
                "hoverinfo": "y+text",
                "mode": "lines+markers",
                "marker": {"symbol": symbols, "size": sizes, "opacity": 1},
                "meta": index,
            }));
        }
        chart
    }
}

/// Its symbol and its size.
fn marker(stop: &Stop) -> (&'static str, u8) {
    match stop.since.as_ref().map(|since| since.judgement.verdict) {
        Some(Verdict::Faster) => ("triangle-down", 14),
        Some(Verdict::Slower) => ("triangle-up", 14),
        _ => ("circle", 5),
    }
}
