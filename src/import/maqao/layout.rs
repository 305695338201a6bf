//! Sorts files into experiments, and says what each is for. Users rename, nest and prune these
//! folders.

use super::html::{self, Page};
use crate::import::File;
use crate::import::patterns::patterns;
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FileKind {
    Loops,
    Functions,
    Expert,
    GlobalMetrics,
    GlobalExport,
    LocalVars,
    Config,
    Manifest,
    /// `<module>_<id>`.
    Cqa(String),
    Page(Page),
}

/// One experiment, or one report without its experiment.
pub struct Folder<'a> {
    pub root: &'a str,
    /// For a compare report, the folder that holds its `detailed`.
    pub place_of_details: Option<&'a str>,
    files: HashMap<Slot, Listed<'a>>,
    /// Of all its files, also those that found their slot taken.
    indices: Vec<usize>,
    used: RefCell<BTreeSet<usize>>,
}

/// A folder has at most one file for each.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Slot {
    kind: FileKind,
    /// A file that all runs share has no number.
    run: Option<u32>,
}

/// A file with its index in the upload.
struct Listed<'a> {
    index: usize,
    file: &'a File,
}

patterns! {
    /// MAQAO's own folders at the end of a path, with the run's number where they have one.
    INNER = concat!(
        r"(?:^|/)(?:(?:shared[^/]*/)?(?:lprof\w*?_run_(\d{1,6})|lprof(?:_npsu)?)",
        r"|shared[^/]*/run_(\d{1,6})|shared|static_data(?:/cqa)?|cqa|OTTER|RESULTS/[^/]+)$",
    );
}

fn kind(name: &str, file: &File, is_alone: bool) -> Option<FileKind> {
    Some(match name {
        "lprof_loops.csv" | "lprof_npsu.csv" => FileKind::Loops,
        "lprof_functions.csv" => FileKind::Functions,
        "expert_loops.csv" | "expert.csv" => FileKind::Expert,
        "global_metrics.csv" | "global_metrics.lua" => FileKind::GlobalMetrics,
        "global.csv" => FileKind::GlobalExport,
        "local_vars.csv" | "local_vars.txt" => FileKind::LocalVars,
        "config.json" | "config.lua" => FileKind::Config,
        "input_manifest.csv" => FileKind::Manifest,
        _ => match name.strip_suffix("_cqa.csv") {
            Some(key) => FileKind::Cqa(key.to_owned()),
            None => FileKind::Page(html::kind(file, is_alone)?),
        },
    })
}

pub fn folders(files: &[File]) -> Vec<Folder<'_>> {
    let mut sorter = Sorter::default();
    for (index, file) in files.iter().enumerate() {
        sorter.add(Listed { index, file }, files.len() == 1);
    }
    mark_repeated_details(sorter.folders)
}

#[derive(Default)]
struct Sorter<'a> {
    folders: Vec<Folder<'a>>,
    /// Indices into `folders`. Like files that were chosen together share a root.
    by_root: HashMap<&'a str, Vec<usize>>,
    /// How many of a root's folders, from the first on, have this slot taken.
    taken: HashMap<(&'a str, Slot), usize>,
}

impl<'a> Sorter<'a> {
    fn add(&mut self, listed: Listed<'a>, is_alone: bool) {
        let path = listed.file.path.as_str();
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let Some(kind) = kind(name, listed.file, is_alone) else {
            return;
        };
        let mut slot = Slot { kind, run: None };
        let mut root = parent;
        if let Some(inner) = INNER.captures(parent) {
            let number = inner.get(1).or(inner.get(2));
            slot.run = number.and_then(|number| number.as_str().parse().ok());
            root = &parent[..inner.get_match().start()];
        }
        if let Some(known) = self.by_root.get(root)
            && self.taken.get(&(root, slot.clone())) == Some(&known.len())
        {
            if !matches!(slot.kind, FileKind::Page(_) | FileKind::Loops) {
                self.folders[known[0]].indices.push(listed.index);
                return;
            }
            // Each further report in one RESULTS folder, and each further profile, is its own.
            root = parent;
        }
        let folder = self.first_with_room(root, &slot);
        folder.indices.push(listed.index);
        folder.files.insert(slot, listed);
    }

    fn first_with_room(&mut self, root: &'a str, slot: &Slot) -> &mut Folder<'a> {
        let known = self.by_root.entry(root).or_default();
        let taken = self.taken.entry((root, slot.clone())).or_default();
        if *taken == known.len() {
            known.push(self.folders.len());
            self.folders.push(Folder {
                root,
                place_of_details: None,
                files: HashMap::new(),
                indices: Vec::new(),
                used: RefCell::default(),
            });
        }
        let index = known[*taken];
        *taken += 1;
        &mut self.folders[index]
    }
}

/// A compare report's `detailed/run_N` are its runs again, with functions and outer loops, so they
/// take its place.
fn mark_repeated_details(mut folders: Vec<Folder<'_>>) -> Vec<Folder<'_>> {
    let detailed: HashSet<&str> = folders
        .iter()
        .filter_map(|folder| Some(folder.root.rsplit_once("/detailed/")?.0))
        .collect();
    for folder in &mut folders {
        let pages = folder
            .files
            .iter()
            .filter(|(slot, _)| matches!(slot.kind, FileKind::Page(_)));
        let mut places = pages.filter_map(|(_, it)| Some(it.file.path.rsplit_once('/')?.0));
        folder.place_of_details = places.find_map(|place| detailed.get(place).copied());
    }
    folders
}

impl<'a> Folder<'a> {
    /// What an error calls it. Files that the user named one by one have no root.
    pub fn name(&self) -> &'a str {
        if self.root.is_empty() {
            "the upload"
        } else {
            self.root
        }
    }

    /// The run's own file, which is noted as used.
    pub fn own(&self, kind: FileKind, run: Option<u32>) -> Option<&'a File> {
        let listed = self.files.get(&Slot { kind, run })?;
        self.used.borrow_mut().insert(listed.index);
        Some(listed.file)
    }

    pub fn page(&self, page: Page) -> Option<&'a File> {
        self.own(FileKind::Page(page), None)
    }

    /// The run's own file, or else the one that the runs share.
    pub fn get(&self, kind: FileKind, run: Option<u32>) -> Option<&'a File> {
        self.own(kind.clone(), run).or_else(|| self.own(kind, None))
    }

    /// Of a file that the runs share, without noting it as used.
    pub fn path_of(&self, kind: FileKind) -> Option<&'a str> {
        Some(&self.files.get(&Slot { kind, run: None })?.file.path)
    }

    /// The runs that have a file of this kind.
    pub fn runs_with(&self, kind: &FileKind) -> BTreeSet<Option<u32>> {
        self.files
            .keys()
            .filter(|slot| slot.kind == *kind)
            .map(|slot| slot.run)
            .collect()
    }

    pub fn used(&self) -> BTreeSet<usize> {
        self.used.take()
    }

    pub fn indices(&self) -> &[usize] {
        &self.indices
    }
}
