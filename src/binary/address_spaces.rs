//! Which code lies where in each process, as a trace's events are replayed.
//!
//! Unmapping leaves no record. So memory that is mapped over a file's code may be a copy of it on
//! huge pages, or other code that landed where a library once was. Its bytes tell which.

use super::{Backing, Mapping, MappingChange, MappingEvent, Module};
use std::collections::HashMap;

#[derive(Default)]
pub struct AddressSpaces {
    /// Oldest first: a later mapping hides an earlier one.
    by_process: HashMap<u32, Vec<MappedCode>>,
    pub modules: Vec<Module>,
    index_of_module: HashMap<Module, u32>,
    mappings_made: usize,
    /// How many more glimpses found the file's bytes than found others.
    likeness: HashMap<Overlay, i64>,
}

#[derive(Clone)]
struct MappedCode {
    /// A forked process has the same.
    serial: usize,
    mapping: Mapping,
    module: u32,
    is_file: bool,
}

/// Memory over a file's code, as the serial numbers of both mappings.
#[derive(PartialEq, Eq, Hash)]
struct Overlay {
    memory: usize,
    file: usize,
}

/// An instruction's place in a module.
#[derive(Clone, Copy)]
pub struct Position {
    pub module: u32,
    /// In the module's file, or in the process if the module is only in memory.
    pub offset: u64,
}

/// Where an instruction lies if the memory that holds it turns out to be a copy.
pub struct Original {
    overlay: Overlay,
    position: Position,
    is_in_program: bool,
}

impl AddressSpaces {
    pub fn apply(&mut self, event: MappingEvent) {
        match event.change {
            MappingChange::Fork { parent } => {
                let inherited = self.by_process.get(&parent).cloned().unwrap_or_default();
                self.by_process.insert(event.process, inherited);
            }
            MappingChange::Exec => {
                self.by_process.remove(&event.process);
            }
            MappingChange::Map { module, mapping } => self.map(event.process, module, mapping),
            MappingChange::Glimpse { address, bytes } => {
                self.compare(event.process, address, &bytes);
            }
        }
    }

    pub fn position(&self, process: u32, address: u64) -> Option<Position> {
        Some(self.layers(process, address).next()?.position(address))
    }

    pub fn original(&self, process: u32, address: u64) -> Option<Original> {
        let mut layers = self.layers(process, address);
        let memory = layers.next().filter(|top| !top.is_file)?;
        let file = layers.find(|code| code.is_file)?;
        Some(Original {
            overlay: Overlay {
                memory: memory.serial,
                file: file.serial,
            },
            position: file.position(address),
            is_in_program: file.module == self.by_process.get(&process)?.first()?.module,
        })
    }

    /// Ask after the last event, since a glimpse comes later than the samples that prompted it.
    pub fn confirmed(&self, original: &Original) -> Option<Position> {
        let is_copy = match self.likeness.get(&original.overlay) {
            Some(likeness) => *likeness > 0,
            // Unlike a library, the program is never unloaded to make room for other code.
            None => original.is_in_program,
        };
        is_copy.then_some(original.position)
    }

    /// The modules of each process, oldest first.
    pub fn processes(&self) -> HashMap<u32, Vec<u32>> {
        let mut processes = HashMap::new();
        for (process, mapped) in &self.by_process {
            processes.insert(*process, mapped.iter().map(|code| code.module).collect());
        }
        processes
    }

    fn map(&mut self, process: u32, module: Module, mut mapping: Mapping) {
        if module.backing == Backing::Memory {
            // A runtime names its code by address.
            mapping.file_offset = mapping.addresses.start;
        }
        let is_file = module.file().is_some();
        let index = self
            .index_of_module
            .entry(module)
            .or_insert_with_key(|new| {
                self.modules.push(new.clone());
                self.modules.len() as u32 - 1
            });
        let is_gone = |old: &MappedCode| {
            let is_covered = mapping.addresses.start <= old.mapping.addresses.start
                && old.mapping.addresses.end <= mapping.addresses.end;
            is_covered && (is_file || !old.is_file)
        };
        let mapped = self.by_process.entry(process).or_default();
        mapped.retain(|old| !is_gone(old));
        mapped.push(MappedCode {
            serial: self.mappings_made,
            mapping,
            module: *index,
            is_file,
        });
        self.mappings_made += 1;
    }

    fn compare(&mut self, process: u32, address: u64, bytes: &[u8]) {
        if let Some(original) = self.original(process, address)
            && let Some(file) = self.modules[original.position.module as usize].file()
            && let Some(is_same) = file.has_at(original.position.offset, bytes)
        {
            *self.likeness.entry(original.overlay).or_default() += if is_same { 1 } else { -1 };
        }
    }

    /// The mappings that hold an address, newest first.
    fn layers(&self, process: u32, address: u64) -> impl Iterator<Item = &MappedCode> {
        let mapped = self.by_process.get(&process).map_or(&[][..], Vec::as_slice);
        mapped
            .iter()
            .rev()
            .filter(move |code| code.mapping.addresses.contains(&address))
    }
}

impl MappedCode {
    fn position(&self, address: u64) -> Position {
        let within = address - self.mapping.addresses.start;
        Position {
            module: self.module,
            offset: self.mapping.file_offset.wrapping_add(within),
        }
    }
}
