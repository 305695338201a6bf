//! Renaming, relabelling, moving and deleting: all that was chosen, or none of it.

use super::{Kind, Result, Store, StoreError};
use crate::model::{ImportId, Labels, api::Edit, check};
use sqlx::{AssertSqlSafe, SqliteConnection, types::Json};
use std::collections::HashSet;

pub enum Chosen {
    Items(Kind, Vec<i64>),
    /// The runs and series that it added. Those that it found stored belong to another.
    Import(ImportId),
}

impl Chosen {
    pub fn one(kind: Kind, id: i64) -> Self {
        Self::Items(kind, vec![id])
    }

    async fn items(&self, db: &mut SqliteConnection) -> Result<Vec<(Kind, i64)>> {
        let import = match self {
            Self::Items(kind, ids) => return Ok(ids.iter().map(|id| (*kind, *id)).collect()),
            Self::Import(import) => *import,
        };
        let mut items = Vec::new();
        for kind in [Kind::Run, Kind::Series] {
            let sql = format!("SELECT id FROM {} WHERE import = ?", kind.table());
            let ids = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql)).bind(import);
            items.extend(
                ids.fetch_all(&mut *db)
                    .await?
                    .into_iter()
                    .map(|id| (kind, id)),
            );
        }
        if items.is_empty() {
            return Err(StoreError::NotFound(format!("import {import}")));
        }
        Ok(items)
    }
}

impl Store {
    pub async fn edit(&self, chosen: &Chosen, change: &Edit) -> Result<()> {
        change
            .project
            .as_deref()
            .map_or(Ok(()), |it| check::name("project", it))?;
        let mut transaction = self.write().await?;
        let items = chosen.items(&mut transaction).await?;
        if change.name.is_some() && items.len() > 1 {
            return Err(StoreError::Invalid(
                "a name can be given to only one run or series".into(),
            ));
        }
        for (kind, id) in items {
            edit_one(&mut transaction, kind, id, change).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The originals go with the last run or series that came from them.
    pub async fn delete(&self, chosen: &Chosen) -> Result<()> {
        let mut transaction = self.write().await?;
        let mut imports = HashSet::new();
        for (kind, id) in chosen.items(&mut transaction).await? {
            let sql = format!("DELETE FROM {} WHERE id = ? RETURNING import", kind.table());
            let delete = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql)).bind(id);
            let import = delete.fetch_optional(&mut *transaction).await?;
            imports.insert(import.ok_or_else(|| kind.missing(id))?);
        }
        let orphans = sqlx::query(
            "DELETE FROM imports WHERE id IN (SELECT value FROM json_each(?))
             AND NOT EXISTS (SELECT 1 FROM runs WHERE import = imports.id)
             AND NOT EXISTS (SELECT 1 FROM series WHERE import = imports.id)",
        );
        orphans
            .bind(Json(imports))
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }
}

async fn edit_one(db: &mut SqliteConnection, kind: Kind, id: i64, change: &Edit) -> Result<()> {
    let table = kind.table();
    let sql = format!("SELECT name, labels, edit, import FROM {table} WHERE id = ?");
    let current: Option<(String, Json<Labels>, Json<Edit>, ImportId)> =
        sqlx::query_as(AssertSqlSafe(sql))
            .bind(id)
            .fetch_optional(&mut *db)
            .await?;
    let (mut name, Json(mut labels), Json(mut edit), import) =
        current.ok_or_else(|| kind.missing(id))?;
    change.apply(&mut name, &mut labels);
    check::name("name", &name)?;
    check::labels(&labels)?;
    let project = change.project.as_deref().map(str::trim);
    edit.name = change.name.clone().or(edit.name);
    edit.project = project.map(str::to_owned).or(edit.project);
    edit.labels.extend(change.labels.clone());
    let update = sqlx::query(AssertSqlSafe(format!(
        "UPDATE {table} SET name = ?, labels = ?, edit = ?, project = coalesce(?, project) WHERE id = ?"
    )));
    let update = update
        .bind(name)
        .bind(Json(labels))
        .bind(Json(edit))
        .bind(project);
    update.bind(id).execute(&mut *db).await?;
    if project.is_some() {
        // The same upload into the old project is now a new one.
        let forget = sqlx::query("UPDATE imports SET fingerprint = 'moved ' || id WHERE id = ?");
        forget.bind(import).execute(db).await?;
    }
    Ok(())
}
