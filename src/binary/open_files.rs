//! Keeps files open, so that they can be read after they were replaced or deleted.

use memmap2::Mmap;
use std::{
    collections::BTreeMap,
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::{Arc, Mutex, PoisonError, Weak},
};

/// A quarter of the descriptors that a process usually may have. The limit is left as it is,
/// because the programs that we measure would inherit it.
const MOST_HELD: usize = 256;

/// By device and inode, so that all ranks and repeats share one descriptor for a file.
static HELD: Mutex<BTreeMap<(u64, u64), Weak<File>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub enum Priority {
    High,
    /// These get at most half of the descriptors.
    Low,
}

/// `None` if too many files are held already.
pub fn hold(file: File, priority: Priority) -> Option<Arc<File>> {
    let metadata = file.metadata().ok()?;
    let key = (metadata.dev(), metadata.ino());
    let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(shared) = held.get(&key).and_then(Weak::upgrade) {
        return Some(shared);
    }
    held.retain(|_, file| file.strong_count() > 0);
    let most = match priority {
        Priority::High => MOST_HELD,
        Priority::Low => MOST_HELD / 2,
    };
    if held.len() >= most {
        return None;
    }
    let shared = Arc::new(file);
    held.insert(key, Arc::downgrade(&shared));
    Some(shared)
}

/// Looks first, because opening a pipe would block and opening a device may set it going.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

pub fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapping is only read, and linkers replace a file rather than write into it.
    unsafe { Mmap::map(file) }
}
