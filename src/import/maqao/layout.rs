//! Sorts files into experiments, and says what each is for. Users rename, nest and prune these folders.

use super::html::{self, Page};
use crate::import::File;
use regex::Regex;
use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::LazyLock,
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Role {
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
    /// By role and run number. A file that all runs share has no number.
    files: HashMap<(Role, Option<u32>), (usize, &'a File)>,
    indices: Vec<usize>,
    used: RefCell<BTreeSet<usize>>,
}

/// MAQAO's own folders at the end of a path, with the run's number where they have one.
static INNER: LazyLock<Regex> = LazyLock::new(|| {
    let inner = r"(?:shared[^/]*/)?(?:lprof\w*?_run_(\d{1,6})|lprof(?:_npsu)?)|shared[^/]*/run_(\d{1,6})|shared|static_data(?:/cqa)?|cqa|OTTER|RESULTS/[^/]+";
    Regex::new(&format!(r"(?:^|/)(?:{inner})$")).expect("a valid pattern")
});

fn role(name: &str, file: &File) -> Option<Role> {
    Some(match name {
        "lprof_loops.csv" | "lprof_npsu.csv" => Role::Loops,
        "lprof_functions.csv" => Role::Functions,
        "expert_loops.csv" | "expert.csv" => Role::Expert,
        "global_metrics.csv" | "global_metrics.lua" => Role::GlobalMetrics,
        "global.csv" => Role::GlobalExport,
        "local_vars.csv" | "local_vars.txt" => Role::LocalVars,
        "config.json" | "config.lua" => Role::Config,
        "input_manifest.csv" => Role::Manifest,
        _ => name
            .strip_suffix("_cqa.csv")
            .map(|key| Role::Cqa(key.to_owned()))
            .or_else(|| html::kind(file).map(Role::Page))?,
    })
}

pub fn folders(files: &[File]) -> Vec<Folder<'_>> {
    let mut folders: Vec<Folder> = Vec::new();
    let mut by_root: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, file) in files.iter().enumerate() {
        let (parent, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
        let Some(role) = role(name, file) else {
            continue;
        };
        let inner = INNER.captures(parent);
        let run = inner
            .as_ref()
            .and_then(|parts| parts.get(1).or(parts.get(2))?.as_str().parse().ok());
        let mut root = inner.map_or(parent, |parts| &parent[..parts.get_match().start()]);
        let key = (role, run);
        let is_free = |at: &usize| !folders[*at].files.contains_key(&key);
        let mut known = by_root
            .get(root)
            .and_then(|all| all.iter().copied().find(is_free));
        // Several reports in one RESULTS folder, or several like files chosen together, are each their own.
        if known.is_none() && by_root.contains_key(root) {
            if !matches!(key.0, Role::Page(_) | Role::Loops) {
                folders[by_root[root][0]].indices.push(index);
                continue;
            }
            root = parent;
            known = by_root
                .get(root)
                .and_then(|all| all.iter().copied().find(is_free));
        }
        let at = known.unwrap_or_else(|| {
            by_root.entry(root).or_default().push(folders.len());
            folders.push(Folder {
                root,
                files: HashMap::new(),
                indices: Vec::new(),
                used: RefCell::default(),
            });
            folders.len() - 1
        });
        folders[at].files.insert(key, (index, file));
        folders[at].indices.push(index);
    }
    drop_repeated_details(folders)
}

/// A compare report's `detailed/run_N` are its runs again, with functions and outer loops, so they take its place.
fn drop_repeated_details(mut folders: Vec<Folder<'_>>) -> Vec<Folder<'_>> {
    let detailed: Vec<&str> = folders
        .iter()
        .filter_map(|folder| Some(folder.root.rsplit_once("/detailed/")?.0))
        .collect();
    let is_replaced = |folder: &Folder| {
        let parent = |file: &File| {
            file.path
                .rsplit_once('/')
                .is_some_and(|(parent, _)| detailed.contains(&parent))
        };
        folder
            .files
            .iter()
            .any(|((role, _), (_, file))| matches!(role, Role::Page(_)) && parent(file))
    };
    folders.retain(|folder| !is_replaced(folder));
    folders
}

impl<'a> Folder<'a> {
    /// The run's own file, and notes that it was used.
    pub fn own(&self, role: Role, run: Option<u32>) -> Option<&'a File> {
        let (index, file) = self.files.get(&(role, run))?;
        self.used.borrow_mut().insert(*index);
        Some(file)
    }

    /// The run's own file, or else the one that the runs share.
    pub fn get(&self, role: Role, run: Option<u32>) -> Option<&'a File> {
        self.own(role.clone(), run).or_else(|| self.own(role, None))
    }

    pub fn path_of(&self, role: Role) -> Option<&'a str> {
        Some(&self.files.get(&(role, None))?.1.path)
    }

    /// The runs that have a file of this role.
    pub fn runs_with(&self, role: &Role) -> BTreeSet<Option<u32>> {
        self.files
            .keys()
            .filter(|(own, _)| own == role)
            .map(|(_, run)| *run)
            .collect()
    }

    pub fn used(&self) -> BTreeSet<usize> {
        self.used.take()
    }

    pub fn indices(&self) -> &[usize] {
        &self.indices
    }
}
