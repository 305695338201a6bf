//! Jobs of several ranks, started by real launchers.
#![cfg(target_arch = "x86_64")]

mod files;
mod mpirun;
mod srun;

use crate::support::{Finish, Scratch, items, looplens, program, repository};
use serde_json::Value;
use std::{env, path::Path, process::Command};

const OPEN_MPI: &str = "openmpi";
const MPICH: &str = "mpich";
/// Tests run as root, on few cores, and have no network to use.
const OPEN_MPI_SETTINGS: [(&str, &str); 5] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_mpi_yield_when_idle", "0"),
];

/// A folder that holds `uneven`, built with one MPI library.
struct Project(Scratch);

impl Project {
    fn new(mpi: &str) -> Option<Self> {
        program(&format!("mpirun.{mpi}"))?;
        let scratch = Scratch::new();
        Command::new(program(&format!("mpicc.{mpi}"))?)
            .args(["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-o"])
            .arg(scratch.path("uneven"))
            .arg(repository("tests/fixtures/ranks/uneven.c"))
            .succeeds();
        Some(Self(scratch))
    }

    /// A bash line in the folder, with looplens on its path.
    fn shell(&self, line: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_looplens")).parent().unwrap();
        let mut command = Command::new("bash");
        command
            .current_dir(self.0.path(""))
            .env(
                "PATH",
                format!("{}:{}", ours.display(), env::var("PATH").unwrap()),
            )
            .env("XDG_CONFIG_HOME", "/nonexistent")
            .envs(OPEN_MPI_SETTINGS)
            .args(["-ec", line]);
        command
    }

    fn runs(&self, path: &str) -> Vec<Value> {
        runs_at(&self.0.path(path))
    }

    #[track_caller]
    fn only_run(&self, path: &str) -> Value {
        let [run] = self.runs(path).try_into().unwrap();
        run
    }

    fn findings(&self, paths: &str) -> Value {
        self.shell(&format!("looplens compare --format json {paths}"))
            .json()["findings"]
            .take()
    }
}

fn runs_at(path: &Path) -> Vec<Value> {
    items(&looplens().arg("inspect").arg(path).json()["runs"]).clone()
}

#[track_caller]
fn work(run: &Value) -> &Value {
    let found = items(&run["loops"])
        .iter()
        .find(|it| it["function"] == "work");
    found.unwrap_or_else(|| panic!("no loop of work: {run}"))
}

#[track_caller]
fn assert_mentions(said: impl ToString, parts: &[&str]) {
    let said = said.to_string();
    assert!(
        parts.iter().all(|part| said.contains(part)),
        "{parts:?} in {said}"
    );
}

#[track_caller]
fn text_of<'a>(findings: &'a Value, kind: &str) -> &'a str {
    let found = items(findings).iter().find(|it| it["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind}: {findings:#}"))["text"]
        .as_str()
        .unwrap()
}

/// Of `uneven 100 400` on two ranks.
#[track_caller]
fn assert_four_to_one(run: &Value) {
    assert_eq!(run["labels"]["ranks"], "2", "{run}");
    let spread = &work(run)["by_rank"];
    let [least, mean, most] =
        ["least_s", "mean_s", "most_s"].map(|it| spread[it].as_f64().unwrap());
    assert!((2.0..8.0).contains(&(most / least)), "{spread}");
    assert!((mean - least.midpoint(most)).abs() < 1e-4, "{spread}");
    assert_eq!(spread["slowest"][0]["rank"], 1);
}

#[track_caller]
fn assert_flops(run: &Value, expected: f64) {
    let flops = work(run)["flops"].as_f64();
    assert!(
        flops.is_some_and(|it| (it / expected - 1.0).abs() < 1e-3),
        "{flops:?}: {}",
        run["warnings"]
    );
}
