//! `loops_index.html`: one table of loops. With several runs, each measured column is repeated with
//! a run's name in it.

use super::{RawRun, facts, html};
use crate::{
    import::{
        File, ImportError, Source,
        limits::{Limit, Tally},
        loop_columns,
        patterns::patterns,
        table::Table,
    },
    model::Run,
};
use std::collections::{BTreeMap, HashMap};

patterns! {
    COVERAGE_OF_RUN = r"^(?:Exclusive )?Coverage (.+) \(%\)$";
    THREADS = r"^OMP_NUM_THREADS: ?(\d+)$";
}

/// Names by their column's index.
type ColumnNames = BTreeMap<usize, String>;

pub fn read(file: &File) -> Result<Vec<Run>, ImportError> {
    let path = file.path.as_str();
    let mut rows = table_of_loops(file)?;
    join_source_columns(&mut rows);
    // Refuses a row that does not fit the header, which picking columns would hide.
    Table::of_rows(&Source { path, text: "" }, &rows)?;
    let header = &rows[0];
    let mut names: Vec<&str> = header
        .iter()
        .filter_map(|name| Some(COVERAGE_OF_RUN.captures(name)?.get(1)?.as_str()))
        .collect();
    Limit::Runs.check(path, names.len())?;
    if names.is_empty() {
        names.push("run_0");
    }
    let mut shared: ColumnNames = header.iter().cloned().enumerate().collect();
    shared.retain(|_, name| loop_columns::is_known(name));
    let own = columns_by_run(header, &names);

    let mut runs = Vec::new();
    let mut tally = Tally::default();
    for name in &names {
        let mut columns = shared.clone();
        columns.extend(own[name].clone());
        let mut loops = loop_columns::read_rows(path, &pick(&rows[1..], columns))?;
        if names.len() > 1 {
            // The page has a row for every loop that any run sampled.
            loops.retain(|asm| asm.coverage_pct != Some(0.0) || asm.threads.is_some());
        }
        let run = Run {
            name: (*name).to_owned(),
            loops,
            ..Run::default()
        };
        tally.add_run(&run);
        tally.check(path)?;
        runs.push(run);
    }
    Ok(runs)
}

fn table_of_loops(file: &File) -> Result<Vec<Vec<String>>, ImportError> {
    let page = html::parse(file)?;
    for table in html::all(page.root_element(), "table._fixed_table") {
        let rows = html::texts(table);
        if rows.first().is_some_and(|header| {
            header
                .iter()
                .any(|name| name.eq_ignore_ascii_case("Loop id"))
        }) {
            return Ok(rows);
        }
    }
    Err(ImportError::invalid(
        &file.path,
        "the page has no table of loops",
    ))
}

/// Each run's own columns, without its name: `Coverage run_1 (%)` gives `Coverage (%)`.
fn columns_by_run<'a>(header: &[String], runs: &[&'a str]) -> HashMap<&'a str, ColumnNames> {
    /// More than the name of any metric has.
    const MOST_WORDS: usize = 16;
    let mut own: HashMap<_, _> = runs.iter().map(|run| (*run, ColumnNames::new())).collect();
    for (column, name) in header.iter().enumerate() {
        let unit_start = name
            .rfind(" (")
            .filter(|start| name.len() - start == " (s)".len());
        let (words, unit) = name.split_at(unit_start.unwrap_or(name.len()));
        for (gap, _) in words.match_indices(' ').take(MOST_WORDS) {
            if let Some(columns) = own.get_mut(&words[gap + 1..]) {
                columns.insert(column, format!("{}{unit}", &words[..gap]));
            }
        }
    }
    own
}

/// A table of these columns alone, header first.
fn pick(rows: &[Vec<String>], columns: ColumnNames) -> Vec<Vec<String>> {
    let mut picked = vec![Vec::from_iter(columns.values().cloned())];
    for row in rows {
        let cell = |column: &usize| row.get(*column).cloned().unwrap_or_default();
        picked.push(columns.keys().map(cell).collect());
    }
    picked
}

/// The page of 2019 has `module:file` in one column and the lines in another.
fn join_source_columns(rows: &mut [Vec<String>]) {
    let column = |name: &str| rows[0].iter().position(|known| known == name);
    let Some((file, lines)) = column("Source File").zip(column("Source Lines")) else {
        return;
    };
    for row in rows[1..]
        .iter_mut()
        .filter(|row| row.len() > file.max(lines))
    {
        let (module, name) = row[file].split_once(':').unwrap_or(("", &row[file]));
        row[file] = if name.is_empty() {
            format!("{module} -")
        } else {
            format!("{module} - {name}:{}", row[lines])
        };
    }
    rows[0][file] = "Source Location".into();
    rows[0][lines] = String::new();
}

/// A multi-run page begins with a row of settings for each run.
pub fn add_settings(file: &File, runs: &mut [RawRun]) -> Result<(), ImportError> {
    let page = html::parse(file)?;
    let mut by_title = HashMap::new();
    for raw in runs {
        by_title
            .entry(format!("Run {}", raw.run.name))
            .or_insert(raw);
    }
    let tables = html::all(page.root_element(), "table:not(._fixed_table)");
    for row in tables.into_iter().flat_map(html::rows) {
        if let [title, settings] = row[..]
            && let Some(raw) = by_title.get_mut(&html::text(title))
            && let Some(threads) = settings
                .text()
                .find_map(|text| THREADS.captures(text.trim()))
        {
            raw.facts.add(facts::THREADS_ASKED[0], &threads[1]);
        }
    }
    Ok(())
}
