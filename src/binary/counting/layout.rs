//! Writes the copy of a routine, and what replaces its original.

use super::{
    doors::{Door, Doors},
    held_steps::HeldStep,
    network::{Network, Node},
    routine::Routine,
};
use crate::binary::{
    Binary,
    instruction::{Effort, Mask},
    movable::{Role, Transfer},
    processor::{
        Assembler, Label, NEAR_JUMP, NEAR_JUMP_BYTES, SHORT_JUMP, SHORT_JUMP_BYTES, TRAP, Target,
    },
};
use std::collections::BTreeMap;

pub struct Layout {
    /// For each step, where in the copy to go on when its original traps.
    pub landings: Vec<usize>,
    pub amounts: Vec<AmountCounter>,
    pub patches: Vec<Patch>,
}

/// Counts the active lanes or the repetitions of a step.
pub struct AmountCounter {
    pub step: usize,
    pub counter: usize,
}

pub struct Patch {
    pub address: u64,
    pub original: Vec<u8>,
    pub bytes: Vec<u8>,
    /// The jumps and calls into the copy, by the position of their end.
    pub links: BTreeMap<usize, Label>,
}

pub struct Writer<'a> {
    pub routine: &'a Routine,
    pub doors: &'a Doors,
    pub network: &'a Network,
    pub held_steps: &'a [HeldStep],
    /// Where the copies of the module's functions begin.
    pub functions: &'a BTreeMap<u64, Label>,
    pub assembler: &'a mut Assembler,
    /// The number of those handed out so far.
    pub counters: &'a mut usize,
}

/// An edge that is counted out of line.
struct Detour {
    label: Label,
    edge: usize,
    target: Target,
}

/// What the writing of nodes leaves behind.
struct Written {
    nodes: Vec<Label>,
    entries: BTreeMap<usize, Label>,
    detours: Vec<Detour>,
    landings: Vec<usize>,
    amounts: Vec<AmountCounter>,
}

impl<'a> Writer<'a> {
    pub fn write(mut self, binary: &Binary) -> Layout {
        let nodes = &self.network.nodes;
        let mut written = Written {
            nodes: nodes.iter().map(|_| self.assembler.label()).collect(),
            entries: BTreeMap::new(),
            detours: Vec::new(),
            landings: vec![0; self.routine.steps.len()],
            amounts: Vec::new(),
        };
        let mut is_fallen_into = false;
        for index in 0..nodes.len() {
            self.write_entry(index, is_fallen_into, &mut written);
            self.assembler.place(written.nodes[index]);
            self.write_steps(index, &mut written);
            is_fallen_into = self.write_ways(index, &mut written);
        }
        for detour in &written.detours {
            self.assembler.place(detour.label);
            self.count(detour.edge);
            self.assembler.jump(detour.target);
        }
        for (step, label) in &written.entries {
            written.landings[*step] = self.assembler.position(*label);
        }
        Layout {
            patches: self.patches(binary, &written.entries),
            landings: written.landings,
            amounts: written.amounts,
        }
    }

    fn write_entry(&mut self, index: usize, is_fallen_into: bool, written: &mut Written) {
        let node = &self.network.nodes[index];
        let step = &self.routine.steps[node.steps.start];
        let function = self.functions.get(&step.code.address).copied();
        let begins_loop = (step.owner).is_some_and(|owner| {
            let shape = &self.routine.loops[owner];
            shape.is_innermost && self.network.first_nodes[shape.header] == index
        });
        // Padding that would run at each entry of a short loop costs more than it saves.
        if !is_fallen_into && (function.is_some() || begins_loop) {
            self.assembler.align_loop();
        }
        let Some(edge) = node.entry else {
            return;
        };
        let label = function.unwrap_or_else(|| self.assembler.label());
        written.entries.insert(node.steps.start, label);
        if is_fallen_into && self.has_code(edge) {
            written.detours.push(Detour {
                label,
                edge,
                target: Target::Copy(written.nodes[index]),
            });
        } else {
            self.assembler.place(label);
            self.count(edge);
        }
    }

    fn write_steps(&mut self, index: usize, written: &mut Written) {
        let node = &self.network.nodes[index];
        let mut masks = Vec::new();
        for number in node.steps.clone() {
            if self.network.first_nodes[number] == index {
                written.landings[number] = self.assembler.length();
            }
            if number == node.counted_at {
                self.count(node.body);
            }
            if let Some(counter) = self.count_amount(number, &mut masks) {
                written.amounts.push(AmountCounter {
                    step: number,
                    counter,
                });
            }
            self.write_step(number);
            let code = &self.routine.steps[number].code;
            if code.role == Role::SetsMask || code.transfer != Transfer::Next {
                masks.clear();
            }
        }
    }

    /// `masks` are those that were counted in this node, and have not changed since.
    fn count_amount(&mut self, step: usize, masks: &mut Vec<CountedMask>) -> Option<usize> {
        let step = &self.routine.steps[step];
        let counter = *self.counters;
        match step.effort {
            Effort::Repeated(_) => self.assembler.add_repetitions(counter, step.live_flags),
            Effort::Masked(masked) => {
                let is_same =
                    |it: &&CountedMask| it.mask == masked.mask && it.lanes == masked.lanes;
                if let Some(same) = masks.iter().find(is_same) {
                    return Some(same.counter);
                }
                (self.assembler).add_active_lanes(
                    counter,
                    masked.mask,
                    masked.lanes,
                    step.live_flags,
                );
                // Nearly any instruction may change a mask that lies in a vector.
                if let Mask::Bits { .. } = masked.mask {
                    masks.push(CountedMask {
                        mask: masked.mask,
                        lanes: masked.lanes,
                        counter,
                    });
                }
            }
            Effort::Fixed(_) | Effort::Unknown => return None,
        }
        *self.counters += 1;
        Some(counter)
    }

    fn write_step(&mut self, step: usize) {
        let code = &self.routine.steps[step].code;
        let bytes = self.routine.bytes(step);
        match code.transfer {
            Transfer::Branch(_) | Transfer::Jump(_) => {}
            Transfer::Call(_) if self.doors.kept_calls.contains(&step) => {
                self.assembler.jump(Target::Original(code.address));
            }
            Transfer::Call(Some(leaf)) if !self.doors.calls.contains(&step) => {
                self.assembler.call(Target::Copy(self.functions[&leaf]));
            }
            Transfer::Call(_) => self.assembler.call_as_if_in_place(code, bytes),
            _ if code.role == Role::Padding && bytes != [TRAP] => {}
            _ => self.assembler.copy(code, bytes),
        }
    }

    /// Returns whether it runs on into the next node.
    fn write_ways(&mut self, index: usize, written: &mut Written) -> bool {
        let Node { steps, taken, .. } = &self.network.nodes[index];
        let Some(mut inline) = self.network.nodes[index].onward else {
            return false;
        };
        let last = steps.end - 1;
        let code = &self.routine.steps[last].code;
        let leads_to_next = |edge: usize| self.network.edges[edge].to == Some(index + 1);
        let target_of = |edge: usize| {
            if let Some(node) = self.network.edges[edge].to {
                return Target::Copy(written.nodes[node]);
            }
            let is_jump = Some(edge) == *taken || matches!(code.transfer, Transfer::Jump(_));
            let address = code.transfer.target().filter(|_| is_jump);
            let address = address.unwrap_or(code.end());
            let function = self.functions.get(&address);
            function.map_or(Target::Original(address), |label| Target::Copy(*label))
        };
        if let Some(taken) = *taken {
            let mut aside = taken;
            if leads_to_next(taken) && !leads_to_next(inline) {
                std::mem::swap(&mut aside, &mut inline);
            }
            let mut target = target_of(aside);
            if self.has_code(aside) {
                let label = self.assembler.label();
                written.detours.push(Detour {
                    label,
                    edge: aside,
                    target,
                });
                target = Target::Copy(label);
            }
            (self.assembler).branch(self.routine.bytes(last), aside == taken, target);
        }
        let runs_on = leads_to_next(inline);
        let target = target_of(inline);
        self.count(inline);
        if !runs_on {
            self.assembler.jump(target);
        }
        runs_on
    }

    fn has_code(&self, edge: usize) -> bool {
        self.network.edges[edge].counter.is_some() || !self.held_steps_at(edge).is_empty()
    }

    /// Those of the loop whose header this edge leads to from outside.
    fn held_steps_at(&self, edge: usize) -> Vec<&'a HeldStep> {
        let edge = &self.network.edges[edge];
        let first_step = |node: usize| self.network.nodes[node].steps.start;
        let source = (edge.from).and_then(|node| self.routine.steps[first_step(node)].owner);
        let is_entered = |held: &&HeldStep| {
            edge.to.map(first_step) == Some(self.routine.loops[held.owner].header)
                && !self.routine.outwards(source).any(|it| it == held.owner)
        };
        self.held_steps.iter().filter(is_entered).collect()
    }

    fn count(&mut self, edge: usize) {
        let held_steps = self.held_steps_at(edge);
        let edge = &self.network.edges[edge];
        for held in held_steps {
            (self.assembler).gather_bits(held.counter, held.holder, edge.live_flags);
        }
        if let Some(counter) = edge.counter {
            self.assembler.add_one(counter, edge.live_flags);
        }
    }

    fn patches(&self, binary: &Binary, entries: &BTreeMap<usize, Label>) -> Vec<Patch> {
        let mut patches = Patches(Vec::new());
        for extent in &self.doors.extents {
            let original = binary.bytes_in(extent).to_vec();
            patches.0.push(Patch {
                address: extent.start,
                bytes: vec![TRAP; original.len()],
                original,
                links: BTreeMap::new(),
            });
        }
        for &call in &self.doors.kept_calls {
            let code = &self.routine.steps[call].code;
            let copy = match code.transfer {
                Transfer::Call(Some(callee)) => self.functions.get(&callee).copied(),
                _ => None,
            };
            patches.write(code.address, self.routine.bytes(call), copy);
        }
        let mut near_jump = [0; NEAR_JUMP_BYTES as usize];
        near_jump[0] = NEAR_JUMP;
        for (step, door) in &self.doors.entries {
            let address = self.routine.steps[*step].code.address;
            match *door {
                Door::Near => patches.write(address, &near_jump, Some(entries[step])),
                Door::Short(place) => {
                    let distance = place.wrapping_sub(address + SHORT_JUMP_BYTES) as u8;
                    patches.write(address, &[SHORT_JUMP, distance], None);
                    patches.write(place, &near_jump, Some(entries[step]));
                }
                Door::Trap => {}
            }
        }
        patches.0
    }
}

struct CountedMask {
    mask: Mask,
    lanes: u32,
    counter: usize,
}

/// In order of address.
struct Patches(Vec<Patch>);

impl Patches {
    fn write(&mut self, address: u64, instruction: &[u8], target: Option<Label>) {
        let index = self.0.partition_point(|patch| patch.address <= address) - 1;
        let patch = &mut self.0[index];
        let start = (address - patch.address) as usize;
        let end = start + instruction.len();
        patch.bytes[start..end].copy_from_slice(instruction);
        patch.links.extend(target.map(|label| (end, label)));
    }
}
