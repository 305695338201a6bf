//! A workload whose run line puts `$PROFILE` before its program, so that each rank has a profiler.

use super::working_copy::SAMPLING_PERIOD;
use crate::{
    import,
    measure::{build_folder::plain_folder, node::quoted},
    model::{Document, WarningKind, node::MemoryKind},
};
use anyhow::{Context, bail, ensure};
use std::{
    env, fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

pub const CURE: &str = "Put $PROFILE between the launcher and the program, as in \
    `srun -n $RANKS $PROFILE ./app`.";
const SCRIPT: &str = "profile";
const CONFIG: &str = "node.toml";
const PROFILES: &str = "ranks/";

/// For one launch. The ranks' nodes must see its folder.
pub struct RankProfiles(TempDir);

impl RankProfiles {
    pub fn prepare(scratch: &Path, memory: &MemoryKind, is_counted: bool) -> anyhow::Result<Self> {
        let folder = plain_folder(scratch, "looplens-ranks-")?;
        let path = |name| quoted(folder.path().join(name));
        let config = format!("[memory]\n{:?} = {:?}\n", memory.name, memory.numa_nodes);
        fs::write(folder.path().join(CONFIG), config)?;
        let text = format!(
            "#!/bin/sh\nexec {} profile --rate {:.0} --config {} --memory {} --output {}{} -- \"$@\"\n",
            quoted(env::current_exe()?),
            SAMPLING_PERIOD.as_secs_f64().recip(),
            path(CONFIG),
            quoted(&memory.name),
            path(PROFILES),
            if is_counted { " --count" } else { "" },
        );
        let mut options = fs::File::options();
        options.write(true).create_new(true).mode(0o700);
        options
            .open(folder.path().join(SCRIPT))?
            .write_all(text.as_bytes())?;
        Ok(Self(folder))
    }

    /// What `$PROFILE` stands for.
    pub fn prefix(&self) -> PathBuf {
        self.0.path().join(SCRIPT)
    }

    /// One whole run, or the reason why there is none.
    pub fn collect(self) -> anyhow::Result<Document> {
        let folder = self.0.path().join(PROFILES);
        ensure!(folder.exists(), "no rank left a profile. {CURE}");
        let read = import::read_path(&folder).and_then(import::read);
        let document = read.context("cannot join its ranks' profiles")?.document;
        let [run] = &document.runs[..] else {
            bail!(
                "its run line used $PROFILE for {} launches; use it for one",
                document.runs.len()
            );
        };
        let mut warnings = run.warnings.iter().zip(&run.warning_kinds);
        if let Some((text, _)) = warnings.find(|(_, kind)| **kind == WarningKind::Incomplete) {
            bail!("{text}");
        }
        Ok(document)
    }
}
