//! Speedup and efficiency, for the whole run and by loop.

use super::{
    Page,
    chart::{self, Chart},
    render, show,
    tabs::Tabs,
};
use crate::{
    analysis::{
        Comparison, Problem, Row, Study,
        scaling::{Point, Scaled, Scaling},
    },
    report::{self, Format, html::row},
    web::{
        App,
        access::{Allowed, Read},
        api::download,
        comparing::CompareQuery,
        error::Result,
        query::Query,
    },
};
use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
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
    curves: Vec<Curve>,
}

struct Curve {
    title: String,
    /// One for each step.
    points: Vec<Point>,
}

pub async fn show(
    allowed: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(choice): Query<ScalingQuery>,
) -> Result<Response> {
    let query = page.remaining(&app, query).await?;
    let asked = query.clone();
    let problem = if choice.weak == Some(true) {
        Problem::GrowsWithWorkers
    } else {
        Problem::Fixed
    };
    let present = move |study: &Study, comparison: Comparison| {
        let comparison = &comparison;
        let scaling = match Scaling::of(comparison, problem) {
            Ok(scaling) => scaling,
            Err(why) => return page.refuse_view(&query, comparison, &why.to_string()),
        };
        let is_notable = |row: &&Row| {
            row.is_placed()
                && comparison.share_pct(row, scaling.steps[0].run) >= Some(NOTABLE_COVERAGE_PCT)
        };
        let rows = comparison.rows.iter().filter(is_notable).take(LOOPS_SHOWN);
        let curve = |row: Option<&Row>| Curve {
            title: row.map_or("whole run".into(), Row::long_title),
            points: scaling.curve(study, comparison, row),
        };
        let curves = Vec::from_iter([None].into_iter().chain(rows.map(Some)).map(curve));
        if query.format == Some(Format::Csv) {
            let curves = curves.iter().map(|it| (it.title.as_str(), &it.points[..]));
            let file = download(Format::Csv.media_type(), "scaling.csv");
            return Ok((file, report::scaling_csv(comparison, &scaling, curves)?).into_response());
        }
        let choices = [("weak", choice.weak.map(|it| it.to_string()))];
        render(&ScalingPage {
            tabs: Tabs::new(&page, &query, comparison, None).with_own_csv(&choices),
            curves,
            page,
            comparison,
            scaling,
        })
    };
    asked.answer(&app, allowed.viewer.audience(), present).await
}

impl ScalingPage<'_> {
    fn is_weak(&self) -> bool {
        self.scaling.problem == Problem::GrowsWithWorkers
    }

    fn workers(&self) -> Vec<f64> {
        self.scaling.steps.iter().map(|step| step.workers).collect()
    }

    fn charts(&self) -> [Chart; 2] {
        let workers = self.workers();
        let ideal: Vec<f64> = workers.iter().map(|count| count / workers[0]).collect();
        let mut speedup = self.chart("Speedup", true, &ideal, |it| it.speedup);
        speedup.layout["yaxis"]["tickvals"] = json!(ideal);
        [
            speedup,
            self.chart("Efficiency (%)", false, &vec![100.0; workers.len()], |it| {
                it.efficiency_pct
            }),
        ]
    }

    fn chart(&self, title: &str, is_log: bool, ideal: &[f64], value: fn(Scaled) -> f64) -> Chart {
        let workers = self.workers();
        let mut x_axis = chart::axis(self.scaling.counting.name(), true);
        x_axis["tickvals"] = json!(workers);
        let mut chart = Chart::new(title, x_axis, chart::value_axis(title, is_log));
        chart.add(json!({
            "name": "ideal", "x": workers, "y": ideal,
            "mode": "lines", "line": {"dash": "dash"}, "meta": "muted",
        }));
        for (index, curve) in self.curves.iter().take(1 + LOOPS_DRAWN).enumerate() {
            // The table marks a doubted ratio, which a chart cannot.
            let sound = curve
                .points
                .iter()
                .map(|point| point.scaled.filter(|_| !point.judgement.is_doubted()));
            let values: Vec<_> = sound.map(|scaled| scaled.map(value)).collect();
            chart.add(json!({
                "name": chart::short(&curve.title, 40), "x": workers, "y": values,
                "mode": "lines+markers", "meta": index,
            }));
        }
        chart.with_height(420)
    }
}
