//! Benchmark series against those of a baseline.

use super::{
    Page,
    chart::{self, Chart},
    render,
};
use crate::{
    analysis::{
        Verdict,
        benchmarks::{PointPair, SeriesPair},
    },
    report::benchmarks::{Answer, PairTable},
    web::{
        App,
        access::{Allowed, Read},
        comparing_series::SeriesQuery,
        error::Result,
        query::{self, Query},
    },
};
use askama::Template;
use axum::{extract::State, response::Response};
use serde_json::json;

const FORMATS: [(&str, &str); 5] = [
    ("html", "Share"),
    ("csv", "CSV"),
    ("md", "Markdown"),
    ("json", "JSON"),
    ("parquet", "Parquet"),
];
const MOST_CHARTS: usize = 12;
const MOST_CASES: usize = 60;

#[derive(Template)]
#[template(path = "series_compare.html")]
struct ComparePage<'a> {
    page: Page,
    query: String,
    reversed: String,
    answer: Answer<'a>,
    tables: Vec<PairTable<'a>>,
}

pub async fn show(
    _: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(mut asked): Query<SeriesQuery>,
) -> Result<Response> {
    let ticked = query::id_list(&asked.series, "series", super::charts::MAX_CHARTED)?;
    let remaining = page.remaining_series(&app, ticked).await?;
    if !remaining.is_empty() {
        asked.series = remaining.iter().map(ToString::to_string).collect();
    }
    let reversed = asked.reversed();
    let [query, reversed] = [reversed.reversed(), reversed].map(|it| query::encode(&it));
    let to_page = move |comparison| {
        let (answer, tables) = (
            Answer {
                comparison: &comparison,
            },
            PairTable::all_of(&comparison),
        );
        render(&ComparePage {
            page,
            query,
            reversed,
            answer,
            tables,
        })
    };
    asked.answer(&app, to_page).await
}

/// Each point's speedup with its interval. Of very many cases, those that changed most.
fn speedups(pair: &SeriesPair) -> Option<Chart> {
    let speedup = |point: &PointPair| point.judgement.speedup.unwrap_or(1.0);
    let mut points = Vec::from_iter(
        pair.points
            .iter()
            .filter(|it| it.judgement.speedup_high.is_some()),
    );
    if points.len() < 2 {
        return None;
    }
    let is_sweep = pair.is_sweep();
    if !is_sweep && points.len() > MOST_CASES {
        points.sort_by(|a, b| speedup(b).ln().abs().total_cmp(&speedup(a).ln().abs()));
        points.truncate(MOST_CASES);
    }
    let places = Vec::from_iter(
        (0_u32..)
            .zip(&points)
            .map(|(at, it)| it.x.number().filter(|_| is_sweep).unwrap_or(at.into())),
    );
    let ends = [places[0], places[places.len() - 1]];
    let of_speedups = chart::axis("speedup", false);
    let (mut chart, [along, across]) = if is_sweep {
        let is_wide = ends[0] > 0.0 && ends[1] > 50.0 * ends[0];
        (
            Chart::new(&pair.title, chart::axis(&pair.x_name, is_wide), of_speedups)
                .with_height(300),
            ["x", "y"],
        )
    } else {
        let names = chart::named_rows(points.iter().map(|it| it.x.to_string()));
        (
            Chart::new(&pair.title, of_speedups, names).with_height(100 + 20 * points.len()),
            ["y", "x"],
        )
    };
    chart.add(
        json!({along: ends, across: [1, 1], "mode": "lines", "meta": "muted", "hoverinfo": "skip"}),
    );
    for (name, colour, symbol) in [
        ("faster", "good", "triangle-up"),
        ("slower", "bad", "triangle-down"),
        ("no clear change", "muted", "circle"),
    ] {
        let is_own = |point: &PointPair| match point.judgement.verdict {
            Verdict::Faster | Verdict::Slower => point.judgement.verdict.to_string() == name,
            _ => symbol == "circle",
        };
        let own = Vec::from_iter(places.iter().zip(&points).filter(|(_, it)| is_own(it)));
        let reach = |bound: fn(&PointPair) -> Option<f64>| {
            Vec::from_iter(
                own.iter()
                    .map(|(_, it)| bound(it).map(|bound| (bound - speedup(it)).abs())),
            )
        };
        chart.add(json!({
            "name": name,
            along: Vec::from_iter(own.iter().map(|(place, _)| place)),
            across: Vec::from_iter(own.iter().map(|(_, it)| speedup(it))),
            format!("error_{across}"): {
                "array": reach(|it| it.judgement.speedup_high),
                "arrayminus": reach(|it| it.judgement.speedup_low),
                "thickness": 1,
                "width": 0,
            },
            "mode": "markers",
            "marker": {"symbol": symbol, "size": 8},
            "meta": colour,
        }));
    }
    chart.layout["showlegend"] = json!(false);
    Some(chart)
}
