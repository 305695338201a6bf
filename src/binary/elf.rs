//! An ELF file: its bytes by address, its functions, and where its debug information lies.

use super::{
    debug_info::DebugInfo,
    symbols::{Symbol, Symbols},
};
use anyhow::{Result, ensure};
use memmap2::Mmap;
use object::{Architecture, Object, ObjectSegment};
use std::{
    cell::OnceCell,
    ffi::OsStr,
    fs::File,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

pub struct Binary {
    path: PathBuf,
    bytes: Mmap,
    is_x86_64: bool,
    segments: Vec<Segment>,
    pub(super) symbols: Symbols,
    debug_path: Option<PathBuf>,
    debug_info: OnceCell<Option<DebugInfo>>,
}

struct Segment {
    address: u64,
    offset: u64,
    size: u64,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = map(path)?;
        let elf = object::File::parse(&*bytes)?;
        let segments = elf.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            Segment {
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
            .and_then(|(_, bytes)| object::File::parse(&**bytes).ok());
        Ok(Self {
            path: path.to_owned(),
            is_x86_64: elf.architecture() == Architecture::X86_64,
            segments: segments.collect(),
            symbols: Symbols::of(&elf, debug_elf.as_ref()),
            debug_path: if elf.has_debug_symbols() {
                Some(path.to_owned())
            } else {
                separate.map(|(path, _)| path)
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

    pub fn is_x86_64(&self) -> bool {
        self.is_x86_64
    }

    /// The address, as the linker and objdump count, of a byte of the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            segment.address.checked_add(
                offset
                    .checked_sub(segment.offset)
                    .filter(|within| *within < segment.size)?,
            )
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

fn map(path: &Path) -> Result<Mmap> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    // SAFETY: the mapping is only read, and linkers replace a file rather than write into it.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

/// Where debuggers look: by build id, then by the name in `.gnu_debuglink`. The build ids must agree.
fn separate_debug_file(path: &Path, elf: &object::File) -> Option<(PathBuf, Mmap)> {
    let build_id = elf.build_id().ok()??;
    let (first, rest) = build_id.split_first()?;
    let mut candidates = vec![
        format!(
            "{SYSTEM_DEBUG_FOLDER}/.build-id/{first:02x}/{}.debug",
            hex::encode(rest)
        )
        .into(),
    ];
    if let (Ok(Some((name, _))), Some(folder)) = (elf.gnu_debuglink(), path.parent()) {
        let name = OsStr::from_bytes(name);
        candidates.extend([folder.join(name), folder.join(".debug").join(name)]);
    }
    candidates.into_iter().find_map(|candidate: PathBuf| {
        let bytes = map(&candidate).ok()?;
        (object::File::parse(&*bytes).ok()?.build_id().ok()?? == build_id)
            .then_some((candidate, bytes))
    })
}
