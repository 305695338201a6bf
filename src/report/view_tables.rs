//! The tables of the grid and of scaling, for spreadsheets.

use super::csv::{number, spreadsheet_text};
use crate::analysis::{
    Comparison, Row,
    grid::Grid,
    scaling::{Point, Scaling},
};

/// A row for each place of the grid that has a run.
pub fn grid_csv(
    comparison: &Comparison,
    grid: &Grid,
    row: Option<&Row>,
) -> anyhow::Result<Vec<u8>> {
    let [down, across] = &grid.factors;
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = [
        down.key, across.key, "run", "of", "time_s", "speedup", "verdict", "reason",
    ];
    writer.write_record(header.map(spreadsheet_text))?;
    let subject = row.map_or("whole run".into(), Row::long_title);
    for (down, entries) in down.values.iter().zip(&grid.entries) {
        for (across, entry) in across.values.iter().zip(entries) {
            let Some(entry) = entry else { continue };
            let judged = comparison.judgement(row, entry.run);
            writer.write_record([
                spreadsheet_text(down),
                spreadsheet_text(across),
                spreadsheet_text(&comparison.runs[entry.run].title),
                spreadsheet_text(&subject),
                number(entry.time.even_if_fragment()),
                number(judged.speedup),
                judged.verdict.to_string(),
                spreadsheet_text(judged.reason.as_deref().unwrap_or_default()),
            ])?;
        }
    }
    Ok(writer.into_inner()?)
}

/// A row for each step of each curve, which has a title and a point for each step.
pub fn scaling_csv<'a>(
    comparison: &Comparison,
    scaling: &Scaling,
    curves: impl Iterator<Item = (&'a str, &'a [Point])>,
) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let workers = scaling.counting.name();
    writer.write_record([
        "of",
        workers,
        "run",
        "time_s",
        "speedup",
        "efficiency_pct",
        "verdict",
        "reason",
    ])?;
    for (title, points) in curves {
        for (
            step,
            Point {
                scaled, judgement, ..
            },
        ) in scaling.steps.iter().zip(points)
        {
            writer.write_record([
                spreadsheet_text(title),
                step.workers.to_string(),
                spreadsheet_text(&comparison.runs[step.run].title),
                number(scaled.map(|it| it.time_s)),
                number(scaled.map(|it| it.speedup)),
                number(scaled.map(|it| it.efficiency_pct)),
                judgement.verdict.to_string(),
                spreadsheet_text(judgement.reason.as_deref().unwrap_or_default()),
            ])?;
        }
    }
    Ok(writer.into_inner()?)
}
