//! A plain table with one row per loop and a run column, under our column names or MAQAO's.

use super::{
    Format, ImportError, Source, check_counts,
    error::quoted,
    location::{UNKNOWN_FILE, locate},
    table::{self, Header, Row, Table},
};
use crate::model::{Document, Level, Loop, Run, check, labels};
use std::collections::HashMap;

pub const FORMAT: Format = Format {
    name: "a table of loops (CSV)",
    recognise,
    parse,
};

const RUN: &[&str] = &["run", "run name", "config", "configuration"];
pub const ID: &[&str] = &[
    "asm_id",
    "ASM Loop ID",
    "Assembly Loop ID",
    "Loop ID",
    "ID",
    "loop",
];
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
    "Time Max(s) [TID]",
    "max time",
];
pub const TIME: &[&str] = &[
    "wall_time_s",
    "Time w.r.t. Wall Time (s)",
    "Exclusive Time w.r.t. Wall Time (s)",
    "Time w.r.t. Wall Time",
    "Exclusive Time (s)",
    "exc_time_s",
    "time_s",
    "Time Average(s)",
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
    "Time Average (%)",
    "coverage",
    "cov",
];
pub const VEC_RATIO: &[&str] = &[
    "vec_ratio_pct",
    "Vect. Ratio (%)",
    "Vectorization Ratio (%)",
    "Vectorization Ratio",
    "Vectorization ratio all",
    "Vect. Ratio",
];
pub const VEC_LENGTH: &[&str] = &[
    "vec_len_use_pct",
    "Vector Length Use (%)",
    "Vectorization Efficiency (%)",
    "Vector Length Use",
    "Vector-efficiency ratio all",
];
pub const GFLOPS: &[&str] = &["gflops"];
const IF_VECTORIZED: &[&str] = &[
    "speedup_if_vectorized",
    "Speedup if fully vectorized",
    "CQA speedup if fully vectorized",
];
const IF_NO_INTEGER: &[&str] = &[
    "speedup_if_no_scalar_integer",
    "CQA speedup if no scalar integer",
    "Speedup If Clean",
];
const LABELS: [&str; 8] = [
    "compiler", "flags", "memory", "threads", "ranks", "cpu", "node", "variant",
];

fn names_loops(header: &Header) -> bool {
    [ID, FILE, LOCATION].iter().any(|names| header.has(names))
        || header.has(RUN) && header.has(FUNCTION)
}

pub fn is_header(header: &Header) -> bool {
    names_loops(header)
        && [TIME, MAX_TIME, COVERAGE]
            .iter()
            .any(|names| header.has(names))
}

/// What a table lacks that seems meant to be one of loops.
pub fn near_miss(source: &Source) -> Option<&'static str> {
    table::has_header(source, names_loops)
        .then_some("a table of loops needs a column wall_time_s, max_time_s or coverage_pct")
}

fn recognise(source: &Source) -> bool {
    table::has_header(source, is_header)
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let table = Table::read(source, is_header)?;
    let columns = Columns::find(&table)?;
    let run_column = table.column(RUN)?;
    let label_columns: Vec<(&str, usize)> = LABELS
        .into_iter()
        .filter_map(|key| Some((key, table.header.column(&[key])?)))
        .collect();
    let read: Vec<usize> = columns
        .all()
        .chain(run_column)
        .chain(label_columns.iter().map(|(_, column)| *column))
        .collect();
    let unread = table
        .names
        .iter()
        .enumerate()
        .filter(|(column, name)| !read.contains(column) && !name.is_empty());
    let unread: Vec<String> = unread.map(|(_, name)| quoted(name)).collect();
    let mut runs: Vec<Run> = Vec::new();
    let mut positions = HashMap::new();
    let is_total = |row: &Row| {
        let says_total = |column| {
            row.text(column)
                .is_some_and(|cell| ["total", "sum"].contains(&cell.to_lowercase().as_str()))
        };
        row.text(columns.line).is_none()
            && [Some(0), columns.file, columns.location, columns.id]
                .into_iter()
                .any(says_total)
    };
    for row in table.rows().filter(|row| !is_total(row)) {
        let name = match run_column {
            Some(_) => row
                .text(run_column)
                .ok_or_else(|| row.error("the row names no run"))?,
            None => source.stem(),
        };
        let stated: Vec<(&str, &str)> = label_columns
            .iter()
            .filter_map(|&(key, column)| Some((key, row.text(Some(column))?)))
            .collect();
        let position = *positions.entry(name).or_insert(runs.len());
        if position == runs.len() {
            check::name("run's name", name).map_err(|fault| row.error(fault))?;
            check_counts(source.path, runs.len() + 1, 0)?;
            runs.push(Run {
                name: name.to_owned(),
                ..Run::default()
            });
        }
        let run = &mut runs[position];
        for (key, value) in stated {
            let known = run
                .labels
                .entry(key.to_owned())
                .or_insert_with(|| value.to_owned());
            if known != value {
                let name = quoted(name);
                let known = quoted(known);
                let value = quoted(value);
                return Err(row.error(format!("the run {name} has both {known} and {value} as its {key}; give each run its own name in a \"run\" column")));
            }
        }
        run.loops.push(columns.read(row)?);
    }
    if runs.is_empty() {
        return Err(source.error_at(table.header_line, "the table has a header and no loops"));
    }
    for run in &mut runs {
        run.labels = labels::guess(&run.name)
            .into_iter()
            .chain(std::mem::take(&mut run.labels))
            .collect();
        run.time_resolution_s = Some(run.rounding().time_s);
        mark_repeated_loops(run, &unread);
    }
    let unread_time = unread
        .iter()
        .find(|name| name.to_lowercase().contains("time"))
        .filter(|_| columns.time.is_none());
    let warning = unread_time.map(|name| {
        format!(
            "{}: the column {name} was not read. Times are seconds, under wall_time_s.",
            source.path
        )
    });
    Ok(Document {
        warnings: warning.into_iter().collect(),
        ..Document::of_runs(runs)
    })
}

/// The loops of a table that came from a page or a workbook, header first.
pub fn read_rows(path: &str, rows: Vec<Vec<String>>) -> Result<Vec<Loop>, ImportError> {
    let source = Source { path, text: "" };
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let table = Table::of(
        &source,
        rows.into_iter().map(|row| (0, row.into())).collect(),
    )?;
    let columns = Columns::find(&table)?;
    table.rows().map(|row| columns.read(row)).collect()
}

/// Rows of one loop would be added up, which is wrong if a column that we do not read makes them ranks or repeats.
fn mark_repeated_loops(run: &mut Run, unread: &[String]) {
    let identity = |asm: &Loop| {
        (
            asm.asm_id.clone(),
            asm.module.clone(),
            asm.location(),
            asm.function.clone(),
        )
    };
    let mut counts: HashMap<_, usize> = HashMap::new();
    run.loops
        .iter()
        .for_each(|asm| *counts.entry(identity(asm)).or_default() += 1);
    let others = if unread.is_empty() {
        String::new()
    } else {
        format!(" (not read: {})", unread[..unread.len().min(5)].join(", "))
    };
    let why = format!(
        "Several rows describe one loop{others}, so their sum gets no verdict. Give each run its own name, and each loop its own asm_id."
    );
    let could_be_repeats =
        |asm: &Loop| asm.asm_id.is_some() || !unread.is_empty() && asm.file.is_some();
    for asm in run
        .loops
        .iter_mut()
        .filter(|asm| could_be_repeats(asm) && counts[&identity(asm)] > 1)
    {
        asm.suspect = Some(why.clone());
    }
    if run.loops.iter().any(|asm| asm.suspect.is_some()) {
        run.warnings.push(why);
    }
}

pub struct Columns {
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
    threads: Option<usize>,
    if_vectorized: Option<usize>,
    if_no_integer: Option<usize>,
}

impl Columns {
    pub fn find(table: &Table) -> Result<Self, ImportError> {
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
            threads: table.column(&["nb_threads"])?,
            if_vectorized: table.column(IF_VECTORIZED)?,
            if_no_integer: table.column(IF_NO_INTEGER)?,
        })
    }

    fn all(&self) -> impl Iterator<Item = usize> {
        let place = [
            self.id,
            self.file,
            self.line,
            self.location,
            self.function,
            self.module,
            self.level,
        ];
        let figures = [
            self.max_time,
            self.time,
            self.mean_time,
            self.coverage,
            self.vec_ratio,
            self.vec_length,
            self.gflops,
        ];
        place
            .into_iter()
            .chain(figures)
            .chain([self.threads, self.if_vectorized, self.if_no_integer])
            .flatten()
    }

    pub fn read(&self, row: Row) -> Result<Loop, ImportError> {
        let text = |column| row.stated(column).map(str::to_owned);
        let level = row.stated(self.level).map(|name| {
            Level::from_name(name)
                .ok_or_else(|| row.error(format!("{} is not a loop level", quoted(name))))
        });
        let mut asm = Loop {
            asm_id: row
                .stated(self.id)
                .map(|id| id.trim_start_matches("Loop ").to_owned()),
            function: text(self.function),
            module: text(self.module),
            level: level.transpose()?,
            // The oldest profiles put the thread's id behind its time.
            max_time_s: match row
                .text(self.max_time)
                .and_then(|cell| cell.split_once(" ["))
            {
                Some((time, _)) => table::lone_number(time),
                None => row.number(self.max_time)?,
            },
            threads: row.whole(self.threads)?.filter(|count| *count > 0),
            // An estimate can be a range, which is no figure to compute with.
            speedup_if_vectorized: row.number(self.if_vectorized).ok().flatten(),
            speedup_if_no_scalar_integer: row.number(self.if_no_integer).ok().flatten(),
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
            (file, _) => locate(
                &mut asm,
                row.stated(self.location).or(file).unwrap_or_default(),
            ),
        }
        asm.check().map_err(|fault| row.error(fault))?;
        Ok(asm)
    }
}
