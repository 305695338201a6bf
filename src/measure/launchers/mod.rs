//! What `srun`, `mpirun` and their kin do to a program, and tell it.

mod elsewhere;
mod lookout;
pub mod pmi;
mod pmix;

pub use elsewhere::{is_remote_launcher, reason_to_refuse};
pub use lookout::{Lookout, Sighting};

use super::files;
use crate::{data_folder::host_name, model::ranks::Rank};
use std::env;

/// The variables for a rank's number and for how many there are. An MPI library's come first, since
/// its `mpirun` may have started its own daemons with `srun`.
const NUMBERING: [(&str, &str); 9] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", "PMI_SIZE"),
    ("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("ALPS_APP_PE", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];
/// Those of them that are set are the same in all ranks of one launch.
const NAMING_A_LAUNCH: [&str; 8] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_orte_precondition_transports",
    "I_MPI_HYDRA_UUID",
    "PALS_APID",
    "ALPS_APP_ID",
    "FLUX_JOB_ID",
    "SLURM_JOB_ID",
    "SLURM_RESTART_COUNT",
];
const MOST_ANCESTORS: usize = 8;

/// This process as one of a launcher's ranks.
pub fn own_rank() -> Option<Rank> {
    let variable = |name: &str| env::var(name).ok();
    let (number, of) = numbering(variable)?;
    let mut parts = Vec::from_iter(NAMING_A_LAUNCH.into_iter().filter_map(variable));
    // An mpirun's own node has no step, and its other nodes have.
    if variable("OMPI_COMM_WORLD_RANK").is_none() {
        parts.extend(hydra_port().or_else(|| variable("SLURM_STEP_ID")));
    }
    Some(Rank {
        number,
        of,
        job: parts.join(" "),
        node: node_name(),
        sampled_s: 0.0,
    })
}

pub fn node_name() -> String {
    env::var("SLURMD_NODENAME").unwrap_or_else(|_| host_name())
}

/// A rank's number, and how many there are.
fn numbering(variable: impl Fn(&str) -> Option<String>) -> Option<(u32, Option<u32>)> {
    let number = |name| variable(name)?.trim().parse::<u32>().ok();
    NUMBERING.into_iter().find_map(|(rank, size)| {
        let (own, size) = (number(rank)?, number(size));
        // A batch script has the number 0 too, and no step.
        let is_launched = rank != "SLURM_PROCID" || size.is_some();
        is_launched.then_some((own, size.filter(|size| own < *size)))
    })
}

/// MPICH's launcher names a launch in no variable, but its proxies all call one address.
fn hydra_port() -> Option<String> {
    let mut process = std::os::unix::process::parent_id();
    for _ in 0..MOST_ANCESTORS {
        let line = files::text(format!("/proc/{process}/cmdline"));
        let mut words = line
            .split('\0')
            .skip_while(|word| *word != "--control-port");
        if let Some(address) = words.nth(1) {
            return Some(address.to_owned());
        }
        let status = files::text(format!("/proc/{process}/status"));
        process = files::field(&status, "PPid")?.parse().ok()?;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::numbering;

    #[test]
    fn the_innermost_launcher_numbers_the_ranks() {
        let of = |settings: &str| {
            numbering(|name| {
                let mut pairs = settings.split(' ').filter_map(|it| it.split_once('='));
                pairs
                    .find(|(key, _)| *key == name)
                    .map(|(_, value)| value.to_owned())
            })
        };
        let step = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2";
        assert_eq!(of(step), Some((1, Some(2))));
        assert_eq!(
            of(&format!("{step} PMI_RANK=7 PMI_SIZE=8")),
            Some((7, Some(8)))
        );
        assert_eq!(of("PALS_RANKID=3"), Some((3, None)));
        assert_eq!(of("SLURM_PROCID=0 SLURM_NTASKS=4"), None);
    }
}
