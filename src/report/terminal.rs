//! A comparison for a terminal.

use super::text_table::TextTable;
use crate::{
    analysis::{Comparison, View},
    model::{
        figures::{printable, shortened},
        labels,
    },
};
use comfy_table::{Table, presets};

/// C++ names run to hundreds of characters.
const WIDEST_CELL: usize = 60;

pub fn render(comparison: &Comparison, view: &View) -> String {
    let texts = TextTable::of(comparison, view);
    let findings = comparison
        .findings
        .iter()
        .map(|finding| printable(&finding.text) + "\n")
        .collect();
    let conversions = comparison.runs.iter().filter_map(|run| {
        let cost = run.labels.get(labels::CONVERSION_COST)?;
        Some(format!(
            "{}: converting the matrix costs as much as {cost} calls, once.",
            run.title
        ))
    });
    let notes = texts
        .notes
        .iter()
        .cloned()
        .chain(conversions)
        .map(|note| printable(&note) + "\n")
        .collect();
    let parts: [String; 3] = [findings, table(&texts.header, &texts.rows), notes];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let cells = |line: &[String]| {
        line.iter()
            .map(|cell| shortened(&printable(cell), WIDEST_CELL))
            .collect::<Vec<_>>()
    };
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(cells(header))
        .add_rows(rows.iter().map(|row| cells(row)));
    table.trim_fmt() + "\n"
}
