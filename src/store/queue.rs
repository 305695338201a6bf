//! Jobs as agents see them: claims, leases and results. Every step is safe to repeat.

use super::{NewImport, Result, Store, jobs::missing, known::Known, nodes};
use crate::model::{
    JobId,
    job::{Assignment, Claim, Heartbeat, MAX_ATTEMPTS, out_of_time},
};
use sqlx::{SqliteConnection, types::Json};

const MOST_LOG_LINES: u32 = 5000;
const LONGEST_LOG_LINE: u32 = 4000;

/// A running job that is past its lease or its time limit.
#[derive(sqlx::FromRow)]
struct Overdue {
    id: JobId,
    attempt: u32,
    time_limit_s: u32,
    /// The lease ran out, because no heartbeat renewed it.
    is_silent: bool,
}

impl Store {
    /// Gives the node's oldest queued job to this agent.
    /// A job that the agent still holds is left out, since its next heartbeat takes that one back.
    pub async fn claim(
        &self,
        node: &str,
        claim: &Claim,
        lease_s: u32,
    ) -> Result<Option<Assignment>> {
        let mut db = self.write().await?;
        mark_seen(&mut db, node).await?;
        let forgotten = "SELECT id FROM jobs WHERE state = 'running' AND node = ? AND agent = ? \
            AND id NOT IN (SELECT value FROM json_each(?))";
        let forgotten = sqlx::query_scalar(forgotten)
            .bind(node)
            .bind(&claim.agent)
            .bind(Json(&claim.holding));
        for id in forgotten.fetch_all(&mut *db).await? {
            lose(&mut db, id).await?;
        }
        let take = sqlx::query_as(
            "UPDATE jobs SET state = 'running', attempt = attempt + 1, agent = ?2, \
                             lease_until = unixepoch() + ?3,
                             deadline = NULL, waiting = NULL, slurm_job = NULL, progress = ?4
             WHERE id = (SELECT min(id) FROM jobs WHERE state = 'queued' AND node = ?1 \
                 AND id NOT IN (SELECT value FROM json_each(?5)))
             RETURNING id, attempt, plan, time_limit_s, ?3 AS lease_s",
        );
        let take = take
            .bind(node)
            .bind(&claim.agent)
            .bind(lease_s)
            .bind(Json(crate::model::job::Progress::default()));
        let assignment = take
            .bind(Json(&claim.holding))
            .fetch_optional(&mut *db)
            .await?;
        db.commit().await?;
        Ok(assignment)
    }

    pub async fn has_queued_job(&self, node: &str) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM jobs WHERE state = 'queued' AND node = ?)",
        );
        Ok(query.bind(node).fetch_one(&self.readers).await?)
    }

    /// Says whether the agent should go on.
    /// One that was cut off gets its job back, unless another has taken it since.
    pub async fn heartbeat(
        &self,
        id: JobId,
        node: &str,
        beat: &Heartbeat,
        lease_s: u32,
    ) -> Result<bool> {
        let mut db = self.write().await?;
        sqlx::query("UPDATE nodes SET seen_at = unixepoch() WHERE name = ?")
            .bind(node)
            .execute(&mut *db)
            .await?;
        let renew = sqlx::query(
            "UPDATE jobs SET losses = losses - (state = 'queued'), state = 'running', \
                 lease_until = unixepoch() + ?3,
                 progress = ?4, waiting = ?5, slurm_job = coalesce(?6, slurm_job),
                 deadline = iif(?5 IS NULL, coalesce(deadline, unixepoch() + time_limit_s), NULL)
             WHERE id = ?1 AND attempt = ?2 AND state IN ('queued', 'running') \
                 AND agent IS NOT NULL",
        );
        let renew = renew
            .bind(id)
            .bind(beat.attempt)
            .bind(lease_s)
            .bind(Json(&beat.progress))
            .bind(&beat.waiting);
        let is_held = renew
            .bind(&beat.slurm_job)
            .execute(&mut *db)
            .await?
            .rows_affected()
            > 0;
        let log = "INSERT OR IGNORE INTO job_log SELECT ?1, ?2, ?3 + key, substr(value, 1, ?5) \
            FROM json_each(?4)
            WHERE ?3 + key < ?6 AND ?2 <= (SELECT attempt FROM jobs WHERE id = ?1)";
        let log = sqlx::query(log)
            .bind(id)
            .bind(beat.attempt)
            .bind(beat.log_from)
            .bind(Json(&beat.log));
        log.bind(LONGEST_LOG_LINE)
            .bind(MOST_LOG_LINES)
            .execute(&mut *db)
            .await?;
        db.commit().await?;
        Ok(is_held)
    }

    /// The first result wins, from whichever attempt, even after the job was given up for lost.
    /// With an `error`, the job has failed and keeps what it had finished.
    pub async fn finish_job(
        &self,
        id: JobId,
        result: &NewImport,
        error: Option<&str>,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let wanted = "SELECT attempt > 0 \
            AND import IS NULL AND (state IN ('queued', 'running') OR state = 'failed' AND losses >= ?) \
            FROM jobs WHERE id = ?";
        let wanted: Option<bool> = sqlx::query_scalar(wanted)
            .bind(MAX_ATTEMPTS)
            .bind(id)
            .fetch_optional(&mut *db)
            .await?;
        if wanted.ok_or_else(|| missing(id))? {
            // What a job has measured is its own, even where the figures agree with another's.
            let earlier = result.earlier(&mut db).await?;
            let import = result.insert(&mut db, earlier, &Known::new()).await?.id;
            let finish = "UPDATE jobs SET state = iif(?1 IS NULL, 'done', 'failed'), \
                error = substr(?1, 1, 20000), import = ?2, \
                finished_at = strftime('%Y-%m-%dT%H:%M:%SZ') WHERE id = ?3";
            sqlx::query(finish)
                .bind(error)
                .bind(import)
                .bind(id)
                .execute(&mut *db)
                .await?;
        }
        Ok(db.commit().await?)
    }

    pub async fn fail_job(&self, id: JobId, attempt: u32, error: &str) -> Result<()> {
        fail(&mut *self.writer.acquire().await?, id, attempt, error).await
    }

    pub async fn release_job(&self, id: JobId, attempt: u32) -> Result<()> {
        let release = sqlx::query(
            "UPDATE jobs SET state = 'queued', agent = NULL \
             WHERE id = ? AND attempt = ? AND state = 'running'",
        );
        release.bind(id).bind(attempt).execute(&self.writer).await?;
        Ok(())
    }

    /// No agent could send a heartbeat while the server was down,
    /// and Slurm may have started a job anew.
    pub async fn renew_all_leases(&self, lease_s: u32) -> Result<()> {
        let renew = "UPDATE jobs SET lease_until = unixepoch() + ?1, deadline = NULL \
            WHERE state = 'running'";
        sqlx::query(renew)
            .bind(lease_s)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Requeues jobs whose agent is silent, and fails those that an agent keeps past their time.
    /// Says whether there were any.
    pub async fn expire_jobs(&self, lease_s: u32) -> Result<bool> {
        const OVERDUE: &str =
            "SELECT id, attempt, time_limit_s, lease_until < unixepoch() AS is_silent FROM jobs
            WHERE state = 'running' AND (lease_until < unixepoch() OR deadline + ? < unixepoch())";
        let overdue = || sqlx::query_as::<_, Overdue>(OVERDUE).bind(lease_s);
        if overdue().fetch_optional(&self.readers).await?.is_none() {
            return Ok(false);
        }
        let mut db = self.write().await?;
        for job in overdue().fetch_all(&mut *db).await? {
            if job.is_silent {
                lose(&mut db, job.id).await?
            } else {
                fail(&mut db, job.id, job.attempt, &out_of_time(job.time_limit_s)).await?
            }
        }
        db.commit().await?;
        Ok(true)
    }
}

async fn mark_seen(db: &mut SqliteConnection, node: &str) -> Result<()> {
    let updated =
        sqlx::query("UPDATE nodes SET seen_at = unixepoch(), has_left = false WHERE name = ?")
            .bind(node)
            .execute(db)
            .await?;
    if updated.rows_affected() == 0 {
        Err(nodes::missing(node))
    } else {
        Ok(())
    }
}

async fn lose(db: &mut SqliteConnection, id: JobId) -> Result<()> {
    let requeue = sqlx::query_as(
        "UPDATE jobs SET state = 'queued', losses = losses + 1, deadline = NULL WHERE id = ? \
         RETURNING attempt, losses",
    );
    let (attempt, losses): (u32, u32) = requeue.bind(id).fetch_one(&mut *db).await?;
    if losses >= MAX_ATTEMPTS {
        fail(
            db,
            id,
            attempt,
            &format!("the job lost its agent {losses} times, so it is not tried again"),
        )
        .await?;
    }
    Ok(())
}

async fn fail(db: &mut SqliteConnection, id: JobId, attempt: u32, error: &str) -> Result<()> {
    let fail = "UPDATE jobs SET state = 'failed', error = substr(?, 1, 20000), \
         finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')
        WHERE id = ? AND attempt = ? AND state IN ('queued', 'running')";
    sqlx::query(fail)
        .bind(error)
        .bind(id)
        .bind(attempt)
        .execute(db)
        .await?;
    Ok(())
}
