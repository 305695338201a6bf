//! What MAQAO ONE View leaves on disk.

mod compare_page;
mod experiment;
mod exports;
mod facts;
mod html;
mod layout;
mod naming;
mod report;
mod stability;

use super::{File, ImportError};
use crate::model::{Document, Run};
use facts::Facts;
use layout::Folder;
use std::collections::BTreeSet;

pub const NAME: &str = "MAQAO experiments, reports and exports";

/// Files are given by their index.
#[derive(Default)]
pub struct Reading {
    pub document: Document,
    /// The files that the runs were read from. They alone give the same result again.
    pub used: BTreeSet<usize>,
    /// Every file of an experiment or report, used or not. No other importer sees these.
    pub owned: BTreeSet<usize>,
}

/// A run as MAQAO names it, with what its files state about it.
#[derive(Default, Clone)]
struct RawRun {
    run: Run,
    facts: Facts,
    /// Its experiment varies the threads or ranks on purpose.
    is_one_of_a_sweep: bool,
}

/// Whether a file of any name is a text or xlsx export.
pub fn is_export(file: &File) -> bool {
    exports::is_workbook(file) || exports::is_text(file)
}

pub fn read(files: &[File]) -> Result<Reading, ImportError> {
    let mut reading = Reading::default();
    let mut found: Vec<(String, Vec<RawRun>)> = Vec::new();
    let mut folders = layout::folders(files);
    folders.sort_by_key(|folder| folder.root);
    for folder in folders {
        let runs = read_folder(&folder)?;
        if repeats_an_outer_experiment(folder.root, &runs, &found) {
            reading.owned.extend(folder.indices());
        } else if !runs.is_empty() {
            reading.used.extend(folder.used());
            reading.owned.extend(folder.indices());
            found.push((folder.root.to_owned(), runs));
        }
    }
    for (index, file) in files
        .iter()
        .enumerate()
        .filter(|(index, file)| !reading.owned.contains(index) && is_export(file))
        .collect::<Vec<_>>()
    {
        let stem = file
            .path
            .rsplit_once('.')
            .map_or(file.path.as_str(), |(stem, _)| stem);
        found.push((stem.to_owned(), vec![exports::read(file)?]));
        reading.used.insert(index);
    }
    reading.document = Document::of_runs(naming::finish(found));
    Ok(reading)
}

/// The CSV files are richer than the pages, which repeat them.
fn read_folder(folder: &Folder) -> Result<Vec<RawRun>, ImportError> {
    let runs = experiment::read(folder)?;
    if runs.is_empty() {
        report::read(folder)
    } else {
        Ok(runs)
    }
}

/// A renamed or copied `RESULTS` folder lies within its experiment, and has the same totals.
fn repeats_an_outer_experiment(
    root: &str,
    runs: &[RawRun],
    found: &[(String, Vec<RawRun>)],
) -> bool {
    let total = |raw: &RawRun| raw.facts.number(facts::TOTAL_TIME);
    let is_alike = |a: &RawRun, b: &RawRun| {
        total(a)
            .zip(total(b))
            .is_some_and(|(a, b)| (a - b).abs() <= 0.005)
    };
    let mut outer = found.iter().filter(|(outer, _)| {
        root.strip_prefix(outer.as_str())
            .is_some_and(|rest| rest.starts_with('/'))
    });
    root.ends_with("_one_html")
        && outer.any(|(_, known)| {
            known.len() == runs.len() && known.iter().zip(runs).all(|(a, b)| is_alike(a, b))
        })
}
