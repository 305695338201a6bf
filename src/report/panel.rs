//! A panel of benchmark series for spreadsheets: a row for each x, a column for each series.

use super::csv::spreadsheet_text;
use crate::{
    analysis::series::{Mark, Panel},
    model::X,
};

/// `ratio` adds one column divided by another.
/// A suspect figure is kept, and named in the last column.
pub fn panel_csv(panel: &Panel, ratio: Option<(usize, usize)>) -> anyhow::Result<Vec<u8>> {
    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    let title = |column: usize| &panel.lines[column].title;
    let unit = if panel.unit.is_empty() {
        String::new()
    } else {
        format!(" ({})", panel.unit)
    };
    let mut header = vec![panel.x_name.to_owned()];
    header.extend((0..panel.lines.len()).map(|column| format!("{}{unit}", title(column))));
    header.extend(ratio.map(|(above, below)| format!("{} / {}", title(above), title(below))));
    header.push("suspect".into());
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header.iter().map(|name| spreadsheet_text(name)))?;
    for (x, marks) in panel.rows() {
        let trusted = |column: usize| {
            marks[column]
                .and_then(Mark::trusted)
                .filter(|value| *value > 0.0)
        };
        let doubts = marks
            .iter()
            .enumerate()
            .filter_map(|(column, mark)| Some(format!("{}: {}", title(column), (*mark)?.suspect?)));
        let mut record = vec![if let X::Text(text) = x {
            spreadsheet_text(text)
        } else {
            x.to_string()
        }];
        record.extend(
            marks
                .iter()
                .map(|mark| number(mark.and_then(|mark| mark.value))),
        );
        record.extend(
            ratio.map(|(above, below)| {
                number(trusted(above).zip(trusted(below)).map(|(a, b)| a / b))
            }),
        );
        record.push(spreadsheet_text(&doubts.collect::<Vec<_>>().join(" ")));
        writer.write_record(record)?;
    }
    Ok(writer.into_inner()?)
}
