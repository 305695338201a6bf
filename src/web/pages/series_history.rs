//! One benchmark series over its project's imports.

use super::{
    Page,
    chart::{self, Chart},
    render, show,
};
use crate::{
    analysis::{
        Verdict,
        benchmarks::{
            MAX_SERIES, Side,
            history::{SeriesHistory, Since, Stop},
        },
        history::sort_by_label,
    },
    model::{Better, ImportId, Series, SeriesId, X, figures::counted, labels},
    store::Filter,
    web::{
        App,
        access::{Allowed, Read},
        error::{Result, WebError},
        query::{Query, given},
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use serde_json::json;
use std::collections::BTreeSet;

const MOST_LINES: usize = 10;

#[derive(serde::Deserialize)]
pub struct Choice {
    /// The label along the axis. Without it, that is the commit, if the series has one.
    by: Option<String>,
}

#[derive(Template)]
#[template(path = "series_history.html")]
struct HistoryPage<'a> {
    page: Page,
    asked: &'a Series,
    by: &'a Option<String>,
    label_keys: BTreeSet<String>,
    /// One for each side, as are the places on the axis.
    imports: Vec<ImportId>,
    places: Vec<String>,
    history: SeriesHistory,
    omissions: Vec<String>,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Path(id): Path<SeriesId>,
    Query(choice): Query<Choice>,
) -> Result<Response> {
    let asked = app.store.series(id).await?.item;
    let own = app
        .store
        .list_series(&Filter {
            ids: vec![id.0],
            limit: 1,
            ..Filter::default()
        })
        .await?;
    let own = own
        .items
        .into_iter()
        .next()
        .ok_or_else(|| WebError::bad_request("the series is gone"))?;
    let of_its_kind = asked
        .labels
        .iter()
        .filter(|(key, _)| [labels::BENCHMARK, labels::METRIC].contains(&key.as_str()));
    let filter = Filter {
        project: Some(own.project),
        labels: of_its_kind
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
        limit: MAX_SERIES as u32,
        ..Filter::default()
    };
    let mut kin = app.store.list_series(&filter).await?;
    kin.items.reverse();
    let is_cut = kin.next.is_some();
    let by = match choice.by {
        None => asked
            .labels
            .contains_key(labels::COMMIT)
            .then(|| labels::COMMIT.to_owned()),
        chosen => given(&chosen),
    };
    app.with_series(kin.items, move |loaded| {
        let mut all = loaded.by_import();
        let home = all
            .iter()
            .find(|(import, _)| *import == own.import)
            .map(|(_, side)| side.series.clone());
        let home = Side {
            title: String::new(),
            series: home.unwrap_or(vec![&asked]),
        };
        let before = all.len();
        let label = |side: &Side| side.series.first()?.labels.get(by.as_ref()?).cloned();
        if by.is_some() {
            sort_by_label(&mut all, |(_, side)| label(side));
        }
        let place = |(import, side): &(ImportId, Side)| {
            let summary = loaded.summaries.iter().find(|it| it.import == *import);
            label(side)
                .or_else(|| Some(show::date(&summary?.imported_at)))
                .unwrap_or_default()
        };
        let places = all.iter().map(place).collect();
        let (imports, sides): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let history = SeriesHistory::of(&sides, &home, &asked, by.as_deref());
        let left_out = [
            (
                history.without_it.len(),
                "they have no one series with its name and settings",
            ),
            (before - sides.len(), "they lack that label"),
        ];
        let sentence = |(count, why)| {
            (count > 0).then(|| format!("Left out, since {why}: {}.", counted(count, "import")))
        };
        let mut omissions = Vec::from_iter(left_out.into_iter().filter_map(sentence));
        omissions.extend(
            is_cut.then(|| format!("Only the newest {MAX_SERIES} series of its kind are read.")),
        );
        let label_keys = asked.labels.keys().cloned().collect();
        render(&HistoryPage {
            page,
            asked: &asked,
            by: &by,
            label_keys,
            imports,
            places,
            history,
            omissions,
        })
    })
    .await
}

impl HistoryPage<'_> {
    /// The newest first.
    fn changes(&self) -> Vec<(&Stop, &Since)> {
        let all = self
            .history
            .stops
            .iter()
            .rev()
            .filter_map(|stop| Some((stop, stop.since.as_ref()?)));
        all.filter(|(_, since)| since.pair.has_changes()).collect()
    }

    fn chart(&self) -> Chart {
        let SeriesHistory { stops, xs, .. } = &self.history;
        let names = Vec::from_iter(stops.iter().map(|stop| self.places[stop.side].clone()));
        let mut chart = Chart::new(
            "History",
            chart::sparse_axis(&names),
            chart::value_axis(&self.asked.unit, false),
        );
        let changed = BTreeSet::from_iter(self.changes().iter().flat_map(|(_, since)| {
            since
                .pair
                .points
                .iter()
                .filter(|it| it.judgement.is_change())
                .map(|it| it.x.to_string())
        }));
        let mut lines = Vec::from_iter(xs.iter().enumerate());
        lines.sort_by_cached_key(|(_, x)| !changed.contains(&x.to_string()));
        for (colour, (at, x)) in lines.into_iter().take(MOST_LINES).enumerate() {
            let (symbols, sizes): (Vec<_>, Vec<_>) =
                stops.iter().map(|stop| marker(stop, x)).unzip();
            chart.add(json!({
                "name": chart::short(&x.to_string(), 60),
                "y": Vec::from_iter(stops.iter().map(|stop| stop.values[at])),
                "text": Vec::from_iter(names.iter().map(|it| chart::plain(it))),
                "hoverinfo": "y+text+name",
                "mode": "lines+markers",
                "marker": {"symbol": symbols, "size": sizes, "opacity": 1},
                "meta": colour,
            }));
        }
        chart
    }
}

/// Its symbol and its size.
fn marker(stop: &Stop, x: &X) -> (&'static str, u8) {
    let change = stop.since.as_ref().and_then(|Since { pair, .. }| {
        Some((
            pair.points.iter().find(|it| it.x == *x)?.judgement.verdict,
            pair.better,
        ))
    });
    match change {
        Some((Verdict::Faster, Better::Higher) | (Verdict::Slower, Better::Lower)) => {
            ("triangle-up", 14)
        }
        Some((Verdict::Faster | Verdict::Slower, _)) => ("triangle-down", 14),
        _ => ("circle", 5),
    }
}
