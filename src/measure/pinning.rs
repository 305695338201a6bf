//! Runs one of our own C programs on chosen CPUs and one kind of memory, and sees that it stayed
//! there.

use super::{
    Watch,
    child::Running,
    memory::{self, Placement},
    node::Node,
};
use crate::model::node::MemoryKind;
use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use std::{
    io,
    process::{Child, Command, Stdio},
};

/// The programs count and pin their threads themselves. With these set, the OpenMP runtime would do
/// so too.
const PLACEMENT_VARIABLES: [&str; 6] = [
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "OMP_THREAD_LIMIT",
    "GOMP_CPU_AFFINITY",
    "KMP_AFFINITY",
    "KMP_HW_SUBSET",
];

#[derive(Clone, Copy)]
pub struct Pinning<'a> {
    pub node: &'a Node,
    pub threads: u32,
    pub memory: &'a MemoryKind,
}

pub struct Finished<Report, T> {
    pub report: Report,
    pub placement: Placement,
    /// What `spawn` gave with the child.
    pub extra: T,
}

impl Pinning<'_> {
    /// The program gets its CPUs as its last arguments, prints a line of JSON, and waits for stdin
    /// to close.
    pub fn run<Report: DeserializeOwned + Send + 'static, T>(
        self,
        command: &mut Command,
        spawn: impl FnOnce(&mut Command) -> io::Result<(Child, T)>,
        watch: &dyn Watch,
    ) -> anyhow::Result<Finished<Report, T>> {
        let cpus = self.node.cpus_for(self.threads, self.memory);
        ensure!(
            cpus.len() == self.threads as usize,
            "there are only {} CPUs for {} threads",
            cpus.len(),
            self.threads
        );
        command
            .args(cpus.iter().map(usize::to_string))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        for variable in PLACEMENT_VARIABLES {
            command.env_remove(variable);
        }
        let binding = memory::bind(command, self.memory)?;
        let (mut running, extra) = Running::start_with(command, spawn)?;
        let report = running.report(|line| serde_json::from_str(line).ok(), watch)?;
        let verified = report.map(|report| (report, binding.verify(running.id())));
        running.finish(watch)?;
        let (report, placement) = verified.context("the program ended without a report")?;
        Ok(Finished {
            report,
            placement: placement?,
            extra,
        })
    }
}
