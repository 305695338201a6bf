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
            "SELECT name, version, inventory, seen_at > unixepoch() - 60 AND NOT has_left AS online,
                    strftime('%Y-%m-%dT%H:%M:%SZ', seen_at, 'unixepoch') AS last_seen FROM nodes ",
            $rest
        )
    };
}

pub(super) fn missing(name: &str) -> StoreError {
    StoreError::NotFound(format!("node {name:?}"))
}

impl Store {
    /// While a node is online, no agent with another node's token of that name takes its place.
    pub async fn register_node(
        &self,
        name: &str,
        registration: &Registration,
        token_hash: &str,
    ) -> Result<()> {
        check::node_name(name)?;
        let upsert = sqlx::query(
            "INSERT INTO nodes VALUES (?1, ?2, ?3, unixepoch(), ?4, false)
             ON CONFLICT DO UPDATE SET (version, inventory, seen_at, token_hash, has_left)
                 = (?2, ?3, unixepoch(), ?4, false)
             WHERE has_left OR seen_at <= unixepoch() - 60 OR token_hash IS ?4
                 OR NOT EXISTS (SELECT 1 FROM tokens WHERE hash = token_hash)",
        );
        let upsert = upsert
            .bind(name)
            .bind(&registration.version)
            .bind(Json(&registration.inventory));
        if upsert
            .bind(token_hash)
            .execute(&self.writer)
            .await?
            .rows_affected()
            == 0
        {
            return Err(StoreError::Conflict(format!(
                "an agent with another token is online as {name}. Stop it or revoke its token, or \
                 give this node a name of its own"
            )));
        }
        Ok(())
    }

    /// Its agent has stopped. It is online again at its next word.
    pub async fn leave_node(&self, name: &str) -> Result<()> {
        let update = sqlx::query("UPDATE nodes SET has_left = true WHERE name = ?");
        update.bind(name).execute(&self.writer).await?;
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

    /// Its tokens are revoked and its open jobs cancelled; the other jobs, and its runs, stay.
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
        let revoke = sqlx::query("DELETE FROM tokens WHERE node = ?").bind(name);
        revoke.execute(&mut *transaction).await?;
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
