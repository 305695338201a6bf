//! Finds room, in a routine's original code, for the jumps that lead into its copy.
//!
//! A call stays where it is: the copy jumps to it, and the place that it returns to jumps back. So
//! return addresses are the original ones, and exceptions, `longjmp` and backtraces work as ever.
//! The rest of the original is dead. It holds the jumps, and traps wherever there is none.

use super::{Uncounted, routine::Routine};
use crate::binary::{
    Binary,
    movable::{Role, Transfer},
    processor::{self, NEAR_JUMP_BYTES, SHORT_JUMP_BYTES},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

const MOST_PADDING_BYTES: u64 = 15;

pub struct Doors {
    /// By the step that each leads to.
    pub entries: BTreeMap<usize, Door>,
    /// The calls that return through a door.
    pub calls: BTreeSet<usize>,
    /// Those of them that stay. The others give way to a jump, and the copy imitates them.
    pub kept_calls: BTreeSet<usize>,
    /// What is overwritten of each part: itself, and the padding after it.
    pub extents: Vec<Range<u64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Door {
    Near,
    /// A short jump, to a near one at this address.
    Short(u64),
    Trap,
}

impl Doors {
    /// A call to one of the `leaves` goes straight from copy to copy, and needs no door.
    pub fn fit(
        binary: &Binary,
        routine: &Routine,
        mut entries: BTreeSet<usize>,
        leaves: &BTreeSet<u64>,
    ) -> Result<Self, Uncounted> {
        let mut doors = Self {
            entries: BTreeMap::new(),
            calls: BTreeSet::new(),
            kept_calls: BTreeSet::new(),
            extents: extents(binary, routine),
        };
        for (index, step) in routine.steps.iter().enumerate() {
            if let Transfer::Call(target) = step.code.transfer
                && !target.is_some_and(|target| leaves.contains(&target))
            {
                doors.calls.insert(index);
                entries.extend(routine.after(index));
            }
        }
        doors.kept_calls.clone_from(&doors.calls);
        loop {
            let in_the_way = doors.try_to_fit(routine, &entries);
            if in_the_way.is_empty() {
                break;
            }
            doors.kept_calls.retain(|call| !in_the_way.contains(call));
        }
        let mut parts = routine.parts.iter();
        if parts.any(|part| !part.is_cold && doors.entries[&part.steps.start] == Door::Trap) {
            return Err(Uncounted::TooShort);
        }
        Ok(doors)
    }

    /// Returns the calls that leave an entry no room.
    fn try_to_fit(&mut self, routine: &Routine, entries: &BTreeSet<usize>) -> BTreeSet<usize> {
        let mut space = Space::of(&self.extents);
        for call in &self.kept_calls {
            space.take(routine.steps[*call].code.addresses());
        }
        let mut in_the_way = BTreeSet::new();
        let mut cramped = Vec::new();
        // Backwards, so that each entry finds the next one there already.
        for &entry in entries.iter().rev() {
            let address = routine.steps[entry].code.address;
            if space.take(address..address + NEAR_JUMP_BYTES) {
                self.entries.insert(entry, Door::Near);
                continue;
            }
            self.entries.insert(entry, Door::Trap);
            if space.take(address..address + SHORT_JUMP_BYTES) {
                cramped.push(entry);
            } else {
                space.take(address..address + 1);
            }
        }
        for entry in cramped {
            let from = routine.steps[entry].code.address + SHORT_JUMP_BYTES;
            let reach = i8::MIN..=i8::MAX;
            let mut places = reach.map(|distance| from.wrapping_add_signed(distance.into()));
            let is_free = |place: &u64| space.take(*place..place.saturating_add(NEAR_JUMP_BYTES));
            if let Some(place) = places.find(is_free) {
                self.entries.insert(entry, Door::Short(place));
            }
        }
        for (&entry, _) in self.entries.iter().filter(|(_, door)| **door == Door::Trap) {
            let end = routine.steps[entry].code.address + NEAR_JUMP_BYTES;
            let next_call = self.kept_calls.range(entry..).next();
            in_the_way.extend(next_call.filter(|call| routine.steps[**call].code.address < end));
        }
        in_the_way
    }
}

fn extents(binary: &Binary, routine: &Routine) -> Vec<Range<u64>> {
    let mut extents = Vec::new();
    for part in &routine.parts {
        let mut extent = part.symbol.addresses.clone();
        if !routine.steps[part.steps.end - 1].code.transfer.goes_on() {
            let after = extent.end..extent.end + MOST_PADDING_BYTES;
            for code in processor::movables(binary, &after) {
                let is_unused = |address| binary.function_at(address).is_none();
                if code.role != Role::Padding || !code.addresses().all(is_unused) {
                    break;
                }
                extent.end = code.end();
            }
        }
        extents.push(extent);
    }
    extents
}

/// The bytes that may be written, and those of them that are taken.
struct Space<'a> {
    extents: &'a [Range<u64>],
    /// The end of each stretch, by its start.
    taken: BTreeMap<u64, u64>,
}

impl<'a> Space<'a> {
    fn of(extents: &'a [Range<u64>]) -> Self {
        Self {
            extents,
            taken: BTreeMap::new(),
        }
    }

    /// All of them, or none.
    fn take(&mut self, wanted: Range<u64>) -> bool {
        let holds_it =
            |extent: &Range<u64>| extent.start <= wanted.start && wanted.end <= extent.end;
        let before = self.taken.range(..wanted.end).next_back();
        let is_free =
            self.extents.iter().any(holds_it) && before.is_none_or(|(_, end)| *end <= wanted.start);
        if is_free {
            self.taken.insert(wanted.start, wanted.end);
        }
        is_free
    }
}
