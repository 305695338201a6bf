//! Follows a build through its folders, by what make, ninja and the commands say.

use crate::{import::patterns::patterns, remarks::report::Report};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    rc::Rc,
};

const MOST_FOLDERS: usize = 100_000;

patterns! {
    MOVE = r#": (Entering|Leaving) directory [`'‘"](.*)['’"]$"#;
    CD = r#"^\(? ?cd "?([^"&;]+?)"? ?(?:&&|;)"#;
}

#[derive(Default)]
pub struct Folders {
    /// How often each was entered and not left.
    depths: BTreeMap<PathBuf, usize>,
    open: Rc<BTreeSet<PathBuf>>,
}

impl Folders {
    pub fn open(&self) -> &Rc<BTreeSet<PathBuf>> {
        &self.open
    }

    pub fn line(&mut self, line: &str, report: &mut Report) {
        if report.entered_folders.len() + report.other_folders.len() >= MOST_FOLDERS {
            return;
        }
        if let Some(found) = MOVE.find(line).and_then(|_| MOVE.captures(line)) {
            let folder = Path::new(&found[2]);
            // ninja says it as it was told, which may be relative to anywhere.
            if folder.is_absolute() {
                report.entered_folders.insert(folder.to_owned());
                self.moved(folder, &found[1] == "Entering");
            }
        } else if let Some(found) = CD.find(line).and_then(|_| CD.captures(line)) {
            let from = self.open.iter().chain(&report.likeliest_folder);
            let folders = Vec::from_iter(from.map(|from| from.join(&found[1])));
            report.other_folders.extend(folders);
        }
    }

    fn moved(&mut self, folder: &Path, is_entering: bool) {
        let depth = self.depths.entry(folder.to_owned()).or_default();
        if is_entering {
            *depth += 1;
        } else if *depth > 1 {
            *depth -= 1;
        } else {
            self.depths.remove(folder);
        }
        self.open = Rc::new(self.depths.keys().cloned().collect());
    }
}
