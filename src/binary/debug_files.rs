//! Where the debug information of a binary lies when it is not in the binary itself.
//!
//! A separate debug file holds all of it, dwz's supplementary file what several binaries share,
//! and `.dwo` files, or one `.dwp` package of them, all but the line tables. Each carries an id of
//! its build, so a file of the right name is only a candidate.

use super::{
    dwarf,
    open_files::{self, Priority},
};
use memmap2::Mmap;
use object::{Object, ObjectSection, ReadCache, ReadRef};
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::File,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";
/// The names of `.dwo` files are read while the program runs, so only where that is quick.
const MOST_SKELETON_BYTES: u64 = 16 << 20;

/// The candidates that existed when the binary was mapped.
#[derive(Debug, Clone, Default)]
pub struct DebugFiles {
    held: BTreeMap<PathBuf, Arc<File>>,
}

pub struct DebugFile {
    pub path: PathBuf,
    pub bytes: Mmap,
}

impl DebugFiles {
    pub fn hold<'a, R: ReadRef<'a>>(binary: &Path, elf: &object::File<'a, R>) -> Self {
        let mut files = Self::default();
        files.hold_all([package_path(binary)]);
        if elf.has_debug_symbols() {
            files.hold_parts(binary, binary, elf);
            return files;
        }
        for path in separate_paths(binary, elf) {
            if let Ok(file) = open_files::open_regular(&path) {
                files.hold_all([path.clone()]);
                if let Ok(debug_elf) = object::File::parse(&ReadCache::new(file)) {
                    files.hold_parts(binary, &path, &debug_elf);
                }
            }
        }
        files
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// The files that the debug information in `elf`, which lies at `path`, refers to.
    fn hold_parts<'a, R: ReadRef<'a>>(
        &mut self,
        binary: &Path,
        path: &Path,
        elf: &object::File<'a, R>,
    ) {
        if let Some(link) = SupplementLink::of(path, elf) {
            self.hold_all(link.paths);
        }
        let is_debug = |name: &str| name.starts_with(".debug_");
        let debug_bytes: u64 = elf
            .sections()
            .filter(|section| section.name().is_ok_and(is_debug))
            .map(|section| section.size())
            .sum();
        let may_be_split = elf.section_by_name(".debug_addr").is_some();
        if may_be_split && debug_bytes <= MOST_SKELETON_BYTES {
            for written in dwarf::split_files(elf).unwrap_or_default() {
                self.hold_all(split_paths(binary, &written));
            }
        }
    }

    fn hold_all(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            if let Ok(file) = open_files::open_regular(&path)
                && let Some(file) = open_files::hold(file, Priority::Low)
            {
                self.held.insert(path, file);
            }
        }
    }

    /// What lay at these paths when the binary was mapped, and what lies there now.
    pub fn candidates<'a>(&'a self, paths: &'a [PathBuf]) -> impl Iterator<Item = DebugFile> {
        let held = paths
            .iter()
            .filter_map(|path| Some((path, self.held.get(path)?.clone())));
        let current = paths
            .iter()
            .filter_map(|path| Some((path, Arc::new(open_files::open_regular(path).ok()?))));
        held.chain(current).filter_map(|(path, file)| {
            Some(DebugFile {
                path: path.clone(),
                bytes: open_files::map(&file).ok()?,
            })
        })
    }

    /// The error is a file of the right name that belongs to another build.
    pub fn separate(
        &self,
        binary: &Path,
        elf: &object::File,
    ) -> Result<Option<DebugFile>, PathBuf> {
        let mut outcome = Ok(None);
        for file in self.candidates(&separate_paths(binary, elf)) {
            let is_same_build = match (elf.build_id(), elf.gnu_debuglink()) {
                (Ok(Some(id)), _) => has_build_id(&file.bytes, id),
                (_, Ok(Some((_, sum)))) => checksum(&file.bytes) == sum,
                _ => false,
            };
            if is_same_build {
                return Ok(Some(file));
            }
            outcome = Err(file.path);
        }
        outcome
    }

    /// The supplementary file of the debug information in `elf`, which lies at `path`.
    /// The error is where it should have been.
    pub fn supplement(
        &self,
        path: &Path,
        elf: &object::File,
    ) -> Result<Option<DebugFile>, PathBuf> {
        let Some(link) = SupplementLink::of(path, elf) else {
            return Ok(None);
        };
        let is_same_build = |file: &DebugFile| {
            has_build_id(&file.bytes, link.id)
                || object::File::parse(&*file.bytes)
                    .is_ok_and(|other| debug_sup(&other).is_some_and(|(_, id)| id == link.id))
        };
        let found = self.candidates(&link.paths).find(is_same_build);
        found.map(Some).ok_or_else(|| link.paths[0].clone())
    }
}

struct SupplementLink<'a> {
    paths: Vec<PathBuf>,
    id: &'a [u8],
}

impl<'a> SupplementLink<'a> {
    fn of<R: ReadRef<'a>>(path: &Path, elf: &object::File<'a, R>) -> Option<Self> {
        let gnu_link = elf.gnu_debugaltlink().ok().flatten();
        let (name, id) = gnu_link.or_else(|| debug_sup(elf))?;
        // A relative name starts from the file itself, not from a link to it.
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut paths = vec![real.parent()?.join(OsStr::from_bytes(name))];
        paths.extend(path_by_build_id(id));
        Some(Self { paths, id })
    }
}

/// The name and the id in DWARF 5's form of `.gnu_debugaltlink`.
fn debug_sup<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> Option<(&'a [u8], &'a [u8])> {
    let section = elf.section_by_name(".debug_sup")?.data().ok()?;
    // After a version and a flag come the name, a zero, the length of the id, and the id.
    let mut fields = section.get(3..)?.splitn(2, |byte| *byte == 0);
    Some((fields.next()?, fields.next()?.get(1..)?))
}

/// Where debuggers look: by build id, then by the name in `.gnu_debuglink`.
fn separate_paths<'a, R: ReadRef<'a>>(binary: &Path, elf: &object::File<'a, R>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(elf.build_id().ok().flatten().and_then(path_by_build_id));
    if let Ok(Some((name, _))) = elf.gnu_debuglink()
        && let Some(folder) = binary.parent()
    {
        let name = OsStr::from_bytes(name);
        paths.extend([folder.join(name), folder.join(".debug").join(name)]);
    }
    // A debug file may have the binary's own name, in another folder.
    paths.retain(|path| path != binary);
    paths
}

fn path_by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let name = format!(".build-id/{first:02x}/{}.debug", hex::encode(rest));
    Some(Path::new(SYSTEM_DEBUG_FOLDER).join(name))
}

pub fn package_path(binary: &Path) -> PathBuf {
    binary.with_added_extension("dwp")
}

/// Where the compiler wrote a `.dwo` file, and beside the binary, in case both were moved.
pub fn split_paths(binary: &Path, written: &Path) -> Vec<PathBuf> {
    let mut paths = vec![written.to_owned()];
    paths.extend(written.file_name().map(|name| binary.with_file_name(name)));
    paths.dedup();
    paths
}

fn has_build_id(bytes: &[u8], id: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|elf| elf.build_id() == Ok(Some(id)))
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
