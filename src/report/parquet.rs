//! Every assembly loop of a comparison as one Parquet table, for pandas and polars.

use super::loop_columns::{self, column};
use crate::{
    analysis::{Cell, ComparedRun, Comparison, Row, TooLarge},
    model::Loop,
};
use polars::prelude::{DataFrame, ParquetWriter};
use std::collections::BTreeSet;

/// Each label is a column, with a cell for each loop.
const MOST_LABEL_CELLS: usize = 30_000_000;

struct Entry<'a> {
    row: &'a Row<'a>,
    run: &'a ComparedRun,
    cell: &'a Cell<'a>,
    asm: &'a Loop,
}

pub fn render(comparison: &Comparison) -> anyhow::Result<Vec<u8>> {
    let mut entries = Vec::new();
    for row in &comparison.rows {
        for (run, cell) in row.cells.listed() {
            let run = &comparison.runs[run];
            entries.extend(cell.loops.iter().map(|asm| Entry {
                row,
                run,
                cell,
                asm,
            }));
        }
    }
    let loops: Vec<&Loop> = entries.iter().map(|entry| entry.asm).collect();
    let mut columns = vec![
        column("run_id", &entries, |it| it.run.id.0),
        column("run", &entries, |it| it.run.name.as_str()),
        column("source_loop", &entries, |it| it.row.key.as_str()),
    ];
    columns.extend(loop_columns::of(&loops));
    columns.extend([
        column("source_loop_speedup", &entries, |it| {
            it.cell.judgement.speedup
        }),
        column("source_loop_verdict", &entries, |it| {
            it.cell.judgement.verdict.to_string()
        }),
        column("source_loop_reason_kind", &entries, |it| {
            it.cell.judgement.reason_kind.map(|kind| kind.to_string())
        }),
        column("source_loop_fragment", &entries, |it| it.cell.is_fragment()),
    ]);
    let keys: BTreeSet<&String> = comparison
        .runs
        .iter()
        .flat_map(|run| run.labels.keys())
        .collect();
    if keys.len() * entries.len() > MOST_LABEL_CELLS {
        let limit =
            format!("the limit is {MOST_LABEL_CELLS} loops × labels in Parquet; choose fewer runs");
        return Err(TooLarge(limit).into());
    }
    for key in keys {
        columns.push(column(&format!("label_{key}"), &entries, |it| {
            it.run.labels.get(key).map(String::as_str)
        }));
    }
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut DataFrame::new(entries.len(), columns)?)?;
    Ok(bytes)
}
