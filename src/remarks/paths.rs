//! Which file a remark speaks of. Its path is relative to wherever the compiler ran.

use super::{
    decision::{Decision, Dialect},
    report::Report,
    source_lines::Sources,
};
use crate::binary::CompileUnit;
use std::{
    collections::{BTreeSet, HashMap},
    path::{Component, Path, PathBuf},
    rc::Rc,
};

/// What one binary was compiled from.
pub struct Units {
    folders: BTreeSet<PathBuf>,
    sources: BTreeSet<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Sure,
    /// It may as well speak of another file of that name.
    Unsure,
    OtherFile,
}

/// Tells for the decisions of one report whether they speak of one file.
pub struct Resolver<'a> {
    report: &'a Report,
    units: &'a Units,
    file: PathBuf,
    known: HashMap<Spelling, Vec<PathBuf>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Spelling {
    path: Rc<str>,
    open_folders: Rc<BTreeSet<PathBuf>>,
}

impl Units {
    pub fn of(units: &[CompileUnit]) -> Self {
        let folders = BTreeSet::from_iter(units.iter().map(|unit| &unit.folder));
        Self {
            folders: folders.into_iter().map(|folder| real(folder)).collect(),
            sources: units.iter().map(|unit| real(&unit.source)).collect(),
        }
    }
}

impl<'a> Resolver<'a> {
    pub fn new(report: &'a Report, units: &'a Units, file: &str) -> Self {
        Self {
            report,
            units,
            file: real(Path::new(file)),
            known: HashMap::new(),
        }
    }

    pub fn fit(&mut self, decision: &Decision, sources: &mut Sources) -> Fit {
        let spelling = || Spelling {
            path: decision.head().file.clone(),
            open_folders: decision.open_folders.clone(),
        };
        if !self.known.contains_key(&spelling()) {
            let files = self.files_meant_by(decision);
            self.known.insert(spelling(), files);
        }
        let files = &self.known[&spelling()];
        if !files.contains(&self.file) {
            return Fit::OtherFile;
        }
        let point = decision.head().point;
        let mut rivals = files.iter().filter(|file| **file != self.file);
        if !rivals.any(|rival| sources.may_have_code_at(rival, point)) {
            Fit::Sure
        } else if sources.may_have_code_at(&self.file, point) {
            Fit::Unsure
        } else {
            Fit::OtherFile
        }
    }

    fn files_meant_by(&self, decision: &Decision) -> Vec<PathBuf> {
        let path = Path::new(&*decision.head().file);
        if path.is_absolute() {
            return vec![real(path)];
        }
        let report = self.report;
        let likeliest = self.files_at(path, report.likeliest_folder.iter().map(AsRef::as_ref));
        if !likeliest.is_empty() {
            return likeliest;
        }
        // `make` does not announce the folder in which it began, nor one that a command goes to.
        let unannounced = self.units.folders.difference(&report.entered_folders);
        let others = report.other_folders.difference(&report.entered_folders);
        let folders = decision
            .open_folders
            .iter()
            .chain(unannounced)
            .chain(others);
        let folders = BTreeSet::from_iter(folders.map(PathBuf::as_path));
        let files = self.files_at(path, folders.iter().copied());
        if !files.is_empty() || decision.dialect == Dialect::Gcc {
            return files;
        }
        // LLVM takes from an absolute path what it has in common with the working folder.
        let above = BTreeSet::from_iter(folders.iter().flat_map(|folder| folder.ancestors()));
        self.files_at(path, above.into_iter())
    }

    fn files_at<'f>(&self, path: &Path, folders: impl Iterator<Item = &'f Path>) -> Vec<PathBuf> {
        let files = BTreeSet::from_iter(folders.map(|folder| real(&folder.join(path))));
        let exists = |file: &PathBuf| {
            *file == self.file || self.units.sources.contains(file) || file.is_file()
        };
        files.into_iter().filter(exists).collect()
    }
}

/// Without links where it exists, and otherwise without `.` and `..`.
pub fn real(path: &Path) -> PathBuf {
    if let Some(found) = path.canonicalize().ok().filter(|_| path.is_absolute()) {
        return found;
    }
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => (),
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            _ => tidy.push(part),
        }
    }
    // The build's folder may be gone, and its sources still there.
    let found = tidy.canonicalize().ok().filter(|_| tidy.is_absolute());
    found.unwrap_or(tidy)
}
