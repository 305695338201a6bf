//! A comparison of benchmark series, in each of the formats.

mod html;
mod tables;

pub use html::{Answer, PairTable};

use super::{Format, markdown, terminal};
use crate::{
    analysis::benchmarks::{PointPair, SeriesComparison, SeriesPair},
    model::figures::{printable, three_digits, times},
};

pub fn render(
    comparison: &SeriesComparison,
    format: Format,
    note: &str,
) -> anyhow::Result<Vec<u8>> {
    Ok(match format {
        Format::Table => for_terminal(comparison).into_bytes(),
        Format::Md => as_markdown(comparison).into_bytes(),
        Format::Json => serde_json::to_vec(comparison)?,
        Format::Csv => tables::csv(comparison)?,
        Format::Parquet => tables::parquet(comparison)?,
        Format::Html => html::file(comparison, note)?.into_bytes(),
    })
}

fn for_terminal(comparison: &SeriesComparison) -> String {
    let lines =
        |texts: &[String]| String::from_iter(texts.iter().map(|text| printable(text) + "\n"));
    let table = |pair: &SeriesPair| {
        let (header, rows) = texts(pair, &comparison.baseline);
        format!(
            "{}\n{}",
            printable(&heading(pair)),
            terminal::table(&header, &rows)
        )
    };
    joined(
        lines(&comparison.findings),
        comparison.pairs.iter().map(table),
        lines(&unjudged(comparison)),
    )
}

fn as_markdown(comparison: &SeriesComparison) -> String {
    let table = |pair: &SeriesPair| {
        let (header, rows) = texts(pair, &comparison.baseline);
        format!(
            "**{}**\n\n{}",
            markdown::escaped(&heading(pair)),
            markdown::table(&header, &rows)
        )
    };
    let notes = markdown::bullets(&unjudged(comparison));
    joined(
        markdown::bullets(&comparison.findings),
        comparison.pairs.iter().map(table),
        notes,
    )
}

fn joined(findings: String, tables: impl Iterator<Item = String>, notes: String) -> String {
    let parts = [findings].into_iter().chain(tables).chain([notes]);
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n")
}

fn unjudged(comparison: &SeriesComparison) -> Vec<String> {
    comparison
        .unjudged
        .iter()
        .map(|sentence| format!("Not judged: {sentence}"))
        .collect()
}

fn heading(pair: &SeriesPair) -> String {
    let unit = Some(pair.unit.as_str()).filter(|unit| !unit.is_empty());
    let asides = Vec::from_iter(
        unit.into_iter()
            .chain(pair.differences.iter().map(String::as_str)),
    );
    match asides.is_empty() {
        true => pair.title.clone(),
        false => format!("{} ({})", pair.title, asides.join("; ")),
    }
}

fn texts(pair: &SeriesPair, baseline: &str) -> (Vec<String>, Vec<Vec<String>>) {
    let header = [&pair.x_name, baseline, &pair.side, "speedup", "verdict"].map(str::to_owned);
    let row = |point: &PointPair| {
        let verdict = match point
            .judgement
            .reason
            .as_deref()
            .filter(|_| !point.is_judged())
        {
            Some(reason) => format!("{}: {reason}", point.judgement.summary()),
            None => point.judgement.summary(),
        };
        vec![
            point.x.to_string(),
            figure(point.baseline),
            figure(point.value),
            interval(point),
            verdict,
        ]
    };
    (header.to_vec(), pair.points.iter().map(row).collect())
}

fn figure(value: Option<f64>) -> String {
    value.map_or("–".into(), three_digits)
}

fn interval(point: &PointPair) -> String {
    let bounds = point
        .judgement
        .speedup_low
        .zip(point.judgement.speedup_high);
    bounds.map_or("–".into(), |(low, high)| {
        format!("{} to {}", times(low), times(high))
    })
}
