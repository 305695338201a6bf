//! Storing an upload: all of it or none, and never twice.

use super::{
    Kind, Result,
    excerpts::Index,
    known::{Content, Known},
};
use crate::model::{
    DEFAULT_PROJECT, Document, ImportId, Labels, Run, Series, api::Edit, check, tuning::Tuning,
};
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, SqliteConnection, types::Json};
use std::{collections::HashSet, sync::Arc};

pub(super) struct Inserted {
    pub id: ImportId,
    pub is_new: bool,
    pub added: HashSet<(Kind, i64)>,
}

/// The import that an upload was before, or else the fingerprint that is free for it.
pub(super) struct Earlier {
    pub id: Option<ImportId>,
    /// An earlier parser read it otherwise, and only a reimport can match the two up.
    was_read_otherwise: bool,
    fingerprint: String,
}

/// An upload made ready for its transaction, so that the writer waits for no hashing or encoding.
pub struct NewImport {
    fingerprint: String,
    project: Option<String>,
    pub(super) labels: Labels,
    pub(super) warnings: Vec<String>,
    pub(super) tuning: Option<Json<Box<Tuning>>>,
    originals: Vec<(String, Vec<u8>)>,
    pub(super) runs: Vec<Prepared<Run>>,
    indices: Vec<Index>,
    pub(super) series: Vec<Prepared<Series>>,
}

pub(super) struct Prepared<T> {
    pub item: T,
    labels: Labels,
    pub parsed: String,
    pub digest: String,
    /// The path of its file.
    pub source: Arc<str>,
}

impl NewImport {
    /// Each run and each series comes with the path of its file.
    pub fn new(
        document: Document,
        [run_sources, series_sources]: [Vec<Arc<str>>; 2],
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
            .zip(run_sources)
            .map(|(run, source)| Prepared::new(run.labels.clone(), run, source, &labels));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let indices = runs
            .iter()
            .map(|run| Index::of(&run.item))
            .collect::<Result<_>>()?;
        let series = document
            .series
            .into_iter()
            .zip(series_sources)
            .map(|(it, source)| Prepared::new(it.labels.clone(), it, source, &labels));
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

    pub(super) fn project_of<'a>(&'a self, own: Option<&'a str>) -> &'a str {
        self.project.as_deref().or(own).unwrap_or(DEFAULT_PROJECT)
    }

    pub(super) fn is_all_among(&self, known: &Known) -> bool {
        !known.is_empty() && known.len() == self.runs.len() + self.series.len()
    }

    /// Equal bytes in files of other names may be other runs, so their names make a second
    /// fingerprint.
    pub(super) async fn earlier(&self, db: &mut SqliteConnection) -> Result<Earlier> {
        let names = [Kind::Run, Kind::Series].map(|kind| self.names(kind));
        let with_names = Sha256::digest(serde_json::to_vec(&(&self.fingerprint, &names))?);
        let mut fingerprint = self.fingerprint.clone();
        loop {
            let query = sqlx::query_as(
                "SELECT id, run_count != ?2 OR series_count != ?3,
                     EXISTS (SELECT 1 FROM runs WHERE import = imports.id AND position >= 0
                         AND parsed_name NOT IN (SELECT value FROM json_each(?4)))
                     OR EXISTS (SELECT 1 FROM series WHERE import = imports.id AND position >= 0
                         AND parsed_name NOT IN (SELECT value FROM json_each(?5)))
                 FROM imports WHERE fingerprint = ?1",
            );
            let query = query
                .bind(&fingerprint)
                .bind(self.runs.len() as i64)
                .bind(self.series.len() as i64);
            let query = query.bind(Json(&names[0])).bind(Json(&names[1]));
            let found: Option<(ImportId, bool, bool)> = query.fetch_optional(&mut *db).await?;
            match found {
                Some((_, false, true)) if fingerprint == self.fingerprint => {
                    fingerprint = hex::encode(with_names);
                }
                _ => {
                    return Ok(Earlier {
                        id: found.map(|(id, ..)| id),
                        was_read_otherwise: found
                            .is_some_and(|(_, has_other_counts, _)| has_other_counts),
                        fingerprint,
                    });
                }
            }
        }
    }

    /// Adds what is not there yet, which after a first upload is only what has been deleted since.
    pub(super) async fn insert(
        &self,
        db: &mut SqliteConnection,
        earlier: Earlier,
        known: &Known,
    ) -> Result<Inserted> {
        let id = match earlier.id {
            Some(id) => id,
            None => self.insert_files(db, &earlier.fingerprint).await?,
        };
        let mut added = HashSet::new();
        if !earlier.was_read_otherwise {
            for kind in [Kind::Run, Kind::Series] {
                let ids = self.insert_missing(db, kind, id, known).await?;
                added.extend(ids.into_iter().map(|item| (kind, item)));
            }
        }
        Ok(Inserted {
            id,
            is_new: earlier.id.is_none(),
            added,
        })
    }

    async fn insert_files(&self, db: &mut SqliteConnection, fingerprint: &str) -> Result<ImportId> {
        let sql = "INSERT INTO imports \
            (fingerprint, project, labels, warnings, run_count, series_count, tuning) \
            VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let insert = sqlx::query_scalar(sql)
            .bind(fingerprint)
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
        known: &Known,
    ) -> Result<Vec<i64>> {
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
        let forget = sqlx::query("DELETE FROM known_items WHERE import = ? AND kind = ?");
        forget
            .bind(import)
            .bind(kind.table())
            .execute(&mut *db)
            .await?;
        let mut added = Vec::new();
        let mut written = HashSet::new();
        for position in (0..self.names(kind).len()).filter(|it| !there.contains(&(*it as i64))) {
            if let Some(item) = known.get(&(kind, position)) {
                let note = sqlx::query("INSERT INTO known_items VALUES (?, ?, ?, ?)");
                let note = note.bind(import).bind(kind.table()).bind(position as i64);
                note.bind(item).execute(&mut *db).await?;
                continue;
            }
            let mut edit = Edit::default();
            if kind == Kind::Run {
                // A folder may hold two copies of one file.
                if !written.insert(&self.runs[position].parsed) {
                    continue;
                }
                edit.name = self.name_beside_namesakes(db, position).await?;
            }
            added.push(self.write(db, kind, import, None, position, &edit).await?);
        }
        Ok(added)
    }

    /// Two profiles of one program have one name, which their files tell apart.
    async fn name_beside_namesakes(
        &self,
        db: &mut SqliteConnection,
        position: usize,
    ) -> Result<Option<String>> {
        let Prepared {
            item: run, source, ..
        } = &self.runs[position];
        let Some(name) = run.name_with_file(source) else {
            return Ok(None);
        };
        let stored = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM runs WHERE project = ? AND parsed_name = ?)",
        );
        let stored = stored
            .bind(self.project_of(run.project.as_deref()))
            .bind(&run.name);
        let has_namesake = self.runs[position + 1..]
            .iter()
            .any(|it| it.item.name == run.name)
            || stored.fetch_one(db).await?;
        Ok(Some(name).filter(|name| has_namesake && check::name("name", name).is_ok()))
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
    ) -> Result<i64> {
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
                "digest",
                "edit",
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
        let project = edit
            .project
            .as_deref()
            .unwrap_or(self.project_of(own_project));
        let digest = match kind {
            Kind::Run => &self.runs[position].digest,
            Kind::Series => &self.series[position].digest,
        };
        let upsert = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql))
            .bind(id)
            .bind(import)
            .bind(position as i64)
            .bind(project)
            .bind(digest)
            .bind(Json(edit));
        let upsert = upsert.bind(parsed_name).bind(name).bind(Json(labels));
        if kind == Kind::Series {
            let Prepared {
                item: series,
                parsed,
                ..
            } = &self.series[position];
            let upsert = upsert.bind(&series.unit).bind(series.points.len() as i64);
            Ok(upsert.bind(parsed).fetch_one(db).await?)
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
            Ok(id)
        }
    }
}

impl<T: Content> Prepared<T> {
    fn new(mut labels: Labels, item: T, source: Arc<str>, given: &Labels) -> Result<Self> {
        labels.extend(given.clone());
        check::labels(&labels)?;
        Ok(Self {
            parsed: serde_json::to_string(&item)?,
            digest: item.digest()?,
            source,
            item,
            labels,
        })
    }
}
