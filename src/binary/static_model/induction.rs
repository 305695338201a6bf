//! Finds how each variable of a loop changes from pass to pass, and so where its accesses go.
//!
//! A loop is first run with an unknown number in every location that it changes. One that comes
//! back with a step added is `start + step × counter`, and the loop is run again with that, until
//! nothing more is learned. The starts come from the code before the loop, so two registers that
//! point into one array are seen to do so.

use super::{
    atoms::{Atoms, Change, Motion, Variation},
    body::Body,
    locations::Locations,
    pass::{Found, Pass, Setting, State},
    value::{Atom, Value},
};
use crate::binary::{Binary, flow::Graph, nest::Nest};
use std::collections::{BTreeMap, BTreeSet};

/// Each round settles the variables that follow from those of the round before.
const MOST_ROUNDS: usize = 6;

/// Of all loops of a function.
pub struct Induction {
    pub atoms: Atoms,
    pub locations: Locations,
    /// By the loop's number.
    pub courses: Vec<Course>,
}

/// Any pass through one loop.
pub struct Course {
    pub body: Body,
    /// The number of the pass.
    pub counter: Atom,
    /// The locations that hold the same at the start of every pass, the first too, and what.
    pub kept: BTreeMap<usize, Value>,
    /// Where each of its own accesses goes, by the address of the instruction.
    pub addresses: BTreeMap<u64, Value>,
}

impl Induction {
    pub fn of(binary: &Binary, graph: &Graph, nest: &Nest) -> Self {
        let locations = Locations::of(graph);
        let changed = (nest.loops.iter()).map(|it| locations.changed_in(graph, &it.blocks));
        let mut solver = Solver {
            setting: &Setting {
                binary,
                graph,
                locations: &locations,
                changed: changed.collect(),
            },
            atoms: Atoms::new(),
            entries: BTreeMap::new(),
        };
        let start = solver.unknown_state();
        let outside = solver.run(&Body::of(graph, nest, None), 0, start, &BTreeSet::new());
        solver.entries = outside.found.entries;
        // Each loop comes after the one around it.
        let courses = (0..nest.loops.len()).map(|index| solver.solve(nest, index));
        Self {
            courses: courses.collect(),
            atoms: solver.atoms,
            locations,
        }
    }
}

struct Solver<'a> {
    setting: &'a Setting<'a>,
    atoms: Atoms,
    /// The state in which each loop begins that is yet to be solved.
    entries: BTreeMap<usize, State>,
}

struct Round {
    found: Found,
    /// `None` outside loops.
    end: Option<State>,
}

struct States<'a> {
    /// Before the loop.
    entry: &'a State,
    /// Of any pass.
    start: &'a State,
    end: &'a State,
}

impl Solver<'_> {
    fn unknown_state(&mut self) -> State {
        let locations = 0..self.setting.locations.count();
        locations
            .map(|_| self.atoms.given(Variation::NONE).into())
            .collect()
    }

    fn run(&mut self, body: &Body, depth: u32, start: State, rewritten: &BTreeSet<Value>) -> Round {
        let mut pass = Pass {
            setting: self.setting,
            atoms: &mut self.atoms,
            depth,
            rewritten,
            found: Found::default(),
        };
        Round {
            end: body.carry(&mut pass, start),
            found: pass.found,
        }
    }

    fn solve(&mut self, nest: &Nest, index: usize) -> Course {
        let depth = 1 + nest.around(index).count() as u32;
        let body = Body::of(self.setting.graph, nest, Some(index));
        let counter = self.atoms.given(Variation::at(depth, Change::Counts));
        // No known path leads to a loop in an exception's handler, say.
        let entry = self
            .entries
            .remove(&index)
            .unwrap_or_else(|| self.unknown_state());
        let mut state = entry.clone();
        let mut open = self.setting.changed[index].clone();
        for &location in &open {
            state[location] = self.atoms.derived(Variation::at(depth, Change::Computed));
        }
        let mut rewritten = BTreeSet::new();
        let mut round = self.run(&body, depth, state.clone(), &rewritten);
        for _ in 1..MOST_ROUNDS {
            let Some(end) = &round.end else { break };
            let newly_rewritten = self.rewritten(&round.found, depth);
            if newly_rewritten.is_empty() {
                let states = States {
                    entry: &entry,
                    start: &state,
                    end,
                };
                let settled = self.settle(&open, states, counter);
                if settled.is_empty() {
                    break;
                }
                open.retain(|location| !settled.contains_key(location));
                for (location, value) in settled {
                    state[location] = value;
                }
            }
            rewritten.extend(newly_rewritten);
            round = self.run(&body, depth, state.clone(), &rewritten);
        }
        self.entries.extend(round.found.entries);
        Course {
            body,
            counter,
            kept: (state.into_iter().enumerate())
                .filter(|(location, value)| *value == entry[*location])
                .collect(),
            addresses: round.found.addresses,
        }
    }

    /// The addresses whose contents were taken to stay the same, though the loop stores there.
    fn rewritten(&self, found: &Found, depth: u32) -> Vec<Value> {
        let both = found.stored_at.intersection(&found.loaded_from);
        let fixed = both.filter(|address| self.atoms.variation(address).depth < depth);
        fixed.cloned().collect()
    }

    /// What some of the open locations hold at the start of any pass.
    fn settle(
        &mut self,
        open: &[usize],
        States { entry, start, end }: States,
        counter: Atom,
    ) -> BTreeMap<usize, Value> {
        let depth = self.atoms.depth(counter);
        let mut settled = BTreeMap::new();
        for &location in open {
            let step = end[location].minus(&start[location]);
            if self.atoms.variation(&step).depth < depth {
                let gained = step.times(&counter.into());
                settled.extend(gained.map(|gained| (location, entry[location].plus(&gained))));
            } else if let Motion::Steps(step) = self.atoms.motion(&end[location], counter) {
                // It is set anew in each pass, for the next.
                settled.insert(location, end[location].minus(&step));
            }
        }
        if !settled.is_empty() {
            return settled;
        }
        // Only now is it certain that the addresses of the remaining loads change.
        let loaded = Variation::at(depth, Change::Loaded);
        for &location in open {
            let is_own = |atom| start[location].atoms().any(|own| own == atom);
            if self.atoms.variation(&end[location]) == loaded && !end[location].atoms().any(is_own)
            {
                settled.insert(location, self.atoms.derived(loaded));
            }
        }
        settled
    }
}
