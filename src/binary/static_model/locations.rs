//! Where a function keeps its variables: registers, and slots on the stack or at fixed addresses.
//! Locations are numbered, the registers first.

use crate::binary::{
    dataflow::{Access, Address, Input, REGISTERS, Role, STACK_POINTER},
    flow::Graph,
    instruction::Instruction,
};
use std::collections::BTreeSet;

/// The widest access.
const MOST_SLOT_BYTES: i64 = 256;
/// So far beyond an address that is handed on, slots are taken to be of the same structure.
const STRUCTURE_BYTES: i64 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// `None` at a fixed address.
    pub base: Option<u8>,
    pub offset: i64,
    pub bytes: u32,
}

/// Whether something other than the function's own stores to a slot can change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exposure {
    Private,
    /// The address of a slot shortly before it is taken.
    Possible,
    Certain,
}

/// An instruction, and how far the stack has yet to grow until the end of its block. Slots are
/// counted from there, so that they keep their offsets while arguments are pushed.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub instruction: &'a Instruction,
    pub growth_ahead: i64,
}

pub fn placed(graph: &Graph, block: usize) -> impl Iterator<Item = Placed<'_>> {
    let code = graph.code(block);
    let mut ahead: i64 = code.iter().map(|one| one.dataflow.stack_growth).sum();
    code.iter().map(move |instruction| {
        let growth_ahead = ahead;
        ahead -= instruction.dataflow.stack_growth;
        Placed {
            instruction,
            growth_ahead,
        }
    })
}

pub struct Locations {
    frame_pointer: Option<u8>,
    /// Sorted.
    slots: Vec<Slot>,
    exposures: Vec<Exposure>,
}

impl Locations {
    pub fn of(graph: &Graph) -> Self {
        let code = Vec::from_iter((0..graph.blocks.len()).flat_map(|block| placed(graph, block)));
        let mut locations = Self {
            frame_pointer: frame_pointer(&code),
            slots: Vec::new(),
            exposures: Vec::new(),
        };
        let mut loaded = BTreeSet::new();
        let mut stored = BTreeSet::new();
        let mut taken = BTreeSet::new();
        for one in code {
            if let Some(address) = taken_address(one.instruction) {
                taken.extend(locations.start(address, one.growth_ahead));
            }
            let Some(access) = one.instruction.dataflow.access else {
                continue;
            };
            let slot = locations.slot(access, one.growth_ahead);
            loaded.extend(slot.filter(|_| access.loads));
            stored.extend(slot.filter(|_| access.stores));
        }
        // What the function only reads at a fixed address is like any other memory.
        loaded.retain(|slot| slot.base.is_some() || stored.contains(slot));
        locations.exposures = loaded.iter().map(|slot| exposure(*slot, &taken)).collect();
        locations.slots = Vec::from_iter(loaded);
        locations
    }

    pub fn count(&self) -> usize {
        REGISTERS + self.slots.len()
    }

    pub fn slot_at(&self, location: usize) -> Option<Slot> {
        Some(self.slots[location.checked_sub(REGISTERS)?])
    }

    pub fn exposure(&self, location: usize) -> Exposure {
        (location.checked_sub(REGISTERS)).map_or(Exposure::Private, |slot| self.exposures[slot])
    }

    /// The slot that an instruction accesses, whether or not it is a location.
    pub fn accessed(&self, one: Placed) -> Option<Slot> {
        self.slot(one.instruction.dataflow.access?, one.growth_ahead)
    }

    pub fn number(&self, slot: Slot) -> Option<usize> {
        Some(REGISTERS + self.slots.binary_search(&slot).ok()?)
    }

    /// The locations that share bytes with a slot.
    pub fn overlapping(&self, slot: Slot) -> impl Iterator<Item = usize> {
        let first_from = |offset: i64| {
            (self.slots).partition_point(|other| (other.base, other.offset) < (slot.base, offset))
        };
        let near = first_from(slot.offset - MOST_SLOT_BYTES)..first_from(slot.end());
        near.filter(move |other| self.slots[*other].end() > slot.offset)
            .map(|other| REGISTERS + other)
    }

    /// Those that these blocks may change.
    pub fn changed_in(&self, graph: &Graph, blocks: &BTreeSet<usize>) -> Vec<usize> {
        let mut changed = BTreeSet::new();
        let mut registers = Default::default();
        let mut calls = false;
        for one in blocks.iter().flat_map(|block| placed(graph, *block)) {
            let dataflow = &one.instruction.dataflow;
            registers = dataflow.writes | registers;
            changed.extend(dataflow.advance.map(|it| usize::from(it.register)));
            calls |= matches!(dataflow.role, Role::Call { .. });
            if dataflow.access.is_some_and(|access| access.stores)
                && let Some(slot) = self.accessed(one)
            {
                changed.extend(self.overlapping(slot));
            }
        }
        changed.extend(registers.numbers().map(usize::from));
        if calls {
            changed.extend((0..self.count()).filter(|it| self.exposure(*it) == Exposure::Certain));
        }
        Vec::from_iter(changed)
    }

    fn slot(&self, access: Access, growth_ahead: i64) -> Option<Slot> {
        let start = self.start(access.address, growth_ahead)?;
        access.address.index.is_none().then_some(Slot {
            bytes: access.bytes,
            ..start
        })
    }

    /// An empty slot, at the address without its index.
    fn start(&self, address: Address, growth_ahead: i64) -> Option<Slot> {
        let displacement = i64::from(i32::try_from(address.displacement).ok()?);
        let offset = match address.base {
            Some(STACK_POINTER) => displacement + growth_ahead,
            Some(_) if address.base != self.frame_pointer => return None,
            _ => displacement,
        };
        Some(Slot {
            base: address.base,
            offset,
            bytes: 0,
        })
    }
}

impl Slot {
    fn end(self) -> i64 {
        self.offset + i64::from(self.bytes)
    }
}

/// A register that is set once, from the stack pointer, and else only restored.
fn frame_pointer(code: &[Placed]) -> Option<u8> {
    let dataflows = || code.iter().map(|one| &one.instruction.dataflow);
    let copy = dataflows().find(|dataflow| {
        let source = match dataflow.formula.map(|formula| formula.left) {
            Some(Input::Register(number)) => Some(number),
            Some(Input::Address(address)) => address.base,
            _ => None,
        };
        dataflow.role == Role::Move && source == Some(STACK_POINTER)
    })?;
    let register = copy.writes.numbers().next()?;
    let setters = dataflows().filter(|dataflow| {
        let restores = dataflow.stack_growth != 0 || dataflow.writes.contains(STACK_POINTER);
        dataflow.writes.contains(register) && !restores
    });
    (setters.count() == 1).then_some(register)
}

/// An address that the instruction computes, or indexes from.
fn taken_address(instruction: &Instruction) -> Option<Address> {
    let dataflow = &instruction.dataflow;
    match dataflow.formula.map(|formula| formula.left) {
        Some(Input::Address(address)) => Some(address),
        Some(Input::Register(STACK_POINTER)) => Some(Address {
            base: Some(STACK_POINTER),
            index: None,
            scale: 1,
            displacement: 0,
        }),
        _ => Some(dataflow.access?.address).filter(|address| address.index.is_some()),
    }
}

fn exposure(slot: Slot, taken: &BTreeSet<Slot>) -> Exposure {
    let nearest = taken.range(..=slot).next_back();
    let nearest = nearest.filter(|start| start.base == slot.base);
    match nearest.map(|start| slot.offset - start.offset) {
        _ if slot.base.is_none() => Exposure::Certain,
        Some(0) => Exposure::Certain,
        Some(..STRUCTURE_BYTES) => Exposure::Possible,
        _ => Exposure::Private,
    }
}
