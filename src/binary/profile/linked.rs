//! The modules of all repeats, and which of their code is the user's.

use super::{SampledRepeat, modules::SampledModule};
use crate::{
    binary::{
        Backing, Binary, Module, Position, Symbol,
        calls::{self, Linkage},
        libraries,
    },
    model::symbols,
};
use std::{cell::OnceCell, collections::HashMap};

/// A file is opened only once it is asked about.
pub struct LinkedModules<'a> {
    modules: Vec<LinkedModule<'a>>,
    /// For each repeat and each module of its recording, the index into `modules`.
    indices: Vec<Vec<usize>>,
}

pub struct LinkedModule<'a> {
    pub module: &'a Module,
    pub sampled: Option<&'a SampledModule<'a>>,
    is_users: bool,
    unsampled: OnceCell<Option<Binary>>,
    has_lines: OnceCell<bool>,
    exports: OnceCell<HashMap<String, u64>>,
}

/// An instruction, by its address as the linker counts, where that is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeAddress {
    /// An index into the linked modules.
    pub module: usize,
    pub address: Option<u64>,
}

impl<'a> LinkedModules<'a> {
    pub fn of(repeats: &'a [SampledRepeat], sampled: &'a [SampledModule]) -> Self {
        let mut modules: Vec<LinkedModule> = Vec::new();
        let mut indices = Vec::new();
        for repeat in repeats {
            let recording = repeat.recording;
            let mut of_repeat = Vec::new();
            for (module, number) in recording.modules.iter().zip(0..) {
                let is_it = |known: &LinkedModule| {
                    known.module.path == module.path && known.module.is_same_build(module)
                };
                let index = modules.iter().position(is_it).unwrap_or_else(|| {
                    modules.push(LinkedModule::new(module, sampled));
                    modules.len() - 1
                });
                modules[index].is_users |= recording.users_modules.contains(&number);
                of_repeat.push(index);
            }
            indices.push(of_repeat);
        }
        Self { modules, indices }
    }

    pub fn all(&self) -> &[LinkedModule<'a>] {
        &self.modules
    }

    pub fn module(&self, code: CodeAddress) -> &LinkedModule<'a> {
        &self.modules[code.module]
    }

    pub fn index(&self, repeat: usize, position: Position) -> usize {
        self.indices[repeat][position.module as usize]
    }

    pub fn code(&self, repeat: usize, position: Position) -> CodeAddress {
        let module = self.index(repeat, position);
        let binary = self.modules[module].binary();
        CodeAddress {
            module,
            address: binary.and_then(|binary| binary.address_of(position.offset)),
        }
    }

    pub fn function(&self, code: CodeAddress) -> Option<&Symbol> {
        self.module(code).binary()?.function_at(code.address?)
    }

    /// Where its function begins.
    pub fn start(&self, code: CodeAddress) -> CodeAddress {
        CodeAddress {
            address: self.function(code).map(|symbol| symbol.addresses.start),
            ..code
        }
    }

    /// Where a library of the user's defines this function.
    pub fn users_definition(&self, name: &str) -> Option<CodeAddress> {
        self.modules.iter().enumerate().find_map(|(index, module)| {
            Some(CodeAddress {
                module: index,
                address: Some(*module.users_exports().get(name)?),
            })
        })
    }

    /// A module of the user's may hold a library that was linked statically.
    pub fn is_users(&self, code: CodeAddress) -> bool {
        let module = self.module(code);
        if !module.is_users || !module.has_lines() {
            return module.is_users;
        }
        let Some(symbol) = self.function(code) else {
            return false;
        };
        let file = module
            .binary()
            .and_then(|it| it.file_at(symbol.addresses.start));
        symbol.is_stubs() || file.is_some_and(|file| !libraries::is_runtimes_source(file))
    }

    /// Code that was made at run time is neither the user's nor a library's, nor is a lost file's.
    pub fn is_library(&self, code: CodeAddress) -> bool {
        let backing = &self.module(code).module.backing;
        matches!(backing, Backing::File(_) | Backing::Kernel) && !self.is_users(code)
    }
}

impl<'a> LinkedModule<'a> {
    fn new(module: &'a Module, sampled: &'a [SampledModule]) -> Self {
        Self {
            module,
            sampled: sampled.iter().find(|sampled| sampled.is(Some(module))),
            is_users: false,
            unsampled: OnceCell::new(),
            has_lines: OnceCell::new(),
            exports: OnceCell::new(),
        }
    }

    pub fn is_users(&self) -> bool {
        self.is_users
    }

    pub fn name(&self) -> String {
        let name = self.module.path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    pub fn binary(&self) -> Option<&Binary> {
        if let Some(sampled) = self.sampled {
            return sampled.binary();
        }
        let open = || Binary::read(self.module.file()?).ok();
        self.unsampled.get_or_init(open).as_ref()
    }

    pub fn linkage(&self) -> Option<&Linkage> {
        self.binary().map(Binary::linkage)
    }

    /// Whether the user's own code in it has lines. The C runtime's start-up code may have some
    /// where nothing else has.
    pub fn has_lines(&self) -> bool {
        let find = || {
            let Some(binary) = self.binary() else {
                return false;
            };
            let is_own = |file: &str| !libraries::is_runtimes_source(file);
            let has_line = |address| binary.file_at(address).is_some_and(is_own);
            let offsets = self.sampled.iter().flat_map(|it| it.by_offset.keys());
            let sampled = offsets.filter_map(|offset| binary.address_of(*offset));
            let mains = binary.functions().iter().filter(|it| it.is_main());
            let mut addresses = mains.map(|main| main.addresses.start).chain(sampled);
            addresses.any(has_line)
        };
        *self.has_lines.get_or_init(find)
    }

    fn users_exports(&self) -> &HashMap<String, u64> {
        let read = || {
            let is_shared = symbols::library(&self.name()).is_some();
            let file = self.module.file().filter(|_| self.is_users && is_shared)?;
            Some(calls::exports(&file.bytes().ok()?))
        };
        self.exports.get_or_init(|| read().unwrap_or_default())
    }
}
