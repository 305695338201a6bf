//! The data folder: one SQLite database, which only the server opens.

mod excerpts;
mod imports;
mod items;
mod jobs;
mod links;
mod nodes;
mod queue;
mod reimport;
mod runs;
mod series;
mod tokens;

pub use imports::{ImportRecord, NewImport};
pub use items::{Filter, Kind, MOST_FACET_VALUES};
pub use runs::Project;

use anyhow::Context;
use sqlx::{
    Sqlite, SqlitePool, Transaction,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use std::{fs, os::unix::fs::OpenOptionsExt, path::Path, sync::Arc, time::Duration};

const READERS: u32 = 4;
/// Uploads queue for the one writer.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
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
    _lock: Arc<fs::File>,
}

impl Store {
    pub async fn open(folder: &Path) -> anyhow::Result<Self> {
        let shown = folder.display();
        let lock = crate::data_folder::lock(folder)?;
        let lock = lock.with_context(|| format!("another looplens server is using {shown}"))?;
        // The folder may be an existing one that others can enter. SQLite gives its side files the database's mode.
        let database = folder.join("looplens.db");
        let create = fs::File::options().create(true).append(true).mode(0o600).open(&database);
        create.with_context(|| format!("cannot write to {}", database.display()))?;
        let options = SqliteConnectOptions::new()
            .filename(database)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(30));
        let pool = |size| {
            SqlitePoolOptions::new().max_connections(size).acquire_timeout(LONGEST_WAIT).test_before_acquire(false)
        };
        let writer = pool(1)
            .connect_with(options.clone())
            .await
            .with_context(|| format!("cannot open the database in {shown}"))?;
        sqlx::migrate!().run(&writer).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::VersionMissing(_) => {
                anyhow::anyhow!("{shown} was written by a newer looplens")
            }
            other => anyhow::Error::new(other).context(format!("cannot upgrade the database in {shown}")),
        })?;
        let readers = pool(READERS).connect_with(options.read_only(true)).await?;
        Ok(Self { writer, readers, _lock: Arc::new(lock) })
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }

    /// A few random letters that tell this data folder from others.
    pub async fn instance(&self) -> Result<String> {
        Ok(sqlx::query_scalar("SELECT value FROM settings WHERE key = 'instance'").fetch_one(&self.readers).await?)
    }

    async fn write(&self) -> Result<Transaction<'static, Sqlite>> {
        Ok(self.writer.begin_with("BEGIN IMMEDIATE").await?)
    }
}
