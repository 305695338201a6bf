//! An agent on a login node, which stands for a Slurm partition and submits each job to it.

pub mod batch_job;
mod commands;
mod submission;

use super::{Agent, TICK, log_end, spool::Spool, working::PATIENCE};
use crate::{
    client::ClientError,
    data_folder::host_name,
    measure::node::{Config, SlurmConfig},
    model::{
        JobId,
        job::{Assignment, Orders, Outcome, Report, Welcome},
        node::{Inventory, NoteKind},
    },
};
use anyhow::{Context, bail};
use batch_job::Findings;
use sha2::{Digest, Sha256};
use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use submission::Submission;

const JOBS_AT_ONCE: usize = 4;
/// Frequent polling overloads Slurm. Results and progress come through files, and need none.
const POLL_S: u64 = 30;
/// The first look after a submission, which finds why the job is pending.
const FIRST_POLL: Duration = Duration::from_secs(3);
const ROUND: Duration = Duration::from_secs(2);
/// From then on the dashboard shows a node whose hardware is still unknown, and why.
const SHORT_WAIT: Duration = Duration::from_secs(60);

pub struct Partition {
    config: Config,
    slurm: SlurmConfig,
    program: PathBuf,
    /// Shared with the compute nodes.
    folder: PathBuf,
}

/// The jobs that an agent has in Slurm.
struct HeldJobs<'a> {
    partition: &'a Partition,
    jobs: Vec<Submission>,
    next_poll: Instant,
}

impl Partition {
    pub fn new(config: Config, slurm: SlurmConfig, state_folder: &Path) -> anyhow::Result<Self> {
        slurm
            .time_limit
            .as_deref()
            .map(commands::minutes)
            .transpose()?;
        // sbatch takes any start of a long option that no other shares.
        let names_cluster = |option: &String| {
            let name = option.split('=').next().unwrap_or_default();
            option.starts_with("-M") || name.len() > 3 && "--clusters".starts_with(name)
        };
        if slurm.options.iter().any(names_cluster) || std::env::var_os("SBATCH_CLUSTERS").is_some()
        {
            bail!(
                "[slurm] options or SBATCH_CLUSTERS name a cluster, which squeue and scancel would \
                 miss; set SLURM_CLUSTERS for the agent instead"
            );
        }
        for program in ["sbatch", "squeue", "scancel"] {
            which::which(program).ok().with_context(|| {
                format!("the configuration has [slurm], but there is no {program}")
            })?;
        }
        let program = slurm
            .program
            .clone()
            .map_or_else(std::env::current_exe, Ok)?;
        let folder = slurm
            .folder
            .clone()
            .unwrap_or_else(|| state_folder.join("slurm"));
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self {
            config,
            slurm,
            program,
            folder,
        })
    }

    /// A stop leaves the jobs in Slurm, for the next start to take up.
    pub(super) fn serve(&self, agent: &Agent) -> anyhow::Result<()> {
        let known = self.inventory_file(agent)?;
        let Some(inventory) = self.discover(agent, &known)? else {
            return Ok(());
        };
        let (welcome, spool) = agent.register(&inventory)?;
        let prefix = format!("looplens-{}-", spool.agent_id);
        let served = self.serve_as(agent, &welcome, &spool, &prefix, inventory);
        // Without its token, no cancel could ever reach them.
        if served
            .as_ref()
            .is_err_and(|it| it.downcast_ref().is_some_and(ClientError::is_shut_out))
        {
            for job in self.submissions(&prefix)? {
                commands::cancel(&job.name)?;
                job.remove();
            }
        }
        served
    }

    /// `prefix` begins the names of its jobs.
    fn serve_as(
        &self,
        agent: &Agent,
        welcome: &Welcome,
        spool: &Spool,
        prefix: &str,
        mut inventory: Inventory,
    ) -> anyhow::Result<()> {
        let known = self.inventory_file(agent)?;
        let mut held = HeldJobs::new(self, self.submissions(prefix)?);
        while !agent.switch.is_stopping() {
            let began = Instant::now();
            held.poll_if_due();
            if let Some(seen) = held
                .tend(agent, welcome, spool)?
                .filter(|seen| *seen != inventory)
            {
                batch_job::write(&self.folder, &known, &seen)?;
                agent.announce(&seen)?;
                inventory = seen;
            }
            let has_room =
                held.jobs.len() < self.slurm.jobs_at_once.map_or(JOBS_AT_ONCE, usize::from);
            if has_room && let Some(assignment) = agent.claim(welcome, spool, held.ids())? {
                let id = assignment.id;
                let attempt = assignment.attempt;
                let folder = self.folder.join(format!("{prefix}{id}.{attempt}"));
                match Submission::create(self, folder, Some(assignment)) {
                    Ok(job) => held.add(job),
                    Err(error) => {
                        let why = format!("cannot write the job for Slurm: {error:#}");
                        let report = Report {
                            server: welcome.server.clone(),
                            attempt,
                            outcome: Outcome::Failed(why),
                        };
                        agent.send_result(id, &report)?;
                    }
                }
            } else if !held.jobs.is_empty() {
                std::thread::sleep(held.round().saturating_sub(began.elapsed()));
            }
        }
        Ok(())
    }

    /// Those that an earlier start of the agent left behind.
    fn submissions(&self, prefix: &str) -> anyhow::Result<Vec<Submission>> {
        let entries = fs::read_dir(&self.folder)?.flatten();
        let own = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        Ok(own
            .filter_map(|entry| Submission::open(entry.path()))
            .collect())
    }

    /// Named so that a change of the configuration or of looplens has the hardware discovered
    /// again.
    fn inventory_file(&self, agent: &Agent) -> anyhow::Result<String> {
        let key = serde_json::to_vec(&(
            &self.config,
            &agent.name,
            host_name(),
            env!("CARGO_PKG_VERSION"),
        ))?;
        Ok(format!(
            "node-{}.json",
            hex::encode(&Sha256::digest(key)[..8])
        ))
    }

    /// What a compute node last reported, or else what a short job finds. `None` if the agent is
    /// stopped meanwhile.
    fn discover(&self, agent: &Agent, known: &str) -> anyhow::Result<Option<Inventory>> {
        if let found @ Some(_) = batch_job::read(&self.folder, known) {
            return Ok(found);
        }
        let prefix = format!("looplens-{}-", known.trim_end_matches(".json"));
        let job = match self.submissions(&prefix)?.pop() {
            Some(taken_up) => taken_up,
            None => {
                // A fresh name each time, since Slurm still lists a job that has just failed.
                let name = format!("{prefix}{}", rand::random::<u16>());
                Submission::create(self, self.folder.join(name), None)?
            }
        };
        let mut held = HeldJobs::new(self, Vec::new());
        held.add(job);
        tracing::info!("a short job is discovering the partition's hardware");
        let mut next_word = Instant::now() + SHORT_WAIT;
        while !agent.switch.is_stopping() {
            held.poll_if_due();
            if let Some(Findings { inventory, outcome }) = held.jobs[0].findings() {
                held.jobs.remove(0).remove();
                if let Outcome::Failed(why) = outcome {
                    bail!("cannot discover the partition's hardware: {why}");
                }
                batch_job::write(&self.folder, known, &inventory)?;
                return Ok(inventory);
            }
            if Instant::now() >= next_word {
                let note = format!(
                    "A job is to discover its hardware. {}",
                    held.jobs[0].waiting().unwrap_or("It is running".into())
                );
                tracing::info!("{note}");
                let mut unknown = Inventory::default();
                unknown.note(NoteKind::Other, note);
                agent.announce(&unknown)?;
                next_word = Instant::now() + SHORT_WAIT / 2;
            }
            std::thread::sleep(5 * TICK);
        }
        Ok(None)
    }
}

impl<'a> HeldJobs<'a> {
    fn new(partition: &'a Partition, jobs: Vec<Submission>) -> Self {
        Self {
            partition,
            jobs,
            next_poll: Instant::now(),
        }
    }

    fn add(&mut self, job: Submission) {
        let soon = Instant::now() + FIRST_POLL.min(self.poll_period());
        self.next_poll = if self.jobs.is_empty() {
            soon
        } else {
            self.next_poll.min(soon)
        };
        self.jobs.push(job);
    }

    fn ids(&self) -> Vec<JobId> {
        self.jobs
            .iter()
            .filter_map(|job| Some(job.assignment.as_ref()?.id))
            .collect()
    }

    fn poll_period(&self) -> Duration {
        Duration::from_secs(
            self.partition
                .slurm
                .poll_s
                .map_or(POLL_S, u64::from)
                .min(3600),
        )
    }

    /// The time between two heartbeats.
    fn round(&self) -> Duration {
        let leases = self
            .jobs
            .iter()
            .filter_map(|job| Some(Duration::from_secs(job.assignment.as_ref()?.lease_s.into())));
        leases
            .map(|lease| lease / 3)
            .fold(ROUND.min(self.poll_period()), Duration::min)
    }

    fn poll_if_due(&mut self) {
        if self.jobs.is_empty() || Instant::now() < self.next_poll {
            return;
        }
        let names = Vec::from_iter(self.jobs.iter().map(|job| job.name.as_str()));
        let mut listed = commands::list(&names);
        for job in &mut self.jobs {
            match &mut listed {
                Ok(listed) => job.observe(listed.remove(&job.name), self.partition),
                Err(error) => job.trouble = Some(format!("{error:#}")),
            }
        }
        self.next_poll = Instant::now() + self.poll_period();
    }

    /// Tells the server of each job, hands in those that have ended, and cancels those that it no
    /// longer wants. Gives the hardware that one of them saw.
    fn tend(
        &mut self,
        agent: &Agent,
        welcome: &Welcome,
        spool: &Spool,
    ) -> anyhow::Result<Option<Inventory>> {
        let mut seen = None;
        for mut job in std::mem::take(&mut self.jobs) {
            let Some(Assignment { id, attempt, .. }) = job.assignment else {
                continue;
            };
            let findings = job.findings();
            let mut beat = job.heartbeat(attempt);
            if findings.is_some() {
                // Stops the server's clock, which ran on if this agent was away.
                beat.waiting = Some("its result is being handed in".into());
            }
            let proceed = match agent.client.post_briefly::<Orders>(
                &format!("/jobs/{id}/heartbeat"),
                &beat,
                PATIENCE,
            ) {
                Err(ClientError::Refused { status: 404, .. }) => false,
                orders => orders?.proceed,
            };
            job.lines_sent += beat.log.len();
            if let Some(Findings { inventory, outcome }) = findings {
                log_end(id, &outcome);
                spool.keep(
                    id,
                    &Report {
                        server: welcome.server.clone(),
                        attempt,
                        outcome,
                    },
                )?;
                job.remove();
                agent.deliver(spool)?;
                seen = inventory.or(seen);
            } else if !proceed
                && commands::cancel(&job.name)
                    .inspect_err(|error| tracing::warn!("scancel: {error:#}"))
                    .is_ok()
            {
                tracing::info!("job {id}: cancelled");
                job.remove();
            } else {
                self.jobs.push(job);
            }
        }
        Ok(seen)
    }
}
