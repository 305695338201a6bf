//! Every point of a comparison of series as a row, for spreadsheets and pandas.

use crate::{
    analysis::benchmarks::{PointPair, SeriesComparison, SeriesPair},
    report::{csv::spreadsheet_text, loop_columns::column},
};
use polars::prelude::{DataFrame, ParquetWriter};

const MEAN: &str = "geometric mean";

fn points(comparison: &SeriesComparison) -> Vec<(&SeriesPair, &PointPair)> {
    let each = comparison
        .pairs
        .iter()
        .flat_map(|pair| pair.points.iter().map(move |it| (pair, it)));
    each.collect()
}

/// Each pair has a row for its mean before its points. What was not judged has rows at the end.
pub fn csv(comparison: &SeriesComparison) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = [
        "side",
        "series",
        "unit",
        "x",
        "baseline",
        "value",
        "speedup",
        "speedup_low",
        "speedup_high",
        "verdict",
        "reason",
    ];
    writer.write_record(header)?;
    for pair in &comparison.pairs {
        let points = pair.points.iter().map(|it| {
            let x =
                it.x.number()
                    .map_or_else(|| spreadsheet_text(&it.x.to_string()), |x| x.to_string());
            (x, [it.baseline, it.value], &it.judgement)
        });
        for (x, [baseline, value], judged) in [(MEAN.into(), [None; 2], &pair.overall)]
            .into_iter()
            .chain(points)
        {
            let names = [&pair.side, &pair.title, &pair.unit].map(|it| spreadsheet_text(it));
            let figures = [
                baseline,
                value,
                judged.speedup,
                judged.speedup_low,
                judged.speedup_high,
            ];
            let figures = figures.map(|it| it.map(|it| it.to_string()).unwrap_or_default());
            let words = [
                judged.verdict.to_string(),
                spreadsheet_text(judged.reason.as_deref().unwrap_or_default()),
            ];
            writer.write_record(names.into_iter().chain([x]).chain(figures).chain(words))?;
        }
    }
    for sentence in &comparison.unjudged {
        let blanks = std::iter::repeat_n(String::new(), header.len() - 1);
        writer.write_record(blanks.chain([spreadsheet_text(sentence)]))?;
    }
    Ok(writer.into_inner()?)
}

pub fn parquet(comparison: &SeriesComparison) -> anyhow::Result<Vec<u8>> {
    let rows = points(comparison);
    let columns = vec![
        column("side", &rows, |(pair, _)| pair.side.as_str()),
        column("series", &rows, |(pair, _)| pair.title.as_str()),
        column("unit", &rows, |(pair, _)| pair.unit.as_str()),
        column("x", &rows, |(_, it)| it.x.to_string()),
        column("x_number", &rows, |(_, it)| it.x.number()),
        column("baseline", &rows, |(_, it)| it.baseline),
        column("value", &rows, |(_, it)| it.value),
        column("speedup", &rows, |(_, it)| it.judgement.speedup),
        column("speedup_low", &rows, |(_, it)| it.judgement.speedup_low),
        column("speedup_high", &rows, |(_, it)| it.judgement.speedup_high),
        column("verdict", &rows, |(_, it)| it.judgement.verdict.to_string()),
        column("reason_kind", &rows, |(_, it)| {
            it.judgement.reason_kind.map(|kind| kind.to_string())
        }),
    ];
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut DataFrame::new(rows.len(), columns)?)?;
    Ok(bytes)
}
