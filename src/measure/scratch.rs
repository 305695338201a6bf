//! A temporary folder for builds. If its process is killed, the next agent to start removes it.

use super::{child, files};
use crate::data_folder::host_name;
use anyhow::Context;
use std::{
    env,
    fs::{self, File},
    io::Write,
    os::unix::fs::MetadataExt,
    path::Path,
};
use tempfile::TempDir;

const PREFIX: &str = "looplens-";

pub struct Scratch {
    folder: TempDir,
    _locked: File,
}

/// Machines may share a temporary folder, but not always their locks.
fn lock_name() -> String {
    format!(".in-use-on-{}", host_name())
}

impl Scratch {
    pub fn new() -> anyhow::Result<Self> {
        let create = || -> std::io::Result<Self> {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
            let unnamed = folder.path().join(".unlocked");
            let mut file = File::create(&unnamed)?;
            file.write_all(child::Family::mark().unwrap_or_default().as_bytes())?;
            // Where nothing can be locked, it is never taken for abandoned.
            if file.try_lock().is_ok() {
                fs::rename(unnamed, folder.path().join(lock_name()))?;
            }
            Ok(Self {
                folder,
                _locked: file,
            })
        };
        create().context("cannot create a build folder")
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// With the processes that were started for them.
pub fn remove_abandoned() {
    let user = rustix::process::geteuid().as_raw();
    for folder in files::entries(env::temp_dir()) {
        let is_ours = folder
            .file_name()
            .is_some_and(|it| it.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
            && folder
                .symlink_metadata()
                .is_ok_and(|it| it.is_dir() && it.uid() == user);
        let lock = folder.join(lock_name());
        if is_ours && File::open(&lock).is_ok_and(|file| file.try_lock().is_ok()) {
            let mark = files::text(lock);
            if !mark.is_empty() {
                child::end_all_marked(&mark);
            }
            fs::remove_dir_all(&folder).ok();
        }
    }
}
