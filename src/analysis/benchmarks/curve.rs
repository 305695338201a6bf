//! A series together with its repeats, in the base of its unit.

use crate::model::{Better, Labels, Series, X, labels, timing::rounding_step, units::Unit};
use std::collections::HashMap;

/// Google Benchmark's JSON gives a series for each unit of time.
const UNIT_LABEL: &str = "unit";

pub struct Curve<'a> {
    /// Its name, without the metric and the number of the repeat.
    pub subject: String,
    pub labels: Labels,
    /// `None` also for stated peaks and signed errors.
    pub better: Option<Better>,
    pub repeats: Vec<&'a Series>,
    pub cells: Vec<Cell<'a>>,
    places: HashMap<String, usize>,
}

/// All that the repeats have at one x.
pub struct Cell<'a> {
    pub x: &'a X,
    pub values: Vec<f64>,
    /// How far printing may have moved a value.
    pub rounding: f64,
    /// Why one of them is missing or cannot be true.
    pub fault: Option<&'a str>,
}

/// What two curves must share to be held against each other at all.
pub type Kind<'a> = (&'a str, &'a str, String, Option<Better>);

impl<'a> Curve<'a> {
    /// In the order of their first series.
    pub fn all_of(all: &[&'a Series]) -> Vec<Self> {
        let mut curves: Vec<Self> = Vec::new();
        for series in all {
            let own = Self::of(series);
            let is_it = |it: &Self| {
                (&it.subject, &it.labels) == (&own.subject, &own.labels) && it.kind() == own.kind()
            };
            match curves.iter_mut().find(|it| is_it(it)) {
                Some(known) => known.add(series),
                None => curves.push(own),
            }
        }
        for curve in &mut curves {
            curve.put_in_order();
        }
        curves
    }

    fn of(series: &'a Series) -> Self {
        let mut labels = series.labels.clone();
        let metric = labels.remove(labels::METRIC).unwrap_or_default();
        let subject = series
            .name
            .strip_suffix(&metric)
            .and_then(|it| it.strip_suffix(labels::NAME_SEPARATOR));
        let mut subject = subject.unwrap_or(&series.name).to_owned();
        if let Some(position) = labels.remove(labels::POSITION) {
            // A workload's repeat of a log with repeats has two numbers.
            for number in position.split('.') {
                subject = subject.replacen(&format!(" #{number}"), "", 1);
            }
        }
        if let Some(unit) = labels.remove(UNIT_LABEL) {
            subject = subject.replacen(&format!(", {UNIT_LABEL} {unit}"), "", 1);
        }
        let better = series.better.or(Unit::of(&series.unit).better());
        let mut curve = Self {
            subject,
            labels,
            better: better.filter(|_| series.role.is_none()),
            repeats: Vec::new(),
            cells: Vec::new(),
            places: HashMap::new(),
        };
        curve.add(series);
        curve
    }

    fn add(&mut self, series: &'a Series) {
        self.repeats.push(series);
        let factor = Unit::of(&series.unit).factor;
        let rounding = factor * rounding_step(series.points.iter().filter_map(|it| it.value)) / 2.0;
        for point in &series.points {
            let place = *self
                .places
                .entry(point.x.to_string())
                .or_insert(self.cells.len());
            if place == self.cells.len() {
                self.cells.push(Cell {
                    x: &point.x,
                    values: Vec::new(),
                    rounding: 0.0,
                    fault: None,
                });
            }
            let cell = &mut self.cells[place];
            cell.values.extend(point.value.map(|value| value * factor));
            cell.rounding = cell.rounding.max(rounding);
            let gap = point
                .value
                .is_none()
                .then_some("It ran and gave no figure.");
            cell.fault = cell.fault.or(point.suspect.as_deref()).or(gap);
        }
    }

    fn put_in_order(&mut self) {
        if self.cells.iter().all(|cell| cell.x.number().is_some()) {
            self.cells.sort_by(|a, b| {
                a.x.number()
                    .unwrap_or(0.0)
                    .total_cmp(&b.x.number().unwrap_or(0.0))
            });
            self.places = (self.cells.iter().enumerate())
                .map(|(at, it)| (it.x.to_string(), at))
                .collect();
        }
    }

    pub fn cell(&self, x: &X) -> Option<&Cell<'a>> {
        self.places
            .get(&x.to_string())
            .map(|place| &self.cells[*place])
    }

    pub fn first(&self) -> &'a Series {
        self.repeats[0]
    }

    /// Native JSON need not state one.
    pub fn metric(&self) -> &str {
        self.first()
            .labels
            .get(labels::METRIC)
            .unwrap_or(&self.subject)
    }

    pub fn name(&self) -> String {
        match self.first().labels.get(labels::METRIC) {
            Some(metric) if *metric != self.subject => {
                [&*self.subject, metric].join(labels::NAME_SEPARATOR)
            }
            _ => self.subject.clone(),
        }
    }

    pub fn kind(&self) -> Kind<'a> {
        let first = self.first();
        let metric = first.labels.get(labels::METRIC).map_or("", String::as_str);
        let x_name = first.x_name.as_deref().unwrap_or_default().to_lowercase();
        (metric, Unit::of(&first.unit).base, x_name, self.better)
    }
}
