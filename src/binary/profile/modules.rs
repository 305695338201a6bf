//! Sorts samples by module and function.

use super::{
    SampledRepeat,
    times::{Tally, ThreadOfRepeat},
};
use crate::binary::{Binary, FunctionLoops, Symbol};
use std::{collections::BTreeMap, path::Path};

const SYSTEM_FOLDERS: [&str; 5] = ["/usr/bin", "/usr/lib", "/usr/lib64", "/lib", "/lib64"];

pub struct SampledModule<'a> {
    /// `None` for samples in no known mapping.
    pub path: Option<&'a Path>,
    /// `None` for code that is not in a file.
    pub opened: Option<anyhow::Result<Binary>>,
    pub by_offset: BTreeMap<u64, Tally>,
}

/// A function, or all of a module that lies in no known function.
pub struct SampledFunction<'a> {
    binary: Option<&'a Binary>,
    symbol: Option<&'a Symbol>,
    /// Where an address is not known, the offset in the module stands in for it.
    pub by_address: Vec<(u64, &'a Tally)>,
}

pub fn sampled_in<'a>(repeats: &'a [SampledRepeat]) -> Vec<SampledModule<'a>> {
    let mut by_path: BTreeMap<Option<&Path>, BTreeMap<u64, Tally>> = BTreeMap::new();
    for (index, repeat) in repeats.iter().enumerate() {
        // Counted by the module's number first, since comparing paths for every sample is slow.
        let mut counts: BTreeMap<_, u64> = BTreeMap::new();
        for sample in repeat.samples() {
            *counts
                .entry((sample.module, sample.offset, sample.thread))
                .or_default() += 1;
        }
        for ((module, offset, thread), samples) in counts {
            let path = repeat.recording.module_path(module);
            let tally = by_path.entry(path).or_default().entry(offset).or_default();
            let thread = ThreadOfRepeat {
                repeat: index,
                thread,
            };
            tally.count(thread, samples);
        }
    }
    by_path
        .into_iter()
        .map(|(path, by_offset)| SampledModule {
            path,
            opened: path.filter(|path| is_file_name(path)).map(Binary::open),
            by_offset,
        })
        .collect()
}

/// The kernel calls other mappings `[vdso]`, `//anon` and the like.
fn is_file_name(path: &Path) -> bool {
    path.is_absolute() && !path.as_os_str().as_encoded_bytes().starts_with(b"//")
}

impl SampledModule<'_> {
    pub fn binary(&self) -> Option<&Binary> {
        self.opened.as_ref()?.as_ref().ok()
    }

    pub fn is_system(&self) -> bool {
        self.path
            .is_some_and(|path| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)))
    }

    /// What is not a file is named in brackets.
    pub fn name(&self) -> Option<String> {
        let name = self.path?.file_name()?.to_string_lossy();
        if self.opened.is_some() || name.starts_with('[') {
            Some(name.into_owned())
        } else {
            Some(format!("[{name}]"))
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = SampledFunction<'_>> {
        let binary = self.binary();
        let mut by_start = BTreeMap::new();
        for (offset, tally) in &self.by_offset {
            let address = binary.and_then(|binary| binary.address_of(*offset));
            let symbol = address.and_then(|address| binary?.function_at(address));
            let start = symbol.map(|symbol| symbol.addresses.start);
            let function = by_start.entry(start).or_insert(SampledFunction {
                binary,
                symbol,
                by_address: Vec::new(),
            });
            function
                .by_address
                .push((address.unwrap_or(*offset), tally));
        }
        by_start.into_values()
    }
}

impl SampledFunction<'_> {
    pub fn name(&self) -> String {
        self.symbol
            .map_or_else(|| "[unknown]".to_owned(), Symbol::name)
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
