//! Keeps the ranks of one node in step while a PMIx launcher sees their program start again.
//!
//! When a client leaves, the node's PMIx server strikes its rank from every collective that is under
//! way. If a neighbour had begun its next `MPI_Init` by then, that would go on without the rank,
//! and fail. So each rank holds a shared lock during an execution, and the next one starts when
//! no neighbour holds it any more.

use std::{
    env,
    fs::{File, TryLockError},
    io,
    path::PathBuf,
    thread,
    time::Duration,
};

const PAUSE: Duration = Duration::from_millis(5);

pub struct Neighbours {
    /// The server's own: it lies on this node, and the launcher removes it.
    folder: PathBuf,
    /// One server may serve several launches.
    launch: String,
    current: Option<File>,
}

impl Neighbours {
    /// `None` under another kind of launcher, or in a container that hides the server's folder.
    pub fn of_this_rank() -> Option<Self> {
        let folder = PathBuf::from(env::var_os("PMIX_SERVER_TMPDIR")?);
        let launch = hex::encode(env::var("PMIX_NAMESPACE").ok()?);
        let is_writable = rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).is_ok();
        is_writable.then_some(Self {
            folder,
            launch,
            current: None,
        })
    }

    /// Waits until all have ended the execution before this one.
    pub fn begin(&mut self, execution: u32, mut gives_up: impl FnMut() -> bool) -> io::Result<()> {
        if let Some(previous) = self.current.take() {
            previous.unlock()?;
            while is_held(&previous)? && !gives_up() {
                thread::sleep(PAUSE);
            }
        }
        let name = format!("looplens.{}.{execution}", self.launch);
        let mut options = File::options();
        let file = options.read(true).append(true).create(true);
        let file = file.open(self.folder.join(name))?;
        file.lock_shared()?;
        self.current = Some(file);
        Ok(())
    }
}

fn is_held(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => file.unlock().map(|()| false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
