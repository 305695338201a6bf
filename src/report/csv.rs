//! A comparison for spreadsheets: a row for each source loop, four columns for each run.

use super::FRAGMENT_NOTE;
use crate::analysis::{Comparison, View};
use std::collections::HashMap;

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
pub fn spreadsheet_text(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

pub fn render(comparison: &Comparison, view: &View) -> anyhow::Result<Vec<u8>> {
    let order = view.column_order(&comparison.runs);
    let text = |value: Option<&str>| spreadsheet_text(value.unwrap_or_default());
    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    // Those that concern no loop stand under the empty key.
    let mut findings: HashMap<&str, Vec<&str>> = HashMap::new();
    for finding in &comparison.findings {
        for key in finding
            .rows
            .iter()
            .map(String::as_str)
            .chain(finding.rows.is_empty().then_some(""))
        {
            findings.entry(key).or_default().push(&finding.text);
        }
    }
    let findings_on = |key: &str| {
        findings
            .get(key)
            .map(|texts| spreadsheet_text(&texts.join(" ")))
    };

    let mut header = Vec::from(["file", "line", "function"].map(String::from));
    for run in &order {
        let title = &comparison.runs[*run].title;
        let fields = [view.metric.field, "speedup", "verdict", "reason"];
        header.extend(fields.map(|field| spreadsheet_text(&format!("{title} {field}"))));
    }
    header.push("findings".into());
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&header)?;
    for row in &comparison.rows {
        let mut record = vec![
            text(row.file),
            number(row.line.map(f64::from)),
            text(row.function),
        ];
        for cell in order.iter().map(|run| &row.cells[*run]) {
            let judged = &cell.judgement;
            let reason = judged
                .reason
                .as_deref()
                .or(cell.is_fragment().then_some(FRAGMENT_NOTE));
            let figure = cell.figure(view.metric).even_if_fragment();
            record.extend([
                number(figure),
                number(judged.speedup),
                judged.verdict.to_string(),
                text(reason),
            ]);
        }
        record.push(findings_on(&row.key).unwrap_or_default());
        writer.write_record(record)?;
    }
    if let Some(general) = findings_on("").filter(|_| view.filter.is_empty()) {
        writer.write_record(std::iter::repeat_n("", header.len() - 1).chain([general.as_str()]))?;
    }
    Ok(writer.into_inner()?)
}
