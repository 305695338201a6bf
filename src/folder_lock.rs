//! One process a folder, also where a network file system's locks end at the machine or do not exist.

use crate::data_folder::{host_name, make_private};
use anyhow::Context;
use std::{
    fs::{self, File, TryLockError},
    io::Read,
    os::unix::fs::FileExt,
    path::Path,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

const LOCK: &str = "lock";
/// The holder touches the file this often, and is taken for dead after `STALE`.
const TOUCH: Duration = Duration::from_secs(15);
const STALE: Duration = Duration::from_secs(90);
/// The numbers by which statfs tells NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, Weka, AFS, SMB (three), 9p and FUSE.
const NETWORK_FILE_SYSTEMS: [u32; 13] = [
    0x6969,
    0x0BD0_0BD0,
    0x4750_4653,
    0x1983_0326,
    0x00C3_6400,
    0xAAD7_AAEA,
    0x1803_1977,
    0x5346_414F,
    0x517B,
    0xFF53_4D42,
    0xFE53_4D42,
    0x0102_1997,
    0x6573_5546,
];

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Storage {
    Local,
    Network,
}

pub struct FolderLock {
    file: Arc<File>,
    pub storage: Storage,
}

impl FolderLock {
    /// Makes a private folder and takes it for this process. `None` where another process has it.
    pub fn take(folder: &Path, storage: Option<Storage>) -> anyhow::Result<Option<Self>> {
        make_private(folder)?;
        let is_network = NETWORK_FILE_SYSTEMS.contains(&(rustix::fs::statfs(folder)?.f_type as u32));
        let storage = storage.unwrap_or(if is_network { Storage::Network } else { Storage::Local });
        let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(LOCK));
        let file = file.with_context(|| format!("cannot write to {}", folder.display()))?;
        let is_taken = match (file.try_lock(), storage) {
            (Err(TryLockError::WouldBlock), _) => true,
            (Err(error), Storage::Local) => {
                return Err(error).with_context(|| format!("cannot lock {}", folder.display()));
            }
            (Ok(()), Storage::Local) => false,
            // On this machine a lock that works has the last word.
            (locked, Storage::Network) => {
                holder(&file).is_some_and(|(host, pid)| host != host_name() || locked.is_err() && is_alive(pid))
            }
        };
        if is_taken {
            return Ok(None);
        }
        let file = Arc::new(file);
        if storage == Storage::Network {
            file.set_len(0)?;
            file.write_all_at(format!("{} {}\n", host_name(), std::process::id()).as_bytes(), 0)?;
            file.sync_all()?;
            let watched = Arc::downgrade(&file);
            std::thread::Builder::new().spawn(move || keep_fresh(&watched))?;
        }
        Ok(Some(Self { file, storage }))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        self.file.set_len(0).ok();
    }
}

/// Whether a process of this machine has the folder now.
pub fn is_held_here(folder: &Path) -> bool {
    let Ok(file) = File::open(folder.join(LOCK)) else { return false };
    match (file.try_lock_shared(), holder(&file)) {
        (_, Some((host, _))) if host != host_name() => false,
        (Err(TryLockError::Error(_)), holder) => holder.is_some_and(|(_, pid)| is_alive(pid)),
        (locked, _) => locked.is_err(),
    }
}

/// The host and the process that have touched the file lately.
fn holder(mut file: &File) -> Option<(String, u32)> {
    let mut text = String::new();
    file.read_to_string(&mut text).ok()?;
    let (host, pid) = text.trim().split_once(' ')?;
    let is_fresh = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default() < STALE;
    is_fresh.then_some((host.to_owned(), pid.parse().ok()?))
}

fn is_alive(pid: u32) -> bool {
    fs::exists(format!("/proc/{pid}")).unwrap_or(true)
}

fn keep_fresh(file: &Weak<File>) {
    while file.upgrade().map(|file| file.set_modified(SystemTime::now())).is_some() {
        std::thread::sleep(TOUCH);
    }
}
