//! The copy of one module's sampled functions, ready to be put near it in any process.

use super::{
    Readings, RoutineId, Uncounted,
    counts::ModuleCounts,
    doors::Doors,
    entries::Surroundings,
    held_steps::HeldStep,
    layout::{Layout, Writer},
    network::Network,
    routine::{self, Routine},
    totals,
};
use crate::binary::{
    Binary, Module, Symbol,
    clocks::ClockedExit,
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
    wanted: Wanted,
    refused: BTreeMap<u64, Uncounted>,
}

/// What is to be known of a module.
#[derive(Default)]
pub(super) struct Wanted {
    pub sampled: Vec<Symbol>,
    /// Those of them whose strides matter, by address.
    pub hot: BTreeSet<u64>,
    pub clocked_exits: Vec<ClockedExit>,
}

pub(super) struct CopiedRoutine {
    pub routine: Routine,
    pub doors: Doors,
    pub network: Network,
    pub held_steps: Vec<HeldStep>,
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
    /// `counters` is the number of those handed out so far.
    pub(super) fn of(
        module: &Module,
        binary: &Binary,
        wanted: Wanted,
        counters: &mut usize,
    ) -> Option<Self> {
        let clocked = wanted.clocked_exits.iter().map(|exit| &exit.function);
        let functions = wanted.sampled.iter().chain(clocked);
        let functions = BTreeMap::from_iter(functions.map(|it| (it.addresses.start, it)));
        let address = *functions.keys().next()?;
        let mut copy = Self {
            module: module.clone(),
            offset: binary.offset_of(address)?,
            address,
            assembler: Assembler::default(),
            routines: Vec::new(),
            wanted: Wanted::default(),
            refused: BTreeMap::new(),
        };
        let routines = copy.read(binary, functions.into_values(), &wanted.hot);
        let fitted = copy.fit(binary, routines);
        copy.write(binary, fitted, counters);
        Some(Self { wanted, ..copy })
    }

    fn read<'a>(
        &mut self,
        binary: &Binary,
        functions: impl Iterator<Item = &'a Symbol>,
        hot: &BTreeSet<u64>,
    ) -> Vec<Routine> {
        let linkage = binary.linkage();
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
            match Routine::read(binary, linkage, &parts, hot) {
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
            let held_steps = HeldStep::all_of(&routine, counters);
            let writer = Writer {
                routine: &routine,
                doors: &doors,
                network: &network,
                held_steps: &held_steps,
                functions: &functions,
                assembler: &mut self.assembler,
                counters,
            };
            self.routines.push(CopiedRoutine {
                layout: writer.write(binary),
                routine,
                doors,
                network,
                held_steps,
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
        let mut has_loop_ended_by_clock = false;
        for (routine, copied) in self.routines.iter().enumerate() {
            let id = RoutineId { module, routine };
            let counts = totals::of(copied, id, readings, &self.wanted);
            has_loop_ended_by_clock |= counts.has_loop_ended_by_clock;
            for (part, counts) in copied.routine.parts.iter().zip(counts.parts) {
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
            has_loop_ended_by_clock,
        }
    }
}
