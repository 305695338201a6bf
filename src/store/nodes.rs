//! The nodes that have registered.

use super::{Result, Store, StoreError};
use crate::model::{
    check,
    job::{NodeSummary, Registration},
};
use sqlx::types::Json;

macro_rules! select_nodes {
    ($rest:literal) => {
        concat!(
            "SELECT name, version, inventory, seen_at > unixepoch() - 60 AS online,
                    strftime('%Y-%m-%dT%H:%M:%SZ', seen_at, 'unixepoch') AS last_seen FROM nodes ",
            $rest
        )
    };
}

pub(super) fn missing(name: &str) -> StoreError {
    StoreError::NotFound(format!("node {name:?}"))
}

impl Store {
    pub async fn register_node(&self, name: &str, registration: &Registration) -> Result<()> {
        check::node_name(name)?;
        let upsert = sqlx::query("INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, unixepoch())");
        upsert
            .bind(name)
            .bind(&registration.version)
            .bind(Json(&registration.inventory))
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn nodes(&self) -> Result<Vec<NodeSummary>> {
        Ok(sqlx::query_as(select_nodes!("ORDER BY online DESC, name"))
            .fetch_all(&self.readers)
            .await?)
    }

    pub async fn node(&self, name: &str) -> Result<NodeSummary> {
        let found = sqlx::query_as(select_nodes!("WHERE name = ?"))
            .bind(name)
            .fetch_optional(&self.readers)
            .await?;
        found.ok_or_else(|| missing(name))
    }

    /// Its open jobs are cancelled; the rest, and its runs, stay.
    pub async fn forget_node(&self, name: &str) -> Result<()> {
        let mut transaction = self.write().await?;
        if sqlx::query("DELETE FROM nodes WHERE name = ?")
            .bind(name)
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            == 0
        {
            return Err(missing(name));
        }
        let cancel =
            "UPDATE jobs SET state = 'cancelled', finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')
            WHERE node = ? AND state IN ('queued', 'running')";
        sqlx::query(cancel)
            .bind(name)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }
}
