//! Foresees where a routine's original code is entered, apart from returns from its calls.
//!
//! One too many costs nothing. One that is missed traps, which is slow but counts right, unless it
//! lies inside the jump that was written for another. So this looks widely.

use super::{Uncounted, routine::Routine};
use crate::binary::{
    Binary,
    instruction::Flow,
    movable::{Movable, Role, Transfer},
    processor,
};
use std::{cell::OnceCell, collections::BTreeSet};

/// Handwritten functions jump into others of their own file, which lie about so near.
const NEIGHBOURHOOD_BYTES: u64 = 1024;
const FUNCTION_ALIGNMENT: u64 = 16;
const MOST_CASES: usize = 4096;

/// What other code of a module does with the addresses of its routines.
pub struct Surroundings<'a> {
    binary: &'a Binary,
    jumped_to: BTreeSet<u64>,
    accessed: BTreeSet<u64>,
    /// The addresses that the loader writes into the module's data.
    pointed_to: OnceCell<BTreeSet<u64>>,
}

impl<'a> Surroundings<'a> {
    pub fn of(binary: &'a Binary, routines: &[Routine]) -> Self {
        let mut surroundings = Self {
            binary,
            jumped_to: BTreeSet::new(),
            accessed: BTreeSet::new(),
            pointed_to: OnceCell::new(),
        };
        let mut seen = BTreeSet::new();
        for routine in routines {
            seen.extend(routine.parts.iter().map(|part| part.start()));
            for step in &routine.steps {
                surroundings.note(&step.code, |address| routine.holds(address));
            }
        }
        for part in routines.iter().flat_map(|routine| &routine.parts) {
            let mut address = part.start().saturating_sub(NEIGHBOURHOOD_BYTES);
            while address < part.symbol.addresses.end + NEIGHBOURHOOD_BYTES {
                let Some(neighbour) = binary.function_at(address) else {
                    address = (address + 1).next_multiple_of(FUNCTION_ALIGNMENT);
                    continue;
                };
                let own = &neighbour.addresses;
                if seen.insert(own.start) {
                    for code in processor::movables(binary, own) {
                        surroundings.note(&code, |address| own.contains(&address));
                    }
                }
                address = own.end;
            }
        }
        surroundings
    }

    fn note(&mut self, code: &Movable, is_own: impl Fn(u64) -> bool) {
        if let Transfer::Call(Some(target)) = code.transfer {
            self.jumped_to.insert(target);
        }
        let target = code.transfer.target();
        self.jumped_to.extend(target.filter(|it| !is_own(*it)));
        let operand = code.relative.filter(|operand| operand.is_accessed);
        self.accessed.extend(operand.map(|it| it.target));
    }

    /// By the routine's steps.
    pub fn entries(&self, routine: &Routine) -> Result<BTreeSet<usize>, Uncounted> {
        let mut entries = never_jumped_to(routine);
        let functions = self.binary.functions();
        for part in &routine.parts {
            let addresses = &part.symbol.addresses;
            if self.accessed.range(addresses.clone()).next().is_some() {
                return Err(Uncounted::Immovable);
            }
            let first = functions.partition_point(|it| it.addresses.start < addresses.start);
            let starts = functions[first..].iter().map(|it| it.addresses.start);
            let named = starts.take_while(|start| *start < addresses.end);
            for address in named.chain(self.jumped_to.range(addresses.clone()).copied()) {
                entries.insert(routine.step_at(address).ok_or(Uncounted::Immovable)?);
            }
            entries.insert(part.steps.start);
        }
        let mut has_unknown_targets = false;
        for step in &routine.steps {
            if let (Transfer::ComputedJump, Flow::Jump(cases)) = (step.code.transfer, &step.flow) {
                entries.extend(cases.iter().filter_map(|case| routine.step_at(*case)));
                has_unknown_targets |= cases.is_empty() || routine.parts.len() > 1;
            }
        }
        if has_unknown_targets {
            entries.extend(self.labels(routine));
        }
        Ok(entries)
    }

    /// Whatever looks like the address of a step, in the code or in a table that it names.
    fn labels(&self, routine: &Routine) -> BTreeSet<usize> {
        let pointed_to = self.pointed_to.get_or_init(|| self.binary.pointers());
        let mentioned = routine.steps.iter().filter_map(|step| step.code.mentions);
        let (inside, tables): (BTreeSet<u64>, BTreeSet<u64>) =
            mentioned.partition(|address| routine.holds(*address));
        let mut labels = BTreeSet::from_iter(inside.iter().filter_map(|it| routine.step_at(*it)));
        for part in &routine.parts {
            let addresses = pointed_to.range(part.symbol.addresses.clone());
            labels.extend(addresses.filter_map(|address| routine.step_at(*address)));
        }
        for table in tables {
            let bytes = self.binary.bytes_from(table);
            let addresses = bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
            labels.extend(
                addresses
                    .take(MOST_CASES)
                    .map_while(|it| routine.step_at(it)),
            );
            // Distances are from the table itself, or from one of the labels.
            for base in inside.iter().chain([&table]) {
                let distances = bytes.as_chunks().0.iter().map(|it| i32::from_le_bytes(*it));
                let case =
                    |distance: i32| routine.step_at(base.wrapping_add_signed(distance.into()));
                labels.extend(distances.take(MOST_CASES).map_while(case));
            }
        }
        labels
    }
}

/// Code that nothing in the routine leads to, such as the handler of an exception.
fn never_jumped_to(routine: &Routine) -> BTreeSet<usize> {
    let steps = routine.steps.iter();
    let targets = BTreeSet::from_iter(steps.filter_map(|step| step.code.transfer.target()));
    let mut entries = BTreeSet::new();
    let mut is_reached = true;
    for (index, step) in routine.steps.iter().enumerate() {
        is_reached |= targets.contains(&step.code.address);
        if step.code.role == Role::Padding {
            continue;
        }
        if !is_reached {
            entries.insert(index);
        }
        is_reached = step.code.transfer.goes_on();
    }
    entries
}
