//! A plain table with one row per loop and a run column, under our column names or MAQAO's.

use super::{
    Format, ImportError, Source,
    error::quoted,
    limits::{Limit, Tally},
    loop_columns::{self, COVERAGE, FILE, FUNCTION, ID, LOCATION, LoopColumns, MAX_TIME, TIME},
    table::{self, Header, Row, Table},
};
use crate::model::{Document, Loop, Run, WarningKind, check, labels};
use std::collections::{HashMap, HashSet};

pub const FORMAT: Format = Format {
    name: "a table of loops (CSV)",
    recognise,
    parse,
};

const RUN: &[&str] = &["run", "run name", "config", "configuration"];

const LABELS: [&str; 8] = [
    "compiler", "flags", "memory", "threads", "ranks", "cpu", "node", "variant",
];

/// Labels where a run has one value. A column of such a name may also describe each loop.
const POSSIBLE_LABELS: [&str; 6] = ["workload", "input", "size", "grid", "dataset", "commit"];

fn names_loops(header: &Header) -> bool {
    [ID, FILE, LOCATION].iter().any(|names| header.has(names))
        || (header.has(RUN) && header.has(FUNCTION))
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
    let mut runs = read_runs(source, &table)?;
    if runs.is_empty() {
        return Err(source.error_at(table.header_line, "the table has a header and no loops"));
    }
    let unread = unread_columns(&table, &runs);
    for run in &mut runs {
        for (key, value) in labels::guess(&run.name) {
            run.labels.entry(key).or_insert(value);
        }
        run.time_resolution_s = Some(run.rounding().time_s);
        mark_repeated_loops(run, &unread);
    }
    let mut document = Document::of_runs(runs);
    let is_a_time = |name: &&String| name.to_lowercase().contains("time");
    if !table.header.has(TIME)
        && let Some(name) = unread.iter().find(is_a_time)
    {
        document.warnings.push(format!(
            "{}: the column {name} was not read. Times are seconds under wall_time_s, or under a name such as time (ms).",
            source.path
        ));
    }
    Ok(document)
}

fn read_runs(source: &Source, table: &Table) -> Result<Vec<Run>, ImportError> {
    let columns = LoopColumns::find(table)?;
    let run_column = table.column(RUN)?;
    let label_columns = LABELS.map(|key| table.header.column(&[key]));
    let possible_columns = POSSIBLE_LABELS.map(|key| table.header.column(&[key]));
    let mut varying = HashSet::new();
    let mut runs: Vec<Run> = Vec::new();
    let mut indices = HashMap::new();
    let mut tally = Tally::default();
    for row in table.rows().filter(|row| !columns.is_total(*row)) {
        let name = match run_column {
            Some(_) => row
                .text(run_column)
                .ok_or_else(|| row.error("the row names no run"))?,
            None => source.stem(),
        };
        let index = *indices.entry(name).or_insert(runs.len());
        if index == runs.len() {
            check::name("run's name", name).map_err(|fault| row.error(fault))?;
            Limit::Runs.check(source.path, runs.len() + 1)?;
            runs.push(Run {
                name: name.to_owned(),
                ..Run::default()
            });
        }
        let run = &mut runs[index];
        for (key, column) in LABELS.into_iter().zip(label_columns) {
            if let Some(value) = row.text(column) {
                set_label(run, key, value, row)?;
            }
        }
        for (key, column) in POSSIBLE_LABELS.into_iter().zip(possible_columns) {
            let value = row
                .text(column)
                .filter(|it| it.len() <= check::MAX_LABEL_CHARS);
            if value.is_some_and(|value| set_label(run, key, value, row).is_err()) {
                varying.insert(key);
            }
        }
        run.loops.push(columns.read(row, &mut tally)?);
    }
    for run in &mut runs {
        run.labels.retain(|key, _| !varying.contains(key.as_str()));
    }
    Ok(runs)
}

fn set_label(run: &mut Run, key: &str, value: &str, row: Row) -> Result<(), ImportError> {
    let known = run
        .labels
        .entry(key.to_owned())
        .or_insert_with(|| value.to_owned());
    if known == value {
        return Ok(());
    }
    Err(row.error(format!(
        "the run {} has both {} and {} as its {key}; give each run its own name in a \"run\" \
         column",
        quoted(&run.name),
        quoted(known),
        quoted(value)
    )))
}

/// Their names, in quotes.
fn unread_columns(table: &Table, runs: &[Run]) -> Vec<String> {
    let header = &table.header;
    let mut read: Vec<usize> = loop_columns::in_use(header).collect();
    read.extend(header.column(RUN));
    let is_label = |key: &&&str| runs.iter().any(|run| run.labels.contains_key(**key));
    let labels = LABELS.iter().chain(POSSIBLE_LABELS.iter().filter(is_label));
    read.extend(labels.filter_map(|key| header.column(&[key])));
    let names = table.names.iter().enumerate();
    names
        .filter(|(column, name)| !read.contains(column) && !name.is_empty())
        .map(|(_, name)| quoted(name))
        .collect()
}

#[derive(PartialEq, Eq, Hash)]
struct Identity<'a> {
    asm_id: Option<&'a str>,
    module: Option<&'a str>,
    location: Option<String>,
    function: Option<&'a str>,
}

impl<'a> Identity<'a> {
    fn of(asm: &'a Loop) -> Self {
        Self {
            asm_id: asm.asm_id.as_deref(),
            module: asm.module.as_deref(),
            location: asm.location(),
            function: asm.function.as_deref(),
        }
    }
}

/// Rows of one loop would be added up, which is wrong if a column that we do not read makes them
/// ranks or repeats.
fn mark_repeated_loops(run: &mut Run, unread: &[String]) {
    let mut counts: HashMap<Identity, usize> = HashMap::new();
    for asm in &run.loops {
        *counts.entry(Identity::of(asm)).or_default() += 1;
    }
    let is_repeat = |asm: &Loop| {
        let could_be = asm.asm_id.is_some() || (!unread.is_empty() && asm.file.is_some());
        could_be && counts[&Identity::of(asm)] > 1
    };
    let repeats: Vec<usize> = (0..run.loops.len())
        .filter(|index| is_repeat(&run.loops[*index]))
        .collect();
    if repeats.is_empty() {
        return;
    }
    let others = if unread.is_empty() {
        String::new()
    } else {
        format!(" (not read: {})", unread[..unread.len().min(5)].join(", "))
    };
    let why = format!(
        "Several rows describe one loop{others}, so their sum gets no verdict. Give each run its \
         own name, and each loop its own asm_id."
    );
    for index in repeats {
        run.loops[index].suspect = Some(why.clone());
    }
    run.warn(WarningKind::Inconsistent.saying(why));
}
