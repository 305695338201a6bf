//! Why remarks were kept from loops, as a few warnings.

use crate::model::{
    Warning, WarningKind, base_name,
    figures::{counted, listed},
};
use std::collections::{BTreeMap, BTreeSet};

const MOST_NAMES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    OtherCompiler { speaker: String, builder: String },
    Outdated,
    Ambiguous,
    Contradicted,
    NoReason,
}

/// The base names of the sources that each concerns.
#[derive(Default)]
pub struct Doubts(BTreeMap<Doubt, BTreeSet<String>>);

impl Doubts {
    pub fn note(&mut self, doubt: Doubt, file: &str) {
        let files = self.0.entry(doubt).or_default();
        files.insert(base_name(file).to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn warnings(self) -> impl Iterator<Item = Warning> {
        let said = |(doubt, files): (Doubt, _)| WarningKind::Remarks.saying(doubt.text(&files));
        self.0.into_iter().map(said)
    }
}

impl Doubt {
    fn text(&self, files: &BTreeSet<String>) -> String {
        let mut names = Vec::from_iter(files.iter().take(MOST_NAMES).cloned());
        if files.len() > MOST_NAMES {
            names.push(counted(files.len() - MOST_NAMES, "other file"));
        }
        let files = listed(names);
        match self {
            Self::OtherCompiler { speaker, builder } => format!(
                "Remarks on {files} are left out: they are from {speaker}, but {builder} built \
                 the code."
            ),
            Self::Outdated => format!(
                "Remarks on {files} are left out: the source has changed since they were made, or \
                 since the build. Build again."
            ),
            Self::Ambiguous => format!(
                "Remarks on {files} are left out: they may be on another file of that name. Use \
                 `make -w -O`, absolute paths or optimisation records."
            ),
            Self::Contradicted => format!(
                "Remarks on {files} are left out: the machine code contradicts them, so they may \
                 be of a build with other flags."
            ),
            Self::NoReason => format!(
                "gcc's remarks do not say why a hot loop in {files} is not vectorized. With \
                 -fopt-info-vec-optimized-missed-internals they do."
            ),
        }
    }
}
