//! Follows the readings of clocks through the registers and the memory of one function.

use super::{
    Clocks,
    known::{self, Clock},
};
use crate::binary::{
    dataflow::{Address, FIRST_VECTOR, FLAGS, Input, Role, STACK_POINTER},
    flow::Graph,
    instruction::{Flow, Instruction, RegisterSet},
    processor::{ARGUMENTS, RESULT, reads_cycle_counter},
};
use std::collections::{BTreeMap, BTreeSet};

/// Of a `timespec` or a `timeval`.
const READING_BYTES: i64 = 16;
/// A function of up to so many instructions that stores a reading does nothing else.
const WRAPPER_INSTRUCTIONS: usize = 64;

#[derive(Default)]
pub struct Readings {
    /// The blocks whose last jump depends on one.
    pub branching: BTreeSet<usize>,
    /// How the function's caller gets one.
    pub handed_on: Option<Clock>,
    pub reads_cpu_time: bool,
}

/// At so many bytes from a register, or at a fixed address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    base: Option<u8>,
    offset: i64,
}

/// What may follow from a reading, at one point of the code.
#[derive(Clone, Default, PartialEq)]
struct State {
    registers: RegisterSet,
    stored: BTreeSet<Spot>,
    /// What the last call filled. Its room on the stack may serve other data after the next.
    filled: BTreeSet<Spot>,
    /// The last call filled memory that we lost track of, so whatever is loaded next counts.
    is_filled_elsewhere: bool,
    /// What registers point to.
    pointers: BTreeMap<u8, Spot>,
}

impl Readings {
    pub fn of(graph: &Graph, clocks: &Clocks) -> Self {
        let mut readings = Self::default();
        let blocks = 0..graph.blocks.len();
        let is_small = blocks.map(|it| graph.code(it).len()).sum::<usize>() <= WRAPPER_INSTRUCTIONS;
        let mut states: Vec<Option<State>> = vec![None; graph.blocks.len()];
        let mut pending = BTreeSet::new();
        if let Some(first) = states.first_mut() {
            *first = Some(State::default());
            pending.insert(0);
        }
        while let Some(block) = pending.pop_first() {
            let mut state = states[block].clone().unwrap_or_default();
            readings.follow(graph.code(block), &mut state, clocks, is_small);
            if graph.branch(block).is_some() && state.registers.contains(FLAGS) {
                readings.branching.insert(block);
            }
            for &next in &graph.blocks[block].successors {
                let joined = states[next]
                    .as_ref()
                    .map_or(state.clone(), |it| it.or(&state));
                if states[next].as_ref() != Some(&joined) {
                    states[next] = Some(joined);
                    pending.insert(next);
                }
            }
        }
        readings
    }

    fn follow(&mut self, code: &[Instruction], state: &mut State, clocks: &Clocks, is_small: bool) {
        let mut first_argument = None;
        for instruction in code {
            let dataflow = &instruction.dataflow;
            if let Role::Call { .. } = dataflow.role {
                let callee = clocks.callee(instruction.end());
                let name = clocks.name(&callee).unwrap_or_default();
                self.reads_cpu_time |= known::reads_cpu_time(&name, first_argument);
                state.call(instruction, clocks.of(&callee), &name, is_small);
                continue;
            }
            if dataflow.writes.contains(ARGUMENTS[0]) {
                first_argument = match dataflow.formula.map(|it| it.left) {
                    Some(Input::Constant(number)) => Some(number),
                    _ => None,
                };
            }
            let stored = state.step(instruction);
            let is_result =
                |it: Spot| it.offset == 0 && it.base.is_some_and(|it| it != STACK_POINTER);
            if is_small && stored.is_some_and(is_result) {
                self.handed_on.get_or_insert(Clock::Fills(0));
            }
            if instruction.flow == Flow::End && state.registers.overlaps(results()) {
                self.handed_on = Some(Clock::Returns);
            }
        }
        // A large function would soon have loaded something else.
        state.is_filled_elsewhere &= is_small;
    }
}

fn results() -> RegisterSet {
    RegisterSet::of([RESULT, FIRST_VECTOR])
}

impl State {
    fn or(&self, other: &Self) -> Self {
        let mut pointers = self.pointers.clone();
        pointers.retain(|register, spot| other.pointers.get(register) == Some(spot));
        Self {
            registers: self.registers | other.registers,
            stored: &self.stored | &other.stored,
            filled: &self.filled | &other.filled,
            is_filled_elsewhere: self.is_filled_elsewhere || other.is_filled_elsewhere,
            pointers,
        }
    }

    fn call(&mut self, call: &Instruction, clock: Option<Clock>, name: &str, is_small: bool) {
        let pointed = ARGUMENTS.map(|register| self.pointers.get(&register).copied());
        let first_arguments = RegisterSet::of([ARGUMENTS[0], FIRST_VECTOR]);
        // Such as a function that subtracts one `timespec` from another.
        let is_given_one = pointed[..2]
            .iter()
            .flatten()
            .any(|it| self.filled.contains(it));
        let returns_one = clock == Some(Clock::Returns)
            || (clock.is_none() && is_given_one)
            || (known::keeps_time(name) && self.registers.overlaps(first_arguments));
        // The callee may write there.
        self.stored.retain(|spot| !pointed.contains(&Some(*spot)));
        self.filled.clear();
        self.is_filled_elsewhere = false;
        self.write(call.dataflow.writes, false);
        if returns_one {
            self.registers = self.registers | results();
        }
        if let Some(Clock::Fills(argument)) = clock {
            let spot = pointed[argument].filter(|it| {
                it.base
                    .is_none_or(|base| !call.dataflow.writes.contains(base))
            });
            self.filled.extend(spot);
            self.is_filled_elsewhere = spot.is_none() && is_small;
        }
    }

    /// Returns where it stores what follows from a reading.
    fn step(&mut self, instruction: &Instruction) -> Option<Spot> {
        let dataflow = &instruction.dataflow;
        let mut follows =
            self.registers.overlaps(dataflow.reads) || reads_cycle_counter(instruction);
        let mut stored = None;
        if let Some(access) = dataflow.access {
            let spot = self.spot(access.address);
            if access.loads {
                let is_through_pointer = access.address.base.is_some();
                follows |= spot.is_some_and(|spot| self.holds_reading(spot))
                    || (self.is_filled_elsewhere && is_through_pointer);
            }
            if let Some(spot) = spot.filter(|_| access.stores) {
                self.stored
                    .retain(|it| !it.is_within(spot, access.bytes.into()));
                self.filled
                    .retain(|it| !it.is_within(spot, access.bytes.into()));
                stored = follows.then_some(spot);
                self.stored.extend(stored);
            }
        }
        let pointer = self.pointer(instruction);
        self.write(dataflow.writes, follows);
        if let Some((register, spot)) = dataflow.writes.numbers().next().zip(pointer)
            && spot.base != Some(register)
        {
            self.pointers.insert(register, spot);
        }
        stored
    }

    /// What an instruction's result points to.
    fn pointer(&self, instruction: &Instruction) -> Option<Spot> {
        let formula = instruction.dataflow.formula?;
        let at = |base, displacement| Address {
            base,
            index: None,
            scale: 1,
            displacement,
        };
        match (formula.left, formula.right) {
            (Input::Address(address), _) => self.spot(address),
            (Input::Register(source), Input::Constant(0)) => self.spot(at(Some(source), 0)),
            (Input::Constant(address), Input::Constant(0)) => self.spot(at(None, address)),
            _ => None,
        }
    }

    fn spot(&self, address: Address) -> Option<Spot> {
        // The frame pointer stays apart, since the stack pointer moves after it was copied.
        let known = address.base.and_then(|base| self.pointers.get(&base));
        let start = known.filter(|_| address.displacement >= 0).copied();
        let start = start.unwrap_or(Spot {
            base: address.base,
            offset: 0,
        });
        address.index.is_none().then(|| Spot {
            offset: start.offset.wrapping_add(address.displacement),
            ..start
        })
    }

    fn holds_reading(&self, spot: Spot) -> bool {
        self.stored.contains(&spot)
            || self
                .filled
                .iter()
                .any(|it| spot.is_within(*it, READING_BYTES))
    }

    fn write(&mut self, written: RegisterSet, follows: bool) {
        for register in written.numbers() {
            self.registers = if follows {
                self.registers.with(register)
            } else {
                self.registers.without(register)
            };
        }
        let stays = |spot: &Spot| spot.base.is_none_or(|base| !written.contains(base));
        self.stored.retain(stays);
        self.filled.retain(stays);
        (self.pointers).retain(|register, spot| !written.contains(*register) && stays(spot));
    }
}

impl Spot {
    fn is_within(self, start: Self, bytes: i64) -> bool {
        self.base == start.base && (0..bytes).contains(&self.offset.wrapping_sub(start.offset))
    }
}
