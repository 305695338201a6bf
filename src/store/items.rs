//! What runs and series share: finding, renaming, relabelling and deleting.

use super::{Result, Store, StoreError};
use crate::model::{ImportId, Labels, api::Edit, api::Listing, check};
use sqlx::{AssertSqlSafe, FromRow, QueryBuilder, Sqlite, sqlite::SqliteRow, types::Json};
use std::collections::BTreeMap;

/// A label with more values than this identifies runs instead of grouping them, and is left to the search.
pub const MOST_FACET_VALUES: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Run,
    Series,
}

impl Kind {
    pub(super) fn table(self) -> &'static str {
        match self {
            Self::Run => "runs",
            Self::Series => "series",
        }
    }

    pub(super) fn missing(self, id: i64) -> StoreError {
        StoreError::NotFound(format!("{} {id}", if self == Self::Run { "run" } else { "series" }))
    }
}

#[derive(Debug, Default)]
pub struct Filter {
    pub project: Option<String>,
    /// Words that must each occur in the name, the project or a label's value.
    pub search: String,
    pub labels: Vec<(String, String)>,
    pub import: Option<ImportId>,
    /// Any of these, unless there are none.
    pub ids: Vec<i64>,
    /// Only ids below this one.
    pub before: Option<i64>,
    pub limit: u32,
}

impl Filter {
    pub(super) fn push_conditions(&self, query: &mut QueryBuilder<Sqlite>) {
        query.push(" WHERE item.id < ").push_bind(self.before.unwrap_or(i64::MAX));
        if let Some(project) = &self.project {
            query.push(" AND item.project = ").push_bind(project);
        }
        if !self.ids.is_empty() {
            query.push(" AND item.id IN (SELECT value FROM json_each(").push_bind(Json(&self.ids)).push("))");
        }
        if let Some(import) = self.import {
            query.push(" AND item.import = ").push_bind(import);
        }
        for (key, value) in &self.labels {
            query.push(" AND EXISTS (SELECT 1 FROM json_each(item.labels) WHERE key = ").push_bind(key);
            query.push(" AND value = ").push_bind(value).push(")");
        }
        for word in self.search.split_whitespace() {
            query.push(
                " AND instr(lower(concat_ws(' ', item.name, item.project,
                    (SELECT group_concat(key || '=' || value, ' ') FROM json_each(item.labels)))), lower(",
            );
            query.push_bind(word).push("))");
        }
    }
}

impl Store {
    pub(super) async fn list<T>(
        &self,
        kind: Kind,
        columns: &'static str,
        filter: &Filter,
        id: fn(&T) -> i64,
    ) -> Result<Listing<T>>
    where
        T: for<'row> FromRow<'row, SqliteRow> + Send + Unpin,
    {
        let mut query = QueryBuilder::new(format!(
            "SELECT item.id, name, item.project, item.labels, import, imported_at, {columns}
             FROM {} AS item JOIN imports ON imports.id = import",
            kind.table()
        ));
        filter.push_conditions(&mut query);
        query.push(" ORDER BY item.id DESC LIMIT ").push_bind(filter.limit + 1);
        let mut items: Vec<T> = query.build_query_as().fetch_all(&self.readers).await?;
        let has_more = items.len() > filter.limit as usize;
        items.truncate(filter.limit as usize);
        Ok(Listing { next: items.last().filter(|_| has_more).map(|last| id(last).to_string()), items })
    }

    /// The labels that are worth a filter, each with its values.
    pub async fn facets(&self, kind: Kind, project: Option<&str>) -> Result<BTreeMap<String, Vec<String>>> {
        let sql = format!(
            "SELECT DISTINCT key, value FROM {}, json_each(labels) WHERE ?1 IS NULL OR project = ?1 ORDER BY key, value",
            kind.table()
        );
        let pairs: Vec<(String, String)> =
            sqlx::query_as(AssertSqlSafe(sql)).bind(project).fetch_all(&self.readers).await?;
        let mut facets: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (key, value) in pairs {
            facets.entry(key).or_default().push(value);
        }
        facets.retain(|_, values| (2..=MOST_FACET_VALUES).contains(&values.len()));
        Ok(facets)
    }

    pub async fn edit(&self, kind: Kind, id: i64, change: Edit) -> Result<()> {
        let table = kind.table();
        let mut transaction = self.write().await?;
        let current = sqlx::query_as(AssertSqlSafe(format!("SELECT name, labels, edit FROM {table} WHERE id = ?")));
        let current: Option<(String, Json<Labels>, Json<Edit>)> =
            current.bind(id).fetch_optional(&mut *transaction).await?;
        let (mut name, Json(mut labels), Json(mut edit)) = current.ok_or_else(|| kind.missing(id))?;
        change.apply(&mut name, &mut labels);
        check::name("name", &name)?;
        check::labels(&labels)?;
        edit.name = change.name.or(edit.name);
        edit.labels.extend(change.labels);
        let update =
            sqlx::query(AssertSqlSafe(format!("UPDATE {table} SET name = ?, labels = ?, edit = ? WHERE id = ?")));
        update.bind(name).bind(Json(labels)).bind(Json(edit)).bind(id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// The originals go with the last run or series that came from them.
    pub async fn delete(&self, kind: Kind, id: i64) -> Result<()> {
        let mut transaction = self.write().await?;
        let delete =
            sqlx::query_scalar(AssertSqlSafe(format!("DELETE FROM {} WHERE id = ? RETURNING import", kind.table())));
        let import: ImportId =
            delete.bind(id).fetch_optional(&mut *transaction).await?.ok_or_else(|| kind.missing(id))?;
        let orphan = "DELETE FROM imports WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM runs WHERE import = ?1) AND NOT EXISTS (SELECT 1 FROM series WHERE import = ?1)";
        sqlx::query(orphan).bind(import).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}
