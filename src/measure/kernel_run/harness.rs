//! One repeat in a fresh process. kernels/harness/main.c is the other side.

use super::{Bench, Configuration};
use crate::binary::Recording;
use crate::measure::{
    memory::{self, Placement},
    pinning::Pinning,
    sampling::{self, Unavailable},
};
use serde::Deserialize;
use std::{process::Command, time::Duration};

const WINDOW: Duration = Duration::from_millis(300);
const SAMPLING_PERIOD: Duration = Duration::from_millis(1);

pub struct Trial {
    pub report: Report,
    pub placement: Placement,
    pub recording: Result<Recording, Unavailable>,
}

/// Printed only once the result has passed its check.
#[derive(Debug, Clone, Deserialize)]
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
    /// The format and habits that a tuned kernel found fastest. Empty for any other.
    pub choice: String,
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
        let Configuration {
            compiler,
            program,
            memory,
            ..
        } = configuration;
        let free_bytes = memory::free_bytes(memory).unwrap_or(u64::MAX);
        let mut command = compiler.run(program);
        command
            .args(&self.input.arguments)
            .arg(free_bytes.to_string())
            .arg(WINDOW.as_secs_f64().to_string());
        // What a flag makes a program write, such as a profile, stays in the build folder.
        command.current_dir(self.build_folder.path("."));
        let pinning = Pinning {
            node: self.node,
            threads: self.threads,
            memory,
        };
        let spawn = |command: &mut Command| sampling::spawn_timed(command, SAMPLING_PERIOD);
        let finished = pinning.run(&mut command, spawn, self.steps.watch)?;
        Ok(Trial {
            report: finished.report,
            placement: finished.placement,
            recording: finished.extra.map(|recorder| recorder.finish()),
        })
    }
}
