//! Adding an import, and what it became.

use super::{Kind, NewImport, Result, Store, StoreError, known::Known};
use crate::model::{
    ImportId, RunId, SeriesId,
    api::{NamedRun, NamedSeries, Receipt},
    tuning::Tuning,
};
use sqlx::{AssertSqlSafe, FromRow, SqliteConnection, sqlite::SqliteRow, types::Json};

/// What came of storing an upload.
pub struct ImportOutcome {
    pub receipt: Receipt,
    /// False when all of it was stored before.
    pub has_added: bool,
    /// False when other imports held all of it, so that it has no import of its own.
    pub is_import: bool,
}

#[derive(sqlx::FromRow)]
pub struct ImportRecord {
    pub imported_at: String,
    /// The path and size of each original.
    #[sqlx(json)]
    pub files: Vec<(String, u64)>,
    #[sqlx(json(nullable))]
    pub tuning: Option<Tuning>,
}

impl Store {
    pub async fn add_import(&self, import: &NewImport) -> Result<ImportOutcome> {
        let mut transaction = self.write().await?;
        let known = import.find_known(&mut transaction).await?;
        let earlier = import.earlier(&mut transaction).await?;
        if earlier.id.is_none() && import.is_all_among(&known) {
            return all_known(&mut transaction, import, &known).await;
        }
        let inserted = import.insert(&mut transaction, earlier, &known).await?;
        let mut receipt = receipt(&mut transaction, inserted.id).await?;
        transaction.commit().await?;
        for run in &mut receipt.runs {
            run.known = !inserted.added.contains(&(Kind::Run, run.id.0));
        }
        for series in &mut receipt.series {
            series.known = !inserted.added.contains(&(Kind::Series, series.id.0));
        }
        Ok(ImportOutcome {
            receipt,
            has_added: inserted.is_new || !inserted.added.is_empty(),
            is_import: true,
        })
    }

    pub async fn import(&self, id: ImportId) -> Result<(Receipt, ImportRecord)> {
        let mut db = self.readers.begin().await?;
        let receipt = receipt(&mut db, id).await?;
        let record = sqlx::query_as(
            "SELECT imported_at, tuning,
                    (SELECT json_group_array(json_array(path, length(bytes)) ORDER BY position)
                     FROM originals WHERE import = imports.id) AS files
             FROM imports WHERE id = ?",
        );
        Ok((receipt, record.bind(id).fetch_one(&mut *db).await?))
    }

    pub async fn original(&self, import: ImportId, position: i64) -> Result<(String, Vec<u8>)> {
        let query =
            sqlx::query_as("SELECT path, bytes FROM originals WHERE import = ? AND position = ?");
        let found = query
            .bind(import)
            .bind(position)
            .fetch_optional(&self.readers)
            .await?;
        found.ok_or_else(|| StoreError::NotFound(format!("file {position} in import {import}")))
    }
}

/// The import's own warnings, then those of its runs and series.
pub(super) async fn receipt(db: &mut SqliteConnection, id: ImportId) -> Result<Receipt> {
    let own = sqlx::query_scalar("SELECT warnings FROM imports WHERE id = ?")
        .bind(id)
        .fetch_optional(&mut *db)
        .await?;
    let Json::<Vec<String>>(mut warnings) =
        own.ok_or_else(|| StoreError::NotFound(format!("import {id}")))?;
    for of_items in [
        "SELECT name || ': ' || value FROM runs, json_each(warnings) WHERE import = ? \
         ORDER BY position, key",
        "SELECT name || ': ' || value FROM series, json_each(parsed, '$.warnings') \
         WHERE import = ? ORDER BY position, key",
    ] {
        warnings.extend(
            sqlx::query_scalar::<_, String>(of_items)
                .bind(id)
                .fetch_all(&mut *db)
                .await?,
        );
    }
    Ok(Receipt {
        id,
        runs: items_of(db, Kind::Run, id).await?,
        series: items_of(db, Kind::Series, id).await?,
        warnings,
    })
}

/// Its own, and those that were known when it came.
async fn items_of<T>(db: &mut SqliteConnection, kind: Kind, import: ImportId) -> Result<Vec<T>>
where
    T: for<'row> FromRow<'row, SqliteRow> + Send + Unpin,
{
    let table = kind.table();
    let query = sqlx::query_as(AssertSqlSafe(format!(
        "SELECT id, name, false AS known, position FROM {table} WHERE import = ?1
         UNION ALL
         SELECT id, name, true, min(known_items.position) FROM known_items JOIN {table} ON id = item
         WHERE known_items.import = ?1 AND kind = '{table}' AND {table}.import != ?1 GROUP BY id
         ORDER BY 4"
    )));
    Ok(query.bind(import).fetch_all(db).await?)
}

/// Under the import that holds the first of them.
async fn all_known(
    db: &mut SqliteConnection,
    import: &NewImport,
    known: &Known,
) -> Result<ImportOutcome> {
    let mut holder = None;
    let mut runs = Vec::new();
    let mut series = Vec::new();
    for kind in [Kind::Run, Kind::Series] {
        for position in 0..import.names(kind).len() {
            let id = known[&(kind, position)];
            let sql = format!("SELECT name, import FROM {} WHERE id = ?", kind.table());
            let (name, own) = sqlx::query_as(AssertSqlSafe(sql))
                .bind(id)
                .fetch_one(&mut *db)
                .await?;
            holder.get_or_insert(own);
            let known = true;
            match kind {
                Kind::Run => runs.push(NamedRun {
                    id: RunId(id),
                    name,
                    known,
                }),
                Kind::Series => series.push(NamedSeries {
                    id: SeriesId(id),
                    name,
                    known,
                }),
            }
        }
    }
    Ok(ImportOutcome {
        receipt: Receipt {
            id: holder.ok_or_else(|| StoreError::Invalid("the upload holds nothing".into()))?,
            runs,
            series,
            warnings: import.warnings.clone(),
        },
        has_added: false,
        is_import: false,
    })
}
