//! The runs of a report that has only its pages: single, multi-run or comparison.

use super::{
    RawRun, compare_page, facts,
    html::{self, Page},
    layout::{Folder, Role},
};
use crate::{
    import::{File, ImportError, loop_table},
    model::Run,
};
use regex::Regex;
use std::sync::LazyLock;

type Result<T> = std::result::Result<T, ImportError>;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn read(folder: &Folder) -> Result<Vec<RawRun>> {
    let page = |kind| folder.get(Role::Page(kind), None);
    let (listed, is_sweep) = match (page(Page::LoopsIndex), page(Page::CompareLoops)) {
        (Some(file), _) => (loops_index(file)?, true),
        (None, Some(file)) => (compare_page::read(file)?, false),
        (None, None) => (Vec::new(), false),
    };
    let mut runs = page(Page::Index)
        .map(index)
        .transpose()?
        .unwrap_or_default();
    if listed.is_empty() {
        runs.iter_mut().for_each(|raw| {
            raw.run
                .warnings
                .push("The report lists no loops, so only its totals were read.".into())
        });
        return Ok(runs);
    }
    if !runs.is_empty() && runs.len() != listed.len() {
        let cause = format!(
            "its index.html has {} runs and its page of loops {}; are they of one report?",
            runs.len(),
            listed.len()
        );
        return Err(ImportError::invalid(folder.root, cause));
    }
    runs.resize_with(listed.len(), RawRun::default);
    let is_one_of_a_sweep = is_sweep && listed.len() > 1;
    let mut runs: Vec<_> = runs
        .into_iter()
        .zip(listed)
        .map(|(raw, run)| RawRun {
            run,
            is_one_of_a_sweep,
            ..raw
        })
        .collect();
    page(Page::LoopsIndex)
        .filter(|_| is_one_of_a_sweep)
        .map(|file| add_settings(file, &mut runs))
        .transpose()?;
    Ok(runs)
}

/// A multi-run page of loops begins with a row of settings for each run.
pub fn add_settings(file: &File, runs: &mut [RawRun]) -> Result<()> {
    static THREADS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^OMP_NUM_THREADS: ?(\d+)$"));
    let page = html::parse(file)?;
    for row in html::all(page.root_element(), "table:not(._fixed_table)")
        .into_iter()
        .flat_map(html::rows)
    {
        let [name, settings] = row[..] else { continue };
        let threads = settings
            .text()
            .find_map(|setting| THREADS.captures(setting.trim()));
        if let Some((raw, threads)) = runs
            .iter_mut()
            .find(|raw| html::text(name).strip_prefix("Run ") == Some(&raw.run.name))
            .zip(threads)
        {
            raw.facts.add(facts::THREADS_ASKED[0], &threads[1]);
        }
    }
    Ok(())
}

/// Each run's name and facts. Several runs have a column each; one run has pairs of name and value, up to two a row.
pub fn index(file: &File) -> Result<Vec<RawRun>> {
    static LISTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^r\d+: (.*)$"));
    static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"MAQAO (\d+(?:\.\d+)+)"));
    let page = html::parse(file)?;
    let all = |selector| html::all(page.root_element(), selector);
    let names: Vec<String> = all("li")
        .into_iter()
        .filter_map(|item| Some(LISTED.captures(&html::text(item))?[1].to_owned()))
        .collect();
    let named = |name: &str| RawRun {
        run: Run {
            name: name.to_owned(),
            ..Run::default()
        },
        ..RawRun::default()
    };
    let mut runs: Vec<RawRun> = if names.is_empty() {
        vec![named("run_0")]
    } else {
        names.iter().map(|name| named(name)).collect()
    };
    for row in [
        all("table#_OV_exp_summary"),
        all("table#_tab_global_metrics"),
    ]
    .into_iter()
    .flatten()
    .flat_map(html::texts)
    {
        match &row[..] {
            _ if names.is_empty() => row
                .chunks_exact(2)
                .for_each(|pair| runs[0].facts.add(&pair[0], &pair[1])),
            // "same as r1" always means the first column, whatever that is called.
            [name, values @ ..] if values.len() == runs.len() => {
                let own = |value: &'_ String| {
                    if value.starts_with("same as") {
                        values[0].clone()
                    } else {
                        value.clone()
                    }
                };
                runs.iter_mut()
                    .zip(values)
                    .for_each(|(raw, value)| raw.facts.add(name, &own(value)));
            }
            _ => (),
        }
    }
    if let Some(version) = all("h3")
        .into_iter()
        .find_map(|heading| Some(VERSION.captures(&html::text(heading))?[1].to_owned()))
    {
        runs.iter_mut()
            .for_each(|raw| raw.facts.add(facts::VERSION[0], &version));
    }
    Ok(runs)
}

/// A multi-run page repeats each measured column with the run's name in it.
pub fn loops_index(file: &File) -> Result<Vec<Run>> {
    static COVERAGE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:Exclusive )?Coverage (.+) \(%\)$"));
    let page = html::parse(file)?;
    let tables = html::all(page.root_element(), "table._fixed_table")
        .into_iter()
        .map(html::texts);
    let mut rows = tables
        .into_iter()
        .find(|rows| {
            rows.first()
                .is_some_and(|header| header.iter().any(|name| name == "Loop id"))
        })
        .unwrap_or_default();
    let Some(header) = rows.first().cloned() else {
        return Err(ImportError::invalid(
            &file.path,
            "the page has no table of loops",
        ));
    };
    join_source_columns(&mut rows);
    let names: Vec<&str> = header
        .iter()
        .filter_map(|name| Some(COVERAGE.captures(name)?.get(1)?.as_str()))
        .collect();
    let run = |name: &str| {
        let mut own = rows.clone();
        for column in &mut own[0] {
            let (start, unit) = column
                .rsplit_once(" (")
                .filter(|(_, unit)| unit.len() == 2)
                .unwrap_or((column, ""));
            *column = start
                .strip_suffix(&format!(" {name}"))
                .map_or(column.clone(), |metric| format!("{metric} ({unit}"));
        }
        let mut loops = loop_table::read_rows(&file.path, own)?;
        // The page has a row for every loop that any run sampled.
        loops.retain(|asm| {
            asm.coverage_pct != Some(0.0) || asm.threads.is_some() || names.len() < 2
        });
        Ok(Run {
            name: name.to_owned(),
            loops,
            ..Run::default()
        })
    };
    if names.is_empty() {
        Ok(vec![run("run_0")?])
    } else {
        names.iter().map(|name| run(name)).collect()
    }
}

/// The page of 2019 has `module:file` in one column and the lines in another.
fn join_source_columns(rows: &mut [Vec<String>]) {
    let column = |name: &str| rows[0].iter().position(|known| known == name);
    let (Some(file), Some(lines)) = (column("Source File"), column("Source Lines")) else {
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
