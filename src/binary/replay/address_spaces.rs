//! Which code lies where in each process, as a trace's events are replayed.
//!
//! Unmapping leaves no record. So memory that is mapped over a file's code may be a copy of it on
//! huge pages, or other code that landed where a library once was. Its bytes tell which.

use crate::binary::{Backing, Mapping, Module, Position, libraries};
use std::collections::{BTreeSet, HashMap, HashSet};

/// One glimpse is taken in each stretch of this size that has a sample.
const STRETCH_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct AddressSpaces {
    /// Oldest first: a later mapping hides an earlier one.
    by_process: HashMap<u32, Vec<MappedCode>>,
    pub modules: Vec<Module>,
    pub users_modules: BTreeSet<u32>,
    index_of_module: HashMap<Module, u32>,
    mappings_made: usize,
    /// How many more glimpses found the file's bytes than found others.
    likeness: HashMap<Overlay, i64>,
    /// Each with its newest sample's address, since older ones may be of code that is gone.
    to_glimpse: HashMap<Stretch, u64>,
    glimpsed: HashSet<Stretch>,
}

pub struct WantedGlimpse {
    pub process: u32,
    pub address: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stretch {
    process: u32,
    overlay: Overlay,
    number: u64,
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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Overlay {
    memory: usize,
    file: usize,
}

/// Where an instruction lies if the memory that holds it turns out to be a copy.
#[derive(PartialEq, Eq, Hash)]
pub struct Original {
    overlay: Overlay,
    position: Position,
    is_in_program: bool,
}

impl AddressSpaces {
    pub fn fork(&mut self, process: u32, parent: u32) {
        let inherited = self.by_process.get(&parent).cloned().unwrap_or_default();
        self.by_process.insert(process, inherited);
    }

    pub fn forget(&mut self, process: u32) {
        self.by_process.remove(&process);
        self.glimpsed.retain(|stretch| stretch.process != process);
    }

    pub fn is_users(&self, module: u32) -> bool {
        self.users_modules.contains(&module)
    }

    pub fn position(&self, process: u32, address: u64) -> Option<Position> {
        Some(self.layers(process, address).next()?.position(address))
    }

    /// In the original, if the glimpses so far speak for a copy.
    pub fn likely_position(&self, process: u32, address: u64) -> Option<Position> {
        let top = self.layers(process, address).next()?;
        if !top.is_file
            && let Some(original) = self.original(process, address)
            && let Some(position) = self.confirmed(&original)
        {
            return Some(position);
        }
        Some(top.position(address))
    }

    /// Also asks for the glimpse that will tell whether it is one.
    pub fn sampled_original(&mut self, process: u32, address: u64) -> Option<Original> {
        let original = self.original(process, address)?;
        let stretch = Stretch {
            process,
            overlay: original.overlay,
            number: address / STRETCH_BYTES,
        };
        if !self.glimpsed.contains(&stretch) {
            self.to_glimpse.insert(stretch, address);
        }
        Some(original)
    }

    pub fn wanted_glimpses(&mut self) -> Vec<WantedGlimpse> {
        let mut wanted = Vec::new();
        for (stretch, address) in self.to_glimpse.drain() {
            let process = stretch.process;
            if self.by_process.contains_key(&process) {
                self.glimpsed.insert(stretch);
                wanted.push(WantedGlimpse { process, address });
            }
        }
        wanted
    }

    fn original(&self, process: u32, address: u64) -> Option<Original> {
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

    /// It is final after the last event, since a glimpse follows the samples that prompt it.
    pub fn confirmed(&self, original: &Original) -> Option<Position> {
        let is_copy = match self.likeness.get(&original.overlay) {
            Some(likeness) => *likeness > 0,
            // Unlike a library, the program is never unloaded to make room for other code.
            None => original.is_in_program,
        };
        is_copy.then_some(original.position)
    }

    /// Oldest first, each once.
    pub fn modules_of(&self, process: u32) -> Vec<u32> {
        let mut modules = Vec::new();
        for code in self.by_process.get(&process).into_iter().flatten() {
            if !modules.contains(&code.module) {
                modules.push(code.module);
            }
        }
        modules
    }

    pub fn map(&mut self, process: u32, module: Module, mut mapping: Mapping) {
        if module.backing == Backing::Memory {
            // A runtime names its code by address.
            mapping.file_offset = mapping.addresses.start;
        }
        let is_file = module.file().is_some();
        let known_modules = self.modules.len();
        let index = *self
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
        let module = &self.modules[index as usize];
        let is_users = match mapped.first() {
            None => libraries::is_users_program(module),
            Some(program) => {
                let is_new = self.modules.len() > known_modules;
                let program = &self.modules[program.module as usize];
                is_new && libraries::is_users_library(module, program)
            }
        };
        if is_users {
            self.users_modules.insert(index);
        }
        mapped.retain(|old| !is_gone(old));
        mapped.push(MappedCode {
            serial: self.mappings_made,
            mapping,
            module: index,
            is_file,
        });
        self.mappings_made += 1;
    }

    pub fn compare(&mut self, process: u32, address: u64, bytes: &[u8]) {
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
