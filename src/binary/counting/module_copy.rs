//! The copy of one module's sampled functions, ready to be put near it in any process.

use super::{
    Readings, RoutineId, Uncounted,
    counts::ModuleCounts,
    doors::Doors,
    entries::Surroundings,
    layout::{Layout, Writer},
    network::Network,
    routine::{self, Routine},
    totals,
};
use crate::binary::{
    Binary, Module, Symbol,
    processor::{self, Assembler},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

pub struct ModuleCopy {
    pub module: Module,
    /// Of one byte of its code, in its file.
    pub offset: u64,
    /// Of the same byte, as the linker counts.
    pub address: u64,
    assembler: Assembler,
    routines: Vec<CopiedRoutine>,
    /// The functions that have samples, by address.
    sampled: BTreeSet<u64>,
    refused: BTreeMap<u64, Uncounted>,
}

pub(super) struct CopiedRoutine {
    pub routine: Routine,
    pub doors: Doors,
    pub network: Network,
    pub layout: Layout,
}

/// What is written over a stretch of the original.
pub struct Replacement<'a> {
    pub address: u64,
    pub original: &'a [u8],
    pub bytes: Vec<u8>,
}

/// Where a thread goes on that has run into one of the traps.
pub struct Landing {
    pub routine: usize,
    /// From the start of the copy.
    pub position: u64,
    /// The step, unless the copy counts this way in by itself.
    pub unforeseen: Option<usize>,
}

impl ModuleCopy {
    /// `offsets` are those of the samples. `counters` is the number of those handed out so far.
    pub(super) fn of(
        module: &Module,
        binary: &Binary,
        offsets: &[u64],
        counters: &mut usize,
    ) -> Option<Self> {
        let addresses = offsets.iter().filter_map(|it| binary.address_of(*it));
        let functions = addresses.filter_map(|address| binary.function_at(address));
        let functions = BTreeMap::from_iter(functions.map(|it| (it.addresses.start, it)));
        let offset = *offsets.first()?;
        let mut copy = Self {
            module: module.clone(),
            offset,
            address: binary.address_of(offset)?,
            assembler: Assembler::default(),
            routines: Vec::new(),
            sampled: functions.keys().copied().collect(),
            refused: BTreeMap::new(),
        };
        let routines = copy.read(binary, functions.into_values());
        let fitted = copy.fit(binary, routines);
        copy.write(binary, fitted, counters);
        Some(copy)
    }

    fn read<'a>(
        &mut self,
        binary: &Binary,
        functions: impl Iterator<Item = &'a Symbol>,
    ) -> Vec<Routine> {
        let mut routines = Vec::new();
        let mut taken: Vec<Range<u64>> = Vec::new();
        // The loader's hook for debuggers is needed as it is.
        taken.extend(binary.loader_hook().map(|hook| hook.addresses.clone()));
        for function in functions {
            let is_free = |other: &Symbol| {
                !taken
                    .iter()
                    .any(|it| routine::overlap(it, &other.addresses))
            };
            if !is_free(function) {
                // That is also what stands for a part of an earlier routine, until it has counts.
                let refusal = self.refused.entry(function.addresses.start);
                refusal.or_insert(Uncounted::Overlapping);
                continue;
            }
            let parts = routine::parts_of(binary, function, is_free);
            match Routine::read(binary, &parts) {
                Ok(routine) => routines.push(routine),
                Err(why) => self.refuse(parts.iter(), &why),
            }
            taken.extend(parts.into_iter().map(|part| part.addresses));
        }
        routines
    }

    fn fit(&mut self, binary: &Binary, mut routines: Vec<Routine>) -> Vec<(Routine, Doors)> {
        let surroundings = Surroundings::of(binary, &routines);
        // The others need to know which leaves were copied.
        routines.sort_by_cached_key(|routine| !routine.is_leaf());
        let mut leaves = BTreeSet::new();
        let mut fitted = Vec::new();
        for routine in routines {
            let entries = surroundings.entries(&routine);
            match entries.and_then(|entries| Doors::fit(binary, &routine, entries, &leaves)) {
                Ok(doors) => {
                    if routine.is_leaf() {
                        leaves.extend(routine.parts.iter().map(|part| part.start()));
                    }
                    fitted.push((routine, doors));
                }
                Err(why) => self.refuse(routine.parts.iter().map(|part| &part.symbol), &why),
            }
        }
        fitted
    }

    fn refuse<'a>(&mut self, functions: impl Iterator<Item = &'a Symbol>, why: &Uncounted) {
        for function in functions {
            self.refused.insert(function.addresses.start, why.clone());
        }
    }

    fn write(&mut self, binary: &Binary, fitted: Vec<(Routine, Doors)>, counters: &mut usize) {
        let mut functions = BTreeMap::new();
        for part in fitted.iter().flat_map(|(routine, _)| &routine.parts) {
            functions.insert(part.start(), self.assembler.label());
        }
        for (routine, doors) in fitted {
            let network = Network::of(&routine, &doors, counters);
            let writer = Writer {
                routine: &routine,
                doors: &doors,
                network: &network,
                functions: &functions,
                assembler: &mut self.assembler,
                counters,
            };
            self.routines.push(CopiedRoutine {
                layout: writer.write(binary),
                routine,
                doors,
                network,
            });
        }
    }

    /// In bytes.
    pub fn length(&self) -> u64 {
        self.assembler.length() as u64
    }

    pub fn routines(&self) -> Range<usize> {
        0..self.routines.len()
    }

    /// What to put at `start`, where the module was loaded `bias` above its addresses. `None` if
    /// that is too far from it.
    pub fn code(&self, start: u64, bias: u64) -> Option<Vec<u8>> {
        self.assembler.placed(start, bias)
    }

    /// What leads a routine into the copy at `start`.
    pub fn replacements(
        &self,
        routine: usize,
        start: u64,
        bias: u64,
    ) -> Option<Vec<Replacement<'_>>> {
        let mut replacements = Vec::new();
        for patch in &self.routines[routine].layout.patches {
            let address = patch.address.wrapping_add(bias);
            let mut bytes = patch.bytes.clone();
            for (&end, &label) in &patch.links {
                let target = start + self.assembler.position(label) as u64;
                let distance = processor::distance(address + end as u64, target)?;
                bytes[end - distance.len()..end].copy_from_slice(&distance);
            }
            replacements.push(Replacement {
                address,
                original: &patch.original,
                bytes,
            });
        }
        Some(replacements)
    }

    /// For a trap at this address of the module.
    pub fn landing(&self, address: u64) -> Option<Landing> {
        self.routines
            .iter()
            .enumerate()
            .find_map(|(routine, copied)| {
                let step = copied.routine.step_at(address)?;
                Some(Landing {
                    routine,
                    position: copied.layout.landings[step] as u64,
                    unforeseen: Some(step).filter(|step| !copied.doors.entries.contains_key(step)),
                })
            })
    }

    /// `module` is its number in the plan.
    pub(super) fn counts(&self, module: usize, readings: &Readings) -> ModuleCounts {
        let refused = self.refused.iter();
        let mut functions = BTreeMap::from_iter(refused.map(|(at, why)| (*at, Err(why.clone()))));
        for (routine, copied) in self.routines.iter().enumerate() {
            let id = RoutineId { module, routine };
            let trapped = readings.trapped.get(&id).cloned().unwrap_or_default();
            let counts = totals::of(copied, &readings.counters, &trapped, &self.sampled);
            for (part, counts) in copied.routine.parts.iter().zip(counts) {
                let counts = match readings.spoiled.get(&id) {
                    Some(why) => Err(why.clone()),
                    None => Ok(counts),
                };
                functions.insert(part.start(), counts);
            }
        }
        ModuleCounts {
            module: self.module.clone(),
            functions,
        }
    }
}
