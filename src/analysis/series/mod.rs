//! Benchmark series, sorted into panels that can each be one chart.

mod ceiling;
mod dips;
mod sweep;

pub use ceiling::ceiling_of;
pub use dips::Dips;
pub use sweep::{Ratio, Summary};

use crate::model::{Better, Role, Series, X, api::Stored, labels, timing, units::Unit};
use std::collections::{BTreeMap, HashMap};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// Signed errors of cases × subjects.
    Errors,
    /// Lines over a numeric x.
    Sweep,
    /// Bars over named cases.
    Cases,
}

/// Series that may share an axis, in one unit.
pub struct Panel<'a> {
    pub shape: Shape,
    pub title: String,
    pub unit: &'a str,
    pub x_name: &'a str,
    pub better: Option<Better>,
    pub lines: Vec<Line<'a>>,
}

/// A series in its panel's unit.
pub struct Line<'a> {
    pub id: i64,
    /// What tells it from the others of its panel.
    pub title: String,
    pub series: &'a Series,
    /// From the stated unit to the panel's.
    pub factor: f64,
    pub marks: Vec<Mark<'a>>,
}

pub struct Mark<'a> {
    pub x: &'a X,
    pub value: Option<f64>,
    pub suspect: Option<&'a str>,
}

impl Mark<'_> {
    /// Only these count for peaks, ratios and axes.
    pub fn trusted(&self) -> Option<f64> {
        self.value.filter(|_| self.suspect.is_none())
    }
}

fn label<'a>(series: &'a Series, key: &str) -> Option<&'a str> {
    series.labels.get(key).map(String::as_str)
}

fn shape(series: &Series) -> Shape {
    match series.role {
        Some(Role::SignedError) => Shape::Errors,
        _ if !series.points.is_empty()
            && series.points.iter().all(|point| point.x.number().is_some()) =>
        {
            Shape::Sweep
        }
        _ => Shape::Cases,
    }
}

/// In the order of their first series.
pub fn panels(chosen: &[Stored<Series>]) -> Vec<Panel<'_>> {
    let mut groups: Vec<(_, Vec<&Stored<Series>>)> = Vec::new();
    for stored in chosen {
        let series = &stored.item;
        let shape = shape(series);
        let unit = Unit::of(&series.unit);
        // Any sweeps over one x may overlay, but unlike figures without a known unit have
        // no common scale.
        let overlays = shape == Shape::Sweep && unit.better().is_some();
        let metric = label(series, labels::METRIC).filter(|_| !overlays);
        let x_name = series
            .x_name
            .as_deref()
            .filter(|_| shape == Shape::Sweep)
            .map(str::to_lowercase);
        let key = (
            shape,
            unit.base,
            series.better.or(unit.better()),
            metric,
            x_name,
        );
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(stored),
            None => groups.push((key, vec![stored])),
        }
    }
    groups
        .into_iter()
        .map(|((shape, base, better, ..), members)| Panel::new(shape, base, better, &members))
        .collect()
}

impl<'a> Panel<'a> {
    fn new(
        shape: Shape,
        base: &'a str,
        better: Option<Better>,
        members: &[&'a Stored<Series>],
    ) -> Self {
        let in_base = |series: &'a Series| {
            let factor = Unit::of(&series.unit).factor;
            series
                .points
                .iter()
                .filter(|point| point.suspect.is_none())
                .filter_map(move |point| Some(point.value? * factor))
        };
        let largest = members
            .iter()
            .flat_map(|stored| in_base(&stored.item))
            .fold(0.0, f64::max);
        let (unit, unit_factor) = Unit::readable(base, largest);
        let first = &members[0].item;
        let metric = label(first, labels::METRIC);
        let metric = metric.filter(|_| {
            members
                .iter()
                .all(|stored| label(&stored.item, labels::METRIC) == metric)
        });
        let short = |series: &'a Series| {
            metric
                .and_then(|metric| {
                    series
                        .name
                        .strip_suffix(metric)?
                        .strip_suffix(labels::NAME_SEPARATOR)
                })
                .unwrap_or(&series.name)
        };
        let line = |stored: &&'a Stored<Series>| {
            let series = &stored.item;
            let factor = Unit::of(&series.unit).factor / unit_factor;
            let mut marks: Vec<Mark> = (series.points.iter())
                .map(|point| Mark {
                    x: &point.x,
                    value: point
                        .value
                        .map(|value| timing::significant(value * factor, 12)),
                    suspect: point.suspect.as_deref(),
                })
                .collect();
            if shape == Shape::Sweep {
                marks.sort_by(|a, b| {
                    a.x.number()
                        .partial_cmp(&b.x.number())
                        .unwrap_or(std::cmp::Ordering::Equal)
                });
            }
            let namesakes = || {
                members
                    .iter()
                    .filter(|other| other.id != stored.id && short(&other.item) == short(series))
            };
            let title = match label(series, labels::NODE) {
                _ if namesakes().next().is_none() => short(series).to_owned(),
                Some(node)
                    if namesakes().all(|other| label(&other.item, labels::NODE) != Some(node)) =>
                {
                    format!("{} ({node})", short(series))
                }
                _ => format!("{} (series {})", short(series), stored.id),
            };
            Line {
                id: stored.id,
                title,
                series,
                factor,
                marks,
            }
        };
        let x_name =
            first
                .x_name
                .as_deref()
                .unwrap_or(if shape == Shape::Sweep { "x" } else { "case" });
        let title = metric.map_or_else(
            || {
                format!(
                    "{} by {x_name}",
                    if unit.is_empty() { "Value" } else { unit }
                )
            },
            str::to_owned,
        );
        Self {
            shape,
            title,
            unit,
            x_name,
            better,
            lines: members.iter().map(line).collect(),
        }
    }

    /// For each x, every line's mark there. An x that a line repeats gets a row for each time.
    pub fn rows(&self) -> Vec<(&'a X, Vec<Option<&Mark<'a>>>)> {
        let mut rows: Vec<(&X, Vec<Option<&Mark>>)> = Vec::new();
        let mut rows_of: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, line) in self.lines.iter().enumerate() {
            let mut seen: HashMap<String, usize> = HashMap::new();
            for mark in &line.marks {
                let known = rows_of.entry(mark.x.to_string()).or_default();
                let turn = *seen
                    .entry(mark.x.to_string())
                    .and_modify(|turn| *turn += 1)
                    .or_default();
                if turn == known.len() {
                    known.push(rows.len());
                    rows.push((mark.x, vec![None; self.lines.len()]));
                }
                let (_, marks) = &mut rows[known[turn]];
                marks[column] = Some(mark);
            }
        }
        if self.shape == Shape::Sweep {
            rows.sort_by(|(a, _), (b, _)| {
                a.number()
                    .partial_cmp(&b.number())
                    .unwrap_or(std::cmp::Ordering::Equal)
            });
        }
        rows
    }

    /// The devices that occur more than once, each with the indices of its lines.
    pub fn like_devices(&self) -> Vec<(&'a str, Vec<usize>)> {
        let mut devices: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, line) in self
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.series.labels.contains_key(labels::POSITION))
        {
            let alike: Vec<_> = line
                .series
                .labels
                .iter()
                .filter(|(key, _)| *key != labels::POSITION)
                .collect();
            devices
                .entry((
                    label(line.series, labels::DEVICE).unwrap_or("the repeats"),
                    alike,
                ))
                .or_default()
                .push(index);
        }
        devices
            .into_iter()
            .filter(|(_, lines)| lines.len() > 1)
            .map(|((device, _), lines)| (device, lines))
            .collect()
    }
}

impl Line<'_> {
    pub fn is_ceiling(&self) -> bool {
        self.series.role == Some(Role::Ceiling)
    }

    pub fn best(&self, better: Option<Better>) -> Option<(&X, f64)> {
        let sign = if better? == Better::Higher { -1.0 } else { 1.0 };
        let trusted = self
            .marks
            .iter()
            .filter_map(|mark| Some((mark.x, mark.trusted()?)));
        trusted.min_by(|(_, a), (_, b)| (sign * a).total_cmp(&(sign * b)))
    }
}

/// (largest − smallest) ÷ median, in percent.
pub fn spread_pct(values: &[f64]) -> Option<f64> {
    let median = timing::median(values).filter(|median| *median > 0.0 && values.len() > 1)?;
    let least = values.iter().copied().reduce(f64::min)?;
    let most = values.iter().copied().reduce(f64::max)?;
    Some((most - least) / median * 100.0)
}
