//! What MAQAO ONE View leaves on disk.

mod compare_page;
mod copied_page;
mod cqa;
mod cqa_model;
mod experiment;
mod facts;
mod html;
mod layout;
mod loops_page;
mod naming;
mod report;
mod setup;
mod stability;
mod text_report;
mod workbook;

use super::{
    File, ImportError, damage,
    limits::{Limit, Tally},
};
use crate::model::{Document, Run};
use facts::Facts;
use layout::Folder;
use std::collections::{BTreeSet, HashMap};

pub const NAME: &str = "MAQAO experiments, reports and exports";

/// The runs of all experiments, reports and exports in an upload. Files are given by their index.
#[derive(Default)]
pub struct Experiments {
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

impl RawRun {
    fn named(name: &str) -> Self {
        let mut raw = Self::default();
        raw.run.name = name.to_owned();
        raw
    }
}

/// The runs of one experiment, report or export.
struct Experiment<'a> {
    /// Its folder, or an export's path without the extension.
    root: &'a str,
    runs: Vec<RawRun>,
}

impl Experiment<'_> {
    fn count(&self, path: &str, tally: &mut Tally) -> Result<(), ImportError> {
        for raw in &self.runs {
            // A compare report names its runs by their paths.
            Limit::PathBytes.check(path, raw.run.name.len())?;
            tally.add_run(&raw.run);
        }
        tally.check(path)
    }

    /// A renamed or copied `RESULTS` folder lies within its experiment, and has the same totals.
    fn repeats(&self, outer: &Experiment) -> bool {
        let below = self.root.strip_prefix(outer.root).unwrap_or_default();
        let total = |raw: &RawRun| raw.facts.number(facts::TOTAL_TIME);
        let are_alike = |(one, other)| {
            total(one)
                .zip(total(other))
                .is_some_and(|(one, other)| (one - other).abs() <= 0.005)
        };
        below.starts_with('/')
            && below.ends_with("_one_html")
            && self.runs.len() == outer.runs.len()
            && self.runs.iter().zip(&outer.runs).all(are_alike)
    }
}

/// The compare reports that have `detailed` folders, by the folder that holds those.
#[derive(Default)]
struct ComparedRuns<'a>(HashMap<&'a str, Experiment<'a>>);

impl<'a> ComparedRuns<'a> {
    /// `detailed/run_2` is its report's second run, whose name only the report states.
    fn name(&self, detailed: &mut Experiment<'a>) -> Option<()> {
        let (place, number) = detailed.root.rsplit_once("/detailed/run_")?;
        let report = self.0.get(place)?;
        let named = report
            .runs
            .get(number.parse::<usize>().ok()?.checked_sub(1)?)?;
        let [only] = &mut detailed.runs[..] else {
            return None;
        };
        only.run.name.clone_from(&named.run.name);
        detailed.root = report.root;
        Some(())
    }
}

/// Whether a file of any name is a text or xlsx export, or a copied page.
pub fn is_export(file: &File) -> bool {
    workbook::recognise(file) || text_report::recognise(file) || copied_page::recognise(file)
}

pub fn read(files: &[File]) -> Result<Experiments, ImportError> {
    let mut used = BTreeSet::new();
    let mut owned = BTreeSet::new();
    let mut found: Vec<Experiment> = Vec::new();
    let mut tally = Tally::default();
    let mut folders = layout::folders(files);
    folders.sort_by_key(|folder| folder.root);
    let mut compared = ComparedRuns::default();
    for folder in folders {
        let mut experiment = Experiment {
            root: folder.root,
            runs: read_folder(&folder)?,
        };
        if let Some(place) = folder.place_of_details {
            compared.0.insert(place, experiment);
            owned.extend(folder.indices());
            used.extend(folder.used());
            continue;
        }
        compared.name(&mut experiment);
        if experiment.runs.is_empty() {
            continue;
        }
        owned.extend(folder.indices());
        if !found.iter().any(|outer| experiment.repeats(outer)) {
            experiment.count(folder.name(), &mut tally)?;
            used.extend(folder.used());
            found.push(experiment);
        }
    }
    for (index, file) in files.iter().enumerate() {
        if owned.contains(&index) || !is_export(file) {
            continue;
        }
        let path = file.path.as_str();
        let experiment = Experiment {
            root: path.rsplit_once('.').map_or(path, |(stem, _)| stem),
            runs: read_export(file)?,
        };
        experiment.count(path, &mut tally)?;
        used.insert(index);
        found.push(experiment);
    }
    let mut document = Document::of_runs(naming::finish(found));
    for file in used.iter().map(|index| &files[*index]) {
        damage::check(file, &mut document)?;
    }
    Ok(Experiments {
        document,
        used,
        owned,
    })
}

fn read_export(file: &File) -> Result<Vec<RawRun>, ImportError> {
    if workbook::recognise(file) {
        Ok(vec![workbook::read(file)?])
    } else if copied_page::recognise(file) {
        copied_page::read(file)
    } else {
        Ok(vec![text_report::read(file)?])
    }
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
