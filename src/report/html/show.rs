//! Values as templates print them.

use crate::model::{
    Labels, Loop, figures,
    metric::{Metric, MetricUnit},
    rounded::Rounded,
};
use askama::{FastWritable, Values};
use std::fmt;

const NOTHING: &str = "–";
/// Longer values, like compiler command lines, are left to the run's own page.
const LONGEST_CHIP: usize = 32;

/// A value behind however many references a template has put on it.
pub trait Held<T> {
    fn get(&self) -> T;
}

macro_rules! held {
    ($($kind:ty),*) => {$(impl Held<$kind> for $kind {
        fn get(&self) -> Self {
            *self
        }
    })*};
}
held!(f64, Option<f64>, usize, u64);

impl<T, H: Held<T>> Held<T> for &H {
    fn get(&self) -> T {
        H::get(self)
    }
}

impl FastWritable for Rounded {
    fn write_into(&self, out: &mut dyn fmt::Write, _: &dyn Values) -> askama::Result<()> {
        Ok(self.write_to(out)?)
    }
}

fn nothing() -> String {
    NOTHING.into()
}

pub fn counted(count: impl Held<usize>, noun: &str) -> String {
    figures::counted(count.get(), noun)
}

pub fn seconds(value: impl Held<Option<f64>>, step: impl Held<f64>) -> String {
    value
        .get()
        .map_or_else(nothing, |value| figures::seconds(value, step.get()))
}

/// One assembly loop's figure, with its marks.
pub fn metric(metric: &Metric, asm: &Loop, step: impl Held<f64>) -> Rounded {
    if metric.unit == MetricUnit::PercentOfLoop {
        // Unlike a cell's weighted mean, it is exact.
        return percent(metric.of(asm));
    }
    let rounded = |value| metric.rounded(value, &[asm], step.get());
    metric.of(asm).map_or(Rounded::ABSENT, rounded)
}

pub fn bytes(size: impl Held<u64>) -> String {
    figures::bytes(size.get() as f64)
}

pub fn percent(value: impl Held<Option<f64>>) -> Rounded {
    let rounded = |value| Rounded::fixed(value, 2).unit("%");
    value.get().map_or(Rounded::ABSENT, rounded)
}

pub fn figure(value: impl Held<Option<f64>>) -> String {
    value.get().map_or_else(nothing, figures::three_digits)
}

/// As a file states it, where that is short.
pub fn stated(value: impl Held<f64>) -> String {
    let stated = crate::model::timing::significant(value.get(), 6).to_string();
    if stated.len() <= 9 {
        stated
    } else {
        figures::three_digits(value.get())
    }
}

pub fn times(ratio: impl Held<Option<f64>>) -> String {
    ratio.get().map_or_else(nothing, figures::times)
}

pub fn text(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or(NOTHING)
}

pub fn date(rfc_3339: &str) -> String {
    rfc_3339
        .parse::<jiff::Timestamp>()
        .map_or(rfc_3339.to_owned(), |time| {
            time.strftime("%Y-%m-%d %H:%M UTC").to_string()
        })
}

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first
        .chain(letters)
        .chain((!clause.ends_with('.')).then_some('.'))
        .collect()
}

pub fn short_labels(labels: &Labels) -> Vec<(&String, &String)> {
    labels
        .iter()
        .filter(|(_, value)| value.chars().count() <= LONGEST_CHIP)
        .collect()
}

pub fn label_lines(labels: &Labels) -> String {
    labels
        .iter()
        .map(|(key, value)| format!("{key}={}\n", value.replace(['\r', '\n'], " ")))
        .collect()
}

/// A bar's length in percent.
pub fn share(value: impl Held<Option<f64>>, full: impl Held<f64>) -> Rounded {
    let full = full.get();
    let value = value.get().filter(|_| full > 0.0);
    Rounded::fixed(value.map_or(0.0, |it| (it / full * 100.0).min(100.0)), 1)
}
