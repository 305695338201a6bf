//! Storing an upload: all of it or none, and never twice.

use super::{Kind, Result, Store, StoreError, excerpts::Index};
use crate::model::{
    DEFAULT_PROJECT, Document, ImportId, Labels, Run, Series,
    api::{Edit, NamedRun, NamedSeries, Receipt},
    check,
    tuning::Tuning,
};
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, SqliteConnection, types::Json};
use std::collections::HashSet;

/// What came of storing an upload.
pub struct ImportOutcome {
    pub receipt: Receipt,
    /// False when all of it was stored before.
    pub has_added: bool,
}

pub(super) struct Inserted {
    pub id: ImportId,
    pub has_added: bool,
}

/// An import that has the fingerprint of a new upload.
#[derive(sqlx::FromRow)]
struct Earlier {
    id: ImportId,
    has_same_counts: bool,
}

/// An upload made ready for its transaction, so that the writer waits for no hashing or encoding.
pub struct NewImport {
    fingerprint: String,
    project: Option<String>,
    labels: Labels,
    pub(super) warnings: Vec<String>,
    pub(super) tuning: Option<Json<Box<Tuning>>>,
    originals: Vec<(String, Vec<u8>)>,
    runs: Vec<Prepared<Run>>,
    indices: Vec<Index>,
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
    #[sqlx(json(nullable))]
    pub tuning: Option<Tuning>,
}

impl NewImport {
    pub fn new(
        document: Document,
        originals: Vec<(String, Vec<u8>)>,
        project: Option<String>,
        labels: Labels,
    ) -> Result<Self> {
        project
            .as_deref()
            .map_or(Ok(()), |project| check::name("project", project))?;
        let runs = document
            .runs
            .into_iter()
            .map(|run| Prepared::new(run.labels.clone(), run, &labels));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let indices = runs
            .iter()
            .map(|run| Index::of(&run.item))
            .collect::<Result<_>>()?;
        let series = document
            .series
            .into_iter()
            .map(|series| Prepared::new(series.labels.clone(), series, &labels));
        let series = series.collect::<Result<_>>()?;

        // Paths and their order are left out: they differ with how an archive was packed.
        let mut contents: Vec<_> = originals
            .iter()
            .map(|(_, bytes)| hex::encode(Sha256::digest(bytes)))
            .collect();
        contents.sort_unstable();
        let names_a_project = runs.iter().any(|run| run.item.project.is_some());
        let in_force = project
            .as_deref()
            .or((!names_a_project).then_some(DEFAULT_PROJECT));
        let fingerprint = hex::encode(Sha256::digest(serde_json::to_vec(&(
            in_force, &labels, contents,
        ))?));
        Ok(Self {
            fingerprint,
            project,
            labels,
            warnings: document.warnings,
            tuning: document.tuning.map(Json),
            originals,
            runs,
            indices,
            series,
        })
    }

    pub(super) fn names(&self, kind: Kind) -> Vec<&str> {
        match kind {
            Kind::Run => self.runs.iter().map(|run| run.item.name.as_str()).collect(),
            Kind::Series => self
                .series
                .iter()
                .map(|series| series.item.name.as_str())
                .collect(),
        }
    }

    /// Adds what is not there yet, which after a first upload is only what has been deleted since.
    pub(super) async fn insert(&self, db: &mut SqliteConnection) -> Result<Inserted> {
        let known = sqlx::query_as::<_, Earlier>(
            "SELECT id, run_count = ? AND series_count = ? AS has_same_counts FROM imports \
             WHERE fingerprint = ?",
        );
        let known = known
            .bind(self.runs.len() as i64)
            .bind(self.series.len() as i64)
            .bind(&self.fingerprint);
        let known = known.fetch_optional(&mut *db).await?;
        let is_new = known.is_none();
        let id = match known {
            Some(earlier) if earlier.has_same_counts => earlier.id,
            // An earlier parser read it otherwise, and only a reimport can match the two up.
            Some(earlier) => {
                return Ok(Inserted {
                    id: earlier.id,
                    has_added: false,
                });
            }
            None => self.insert_files(db).await?,
        };
        let added = self.insert_missing(db, Kind::Run, id).await?
            + self.insert_missing(db, Kind::Series, id).await?;
        Ok(Inserted {
            id,
            has_added: is_new || added > 0,
        })
    }

    async fn insert_files(&self, db: &mut SqliteConnection) -> Result<ImportId> {
        let sql = "INSERT INTO imports \
            (fingerprint, project, labels, warnings, run_count, series_count, tuning) \
            VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let insert = sqlx::query_scalar(sql)
            .bind(&self.fingerprint)
            .bind(&self.project)
            .bind(Json(&self.labels));
        let insert = insert
            .bind(Json(&self.warnings))
            .bind(self.runs.len() as i64)
            .bind(self.series.len() as i64)
            .bind(&self.tuning);
        let id = insert.fetch_one(&mut *db).await?;
        for (position, (path, bytes)) in (0..).zip(&self.originals) {
            let insert = sqlx::query("INSERT INTO originals VALUES (?, ?, ?, ?)");
            insert
                .bind(id)
                .bind::<i64>(position)
                .bind(path)
                .bind(bytes)
                .execute(&mut *db)
                .await?;
        }
        Ok(id)
    }

    pub(super) async fn insert_missing(
        &self,
        db: &mut SqliteConnection,
        kind: Kind,
        import: ImportId,
    ) -> Result<usize> {
        let there = sqlx::query_scalar(AssertSqlSafe(format!(
            "SELECT position FROM {} WHERE import = ?",
            kind.table()
        )));
        let there: HashSet<i64> = there
            .bind(import)
            .fetch_all(&mut *db)
            .await?
            .into_iter()
            .collect();
        let missing: Vec<usize> = (0..self.names(kind).len())
            .filter(|position| !there.contains(&(*position as i64)))
            .collect();
        for position in &missing {
            self.write(db, kind, import, None, *position, &Edit::default())
                .await?;
        }
        Ok(missing.len())
    }

    /// Inserts the item at `position`, or with an `id` puts it in that row's place,
    /// under the user's `edit`.
    pub(super) async fn write(
        &self,
        db: &mut SqliteConnection,
        kind: Kind,
        import: ImportId,
        id: Option<i64>,
        position: usize,
        edit: &Edit,
    ) -> Result<()> {
        let (parsed_name, mut labels, own_project) = match kind {
            Kind::Run => (
                &self.runs[position].item.name,
                self.runs[position].labels.clone(),
                self.runs[position].item.project.as_deref(),
            ),
            Kind::Series => (
                &self.series[position].item.name,
                self.series[position].labels.clone(),
                None,
            ),
        };
        let mut name = parsed_name.clone();
        edit.apply(&mut name, &mut labels);
        let own = match kind {
            Kind::Run => ["wall_time_s", "profiled_time_s", "loop_count", "warnings"].as_slice(),
            Kind::Series => &["unit", "point_count", "parsed"],
        };
        let columns = [
            [
                "import",
                "position",
                "project",
                "parsed_name",
                "name",
                "labels",
            ]
            .as_slice(),
            own,
        ]
        .concat();
        let sql = format!(
            "INSERT INTO {} (id, {list}) VALUES (?{marks}) \
             ON CONFLICT (id) DO UPDATE SET ({list}) = (excluded.{}) RETURNING id",
            kind.table(),
            columns.join(", excluded."),
            list = columns.join(", "),
            marks = ", ?".repeat(columns.len()),
        );
        let project = self
            .project
            .as_deref()
            .or(own_project)
            .unwrap_or(DEFAULT_PROJECT);
        let upsert = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql))
            .bind(id)
            .bind(import)
            .bind(position as i64)
            .bind(project);
        let upsert = upsert.bind(parsed_name).bind(name).bind(Json(labels));
        if kind == Kind::Series {
            let Prepared {
                item: series,
                parsed,
                ..
            } = &self.series[position];
            upsert
                .bind(&series.unit)
                .bind(series.points.len() as i64)
                .bind(parsed)
                .fetch_one(db)
                .await?;
        } else {
            let Prepared {
                item: run, parsed, ..
            } = &self.runs[position];
            let upsert = upsert
                .bind(run.wall_time_s)
                .bind(run.profiled_time_s)
                .bind(run.loops.len() as i64)
                .bind(Json(&run.warnings));
            let id = upsert.fetch_one(&mut *db).await?;
            sqlx::query("INSERT OR REPLACE INTO run_bodies VALUES (?, ?)")
                .bind(id)
                .bind(parsed)
                .execute(&mut *db)
                .await?;
            self.indices[position].store(db, id).await?;
        }
        Ok(())
    }
}

impl<T: serde::Serialize> Prepared<T> {
    fn new(mut labels: Labels, item: T, given: &Labels) -> Result<Self> {
        labels.extend(given.clone());
        check::labels(&labels)?;
        Ok(Self {
            parsed: serde_json::to_string(&item)?,
            item,
            labels,
        })
    }
}

impl Store {
    pub async fn add_import(&self, import: &NewImport) -> Result<ImportOutcome> {
        let mut transaction = self.write().await?;
        let Inserted { id, has_added } = import.insert(&mut transaction).await?;
        let receipt = receipt(&mut transaction, id).await?;
        transaction.commit().await?;
        Ok(ImportOutcome { receipt, has_added })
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
    let runs = sqlx::query_as::<_, NamedRun>(
        "SELECT id, name FROM runs WHERE import = ? ORDER BY position",
    );
    let runs = runs.bind(id).fetch_all(&mut *db).await?;
    let series = sqlx::query_as::<_, NamedSeries>(
        "SELECT id, name FROM series WHERE import = ? ORDER BY position",
    );
    Ok(Receipt {
        id,
        runs,
        series: series.bind(id).fetch_all(db).await?,
        warnings,
    })
}
