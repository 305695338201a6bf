//! The runs of a report that has only its pages: single, multi-run or comparison.

use super::{
    RawRun, compare_page,
    facts::{self, Facts},
    html::{self, Page},
    layout::Folder,
    loops_page,
};
use crate::{
    import::{File, ImportError, limits::Limit, patterns::patterns},
    model::WarningKind,
};

patterns! {
    LISTED_RUN = r"^r\d+: (.*)$";
    VERSION = r"MAQAO (\d+(?:\.\d+)+)";
}

pub fn read(folder: &Folder) -> Result<Vec<RawRun>, ImportError> {
    let loops_page = folder.page(Page::LoopsIndex);
    let compare_page = folder.page(Page::CompareLoops);
    let listed = if let Some(file) = loops_page {
        loops_page::read(file)?
    } else if let Some(file) = compare_page {
        compare_page::read(file)?
    } else {
        Vec::new()
    };
    let mut runs = match folder.page(Page::Index) {
        Some(file) => read_index(file)?,
        None => Vec::new(),
    };
    if listed.is_empty() {
        let why = "The report lists no loops, so only its totals were read.";
        for raw in &mut runs {
            raw.run.warn(WarningKind::PartlyRead.saying(why));
        }
        return Ok(runs);
    }
    if !runs.is_empty() && runs.len() != listed.len() {
        let cause = format!(
            "its index.html has {} runs and its page of loops {}; are they of one report?",
            runs.len(),
            listed.len()
        );
        return Err(ImportError::invalid(folder.name(), cause));
    }
    let page_of_a_sweep = loops_page.filter(|_| listed.len() > 1);
    runs.resize_with(listed.len(), RawRun::default);
    for (raw, run) in runs.iter_mut().zip(listed) {
        raw.run = run;
        raw.is_one_of_a_sweep = page_of_a_sweep.is_some();
    }
    if let Some(file) = page_of_a_sweep {
        loops_page::add_settings(file, &mut runs)?;
    }
    Ok(runs)
}

/// Each run's name and facts, from `index.html`. Several runs have a column each; one run has pairs
/// of name and value, up to two a row.
pub fn read_index(file: &File) -> Result<Vec<RawRun>, ImportError> {
    let page = html::parse(file)?;
    let all = |selector| html::all(page.root_element(), selector);
    let mut runs = Vec::new();
    for item in all("li") {
        if let Some(listed) = LISTED_RUN.captures(&html::text(item)) {
            Limit::PathBytes.check(&file.path, listed[1].len())?;
            runs.push(RawRun::named(&listed[1]));
            Limit::Runs.check(&file.path, runs.len())?;
        }
    }
    let has_columns = !runs.is_empty();
    if !has_columns {
        runs.push(RawRun::named("run_0"));
    }
    let tables = [
        all("table#_OV_exp_summary"),
        all("table#_tab_global_metrics"),
    ];
    for row in tables.into_iter().flatten().flat_map(html::texts) {
        if has_columns {
            add_row(&mut runs, &row);
        } else {
            for pair in row.chunks_exact(2) {
                runs[0].facts.add(&pair[0], &pair[1]);
            }
        }
    }
    let version_in = |heading| Some(VERSION.captures(&html::text(heading))?[1].to_owned());
    if let Some(version) = all("h3").into_iter().find_map(version_in) {
        for raw in &mut runs {
            raw.facts.add(facts::VERSION[0], &version);
        }
    }
    Ok(runs)
}

/// A name, and a value for each run.
fn add_row(runs: &mut [RawRun], row: &[String]) {
    let [name, values @ ..] = row else { return };
    if values.len() != runs.len() {
        return;
    }
    let mut of_first = Facts::default();
    of_first.add(name, &values[0]);
    for (raw, value) in runs.iter_mut().zip(values) {
        // "same as r1" always means the first column, whatever that is called.
        if value.starts_with("same as") {
            raw.facts.extend(&of_first);
        } else {
            raw.facts.add(name, value);
        }
    }
}
