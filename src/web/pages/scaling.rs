//! Speedup and efficiency, for the whole run and by loop.

use super::{
    Page,
    chart::{self, Chart},
    render, show,
    tabs::Tabs,
};
use crate::{
    analysis::{
        ComparedRun, Comparison, Study,
        scaling::{Scaled, Scaling},
    },
    web::{
        App,
        access::{Allowed, Read},
        comparing::CompareQuery,
        error::{Result, WebError},
        query::Query,
    },
};
use askama::Template;
use axum::{extract::State, response::Response};
use serde_json::json;

const LOOPS_DRAWN: usize = 6;
const LOOPS_SHOWN: usize = 30;
/// The ratios of colder loops are mostly noise.
const NOTABLE_COVERAGE_PCT: f64 = 0.5;

#[derive(serde::Deserialize)]
pub struct ScalingQuery {
    weak: Option<bool>,
}

#[derive(Template)]
#[template(path = "scaling.html")]
struct ScalingPage<'a> {
    page: Page,
    tabs: Tabs,
    comparison: &'a Comparison<'a>,
    scaling: Scaling,
    is_weak: bool,
    curves: Vec<(String, Vec<Option<Scaled>>)>,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(choice): Query<ScalingQuery>,
) -> Result<Response> {
    let asked = query.clone();
    let present = move |study: &Study, comparison: Comparison| {
        let scaling = Scaling::of(&comparison);
        let scaling = scaling.ok_or_else(|| {
            WebError::bad_request("scaling needs runs that differ in their threads or ranks label, and in nothing else")
        })?;
        let is_weak = choice.weak.unwrap_or(false);
        let is_notable = |row: &&crate::analysis::Row| {
            comparison.share_pct(row, scaling.steps[0].0) >= Some(NOTABLE_COVERAGE_PCT)
                && row.is_placed()
        };
        let rows = [None].into_iter().chain(
            comparison
                .rows
                .iter()
                .filter(is_notable)
                .take(LOOPS_SHOWN)
                .map(Some),
        );
        let curves = rows
            .map(|row| {
                (
                    row.map_or("whole run".into(), |row| row.long_title()),
                    scaling.curve(study, &comparison, row, is_weak),
                )
            })
            .collect();
        render(&ScalingPage {
            tabs: Tabs::new(&page, &query, &comparison, None),
            page,
            comparison: &comparison,
            scaling,
            is_weak,
            curves,
        })
    };
    asked.answer(&app, present).await
}

impl ScalingPage<'_> {
    fn steps(&self) -> Vec<(&ComparedRun, f64)> {
        self.scaling
            .steps
            .iter()
            .map(|(run, workers)| (&self.comparison.runs[*run], *workers))
            .collect()
    }

    fn left_out(&self) -> String {
        crate::model::figures::listed(
            self.scaling
                .left_out
                .iter()
                .map(|run| &self.comparison.runs[*run].title),
        )
    }

    fn charts(&self) -> [Chart; 2] {
        let workers: Vec<f64> = self
            .scaling
            .steps
            .iter()
            .map(|(_, workers)| *workers)
            .collect();
        let draw = |title: &str, is_speedup: bool| {
            let mut x_axis = chart::axis(self.scaling.counting, true);
            x_axis["tickvals"] = json!(workers);
            let mut chart = Chart::new(title, x_axis, chart::value_axis(title, is_speedup));
            let ideal: Vec<f64> = workers
                .iter()
                .map(|count| {
                    if is_speedup {
                        count / workers[0]
                    } else {
                        100.0
                    }
                })
                .collect();
            if is_speedup {
                chart.layout["yaxis"]["tickvals"] = json!(ideal);
            }
            chart.add(json!({"name": "ideal", "x": workers, "y": ideal, "mode": "lines", "line": {"dash": "dash"}, "meta": "muted"}));
            for (index, (name, curve)) in self.curves.iter().take(1 + LOOPS_DRAWN).enumerate() {
                let y: Vec<_> = curve
                    .iter()
                    .map(|point| {
                        point.map(|point| {
                            if is_speedup {
                                point.speedup
                            } else {
                                point.efficiency_pct
                            }
                        })
                    })
                    .collect();
                chart.add(json!({"name": chart::short(name, 40), "x": workers, "y": y, "mode": "lines+markers", "meta": index}));
            }
            chart.with_height(420)
        };
        [draw("Speedup", true), draw("Efficiency (%)", false)]
    }
}
