//! A counted run's own loops under its ceilings.

use super::{
    chart::{self, Chart},
    show,
};
use crate::{
    analysis::{Cell, Comparison, Row, standing::Standing},
    model::{
        ceilings::Ceilings,
        figures::{bandwidth, three_digits},
        labels,
        metric::Metric,
        symbols::is_runtime,
        units::GFLOPS,
    },
};
use askama::Template;
use serde_json::json;

const NOTABLE_COVERAGE_PCT: f64 = 0.5;
const LOOPS_SHOWN: usize = 16;

#[derive(Template)]
#[template(path = "loop_roofline.html")]
pub struct LoopRoofline<'a> {
    base: &'a str,
    /// Of the one run.
    comparison: &'a Comparison<'a>,
    /// Where the ceilings come from, as a sentence.
    origin: &'a str,
    /// The largest saving first.
    rows: Vec<&'a Row<'a>>,
    unshown: usize,
}

impl<'a> LoopRoofline<'a> {
    pub fn new(base: &'a str, comparison: &'a Comparison<'a>, origin: &'a str) -> Self {
        let is_notable = |row: &&Row| {
            comparison.share_pct(row, 0) >= Some(NOTABLE_COVERAGE_PCT)
                && !row.module.is_some_and(is_runtime)
        };
        let mut rows = Vec::from_iter(comparison.rows.iter().filter(is_notable));
        let saving_s = |row: &Row| row.cells[0].roof.as_ref().map_or(-1.0, |it| it.saving_s);
        rows.sort_by(|a, b| saving_s(b).total_cmp(&saving_s(a)));
        let unshown = rows.len().saturating_sub(LOOPS_SHOWN);
        rows.truncate(LOOPS_SHOWN);
        Self {
            base,
            comparison,
            origin,
            rows,
            unshown,
        }
    }

    fn place(&self) -> String {
        let labels = &self.comparison.baseline().labels;
        let known = [labels::NODE, labels::CPU].map(|key| labels.get(key).map(String::as_str));
        Vec::from_iter(known.into_iter().flatten()).join(" · ")
    }

    /// One for each number of threads that has loops.
    fn charts(&self) -> Vec<(u32, Chart)> {
        let all = self.comparison.baseline().ceilings.iter().rev();
        all.filter_map(|it| Some((it.threads, self.chart(it)?)))
            .collect()
    }

    fn chart(&self, ceilings: &Ceilings) -> Option<Chart> {
        let mut points = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let cell = &row.cells[0];
            let is_here = cell.roof.as_ref().map(|it| it.threads) == Some(ceilings.threads);
            points.extend(point(cell).filter(|_| is_here).map(|it| (index, row, it)));
        }
        points.first()?;
        let peak = ceilings.peak_gflops;
        let ridges = ceilings
            .bandwidths
            .iter()
            .filter_map(|it| Some(peak? / it.read));
        let across = || {
            points
                .iter()
                .map(|(.., it)| it.intensity)
                .chain(ridges.clone())
        };
        let left = across().fold(0.1, f64::min) / 2.0;
        let right = across().fold(1.0, f64::max) * 3.0;

        let mut chart = chart::roofline();
        for level in &ceilings.bandwidths {
            let knee = peak.map_or(right, |peak| peak / level.read);
            let name = format!("{}, {}", level.level, bandwidth(level.read));
            chart.add_ceiling(&name, [left, knee], [left * level.read, knee * level.read]);
        }
        if let Some(peak) = peak {
            let name = format!("peak, {} {GFLOPS}", three_digits(peak));
            let start = ridges.clone().fold(right / 3.0, f64::min);
            chart.add_ceiling(&name, [start, right], [peak, peak]);
        }
        for (index, row, point) in &points {
            chart.add(json!({
                "name": chart::short(&row.title, 40),
                "x": [point.intensity],
                "y": [point.gflops],
                "mode": "markers",
                // Its area goes with its time.
                "marker": {"size": 7.0 + 1.6 * self.comparison.share_pct(row, 0)?.sqrt()},
                "meta": index,
            }));
        }
        Some(chart)
    }
}

struct Point {
    intensity: f64,
    gflops: f64,
}

/// A loop without flops, or without bytes, has no place on logarithmic axes.
fn point(cell: &Cell) -> Option<Point> {
    let positive = |metric| cell.figure(metric).whole().filter(|it| *it > 0.0);
    Some(Point {
        intensity: positive(Metric::INTENSITY)?,
        gflops: positive(Metric::GFLOPS)?,
    })
}

fn why_not(cell: &Cell) -> String {
    let reason = cell.loops.iter().find_map(|asm| asm.uncounted.as_deref());
    match reason {
        Some(reason) => show::sentence(reason),
        None if cell.figure(Metric::GB_PER_S).whole().is_none() => "It has no counted rate.".into(),
        None => "No ceiling is known for it.".into(),
    }
}

fn roof<'a>(cell: &'a Cell) -> Option<&'a Standing> {
    cell.roof.as_deref()
}
