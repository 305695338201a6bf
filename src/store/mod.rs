//! The data folder: one SQLite database, which only the server opens.

mod backup;
mod census;
mod changes;
mod excerpts;
mod imports;
mod items;
mod jobs;
mod known;
mod links;
mod nodes;
mod queue;
mod receipts;
mod reimport;
mod runs;
mod series;
mod tokens;

pub use changes::Chosen;
pub use imports::NewImport;
pub use items::{Filter, Kind, MOST_FACET_VALUES};
pub use receipts::{ImportOutcome, ImportRecord};
pub use runs::Project;

use crate::{
    data_folder::{self, DATABASE},
    folder_lock::{FolderLock, Storage},
};
use anyhow::Context;
use sqlx::{
    Sqlite, SqlitePool, Transaction,
    sqlite::{
        SqliteConnectOptions, SqliteJournalMode, SqliteLockingMode, SqlitePoolOptions,
        SqliteSynchronous,
    },
};
use std::{
    fs, io,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

const READERS: u32 = 4;
/// The write-ahead log shrinks to this after a large upload.
const KEPT_LOG_BYTES: &str = "16777216";
/// Uploads queue for the one writer.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl StoreError {
    /// A quota too gives SQLite's errors for a failed write, sync or growth of its shared memory.
    pub fn is_out_of_space(&self) -> bool {
        const FULL_OR_UNWRITTEN: [&str; 4] = ["13", "778", "1034", "4874"];
        match self {
            Self::Io(error) => data_folder::is_out_of_space(error),
            Self::Database(sqlx::Error::Database(error)) => error
                .code()
                .is_some_and(|code| FULL_OR_UNWRITTEN.contains(&&*code)),
            _ => false,
        }
    }
}

impl From<crate::model::check::Fault> for StoreError {
    fn from(fault: crate::model::check::Fault) -> Self {
        Self::Invalid(fault.cause)
    }
}

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone)]
pub struct Store {
    writer: SqlitePool,
    readers: SqlitePool,
    folder: PathBuf,
    _lock: Arc<FolderLock>,
}

impl Store {
    pub async fn open(folder: &Path, storage: Option<Storage>) -> anyhow::Result<Self> {
        let shown = folder.display();
        let lock = FolderLock::take(folder, storage)?;
        let lock = lock.with_context(|| {
            format!("another looplens server is using {shown}, on this machine or another")
        })?;
        // The folder may be an existing one that others can enter.
        // SQLite gives its side files the database's mode.
        let database = folder.join(DATABASE);
        let create = fs::File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(&database);
        create.with_context(|| format!("cannot write to {}", database.display()))?;
        let options = SqliteConnectOptions::new()
            .filename(database)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("journal_size_limit", KEPT_LOG_BYTES)
            .busy_timeout(Duration::from_secs(30));
        let is_network = lock.storage == Storage::Network;
        // Exclusive locking needs no shared memory, and the folder's lock stands in for SQLite's,
        // which may not work.
        let options = if is_network {
            options
                .locking_mode(SqliteLockingMode::Exclusive)
                .vfs("unix-none")
        } else {
            options
        };
        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .acquire_timeout(LONGEST_WAIT)
                .test_before_acquire(false)
                .idle_timeout(None)
                .max_lifetime(None)
        };
        let writer = pool(1)
            .connect_with(options.clone())
            .await
            .with_context(|| format!("cannot open the database in {shown}"))?;
        sqlx::migrate!()
            .run(&writer)
            .await
            .map_err(|error| match error {
                sqlx::migrate::MigrateError::VersionMissing(_) => {
                    anyhow::anyhow!("{shown} was written by a newer looplens")
                }
                other => anyhow::Error::new(other)
                    .context(format!("cannot upgrade the database in {shown}")),
            })?;
        let readers = if is_network {
            writer.clone()
        } else {
            pool(READERS).connect_with(options.read_only(true)).await?
        };
        backup::remove_unfinished(folder);
        let store = Self {
            writer,
            readers,
            folder: folder.to_owned(),
            _lock: Arc::new(lock),
        };
        let indexed = store.complete_index().await;
        indexed.with_context(|| format!("cannot index the runs in {shown}"))?;
        Ok(store)
    }

    /// A file without a name, on the data's own disk, since /tmp is often small or in memory.
    pub fn scratch_file(&self) -> Result<fs::File> {
        Ok(tempfile::tempfile_in(&self.folder)?)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }

    /// A few random letters that tell this data folder from others.
    pub async fn instance(&self) -> Result<String> {
        Ok(
            sqlx::query_scalar("SELECT value FROM settings WHERE key = 'instance'")
                .fetch_one(&self.readers)
                .await?,
        )
    }

    async fn write(&self) -> Result<Transaction<'static, Sqlite>> {
        Ok(self.writer.begin_with("BEGIN IMMEDIATE").await?)
    }
}
