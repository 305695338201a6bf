//! The server's part in keeping jobs moving.

use super::{App, access, error::Result};
use crate::model::job::{Job, NewJob, Registration};
use std::time::Duration;

const SWEEPS_A_LEASE: u32 = 10;

impl App {
    pub(super) async fn launch(&self, new: NewJob) -> Result<Job> {
        let job = self.store.add_job(new).await?;
        self.wake_agents();
        Ok(job)
    }

    pub(super) fn wake_agents(&self) {
        self.queue.send_modify(|_| ());
    }

    /// Registers the server's own machine, and returns a token for its agent that dies with
    /// this process.
    pub async fn admit_local_node(
        &self,
        name: &str,
        registration: &Registration,
    ) -> anyhow::Result<String> {
        let token = access::new_secret();
        self.store
            .register_node(name, registration, &access::hash(&token))
            .await?;
        self.local_node
            .get_or_init(|| (access::hash(&token), name.to_owned()));
        Ok(token)
    }

    pub(super) async fn expire_jobs_forever(self) {
        let lease_s = self.settings.lease_s;
        if let Err(error) = self.store.renew_all_leases(lease_s).await {
            tracing::error!("cannot renew the leases of running jobs: {error}");
        }
        loop {
            tokio::time::sleep(Duration::from_secs(lease_s.into()) / SWEEPS_A_LEASE).await;
            match self.store.expire_jobs(lease_s).await {
                Ok(true) => self.wake_agents(),
                Ok(false) => (),
                Err(error) => tracing::error!("cannot look for lost jobs: {error}"),
            }
        }
    }
}
