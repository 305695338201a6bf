//! A run with the loops of a few files only, for views over many runs.

use super::{
    Function, Loop, Run, api::Stored, base_name, function_names::FunctionSet, totals::LoopTotals,
};
use std::collections::BTreeSet;

/// The file of loops that are known by their function alone.
pub const NO_FILE: &str = "";

/// What the loops that are left out would tell is in `totals` and `functions`.
#[derive(Debug, Clone)]
pub struct Excerpt {
    pub run: Stored<Run>,
    pub totals: LoopTotals,
    pub functions: FunctionSet,
}

/// The base name that a loop is filed under. `None` for one that nothing could pair with.
pub fn file_of(asm: &Loop) -> Option<&str> {
    match asm.head() {
        Some((path, _)) => Some(base_name(path)),
        None => asm.function.as_ref().map(|_| NO_FILE),
    }
}

impl Run {
    /// All that a verdict on the whole run reads, apart from its name, labels and totals.
    pub fn without_loops(&self) -> Self {
        // The modules tell which word of the command is the program.
        let modules: BTreeSet<&String> = self
            .functions
            .iter()
            .filter_map(|it| it.module.as_ref())
            .collect();
        let modules = modules.into_iter().filter(|_| !self.command.is_empty());
        let in_module = |module: &String| Function {
            module: Some(module.clone()),
            ..Function::default()
        };
        Self {
            wall_time_s: self.wall_time_s,
            profiled_time_s: self.profiled_time_s,
            profiled_time_error_s: self.profiled_time_error_s,
            time_resolution_s: self.time_resolution_s,
            samples_s: self.samples_s.clone(),
            sample_period_s: self.sample_period_s,
            job: self.job,
            batch: self.batch.clone(),
            measured_at: self.measured_at.clone(),
            command: self.command.clone(),
            ending: Some(self.known_ending()),
            functions: modules.map(in_module).collect(),
            ..Self::default()
        }
    }
}
