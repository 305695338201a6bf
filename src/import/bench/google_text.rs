//! Google Benchmark's console output and CSV, as the entries that its JSON would hold.

use super::{
    google::{self, Entry},
    log,
    results::Results,
};
use crate::{
    import::{
        Format, ImportError, Source,
        limits::Limit,
        patterns::patterns,
        table::{self, Header, Table},
    },
    model::{
        Document,
        timing::significant,
        units::{SECONDS, Unit},
    },
};
use serde_json::{Map, Value};

pub const CONSOLE: Format = Format {
    name: "Google Benchmark's console output",
    recognise: |source| HEADER.is_match(source.text) && !(google::FORMAT.recognise)(source),
    parse: console,
};
pub const CSV: Format = Format {
    name: "Google Benchmark CSV",
    recognise: |source| table::has_header(source, is_csv_header),
    parse: csv,
};
const TIMES: [&str; 2] = ["real_time", "cpu_time"];
const TEXTS: [&str; 4] = ["name", "time_unit", "label", "error_message"];

patterns! {
    HEADER = r"(?m)^[ \t]*Benchmark +Time +CPU +Iterations";
    ROW = r"^(\S.*?) +([0-9.e+]+) (ns|us|ms|s) +([0-9.e+]+) (?:ns|us|ms|s) +[0-9]+( .*)?$";
    NO_RESULT = r"^(\S.*?) +(ERROR OCCURRED|SKIPPED): '(.*)'";
    /// The rows of a fitted complexity, and of a coefficient of variation.
    SUMMARY = r"_(?:BigO|RMS|cv) ";
    STARTS_LIKE_A_ROW = r"^\S+ +[0-9.e+]+ (?:ns|us|ms|s)\b";
}

fn is_csv_header(header: &Header) -> bool {
    ["name", "iterations", "real_time", "cpu_time", "time_unit"]
        .iter()
        .all(|it| header.has(&[it]))
}

fn console(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut entries = Vec::new();
    let mut first_counter = None;
    let below_header = log::lines(source).skip_while(|(_, line)| !HEADER.is_match(line));
    for (line, text) in below_header {
        let mut fields = Map::new();
        let mut set = |key: &str, value: Value| fields.insert(key.to_owned(), value);
        if let Some(row) = ROW.captures(text) {
            set("name", row[1].into());
            set("time_unit", row[3].into());
            set(TIMES[0], log::number(&row[2]).into());
            set(TIMES[1], log::number(&row[4]).into());
            first_counter = first_counter.or(row.get(5).map(|_| line));
        } else if let Some(row) = NO_RESULT.captures(text) {
            set("name", row[1].into());
            set(
                if &row[2] == "SKIPPED" {
                    "skipped"
                } else {
                    "error_occurred"
                },
                true.into(),
            );
            set("error_message", row[3].into());
            for key in TIMES {
                set(key, Value::Null);
            }
        } else {
            if STARTS_LIKE_A_ROW.is_match(text) && !SUMMARY.is_match(text) {
                results.warn(
                    source,
                    line,
                    "this row is cut off or garbled, and was left out.",
                );
            }
            continue;
        }
        Limit::Points.check(source.path, entries.len())?;
        entries.push(Entry { line, fields });
    }
    if let Some(line) = first_counter {
        let why = "counters are not read from the console, where G may mean 1024³; use JSON.";
        results.warn(source, line, why);
    }
    finish(source, entries, results)
}

fn csv(source: &Source) -> Result<Document, ImportError> {
    let table = Table::read(source, is_csv_header)?;
    let key = |name: &String| name.to_lowercase().replace(' ', "_");
    let keys = Vec::from_iter(table.names.iter().map(key));
    let mut entries = Vec::new();
    for row in table.rows() {
        let mut fields = Map::from_iter(TIMES.map(|key| (key.to_owned(), Value::Null)));
        for (column, key) in keys.iter().enumerate().filter(|(_, key)| !key.is_empty()) {
            let Some(text) = row.text(Some(column)) else {
                continue;
            };
            let value = match key.as_str() {
                "error_occurred" => text.eq_ignore_ascii_case("true").into(),
                key if TEXTS.contains(&key) => text.into(),
                _ => crate::import::cells::figure(row, column)?.into(),
            };
            fields.insert(key.clone(), value);
        }
        Limit::JsonFields.check(source.path, entries.len() * fields.len())?;
        entries.push(Entry {
            line: row.line,
            fields,
        });
    }
    finish(source, entries, Results::default())
}

/// All times get the unit of the first.
fn finish(
    source: &Source,
    mut entries: Vec<Entry>,
    mut results: Results,
) -> Result<Document, ImportError> {
    // A fitted complexity has its own term in place of a unit.
    let is_fit = |name: &str| name.ends_with("_BigO") || name.ends_with("_RMS");
    entries.retain(|entry| !entry.text("name").is_some_and(is_fit));
    let unit_of = |entry: &Entry| entry.text("time_unit").map(str::to_owned);
    let common = entries.iter().find_map(unit_of).unwrap_or("ns".into());
    for entry in &mut entries {
        let own = unit_of(entry).unwrap_or(common.clone());
        if Unit::of(&own).base != SECONDS {
            return Err(source.error_at(entry.line, "its time_unit is no unit of time"));
        }
        let factor = Unit::of(&own).factor / Unit::of(&common).factor;
        for key in TIMES {
            let time = entry.fields[key]
                .as_f64()
                .map(|it| significant(it * factor, 12));
            entry.fields.insert(key.into(), time.into());
        }
        entry
            .fields
            .insert("time_unit".into(), common.as_str().into());
    }
    google::record(source, &entries, &mut results);
    results.finish(source, "Google Benchmark")
}
