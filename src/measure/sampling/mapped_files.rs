//! Gets hold of the file behind a mapping, and makes sure that it is the one that was mapped.

use super::ring;
use crate::binary::{Backing, Container, FileId, HeldBinary, Module, View};
use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    ops::Range,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime},
};

/// What the kernel adds to the name of a file that is in no folder any more, or never was.
const DELETED: &[u8] = b" (deleted)";
const KERNEL_CODE: [&str; 4] = ["[vdso]", "[vsyscall]", "[uprobes]", "[sigpage]"];
/// Each takes two file descriptors.
const MOST_CONTAINERS: usize = 64;
const CHANGED: &str = "it was replaced or deleted during the profile";

/// What the kernel says of a new mapping.
pub struct Report<'a> {
    pub process: u32,
    pub time_ns: u64,
    pub addresses: Range<u64>,
    pub name: &'a [u8],
    pub id: FileId,
}

#[derive(Default)]
pub struct MappedFiles {
    /// All ranks map the same files.
    known: HashMap<(PathBuf, FileId), Module>,
    containers: HashMap<View, Option<Arc<Container>>>,
}

/// A way to a file that may be the mapped one.
enum Route {
    /// A name, which may have been given to another file since.
    Name(PathBuf),
    /// The same among our own files, for a process that may have seen others.
    Namesake(PathBuf),
    /// A link in `/proc` to what the process has mapped, deleted or not.
    Process(PathBuf),
}

impl MappedFiles {
    pub fn module(&mut self, report: &Report) -> Module {
        let path = report.path();
        let without_file = |backing| Module {
            path: path.to_owned(),
            backing,
        };
        if KERNEL_CODE.iter().any(|name| path == Path::new(name)) {
            return without_file(Backing::Kernel);
        }
        if !report.name.starts_with(b"/") || report.name.starts_with(b"//") {
            return without_file(Backing::Memory);
        }
        let key = (path.to_owned(), report.id.clone());
        if let Some(module) = self.known.get(&key)
            && module.file().is_some_and(HeldBinary::is_untouched)
        {
            return module.clone();
        }
        let container = self.container_of(report.process);
        let found = report.find(container, !self.containers.is_empty());
        let module = found.map_or_else(without_file, Module::of_file);
        self.known.insert(key, module.clone());
        module
    }

    fn container_of(&mut self, process: u32) -> Option<Arc<Container>> {
        static OURS: LazyLock<Option<View>> = LazyLock::new(|| View::of("self"));
        let view = View::of(&process.to_string()).filter(|view| Some(*view) != *OURS)?;
        let has_room = self.containers.len() < MOST_CONTAINERS;
        let hold = || {
            has_room
                .then(|| Container::of(process))
                .flatten()
                .map(Arc::new)
        };
        self.containers.entry(view).or_insert_with(hold).clone()
    }
}

impl Report<'_> {
    fn path(&self) -> &Path {
        let name = self.name.strip_suffix(DELETED).unwrap_or(self.name);
        Path::new(OsStr::from_bytes(name))
    }

    /// The error is what backs the mapping instead of a binary that we can read.
    fn find(
        &self,
        container: Option<Arc<Container>>,
        has_containers: bool,
    ) -> Result<HeldBinary, Backing> {
        let mut reason = CHANGED.to_owned();
        for route in self.routes(container.as_deref(), has_containers) {
            let (Route::Name(way) | Route::Namesake(way) | Route::Process(way)) = &route;
            let container = container
                .clone()
                .filter(|_| !matches!(route, Route::Namesake(_)));
            match HeldBinary::open_as(way, self.path(), container) {
                Ok(binary) if self.is_of(&binary, &route) => {
                    match binary.outlasting_its_container() {
                        Ok(binary) => return Ok(binary),
                        Err(cause) => reason = cause.to_string(),
                    }
                }
                Ok(_) => {}
                Err(error) => match error.downcast_ref::<io::Error>() {
                    Some(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                    // A device such as /dev/zero, or a file in which a runtime keeps its code.
                    _ if self.is_other_than_elf(way, &route, &error) => {
                        return Err(Backing::Memory);
                    }
                    Some(cause) if way == self.path() => reason = cause.to_string(),
                    _ => {}
                },
            }
        }
        // Shared memory and huge pages are files without a name.
        if self.name.ends_with(DELETED) && !matches!(self.id, FileId::Build(_)) {
            return Err(Backing::Memory);
        }
        Err(Backing::Lost {
            id: self.id.clone(),
            reason,
        })
    }

    fn routes(&self, container: Option<&Container>, has_containers: bool) -> Vec<Route> {
        let folder = PathBuf::from(format!("/proc/{}", self.process));
        let mut routes = Vec::from_iter(container.map(|it| Route::Name(it.route(self.path()))));
        // A process that has ended no longer tells whether it was in a container.
        let ours = if has_containers {
            Route::Namesake
        } else {
            Route::Name
        };
        routes.push(ours(self.path().to_owned()));
        // Only root may follow the second.
        let Range { start, end } = self.addresses;
        for link in ["exe".to_owned(), format!("map_files/{start:x}-{end:x}")] {
            let link = folder.join(link);
            if let Ok(target) = fs::read_link(&link) {
                let target = target.as_os_str().as_bytes();
                let name = target.strip_suffix(DELETED).unwrap_or(target);
                if name == self.path().as_os_str().as_bytes() {
                    routes.push(Route::Process(link));
                }
            }
        }
        routes
    }

    fn is_of(&self, binary: &HeldBinary, route: &Route) -> bool {
        match &self.id {
            FileId::Build(id) => binary.build_id() == Some(id),
            FileId::Inode { .. } => binary
                .metadata()
                .is_ok_and(|metadata| self.is_same_inode(&metadata, route)),
        }
    }

    fn is_other_than_elf(&self, way: &Path, route: &Route, error: &anyhow::Error) -> bool {
        way.metadata().is_ok_and(|metadata| {
            (!metadata.is_file() || error.is::<object::Error>())
                && self.is_same_inode(&metadata, route)
        })
    }

    /// An inode may be written to, and its number is used again, so its times count too.
    fn is_same_inode(&self, metadata: &Metadata, route: &Route) -> bool {
        let FileId::Inode { device, number } = self.id else {
            return false;
        };
        // A layered file system shows us other numbers than those in the kernel's report.
        let is_exact = (metadata.dev(), metadata.ino()) == (device, number);
        if !is_exact && (metadata.dev() == device || matches!(route, Route::Namesake(_))) {
            return false;
        }
        let changed = match route {
            Route::Name(_) | Route::Namesake(_) if self.name.ends_with(DELETED) => return false,
            Route::Name(_) | Route::Namesake(_) => {
                since_epoch(metadata.ctime(), metadata.ctime_nsec())
            }
            // Deleting it has set its ctime.
            Route::Process(_) => since_epoch(metadata.mtime(), metadata.mtime_nsec()),
        };
        let since_mapping = Duration::from_nanos(ring::now_ns().saturating_sub(self.time_ns));
        // A time in the future is that of a file server whose clock is ahead.
        let age = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH + changed);
        !age.is_ok_and(|age| age < since_mapping)
    }
}

fn since_epoch(seconds: i64, nanoseconds: i64) -> Duration {
    Duration::new(seconds.max(0) as u64, nanoseconds as u32)
}
