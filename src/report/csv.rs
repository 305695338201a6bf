//! A comparison for spreadsheets: a row for each source loop and one for the total, with four columns for each run.

use super::FRAGMENT_NOTE;
use crate::{
    analysis::{Clock, Comparison, View},
    model::metric::Metric,
};
use std::collections::HashMap;

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. A
/// terminal obeys escape characters, so those become spaces.
pub fn spreadsheet_text(text: &str) -> String {
    let text = text.replace(
        |it: char| it.is_control() && !matches!(it, '\t' | '\r' | '\n'),
        " ",
    );
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text }
}

pub fn number(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn render(comparison: &Comparison, view: &View) -> anyhow::Result<Vec<u8>> {
    let order = view.column_order(&comparison.runs);
    let text = |value: Option<&str>| spreadsheet_text(value.unwrap_or_default());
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
    header.extend(["findings", "kind"].map(String::from));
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
        record.push(if row.outer { "outer loop" } else { "loop" }.into());
        writer.write_record(record)?;
    }
    let mut total = vec![String::new(); 3];
    for run in order.iter().map(|run| &comparison.runs[*run]) {
        let judged = &run.judgement;
        // Each run's time is by the clock that judged it, or for the baseline, the others.
        let clock = run
            .judged_by
            .or_else(|| comparison.runs.iter().find_map(|it| it.judged_by));
        let mut clocks = clock
            .into_iter()
            .chain([Clock::WallTime, Clock::ProfiledTime]);
        let time_s = clocks.find_map(|clock| run.time(clock).even_if_fragment());
        total.extend([
            number(time_s.filter(|_| view.metric == Metric::TIME)),
            number(judged.speedup),
            judged.verdict.to_string(),
            text(judged.reason.as_deref()),
        ]);
    }
    total.extend([findings_on("").unwrap_or_default(), "total".into()]);
    writer.write_record(total)?;
    Ok(writer.into_inner()?)
}
