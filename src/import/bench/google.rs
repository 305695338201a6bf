//! Google Benchmark's JSON. Entries are read one by one, so that a cut-off file gives those that
//! are whole.

use super::results::{Metric, Results, Subject};
use crate::{
    import::{
        Format, ImportError, Source,
        error::quoted,
        limits::{Limit, Tally},
        patterns::patterns,
    },
    model::{Better, Document},
};
use serde_json::{Deserializer, Map, Value};
use std::collections::HashSet;

pub const FORMAT: Format = Format {
    name: "Google Benchmark JSON",
    recognise,
    parse,
};
const X_NAME: &str = "benchmark";
/// A longer entry counts as garbled, since parsing it could take a hundred times its size.
const LONGEST_ENTRY: usize = 1 << 20;
/// The numbers of an entry that are neither times nor counters.
const BOOKKEEPING: [&str; 6] = [
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
];

patterns! {
    START = r#"(?m)^[ \t]*\{\s*"(?:context|benchmarks)"\s*:"#;
    LIST = r#""benchmarks"\s*:\s*\["#;
    TIME = r#""cpu_time"\s*:"#;
    /// The library writes these bare, which JSON forbids.
    NOT_FINITE = r#"": *-?(?:NaN|Infinity|nan|inf)"#;
}

fn recognise(source: &Source) -> bool {
    START.is_match(source.text) && LIST.is_match(source.text) && TIME.is_match(source.text)
}

pub struct Entry {
    pub line: usize,
    pub fields: Map<String, Value>,
}

struct List {
    entries: Vec<Entry>,
    is_whole: bool,
}

/// What an entry measures.
struct Identity<'a> {
    benchmark: &'a str,
    /// `mean`, `stddev` and so on, if the entry sums up repetitions.
    aggregate: Option<&'a str>,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let text = NOT_FINITE.replace_all(source.text, "\":null");
    let starts: Vec<usize> = LIST
        .find_iter(&text)
        .map(|list| list.end())
        .chain([text.len()])
        .collect();
    let mut line = 1 + text[..starts[0]].matches('\n').count();
    for list in starts.windows(2).map(|ends| &text[ends[0]..ends[1]]) {
        let List { entries, is_whole } = read_list(source, list, line)?;
        if !is_whole {
            let why = "the list that starts here is cut off or garbled; only its whole entries \
                       were read.";
            results.warn(source, line, why);
        }
        record(source, &entries, &mut results);
        results.check_limits(source)?;
        line += list.matches('\n').count();
    }
    results.finish(source, "Google Benchmark")
}

/// The entries up to the list's end, past anything that the program printed between them.
fn read_list(source: &Source, mut rest: &str, mut line: usize) -> Result<List, ImportError> {
    let mut list = List {
        entries: Vec::new(),
        is_whole: true,
    };
    let mut tally = Tally::default();
    while !rest.trim_start().starts_with(']') {
        let Some(start) = rest.find('{') else {
            list.is_whole &= rest.lines().any(|line| line.trim() == "]");
            break;
        };
        line += rest[..start].matches('\n').count();
        let text = &rest[start..rest.floor_char_boundary(start + LONGEST_ENTRY)];
        let mut objects = Deserializer::from_str(text).into_iter::<Map<String, Value>>();
        let length = match objects.next() {
            Some(Ok(mut fields)) => {
                fields.retain(|_, value| !value.is_array() && !value.is_object());
                tally.add(Limit::Points, 1);
                tally.add(Limit::JsonFields, fields.len());
                tally.check(source.path)?;
                list.entries.push(Entry { line, fields });
                objects.byte_offset()
            }
            Some(Err(error)) => {
                list.is_whole = false;
                offset_of(&error, text).max(1)
            }
            None => unreachable!("the text starts with a brace"),
        };
        line += text[..length].matches('\n').count();
        rest = &rest[start + length..];
    }
    Ok(list)
}

/// Where reading failed, which may be where the next entry starts.
fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let lines_before: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    text.floor_char_boundary(lines_before + error.column().saturating_sub(1))
}

pub fn record(source: &Source, entries: &[Entry], results: &mut Results) {
    let names: HashSet<&str> = entries
        .iter()
        .filter_map(|entry| entry.text("name"))
        .collect();
    let named = || {
        entries
            .iter()
            .filter_map(|entry| Some((entry, entry.identity(&names)?)))
    };
    let repeated: HashSet<&str> = named()
        .filter(|(_, identity)| identity.aggregate.is_none())
        .map(|(_, identity)| identity.benchmark)
        .collect();
    for (
        entry,
        Identity {
            benchmark,
            aggregate,
        },
    ) in named()
    {
        // Averages stand in only for repetitions that the file leaves out.
        let mut subject = match aggregate {
            None => Subject::named(source.stem()),
            Some(kind @ ("mean" | "median")) if !repeated.contains(benchmark) => {
                let mut subject = Subject::named(&format!("{} ({kind})", source.stem()));
                subject.label("aggregate", kind);
                subject
            }
            Some(_) => continue,
        };
        subject.detail("unit", entry.time_unit());
        entry.record(source, &subject, benchmark, results);
    }
}

impl Entry {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    /// The oldest versions state none, and mean nanoseconds.
    fn time_unit(&self) -> &str {
        self.text("time_unit").unwrap_or("ns")
    }

    fn is_set(&self, key: &str) -> bool {
        self.fields.get(key) == Some(&Value::Bool(true))
    }

    fn identity(&self, names: &HashSet<&str>) -> Option<Identity<'_>> {
        let name = self.text("name")?;
        let suffixed = name.rsplit_once('_');
        // Old files have only suffixes, which a benchmark's own name could also end in.
        let has_aggregates = |base: &str| {
            ["stddev", "BigO"]
                .iter()
                .any(|kind| names.contains(&*format!("{base}_{kind}")))
        };
        let is_aggregate = match self.text("run_type") {
            Some(run_type) => run_type == "aggregate",
            None => suffixed.is_some_and(|(base, _)| has_aggregates(base)),
        };
        if !is_aggregate {
            return Some(Identity {
                benchmark: name,
                aggregate: None,
            });
        }
        let (base, suffix) = suffixed?;
        Some(Identity {
            benchmark: self.text("run_name").unwrap_or(base),
            aggregate: Some(self.text("aggregate_name").unwrap_or(suffix)),
        })
    }

    fn record(&self, source: &Source, subject: &Subject, name: &str, results: &mut Results) {
        let repeat = results.repeat(subject, name);
        let has_no_result = self.is_set("error_occurred") || self.is_set("skipped");
        if self.is_set("error_occurred") {
            let message = quoted(self.text("error_message").unwrap_or_default());
            results.warn(
                source,
                self.line,
                &format!("{} failed: {message}", quoted(name)),
            );
        }
        let times = [("real_time", "Real time"), ("cpu_time", "CPU time")];
        for (key, metric) in times
            .into_iter()
            .filter(|(key, _)| self.fields.contains_key(*key))
        {
            let value = self.fields[key]
                .as_f64()
                .filter(|_| !has_no_result)
                .unwrap_or(f64::NAN);
            results.add(
                repeat,
                Metric::new(metric, self.time_unit(), X_NAME),
                name,
                value,
                None,
            );
        }
        let is_counter =
            |key: &str| !BOOKKEEPING.contains(&key) && times.iter().all(|(time, _)| *time != key);
        for (key, value) in &self.fields {
            if !has_no_result && is_counter(key) && (value.is_number() || value.is_null()) {
                results.add(
                    repeat,
                    counter(key),
                    name,
                    value.as_f64().unwrap_or(f64::NAN),
                    None,
                );
            }
        }
    }
}

fn counter(key: &str) -> Metric<'_> {
    match key {
        "bytes_per_second" => Metric::new("Bytes processed", key, X_NAME),
        "items_per_second" => {
            Metric::new("Items processed", "items/s", X_NAME).better(Better::Higher)
        }
        _ => Metric::new(key, "", X_NAME),
    }
}
