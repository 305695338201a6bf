//! The decisions of one log or record, each once.

use super::decision::Decision;
use crate::model::{base_name, compiler::Release};
use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    time::SystemTime,
};

#[derive(Default)]
pub struct Report {
    /// What warnings call it.
    pub name: String,
    /// `None` where it is known to be of the build that runs.
    pub written: Option<SystemTime>,
    pub compiler: Option<Release>,
    /// Where the compiler ran, if its paths lead to a file from there.
    pub likeliest_folder: Option<PathBuf>,
    /// Every folder that `make` said it entered.
    pub entered_folders: BTreeSet<PathBuf>,
    /// Where else a compiler may have run.
    pub other_folders: BTreeSet<PathBuf>,
    /// Remarks that were torn by another job's output, or cannot be parsed.
    pub garbled: usize,
    /// How many more decisions it takes.
    pub room: usize,
    pub has_overflowed: bool,
    by_base_name: HashMap<String, BTreeSet<Decision>>,
}

impl Report {
    pub fn add(&mut self, decision: Decision) {
        let name = base_name(&decision.head().file).to_owned();
        if self.room == 0 {
            let known = self.by_base_name.get(&name);
            self.has_overflowed |= !known.is_some_and(|known| known.contains(&decision));
        } else if self.by_base_name.entry(name).or_default().insert(decision) {
            self.room -= 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_base_name.is_empty()
    }

    /// Those on any file with the same base name.
    pub fn on_namesakes_of(&self, file: &str) -> impl Iterator<Item = &Decision> {
        self.by_base_name.get(base_name(file)).into_iter().flatten()
    }
}
