//! What runs and series share: lists, searches and filters.

use super::{Result, Store, StoreError};
use crate::model::{ImportId, api::Listing};
use sqlx::{FromRow, QueryBuilder, Sqlite, sqlite::SqliteRow, types::Json};
use std::collections::BTreeMap;

/// A label with more values than this identifies runs instead of grouping them,
/// and is left to the search.
pub const MOST_FACET_VALUES: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
        StoreError::NotFound(format!(
            "{} {id}",
            if self == Self::Run { "run" } else { "series" }
        ))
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
    /// Selects from `item` and its import, newest first.
    pub(super) fn select(&self, kind: Kind, columns: &str, limit: u32) -> QueryBuilder<Sqlite> {
        let table = kind.table();
        let phrases = self.phrases();
        // The search index only narrows the items down, in order. The conditions below decide.
        let (from, id) = match phrases {
            Some(_) => (
                format!(
                    "{table}_search AS found CROSS JOIN {table} AS item ON item.id = found.rowid"
                ),
                "found.rowid",
            ),
            None => (format!("{table} AS item"), "item.id"),
        };
        let mut query = QueryBuilder::new(format!(
            "SELECT {columns} FROM {from} CROSS JOIN imports ON imports.id = import WHERE {id} < "
        ));
        query.push_bind(self.before.unwrap_or(i64::MAX));
        if let Some(phrases) = phrases {
            query.push(" AND found.text MATCH ").push_bind(phrases);
        }
        if let Some(project) = &self.project {
            query.push(" AND item.project = ").push_bind(project);
        }
        if !self.ids.is_empty() {
            query
                .push(" AND item.id IN (SELECT value FROM json_each(")
                .push_bind(Json(&self.ids))
                .push("))");
        }
        if let Some(import) = self.import {
            query.push(format!(
                " AND item.id IN (SELECT id FROM {table} WHERE import = "
            ));
            query
                .push_bind(import)
                .push(" UNION ALL SELECT known_items.item FROM known_items WHERE kind = ");
            query
                .push_bind(table)
                .push(" AND known_items.import = ")
                .push_bind(import)
                .push(")");
        }
        for (key, value) in &self.labels {
            query
                .push(" AND EXISTS (SELECT 1 FROM json_each(item.labels) WHERE key = ")
                .push_bind(key);
            query.push(" AND value = ").push_bind(value).push(")");
        }
        for word in self.search.split_whitespace() {
            query.push(
                " AND concat_ws(' ', item.name, item.project,
                    (SELECT group_concat(key || '=' || value, ' ') FROM json_each(item.labels))) GLOB ",
            );
            query.push_bind(in_any_case(word));
        }
        query
            .push(format!(" ORDER BY {id} DESC LIMIT "))
            .push_bind(limit);
        query
    }

    /// The words and labels that an index of trigrams can find, quoted for it.
    fn phrases(&self) -> Option<String> {
        let labels = self
            .labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        let words = self
            .search
            .split_whitespace()
            .map(str::to_owned)
            .chain(labels);
        let findable = words.filter(|word| word.chars().count() >= 3 && !word.contains('\0'));
        let phrases =
            Vec::from_iter(findable.map(|word| format!("\"{}\"", word.replace('"', "\"\""))));
        (!phrases.is_empty()).then(|| phrases.join(" "))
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
        let columns =
            format!("item.id, name, item.project, item.labels, import, imported_at, {columns}");
        let mut query = filter.select(kind, &columns, filter.limit + 1);
        let mut items: Vec<T> = query.build_query_as().fetch_all(&self.readers).await?;
        let has_more = items.len() > filter.limit as usize;
        items.truncate(filter.limit as usize);
        Ok(Listing {
            next: items
                .last()
                .filter(|_| has_more)
                .map(|last| id(last).to_string()),
            items,
        })
    }

    /// The labels that are worth a filter, each with its values.
    pub async fn facets(
        &self,
        kind: Kind,
        project: Option<&str>,
    ) -> Result<BTreeMap<String, Vec<String>>> {
        // It skips from key to key, and so never reads the thousands of values of a label
        // like `commit`.
        let query = sqlx::query_as(
            "WITH RECURSIVE keys (name) AS (
                 SELECT '' UNION ALL
                 SELECT (SELECT min(key) FROM label_counts \
                         WHERE kind = ?1 AND scope = ?2 AND key > name) \
                 FROM keys WHERE name IS NOT NULL)
             SELECT name, (SELECT json_group_array(value) FROM (
                 SELECT value FROM label_counts WHERE kind = ?1 AND scope = ?2 AND key = name \
                     ORDER BY value LIMIT ?3))
             FROM keys WHERE name > ''",
        );
        let query = query
            .bind(kind.table())
            .bind(project.unwrap_or_default())
            .bind(MOST_FACET_VALUES as u32 + 1);
        let rows: Vec<(String, Json<Vec<String>>)> = query.fetch_all(&self.readers).await?;
        let mut facets =
            BTreeMap::from_iter(rows.into_iter().map(|(key, Json(values))| (key, values)));
        facets.retain(|_, values| (2..=MOST_FACET_VALUES).contains(&values.len()));
        Ok(facets)
    }
}

/// A pattern for GLOB that finds a word in any case. SQLite's own `lower` knows only ASCII.
fn in_any_case(word: &str) -> String {
    let class = |letter: char| {
        let cases = [
            letter.to_lowercase().to_string(),
            letter.to_uppercase().to_string(),
        ];
        let others = cases.into_iter().filter(|it| it.chars().count() == 1);
        match letter {
            '*' | '?' | '[' => format!("[{letter}]"),
            _ if letter.is_alphabetic() => format!("[{letter}{}]", String::from_iter(others)),
            _ => letter.to_string(),
        }
    };
    format!("*{}*", String::from_iter(word.chars().map(class)))
}
