//! A run or a series is known by its name and content, whichever upload brings it.

use super::{Kind, NewImport, Result};
use crate::model::{Run, Series};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use sqlx::{SqliteConnection, types::Json};
use std::collections::{HashMap, HashSet};

/// The ids of the stored items that an upload has again, by their kind and place in it.
pub(super) type Known = HashMap<(Kind, usize), i64>;

pub(super) trait Content: Serialize + DeserializeOwned {
    /// Of figures that every version writes alike. It narrows the search, and decides nothing.
    fn digest(&self) -> Result<String>;

    /// Without what depends on the file around it.
    fn bare(self) -> Self;

    fn is_same(parsed: &str, other: &str) -> Result<bool> {
        let bare = |text| serde_json::to_vec(&serde_json::from_str::<Self>(text)?.bare());
        Ok(parsed == other || bare(parsed)? == bare(other)?)
    }
}

fn hashed(figures: impl Serialize) -> Result<String> {
    Ok(hex::encode(
        &Sha256::digest(serde_json::to_vec(&figures)?)[..12],
    ))
}

impl Content for Run {
    fn digest(&self) -> Result<String> {
        let loops = self.loops.iter();
        let times = Vec::from_iter(loops.map(|it| (it.line, it.wall_time_s, it.coverage_pct)));
        hashed((self.wall_time_s, &self.measured_at, &self.labels, times))
    }

    fn bare(self) -> Self {
        Self {
            warnings: Vec::new(),
            warning_kinds: Vec::new(),
            ..self
        }
    }
}

impl Content for Series {
    fn digest(&self) -> Result<String> {
        hashed(Vec::from_iter(self.points.iter().map(|it| it.value)))
    }

    fn bare(self) -> Self {
        Self {
            warnings: Vec::new(),
            ..self
        }
    }
}

impl NewImport {
    pub(super) async fn find_known(&self, db: &mut SqliteConnection) -> Result<Known> {
        let mut known = Known::new();
        for (position, run) in self.runs.iter().enumerate() {
            let project = self.project_of(run.item.project.as_deref());
            let key = [project, &run.item.name, &run.digest];
            let found = self
                .stored::<Run>(db, STORED_RUNS, key, &run.parsed)
                .await?;
            known.extend(found.map(|id| ((Kind::Run, position), id)));
        }
        // Two results often share a series, such as a peak, and each needs its own to be compared.
        // So a file's series are known only if all of them are.
        let mut new_files = HashSet::new();
        for (position, series) in self.series.iter().enumerate() {
            if new_files.contains(&series.source) {
                continue;
            }
            let key = [self.project_of(None), &series.item.name, &series.digest];
            match self
                .stored::<Series>(db, STORED_SERIES, key, &series.parsed)
                .await?
            {
                Some(id) => drop(known.insert((Kind::Series, position), id)),
                None => drop(new_files.insert(&series.source)),
            }
        }
        known.retain(|&(kind, at), _| {
            kind == Kind::Run || !new_files.contains(&self.series[at].source)
        });
        Ok(known)
    }

    /// The oldest with this project, name and digest that came with the same labels.
    async fn stored<T: Content>(
        &self,
        db: &mut SqliteConnection,
        next: &'static str,
        [project, name, digest]: [&str; 3],
        parsed: &str,
    ) -> Result<Option<i64>> {
        let mut after = 0;
        loop {
            let query = sqlx::query_as(next).bind(project).bind(name).bind(digest);
            let query = query.bind(Json(&self.labels)).bind(after);
            match query.fetch_optional(&mut *db).await? {
                Some::<(i64, String)>((id, other)) if T::is_same(parsed, &other)? => {
                    return Ok(Some(id));
                }
                Some((id, _)) => after = id,
                None => return Ok(None),
            }
        }
    }
}

const STORED_RUNS: &str = "SELECT runs.id, parsed FROM runs INDEXED BY runs_by_name
    JOIN imports ON imports.id = import JOIN run_bodies ON run = runs.id
    WHERE runs.project = ?1 AND parsed_name = ?2 AND coalesce(digest, ?3) = ?3
        AND imports.labels = ?4 AND runs.id > ?5 ORDER BY runs.id LIMIT 1";
const STORED_SERIES: &str = "SELECT series.id, parsed FROM series INDEXED BY series_by_name
    JOIN imports ON imports.id = import
    WHERE series.project = ?1 AND parsed_name = ?2 AND coalesce(digest, ?3) = ?3
        AND imports.labels = ?4 AND series.id > ?5 ORDER BY series.id LIMIT 1";
