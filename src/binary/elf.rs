//! An ELF file: its bytes by address, its functions, and where its debug information lies.

use super::{
    debug_info::DebugInfo,
    instruction::Instruction,
    processor::{self, Decode},
    symbols::{Symbol, Symbols},
};
use anyhow::{Result, ensure};
use memmap2::Mmap;
use object::{Object, ObjectSegment};
use std::{
    cell::OnceCell,
    ffi::OsStr,
    fs::File,
    ops::Range,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

pub struct Binary {
    path: PathBuf,
    bytes: Mmap,
    decode: Option<Decode>,
    segments: Vec<LoadSegment>,
    symbols: Symbols,
    debug_path: Option<PathBuf>,
    debug_info: OnceCell<Option<DebugInfo>>,
}

/// A part of the file that is loaded at an address.
struct LoadSegment {
    address: u64,
    offset: u64,
    size: u64,
}

/// Debug information in a file of its own.
struct DebugFile {
    path: PathBuf,
    bytes: Mmap,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = map(path)?;
        let elf = object::File::parse(&*bytes)?;
        let segments = elf.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            LoadSegment {
                address: segment.address(),
                offset,
                size,
            }
        });
        let separate = if elf.has_debug_symbols() {
            None
        } else {
            separate_debug_file(path, &elf)
        };
        let debug_elf = separate
            .as_ref()
            .and_then(|file| object::File::parse(&*file.bytes).ok());
        Ok(Self {
            path: path.to_owned(),
            decode: processor::decoder(elf.architecture()),
            segments: segments.collect(),
            symbols: Symbols::of(&elf, debug_elf.as_ref()),
            debug_path: if elf.has_debug_symbols() {
                Some(path.to_owned())
            } else {
                separate.map(|file| file.path)
            },
            debug_info: OnceCell::new(),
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

    pub fn can_be_decoded(&self) -> bool {
        self.decode.is_some()
    }

    /// Empty where the code cannot be decoded.
    pub(super) fn instructions(&self, function: &Symbol) -> Vec<Instruction> {
        self.decode
            .map(|decode| decode(self, function.addresses.clone()))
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

    /// The functions that have a name, by address.
    pub fn functions(&self) -> &[Symbol] {
        &self.symbols.named
    }

    pub fn function_at(&self, address: u64) -> Option<&Symbol> {
        self.symbols.at(address)
    }

    pub fn has_line_at(&self, address: u64) -> bool {
        self.debug_info().is_some_and(|debug| debug.covers(address))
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

    /// What the debug information says of the compiler at each of these addresses.
    pub fn producers(&self, addresses: &[u64]) -> Vec<Option<String>> {
        let read = |path: &PathBuf| super::producer::producers(&map(path).ok()?, addresses).ok();
        self.debug_path.as_ref().and_then(read).unwrap_or_default()
    }

    pub(super) fn debug_info(&self) -> Option<&DebugInfo> {
        self.debug_info
            .get_or_init(|| DebugInfo::open(self.debug_path.as_ref()?))
            .as_ref()
    }
}

pub(super) fn map(path: &Path) -> Result<Mmap> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    // SAFETY: the mapping is only read, and linkers replace a file rather than write into it.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

/// Where debuggers look: by build id, then by the name in `.gnu_debuglink`. The ids must agree.
fn separate_debug_file(path: &Path, elf: &object::File) -> Option<DebugFile> {
    let build_id = elf.build_id().ok()??;
    let (first, rest) = build_id.split_first()?;
    let by_id = format!(".build-id/{first:02x}/{}.debug", hex::encode(rest));
    let mut candidates = vec![Path::new(SYSTEM_DEBUG_FOLDER).join(by_id)];
    if let Ok(Some((name, _))) = elf.gnu_debuglink()
        && let Some(folder) = path.parent()
    {
        let name = OsStr::from_bytes(name);
        candidates.extend([folder.join(name), folder.join(".debug").join(name)]);
    }
    candidates.into_iter().find_map(|path| {
        let bytes = map(&path).ok()?;
        let is_same_build = object::File::parse(&*bytes).ok()?.build_id().ok()?? == build_id;
        is_same_build.then_some(DebugFile { path, bytes })
    })
}
