//! What compilers said about loops: read from logs and records, and matched to a profile.

mod attach;
mod choice;
mod decision;
mod doubts;
mod on_file;
mod paths;
mod read;
mod report;
mod source_lines;

use crate::{
    binary::{Binary, Module},
    import::patterns::patterns,
    model::{Run, Warning, WarningKind, figures::counted},
};
use anyhow::Context;
use doubts::Doubts;
use read::Form;
use report::Report;
use std::{
    fs::File,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// Bounds the memory, at about 100 MB. A decision that is repeated counts once.
const MOST_DECISIONS: usize = 250_000;
const FLAGS: &str = "Build with -g and -fopt-info-vec-optimized-missed-internals (gcc), \
    -fsave-optimization-record or -Rpass=loop-vectorize -Rpass-missed=loop-vectorize \
    -Rpass-analysis=loop-vectorize (clang), or -qopt-report=2 (icx). A log needs stderr too.";

patterns! {
    /// The names that compilers give their records and gcc its dumps.
    RECORD = r"\.(?:opt\.(?:ld\.)?yaml|opt-record\.json|optrpt)|\.vect$";
}

#[derive(Default)]
pub struct Remarks {
    reports: Vec<Report>,
    decisions: usize,
    warnings: Vec<Warning>,
    /// The user named the files, and so expects remarks.
    were_asked_for: bool,
}

impl Remarks {
    /// Of logs, records, and folders with records.
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut remarks = Self {
            were_asked_for: !paths.is_empty(),
            ..Self::default()
        };
        for path in paths {
            let before = remarks.reports.len();
            for file in files_at(path).with_context(|| cannot_read(path))? {
                remarks
                    .add_users(&file)
                    .with_context(|| cannot_read(&file))?;
            }
            if remarks.reports.len() == before {
                let name = name_of(path);
                remarks.warn(format!("{name} holds no remark on a loop. {FLAGS}"));
            }
        }
        Ok(remarks)
    }

    /// Adds what a compiler wrote in the build that will run. `folder` is where it ran.
    pub fn add_observed(&mut self, file: &Path, folder: &Path) {
        let mut report = self.new_report("the compiler's report".to_owned());
        report.likeliest_folder = Some(folder.to_owned());
        let opened = File::open(file).map_err(anyhow::Error::from);
        match opened.and_then(|input| read::read(input, &mut report)) {
            Ok(_) => self.keep(report),
            Err(error) => self.warn(format!("A compiler's remarks cannot be read: {error}.")),
        }
    }

    /// What was amiss with the files.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// `modules` are those that the run's loops lie in.
    pub fn attach(&self, run: &mut Run, modules: &[Module]) {
        for warning in &self.warnings {
            run.warn(warning.clone());
        }
        if self.reports.is_empty() {
            return;
        }
        let mut doubts = Doubts::default();
        for module in modules {
            let name = Some(name_of(&module.path));
            let has_loops = || {
                run.loops
                    .iter()
                    .any(|it| it.module == name && it.file.is_some())
            };
            if let Some(file) = module.file().filter(|_| has_loops())
                && let Ok(binary) = Binary::read(file)
            {
                attach::to_loops_of(&binary, &mut run.loops, &self.reports, &mut doubts);
            }
        }
        let has_remarks = run.loops.iter().any(|asm| !asm.remarks.is_empty());
        if self.were_asked_for && !has_remarks && doubts.is_empty() {
            let text = format!("No remark fits a profiled loop. {FLAGS}");
            run.warn(WarningKind::Remarks.saying(text));
        }
        doubts.warnings().for_each(|warning| run.warn(warning));
    }

    fn add_users(&mut self, file: &Path) -> anyhow::Result<()> {
        let input = File::open(file)?;
        let mut report = self.new_report(name_of(file));
        let folder = paths::real(&std::path::absolute(file)?);
        report.likeliest_folder = folder.parent().map(Path::to_owned);
        let form = read::read(&input, &mut report)?;
        report.written = Some(input.metadata()?.modified()?);
        // A record lies beside its object, but a log may lie anywhere.
        if form == Form::Log {
            report.other_folders.extend(report.likeliest_folder.take());
        }
        self.keep(report);
        Ok(())
    }

    fn new_report(&self, name: String) -> Report {
        let mut report = Report::default();
        report.name = name;
        report.room = MOST_DECISIONS - self.decisions;
        report
    }

    fn keep(&mut self, report: Report) {
        self.decisions = MOST_DECISIONS - report.room;
        if report.has_overflowed {
            self.warn(format!(
                "Only the first {MOST_DECISIONS} different remarks were read. Give the records of \
                 the hot files alone."
            ));
        }
        if report.garbled > 0 {
            self.warn(format!(
                "Passed over in {}: {} cut short or torn by another job's output, which `make -O` \
                 prevents.",
                report.name,
                counted(report.garbled, "remark"),
            ));
        }
        if !report.is_empty() {
            self.reports.push(report);
        }
    }

    fn warn(&mut self, text: String) {
        let warning = WarningKind::Remarks.saying(text);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// The file itself, or the records in a folder at any depth.
fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let file = entry?.into_path();
        if RECORD.is_match(&name_of(&file)) && file.is_file() {
            files.push(file);
        }
    }
    Ok(files)
}

fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str());
    name.to_string_lossy().into_owned()
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read the remarks in {}", path.display())
}
