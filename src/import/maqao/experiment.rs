//! An experiment's runs from its CSV files: the profile, joined with the static analysis and the totals.

use super::{
    RawRun,
    facts::{self, Facts},
    html::Page,
    layout::{Folder, Role},
    report, stability,
};
use crate::{
    import::{
        File, ImportError, Source,
        loop_table::{self, Columns},
        table::{Header, Row, Table},
    },
    model::{Function, Loop, Run},
};
use std::collections::{HashMap, hash_map::Entry};

type Result<T> = std::result::Result<T, ImportError>;
type Key = (Option<String>, Option<String>);

/// Ids are per module.
pub fn key(asm: &Loop) -> Key {
    (asm.module.clone(), asm.asm_id.clone())
}

pub fn read(folder: &Folder) -> Result<Vec<RawRun>> {
    let profiled = folder.runs_with(&Role::Loops);
    let mut numbers = folder.runs_with(&Role::Expert);
    // A profile without a number is the only run, whatever number its other files have.
    if profiled.contains(&None) {
        numbers.clear();
    }
    numbers.extend(&profiled);
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    // The CSV export repeats the first run.
    if numbers.len() > 1 {
        numbers.remove(&None);
    }
    let mut analyses = HashMap::new();
    let mut runs = Vec::new();
    for number in &numbers {
        let role = if profiled.contains(number) {
            Role::Loops
        } else {
            Role::Expert
        };
        let mut raw = read_run(folder, &role, *number, numbers.len() == 1, &mut analyses)?;
        raw.is_one_of_a_sweep = numbers.len() > 1;
        runs.push(raw);
    }
    fill_from_pages(folder, &mut runs)?;
    let manifest = folder
        .get(Role::Manifest, None)
        .filter(|_| runs.len() > 1)
        .map(File::text);
    let by_page = || {
        folder
            .path_of(Role::Page(Page::Index))
            .is_some_and(|path| path.contains("_stability_"))
            && folder.get(Role::Page(Page::Index), None).is_some()
    };
    let is_stability = manifest.map_or_else(by_page, |text| text.contains("report_type;stability"));
    Ok(if is_stability && runs.len() > 1 {
        vec![stability::fold(runs)]
    } else {
        runs
    })
}

fn read_run(
    folder: &Folder,
    role: &Role,
    number: Option<u32>,
    is_alone: bool,
    analyses: &mut HashMap<Key, Analysis>,
) -> Result<RawRun> {
    // Totals that the runs share are those of the first.
    let of_run = |role: Role| {
        if is_alone {
            folder
                .get(role.clone(), number)
                .or_else(|| folder.own(role, Some(0)))
        } else {
            folder.own(role, number)
        }
    };
    let mut facts = Facts::default();
    let sources = [
        of_run(Role::GlobalMetrics),
        folder.get(Role::LocalVars, number),
        of_run(Role::GlobalExport),
    ];
    sources
        .into_iter()
        .flatten()
        .for_each(|file| facts.read(file));
    of_run(Role::Config)
        .into_iter()
        .for_each(|file| facts.read_config(file));

    let mut loops = folder
        .own(role.clone(), number)
        .map(loops_of)
        .transpose()?
        .unwrap_or_default();
    let expert = of_run(Role::Expert)
        .filter(|_| *role == Role::Loops)
        .map(loops_of)
        .transpose()?
        .unwrap_or_default();
    let expert: HashMap<Key, Loop> = expert.into_iter().map(|asm| (key(&asm), asm)).collect();
    for asm in &mut loops {
        let name = format!(
            "{}_{}",
            asm.module.as_deref().unwrap_or_default(),
            asm.asm_id.as_deref().unwrap_or_default()
        );
        let analysis = match analyses.entry(key(asm)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(
                folder
                    .own(Role::Cqa(name), None)
                    .map(analysis_of)
                    .transpose()?
                    .unwrap_or_default(),
            ),
        };
        asm.vec_ratio_pct = analysis.figures.vec_ratio_pct.or(asm.vec_ratio_pct);
        asm.vec_len_use_pct = analysis.figures.vec_len_use_pct.or(asm.vec_len_use_pct);
        expert
            .get(&key(asm))
            .into_iter()
            .chain([&analysis.figures])
            .for_each(|other| fill_static(asm, other));
        analysis.compilation.iter().for_each(|line| {
            facts.add(
                "comp_str",
                &format!("{}: {line}", asm.module.as_deref().unwrap_or_default()),
            )
        });
    }
    let functions = of_run(Role::Functions)
        .map(functions_of)
        .transpose()?
        .unwrap_or_default();
    let name = facts
        .text(facts::RUN_NAME)
        .map_or_else(|| format!("run_{}", number.unwrap_or(0)), str::to_owned);
    Ok(RawRun {
        run: Run {
            name,
            loops,
            functions,
            ..Run::default()
        },
        facts,
        is_one_of_a_sweep: false,
    })
}

fn fill_static(asm: &mut Loop, other: &Loop) {
    asm.vec_ratio_pct = asm.vec_ratio_pct.or(other.vec_ratio_pct);
    asm.vec_len_use_pct = asm.vec_len_use_pct.or(other.vec_len_use_pct);
    asm.speedup_if_vectorized = asm.speedup_if_vectorized.or(other.speedup_if_vectorized);
    asm.speedup_if_no_scalar_integer = asm
        .speedup_if_no_scalar_integer
        .or(other.speedup_if_no_scalar_integer);
}

/// Old or pruned experiments state some things only in their pages.
fn fill_from_pages(folder: &Folder, runs: &mut [RawRun]) -> Result<()> {
    let lacks_facts = runs.iter().any(|raw| {
        [facts::TOTAL_TIME, facts::RANKS, facts::CPU, facts::VERSION]
            .iter()
            .any(|names| raw.facts.text(names).is_none())
    });
    let lacks_analysis = runs
        .iter()
        .flat_map(|raw| &raw.run.loops)
        .all(|asm| asm.speedup_if_vectorized.is_none());
    if let Some(index) = lacks_facts
        .then(|| folder.get(Role::Page(Page::Index), None))
        .flatten()
    {
        let stated = report::index(index)?;
        let count = runs.len();
        runs.iter_mut()
            .zip(stated.iter().filter(|_| stated.len() == count))
            .for_each(|(raw, page)| raw.facts.extend(&page.facts));
    }
    let lacks_threads = runs
        .iter()
        .any(|raw| raw.is_one_of_a_sweep && raw.facts.text(facts::THREADS_ASKED).is_none());
    if let Some(page) = lacks_threads
        .then(|| folder.get(Role::Page(Page::LoopsIndex), None))
        .flatten()
    {
        report::add_settings(page, runs)?;
    }
    if let Some(page) = lacks_analysis
        .then(|| folder.get(Role::Page(Page::LoopsIndex), None))
        .flatten()
    {
        let listed: HashMap<Key, Loop> = report::loops_index(page)?
            .into_iter()
            .flat_map(|run| run.loops)
            .map(|asm| (key(&asm), asm))
            .collect();
        for asm in runs.iter_mut().flat_map(|raw| &mut raw.run.loops) {
            listed
                .get(&key(asm))
                .into_iter()
                .for_each(|other| fill_static(asm, other));
        }
    }
    Ok(())
}

fn with_table<T>(
    file: &File,
    is_header: impl Fn(&Header) -> bool,
    read: impl FnOnce(&Table) -> Result<T>,
) -> Result<T> {
    read(&Table::read(
        &Source {
            path: &file.path,
            text: &file.text(),
        },
        is_header,
    )?)
}

fn loops_of(file: &File) -> Result<Vec<Loop>> {
    with_table(file, loop_table::is_header, |table| {
        let columns = Columns::find(table)?;
        table.rows().map(|row| columns.read(row)).collect()
    })
}

/// From 2.21 on, a function's "exclusive" time leaves out its own loops. The inclusive one is what adds up to the run.
fn functions_of(file: &File) -> Result<Vec<Function>> {
    with_table(
        file,
        |header| header.has(&["function_name"]),
        |table| {
            let column = |names: &[&str]| table.header.column(names);
            let name = column(&["function_name"]);
            let module = column(&["module"]);
            let [time, max, coverage] =
                ["time_s", "time_s_max", "time_p"].map(|old| column(&[&format!("inc_{old}"), old]));
            let function = |row: Row| {
                let name = row.text(name).unwrap_or("unknown").to_owned();
                let module = row.text(module).map(str::to_owned);
                Ok(Function {
                    name,
                    module,
                    wall_time_s: row.number(time)?,
                    max_time_s: row.number(max)?,
                    coverage_pct: row.number(coverage)?,
                })
            };
            table.rows().map(function).collect()
        },
    )
}

#[derive(Default)]
struct Analysis {
    figures: Loop,
    compilation: Option<String>,
}

/// CQA has a row for each path and then their mean, which is what the reports print. Old files have one row alone.
fn analysis_of(file: &File) -> Result<Analysis> {
    // The row of a loop that was not analysed can be a cell short.
    let text = file.text();
    let [header, first] = [0, 1].map(|line| text.lines().nth(line).unwrap_or_default().split(';'));
    if header
        .zip(first)
        .any(|cell| cell == ("can be analyzed", "false"))
    {
        return Ok(Analysis::default());
    }
    with_table(
        file,
        |header| header.has(&["packed ratio all", "can be analyzed"]),
        |table| {
            let column = |name: &str| table.header.column(&[name]);
            let mean = table
                .rows()
                .find(|row| row.text(column("path ID")) == Some("AVG"));
            let Some(row) =
                mean.or_else(|| table.rows().next().filter(|_| table.rows().count() == 1))
            else {
                return Ok(Analysis::default());
            };
            let speedup = |condition: &str| {
                let [now, then] = ["cycles L1", &format!("cycles L1 if {condition}")]
                    .map(|name| row.number(column(name)).ok().flatten());
                Some(crate::model::timing::significant(
                    now? / then.filter(|cycles| *cycles > 0.0)?,
                    3,
                ))
            };
            let figures = Loop {
                vec_ratio_pct: row.number(column("packed ratio all"))?,
                vec_len_use_pct: row.number(column("vec eff ratio all"))?,
                speedup_if_vectorized: speedup("fully vectorized"),
                speedup_if_no_scalar_integer: speedup("clean"),
                coverage_pct: Some(0.0),
                ..Loop::default()
            };
            figures.check().map_err(|fault| row.error(fault))?;
            Ok(Analysis {
                figures,
                compilation: row.stated(column("comp_str")).map(str::to_owned),
            })
        },
    )
}
