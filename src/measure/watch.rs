//! How a measurement reports its progress, and learns that it should stop.

pub use crate::model::job::Progress;
use anyhow::Context;
use rand::seq::SliceRandom;
use std::cell::{Cell, RefCell};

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
    failures: RefCell<Vec<String>>,
}

impl<'a> Steps<'a> {
    pub fn new(watch: &'a dyn Watch, total: usize) -> Self {
        Self {
            watch,
            done: Cell::new(0),
            total: total as u32,
            failures: RefCell::default(),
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

    /// Notes a failure, after which the rest of the plan goes on. Only being stopped is an error.
    pub fn survive<T>(&self, result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
        match result {
            Err(error) if !error.is::<Stopped>() => {
                self.failures.borrow_mut().push(format!("{error:#}"));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// The first failure in full, and the first line of each other.
    pub fn failure(&self) -> Option<String> {
        let failures = self.failures.borrow();
        let (first, others) = failures.split_first()?;
        let others = others.iter().filter_map(|it| it.lines().next());
        Some(others.fold(first.clone(), |all, line| {
            format!("{all}\nAlso failed: {line}")
        }))
    }

    /// Each round takes every configuration once, in a new order, so that drift favours none.
    /// One that fails drops out, and has no results. `summary` gives a few words on a result, for the log.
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
            for index in order.clone() {
                let what = format!(
                    "{}, repeat {round} of {repeats}",
                    name(&configurations[index])
                );
                let result = self.take(&format!("timing {what}"), || trial(&configurations[index]));
                if let Some(result) = self.survive(result)? {
                    self.watch.log(&format!("{what}: {}", summary(&result)));
                    results[index].push(result);
                } else {
                    self.watch.log(&format!("{what}: failed, and is left out"));
                    results[index].clear();
                    order.retain(|other| *other != index);
                }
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
