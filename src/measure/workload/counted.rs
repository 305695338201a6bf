//! The counting run of a workload's configuration.

use super::{Configuration, working_copy::ResultsFolder};
use crate::{
    binary::Counts,
    measure::{
        Stopped, Watch,
        counting::{self, Rerun},
        memory,
        program::Execution,
        watch::Steps,
    },
};
use std::process::Command;

struct RunLine<'a> {
    configuration: &'a Configuration<'a>,
    watch: &'a dyn Watch,
    results: Option<ResultsFolder>,
}

impl Configuration<'_> {
    /// A counting run that fails is no error, but one that is cancelled is.
    pub(super) fn count(
        &self,
        timed: &[Execution],
        steps: &Steps,
    ) -> anyhow::Result<Option<Counts>> {
        if !self.copy.recipe.config.is_counted() {
            return Ok(None);
        }
        let mut line = RunLine {
            configuration: self,
            watch: steps.watch,
            results: None,
        };
        steps.take(&format!("counting {}", self.name), || {
            let counts = counting::count(timed, &mut line);
            anyhow::ensure!(!steps.watch.should_stop(), Stopped);
            Ok(counts)
        })
    }
}

impl Rerun for RunLine<'_> {
    fn command(&mut self) -> anyhow::Result<Command> {
        let copy = self.configuration.copy;
        let results = self.results.insert(copy.results_folder()?);
        let mut command = copy.run_line(results, &tempfile::tempfile()?)?;
        memory::bind(&mut command, self.configuration.memory)?;
        Ok(command)
    }

    fn reason_to_stop(&mut self, _threads: &[i32]) -> Option<String> {
        self.watch.should_stop().then(|| "was stopped".into())
    }
}
