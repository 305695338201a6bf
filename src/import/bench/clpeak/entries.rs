//! clpeak's JSON and CSV of format 2: a flat list of readings.

use super::{Devices, Identity, Reading};
use crate::{
    import::{
        Format, ImportError, Source, cells,
        error::json_cause,
        number::lone_number,
        patterns::patterns,
        table::{self, Header, Table},
    },
    model::Document,
};

pub const JSON: Format = Format {
    name: "clpeak (JSON)",
    recognise: is_json,
    parse: parse_json,
};
pub const CSV: Format = Format {
    name: "clpeak (CSV)",
    recognise: is_csv,
    parse: parse_csv,
};

const COLUMNS: [&str; 8] = [
    "backend", "platform", "device", "test", "metric", "unit", "status", "value",
];

patterns! {
    LIST = r#""entries"\s*:\s*\["#;
    /// C++ streams print these bare, which JSON forbids.
    NOT_FINITE = r#""value"\s*:\s*-?(inf|nan(\(\w*\))?)"#;
}

#[derive(serde::Deserialize)]
struct Entry {
    backend: String,
    #[serde(default)]
    platform: String,
    device: String,
    test: String,
    display: Option<String>,
    metric: String,
    unit: String,
    #[serde(default)]
    status: String,
    value: Option<f64>,
}

impl Entry {
    fn add_to(&self, devices: &mut Devices) {
        if !["unsupported", "skipped"].contains(&self.status.as_str()) {
            let section = self
                .display
                .as_deref()
                .filter(|display| !display.is_empty())
                .unwrap_or(&self.test);
            let value = self.value.filter(|_| self.status != "error");
            let reading = Reading {
                section,
                label: &self.metric,
                unit: &self.unit,
                value,
            };
            devices.add(
                &Identity::new(&self.backend, &self.platform, &self.device),
                reading,
            );
        }
    }
}

fn is_json(source: &Source) -> bool {
    source.text.trim_start().starts_with('{') && source.text.contains("\"clpeak_version\"")
}

/// Entry by entry, so that a file that is cut off gives what it holds.
fn parse_json(source: &Source) -> Result<Document, ImportError> {
    let text = NOT_FINITE.replace_all(source.text, r#""value":null"#);
    if !LIST.is_match(&text) {
        return Err(source.error(
            "this JSON of clpeak has no \"entries\": only format 2 is read; upload the console \
             output",
        ));
    }
    let mut devices = Devices::default();
    for mut rest in LIST.split(&text).skip(1) {
        devices.close();
        while !rest.trim_start().starts_with(']') {
            let mut entries = serde_json::Deserializer::from_str(rest).into_iter::<Entry>();
            match entries.next() {
                Some(Ok(entry)) => entry.add_to(&mut devices),
                Some(Err(error)) if !error.is_eof() => {
                    let before = &text[..rest.as_ptr().addr() - text.as_ptr().addr()];
                    let line = before.matches('\n').count() + error.line();
                    return Err(source.error_at(line, json_cause(&error)));
                }
                _ => {
                    devices.warn(cut_off(source));
                    break;
                }
            }
            rest = rest[entries.byte_offset()..]
                .trim_start()
                .trim_start_matches(',');
        }
    }
    devices.into_document(source.path)
}

fn cut_off(source: &Source) -> String {
    format!(
        "{}: the file is cut off; the readings before the cut were read.",
        source.path
    )
}

fn is_header(header: &Header) -> bool {
    header.has(&["format_version"]) && COLUMNS.iter().all(|name| header.has(&[name]))
}

fn is_csv(source: &Source) -> bool {
    table::has_header(source, is_header)
}

fn parse_csv(source: &Source) -> Result<Document, ImportError> {
    let mut devices = Devices::default();
    let (text, _) = cells::split_unfinished_line(source.text);
    let finished = Source { text, ..*source };
    // `reason` follows the value, so a row that has all its cells has its whole figure.
    let table = Table::read(source, is_header).or_else(|error| {
        if error.too_large {
            return Err(error);
        }
        devices.warn(cut_off(source));
        Table::read(&finished, is_header).map_err(|_| error)
    })?;
    let [backend, platform, device, test, metric, unit, status, value] =
        COLUMNS.map(|name| table.header.column(&[name]));
    let display = table.header.column(&["display"]);
    let version = table.header.column(&["format_version"]);
    // A spreadsheet's total states no version.
    for row in table
        .rows()
        .filter(|row| row.text(version).and_then(lone_number).is_some())
    {
        let text = |column| row.text(column).unwrap_or_default().to_owned();
        let entry = Entry {
            backend: text(backend),
            platform: text(platform),
            device: text(device),
            test: text(test),
            display: Some(text(display)),
            metric: text(metric),
            unit: text(unit),
            status: text(status),
            value: value.map_or(Ok(None), |column| cells::figure(row, column))?,
        };
        entry.add_to(&mut devices);
    }
    devices.into_document(source.path)
}
