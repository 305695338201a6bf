//! sbatch, squeue and scancel. Jobs are known by their names, which are chosen before Slurm gives
//! an id.

use crate::measure::{
    child::{NoAnswer, command, probe},
    node::SlurmConfig,
};
use crate::model::plan::Plan;
use anyhow::Context;
use std::{collections::HashMap, env, path::Path, process::Command};

/// For Slurm to start the job and for the job to end itself.
const SPARE_MINUTES: u32 = 2;
/// In every other state a job may yet run, or still does.
const ENDED: [&str; 9] = [
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
];
/// sbatch's words for the refusals that time will mend. Its exit status does not tell them apart.
const TEMPORARY_REFUSALS: [&str; 8] = [
    "Unable to contact",
    "connection failure",
    "standby mode",
    "timed out",
    "temporarily",
    "Zero Bytes were transmitted",
    "SubmitJob",
    "inactive or drain",
];

#[derive(Debug, Clone)]
pub struct Listed {
    pub id: String,
    pub state: String,
    pub reason: String,
}

impl Listed {
    pub fn has_ended(&self) -> bool {
        ENDED.contains(&self.state.as_str())
    }
}

/// Without the user's own filters, which would hide jobs.
fn of_own_jobs(program: &str) -> Command {
    let mut command = command(program);
    let is_filter = |name: &std::ffi::OsString| {
        ["SQUEUE_", "SCANCEL_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    };
    for name in env::vars_os().map(|(name, _)| name).filter(is_filter) {
        command.env_remove(name);
    }
    command.arg(format!("--user={}", rustix::process::getuid().as_raw()));
    command
}

/// One call for all of them. Slurm forgets a job a few minutes after its end.
pub fn list(names: &[&str]) -> anyhow::Result<HashMap<String, Listed>> {
    let mut squeue = of_own_jobs("squeue");
    squeue.args([
        "--noheader",
        "--all",
        "--states=all",
        "--sort=i",
        "--format=%j|%i|%T|%r",
    ]);
    let printed = probe(squeue.arg(format!("--name={}", names.join(","))))?;
    let mut jobs = HashMap::new();
    for line in String::from_utf8_lossy(&printed).lines() {
        let fields = Vec::from_iter(line.splitn(4, '|').map(|field| field.trim().to_owned()));
        if let Ok([name, id, state, reason]) = <[String; 4]>::try_from(fields) {
            jobs.insert(name, Listed { id, state, reason });
        }
    }
    Ok(jobs)
}

pub fn cancel(name: &str) -> anyhow::Result<()> {
    probe(of_own_jobs("scancel").arg(format!("--name={name}"))).map(drop)
}

/// For `submit`.
pub fn sbatch(
    config: &SlurmConfig,
    name: &str,
    script: &Path,
    output: &str,
    time_limit_s: u32,
    plan: &Plan,
) -> anyhow::Result<Command> {
    let asked = time_limit_s.div_ceil(60) + SPARE_MINUTES;
    let minutes = config
        .time_limit
        .as_deref()
        .map(minutes)
        .transpose()?
        .map_or(asked, |most| asked.min(most));
    let mut sbatch = command("sbatch");
    sbatch
        .args(["--exclusive", "--requeue"])
        .arg(format!("--nodes={}", plan.nodes.unwrap_or(1)))
        .args(plan.ranks.map(|ranks| format!("--ntasks={ranks}")))
        .arg(format!("--time={minutes}"));
    // --exclusive grants the CPUs, but only the usual share of the memory.
    let names_memory = |option: &String| {
        option
            .split('=')
            .next()
            .is_some_and(|name| name == "--mem" || name.starts_with("--mem-per"))
    };
    let variables = [
        "SBATCH_MEM_PER_NODE",
        "SBATCH_MEM_PER_CPU",
        "SBATCH_MEM_PER_GPU",
    ];
    if !config.options.iter().any(names_memory)
        && variables.iter().all(|it| env::var_os(it).is_none())
    {
        sbatch.arg("--mem=0");
    }
    for (option, value) in [
        ("partition", &config.partition),
        ("account", &config.account),
        ("constraint", &config.constraint),
    ] {
        sbatch.args(value.iter().map(|value| format!("--{option}={value}")));
    }
    sbatch.args(&config.options).args([
        "--parsable",
        "--open-mode=append",
        "--job-name",
        name,
        "--output",
        output,
    ]);
    sbatch
        .current_dir(script.parent().context("a script has a folder")?)
        .arg(script);
    Ok(sbatch)
}

/// Gives the job's id. With a full queue, that takes minutes.
pub fn submit(mut sbatch: Command) -> anyhow::Result<String> {
    let printed = probe(&mut sbatch)?;
    let printed = String::from_utf8_lossy(&printed);
    // A site's wrapper may print before it, and a federation adds `;cluster`.
    let id = printed
        .lines()
        .filter_map(|line| line.trim().split(';').next())
        .rfind(|id| id.parse::<u64>().is_ok());
    id.map(str::to_owned)
        .with_context(|| format!("sbatch gave no job id: {printed}"))
}

pub fn is_temporary(refusal: &anyhow::Error) -> bool {
    let said = format!("{refusal:#}");
    refusal.is::<NoAnswer>() || TEMPORARY_REFUSALS.iter().any(|words| said.contains(words))
}

/// Reads a time as `sbatch --time` does.
pub fn minutes(time: &str) -> anyhow::Result<u32> {
    let numbers = |text: &str| {
        text.split(':')
            .map(|part| part.parse::<u16>().ok().map(u32::from))
            .collect::<Option<Vec<_>>>()
    };
    let (days, rest) = time.split_once('-').map_or((None, time), |(days, rest)| {
        (Some(days.parse::<u16>()), rest)
    });
    let minutes = match (days.transpose(), numbers(rest).as_deref()) {
        (Ok(None), Some([minutes])) => Some(*minutes),
        (Ok(None), Some([minutes, seconds])) => Some(minutes + seconds.div_ceil(60)),
        (Ok(days), Some(parts)) if parts.len() <= 3 => {
            let part = |index: usize| parts.get(index).copied().unwrap_or(0);
            Some(
                (u32::from(days.unwrap_or(0)) * 24 + part(0)) * 60 + part(1) + part(2).div_ceil(60),
            )
        }
        _ => None,
    };
    minutes
        .filter(|minutes| *minutes > 0)
        .with_context(|| format!("[slurm] time_limit is {time:?}; write it as 30, 2:00:00 or 1-12"))
}

#[cfg(test)]
mod tests {
    use super::minutes;

    #[test]
    fn each_of_slurms_ways_to_write_a_time_is_read() {
        let read = ["30", "1:30", "2:00:00", "1-12", "1-0:30", "1-0:0:1"]
            .map(|time| minutes(time).unwrap());
        assert_eq!(read, [30, 2, 120, 2160, 1470, 1441]);
        assert!(
            ["", "0", "2h", "1:2:3:4", "-1"]
                .into_iter()
                .all(|time| minutes(time).is_err())
        );
    }
}
