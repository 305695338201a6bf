//! Every assembly loop of a comparison as one Parquet table, for pandas and polars.

use crate::{
    analysis::{Cell, ComparedRun, Comparison, Row},
    model::Loop,
};
use polars::prelude::{Column, DataFrame, ParquetWriter};
use std::collections::BTreeSet;

struct Entry<'a> {
    row: &'a Row<'a>,
    run: &'a ComparedRun,
    cell: &'a Cell<'a>,
    asm: &'a Loop,
}

pub fn render(comparison: &Comparison) -> anyhow::Result<Vec<u8>> {
    let cells = comparison.rows.iter().flat_map(|row| {
        comparison
            .runs
            .iter()
            .zip(&row.cells)
            .map(move |(run, cell)| (row, run, cell))
    });
    let entries: Vec<Entry> = cells
        .flat_map(|(row, run, cell)| {
            cell.loops.iter().map(move |asm| Entry {
                row,
                run,
                cell,
                asm,
            })
        })
        .collect();
    macro_rules! column {
        ($name:expr, |$entry:ident| $value:expr) => {
            Column::new(
                $name.into(),
                entries.iter().map(|$entry| $value).collect::<Vec<_>>(),
            )
        };
    }
    let mut columns = vec![
        column!("run_id", |it| it.run.id.0),
        column!("run", |it| it.run.name.as_str()),
        column!("source_loop", |it| it.row.key.as_str()),
        column!("asm_id", |it| it.asm.asm_id.as_deref()),
        column!("file", |it| it.asm.file.as_deref()),
        column!("line", |it| it.asm.line),
        column!("function", |it| it.asm.function.as_deref()),
        column!("module", |it| it.asm.module.as_deref()),
        column!("level", |it| it
            .asm
            .level
            .map(|level| level.name().replace(' ', "_"))),
        column!("max_time_s", |it| it.asm.max_time_s),
        column!("wall_time_s", |it| it.asm.wall_time_s),
        column!("coverage_pct", |it| it.asm.coverage_pct),
        column!("vec_ratio_pct", |it| it.asm.vector_metrics().0),
        column!("vec_len_use_pct", |it| it.asm.vector_metrics().1),
        column!("gflops", |it| it.asm.gflops),
        column!("gflops_derived", |it| it.asm.gflops_derived),
        column!("suspect", |it| it.asm.suspect.as_deref()),
        column!("source_loop_speedup", |it| it.cell.judgement.speedup),
        column!("source_loop_verdict", |it| it
            .cell
            .judgement
            .verdict
            .to_string()),
    ];
    let keys: BTreeSet<&String> = comparison
        .runs
        .iter()
        .flat_map(|run| run.labels.keys())
        .collect();
    columns.extend(keys.into_iter().map(|key| {
        column!(format!("label_{key}"), |it| it
            .run
            .labels
            .get(key)
            .map(String::as_str))
    }));
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut DataFrame::new(entries.len(), columns)?)?;
    Ok(bytes)
}
