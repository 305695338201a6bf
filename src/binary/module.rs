//! What a process mapped as code, and the file that held it at that moment.

use super::{
    Container,
    debug_files::DebugFiles,
    open_files::{self, Priority},
};
use anyhow::{Result, ensure};
use memmap2::Mmap;
use object::{Object, ReadCache};
use std::{
    fs::{File, Metadata},
    io::{self, Seek},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

/// The kind of file system, as `statfs` names it.
const FUSE: u64 = 0x6573_5546;
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/bin", "/usr/lib", "/usr/lib64", "/lib", "/lib64"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Module {
    /// A file, or one of the kernel's names such as `[vdso]` and `//anon`.
    pub path: PathBuf,
    pub backing: Backing,
}

/// Where the bytes of a module are.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Backing {
    File(Arc<HeldBinary>),
    /// In a file that was gone, changed or closed to us when we looked.
    Lost {
        id: FileId,
        reason: String,
    },
    /// Only in the process: code that was made at run time, or copied there.
    Memory,
    /// In the kernel, as the vDSO is.
    Kernel,
}

/// What tells a file from another of the same name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FileId {
    Build(Vec<u8>),
    Inode { device: u64, number: u64 },
}

impl Module {
    pub fn of_file(binary: HeldBinary) -> Self {
        Self {
            path: binary.path.clone(),
            backing: Backing::File(Arc::new(binary)),
        }
    }

    pub fn file(&self) -> Option<&HeldBinary> {
        match &self.backing {
            Backing::File(binary) => Some(binary),
            _ => None,
        }
    }

    pub fn is_system(&self) -> bool {
        is_system(&self.path)
    }

    /// Whether both hold the same code, whatever their names.
    pub fn is_same_build(&self, other: &Self) -> bool {
        if let (Some(id), Some(other_id)) = (self.build_id(), other.build_id()) {
            return id == other_id;
        }
        match (self.file(), other.file()) {
            (Some(file), Some(other_file)) => file.has_same_bytes(other_file),
            _ => self == other,
        }
    }

    fn build_id(&self) -> Option<&[u8]> {
        match &self.backing {
            Backing::File(binary) => binary.build_id(),
            Backing::Lost {
                id: FileId::Build(id),
                ..
            } => Some(id),
            _ => None,
        }
    }
}

fn reachable(path: &Path, container: &Option<Arc<Container>>) -> PathBuf {
    container
        .as_ref()
        .map_or_else(|| path.to_owned(), |it| it.route(path))
}

fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// An ELF file as it was at one moment. It gives those bytes or none.
#[derive(Debug)]
pub struct HeldBinary {
    pub(super) path: PathBuf,
    /// Where that path is meant, if not here.
    pub(super) container: Option<Arc<Container>>,
    /// Without it, the path is opened again.
    file: Option<Arc<File>>,
    stamp: Stamp,
    build_id: Option<Vec<u8>>,
    /// In the file itself, or in a separate one that was found.
    pub(super) has_debug_info: bool,
    pub(super) debug_files: DebugFiles,
}

/// What changes when a file is replaced or written to, but not when it is renamed or deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Stamp {
    device: u64,
    inode: u64,
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
        }
    }
}

impl HeldBinary {
    pub(super) fn modified(&self) -> Option<SystemTime> {
        self.stamp.modified
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, path, None)
    }

    /// `route` leads to the file that is or was called `path`, as `/proc/PID/exe` does.
    pub fn open_as(route: &Path, path: &Path, container: Option<Arc<Container>>) -> Result<Self> {
        let file = open_files::open_regular(route)?;
        let stamp = Stamp::of(&file.metadata()?);
        // Not mapped, since a file that is cut short under a mapping kills its reader.
        let cache = ReadCache::new(&file);
        let elf = object::File::parse(&cache)?;
        let build_id = elf.build_id().ok().flatten().map(<[u8]>::to_vec);
        let (priority, debug_files) = if is_system(path) {
            (Priority::Low, DebugFiles::default())
        } else {
            (
                Priority::High,
                DebugFiles::hold(&reachable(path, &container), &elf),
            )
        };
        let has_debug_info = elf.has_debug_symbols() || !debug_files.is_empty();
        Ok(Self {
            has_debug_info,
            path: path.to_owned(),
            container,
            file: open_files::hold(file, priority),
            stamp,
            build_id,
            debug_files,
        })
    }

    /// Its path, as we can follow it.
    pub(super) fn route(&self) -> PathBuf {
        reachable(&self.path, &self.container)
    }

    /// A container's image may be served by a process that ends with it, so such a file is copied.
    pub fn outlasting_its_container(mut self) -> io::Result<Self> {
        let opened = self.opened()?;
        let mut file = &*opened;
        if self.container.is_none() || rustix::fs::fstatfs(file)?.f_type as u64 != FUSE {
            return Ok(self);
        }
        let mut copy = tempfile::tempfile()?;
        file.rewind()?;
        io::copy(&mut file, &mut copy)?;
        copy.set_modified(self.stamp.modified.unwrap_or(SystemTime::UNIX_EPOCH))?;
        self.stamp = Stamp::of(&copy.metadata()?);
        self.file = Some(Arc::new(copy));
        Ok(self)
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        match &self.file {
            Some(file) => file.metadata(),
            None => self.route().metadata(),
        }
    }

    pub fn is_untouched(&self) -> bool {
        self.metadata()
            .is_ok_and(|now| Stamp::of(&now) == self.stamp)
    }

    pub(super) fn bytes(&self) -> Result<Mmap> {
        let file = self.opened()?;
        let bytes = open_files::map(&file)?;
        // `touch` and `strip` leave the code, and its build id, as they were.
        let is_same = match self.build_id() {
            Some(id) => {
                object::File::parse(&*bytes).is_ok_and(|elf| elf.build_id() == Ok(Some(id)))
            }
            None => Stamp::of(&file.metadata()?) == self.stamp,
        };
        ensure!(is_same, "it was overwritten during the profile");
        Ok(bytes)
    }

    /// `None` if the file cannot tell any more.
    pub(super) fn has_at(&self, offset: u64, bytes: &[u8]) -> Option<bool> {
        let file = self.opened().ok().filter(|_| self.is_untouched())?;
        let mut own = vec![0; bytes.len()];
        Some(file.read_exact_at(&mut own, offset).is_ok() && own == bytes)
    }

    fn has_same_bytes(&self, other: &Self) -> bool {
        if self.stamp == other.stamp {
            return true;
        }
        self.stamp.bytes == other.stamp.bytes
            && matches!((self.bytes(), other.bytes()), (Ok(a), Ok(b)) if *a == *b)
    }

    pub(super) fn opened(&self) -> io::Result<Arc<File>> {
        match &self.file {
            Some(file) => Ok(file.clone()),
            None => open_files::open_regular(&self.route()).map(Arc::new),
        }
    }
}

impl PartialEq for HeldBinary {
    fn eq(&self, other: &Self) -> bool {
        self.stamp == other.stamp && self.build_id == other.build_id
    }
}

impl Eq for HeldBinary {}

impl std::hash::Hash for HeldBinary {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.stamp.hash(state);
    }
}
