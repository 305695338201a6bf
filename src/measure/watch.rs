//! How a measurement reports its progress, and learns that it should stop.

pub use crate::model::job::Progress;
use anyhow::Context;
use rand::seq::SliceRandom;
use std::cell::Cell;

pub trait Watch: Sync {
    fn progress(&self, progress: Progress);
    /// A line for the job's log.
    fn log(&self, line: &str);
    /// Asked several times a second, also while a child runs. Once true, the child's process group
    /// is killed.
    fn should_stop(&self) -> bool;
}

/// The error of a measurement that was told to stop.
#[derive(Debug, thiserror::Error)]
#[error("the measurement was stopped")]
pub struct Stopped;

/// Counts the steps of a plan as they are taken.
pub struct Steps<'a> {
    pub watch: &'a dyn Watch,
    done: Cell<u32>,
    total: u32,
}

impl<'a> Steps<'a> {
    pub fn new(watch: &'a dyn Watch, total: usize) -> Self {
        Self {
            watch,
            done: Cell::new(0),
            total: total as u32,
        }
    }

    pub fn show(&self, step: &str) {
        self.watch.progress(Progress {
            done: self.done.get(),
            total: self.total,
            step: step.to_owned(),
            tuning: None,
        });
    }

    /// Each round takes every configuration once, in a new order, so that drift favours none.
    /// `summary` gives a few words on a result, for the log.
    pub fn in_turns<C, T>(
        &self,
        configurations: &[C],
        repeats: u32,
        name: fn(&C) -> &str,
        trial: impl Fn(&C) -> anyhow::Result<T>,
        summary: fn(&T) -> String,
    ) -> anyhow::Result<Vec<Vec<T>>> {
        let mut results: Vec<Vec<T>> = configurations.iter().map(|_| Vec::new()).collect();
        let mut order: Vec<usize> = (0..configurations.len()).collect();
        for round in 1..=repeats {
            order.shuffle(&mut rand::rng());
            for &index in &order {
                let what = format!(
                    "{}, repeat {round} of {repeats}",
                    name(&configurations[index])
                );
                let result =
                    self.take(&format!("timing {what}"), || trial(&configurations[index]))?;
                self.watch.log(&format!("{what}: {}", summary(&result)));
                results[index].push(result);
            }
        }
        Ok(results)
    }

    pub fn take<T>(
        &self,
        step: &str,
        work: impl FnOnce() -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.show(step);
        anyhow::ensure!(!self.watch.should_stop(), Stopped);
        let result = work().with_context(|| step.to_owned())?;
        self.done.update(|done| done + 1);
        Ok(result)
    }
}
