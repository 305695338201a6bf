//! Reading runs.

use super::{Filter, Kind, Result, Store};
use crate::model::{
    Audience, ImportId, Labels, Run, RunId,
    api::{Listing, RunSummary, Stored},
};
use sqlx::types::Json;

/// A run still in JSON, so that the caller can decode it off the async threads.
#[derive(sqlx::FromRow)]
pub struct PackedRun {
    id: i64,
    pub import: ImportId,
    pub project: String,
    pub name: String,
    #[sqlx(json)]
    pub labels: Labels,
    parsed: String,
}

impl PackedRun {
    pub fn unpack(&self, audience: Audience) -> Result<Stored<Run>> {
        let mut run = Run {
            name: self.name.clone(),
            labels: self.labels.clone(),
            project: Some(self.project.clone()),
            ..serde_json::from_str(&self.parsed)?
        };
        run.fill_in_kinds();
        run.restrict_to(audience);
        Ok(Stored {
            id: self.id,
            item: run,
        })
    }
}

/// What reading some runs would take.
#[derive(Clone, Copy, sqlx::FromRow)]
pub struct Size {
    pub loops: u64,
    pub bytes: u64,
}

#[derive(sqlx::FromRow)]
pub struct Project {
    pub name: String,
    pub runs: u32,
    pub series: u32,
}

impl Store {
    pub async fn list_runs(&self, filter: &Filter) -> Result<Listing<RunSummary>> {
        let columns = "wall_time_s, profiled_time_s, loop_count, item.warnings";
        self.list(Kind::Run, columns, filter, |run: &RunSummary| run.id.0)
            .await
    }

    /// Without reading them.
    pub async fn size_of(&self, ids: &[RunId]) -> Result<Size> {
        let query = sqlx::query_as(
            "SELECT coalesce(sum(loop_count), 0) AS loops,
                    coalesce(sum(octet_length(parsed)), 0) AS bytes
             FROM json_each(?) AS asked JOIN runs ON runs.id = asked.value
             JOIN run_bodies ON run = runs.id",
        );
        Ok(query.bind(Json(ids)).fetch_one(&self.readers).await?)
    }

    /// In the order of `ids`, which are distinct.
    pub async fn runs(&self, ids: &[RunId]) -> Result<Vec<PackedRun>> {
        let query = sqlx::query_as(
            "SELECT runs.id, import, project, name, labels, parsed
             FROM json_each(?) AS asked JOIN runs ON runs.id = asked.value \
             JOIN run_bodies ON run = runs.id",
        );
        let mut found: Vec<PackedRun> = query.bind(Json(ids)).fetch_all(&self.readers).await?;
        if let Some(id) = ids.iter().find(|id| found.iter().all(|run| run.id != id.0)) {
            return Err(Kind::Run.missing(id.0));
        }
        found.sort_by_key(|run| ids.iter().position(|id| id.0 == run.id));
        Ok(found)
    }

    /// Those that exist, the oldest first. Runs that were measured in turns keep their order.
    pub async fn oldest_first(&self, ids: &[RunId]) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar(
            "WITH dated AS MATERIALIZED (
                 SELECT runs.id, coalesce(parsed ->> 'batch', runs.id) AS batch,
                     coalesce(unixepoch(parsed ->> 'measured_at'), unixepoch(imported_at)) AS date
                 FROM json_each(?) AS asked JOIN runs ON runs.id = asked.value
                 JOIN run_bodies ON run = runs.id JOIN imports ON imports.id = import)
             SELECT id FROM dated ORDER BY min(date) OVER (PARTITION BY batch), id",
        );
        Ok(query.bind(Json(ids)).fetch_all(&self.readers).await?)
    }

    /// Those of them that are not stored, or no longer.
    pub async fn gone_runs(&self, ids: &[RunId]) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar(
            "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM runs)",
        );
        Ok(query.bind(Json(ids)).fetch_all(&self.readers).await?)
    }

    pub async fn run(&self, id: RunId) -> Result<PackedRun> {
        self.runs(&[id])
            .await?
            .pop()
            .ok_or_else(|| Kind::Run.missing(id.0))
    }

    pub async fn projects(&self) -> Result<Vec<Project>> {
        let query = sqlx::query_as(
            "SELECT value AS name, sum(count * (kind = 'runs')) AS runs, \
                 sum(count * (kind = 'series')) AS series
             FROM label_counts WHERE kind IN ('runs', 'series') AND scope = '' AND key = '' \
             GROUP BY value ORDER BY value",
        );
        Ok(query.fetch_all(&self.readers).await?)
    }
}
