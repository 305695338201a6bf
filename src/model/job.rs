//! Nodes and jobs, and the messages between the server and an agent.

use super::{Document, JobId, RunId, SeriesId, node::Inventory, plan::Plan, tuning::Tuning};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

pub const DEFAULT_TIME_LIMIT_S: u32 = 3600;
pub const MAX_TIME_LIMIT_S: u32 = 7 * 24 * 3600;
/// A job fails when it has lost its agent this often: it may be what kills the node.
pub const MAX_ATTEMPTS: u32 = 3;
/// How long the server holds a claim open while it has no job to give.
pub const CLAIM_WAIT_S: u64 = 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct NewJob {
    pub node: String,
    /// Where its runs and series go.
    pub project: Option<String>,
    /// How long it may run, not counting any wait; an hour by default, or more for a longer
    /// search.
    pub time_limit_s: Option<u32>,
    pub origin: Option<Origin>,
    #[serde(flatten)]
    pub plan: Plan,
    /// Refused, since a misspelt field would otherwise measure the default in silence.
    #[serde(flatten, skip_serializing)]
    #[cfg_attr(feature = "server", schema(ignore, value_type = Object))]
    pub unknown: BTreeMap<String, serde::de::IgnoredAny>,
}

/// The row of a comparison that a job measures again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Origin {
    pub runs: Vec<RunId>,
    pub baseline: RunId,
    /// The row's key.
    pub row: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "server",
    derive(utoipa::ToSchema, sqlx::Type),
    sqlx(rename_all = "snake_case")
)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Progress {
    pub done: u32,
    pub total: u32,
    /// What is under way, such as "building spmv with gcc".
    pub step: String,
    /// The trials of a search so far, as an agent sends them. A job has them as its own `tuning`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Box<Tuning>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct Job {
    pub id: JobId,
    pub state: JobState,
    pub node: String,
    pub project: String,
    /// With every default filled in.
    #[cfg_attr(feature = "server", sqlx(json))]
    pub plan: Plan,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub origin: Option<Origin>,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub runs: Vec<RunId>,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub series: Vec<SeriesId>,
    /// Its runs, by the kernel or workload that they measure.
    #[cfg_attr(feature = "server", sqlx(json))]
    pub subjects: Vec<Subject>,
    pub error: Option<String>,
    /// Why it is not being measured yet.
    pub waiting: Option<String>,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub progress: Progress,
    /// Of a search for flags: its result, or its trials so far. Lists of jobs leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", sqlx(skip))]
    pub tuning: Option<Tuning>,
    /// The id that Slurm gave it, on a node that is a partition.
    pub slurm_job: Option<String>,
    /// How often an agent has taken it.
    pub attempt: u32,
    pub time_limit_s: u32,
    pub created_at: String,
    pub finished_at: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Subject {
    pub name: String,
    pub runs: Vec<RunId>,
}

impl Job {
    /// What is worth comparing among its runs: a title and `1,2,3` for each subject.
    pub fn comparisons(&self) -> Vec<(String, String)> {
        let ids = |runs: &[RunId]| {
            runs.iter()
                .map(RunId::to_string)
                .collect::<Vec<_>>()
                .join(",")
        };
        self.subjects
            .iter()
            .map(|subject| (subject.name.clone(), ids(&subject.runs)))
            .collect()
    }

    /// The query of the page that draws its series.
    pub fn charts(&self) -> Option<String> {
        let ids = Vec::from_iter(self.series.iter().map(SeriesId::to_string)).join(",");
        (!ids.is_empty()).then(|| {
            format!(
                "series={ids}{}",
                if self.plan.calibrate.is_empty() {
                    ""
                } else {
                    "&log_x=true"
                }
            )
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct NodeSummary {
    pub name: String,
    /// Its agent has been heard from within the last minute.
    pub online: bool,
    pub last_seen: String,
    /// The agent's version.
    pub version: String,
    #[serde(flatten)]
    #[cfg_attr(feature = "server", sqlx(json))]
    pub inventory: Inventory,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Registration {
    /// By default the name that the token is bound to, or else `host`.
    pub name: Option<String>,
    pub host: String,
    pub version: String,
    pub inventory: Inventory,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Welcome {
    pub name: String,
    /// Tells this data folder from another at the same address, whose job ids would mean other
    /// jobs.
    pub server: String,
    /// The server's own. The first release sent none.
    #[serde(default)]
    pub version: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Claim {
    /// The `server` of the agent's registration.
    pub server: String,
    /// Stays the same when the agent restarts, so that its lost job need not wait for the lease to
    /// end.
    pub agent: String,
    /// The jobs that the agent is still working on.
    #[serde(default)]
    pub holding: Vec<JobId>,
    /// Answer at once, even without a job.
    #[serde(default)]
    pub no_wait: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct Assignment {
    pub id: JobId,
    pub attempt: u32,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub plan: Plan,
    pub time_limit_s: u32,
    /// The job is given up for lost after this long without a heartbeat.
    pub lease_s: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Heartbeat {
    pub attempt: u32,
    pub progress: Progress,
    /// Why the measurement has not begun. The time limit does not run meanwhile.
    pub waiting: Option<String>,
    pub slurm_job: Option<String>,
    /// The number of the first line of `log`, so that sending it twice does no harm.
    pub log_from: u32,
    pub log: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Orders {
    /// False once the job is cancelled, out of time, or in other hands.
    pub proceed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Report {
    pub server: String,
    pub attempt: u32,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done(Document),
    Failed(String),
    /// It has failed, after some of its configurations were measured in full.
    PartlyDone {
        finished: Document,
        error: String,
    },
    /// The agent is stopping, and hands the job back.
    Released,
}

pub fn out_of_time(limit_s: u32) -> String {
    format!("the job passed its time limit of {limit_s} s")
}

/// `None` if they are the same.
pub fn version_mismatch(agent: &str, server: &str) -> Option<String> {
    let server = if server.is_empty() {
        "an older one"
    } else {
        server
    };
    (agent != server).then(|| {
        format!(
            "The agent is looplens {agent}, and the server {server}. They work together, but a job \
             can use only what both know; install one version on both."
        )
    })
}
