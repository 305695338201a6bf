//! Launchers whose ranks are no children of theirs, and so are neither sampled nor bound.

use crate::{measure::files, model::base_name};
use std::{collections::BTreeSet, env, ffi::OsString};

/// Each has a daemon start the program.
const REMOTE: [&str; 10] = [
    "srun",
    "aprun",
    "jsrun",
    "lrun",
    "ibrun",
    "blaunch",
    "pbsdsh",
    "pbs_tmrsh",
    "qrsh",
    "docker",
];
const HOST_OPTIONS: [&str; 8] = [
    "H",
    "host",
    "hosts",
    "hostfile",
    "machinefile",
    "machine",
    "f",
    "rankfile",
];

pub fn is_remote_launcher(program: &str) -> bool {
    REMOTE.contains(&base_name(program))
}

fn is_mpirun(program: &str) -> bool {
    let name = base_name(program).split('.').next().unwrap_or_default();
    ["mpirun", "mpiexec", "orterun", "prterun"].contains(&name)
}

/// If this command is sure to run its program out of our sight: why, and the line that works.
pub fn reason_to_refuse(command: &[OsString], options: &str) -> Option<String> {
    let words = Vec::from_iter(
        command
            .iter()
            .map(|word| word.to_string_lossy().into_owned()),
    );
    let launcher = words.first()?;
    let name = base_name(launcher);
    let why = if is_remote_launcher(launcher) {
        format!("{name} has a daemon start the program")
    } else if is_mpirun(launcher) && is_hydra(launcher) && uses_slurm(&words) {
        format!("inside a Slurm job, this {name} has Slurm start the ranks")
    } else if is_mpirun(launcher) && spans_nodes(&words) {
        format!("{name} starts ranks on other nodes")
    } else {
        return None;
    };
    // The launcher's options may have values, so the program is the first word that can be run.
    let is_program = |word: &String| !word.starts_with('-') && which::which(word).is_ok();
    let program = words.iter().skip(1).position(is_program).map(|at| at + 1);
    let (launch, program) = words.split_at(program.unwrap_or(words.len().max(2) - 1));
    Some(format!(
        "{why}, where looplens cannot see it. Put looplens after the launcher, so that each rank \
         has a profiler:\n  {} looplens profile{options} --output profile/ -- {}",
        launch.join(" "),
        program.join(" ")
    ))
}

/// MPICH's and Intel's.
fn is_hydra(launcher: &str) -> bool {
    let path = which::which(launcher)
        .ok()
        .and_then(|it| it.canonicalize().ok());
    path.is_some_and(|path| {
        let is_script = files::text(&path).starts_with("#!");
        path.ends_with("mpiexec.hydra")
            || is_script && path.with_file_name("mpiexec.hydra").exists()
    })
}

fn uses_slurm(words: &[String]) -> bool {
    let option = words
        .windows(2)
        .find(|pair| ["-launcher", "-bootstrap"].contains(&&*pair[0]));
    let variables = ["HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP"];
    let chosen = option.map(|pair| pair[1].clone());
    let chosen = chosen.or_else(|| variables.iter().find_map(|name| env::var(name).ok()));
    env::var_os("SLURM_JOB_ID").is_some() && chosen.is_none_or(|launcher| launcher == "slurm")
}

/// By the job's allocation. With hosts of its own choice, only the run will tell.
fn spans_nodes(words: &[String]) -> bool {
    let names_hosts = |word: &String| {
        let name = word.strip_prefix('-').map(|it| it.trim_start_matches('-'));
        name.is_some_and(|name| HOST_OPTIONS.contains(&name.split('=').next().unwrap_or(name)))
    };
    let count = |name| env::var(name).ok()?.parse::<usize>().ok();
    let listed = env::var("PBS_NODEFILE")
        .map(files::text)
        .unwrap_or_default();
    let nodes = count("SLURM_JOB_NUM_NODES").unwrap_or(BTreeSet::from_iter(listed.lines()).len());
    let names_count = words
        .iter()
        .any(|word| ["-n", "-np", "--np", "-c"].contains(&word.as_str()));
    nodes > 1 && !names_count && !words.iter().any(names_hosts)
}
