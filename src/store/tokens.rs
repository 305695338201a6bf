//! Tokens and browser sessions. Only hashes of their secrets are stored.

use super::{Result, Store, StoreError};
use crate::model::{
    TokenId,
    api::{NewToken, Scope, Token},
    check,
};
use sqlx::types::Json;
use std::time::Duration;

impl Store {
    pub async fn add_token(&self, new: NewToken, hash: &str) -> Result<Token> {
        check::name("name", &new.name)?;
        let node = new.node.filter(|node| !node.is_empty());
        let mut scopes = new.scopes;
        if node.is_some() && !scopes.contains(&Scope::Node) {
            scopes.push(Scope::Node);
        }
        if scopes.is_empty() {
            return Err(StoreError::Invalid(
                "a token needs at least one scope".into(),
            ));
        }
        // Unless told otherwise, a node's token is named after its node.
        let node = node.or_else(|| scopes.contains(&Scope::Node).then(|| new.name.clone()));
        node.as_deref().map_or(Ok(()), check::node_name)?;
        let insert = sqlx::query_as(
            "INSERT INTO tokens (hash, name, scopes, node) VALUES (?, ?, ?, ?) RETURNING *",
        );
        let mut transaction = self.write().await?;
        let token = insert
            .bind(hash)
            .bind(new.name)
            .bind(Json(scopes))
            .bind(node)
            .fetch_one(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(token)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        Ok(sqlx::query_as("SELECT * FROM tokens ORDER BY id DESC")
            .fetch_all(&self.readers)
            .await?)
    }

    pub async fn token_by_hash(&self, hash: &str) -> Result<Option<Token>> {
        Ok(sqlx::query_as("SELECT * FROM tokens WHERE hash = ?")
            .bind(hash)
            .fetch_optional(&self.readers)
            .await?)
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<()> {
        let deleted = sqlx::query("DELETE FROM tokens WHERE id = ?")
            .bind(id)
            .execute(&self.writer)
            .await?;
        if deleted.rows_affected() == 0 {
            Err(StoreError::NotFound(format!("token {id}")))
        } else {
            Ok(())
        }
    }

    pub async fn add_session(&self, hash: &str, token_hash: &str, life: Duration) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE expires_at < unixepoch()")
            .execute(&self.writer)
            .await?;
        let insert = sqlx::query("INSERT INTO sessions VALUES (?, ?, unixepoch() + ?)");
        insert
            .bind(hash)
            .bind(token_hash)
            .bind(life.as_secs() as i64)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// The hash of the token that the session acts as.
    pub async fn session(&self, hash: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT token_hash FROM sessions WHERE hash = ? AND expires_at >= unixepoch()",
        );
        Ok(query.bind(hash).fetch_optional(&self.readers).await?)
    }

    pub async fn end_session(&self, hash: &str) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE hash = ?")
            .bind(hash)
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}
