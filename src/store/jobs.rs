//! Jobs as their users see them: adding, reading and cancelling.

use super::{Result, Store, StoreError};
use crate::model::{
    DEFAULT_PROJECT, JobId, RunId,
    api::Listing,
    check,
    figures::{counted, listed},
    job::{DEFAULT_TIME_LIMIT_S, Job, JobState, MAX_TIME_LIMIT_S, NewJob},
    tuning::{MAX_BUDGET_S, Tuning},
};
use sqlx::types::Json;

macro_rules! select_jobs {
    ($rest:literal) => {
        concat!(
            "SELECT id, slurm_job, node, project, plan, origin, error, attempt, \
                time_limit_s, created_at, finished_at,
                json_remove(progress, '$.tuning') AS progress,
                -- To its user, a job that an agent holds is still queued while it waits in Slurm.
                iif(state = 'running' AND waiting IS NOT NULL, 'queued', state) AS state,
                iif(state = 'running', waiting, NULL) AS waiting,
                (SELECT json_group_array(id ORDER BY position) FROM runs \
                    WHERE runs.import = jobs.import) AS runs,
                (SELECT json_group_array(id ORDER BY position) FROM series \
                    WHERE series.import = jobs.import) AS series,
                (SELECT json_group_array(json_object('name', subject, 'runs', json(ids)) \
                    ORDER BY first) FROM (
                    SELECT coalesce(labels ->> 'workload', labels ->> 'kernel', 'its runs') \
                        AS subject,
                           json_group_array(id ORDER BY position) AS ids, min(position) AS first
                    FROM runs WHERE runs.import = jobs.import GROUP BY subject)) AS subjects
             FROM jobs ",
            $rest
        )
    };
}

pub(super) fn missing(id: JobId) -> StoreError {
    StoreError::NotFound(format!("job {id}"))
}

impl Store {
    /// Refuses what the node has said that it cannot do.
    pub async fn add_job(&self, new: NewJob) -> Result<Job> {
        if !new.unknown.is_empty() {
            return Err(StoreError::Invalid(format!(
                "a job has no field {}",
                listed(new.unknown.keys())
            )));
        }
        let project = new
            .project
            .as_deref()
            .filter(|project| !project.is_empty())
            .unwrap_or(DEFAULT_PROJECT);
        check::name("project", project)?;
        let budget_s = new.plan.tune_budget_s.unwrap_or(0).min(MAX_BUDGET_S);
        // The last step of a search may take longer than it expects.
        let usual_limit_s = DEFAULT_TIME_LIMIT_S.max(budget_s + budget_s / 4);
        let time_limit_s = new.time_limit_s.unwrap_or(usual_limit_s);
        if time_limit_s < budget_s {
            let why = "the time limit is shorter than the budget of the search";
            return Err(StoreError::Invalid(why.into()));
        }
        if !(1..=MAX_TIME_LIMIT_S).contains(&time_limit_s) {
            return Err(StoreError::Invalid(format!(
                "the time limit must lie between 1 and {MAX_TIME_LIMIT_S} s"
            )));
        }
        let plan = new
            .plan
            .settle(&self.node(&new.node).await?.inventory)
            .map_err(StoreError::Invalid)?;
        let mut transaction = self.write().await?;
        let insert = sqlx::query_scalar(
            "INSERT INTO jobs (node, project, plan, origin, time_limit_s) VALUES (?, ?, ?, ?, ?) \
             RETURNING id",
        );
        let insert = insert
            .bind(&new.node)
            .bind(project)
            .bind(Json(plan))
            .bind(Json(&new.origin))
            .bind(time_limit_s);
        let id = insert.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        self.job(id).await
    }

    pub async fn job(&self, id: JobId) -> Result<Job> {
        let found = sqlx::query_as(select_jobs!("WHERE id = ?"))
            .bind(id)
            .fetch_optional(&self.readers)
            .await?;
        let mut job: Job = found.ok_or_else(|| missing(id))?;
        if job.plan.tune_budget_s.is_some() {
            job.tuning = self.tuning_of_job(id).await?;
        }
        self.with_reason_to_wait(job).await
    }

    /// That of its result, or else the last that its agent sent, which outlives a cancel.
    async fn tuning_of_job(&self, id: JobId) -> Result<Option<Tuning>> {
        let query = sqlx::query_scalar(
            "SELECT coalesce((SELECT tuning FROM imports WHERE id = jobs.import), \
                 progress -> 'tuning') FROM jobs WHERE id = ?",
        );
        let found: Option<Json<Tuning>> = query.bind(id).fetch_one(&self.readers).await?;
        Ok(found.map(|Json(tuning)| tuning))
    }

    /// The job that made a run.
    /// The run's own `job` field could have come in a file from another server.
    pub async fn job_of_run(&self, run: RunId) -> Result<Option<Job>> {
        let query = sqlx::query_as(select_jobs!(
            "WHERE import = (SELECT import FROM runs WHERE id = ?)"
        ));
        Ok(query.bind(run).fetch_optional(&self.readers).await?)
    }

    /// The jobs that were started from this row of a comparison with any of these runs.
    pub async fn jobs_of_row(&self, runs: &[RunId], key: &str) -> Result<Vec<Job>> {
        let query = sqlx::query_as(select_jobs!(
            "WHERE origin ->> 'row' = ? AND EXISTS (SELECT 1 FROM json_each(origin, '$.runs') \
                 WHERE value IN (SELECT value FROM json_each(?)))
             ORDER BY id DESC LIMIT 50"
        ));
        Ok(query
            .bind(key)
            .bind(Json(runs))
            .fetch_all(&self.readers)
            .await?)
    }

    pub async fn list_jobs(
        &self,
        node: Option<&str>,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Listing<Job>> {
        let query = sqlx::query_as(select_jobs!(
            "WHERE id < ?1 AND (?2 IS NULL OR node = ?2) ORDER BY id DESC LIMIT ?3"
        ));
        let found: Vec<Job> = query
            .bind(before.unwrap_or(i64::MAX))
            .bind(node)
            .bind(limit + 1)
            .fetch_all(&self.readers)
            .await?;
        let has_more = found.len() > limit as usize;
        let mut items = Vec::new();
        for job in found.into_iter().take(limit as usize) {
            items.push(self.with_reason_to_wait(job).await?);
        }
        Ok(Listing {
            next: items
                .last()
                .filter(|_| has_more)
                .map(|job| job.id.to_string()),
            items,
        })
    }

    async fn with_reason_to_wait(&self, mut job: Job) -> Result<Job> {
        if job.state != JobState::Queued || job.waiting.is_some() {
            return Ok(job);
        }
        let ahead = "SELECT count(*) FROM jobs \
            WHERE node = ?1 AND (state = 'running' OR state = 'queued' AND id < ?2)";
        let ahead: u32 = sqlx::query_scalar(ahead)
            .bind(&job.node)
            .bind(job.id)
            .fetch_one(&self.readers)
            .await?;
        job.waiting = Some(match self.node(&job.node).await {
            Ok(node) if !node.online => format!(
                "{} was last seen at {}; start its agent",
                node.name, node.last_seen
            ),
            Ok(node) if ahead > 0 => format!(
                "{} has {} before this one",
                node.name,
                counted(ahead as usize, "job")
            ),
            Ok(node) => format!("the agent of {} has not asked for it yet", node.name),
            Err(StoreError::NotFound(_)) => format!("{} is not registered any more", job.node),
            Err(other) => return Err(other),
        });
        Ok(job)
    }

    pub async fn job_log(&self, id: JobId) -> Result<String> {
        let query = sqlx::query_as(
            "SELECT attempt, line FROM job_log WHERE job = ? ORDER BY attempt, number",
        );
        let lines: Vec<(u32, String)> = query.bind(id).fetch_all(&self.readers).await?;
        let mut log = String::new();
        let mut last_attempt = 1;
        for (attempt, line) in lines {
            if attempt > last_attempt {
                log += &format!("— attempt {attempt} —\n");
                last_attempt = attempt;
            }
            log += &line;
            log.push('\n');
        }
        Ok(log)
    }

    /// A job that has ended stays as it is. The agent learns of it at its next heartbeat.
    pub async fn cancel_job(&self, id: JobId) -> Result<Job> {
        let cancel =
            "UPDATE jobs SET state = 'cancelled', finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')
            WHERE id = ? AND state IN ('queued', 'running')";
        sqlx::query(cancel).bind(id).execute(&self.writer).await?;
        self.job(id).await
    }
}
