//! A plain table with one row per loop and a run column, under our column names or MAQAO's.

use super::{
    Format, ImportError, Source, check_counts,
    error::quoted,
    table::{self, Header, Row, Table},
};
use crate::model::{Document, Level, Loop, Region, Run, check, labels};
use regex::Regex;
use std::{collections::HashMap, sync::LazyLock};

pub const FORMAT: Format = Format { name: "a table of loops (CSV)", recognise, parse };

const RUN: &[&str] = &["run", "run name"];
pub const ID: &[&str] = &["asm_id", "ASM Loop ID", "Assembly Loop ID", "Loop ID", "ID", "loop"];
const FILE: &[&str] = &["file", "Source File"];
const LINE: &[&str] = &["line", "Source Line", "Source Lines"];
const LOCATION: &[&str] = &["Source Location", "source_info", "location", "source"];
const FUNCTION: &[&str] = &["function", "function_name", "Source Function"];
pub const MAX_TIME: &[&str] = &[
    "max_time_s",
    "Max Time Over Threads (s)",
    "Max Exclusive Time Over Threads (s)",
    "Max Time Over Threads",
    "exc_time_s_max",
    "time_s_max",
    "max time",
];
pub const TIME: &[&str] = &[
    "wall_time_s",
    "Time w.r.t. Wall Time (s)",
    "Exclusive Time w.r.t. Wall Time (s)",
    "Time w.r.t. Wall Time",
    "exc_time_s",
    "time_s",
    "wall time",
    "time",
];
pub const COVERAGE: &[&str] = &[
    "coverage_pct",
    "Cov (%)",
    "Coverage (%)",
    "Exclusive Coverage (%)",
    "Coverage (% app. time)",
    "exc_time_p",
    "time_p",
    "coverage",
    "cov",
];
pub const VEC_RATIO: &[&str] =
    &["vec_ratio_pct", "Vect. Ratio (%)", "Vectorization Ratio (%)", "Vectorization Ratio", "Vect. Ratio"];
pub const VEC_LENGTH: &[&str] =
    &["vec_len_use_pct", "Vector Length Use (%)", "Vectorization Efficiency (%)", "Vector Length Use"];
pub const GFLOPS: &[&str] = &["gflops"];
const LABELS: [&str; 8] = ["compiler", "flags", "memory", "threads", "ranks", "cpu", "node", "variant"];

fn is_header(header: &Header) -> bool {
    [ID, FILE, LOCATION].iter().any(|names| header.has(names))
        && [TIME, MAX_TIME, COVERAGE].iter().any(|names| header.has(names))
}

fn recognise(source: &Source) -> bool {
    table::has_header(source, is_header)
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let table = Table::read(source, is_header)?;
    let columns = Columns::find(&table)?;
    let run_column = table.column(RUN)?;
    let label_columns: Vec<(&str, usize)> =
        LABELS.into_iter().filter_map(|key| Some((key, table.header.column(&[key])?))).collect();
    let mut runs: Vec<Run> = Vec::new();
    let mut positions = HashMap::new();
    for row in table.rows() {
        let name = match run_column {
            Some(_) => row.text(run_column).ok_or_else(|| row.error("the row names no run"))?,
            None => source.stem(),
        };
        let stated: Vec<(&str, &str)> =
            label_columns.iter().filter_map(|&(key, column)| Some((key, row.text(Some(column))?))).collect();
        let position = *positions.entry(name).or_insert(runs.len());
        if position == runs.len() {
            check::name("run's name", name).map_err(|fault| row.error(fault))?;
            check_counts(source.path, runs.len() + 1, 0)?;
            runs.push(Run { name: name.to_owned(), ..Run::default() });
        }
        let run = &mut runs[position];
        for (key, value) in stated {
            let known = run.labels.entry(key.to_owned()).or_insert_with(|| value.to_owned());
            if known != value {
                let (name, known, value) = (quoted(name), quoted(known), quoted(value));
                return Err(row.error(format!("the run {name} has both {known} and {value} as its {key}; give each run its own name in a \"run\" column")));
            }
        }
        run.loops.push(columns.read(row)?);
    }
    if runs.is_empty() {
        return Err(source.error_at(table.header_line, "the table has a header and no loops"));
    }
    for run in &mut runs {
        run.labels = labels::guess(&run.name).into_iter().chain(std::mem::take(&mut run.labels)).collect();
        run.time_resolution_s = Some(run.rounding().time_s);
    }
    Ok(Document::of_runs(runs))
}

struct Columns {
    id: Option<usize>,
    file: Option<usize>,
    line: Option<usize>,
    location: Option<usize>,
    function: Option<usize>,
    module: Option<usize>,
    level: Option<usize>,
    max_time: Option<usize>,
    time: Option<usize>,
    mean_time: Option<usize>,
    coverage: Option<usize>,
    vec_ratio: Option<usize>,
    vec_length: Option<usize>,
    gflops: Option<usize>,
}

impl Columns {
    fn find(table: &Table) -> Result<Self, ImportError> {
        Ok(Self {
            id: table.column(ID)?,
            file: table.column(FILE)?,
            line: table.column(LINE)?,
            location: table.column(LOCATION)?,
            function: table.column(FUNCTION)?,
            module: table.column(&["module"])?,
            level: table.column(&["level"])?,
            max_time: table.column(MAX_TIME)?,
            time: table.column(TIME)?,
            mean_time: table.column(&["mean_time_s", "exc_time_s_avg", "time_s_avg"])?,
            coverage: table.column(COVERAGE)?,
            vec_ratio: table.column(VEC_RATIO)?,
            vec_length: table.column(VEC_LENGTH)?,
            gflops: table.column(GFLOPS)?,
        })
    }

    fn read(&self, row: Row) -> Result<Loop, ImportError> {
        let text = |column| row.stated(column).map(str::to_owned);
        let level = row.stated(self.level).map(|name| {
            Level::from_name(name).ok_or_else(|| row.error(format!("{} is not a loop level", quoted(name))))
        });
        let mut asm = Loop {
            asm_id: row.stated(self.id).map(|id| id.trim_start_matches("Loop ").to_owned()),
            function: text(self.function),
            module: text(self.module),
            level: level.transpose()?,
            max_time_s: row.number(self.max_time)?,
            wall_time_s: row.number(self.time)?,
            mean_time_s: row.number(self.mean_time)?,
            coverage_pct: row.number(self.coverage)?,
            vec_ratio_pct: row.number(self.vec_ratio)?,
            vec_len_use_pct: row.number(self.vec_length)?,
            gflops: row.number(self.gflops)?,
            ..Loop::default()
        };
        match (row.stated(self.file), row.stated(self.line)) {
            (Some(file), Some(lines)) if lines.trim_start_matches('-').contains('-') => {
                locate(&mut asm, &format!("{file}:{lines}"))
            }
            (Some(file), Some(_)) if file != UNKNOWN_FILE => {
                (asm.file, asm.line) = (Some(file.to_owned()), row.whole(self.line)?)
            }
            (file, _) => locate(&mut asm, row.stated(self.location).or(file).unwrap_or_default()),
        }
        asm.check().map_err(|fault| row.error(fault))?;
        Ok(asm)
    }
}

/// MAQAO's file name for loops without debug information.
pub const UNKNOWN_FILE: &str = "<unknown>";

static REGION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([^,]+?): ?([0-9]{1,9})(?:-([0-9]{1,9}))?\s*(?:,|\[\.\.\.\]|$)").expect("a valid pattern")
});

/// Reads `file`, `file:line`, or MAQAO's `module - file:first-last,file:first-last [...]`.
pub fn locate(asm: &mut Loop, text: &str) {
    let text = match text.split_once(" - ").or_else(|| text.strip_suffix(" -").map(|module| (module, ""))) {
        Some((module, rest)) if rest.is_empty() || REGION.is_match(rest) => {
            asm.module.get_or_insert_with(|| module.to_owned());
            rest
        }
        _ => text,
    }
    .trim();
    if text.is_empty() || text.starts_with(UNKNOWN_FILE) {
        return;
    }
    let mut has_range = false;
    for parts in REGION.captures_iter(text) {
        let number = |index: usize| parts.get(index).and_then(|digits| digits.as_str().parse::<u32>().ok());
        let first = number(2).unwrap_or_default();
        has_range |= number(3).is_some();
        asm.regions.push(Region { file: parts[1].trim().to_owned(), first, last: number(3).unwrap_or(first) });
    }
    (asm.file, asm.line) = match asm.regions.first() {
        Some(region) => (Some(region.file.clone()), Some(region.first)),
        None => (Some(text.to_owned()), None),
    };
    if !has_range && asm.regions.len() == 1 {
        asm.regions.clear();
    }
}
