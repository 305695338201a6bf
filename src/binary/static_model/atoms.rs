//! What is known of the numbers that the code does not show: in which loop they change, and how.

use super::value::{Atom, Value};
use std::collections::BTreeMap;

/// The number of a lane within a vector.
pub const LANE: Atom = Atom(0);

/// Of several, the later in this order prevails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// The number of the pass, from 0.
    Counts,
    /// From pass to pass, by arithmetic that we do not follow.
    Computed,
    /// It is loaded from ever other addresses, or computed from such.
    Loaded,
    /// It may or may not change: it is a call's result, say, or depends on the path taken.
    Unknown,
}

/// A later one in this order prevails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variation {
    /// That of the innermost loop in which it changes. An outermost loop has 1.
    pub depth: u32,
    pub change: Change,
}

impl Variation {
    pub const NONE: Self = Self::at(0, Change::Counts);

    pub const fn at(depth: u32, change: Change) -> Self {
        Self { depth, change }
    }
}

struct Facts {
    variation: Variation,
    is_derived: bool,
}

/// How a value moves from one pass of a loop to the next.
pub enum Motion {
    /// By this much, which may be 0.
    Steps(Value),
    Loaded,
    Unknown,
}

pub struct Atoms {
    facts: Vec<Facts>,
    contents: BTreeMap<(Value, u32), Value>,
}

impl Atoms {
    pub fn new() -> Self {
        let mut atoms = Self {
            facts: Vec::new(),
            contents: BTreeMap::new(),
        };
        let lane = atoms.given(Variation::NONE);
        debug_assert_eq!(lane, LANE);
        atoms
    }

    /// A number that comes from elsewhere.
    pub fn given(&mut self, variation: Variation) -> Atom {
        self.add(variation, false)
    }

    /// A number that the function makes from others, so that it may be related to them.
    pub fn derived(&mut self, variation: Variation) -> Value {
        self.add(variation, true).into()
    }

    fn add(&mut self, variation: Variation, is_derived: bool) -> Atom {
        self.facts.push(Facts {
            variation,
            is_derived,
        });
        Atom(self.facts.len() as u32 - 1)
    }

    /// What memory holds there. It is taken that no other address names the same bytes.
    pub fn contents(&mut self, address: &Value, bytes: u32) -> Value {
        let key = (address.clone(), bytes);
        if let Some(known) = self.contents.get(&key) {
            return known.clone();
        }
        let mut variation = self.variation(address);
        variation.change = variation.change.max(Change::Loaded);
        let contents = Value::from(self.given(variation));
        self.contents.insert(key, contents.clone());
        contents
    }

    pub fn depth(&self, atom: Atom) -> u32 {
        self.facts[atom.0 as usize].variation.depth
    }

    pub fn has_derived(&self, value: &Value) -> bool {
        value
            .atoms()
            .any(|atom| self.facts[atom.0 as usize].is_derived)
    }

    pub fn variation(&self, value: &Value) -> Variation {
        let of_atom = |atom: Atom| self.facts[atom.0 as usize].variation;
        value.atoms().map(of_atom).fold(Variation::NONE, Ord::max)
    }

    /// In the loop whose passes `counter` counts.
    pub fn motion(&self, value: &Value, counter: Atom) -> Motion {
        let variation = self.variation(value);
        if variation.depth < self.depth(counter) {
            return Motion::Steps(Value::default());
        }
        match variation.change {
            Change::Counts => value.slope(counter).map_or(Motion::Unknown, Motion::Steps),
            Change::Loaded => Motion::Loaded,
            Change::Computed | Change::Unknown => Motion::Unknown,
        }
    }
}
