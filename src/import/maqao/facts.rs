//! A run's totals and set-up, which MAQAO spreads over files of several syntaxes. Lua is read as text, never run.

use crate::import::{File, table};
use regex::Regex;
use std::{collections::HashMap, sync::LazyLock};

pub const TOTAL_TIME: &[&str] = &["application_time", "Total Time (s)", "Total Time"];
pub const PROFILED_TIME: &[&str] = &[
    "profiled_time",
    "Profiled Time (s)",
    "Max (Thread Active Time) (s)",
];
pub const RUN_NAME: &[&str] = &["__name"];
pub const COMPILATION: &[&str] = &["compilation_flags", "comp_str", COMPILATION_ROW];
pub const CPU: &[&str] = &[
    "cpui_model_name",
    "Model Name",
    "uarchitecture",
    "Micro Architecture",
];
pub const RANKS: &[&str] = &["number_processes", "Number of processes observed"];
pub const THREADS_SEEN: &[&str] = &["nb_threads", "Number of threads observed"];
pub const THREADS_ASKED: &[&str] = &["OMP_NUM_THREADS"];
pub const VERSION: &[&str] = &["maqao_version", "MAQAO version"];
pub const STARTED: &[&str] = &["universal_timestamp", "Universal Timestamp"];
/// Reports have two rows of this name: the command line among the set-up, and later a score among the totals.
pub const COMPILATION_ROW: &str = "Compilation Options";

/// The first value given under a name stands.
#[derive(Debug, Default, Clone)]
pub struct Facts(HashMap<String, String>);

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

impl Facts {
    pub fn add(&mut self, name: &str, value: &str) {
        self.0
            .entry(name.trim().to_owned())
            .or_insert_with(|| value.trim().to_owned());
    }

    pub fn extend(&mut self, other: &Self) {
        other
            .0
            .iter()
            .for_each(|(name, value)| self.add(name, value));
    }

    pub fn text(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .filter_map(|name| self.0.get(*name))
            .map(String::as_str)
            .find(|value| !table::is_missing(value) && *value != "nil")
    }

    /// MAQAO writes 0 for what it did not measure.
    pub fn number(&self, names: &[&str]) -> Option<f64> {
        let number = |name: &&str| {
            self.text(&[name])?
                .trim_end_matches(" s")
                .parse()
                .ok()
                .filter(|value: &f64| *value > 0.0 && *value < 1e12)
        };
        names.iter().find_map(number)
    }

    /// Rows of `name;value` or `name;help;value`, a header with one row of values, or Lua assignments.
    pub fn read(&mut self, file: &File) {
        static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?m)^\s*(?:[\w.]+\.)?(\w+)\s*=\s*(?:"(.*)"|([^\s,{"]+)),?[ \t\r]*\n"#)
        });
        static SUB_TABLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?s)\bmetrics\s*=\s*\{(.*?\n)\s{0,2}\}"));
        let text = file.text();
        if !file.path.ends_with(".csv") {
            // `help` and `colors` have the same keys as `metrics`.
            let own = SUB_TABLE
                .captures(&text)
                .and_then(|parts| parts.get(1))
                .map(|body| body.as_str());
            let body = if file.path.ends_with(".lua") {
                own.unwrap_or_default()
            } else {
                &text
            };
            return ASSIGNMENT.captures_iter(body).for_each(|parts| {
                self.add(
                    &parts[1],
                    parts
                        .get(2)
                        .or(parts.get(3))
                        .map_or("", |value| value.as_str()),
                )
            });
        }
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(b';')
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let rows: Vec<csv::StringRecord> = reader.records().map_while(Result::ok).collect();
        let Some((header, rows)) = rows.split_first() else {
            return;
        };
        // A value counts only with a separator or line end behind it, since a cut one would be another number.
        let is_whole =
            |row: &csv::StringRecord, column: usize| column + 1 < row.len() || text.ends_with('\n');
        match header.iter().position(|name| name == "value") {
            Some(column) => rows
                .iter()
                .filter(|row| is_whole(row, column))
                .for_each(|row| self.add(&row[0], row.get(column).unwrap_or_default())),
            None => {
                let pairs = rows.first().into_iter().flat_map(|row| {
                    header
                        .iter()
                        .zip(row)
                        .enumerate()
                        .filter(|(column, _)| is_whole(row, *column))
                });
                pairs.for_each(|(_, (name, value))| self.add(name, value));
            }
        }
    }

    /// The thread count that a run was asked for. Not every `config.json` is valid JSON, and the first run's also lists the others' settings.
    pub fn read_config(&mut self, file: &File) {
        static THREADS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?:OMP_NUM_THREADS"?(?:\s*,\s*"?value"?)?|omp_num_threads"?)\s*[:=]\s*"?(\d{1,6})["\s,}]"#,
            )
        });
        let text: String = file
            .text()
            .lines()
            .filter(|line| !line.trim_start().starts_with("--"))
            .flat_map(|line| [line, "\n"])
            .collect();
        let own = ["multiruns_params", "scalability_params"]
            .iter()
            .fold(text, |text, name| without_list(&text, name));
        if let Some(parts) = THREADS.captures(&own) {
            self.add(THREADS_ASKED[0], &parts[1]);
        }
    }
}

/// The text without the bracketed value of `name`.
fn without_list(text: &str, name: &str) -> String {
    let Some((before, rest)) = text.split_once(name) else {
        return text.to_owned();
    };
    let value =
        rest.trim_start_matches(|letter: char| letter.is_whitespace() || "\":=".contains(letter));
    let mut depth = 0;
    let end = value.find(|letter| {
        depth += i32::from(matches!(letter, '[' | '{')) - i32::from(matches!(letter, ']' | '}'));
        depth <= 0
    });
    format!("{before}{}", end.map_or("", |end| &value[end..]))
}
