//! One repeat in a fresh process. kernels/harness/main.c is the other side.

use super::{Bench, Configuration};
use crate::measure::{
    child::Running,
    memory::{self, Placement},
    sampling::{self, Recording, Unavailable},
};
use anyhow::{Context, ensure};
use serde::Deserialize;
use std::{
    process::{Command, Stdio},
    time::Duration,
};

const WINDOW: Duration = Duration::from_millis(300);
const SAMPLING_PERIOD: Duration = Duration::from_millis(1);
/// The harness counts and pins its threads itself. With these set, the OpenMP runtime would do so too.
const PLACEMENT_VARIABLES: [&str; 6] =
    ["OMP_PROC_BIND", "OMP_PLACES", "OMP_THREAD_LIMIT", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"];

pub struct Trial {
    pub report: Report,
    pub placement: Placement,
    pub recording: Result<Recording, Unavailable>,
}

/// Printed only once the result has passed its check.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Report {
    pub calls: u64,
    /// On CLOCK_MONOTONIC.
    pub start_ns: u64,
    pub end_ns: u64,
    /// Of one call.
    pub flops: u64,
    pub bytes: u64,
    pub matrix_bytes: u64,
    /// Of a tuned kernel's matrix, once.
    pub conversion_s: f64,
}

impl Report {
    pub fn elapsed_s(&self) -> f64 {
        self.end_ns.saturating_sub(self.start_ns) as f64 * 1e-9
    }

    pub fn call_s(&self) -> f64 {
        self.elapsed_s() / self.calls as f64
    }
}

impl Bench<'_> {
    pub(super) fn trial(&self, configuration: &Configuration) -> anyhow::Result<Trial> {
        let watch = self.steps.watch;
        let mut command = self.command(configuration)?;
        let binding = memory::bind(&mut command, configuration.memory)?;
        let (mut running, recorder) =
            Running::start(&mut command, |command| sampling::spawn(command, SAMPLING_PERIOD))?;
        let report = running.report(|line| serde_json::from_str::<Report>(line).ok(), watch)?;
        let verified = report.map(|report| (report, binding.verify(running.id())));
        running.finish(watch)?;
        let (report, placement) = verified.context("the program ended without a report")?;
        Ok(Trial { report, placement: placement?, recording: recorder.map(|recorder| recorder.finish()) })
    }

    fn command(&self, Configuration { compiler, program, memory, .. }: &Configuration) -> anyhow::Result<Command> {
        let cpus = self.node.cpus_for(self.threads, memory);
        ensure!(cpus.len() == self.threads as usize, "there are only {} CPUs for {} threads", cpus.len(), self.threads);
        let free_bytes = memory::free_bytes(memory).unwrap_or(u64::MAX);
        let mut command = compiler.run(program);
        command.args(&self.input.arguments).arg(free_bytes.to_string()).arg(WINDOW.as_secs_f64().to_string());
        command.args(cpus.iter().map(usize::to_string)).stdin(Stdio::piped()).stdout(Stdio::piped());
        // What a flag makes a program write, such as a profile, stays in the build folder.
        command.current_dir(self.workshop.path("."));
        for variable in PLACEMENT_VARIABLES {
            command.env_remove(variable);
        }
        Ok(command)
    }
}
