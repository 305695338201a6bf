//! Sorts samples by module and function.

use super::{Repeat, Tally};
use crate::binary::{Binary, FunctionLoops, Symbol};
use std::{collections::BTreeMap, path::Path};

pub struct Modules<'a>(Vec<Module<'a>>);

pub struct Module<'a> {
    /// `None` for samples in no known mapping.
    pub path: Option<&'a Path>,
    /// `None` for code that is not in a file.
    pub binary: Option<anyhow::Result<Binary>>,
    by_offset: BTreeMap<u64, Tally>,
}

/// A function, or all of a module that lies in no known function.
pub struct Site<'a> {
    function: Option<(&'a Binary, &'a Symbol)>,
    /// By address.
    pub hits: Vec<(u64, &'a Tally)>,
}

impl<'a> Modules<'a> {
    pub fn sampled_in(repeats: &'a [Repeat]) -> Self {
        let mut by_path: BTreeMap<Option<&Path>, BTreeMap<u64, Tally>> = BTreeMap::new();
        for (index, repeat) in repeats.iter().enumerate() {
            // Counted by number first, since comparing paths for every sample would be slow.
            let mut counts: BTreeMap<_, u64> = BTreeMap::new();
            for sample in repeat.samples() {
                *counts
                    .entry((sample.module, sample.offset, sample.thread))
                    .or_default() += 1;
            }
            for ((module, offset, thread), count) in counts {
                let tally = by_path
                    .entry(repeat.recording.module_path(module))
                    .or_default()
                    .entry(offset)
                    .or_default();
                *tally.0.entry((index, thread)).or_default() += count;
            }
        }
        let module = |(path, by_offset): (Option<&'a Path>, _)| Module {
            path,
            binary: path.filter(|path| is_file_name(path)).map(Binary::open),
            by_offset,
        };
        Self(by_path.into_iter().map(module).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Module<'a>> {
        self.0.iter()
    }

    pub fn producer(&self) -> Option<String> {
        let mut samples: BTreeMap<String, u64> = BTreeMap::new();
        for module in self.iter().filter(|module| !module.is_system()) {
            let Some(Ok(binary)) = &module.binary else {
                continue;
            };
            let hits = module
                .by_offset
                .iter()
                .filter_map(|(offset, hits)| Some((binary.address_of(*offset)?, hits.total())));
            let hits = BTreeMap::from_iter(hits);
            for (producer, count) in binary
                .producers(&Vec::from_iter(hits.keys().copied()))
                .into_iter()
                .zip(hits.values())
            {
                producer
                    .into_iter()
                    .for_each(|producer| *samples.entry(producer).or_default() += count);
            }
        }
        Some(samples.into_iter().max_by_key(|(_, count)| *count)?.0)
    }
}

/// The kernel calls other mappings `[vdso]`, `//anon` and the like.
fn is_file_name(path: &Path) -> bool {
    path.is_absolute() && !path.as_os_str().as_encoded_bytes().starts_with(b"//")
}

impl Module<'_> {
    pub fn is_system(&self) -> bool {
        let folders = ["/usr/bin", "/usr/lib", "/usr/lib64", "/lib", "/lib64"];
        self.path
            .is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder)))
    }

    pub fn name(&self) -> Option<String> {
        let name = self.path?.file_name()?.to_string_lossy();
        Some(if self.binary.is_some() || name.starts_with('[') {
            name.into_owned()
        } else {
            format!("[{name}]")
        })
    }

    pub fn sites(&self) -> impl Iterator<Item = Site<'_>> {
        let binary = self.binary.as_ref().and_then(|opened| opened.as_ref().ok());
        let mut by_start = BTreeMap::new();
        for (offset, tally) in &self.by_offset {
            let address = binary.and_then(|binary| binary.address_of(*offset));
            let function = binary
                .zip(address)
                .and_then(|(binary, at)| Some((binary, binary.function_at(at)?)));
            let start = function.map(|(_, symbol)| symbol.addresses.start);
            let site = by_start.entry(start).or_insert(Site {
                function,
                hits: Vec::new(),
            });
            site.hits.push((address.unwrap_or(*offset), tally));
        }
        by_start.into_values()
    }
}

impl Site<'_> {
    pub fn name(&self) -> String {
        self.function
            .map_or_else(|| "[unknown]".to_owned(), |(_, symbol)| symbol.name())
    }

    pub fn loops(&self) -> Option<FunctionLoops<'_>> {
        self.function.map(|(binary, symbol)| binary.loops(symbol))
    }

    pub fn has_lines(&self) -> bool {
        self.function.is_some_and(|(binary, _)| {
            self.hits
                .iter()
                .any(|(address, _)| binary.has_line_at(*address))
        })
    }
}
