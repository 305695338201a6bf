//! What an ELF file says of how it was built.

use super::{Binary, Producer, open_files, producer_records};
use crate::model::{base_name, compiler::Release};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

pub struct Provenance {
    /// Not a program or a shared library.
    pub is_object: bool,
    /// The base names of its sources. A stripped file has none.
    pub source_names: BTreeSet<String>,
    /// From its debug information, which is not read for an object.
    pub units: Vec<CompileUnit>,
    /// From `.comment`. A linked file also names what built the C runtime's objects.
    pub compilers: Vec<Release>,
}

pub struct CompileUnit {
    /// Where the compiler ran.
    pub folder: PathBuf,
    pub source: PathBuf,
    pub producer: Producer,
}

impl Provenance {
    /// `None` for what is not an ELF file.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = open_files::map(&open_files::open_regular(path).ok()?).ok()?;
        let elf = object::File::parse(&*bytes).ok()?;
        let is_object = elf.kind() == ObjectKind::Relocatable;
        // Its strings would have to be relocated first.
        let linked = (!is_object).then(|| Binary::open(path).ok()).flatten();
        let units = linked.map(|binary| binary.units()).unwrap_or_default();
        let files = elf.symbols().filter(|it| it.kind() == SymbolKind::File);
        let names = files.filter_map(|symbol| symbol.name().ok());
        let names = names.chain(units.iter().filter_map(|unit| unit.source.to_str()));
        let names = names.map(base_name).filter(|name| !name.is_empty());
        let comment = elf.section_by_name(".comment");
        let comment = comment.and_then(|it| it.data().ok()).unwrap_or_default();
        let compilers = String::from_utf8_lossy(comment)
            .split('\0')
            .map(Release::read)
            .filter(|release| release.family.is_some())
            .collect();
        Some(Self {
            is_object,
            source_names: names.map(str::to_owned).collect(),
            units,
            compilers,
        })
    }
}

impl Binary {
    /// As far as the debug information can be read.
    pub fn units(&self) -> Vec<CompileUnit> {
        let mut units = Vec::new();
        let Some(debug) = self.debug_info() else {
            return units;
        };
        let read = debug.dwarf.for_each_unit(|unit| {
            let text =
                |it: Option<&[u8]>| String::from_utf8_lossy(it.unwrap_or_default()).into_owned();
            let folder = PathBuf::from(text(unit.comp_dir.map(|it| it.slice())));
            let name = text(unit.name.map(|it| it.slice()));
            // Link-time optimisation adds units that have no source.
            if !name.is_empty()
                && name != "<artificial>"
                && let Some(record) = producer_records::of_unit(unit)
            {
                units.push(CompileUnit {
                    source: folder.join(name),
                    folder,
                    producer: Producer::read(&record),
                });
            }
        });
        read.ok();
        units
    }
}
