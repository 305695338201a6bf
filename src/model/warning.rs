//! What is amiss with a run: a sentence for people, and a kind for programs.

use super::Ending;
use serde::{Deserialize, Serialize};

/// The first release wrote no kinds. These are its words for the two that change a result. They
/// describe stored data, so they must not follow the wording of today's warnings.
const RELEASED_WORDINGS: [(&str, WarningKind); 2] = [
    (
        "The program was stopped or failed (",
        WarningKind::Incomplete,
    ),
    (") fits in the last-level cache (", WarningKind::InCache),
];

/// The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    /// The program was stopped or failed.
    Incomplete,
    /// A repeat is left out.
    RepeatLeftOut,
    /// The data fits in the caches, so the run did not measure the memory.
    InCache,
    /// Memory was not where it was asked to be, or that could not be checked.
    Placement,
    /// Samples are missing, or too few.
    Sampling,
    /// The program, or some of its threads, did not run for much of the time.
    Idle,
    /// Some code has no loops, names or source lines.
    UnreadCode,
    /// Some loops are named without their source, which is gone or has changed.
    UnreadSource,
    /// The counting run failed, or some loops could not be counted.
    Uncounted,
    /// The machine's ceilings could not be measured.
    Ceilings,
    /// Some of the compiler's remarks could not be read, or fit no loop.
    Remarks,
    /// What built the code could not be observed, or is mixed.
    Build,
    /// The ranks of a job differ, or were out of sight.
    Ranks,
    /// The run's figures contradict each other.
    Inconsistent,
    /// A part of the imported files is missing, or was passed over.
    PartlyRead,
    /// A value was inferred, not stated.
    Inferred,
    /// Written without a kind, or with one that this version does not know.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Warning {
    pub kind: WarningKind,
    pub text: String,
}

impl WarningKind {
    pub fn saying(self, text: impl Into<String>) -> Warning {
        Warning {
            kind: self,
            text: text.into(),
        }
    }
}

impl super::Run {
    /// Adds a warning, unless the run has it already.
    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning.text) {
            self.warning_kinds
                .resize(self.warnings.len(), WarningKind::Other);
            self.warning_kinds.push(warning.kind);
            self.warnings.push(warning.text);
        }
    }

    /// Gives a kind to each warning that came without one.
    pub fn fill_in_kinds(&mut self) {
        self.warning_kinds.truncate(self.warnings.len());
        for text in &self.warnings[self.warning_kinds.len()..] {
            let released = RELEASED_WORDINGS
                .iter()
                .find(|(words, _)| text.contains(words));
            self.warning_kinds
                .push(released.map_or(WarningKind::Other, |(_, kind)| *kind));
        }
        // So a run without kinds comes back as it was sent.
        if self
            .warning_kinds
            .iter()
            .all(|kind| *kind == WarningKind::Other)
        {
            self.warning_kinds.clear();
        }
    }

    /// A run that is said to be incomplete, but not how, counts as stopped.
    pub fn known_ending(&self) -> Ending {
        let unknown = self
            .has_warning(WarningKind::Incomplete)
            .then_some(Ending::UNKNOWN_STOP);
        self.ending.or(unknown).unwrap_or_default()
    }

    pub fn has_warning(&self, kind: WarningKind) -> bool {
        self.warning_kinds.contains(&kind)
    }
}
