//! A node's agent: it pulls jobs over outbound HTTP, measures, and sends the results.

pub mod slurm;
mod spool;
mod working;

use crate::{
    client::{Client, ClientError},
    data_folder,
    measure::{self, node::Node},
    model::job::{
        Assignment, CLAIM_WAIT_S, Claim, Outcome, Registration, Report, Welcome, version_mismatch,
    },
    model::{JobId, node::Inventory},
};
use anyhow::Context;
use spool::Spool;
use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(15);
const CLAIM_PATIENCE: Duration = Duration::from_secs(3 * CLAIM_WAIT_S);
/// How long a stop waits for the job to be handed back.
const PARTING: Duration = Duration::from_secs(5);
const FAREWELL: Duration = Duration::from_secs(2);
pub const TICK: Duration = Duration::from_millis(100);

pub struct Agent {
    pub client: Client,
    pub executor: Executor,
    pub name: Option<String>,
    /// Where results wait until the server has them.
    pub state_folder: PathBuf,
    pub switch: Arc<Switch>,
}

/// What runs an agent's jobs.
pub enum Executor {
    Here(Box<Node>),
    Slurm(Box<slurm::Partition>),
}

/// Stops an agent from another thread.
#[derive(Default)]
pub struct Switch {
    stopping: AtomicBool,
    busy: AtomicBool,
    /// How to tell the server that the node is offline, once it has registered.
    farewell: Mutex<Option<(Client, String)>>,
}

impl Switch {
    fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    /// Returns once no job is held. An idle agent may still be waiting on the server, which does no
    /// harm.
    pub fn stop(&self) {
        self.stopping.store(true, SeqCst);
        let start = Instant::now();
        while self.busy.load(SeqCst) && start.elapsed() < PARTING {
            std::thread::sleep(TICK);
        }
        if let Some((client, path)) = self.farewell.lock().ok().and_then(|mut it| it.take()) {
            client.post_briefly::<()>(&path, &(), FAREWELL).ok();
        }
    }
}

pub fn registration(inventory: &Inventory, name: Option<String>) -> Registration {
    Registration {
        name,
        host: data_folder::host_name(),
        version: env!("CARGO_PKG_VERSION").into(),
        inventory: inventory.clone(),
    }
}

impl Agent {
    /// Ends when told to stop, or when the server refuses this agent for good.
    pub fn run(&self) -> anyhow::Result<()> {
        measure::scratch::remove_abandoned();
        let mut pause = FIRST_RETRY;
        while !self.switch.is_stopping() {
            let start = Instant::now();
            let served = match &self.executor {
                Executor::Here(node) => self.serve(node),
                Executor::Slurm(partition) => partition.serve(self),
            };
            let Err(error) = served else { break };
            if !is_temporary(&error) {
                return Err(error);
            }
            if start.elapsed() > SLOWEST_RETRY {
                pause = FIRST_RETRY;
            }
            if !self.switch.is_stopping() {
                tracing::warn!("{error:#}; trying again in {:.1} s", pause.as_secs_f64());
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(SLOWEST_RETRY);
        }
        Ok(())
    }

    /// Also gives the node's folder for this server.
    fn register(&self, inventory: &Inventory) -> anyhow::Result<(Welcome, Spool)> {
        let welcome = self.announce(inventory)?;
        // Any login node can take up a partition's jobs.
        let place = if matches!(self.executor, Executor::Slurm(_)) {
            "Slurm".into()
        } else {
            data_folder::host_name()
        };
        let spool = Spool::open(&self.state_folder, &welcome, &place)?;
        tracing::info!(
            "registered as {} with {}",
            welcome.name,
            self.client.link("/")
        );
        if let Ok(mut farewell) = self.switch.farewell.lock() {
            *farewell = Some((
                self.client.clone(),
                format!("/nodes/{}/leave", welcome.name),
            ));
        }
        if let Some(mismatch) = version_mismatch(env!("CARGO_PKG_VERSION"), &welcome.version) {
            tracing::warn!("{mismatch}");
        }
        // What is spooled goes first: a claim would tell the server that its job was lost.
        self.deliver(&spool)?;
        Ok((welcome, spool))
    }

    fn announce(&self, inventory: &Inventory) -> Result<Welcome, ClientError> {
        self.client.post_briefly(
            "/nodes",
            &registration(inventory, self.name.clone()),
            CLAIM_PATIENCE,
        )
    }

    /// With nothing else to look after, this waits a while for a job.
    fn claim(
        &self,
        welcome: &Welcome,
        spool: &Spool,
        holding: Vec<JobId>,
    ) -> anyhow::Result<Option<Assignment>> {
        let claim = Claim {
            server: welcome.server.clone(),
            agent: spool.agent_id.clone(),
            no_wait: !holding.is_empty(),
            holding,
        };
        let start = Instant::now();
        let assignment: Option<_> = self.client.post_briefly(
            &format!("/nodes/{}/claim", welcome.name),
            &claim,
            CLAIM_PATIENCE,
        )?;
        // A server that is stopping answers at once.
        if assignment.is_none() {
            std::thread::sleep(TICK.saturating_sub(start.elapsed()));
        }
        Ok(assignment)
    }

    fn serve(&self, node: &Node) -> anyhow::Result<()> {
        let (welcome, spool) = self.register(&node.inventory)?;
        while !self.switch.is_stopping() {
            if let Some(assignment) = self.claim(&welcome, &spool, Vec::new())? {
                self.switch.busy.store(true, SeqCst);
                let done = self.work(node, &assignment, &welcome, &spool);
                self.switch.busy.store(false, SeqCst);
                done?;
            }
        }
        Ok(())
    }

    fn work(
        &self,
        node: &Node,
        assignment: &Assignment,
        welcome: &Welcome,
        spool: &Spool,
    ) -> anyhow::Result<()> {
        tracing::info!("job {}: started", assignment.id);
        let outcome = working::supervise(&self.client, &self.switch, assignment, |watch| {
            // The server has checked the plan, but the node trusts only its own inventory.
            let plan = assignment
                .plan
                .settle(&node.inventory)
                .map_err(anyhow::Error::msg)?;
            measure::run(&plan, node, watch)
        });
        log_end(assignment.id, &outcome);
        let report = Report {
            server: welcome.server.clone(),
            attempt: assignment.attempt,
            outcome,
        };
        if let Err(error) = spool.keep(assignment.id, &report) {
            tracing::warn!("{error:#}; sending the result without a copy");
            return Ok(self.send_result(assignment.id, &report)?);
        }
        self.deliver(spool)
    }

    fn send_result(&self, id: JobId, report: &Report) -> Result<(), ClientError> {
        self.client.post(&format!("/jobs/{id}/result"), report)
    }

    fn deliver(&self, spool: &Spool) -> anyhow::Result<()> {
        for (id, report) in spool.results()? {
            match self.send_result(id, &report) {
                Ok(()) => (),
                // The job is gone, or the result can never be accepted.
                Err(ClientError::Refused {
                    status: 400 | 404 | 413 | 422,
                    detail,
                }) => {
                    let outcome =
                        Outcome::Failed(format!("the node's result was refused: {detail}"));
                    self.send_result(id, &Report { outcome, ..report }).ok();
                    tracing::warn!(
                        "job {id}: {detail}; its result stays in {}",
                        spool.set_aside(id)?.display()
                    );
                    continue;
                }
                Err(other) => {
                    return Err(other)
                        .with_context(|| format!("job {id}: its result is kept for later"));
                }
            }
            spool.remove(id)?;
        }
        Ok(())
    }
}

/// Whether it is worth registering again.
fn is_temporary(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(ClientError::is_temporary)
        || error
            .downcast_ref()
            .is_some_and(data_folder::is_out_of_space)
}

fn failure(error: anyhow::Error) -> Outcome {
    let text = format!("{error:#}");
    match error.downcast::<measure::PartlyMeasured>() {
        Ok(partly) => Outcome::PartlyDone {
            finished: partly.finished,
            error: text,
        },
        Err(_) => Outcome::Failed(text),
    }
}

fn log_end(id: JobId, outcome: &Outcome) {
    match outcome {
        Outcome::Done(_) => tracing::info!("job {id}: done"),
        Outcome::Failed(error) | Outcome::PartlyDone { error, .. } => {
            tracing::warn!("job {id}: {error}")
        }
        Outcome::Released => tracing::info!("job {id}: stopped"),
    }
}
