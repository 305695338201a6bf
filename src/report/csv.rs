//! A comparison for spreadsheets: a row for each source loop, four columns for each run.

use crate::analysis::{Comparison, Finding, View};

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
    let text = |value: &Option<String>| spreadsheet_text(value.as_deref().unwrap_or_default());
    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    let findings = |fits: &dyn Fn(&Finding) -> bool| {
        let texts: Vec<&str> = comparison
            .findings
            .iter()
            .filter(|finding| fits(finding))
            .map(|finding| finding.text.as_str())
            .collect();
        spreadsheet_text(&texts.join(" "))
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let per_run = order.iter().flat_map(|run| {
        let title = &comparison.runs[*run].title;
        [view.metric.field(), "speedup", "verdict", "reason"]
            .map(|field| spreadsheet_text(&format!("{title} {field}")))
    });
    writer.write_record(
        ["file", "line", "function"]
            .map(String::from)
            .into_iter()
            .chain(per_run)
            .chain(["findings".into()]),
    )?;
    for row in &comparison.rows {
        let per_run = order.iter().map(|run| &row.cells[*run]).flat_map(|cell| {
            let judged = &cell.judgement;
            [
                number(view.metric.of(cell)),
                number(judged.speedup),
                judged.verdict.to_string(),
                text(&judged.reason),
            ]
        });
        let place = [
            text(&row.file),
            number(row.line.map(f64::from)),
            text(&row.function),
        ];
        writer.write_record(
            place
                .into_iter()
                .chain(per_run)
                .chain([findings(&|finding| finding.rows.contains(&row.key))]),
        )?;
    }
    // What concerns no loop stands in a last row of its own.
    let general = findings(&|finding| finding.rows.is_empty());
    if !general.is_empty() && view.filter.is_empty() {
        writer
            .write_record(std::iter::repeat_n("", 3 + 4 * order.len()).chain([general.as_str()]))?;
    }
    Ok(writer.into_inner()?)
}
