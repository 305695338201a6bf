//! Gathers the remarks of clang, flang and their kin into one decision for each loop.
//!
//! The reasons come first, each at the instruction in question, and then the verdict at the loop.

use super::pending::Pending;
use crate::{
    model::remark::{Hindrance, RemarkKind},
    remarks::decision::{Decision, Dialect, Fate, Note, Position, cause_among},
};

/// Two common reasons have none. "Cannot identify array bounds" is said of indirect accesses and of
/// pointers that may be overwritten, and "could not be identified as reduction" of recurrences and
/// of a maximum without `-ffast-math`.
const CAUSES: [(&str, Hindrance); 14] = [
    ("reorder floating-point", Hindrance::Reordering),
    ("reorder memory operations", Hindrance::Aliasing),
    ("too many memory checks", Hindrance::Aliasing),
    ("loop carried data dependence", Hindrance::Dependency),
    ("Unsafe indirect dependence", Hindrance::AccessPattern),
    ("call instruction cannot be", Hindrance::Call),
    ("library call cannot be", Hindrance::Call),
    ("number of loop iterations", Hindrance::TripCount),
    ("switch", Hindrance::ControlFlow),
    ("control flow", Hindrance::ControlFlow),
    ("early exit", Hindrance::ControlFlow),
    ("vectorization is not beneficial", Hindrance::Cost),
    ("trip count is below the minial", Hindrance::Cost),
    ("trip count is below the minimal", Hindrance::Cost),
];
const TRANSFORMATIONS: [&str; 6] = [
    "Loop interchanged",
    "distributed loop",
    "unroll and jammed loop",
    "Stores SLP vectorized",
    "Vectorized horizontal reduction",
    "interleaved loop",
];
/// Said of a loop that was vectorized before, as at link time, and after any other reason.
const SAYS_NOTHING: [&str; 2] = [
    "has already been vectorized",
    ": instruction cannot be vectorized",
];

#[derive(Default)]
pub struct Reader {
    pending: Pending,
}

impl Reader {
    pub fn forget_reasons(&mut self) {
        self.pending.clear();
    }

    pub fn remark(&mut self, at: Position, message: &str) -> Option<Decision> {
        let text = shortened(message);
        let note = |kind| Note::new(&at, kind, &text);
        let cause = cause_among(&CAUSES, &text);
        if text.starts_with("vectorized loop") || text.starts_with("vectorized outer loop") {
            self.pending.take_for(&at);
            let verdict = note(RemarkKind::Vectorized);
            return Some(Decision::new(Dialect::Llvm, Fate::Vectorized, verdict));
        }
        let is_bare = text == "loop not vectorized" || text.starts_with("loop not vectorized (");
        if is_bare || text.contains("vectorization is not beneficial") {
            let verdict = Note::reason(&at, &text, cause);
            return Some(Decision {
                notes: self.pending.take_for(&at),
                ..Decision::new(Dialect::Llvm, Fate::Scalar, verdict)
            });
        }
        let aside = |note| Some(Decision::new(Dialect::Llvm, Fate::Aside, note));
        if SAYS_NOTHING.iter().any(|words| text.contains(words)) {
            None
        } else if text.starts_with("loop not vectorized: ") {
            let reason = Note::reason(&at, &text, cause);
            self.pending.push(reason.clone());
            // The verdict may be missing from the log, or lie in a header.
            aside(reason)
        } else if TRANSFORMATIONS.iter().any(|start| text.starts_with(start)) {
            aside(note(RemarkKind::Transformed))
        } else {
            None
        }
    }
}

/// Without advice on pragmas, positions and scores, and on one line.
fn shortened(message: &str) -> String {
    let endings = [
        "; allow reordering",
        ". Use #pragma",
        " Memory location is",
        " with cost ",
    ];
    let lines = message.lines().map(|mut line| {
        for ending in endings {
            line = line.split(ending).next().unwrap_or(line);
        }
        line.trim().trim_end_matches('.')
    });
    Vec::from_iter(lines).join(". ")
}
