//! A node's agent: it pulls jobs over outbound HTTP, measures, and sends the results.

mod spool;
mod working;

use crate::{
    client::{Client, ClientError},
    measure::{self, node::Node},
    model::job::{Assignment, CLAIM_WAIT_S, Claim, Outcome, Registration, Report, Welcome},
};
use anyhow::Context;
use spool::Spool;
use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(15);
const CLAIM_PATIENCE: Duration = Duration::from_secs(3 * CLAIM_WAIT_S);
/// How long a stop waits for the job to be handed back.
const PARTING: Duration = Duration::from_secs(5);
pub const TICK: Duration = Duration::from_millis(100);

pub struct Agent {
    pub client: Client,
    pub node: Node,
    pub name: Option<String>,
    /// Where results wait until the server has them.
    pub state_folder: PathBuf,
    pub switch: Arc<Switch>,
}

/// Stops an agent from another thread.
#[derive(Default)]
pub struct Switch {
    stopping: AtomicBool,
    busy: AtomicBool,
}

impl Switch {
    fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    /// Returns once no job is held. An idle agent may still be waiting on the server, which does no harm.
    pub fn stop(&self) {
        self.stopping.store(true, SeqCst);
        let start = Instant::now();
        while self.busy.load(SeqCst) && start.elapsed() < PARTING {
            std::thread::sleep(TICK);
        }
    }
}

pub fn registration(node: &Node, name: Option<String>) -> Registration {
    let host = rustix::system::uname().nodename().to_string_lossy().split('.').next().unwrap_or_default().to_owned();
    Registration { name, host, version: env!("CARGO_PKG_VERSION").into(), inventory: node.inventory.clone() }
}

impl Agent {
    /// Ends when told to stop, or when the server refuses this agent for good.
    pub fn run(&self) -> anyhow::Result<()> {
        let mut pause = FIRST_RETRY;
        while !self.switch.is_stopping() {
            let start = Instant::now();
            let Err(error) = self.serve() else { break };
            if !error.downcast_ref().is_some_and(ClientError::may_pass) {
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

    fn serve(&self) -> anyhow::Result<()> {
        let registration = registration(&self.node, self.name.clone());
        let welcome: Welcome = self.client.post("/nodes", &registration)?;
        let spool = Spool::open(&self.state_folder, &welcome, &registration.host)?;
        tracing::info!("registered as {} with {}", welcome.name, self.client.link("/"));
        let claim = Claim {
            server: welcome.server.clone(),
            agent: spool.agent_id.clone(),
            holding: Vec::new(),
            no_wait: false,
        };
        // What is spooled goes first: a claim would tell the server that its job was lost.
        self.deliver(&spool)?;
        while !self.switch.is_stopping() {
            let start = Instant::now();
            match self.client.post_briefly::<Option<Assignment>>(
                &format!("/nodes/{}/claim", welcome.name),
                &claim,
                CLAIM_PATIENCE,
            )? {
                Some(assignment) => {
                    self.switch.busy.store(true, SeqCst);
                    let done = self.work(&assignment, &welcome, &spool);
                    self.switch.busy.store(false, SeqCst);
                    done?;
                }
                // A server that is stopping answers at once.
                None => std::thread::sleep(TICK.saturating_sub(start.elapsed())),
            }
        }
        Ok(())
    }

    fn work(&self, assignment: &Assignment, welcome: &Welcome, spool: &Spool) -> anyhow::Result<()> {
        tracing::info!("job {}: started", assignment.id);
        let outcome = working::supervise(&self.client, &self.switch, assignment, |watch| {
            // The server has checked the plan, but the node trusts only its own inventory.
            let plan = assignment.plan.settle(&self.node.inventory).map_err(anyhow::Error::msg)?;
            measure::run(&plan, &self.node, watch)
        });
        match &outcome {
            Outcome::Done(_) => tracing::info!("job {}: done", assignment.id),
            Outcome::Failed(error) => tracing::warn!("job {}: {error}", assignment.id),
            Outcome::Released => tracing::info!("job {}: stopped", assignment.id),
        }
        let report = Report { server: welcome.server.clone(), attempt: assignment.attempt, outcome };
        if let Err(error) = spool.keep(assignment.id, &report) {
            tracing::warn!("{error:#}; sending the result without a copy");
            return Ok(self.client.post(&format!("/jobs/{}/result", assignment.id), &report)?);
        }
        self.deliver(spool)
    }

    fn deliver(&self, spool: &Spool) -> anyhow::Result<()> {
        for (id, report) in spool.results()? {
            match self.client.post::<()>(&format!("/jobs/{id}/result"), &report) {
                Ok(()) => (),
                // The job is gone, or the result can never be accepted.
                Err(ClientError::Refused { status: 400 | 404 | 413 | 422, detail }) => {
                    let outcome = Outcome::Failed(format!("the node's result was refused: {detail}"));
                    self.client.post::<()>(&format!("/jobs/{id}/result"), &Report { outcome, ..report }).ok();
                    tracing::warn!("job {id}: {detail}; its result stays in {}", spool.set_aside(id)?.display());
                    continue;
                }
                Err(other) => return Err(other).with_context(|| format!("job {id}: its result is kept for later")),
            }
            spool.remove(id)?;
        }
        Ok(())
    }
}
