//! The compute node's side: job file in, result file out. It needs no network.

use crate::{
    data_folder::{host_name, write_private},
    measure::{
        self, Progress, Stopped, Watch,
        node::{Config, Node},
    },
    model::{
        Document,
        job::{Assignment, Outcome, out_of_time},
        node::Inventory,
    },
};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

pub const ORDER: &str = "job.json";
pub const PROGRESS: &str = "progress.json";
pub const RESULT: &str = "result.json";
const MOST_REQUEUES: u32 = 10;
/// Slurm signals a job's processes one by one, so a child may die just before this process is told.
const SIGNAL_LAG: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub config: Config,
    /// Without one, the job only discovers the hardware.
    pub assignment: Option<Assignment>,
}

#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub inventory: Option<Inventory>,
    pub outcome: Outcome,
}

pub fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> Option<T> {
    serde_json::from_slice(&fs::read(folder.join(name)).ok()?).ok()
}

pub fn write(folder: &Path, name: &str, content: &impl Serialize) -> anyhow::Result<()> {
    write_private(folder, name, &serde_json::to_string(content)?)
}

/// Succeeds once there is a result, whatever it says. A signal leaves none, since Slurm may run the
/// job again.
pub fn run(folder: &Path) -> anyhow::Result<()> {
    if folder.join(RESULT).exists() {
        return Ok(());
    }
    let Order { config, assignment } = read(folder, ORDER)
        .with_context(|| format!("cannot read the job in {}", folder.display()))?;
    let restarts: u32 = std::env::var("SLURM_RESTART_COUNT")
        .ok()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);
    ensure!(
        restarts <= MOST_REQUEUES,
        "Slurm has requeued the job {restarts} times, so it is not tried again"
    );
    let limit_s = assignment
        .as_ref()
        .map_or(u32::MAX, |assignment| assignment.time_limit_s);
    // The other nodes must see the build, and this folder is known to be shared.
    if assignment
        .as_ref()
        .is_some_and(|it| it.plan.nodes > Some(1))
    {
        tempfile::env::override_temp_dir(folder).ok();
    }
    let watch = FileWatch {
        folder,
        is_signalled: Arc::default(),
        deadline: Instant::now() + Duration::from_secs(limit_s.into()),
    };
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, watch.is_signalled.clone())?;
    }
    watch.log(&format!(
        "{} on {}",
        if restarts > 0 {
            "requeued; started again"
        } else {
            "started"
        },
        host_name()
    ));
    watch.progress(Progress {
        step: "discovering the node".into(),
        ..Progress::default()
    });
    let mut inventory = None;
    measure::scratch::remove_abandoned();
    let measured = Node::with(config).and_then(|node| {
        inventory = Some(node.inventory.clone());
        let Some(assignment) = assignment else {
            return Ok(Document::default());
        };
        // The nodes of a partition may differ.
        measure::run(
            &assignment
                .plan
                .settle(&node.inventory)
                .map_err(anyhow::Error::msg)?,
            &node,
            &watch,
        )
    });
    let outcome = match measured {
        Ok(document) => Outcome::Done(document),
        Err(error) => {
            let outcome = if error.is::<Stopped>() {
                Outcome::Failed(out_of_time(limit_s))
            } else {
                std::thread::sleep(SIGNAL_LAG);
                crate::agent::failure(error)
            };
            ensure!(!watch.is_signalled.load(SeqCst), "Slurm stopped the job");
            outcome
        }
    };
    write(folder, RESULT, &Findings { inventory, outcome })
}

/// Reports through files, since there may be no network.
struct FileWatch<'a> {
    folder: &'a Path,
    is_signalled: Arc<AtomicBool>,
    deadline: Instant,
}

impl Watch for FileWatch<'_> {
    fn progress(&self, progress: Progress) {
        write(self.folder, PROGRESS, &progress)
            .unwrap_or_else(|error| self.log(&format!("{error:#}")));
    }

    /// Slurm's output file is the log.
    fn log(&self, line: &str) {
        eprintln!("{line}");
    }

    fn should_stop(&self) -> bool {
        self.is_signalled.load(SeqCst) || Instant::now() >= self.deadline
    }
}
