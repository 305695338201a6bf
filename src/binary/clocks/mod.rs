//! Finds the loops of a program that can end on what a clock says.
//!
//! It is a reason for suspicion, not a proof: the limit may never be reached.

mod known;
mod readings;

use super::{
    Binary, Symbol,
    calls::{Callee, Linkage},
    dataflow::Role,
    processor,
};
use known::Clock;
use readings::Readings;
use std::collections::{BTreeMap, BTreeSet};

/// More code than this would take long to look through.
const MOST_CODE_BYTES: u64 = 32 << 20;
/// Of the user's functions around a clock, such as `elapsed` around `now`.
const MOST_WRAPPINGS: usize = 4;

#[derive(Default)]
pub struct ClockUse {
    pub exits: Vec<ClockedExit>,
    /// It reads a clock that stands still while the program does.
    pub reads_cpu_time: bool,
    /// It sets timers or sleeps, or was too large to look through.
    pub may_hide_limits: bool,
}

/// A way out of a loop, which is taken or not by a reading of a clock.
pub struct ClockedExit {
    pub function: Symbol,
    pub branch: u64,
    pub target: u64,
    /// The loop holds no other and calls only clocks, so no other code depends on it.
    pub is_bare: bool,
}

/// The clocks that a binary can call.
struct Clocks<'a> {
    binary: &'a Binary,
    linkage: &'a Linkage,
    /// The binary's own functions that hand on a reading, by address.
    wrappers: BTreeMap<u64, Clock>,
}

/// The functions that seem to call one callee.
struct Callers<'a> {
    callee: Callee,
    functions: Vec<&'a Symbol>,
}

impl ClockUse {
    pub fn of(binary: &Binary) -> Self {
        let mut found = Self::default();
        let code = binary.code_ranges();
        if code.iter().map(|it| it.end - it.start).sum::<u64>() > MOST_CODE_BYTES {
            found.may_hide_limits = true;
            return found;
        }
        let mut clocks = Clocks {
            binary,
            linkage: binary.linkage(),
            wrappers: BTreeMap::new(),
        };
        let sightings = Vec::from_iter(code.iter().map(|it| processor::sightings(binary, it)));
        let callers = clocks.callers(&sightings);
        let mut names = callers.iter().filter_map(|it| clocks.name(&it.callee));
        found.may_hide_limits = names.any(|name| known::sets_timer(&name));
        let counters = sightings.iter().flat_map(|it| &it.cycle_counters);
        let counters = Vec::from_iter(counters.filter_map(|it| binary.function_at(*it)));
        for _ in 0..MOST_WRAPPINGS {
            let of_clocks = callers.iter().filter(|it| clocks.of(&it.callee).is_some());
            let readers = of_clocks.flat_map(|it| &it.functions).chain(&counters);
            let readers = BTreeMap::from_iter(readers.map(|it| (it.addresses.start, *it)));
            let known = clocks.wrappers.len();
            found.exits.clear();
            for function in readers.into_values() {
                found.look_through(function, &mut clocks);
            }
            if clocks.wrappers.len() == known {
                break;
            }
        }
        found
    }

    fn look_through(&mut self, function: &Symbol, clocks: &mut Clocks) {
        let loops = clocks.binary.loops(function);
        let readings = Readings::of(&loops.graph, clocks);
        self.reads_cpu_time |= readings.reads_cpu_time;
        for &block in &readings.branching {
            let Some(index) = loops.nest.owner[block] else {
                continue;
            };
            let blocks = &loops.nest.loops[index].blocks;
            let mut code = blocks.iter().flat_map(|block| loops.graph.code(*block));
            let calls_others = code.any(|it| {
                matches!(it.dataflow.role, Role::Call { .. })
                    && clocks.of(&clocks.callee(it.end())).is_none()
            });
            let is_bare = !calls_others && loops.nest.directly_inside(index).next().is_none();
            let successors = loops.graph.blocks[block].successors.iter();
            for outside in successors.filter(|next| !blocks.contains(next)) {
                self.exits
                    .extend(loops.graph.branch(block).map(|branch| ClockedExit {
                        function: function.clone(),
                        branch: branch.address,
                        target: loops.graph.address(*outside),
                        is_bare,
                    }));
            }
        }
        let tail_calls = clocks.linkage.tail_calls(clocks.binary, function);
        let passed_on = tail_calls.iter().find_map(|it| clocks.of(&it.callee));
        if let Some(clock) = passed_on.or(readings.handed_on) {
            clocks.wrappers.insert(function.addresses.start, clock);
        }
    }
}

impl<'a> Clocks<'a> {
    fn callers(&self, sightings: &[processor::Sightings]) -> Vec<Callers<'a>> {
        let mut all = Vec::new();
        for sites in sightings.iter().flat_map(|it| it.transfers.values()) {
            let functions = sites.iter().filter_map(|it| self.binary.function_at(*it));
            let mut seen = BTreeSet::new();
            let functions =
                functions.filter(|it| !it.is_stubs() && seen.insert(it.addresses.start));
            let functions = Vec::from_iter(functions);
            if !functions.is_empty() {
                let callee = self.linkage.destination(self.binary, sites[0]);
                all.push(Callers { callee, functions });
            }
        }
        all
    }

    /// Of the call that ends at this address.
    fn callee(&self, end: u64) -> Callee {
        self.linkage.callee(self.binary, end - 1)
    }

    fn name(&self, callee: &Callee) -> Option<String> {
        self.linkage.name(self.binary, callee)
    }

    fn of(&self, callee: &Callee) -> Option<Clock> {
        let wrapper = || match callee {
            Callee::Local(address) => self.wrappers.get(address).copied(),
            _ => None,
        };
        known::clock(&self.name(callee)?).or_else(wrapper)
    }
}
