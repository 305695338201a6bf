//! The columns of a loop under all their names, ours and MAQAO's, and a table's row as a loop.

use super::{
    ImportError, Source,
    error::quoted,
    limits::Tally,
    location::{UNKNOWN_FILE, locate},
    number::lone_number,
    table::{Header, Row, Table},
};
use crate::model::{Level, Loop};

pub const ID: &[&str] = &[
    "asm_id",
    "ASM Loop ID",
    "Assembly Loop ID",
    "Loop ID",
    "ID",
    "loop",
];
pub const FILE: &[&str] = &["file", "Source File"];
const LINE: &[&str] = &["line", "Source Line", "Source Lines"];
pub const LOCATION: &[&str] = &["Source Location", "source_info", "location", "source"];
pub const FUNCTION: &[&str] = &["function", "function_name", "Source Function"];
pub const MAX_TIME: &[&str] = &[
    "max_time_s",
    "Max Time Over Threads (s)",
    "Max Exclusive Time Over Threads (s)",
    "Max Time Over Threads",
    "exc_time_s_max",
    "time_s_max",
    "Time Max(s) [TID]",
    "max time",
    "max time (ms)",
    "max time (us)",
    "max time (µs)",
    "max time (ns)",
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
    "time (ms)",
    "time (us)",
    "time (µs)",
    "time (ns)",
    "wall time (ms)",
    "wall time (us)",
    "wall time (µs)",
    "wall time (ns)",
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
const MODULE: &[&str] = &["module"];
const LEVEL: &[&str] = &["level"];
const MEAN_TIME: &[&str] = &["mean_time_s", "exc_time_s_avg", "time_s_avg"];
const THREADS: &[&str] = &["nb_threads"];
const ALL: [&[&str]; 17] = [
    ID,
    FILE,
    LINE,
    LOCATION,
    FUNCTION,
    MODULE,
    LEVEL,
    MAX_TIME,
    TIME,
    MEAN_TIME,
    COVERAGE,
    VEC_RATIO,
    VEC_LENGTH,
    GFLOPS,
    THREADS,
    IF_VECTORIZED,
    IF_NO_INTEGER,
];

/// Whether a column of this name may be read.
pub fn is_known(name: &str) -> bool {
    static KNOWN: std::sync::LazyLock<Header> =
        std::sync::LazyLock::new(|| Header::new(ALL.concat()));
    KNOWN.has(&[name])
}

/// The columns of a header that are read.
pub fn in_use(header: &Header) -> impl Iterator<Item = usize> {
    ALL.into_iter().filter_map(|names| header.column(names))
}

/// The loops of a table that came from a page or a workbook, header first.
pub fn read_rows(path: &str, rows: &[Vec<String>]) -> Result<Vec<Loop>, ImportError> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    read_table(&Table::of_rows(&Source { path, text: "" }, rows)?)
}

pub fn read_table(table: &Table) -> Result<Vec<Loop>, ImportError> {
    let columns = LoopColumns::find(table)?;
    let mut tally = Tally::default();
    table
        .rows()
        .map(|row| columns.read(row, &mut tally))
        .collect()
}

pub struct LoopColumns {
    id: Option<usize>,
    file: Option<usize>,
    line: Option<usize>,
    location: Option<usize>,
    function: Option<usize>,
    module: Option<usize>,
    level: Option<usize>,
    max_time: Option<usize>,
    time: Option<usize>,
    /// How many of their units make a second.
    max_time_units: f64,
    time_units: f64,
    mean_time: Option<usize>,
    coverage: Option<usize>,
    vec_ratio: Option<usize>,
    vec_length: Option<usize>,
    gflops: Option<usize>,
    threads: Option<usize>,
    if_vectorized: Option<usize>,
    if_no_integer: Option<usize>,
}

impl LoopColumns {
    pub fn find(table: &Table) -> Result<Self, ImportError> {
        Ok(Self {
            id: table.column(ID)?,
            file: table.column(FILE)?,
            line: table.column(LINE)?,
            location: table.column(LOCATION)?,
            function: table.column(FUNCTION)?,
            module: table.column(MODULE)?,
            level: table.column(LEVEL)?,
            max_time: table.column(MAX_TIME)?,
            time: table.column(TIME)?,
            max_time_units: units_a_second(table, MAX_TIME),
            time_units: units_a_second(table, TIME),
            mean_time: table.column(MEAN_TIME)?,
            coverage: table.column(COVERAGE)?,
            vec_ratio: table.column(VEC_RATIO)?,
            vec_length: table.column(VEC_LENGTH)?,
            gflops: table.column(GFLOPS)?,
            threads: table.column(THREADS)?,
            if_vectorized: table.column(IF_VECTORIZED)?,
            if_no_integer: table.column(IF_NO_INTEGER)?,
        })
    }

    /// Whether the row is a spreadsheet's total.
    pub fn is_total(&self, row: Row) -> bool {
        let says_total = |cell: &str| ["total", "sum"].contains(&cell.to_lowercase().as_str());
        let naming = [Some(0), self.file, self.location, self.id];
        row.text(self.line).is_none()
            && naming
                .into_iter()
                .filter_map(|column| row.text(column))
                .any(says_total)
    }

    pub fn read(&self, row: Row, tally: &mut Tally) -> Result<Loop, ImportError> {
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
            max_time_s: in_seconds(self.max_time(row)?, self.max_time_units),
            threads: row.whole(self.threads)?.filter(|count| *count > 0),
            // An estimate can be a range, which is no figure to compute with.
            speedup_if_vectorized: row.number(self.if_vectorized).ok().flatten(),
            speedup_if_no_scalar_integer: row.number(self.if_no_integer).ok().flatten(),
            wall_time_s: in_seconds(row.number(self.time)?, self.time_units),
            mean_time_s: row.number(self.mean_time)?,
            coverage_pct: row.number(self.coverage)?,
            vec_ratio_pct: row.number(self.vec_ratio)?,
            vec_len_use_pct: row.number(self.vec_length)?,
            gflops: row.number(self.gflops)?,
            ..Loop::default()
        };
        self.locate(&mut asm, row)?;
        asm.check().map_err(|fault| row.error(fault))?;
        tally.add_loop(&asm);
        tally.check(row.path())?;
        Ok(asm)
    }

    /// The oldest profiles put the thread's id behind its time.
    fn max_time(&self, row: Row) -> Result<Option<f64>, ImportError> {
        match row
            .text(self.max_time)
            .and_then(|cell| cell.split_once(" ["))
        {
            Some((time, _)) => Ok(lone_number(time)),
            None => row.number(self.max_time),
        }
    }

    fn locate(&self, asm: &mut Loop, row: Row) -> Result<(), ImportError> {
        let file = row.stated(self.file);
        match file.zip(row.stated(self.line)) {
            Some((file, range)) if range.trim_start_matches('-').contains('-') => {
                locate(asm, &format!("{file}:{range}"), row.path())
            }
            Some((file, _)) if file != UNKNOWN_FILE => {
                asm.file = Some(file.to_owned());
                asm.line = row.whole(self.line)?;
                Ok(())
            }
            _ => {
                let location = row.stated(self.location).or(file);
                locate(asm, location.unwrap_or_default(), row.path())
            }
        }
    }
}

fn units_a_second(table: &Table, names: &[&str]) -> f64 {
    let column = table.header.column(names);
    let states = |unit: &str| {
        let mut with_unit = names.iter().filter(|name| name.ends_with(unit));
        with_unit.any(|name| column.is_some() && table.header.column(&[name]) == column)
    };
    let units = [("(ms)", 1e3), ("(us)", 1e6), ("(µs)", 1e6), ("(ns)", 1e9)];
    units
        .into_iter()
        .find(|(unit, _)| states(unit))
        .map_or(1.0, |(_, count)| count)
}

fn in_seconds(time: Option<f64>, units_a_second: f64) -> Option<f64> {
    match units_a_second {
        1.0 => time,
        units => time.map(|time| crate::model::timing::significant(time / units, 14)),
    }
}
