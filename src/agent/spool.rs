//! An agent's folder, where a result waits until the server has acknowledged it.

use crate::{
    data_folder,
    folder_lock::FolderLock,
    model::{
        JobId, check,
        job::{Report, Welcome},
    },
};
use anyhow::{Context, bail};
use std::{
    fs,
    path::{Path, PathBuf},
};

const RESULT: &str = "result";

pub struct Spool {
    folder: PathBuf,
    pub agent_id: String,
    _lock: FolderLock,
}

impl Spool {
    /// Home folders are shared between machines, so the folder is named after where its jobs run.
    pub fn open(state_folder: &Path, welcome: &Welcome, place: &str) -> anyhow::Result<Self> {
        check::node_name(&welcome.name)
            .and(check::node_name(&welcome.server))
            .context("the server's answer is not valid")?;
        let folder = state_folder.join(format!("{}@{place}-{}", welcome.name, welcome.server));
        let Some(lock) = FolderLock::take(&folder, None)? else {
            bail!(
                "another agent already serves as {} on {place}, and two would spoil each \
                 other's timings",
                welcome.name
            );
        };
        let known = data_folder::read_secret(&folder.join("id"))?;
        let agent_id = known
            .clone()
            .unwrap_or_else(|| hex::encode(rand::random::<[u8; 8]>()));
        if known.is_none() {
            data_folder::write_private(&folder, "id", &agent_id)?;
        }
        Ok(Self {
            folder,
            agent_id,
            _lock: lock,
        })
    }

    fn path(&self, id: JobId, extension: &str) -> PathBuf {
        self.folder.join(format!("{id}.{extension}"))
    }

    pub fn keep(&self, id: JobId, report: &Report) -> anyhow::Result<()> {
        data_folder::write_private(
            &self.folder,
            &format!("{id}.{RESULT}"),
            &serde_json::to_string(report)?,
        )
    }

    pub fn results(&self) -> anyhow::Result<Vec<(JobId, Report)>> {
        let mut results = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            let id = path
                .file_stem()
                .and_then(|stem| stem.to_str()?.parse().ok());
            let Some(id) = id.filter(|_| {
                path.extension()
                    .is_some_and(|extension| extension == RESULT)
            }) else {
                continue;
            };
            match serde_json::from_slice(&fs::read(&path)?) {
                Ok(report) => results.push((id, report)),
                Err(error) => {
                    tracing::warn!("{} cannot be read: {error}", self.set_aside(id)?.display())
                }
            }
        }
        Ok(results)
    }

    pub fn remove(&self, id: JobId) -> anyhow::Result<()> {
        Ok(fs::remove_file(self.path(id, RESULT))?)
    }

    /// Keeps a result for its owner, and stops sending it.
    pub fn set_aside(&self, id: JobId) -> anyhow::Result<PathBuf> {
        let aside = self.path(id, "refused");
        fs::rename(self.path(id, RESULT), &aside)?;
        Ok(aside)
    }
}
