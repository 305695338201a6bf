//! Gathers the accesses of a loop into streams, by how they advance.

use super::{
    atoms::{Atoms, LANE, Motion},
    induction::Course,
    mix,
    pattern::{self, MOST_STEP_BYTES, Touch},
    value::Value,
};
use crate::{
    binary::{
        dataflow::{Access, Element},
        instruction::Instruction,
    },
    model::code::{Stride, StrideKind},
};
use std::collections::{BTreeMap, BTreeSet};

/// All accesses of a loop.
#[derive(Default)]
pub struct Accesses {
    /// By their step.
    pub walks: BTreeMap<Value, Walk>,
    /// Those without a step: the offsets from each base, as far as their addresses are known.
    others: BTreeMap<(StrideKind, Value), Vec<i64>>,
}

/// The accesses that advance by one step.
#[derive(Debug, Clone, Default)]
pub struct Walk {
    arrays: Vec<Array>,
    /// Each step is made of so many parts.
    parts: i64,
}

/// Accesses that lie at known distances from each other.
#[derive(Debug, Clone)]
struct Array {
    touches: BTreeSet<Shifted>,
    /// What other accesses touch that may yet be to this array.
    unplaced_bytes: i64,
}

/// A touch that lies further on by so many parts of a step that is set at run time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shifted {
    touch: Touch,
    parts: i64,
}

/// By the part of their first address that is not known.
type Bases = BTreeMap<Value, BTreeSet<Shifted>>;

impl Accesses {
    pub fn of(code: &[&Instruction], course: &Course, atoms: &Atoms) -> Self {
        // A vector of indices may be loaded as if it held floating-point numbers.
        let gathers = code.iter().any(|one| one.dataflow.gathers());
        let precision_bits = mix::precision_bits(code.iter().copied()).filter(|_| !gathers);
        let depth = atoms.depth(course.counter);
        let mut accesses = Self::default();
        let mut by_step: BTreeMap<Value, Bases> = BTreeMap::new();
        let mut unknown_bytes = 0;
        for instruction in code {
            let address = course.addresses.get(&instruction.address);
            let Some((access, address)) = instruction.dataflow.access.zip(address) else {
                continue;
            };
            let start = address.without_terms_of(|atom| atoms.depth(atom) == depth);
            let kind = match atoms.motion(address, course.counter) {
                Motion::Steps(step) if is_plausible(&step) => match lanes(access, &start) {
                    Some(starts) => {
                        let element_bytes = element_bytes(access, precision_bits);
                        let bases = by_step.entry(step.clone()).or_default();
                        for start in starts {
                            add(bases, &step, &start, access.bytes, element_bytes);
                        }
                        continue;
                    }
                    None => StrideKind::Unknown,
                },
                Motion::Loaded => StrideKind::Indirect,
                Motion::Steps(_) | Motion::Unknown => StrideKind::Unknown,
            };
            if kind == StrideKind::Unknown {
                unknown_bytes += i64::from(access.bytes * access.gathered_lanes.unwrap_or(1));
            }
            let offsets = accesses.others.entry((kind, start.without_constant()));
            offsets.or_default().push(start.constant);
        }
        for (step, bases) in by_step {
            let walk = Walk::of(&step, &bases, atoms, unknown_bytes);
            accesses.walks.insert(step, walk);
        }
        accesses
    }

    pub fn strides(&self) -> Vec<Stride> {
        let many = |kind, streams: usize| Stride {
            streams: streams as f64,
            ..pattern::one(kind, None)
        };
        let mut strides = Vec::new();
        for (step, walk) in &self.walks {
            match step.as_constant() {
                Some(bytes) => strides.extend(walk.strides(bytes)),
                None => strides.push(many(StrideKind::Variable, walk.streams())),
            }
        }
        for ((kind, _), offsets) in &self.others {
            strides.push(many(*kind, pattern::streams(offsets.iter().copied())));
        }
        pattern::tidy(&mut strides);
        strides
    }
}

impl Walk {
    fn of(step: &Value, bases: &Bases, atoms: &Atoms, unknown_bytes: i64) -> Self {
        let array = |(base, touches): (&Value, &BTreeSet<Shifted>)| {
            let may_be_near = |other: &Value| atoms.has_derived(&other.minus(base));
            let near = bases.iter().filter(|(other, _)| may_be_near(other));
            let near_bytes: i64 = near.flat_map(|(_, it)| it).map(|it| it.touch.bytes).sum();
            Array {
                touches: touches.clone(),
                unplaced_bytes: near_bytes + unknown_bytes,
            }
        };
        Self {
            arrays: bases.iter().map(array).collect(),
            parts: parts(step),
        }
    }

    /// While the step is not known.
    pub fn streams(&self) -> usize {
        let offsets =
            |array: &Array| Vec::from_iter(array.touches.iter().map(|it| it.touch.offset));
        self.arrays.iter().map(offsets).map(pattern::streams).sum()
    }

    /// One for each stream, if the step is of so many bytes.
    pub fn strides(&self, step: i64) -> Vec<Stride> {
        let placed = |shifted: &Shifted| {
            let shift = i128::from(step) * i128::from(shifted.parts) / i128::from(self.parts);
            Touch {
                offset: shifted.touch.offset.wrapping_add(shift as i64),
                ..shifted.touch
            }
        };
        let of_array = |array: &Array| {
            let touches = array.touches.iter().map(placed).collect();
            pattern::strides(touches, step, array.unplaced_bytes)
        };
        self.arrays.iter().flat_map(of_array).collect()
    }
}

fn is_plausible(step: &Value) -> bool {
    let is_small = |number: i64| (-MOST_STEP_BYTES..=MOST_STEP_BYTES).contains(&number);
    is_small(step.constant) && is_small(parts(step)) && !step.atoms().any(|atom| atom == LANE)
}

/// A step of `32 × n` has 32 parts, so that an access at `8 × n` lies 8 parts on.
fn parts(step: &Value) -> i64 {
    step.terms().first().map_or(1, |term| term.coefficient)
}

fn add(bases: &mut Bases, step: &Value, start: &Value, bytes: u32, element_bytes: Option<i64>) {
    let ahead = (step.terms().first()).map_or(0, |term| start.coefficient(&term.factors));
    let rest = start.scaled(parts(step)).minus(&step.scaled(ahead));
    let touch = Touch {
        offset: rest.constant.wrapping_div_euclid(parts(step)),
        bytes: bytes.into(),
        element_bytes,
    };
    let touches = bases.entry(rest.without_constant()).or_default();
    touches.insert(Shifted {
        touch,
        parts: ahead,
    });
}

/// Where each lane of a gather begins, or else the one access. `None` if that is not known.
fn lanes(access: Access, start: &Value) -> Option<Vec<Value>> {
    let spacing = start.slope(LANE)?;
    let is_spread = spacing != Value::default();
    let first = start.without_terms_of(|atom| atom == LANE);
    let lanes = 0..i64::from(access.gathered_lanes.unwrap_or(1));
    (is_spread == access.gathered_lanes.is_some()).then(|| {
        lanes
            .map(|lane| first.plus(&spacing.scaled(lane)))
            .collect()
    })
}

fn element_bytes(access: Access, precision_bits: Option<u32>) -> Option<i64> {
    match access.element {
        Element::Is(bytes) => Some(bytes.into()),
        Element::Nominally(bytes) if precision_bits == Some(8 * bytes) => Some(bytes.into()),
        Element::Nominally(_) | Element::Unknown => None,
    }
}
