//! Any choice of benchmark series, drawn.

use super::{Page, filter_bar::FilterBar, panel::PanelView, render};
use crate::{
    analysis::series::{self, Line, Panel, Shape},
    model::{Series, SeriesId, api::Stored, labels},
    report,
    store::Filter,
    web::{
        App,
        access::{Allowed, Read},
        api::download,
        compute,
        error::{Result, WebError},
        query::{self, ListQuery, Query},
    },
};
use askama::Template;
use axum::{
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub const MAX_CHARTED: usize = 500;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Ids. Without any, the filters alone choose.
    series: Vec<String>,
    /// By default, only for working sets.
    pub log_x: Option<bool>,
    pub log_y: bool,
    /// The two series whose ratio is drawn.
    pub divide: Option<i64>,
    pub by: Option<i64>,
    /// Answer with this panel's table as CSV.
    csv: Option<usize>,
}

#[derive(Template)]
#[template(path = "charts.html")]
struct ChartsPage<'a> {
    page: Page,
    choices: &'a Choices,
    bar: FilterBar,
    count: usize,
    /// The ids of those drawn, the oldest first, where they can make two sides.
    to_compare: Option<String>,
    is_cut: bool,
    panels: Vec<PanelView<'a>>,
    /// The lines that a ratio can be taken of.
    curves: Vec<&'a Line<'a>>,
}

pub async fn show(
    _: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(choices): Query<Choices>,
    Query(list): Query<ListQuery>,
) -> Result<Response> {
    let ids: Vec<SeriesId> = query::id_list(&choices.series, "series", MAX_CHARTED)?;
    page.remaining_series(&app, ids.clone()).await?;
    let scope = Filter {
        ids: ids.iter().map(|id| id.0).collect(),
        limit: MAX_CHARTED as u32,
        ..list.filter()?
    };
    let listed = app.store.list_series(&scope).await?;
    let unfiltered = app
        .store
        .list_series(&Filter {
            labels: Vec::new(),
            search: String::new(),
            ..scope
        })
        .await?;
    let mut found: Vec<SeriesId> = listed.items.iter().rev().map(|series| series.id).collect();
    found.sort_by_key(|id| ids.iter().position(|asked| asked == id));
    let chosen = app.store.many_series(&found).await?;
    let ceilings = app.store.ceilings().await?;
    compute(move || {
        let chosen = chosen.unpack()?;
        let ceilings = ceilings.unpack()?;
        let panels = series::panels(&chosen);
        if let Some(index) = choices.csv {
            return csv(&panels, index, &choices);
        }
        page.omissions.extend(why_no_ratio(&panels, &choices));
        let own_query = format!("?{}&{}", query::encode(&list), query::encode(&choices));
        let is_summary = |panel: &Panel| {
            panel
                .lines
                .iter()
                .all(|line| summed_up_by(&panels, line.series))
        };
        let views = panels
            .iter()
            .enumerate()
            .filter(|(_, panel)| panel.shape == Shape::Errors || !is_summary(panel));
        let views = views.map(|(index, panel)| {
            let mut view = PanelView::new(
                panel,
                &choices,
                &ceilings,
                format!("{own_query}&csv={index}"),
            );
            view.footer.extend(summaries(panel, &chosen));
            view
        });
        let sweeps = panels
            .iter()
            .filter(|panel| panel.shape == Shape::Sweep && panel.lines.len() > 1);
        render(&ChartsPage {
            page,
            bar: FilterBar::among(list, unfiltered.items.iter().map(|series| &series.labels))?,
            count: chosen.len(),
            to_compare: panels
                .iter()
                .any(|it| it.better.is_some() && it.lines.len() > 1)
                .then(|| {
                    let ids = BTreeSet::from_iter(chosen.iter().map(|it| it.id));
                    Vec::from_iter(ids.iter().map(i64::to_string)).join(",")
                }),
            is_cut: listed.next.is_some(),
            panels: views.collect(),
            curves: sweeps.flat_map(|panel| &panel.lines).collect(),
            choices: &choices,
        })
    })
    .await
}

fn why_no_ratio(panels: &[Panel], choices: &Choices) -> Option<String> {
    let panel_of = |id: i64| {
        panels
            .iter()
            .position(|it| it.lines.iter().any(|line| line.id == id))
    };
    let (above, below) = choices.divide.zip(choices.by)?;
    let why = match (panel_of(above), panel_of(below)) {
        (None, _) => format!("series {above} is gone, or not among those shown"),
        (_, None) => format!("series {below} is gone, or not among those shown"),
        (own, other) if own != other => {
            "the two series differ in their unit or their sizes' meaning".into()
        }
        (Some(own), _) if panels[own].shape != Shape::Sweep => {
            "the two series are no sweeps".into()
        }
        _ => return None,
    };
    Some(format!("The ratio cannot be drawn: {why}."))
}

/// Correlation and counts are series too, with every label of their errors but the metric.
fn is_companion(errors: &Series, other: &Series) -> bool {
    let rest = |series: &'_ Series| {
        series
            .labels
            .clone()
            .into_iter()
            .filter(|(key, _)| key != labels::METRIC)
            .collect::<Vec<_>>()
    };
    other.role.is_none() && other.labels.contains_key(labels::METRIC) && rest(errors) == rest(other)
}

fn summed_up_by(panels: &[Panel], series: &Series) -> bool {
    let errors = panels
        .iter()
        .filter(|panel| panel.shape == Shape::Errors)
        .flat_map(|panel| &panel.lines);
    errors
        .filter(|line| is_companion(line.series, series))
        .count()
        == 1
}

/// The stated figures that belong under each column of errors.
fn summaries(panel: &Panel, chosen: &[Stored<Series>]) -> Vec<(String, Vec<String>)> {
    let mut rows: Vec<(String, Vec<String>)> = Vec::new();
    for (column, line) in panel
        .lines
        .iter()
        .enumerate()
        .filter(|_| panel.shape == Shape::Errors)
    {
        let is_alone = panel
            .lines
            .iter()
            .filter(|other| other.series.labels == line.series.labels)
            .count()
            == 1;
        for companion in chosen
            .iter()
            .map(|stored| &stored.item)
            .filter(|other| is_alone && is_companion(line.series, other))
        {
            for point in &companion.points {
                let name = point.x.to_string();
                let row = rows
                    .iter()
                    .position(|(known, _)| *known == name)
                    .unwrap_or_else(|| {
                        rows.push((name, vec!["–".to_owned(); panel.lines.len()]));
                        rows.len() - 1
                    });
                let unit = if companion.unit == "%" { "%" } else { "" };
                let (_, cells) = &mut rows[row];
                cells[column] = point
                    .value
                    .map_or("–".into(), |value| format!("{value}{unit}"));
            }
        }
    }
    rows
}

fn csv(panels: &[Panel], index: usize, choices: &Choices) -> Result<Response> {
    let panel = panels
        .get(index)
        .ok_or_else(|| WebError::new(StatusCode::NOT_FOUND, "there is no such chart"))?;
    let column = |id: Option<i64>| panel.lines.iter().position(|line| Some(line.id) == id);
    let body = report::panel_csv(panel, column(choices.divide).zip(column(choices.by)))?;
    Ok((
        download("text/csv; charset=utf-8", &format!("{}.csv", panel.title)),
        body,
    )
        .into_response())
}

impl ChartsPage<'_> {
    fn ids(&self) -> String {
        self.choices.series.join(",")
    }
}
