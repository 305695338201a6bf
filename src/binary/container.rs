//! The files of a process that has another root or other mounts than ours.

use std::{
    fs::{self, File},
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
};

/// Keeps those files within reach after the process has ended.
#[derive(Debug)]
pub struct Container {
    root: File,
    /// Without it, the mounts would go with their last process.
    _namespace: File,
}

/// Equal for processes that see the same files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct View([u64; 3]);

impl View {
    /// `process` is an id, or `self`. `None` if it has ended, or is closed to us.
    pub fn of(process: &str) -> Option<Self> {
        let namespace = fs::metadata(format!("/proc/{process}/ns/mnt")).ok()?;
        let root = fs::metadata(format!("/proc/{process}/root")).ok()?;
        Some(Self([namespace.ino(), root.dev(), root.ino()]))
    }
}

impl Container {
    pub fn of(process: u32) -> Option<Self> {
        Some(Self {
            root: File::open(format!("/proc/{process}/root")).ok()?,
            _namespace: File::open(format!("/proc/{process}/ns/mnt")).ok()?,
        })
    }

    /// The way to what the process calls by this name. It must not be canonicalized, which would
    /// lead back to our own files.
    pub fn route(&self, path: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/self/fd/{}", self.root.as_raw_fd()));
        root.join(path.strip_prefix("/").unwrap_or(path))
    }
}
