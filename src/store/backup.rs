//! A consistent copy of the database, while it is in use.

use super::{Result, Store};
use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};
use std::{fs, path::Path};

const UNFINISHED: &str = "unfinished-backup-";

impl Store {
    /// The copy has no name, and is gone when it is closed.
    pub async fn backup(&self) -> Result<fs::File> {
        let copy = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .tempfile_in(std::path::absolute(&self.folder)?)?;
        sqlx::query("VACUUM INTO ?")
            .bind(copy.path().to_string_lossy())
            .execute(&self.readers)
            .await?;
        // A restored server gives out job ids again, so agents must not take it for this one.
        let mut db = SqliteConnectOptions::new()
            .filename(copy.path())
            .vfs("unix-none")
            .connect()
            .await?;
        sqlx::query("UPDATE settings SET value = lower(hex(randomblob(4))) WHERE key = 'instance'")
            .execute(&mut db)
            .await?;
        db.close().await?;
        Ok(copy.reopen()?)
    }
}

/// What a server left that was killed during a backup.
pub(super) fn remove_unfinished(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(UNFINISHED))
    {
        fs::remove_file(entry.path()).ok();
    }
}
