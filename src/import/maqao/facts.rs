//! A run's totals and set-up, which MAQAO spreads over files of several syntaxes. Lua is read as
//! text, never run.

use crate::import::{File, ImportError, Source, patterns::patterns, table};
use std::{collections::HashMap, rc::Rc};

pub const TOTAL_TIME: &[&str] = &["application_time", "Total Time (s)", "Total Time"];
pub const PROFILED_TIME: &[&str] = &[
    "profiled_time",
    "Profiled Time (s)",
    "Max (Thread Active Time) (s)",
];
pub const RUN_NAME: &[&str] = &["__name"];
pub const COMPILATION: &[&str] = &["compilation_flags", CQA_COMPILATION, COMPILATION_ROW];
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
/// Reports have two rows of this name: the command line among the set-up, and later a score among
/// the totals.
pub const COMPILATION_ROW: &str = "Compilation Options";
pub const CQA_COMPILATION: &str = "comp_str";
/// Facts of other names are not kept.
const WANTED: [&[&str]; 10] = [
    TOTAL_TIME,
    PROFILED_TIME,
    RUN_NAME,
    COMPILATION,
    CPU,
    RANKS,
    THREADS_SEEN,
    THREADS_ASKED,
    VERSION,
    STARTED,
];
/// Far more than a label holds, which is the most that becomes of a fact.
const LONGEST_VALUE: usize = 256 << 10;

patterns! {
    ASSIGNMENT = r#"(?m)^\s*(?:[\w.]+\.)?(\w+)\s*=\s*(?:"(.*)"|([^\s,{"]+)),?[ \t\r]*\n"#;
    /// The tables `help` and `colors` have the same keys as this one.
    METRICS_TABLE = r"(?s)\bmetrics\s*=\s*\{(.*?\n)\s{0,2}\}";
    THREADS_SETTING = concat!(
        r#"(?:OMP_NUM_THREADS"?(?:\s*,\s*"?value"?)?|omp_num_threads"?)"#,
        r#"\s*[:=]\s*"?(\d{1,6})["\s,}]"#,
    );
}

/// The first value given under a name stands. Runs share the values of the files that they share.
#[derive(Debug, Default, Clone)]
pub struct Facts(HashMap<&'static str, Rc<str>>);

impl Facts {
    pub fn add(&mut self, name: &str, value: &str) {
        let name = name.trim();
        if let Some(name) = WANTED.into_iter().flatten().find(|wanted| **wanted == name) {
            let value = value[..value.floor_char_boundary(LONGEST_VALUE)].trim();
            self.0.entry(name).or_insert_with(|| value.into());
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for (name, value) in &other.0 {
            self.0.entry(name).or_insert_with(|| value.clone());
        }
    }

    pub fn text(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .filter_map(|name| self.0.get(*name))
            .map(Rc::as_ref)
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

    /// Rows of `name;value` or `name;help;value`, a header with one row of values, or Lua
    /// assignments.
    pub fn read(file: &File) -> Result<Self, ImportError> {
        let text = file.text();
        let mut facts = Self::default();
        if file.path.ends_with(".csv") {
            table::check_cell_count(
                &Source {
                    path: &file.path,
                    text: &text,
                },
                b';',
            )?;
            facts.read_csv(&text);
        } else if !file.path.ends_with(".lua") {
            facts.read_assignments(&text);
        } else if let Some(metrics) = METRICS_TABLE.captures(&text) {
            facts.read_assignments(&metrics[1]);
        }
        Ok(facts)
    }

    fn read_assignments(&mut self, text: &str) {
        for parts in ASSIGNMENT.captures_iter(text) {
            let value = parts.get(2).or(parts.get(3));
            self.add(&parts[1], value.map_or("", |value| value.as_str()));
        }
    }

    fn read_csv(&mut self, text: &str) {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(b';')
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let mut header = csv::StringRecord::new();
        let mut row = csv::StringRecord::new();
        let mut next = |row: &mut csv::StringRecord| reader.read_record(row).unwrap_or(false);
        // A value counts only with a separator or line end behind it, since a cut one would be
        // another number.
        let is_whole =
            |row: &csv::StringRecord, column: usize| column + 1 < row.len() || text.ends_with('\n');
        if !next(&mut header) {
            return;
        }
        if let Some(column) = header.iter().position(|name| name == "value") {
            while next(&mut row) {
                if is_whole(&row, column) {
                    self.add(&row[0], row.get(column).unwrap_or_default());
                }
            }
        } else if next(&mut row) {
            for (column, (name, value)) in header.iter().zip(&row).enumerate() {
                if is_whole(&row, column) {
                    self.add(name, value);
                }
            }
        }
    }

    /// The thread count that a run was asked for. Not every `config.json` is valid JSON, and the
    /// first run's also lists the others' settings.
    pub fn read_config(&mut self, file: &File) {
        let mut text: String = file
            .text()
            .lines()
            .filter(|line| !line.trim_start().starts_with("--"))
            .flat_map(|line| [line, "\n"])
            .collect();
        for name in ["multiruns_params", "scalability_params"] {
            text = without_list(&text, name);
        }
        if let Some(parts) = THREADS_SETTING.captures(&text) {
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
