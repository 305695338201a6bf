//! Sorts samples by module and function.

use super::{
    SampledRepeat,
    outside::Outside,
    times::{Tally, ThreadOfRepeat},
};
use crate::binary::{Backing, Binary, FunctionLoops, Module, Position, Recording, Symbol};
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct SampledModule<'a> {
    /// `None` for samples in no known mapping.
    pub module: Option<&'a Module>,
    /// `None` for code that is not in a file.
    pub opened: Option<anyhow::Result<Binary>>,
    pub by_offset: BTreeMap<u64, Tally>,
    /// The rest of its samples: those in code made at run time that its process has named.
    pub by_name: BTreeMap<&'a str, Tally>,
    /// By offset too.
    pub outside: BTreeMap<u64, Outside>,
    /// Why the names of some processes were not read.
    pub unread_names: BTreeSet<&'a str>,
}

/// A function, or all of a module that lies in no known function.
pub struct SampledFunction<'a> {
    binary: Option<&'a Binary>,
    pub symbol: Option<&'a Symbol>,
    /// What its process calls it, if it was made at run time.
    given_name: Option<&'a str>,
    /// Where an address is not known, the offset in the module stands in for it.
    pub by_address: Vec<(u64, &'a Tally)>,
    /// By address too. A function may have only this, and no sample.
    pub outside: Vec<(u64, &'a Outside)>,
}

/// In the order of their paths. The repeats share a module if they ran the same build of it.
pub fn sampled_in<'a>(repeats: &'a [SampledRepeat]) -> Vec<SampledModule<'a>> {
    let mut modules = Vec::new();
    for (index, repeat) in repeats.iter().enumerate() {
        let mut indices = HashMap::new();
        for count in &repeat.recording.counts {
            let Position { module, offset } = count.position;
            let sampled = *indices
                .entry(module)
                .or_insert_with(|| find_or_add(&mut modules, repeat.recording.module(module)));
            let thread = ThreadOfRepeat {
                repeat: index,
                thread: count.thread,
            };
            modules[sampled]
                .tally_at(repeat.recording, count.process, offset)
                .count(thread, count.samples);
        }
    }
    sort(&mut modules);
    modules
}

pub fn sort(modules: &mut [SampledModule]) {
    modules.sort_by_key(|sampled| sampled.module.map(|module| &module.path));
}

pub fn find_or_add<'a>(modules: &mut Vec<SampledModule<'a>>, module: Option<&'a Module>) -> usize {
    let Some(position) = modules.iter().position(|sampled| sampled.is(module)) else {
        modules.push(SampledModule::new(module));
        return modules.len() - 1;
    };
    // One copy of a build may still be there when another is not.
    if let Some(Err(_)) = modules[position].opened {
        modules[position].opened = module.and_then(open);
    }
    position
}

fn open(module: &Module) -> Option<anyhow::Result<Binary>> {
    match &module.backing {
        Backing::File(file) => Some(Binary::read(file)),
        Backing::Lost { reason, .. } => Some(Err(anyhow::anyhow!("{reason}"))),
        Backing::Memory | Backing::Kernel => None,
    }
}

impl<'a> SampledModule<'a> {
    fn new(module: Option<&'a Module>) -> Self {
        Self {
            module,
            opened: module.and_then(open),
            by_offset: BTreeMap::new(),
            by_name: BTreeMap::new(),
            outside: BTreeMap::new(),
            unread_names: BTreeSet::new(),
        }
    }

    fn tally_at(
        &mut self,
        recording: &'a Recording,
        process: Option<u32>,
        offset: u64,
    ) -> &mut Tally {
        if let Some(process) = process {
            match recording.perf_maps.get(&process) {
                Some(Ok(map)) => {
                    if let Some(name) = map.name_at(offset) {
                        return self.by_name.entry(name).or_default();
                    }
                }
                Some(Err(why)) => self.unread_names.extend([why.as_str()]),
                None => {}
            }
        }
        self.by_offset.entry(offset).or_default()
    }

    /// Whether it is this build of this file.
    pub fn is(&self, module: Option<&Module>) -> bool {
        match (self.module, module) {
            (Some(own), Some(other)) => own.path == other.path && own.is_same_build(other),
            (own, other) => own == other,
        }
    }

    pub fn is_made_at_run_time(&self) -> bool {
        self.module
            .is_some_and(|module| module.backing == Backing::Memory)
    }

    pub fn binary(&self) -> Option<&Binary> {
        self.opened.as_ref()?.as_ref().ok()
    }

    pub fn is_system(&self) -> bool {
        self.module.is_some_and(Module::is_system)
    }

    /// What is not a file is named in brackets.
    pub fn name(&self) -> Option<String> {
        let name = self.module?.path.file_name()?.to_string_lossy();
        if self.opened.is_some() || name.starts_with('[') {
            Some(name.into_owned())
        } else {
            Some(format!("[{name}]"))
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = SampledFunction<'_>> {
        let mut by_start = BTreeMap::new();
        for (offset, tally) in &self.by_offset {
            let (function, address) = self.function_at(&mut by_start, *offset);
            function.by_address.push((address, tally));
        }
        for (offset, outside) in &self.outside {
            let (function, address) = self.function_at(&mut by_start, *offset);
            function.outside.push((address, outside));
        }
        let named = self.by_name.iter().map(|(name, tally)| SampledFunction {
            binary: None,
            symbol: None,
            given_name: Some(name),
            by_address: vec![(0, tally)],
            outside: Vec::new(),
        });
        by_start.into_values().chain(named)
    }

    /// The function at this offset, which is added if it is new, and the offset's address.
    fn function_at<'m, 'f>(
        &'m self,
        by_start: &'f mut BTreeMap<Option<u64>, SampledFunction<'m>>,
        offset: u64,
    ) -> (&'f mut SampledFunction<'m>, u64) {
        let binary = self.binary();
        let address = binary.and_then(|binary| binary.address_of(offset));
        let symbol = address.and_then(|address| binary?.function_at(address));
        let start = symbol.map(|symbol| symbol.addresses.start);
        let function = by_start.entry(start).or_insert(SampledFunction {
            binary,
            symbol,
            given_name: None,
            by_address: Vec::new(),
            outside: Vec::new(),
        });
        (function, address.unwrap_or(offset))
    }
}

impl SampledFunction<'_> {
    pub fn name(&self) -> String {
        match self.symbol {
            Some(symbol) => symbol.name(),
            None => self.given_name.unwrap_or("[unknown]").to_owned(),
        }
    }

    /// Its address.
    pub fn start(&self) -> Option<u64> {
        Some(self.symbol?.addresses.start)
    }

    pub fn tally(&self) -> Tally {
        let mut whole = Tally::default();
        for (_, tally) in &self.by_address {
            whole.add(tally);
        }
        whole
    }

    pub fn loops(&self) -> Option<FunctionLoops<'_>> {
        Some(self.binary?.loops(self.symbol?))
    }

    pub fn has_lines(&self) -> bool {
        let Some(binary) = self.binary.filter(|_| self.symbol.is_some()) else {
            return false;
        };
        self.by_address
            .iter()
            .any(|(address, _)| binary.has_line_at(*address))
    }
}
