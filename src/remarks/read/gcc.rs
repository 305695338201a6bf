//! Gathers gcc's messages into one decision for each loop.
//!
//! gcc tries one size of vectors after another. A plain log has its verdict, followed by the reason
//! for the last size. Dumps, records and logs with `-internals` have the reasons for all sizes
//! before the verdict, and the first of these is the one that counts.

use super::{gcc_words, pending::Pending};
use crate::{
    model::remark::{Hindrance, RemarkKind},
    remarks::decision::{Decision, Dialect, Fate, FunctionKey, NO_REASON, Note, Position},
};
use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    rc::Rc,
};

pub type OpenFolders = Rc<BTreeSet<PathBuf>>;

/// Of the reasons for one loop, in case the first ones prove to be another's.
const MOST_REASONS: usize = 4;
const MOST_HELD: usize = 1000;

#[derive(Default)]
pub struct Reader {
    function: Option<FunctionKey>,
    pending: Pending,
    /// The latest verdict on each file, which the next messages may add to.
    held: HashMap<Rc<str>, Held>,
    /// The file of the very latest.
    latest: Option<Rc<str>>,
}

struct Held {
    decision: Decision,
    awaits_reason: bool,
}

impl Reader {
    pub fn begin_function(&mut self, function: Option<FunctionKey>, out: &mut Vec<Decision>) {
        self.lose_track(out);
        self.function = function;
    }

    /// What follows may not belong to what went before.
    pub fn lose_track(&mut self, out: &mut Vec<Decision>) {
        self.pending.clear();
        self.finish(out);
    }

    pub fn finish(&mut self, out: &mut Vec<Decision>) {
        for (_, held) in self.held.drain() {
            held.release(out);
        }
    }

    /// gcc indents the messages that a plain log lacks.
    pub fn missed(
        &mut self,
        at: Position,
        message: &str,
        open: &OpenFolders,
        out: &mut Vec<Decision>,
    ) {
        let is_internal = message.starts_with(' ');
        let message = message.trim();
        if message.starts_with(NO_REASON) {
            return self.failed(&at, open, out);
        }
        if message.starts_with("unsupported SLP instances") || gcc_words::is_on_basic_block(message)
        {
            // The loop is analysed anew, or this is another pass.
            if is_internal {
                self.pending.clear();
            }
            return;
        }
        let reason = gcc_words::reason(&at, message);
        let is_call = |note: &&Note| note.cause == Some(Hindrance::Call);
        // A call of `sqrt` is reported only like this, since the loop fails on its test for errno.
        if let Some(call) = reason.as_ref().filter(is_call) {
            out.push(self.decision(Fate::Aside, call.clone(), open));
        }
        if is_internal {
            reason.into_iter().for_each(|it| self.pending.push(it));
        } else if let Some(held) = self.awaiting_reason(&at) {
            held.awaits_reason = false;
            held.decision.notes.extend(reason);
            // gcc reports a failure for the inner loop, whose code is vector code all the same.
            if message.starts_with("outer-loop already vectorized") {
                let text = "vectorized as a part of the loop around it";
                held.decision.fate = Fate::Vectorized;
                held.decision.verdict = Note::new(&at, RemarkKind::Vectorized, text);
                held.decision.notes.clear();
            }
        }
    }

    pub fn optimized(
        &mut self,
        at: Position,
        message: &str,
        open: &OpenFolders,
        out: &mut Vec<Decision>,
    ) {
        let message = message.trim();
        let same_loop = self.held.get_mut(&at.file).map(|held| &mut held.decision);
        let same_loop = same_loop.filter(|it| it.fate == Fate::Vectorized && *it.head() == at);
        if message.starts_with("loop vectorized") {
            self.pending.take_for(&at);
            // The remainder follows, with narrower vectors.
            let is_narrower = |body: &Decision| bytes_in(message) < bytes_in(&body.verdict.text);
            if !same_loop.is_some_and(|body| is_narrower(body)) {
                let verdict = Note::new(&at, RemarkKind::Vectorized, message);
                self.hold(self.decision(Fate::Vectorized, verdict, open), out);
            }
        } else if message.starts_with("loop versioned for vectorization because of possible alias")
        {
            let note = Note::new(&at, RemarkKind::Transformed, message);
            let note = note.caused_by(Some(Hindrance::Aliasing));
            if let Some(body) = same_loop.filter(|body| body.notes.is_empty()) {
                body.notes.push(note);
            }
        } else if let Some(note) = gcc_words::transformation(&at, message) {
            out.push(self.decision(Fate::Aside, note, open));
        }
    }

    fn failed(&mut self, at: &Position, open: &OpenFolders, out: &mut Vec<Decision>) {
        let verdict = Note::reason(at, NO_REASON, None);
        let mut decision = self.decision(Fate::Scalar, verdict, open);
        for note in self.pending.take_for(at) {
            let ends_first_try = note.at == *at && gcc_words::gives_up(&note.text);
            if !decision.notes.contains(&note) {
                decision.notes.push(note);
            }
            if ends_first_try {
                break;
            }
        }
        decision.notes.truncate(MOST_REASONS);
        self.hold(decision, out);
    }

    fn awaiting_reason(&mut self, at: &Position) -> Option<&mut Held> {
        let awaits = |file: &&Rc<str>| self.held.get(*file).is_some_and(|it| it.awaits_reason);
        let file = [&at.file].into_iter().chain(&self.latest).find(awaits)?;
        self.held.get_mut(file)
    }

    fn decision(&self, fate: Fate, verdict: Note, open: &OpenFolders) -> Decision {
        Decision {
            function: self.function,
            open_folders: open.clone(),
            ..Decision::new(Dialect::Gcc, fate, verdict)
        }
    }

    fn hold(&mut self, decision: Decision, out: &mut Vec<Decision>) {
        let head = decision.head().clone();
        if let Some(mut earlier) = self.held.remove(&head.file) {
            earlier.decision.is_followed = earlier.decision.head().point.line == head.point.line;
            earlier.release(out);
        }
        if self.held.len() == MOST_HELD {
            self.finish(out);
        }
        let held = Held {
            awaits_reason: decision.fate == Fate::Scalar,
            decision,
        };
        self.held.insert(head.file.clone(), held);
        self.latest = Some(head.file);
    }
}

impl Held {
    fn release(self, out: &mut Vec<Decision>) {
        let mut notes = self.decision.notes.iter();
        if !notes.any(|note| gcc_words::is_on_outer_loop(&note.text)) {
            out.push(self.decision);
        }
    }
}

/// Of "loop vectorized using 32 byte vectors".
fn bytes_in(message: &str) -> Option<u32> {
    message.split(' ').find_map(|word| word.parse().ok())
}
