//! An ELF file: its bytes by address, its functions, and where its debug information lies.

use super::{
    Container, HeldBinary,
    calls::Linkage,
    debug_files::{DebugFile, DebugFiles},
    debug_info::DebugInfo,
    dwarf::Dwarf,
    instruction::Instruction,
    processor::InstructionSet,
    producer_records,
    symbols::{Symbol, Symbols},
};
use anyhow::Result;
use memmap2::Mmap;
use object::{Object, ObjectSegment, ObjectSymbol};
use std::{
    cell::{Cell, OnceCell},
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

pub struct Binary {
    /// As we can follow it.
    path: PathBuf,
    container: Option<Arc<Container>>,
    bytes: Mmap,
    modified: Option<SystemTime>,
    set: Option<InstructionSet>,
    /// The length of an SVE vector where the code runs.
    sve_bits: Cell<Option<u32>>,
    segments: Vec<LoadSegment>,
    symbols: Symbols,
    /// The file with the debug information, until that is loaded.
    debug_file: Cell<Option<DebugFile>>,
    debug_files: DebugFiles,
    /// A separate debug file that has the right name, but belongs to another build.
    stale_debug_file: Option<PathBuf>,
    debug_info: OnceCell<Option<DebugInfo>>,
    linkage: OnceCell<Linkage>,
}

/// A part of the file that is loaded at an address.
struct LoadSegment {
    address: u64,
    offset: u64,
    size: u64,
    is_writable: bool,
    is_executable: bool,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(&HeldBinary::open(path)?)
    }

    pub fn read(held: &HeldBinary) -> Result<Self> {
        let path = &held.route();
        let bytes = held.bytes()?;
        let elf = object::File::parse(&*bytes)?;
        let segments = elf.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            LoadSegment {
                address: segment.address(),
                offset,
                size,
                is_writable: segment.permissions().writable(),
                is_executable: segment.permissions().executable(),
            }
        });
        let separate = if elf.has_debug_symbols() {
            Ok(None)
        } else {
            held.debug_files.separate(path, &elf)
        };
        let stale_debug_file = separate.as_ref().err().cloned();
        let separate = separate.ok().flatten();
        let debug_elf = separate
            .as_ref()
            .and_then(|file| object::File::parse(&*file.bytes).ok());
        let symbols = Symbols::of(&elf, debug_elf.as_ref());
        let debug_file = if elf.has_debug_symbols() {
            Some(DebugFile {
                path: path.clone(),
                bytes: held.bytes()?,
            })
        } else {
            separate
        };
        Ok(Self {
            path: path.to_owned(),
            container: held.container.clone(),
            modified: held.modified(),
            set: InstructionSet::of(elf.architecture()),
            sve_bits: Cell::new(None),
            segments: segments.collect(),
            symbols,
            debug_file: Cell::new(debug_file),
            debug_files: held.debug_files.clone(),
            stale_debug_file,
            debug_info: OnceCell::new(),
            linkage: OnceCell::new(),
            bytes,
        })
    }

    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.modified
    }

    pub fn can_be_decoded(&self) -> bool {
        self.set.is_some()
    }

    pub fn instruction_set(&self) -> Option<InstructionSet> {
        self.set
    }

    /// Until this is called, SVE code has no flops, bytes or vector length use.
    pub fn run_with_vectors_of(&self, bits: Option<u32>) {
        self.sve_bits.set(bits.filter(|bits| *bits >= 128));
    }

    pub(super) fn sve_bits(&self) -> Option<u32> {
        self.sve_bits.get()
    }

    /// Empty where the code cannot be decoded.
    pub fn instructions(&self, function: &Symbol) -> Vec<Instruction> {
        self.set
            .map(|set| set.decode(self, function.addresses.clone()))
            .unwrap_or_default()
    }

    /// Whether this is a function that never returns, or a slot that points to one.
    /// Unrelated code follows a call to it, and falling into that would make up loops.
    pub(super) fn is_dead_end(&self, address: u64) -> bool {
        self.symbols.dead_ends.contains(&address)
    }

    /// The address, as the linker and objdump count, of a byte of the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let within = offset.checked_sub(segment.offset)?;
            segment
                .address
                .checked_add(within)
                .filter(|_| within < segment.size)
        })
    }

    /// The reverse of `address_of`.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let within = address.checked_sub(segment.address)?;
            segment
                .offset
                .checked_add(within)
                .filter(|_| within < segment.size)
        })
    }

    /// The function that a loader calls whenever it has mapped or unmapped libraries.
    pub fn loader_hook(&self) -> Option<&Symbol> {
        self.functions().iter().find(|it| it.is_loader_hook())
    }

    /// The addresses in this file that the loader writes into its data.
    pub(super) fn pointers(&self) -> BTreeSet<u64> {
        let Ok(elf) = object::File::parse(&*self.bytes) else {
            return BTreeSet::new();
        };
        let relocations = elf.dynamic_relocations().into_iter().flatten();
        relocations.map(|(_, it)| it.addend() as u64).collect()
    }

    /// The functions that have a name, by address.
    pub fn functions(&self) -> &[Symbol] {
        &self.symbols.named
    }

    pub fn all_functions(&self) -> Vec<&Symbol> {
        self.symbols.all()
    }

    /// It finds a function by any of its names, of which `functions` keeps only one.
    pub(super) fn addresses_of_symbol(&self, name: &str) -> Vec<u64> {
        let Ok(elf) = object::File::parse(&*self.bytes) else {
            return Vec::new();
        };
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        let named = symbols.filter(|it| it.is_definition() && it.name() == Ok(name));
        named.map(|symbol| symbol.address()).collect()
    }

    pub fn function_at(&self, address: u64) -> Option<&Symbol> {
        self.symbols.at(address)
    }

    pub fn has_line_at(&self, address: u64) -> bool {
        self.debug_info().is_some_and(|debug| debug.covers(address))
    }

    /// The source file of the instruction at this address.
    pub(super) fn file_at(&self, address: u64) -> Option<&str> {
        self.debug_info()?.dwarf.find_location(address).ok()??.file
    }

    pub(super) fn file_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn linkage(&self) -> &Linkage {
        self.linkage.get_or_init(|| Linkage::of(self))
    }

    pub(super) fn code_ranges(&self) -> Vec<Range<u64>> {
        let code = self.segments.iter().filter(|it| it.is_executable);
        code.map(|it| it.address..it.address.saturating_add(it.size))
            .collect()
    }

    /// From an address to the end of its segment.
    pub(super) fn bytes_from(&self, address: u64) -> &[u8] {
        let found = self.segments.iter().find_map(|segment| {
            let bytes = self
                .bytes
                .get(segment.offset as usize..)?
                .get(..segment.size as usize)?;
            bytes
                .get(address.checked_sub(segment.address)? as usize..)
                .filter(|rest| !rest.is_empty())
        });
        found.unwrap_or_default()
    }

    /// As many of these bytes as the file holds.
    pub(super) fn bytes_in(&self, addresses: &Range<u64>) -> &[u8] {
        let bytes = self.bytes_from(addresses.start);
        let length = addresses.end.saturating_sub(addresses.start) as usize;
        bytes.get(..length).unwrap_or(bytes)
    }

    /// So many bytes from an address, if no run can change them.
    pub(super) fn constant_bytes(&self, address: u64, count: usize) -> Option<&[u8]> {
        let holds = |it: &&LoadSegment| address.wrapping_sub(it.address) < it.size;
        let segment = self.segments.iter().find(holds)?;
        (self.bytes_from(address).get(..count)).filter(|_| !segment.is_writable)
    }

    /// What the debug information says of the compiler at each of these addresses.
    pub fn producers(&self, addresses: &[u64]) -> Vec<Option<String>> {
        let of = |debug: &DebugInfo| producer_records::at(&debug.dwarf, addresses);
        self.debug_info().map(of).unwrap_or_default()
    }

    /// The debug files that were needed so far, and are gone or belong to another build.
    pub fn missing_debug_files(&self) -> Vec<PathBuf> {
        match self.debug_info() {
            Some(debug) => debug.dwarf.missing_files(),
            None => Vec::from_iter(self.stale_debug_file.clone()),
        }
    }

    pub(super) fn debug_info(&self) -> Option<&DebugInfo> {
        let load = || {
            let file = self.debug_file.take()?;
            let dwarf = Dwarf::load(&self.path, file, self.debug_files.clone())?;
            Some(DebugInfo::new(dwarf, self.modified, self.container.clone()))
        };
        self.debug_info.get_or_init(load).as_ref()
    }
}
