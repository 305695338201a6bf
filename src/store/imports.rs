//! Storing an upload: all of it or none, and never twice.

use super::{Result, Store, StoreError};
use crate::model::{
    DEFAULT_PROJECT, Document, ImportId, Labels, Run, Series,
    api::{NamedRun, NamedSeries, Receipt},
    check,
};
use sha2::{Digest, Sha256};
use sqlx::{SqliteConnection, types::Json};

/// An upload made ready for its transaction, so that the writer waits for no hashing or encoding.
pub struct NewImport {
    fingerprint: String,
    project: Option<String>,
    labels: Labels,
    warnings: Vec<String>,
    originals: Vec<(String, Vec<u8>)>,
    runs: Vec<Prepared<Run>>,
    series: Vec<Prepared<Series>>,
}

struct Prepared<T> {
    item: T,
    labels: Labels,
    parsed: String,
}

#[derive(sqlx::FromRow)]
pub struct ImportRecord {
    pub imported_at: String,
    /// The path and size of each original.
    #[sqlx(json)]
    pub files: Vec<(String, u64)>,
}

impl NewImport {
    pub fn new(
        document: Document,
        originals: Vec<(String, Vec<u8>)>,
        project: Option<String>,
        labels: Labels,
    ) -> Result<Self> {
        project.as_deref().map_or(Ok(()), |project| check::name("project", project))?;
        let runs = document.runs.into_iter().map(|run| Prepared::new(run.labels.clone(), run, &labels));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let series = document.series.into_iter().map(|series| Prepared::new(series.labels.clone(), series, &labels));
        let series = series.collect::<Result<_>>()?;

        // Paths and their order are left out: they differ with how an archive was packed.
        let mut contents: Vec<_> = originals.iter().map(|(_, bytes)| hex::encode(Sha256::digest(bytes))).collect();
        contents.sort_unstable();
        let names_a_project = runs.iter().any(|run| run.item.project.is_some());
        let in_force = project.as_deref().or((!names_a_project).then_some(DEFAULT_PROJECT));
        let fingerprint = hex::encode(Sha256::digest(serde_json::to_vec(&(in_force, &labels, contents))?));
        Ok(Self { fingerprint, project, labels, warnings: document.warnings, originals, runs, series })
    }

    /// Adds what is not there yet, which after a first upload is only what has been deleted since.
    pub(super) async fn insert(&self, db: &mut SqliteConnection) -> Result<(ImportId, bool)> {
        let known = sqlx::query_scalar("SELECT id FROM imports WHERE fingerprint = ?").bind(&self.fingerprint);
        let id = match known.fetch_optional(&mut *db).await? {
            Some(id) => id,
            None => self.insert_files(db).await?,
        };
        let added = self.insert_runs(db, id).await? + self.insert_series(db, id).await?;
        Ok((id, added > 0))
    }

    async fn insert_files(&self, db: &mut SqliteConnection) -> Result<ImportId> {
        let id = sqlx::query_scalar(
            "INSERT INTO imports (fingerprint, project, labels, warnings) VALUES (?, ?, ?, ?) RETURNING id",
        )
        .bind(&self.fingerprint)
        .bind(&self.project)
        .bind(Json(&self.labels))
        .bind(Json(&self.warnings))
        .fetch_one(&mut *db)
        .await?;
        for (position, (path, bytes)) in (0..).zip(&self.originals) {
            let insert = sqlx::query("INSERT INTO originals VALUES (?, ?, ?, ?)");
            insert.bind(id).bind::<i64>(position).bind(path).bind(bytes).execute(&mut *db).await?;
        }
        Ok(id)
    }

    async fn insert_runs(&self, db: &mut SqliteConnection, import: ImportId) -> Result<usize> {
        let there: Vec<i64> =
            sqlx::query_scalar("SELECT position FROM runs WHERE import = ?").bind(import).fetch_all(&mut *db).await?;
        let mut added = 0;
        for (position, Prepared { item: run, labels, parsed }) in
            (0..).zip(&self.runs).filter(|(at, _)| !there.contains(at))
        {
            let id: i64 = sqlx::query_scalar(
                "INSERT INTO runs (import, position, project, name, labels, wall_time_s, profiled_time_s, loop_count, warnings)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            )
            .bind(import)
            .bind(position)
            .bind(self.project.as_deref().or(run.project.as_deref()).unwrap_or(DEFAULT_PROJECT))
            .bind(&run.name)
            .bind(Json(labels))
            .bind(run.wall_time_s)
            .bind(run.profiled_time_s)
            .bind(run.loops.len() as i64)
            .bind(Json(&run.warnings))
            .fetch_one(&mut *db)
            .await?;
            sqlx::query("INSERT INTO run_bodies VALUES (?, ?)").bind(id).bind(parsed).execute(&mut *db).await?;
            added += 1;
        }
        Ok(added)
    }

    async fn insert_series(&self, db: &mut SqliteConnection, import: ImportId) -> Result<usize> {
        let there: Vec<i64> =
            sqlx::query_scalar("SELECT position FROM series WHERE import = ?").bind(import).fetch_all(&mut *db).await?;
        let mut added = 0;
        for (position, Prepared { item: series, labels, parsed }) in
            (0..).zip(&self.series).filter(|(at, _)| !there.contains(at))
        {
            sqlx::query(
                "INSERT INTO series (import, position, project, name, labels, unit, point_count, parsed)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            )
            .bind(import)
            .bind(position)
            .bind(self.project.as_deref().unwrap_or(DEFAULT_PROJECT))
            .bind(&series.name)
            .bind(Json(labels))
            .bind(&series.unit)
            .bind(series.points.len() as i64)
            .bind(parsed)
            .execute(&mut *db)
            .await?;
            added += 1;
        }
        Ok(added)
    }
}

impl<T: serde::Serialize> Prepared<T> {
    fn new(mut labels: Labels, item: T, given: &Labels) -> Result<Self> {
        labels.extend(given.clone());
        check::labels(&labels)?;
        Ok(Self { parsed: serde_json::to_string(&item)?, item, labels })
    }
}

impl Store {
    /// Also says whether anything was added.
    pub async fn add_import(&self, import: &NewImport) -> Result<(Receipt, bool)> {
        let mut transaction = self.write().await?;
        let (id, added) = import.insert(&mut transaction).await?;
        let receipt = receipt(&mut transaction, id).await?;
        transaction.commit().await?;
        Ok((receipt, added))
    }

    pub async fn import(&self, id: ImportId) -> Result<(Receipt, ImportRecord)> {
        let mut db = self.readers.begin().await?;
        let receipt = receipt(&mut db, id).await?;
        let record = sqlx::query_as(
            "SELECT imported_at,
                    (SELECT json_group_array(json_array(path, length(bytes)) ORDER BY position)
                     FROM originals WHERE import = imports.id) AS files
             FROM imports WHERE id = ?",
        );
        Ok((receipt, record.bind(id).fetch_one(&mut *db).await?))
    }

    pub async fn original(&self, import: ImportId, position: i64) -> Result<(String, Vec<u8>)> {
        let query = sqlx::query_as("SELECT path, bytes FROM originals WHERE import = ? AND position = ?");
        let found = query.bind(import).bind(position).fetch_optional(&self.readers).await?;
        found.ok_or_else(|| StoreError::NotFound(format!("file {position} in import {import}")))
    }
}

/// The import's own warnings, then those of its runs and series.
async fn receipt(db: &mut SqliteConnection, id: ImportId) -> Result<Receipt> {
    let own = sqlx::query_scalar("SELECT warnings FROM imports WHERE id = ?").bind(id).fetch_optional(&mut *db).await?;
    let Json::<Vec<String>>(mut warnings) = own.ok_or_else(|| StoreError::NotFound(format!("import {id}")))?;
    for of_items in [
        "SELECT name || ': ' || value FROM runs, json_each(warnings) WHERE import = ? ORDER BY position, key",
        "SELECT name || ': ' || value FROM series, json_each(parsed, '$.warnings') WHERE import = ? ORDER BY position, key",
    ] {
        warnings.extend(sqlx::query_scalar::<_, String>(of_items).bind(id).fetch_all(&mut *db).await?);
    }
    let runs = sqlx::query_as::<_, NamedRun>("SELECT id, name FROM runs WHERE import = ? ORDER BY position");
    let runs = runs.bind(id).fetch_all(&mut *db).await?;
    let series = sqlx::query_as::<_, NamedSeries>("SELECT id, name FROM series WHERE import = ? ORDER BY position");
    Ok(Receipt { id, runs, series: series.bind(id).fetch_all(db).await?, warnings })
}
