//! Recognises the files that the counting run maps.

use super::{
    maps::{FileKey, Mapping},
    ptrace::Tracee,
};
use crate::binary::{Binary, CountingPlan, HeldBinary, Module};
use std::{collections::HashMap, path::Path};

#[derive(Default)]
pub struct KnownFiles {
    modules: HashMap<FileKey, Option<usize>>,
    /// Offsets in the file.
    hooks: HashMap<FileKey, Option<u64>>,
}

impl KnownFiles {
    /// The number in the plan of the module that is the same build.
    pub fn module(&mut self, plan: &CountingPlan, tracee: Tracee, file: &FileKey) -> Option<usize> {
        let find = || {
            let module = Module::of_file(open(tracee, file)?);
            let numbered = plan.modules.iter().enumerate();
            let alike = numbered.filter(|(_, copy)| copy.module.is_same_build(&module));
            let (index, _) = alike.min_by_key(|(_, copy)| copy.module.path != module.path)?;
            Some(index)
        };
        *self.modules.entry(file.clone()).or_insert_with(find)
    }

    /// The address of the function that this loader calls whenever it has mapped libraries.
    pub fn hook(&mut self, tracee: Tracee, loader: &Mapping) -> Option<u64> {
        let find = || {
            let binary = Binary::read(&open(tracee, &loader.file)?).ok()?;
            binary.offset_of(binary.loader_hook()?.addresses.start)
        };
        let offset = self.hooks.entry(loader.file.clone()).or_insert_with(find);
        loader.address_of((*offset)?)
    }
}

/// As the process sees it, which may run in a container.
fn open(tracee: Tracee, file: &FileKey) -> Option<HeldBinary> {
    let root = format!("/proc/{}/root", tracee.0);
    let route = Path::new(&root).join(file.path.strip_prefix("/").ok()?);
    let held =
        HeldBinary::open_as(&route, &file.path, None).or_else(|_| HeldBinary::open(&file.path));
    held.ok()
}
