//! The reasons that a compiler gives before its verdict on a loop.

use crate::remarks::decision::{Note, Position};
use std::collections::VecDeque;

const MOST_NOTES: usize = 32;

/// Another job's verdict may come between a reason and its own. So a reason goes with the next
/// verdict, since it may lie in inlined code, and also with the next one on its own file.
#[derive(Default)]
pub struct Pending(VecDeque<Waiting>);

struct Waiting {
    note: Note,
    was_offered: bool,
}

impl Pending {
    pub fn push(&mut self, note: Note) {
        if self.0.len() == MOST_NOTES {
            self.0.pop_front();
        }
        self.0.push_back(Waiting {
            note,
            was_offered: false,
        });
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn take_for(&mut self, head: &Position) -> Vec<Note> {
        let mut notes = Vec::new();
        self.0.retain_mut(|waiting| {
            let is_in_same_file = waiting.note.at.file == head.file;
            if is_in_same_file || !waiting.was_offered {
                notes.push(waiting.note.clone());
            }
            waiting.was_offered = true;
            !is_in_same_file
        });
        notes
    }
}
