//! One process a folder, also where a network file system's locks end at the machine or do not
//! exist.

use crate::data_folder::{host_name, make_private};
use anyhow::Context;
use serde::{Deserialize, Serialize};
use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::FileExt,
    path::Path,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

const LOCK: &str = "lock";
/// The holder touches the file this often, and is taken for dead after `STALE`.
const TOUCH: Duration = Duration::from_secs(15);
const STALE: Duration = Duration::from_secs(90);
/// The numbers by which statfs tells NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, Weka, AFS, SMB
/// (three), 9p and FUSE.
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
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    pub storage: Storage,
}

/// What the lock file says of the process that has the folder.
#[derive(PartialEq, Serialize, Deserialize)]
struct Holder {
    host: String,
    pid: u32,
    on_own_disk: bool,
}

impl FolderLock {
    /// Makes a private folder and takes it for this process. `None` where another process has it.
    pub fn take(folder: &Path, storage: Option<Storage>) -> anyhow::Result<Option<Self>> {
        make_private(folder)?;
        let is_network =
            NETWORK_FILE_SYSTEMS.contains(&(rustix::fs::statfs(folder)?.f_type as u32));
        let storage = storage.unwrap_or(if is_network {
            Storage::Network
        } else {
            Storage::Local
        });
        let path = folder.join(LOCK);
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path);
        let file = file.with_context(|| format!("cannot write to {}", folder.display()))?;
        let own = Holder {
            host: host_name(),
            pid: std::process::id(),
            on_own_disk: storage == Storage::Local,
        };
        let is_taken = match (file.try_lock(), holder(&path)) {
            (Err(TryLockError::WouldBlock), _) => true,
            (Err(error), _) if own.on_own_disk => {
                return Err(error).with_context(|| format!("cannot lock {}", folder.display()));
            }
            (_, None) => false,
            // Under one kernel, as for containers on one disk, a lock that works has the last word.
            (_, Some(other)) if other.host != own.host => !(other.on_own_disk && own.on_own_disk),
            (locked, Some(other)) => locked.is_err() && is_alive(other.pid),
        };
        if is_taken {
            return Ok(None);
        }
        // Also on a local disk, which other machines may mount.
        let file = Arc::new(file);
        let record = serde_json::to_vec(&own)?;
        let written = file
            .write_all_at(&record, 0)
            .and_then(|()| file.set_len(record.len() as u64));
        written
            .and_then(|()| file.sync_all())
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let watched = Arc::downgrade(&file);
        std::thread::Builder::new().spawn(move || keep_fresh(&watched, &path, &own))?;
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
    let path = folder.join(LOCK);
    let Ok(file) = File::open(&path) else {
        return false;
    };
    match (file.try_lock_shared(), holder(&path)) {
        (_, Some(holder)) if holder.host != host_name() => false,
        (Err(TryLockError::Error(_)), holder) => holder.is_some_and(|holder| is_alive(holder.pid)),
        (locked, _) => locked.is_err(),
    }
}

/// Whoever has touched the file lately. NFS shows its changes only when it is opened anew.
fn holder(path: &Path) -> Option<Holder> {
    let file = File::open(path).ok()?;
    let is_fresh = file
        .metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .unwrap_or_default()
        < STALE;
    serde_json::from_reader(file).ok().filter(|_| is_fresh)
}

fn is_alive(pid: u32) -> bool {
    fs::exists(format!("/proc/{pid}")).unwrap_or(true)
}

/// A process that stood still and was taken for dead ends at once, since even a clean stop would
/// write.
fn keep_fresh(file: &Weak<File>, path: &Path, own: &Holder) {
    while let Some(held) = file.upgrade() {
        if let Some(other) = holder(path).filter(|holder| holder != own) {
            tracing::error!(
                "process {} on {} has taken {} over",
                other.pid,
                other.host,
                path.display()
            );
            std::process::exit(1);
        }
        held.set_modified(SystemTime::now()).ok();
        drop(held);
        std::thread::sleep(TOUCH);
    }
}
