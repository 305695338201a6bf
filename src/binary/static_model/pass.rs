//! Runs one pass through a loop on polynomials in place of numbers.

use super::{
    atoms::{Atoms, Change, LANE, Variation},
    body::{Part, Walker},
    locations::{self, Exposure, Locations, Placed},
    value::Value,
};
use crate::binary::{
    Binary,
    dataflow::{
        Access, Address, Advance, FIRST_VECTOR, FLAGS, Formula, Input, Operator, Role,
        STACK_POINTER,
    },
    flow::Graph,
};
use std::collections::{BTreeMap, BTreeSet};

/// A longer polynomial is no address, and only costs time.
const MOST_TERMS: usize = 24;

/// The value of each location.
pub type State = Vec<Value>;

/// What stays the same for all passes in a function.
pub struct Setting<'a> {
    pub binary: &'a Binary,
    pub graph: &'a Graph,
    pub locations: &'a Locations,
    /// For each loop, the locations that it may change.
    pub changed: Vec<Vec<usize>>,
}

pub struct Pass<'a> {
    pub setting: &'a Setting<'a>,
    pub atoms: &'a mut Atoms,
    /// That of the loop, or 0 outside all loops.
    pub depth: u32,
    /// Addresses that stay the same while the loop changes what they hold.
    pub rewritten: &'a BTreeSet<Value>,
    pub found: Found,
}

#[derive(Default)]
pub struct Found {
    /// Where each access goes, by the address of its instruction.
    pub addresses: BTreeMap<u64, Value>,
    /// The state in which each nested loop begins.
    pub entries: BTreeMap<usize, State>,
    /// Outside slots.
    pub stored_at: BTreeSet<Value>,
    pub loaded_from: BTreeSet<Value>,
}

impl Walker for Pass<'_> {
    type State = State;

    fn cross(&mut self, part: Part, state: &mut State) {
        match part {
            Part::Block(block) => {
                for one in locations::placed(self.setting.graph, block) {
                    self.execute(one, state);
                }
            }
            Part::Loop(index) => {
                self.found.entries.insert(index, state.clone());
                for &location in &self.setting.changed[index] {
                    state[location] = self.atoms.derived(self.unknown());
                }
            }
        }
    }

    fn merge(&mut self, states: Vec<State>) -> State {
        // Locations that lie a constant apart on every path still do.
        let mut merged: BTreeMap<Vec<Value>, Value> = BTreeMap::new();
        let mut state = states[0].clone();
        for (location, first) in state.iter_mut().enumerate() {
            if states[1..].iter().all(|other| other[location] == *first) {
                continue;
            }
            let offset = first.constant;
            let values = states
                .iter()
                .map(|it| it[location].offset(offset.wrapping_neg()));
            let one_of = merged.entry(values.collect());
            *first = one_of
                .or_insert_with_key(|values| self.one_of(values))
                .offset(offset);
        }
        state
    }
}

impl Pass<'_> {
    fn unknown(&self) -> Variation {
        Variation::at(self.depth, Change::Unknown)
    }

    fn one_of(&mut self, values: &[Value]) -> Value {
        let loaded = Variation::at(self.depth, Change::Loaded);
        let are_loaded = values.iter().all(|it| self.atoms.variation(it) == loaded);
        self.atoms
            .derived(if are_loaded { loaded } else { self.unknown() })
    }

    fn execute(&mut self, one: Placed, state: &mut State) {
        let dataflow = &one.instruction.dataflow;
        let mut loaded = None;
        let mut stored_at = None;
        if let Some(access) = dataflow.access {
            let address = address(access.address, one, state);
            if access.loads {
                loaded = Some(self.load(one, access, &address, state));
            }
            stored_at = access.stores.then(|| address.clone());
            self.found
                .addresses
                .insert(one.instruction.address, address);
        }
        if matches!(dataflow.role, Role::Call { .. }) {
            return self.call(one, state);
        }
        let variation = self.variation_of_inputs(one, loaded.as_ref(), state);
        let mut result = (dataflow.formula)
            .and_then(|formula| calculate(formula, one, loaded.as_ref(), state))
            .filter(|value| value.terms().len() <= MOST_TERMS);
        if let Some(address) = stored_at {
            let value = result
                .take()
                .unwrap_or_else(|| self.atoms.derived(variation));
            self.store(one, address, value, state);
        }
        if let Some(Advance { register, by }) = dataflow.advance {
            let formula = Formula::of(Operator::Add, Input::Register(register), by);
            let moved = calculate(formula, one, None, state);
            state[usize::from(register)] = moved.unwrap_or_else(|| self.atoms.derived(variation));
        }
        // A formula's target comes before the flags.
        for register in dataflow.writes.numbers() {
            state[usize::from(register)] = match result.take() {
                Some(value) if register == STACK_POINTER => value.offset(-one.growth_ahead),
                Some(value) => value,
                None => self.atoms.derived(variation),
            };
        }
    }

    fn variation_of_inputs(&self, one: Placed, loaded: Option<&Value>, state: &State) -> Variation {
        let mut variation = loaded.map(|value| self.atoms.variation(value));
        for register in one.instruction.dataflow.reads.numbers() {
            let mut own = self.atoms.variation(&state[usize::from(register)]);
            // What loaded data only chooses was not itself loaded.
            if register == FLAGS {
                own.change = Change::Computed;
            }
            variation = variation.max(Some(own));
        }
        match variation {
            Some(it) => Variation::at(it.depth, it.change.max(Change::Computed)),
            None => self.unknown(),
        }
    }

    fn load(&mut self, one: Placed, access: Access, address: &Value, state: &State) -> Value {
        let locations = self.setting.locations;
        if let Some(location) = locations.accessed(one).and_then(|it| locations.number(it)) {
            return state[location].clone();
        }
        if let Some(constant) = self.constant_at(address, access.bytes) {
            return constant;
        }
        if self.rewritten.contains(address) {
            return self.atoms.derived(self.unknown());
        }
        self.found.loaded_from.insert(address.clone());
        self.atoms.contents(address, access.bytes)
    }

    /// A number, or a vector of evenly spaced ones, that the file holds and no run can change.
    fn constant_at(&self, address: &Value, bytes: u32) -> Option<Value> {
        let start = u64::try_from(address.as_constant()?).ok()?;
        let data = self.setting.binary.constant_bytes(start, bytes as usize)?;
        let doubles = data.as_chunks().0.iter().map(|it| i64::from_le_bytes(*it));
        let singles = data
            .as_chunks()
            .0
            .iter()
            .map(|it| i32::from_le_bytes(*it).into());
        evenly_spaced(doubles.collect()).or_else(|| evenly_spaced(singles.collect()))
    }

    fn store(&mut self, one: Placed, address: Value, value: Value, state: &mut State) {
        let locations = self.setting.locations;
        let Some(slot) = locations.accessed(one) else {
            self.found.stored_at.insert(address);
            return;
        };
        for location in locations.overlapping(slot) {
            let is_its_start = (locations.slot_at(location))
                .is_some_and(|other| other.offset == slot.offset && other.bytes <= slot.bytes);
            // A step must not pass for known when the slot may be changed behind our back.
            let is_doubtful =
                value.as_constant().is_some() && locations.exposure(location) != Exposure::Private;
            state[location] = if is_its_start && !is_doubtful {
                value.clone()
            } else {
                let own = self.atoms.variation(&value);
                (self.atoms).derived(Variation::at(own.depth, own.change.max(Change::Computed)))
            };
        }
    }

    fn call(&mut self, one: Placed, state: &mut State) {
        let unknown = self.unknown();
        // No address is made of these, so one value serves them all.
        let of_vectors = Value::from(self.atoms.given(unknown));
        for register in one.instruction.dataflow.writes.numbers() {
            state[usize::from(register)] = if register < FIRST_VECTOR {
                self.atoms.given(unknown).into()
            } else {
                of_vectors.clone()
            };
        }
        for (location, value) in state.iter_mut().enumerate() {
            // Within a loop, forgetting every slot that is only near another would lose all arrays.
            match self.setting.locations.exposure(location) {
                Exposure::Certain => *value = self.atoms.derived(unknown),
                Exposure::Possible if self.depth == 0 => *value = self.atoms.derived(unknown),
                Exposure::Possible | Exposure::Private => {}
            }
        }
    }
}

fn register(number: u8, one: Placed, state: &State) -> Value {
    let shift = if number == STACK_POINTER {
        one.growth_ahead
    } else {
        0
    };
    state[usize::from(number)].offset(shift)
}

fn address(address: Address, one: Placed, state: &State) -> Value {
    let mut sum = match address.base {
        Some(base) => register(base, one, state),
        None => Value::default(),
    };
    if let Some(index) = address.index {
        sum = sum.plus(&register(index, one, state).scaled(address.scale));
    }
    sum.offset(address.displacement)
}

fn calculate(
    formula: Formula,
    one: Placed,
    loaded: Option<&Value>,
    state: &State,
) -> Option<Value> {
    let value = |input| match input {
        Input::Register(number) => Some(register(number, one, state)),
        Input::Memory => loaded.cloned(),
        Input::Constant(constant) => Some(constant.into()),
        Input::Address(named) => Some(address(named, one, state)),
        Input::Lane => Some(LANE.into()),
    };
    let left = value(formula.left)?;
    let right = value(formula.right)?;
    let result = match formula.operator {
        Operator::Add => Some(left.plus(&right)),
        Operator::Subtract => Some(left.minus(&right)),
        Operator::Multiply => left.times(&right),
        Operator::Divide => left.divided(right.as_constant()?),
        Operator::Insert(bit) => {
            let kept = left.as_constant()? & !(0xffff << bit);
            Some((kept | right.as_constant()?).into())
        }
    }?;
    match formula.plus {
        Some(addend) => Some(result.plus(&value(addend)?)),
        None => Some(result),
    }
}

/// Only numbers of 32 bits pass, so that two lanes are not mistaken for one.
fn evenly_spaced(lanes: Vec<i64>) -> Option<Value> {
    let first = *lanes.first()?;
    if lanes.iter().any(|lane| i32::try_from(*lane).is_err()) {
        return None;
    }
    let step = lanes.get(1).map_or(0, |second| second - first);
    let is_even = lanes.array_windows().all(|[a, b]| b - a == step);
    is_even.then(|| Value::from(LANE).scaled(step).offset(first))
}
