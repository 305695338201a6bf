//! How a measurement reports its progress, and learns that it should stop.

pub use crate::model::job::Progress;

pub trait Watch: Sync {
    fn progress(&self, progress: Progress);
    /// A line for the job's log.
    fn log(&self, line: &str);
    /// Asked several times a second, also while a child runs. Once true, the child's process group is killed.
    fn should_stop(&self) -> bool;
}

/// The error of a measurement that was told to stop.
#[derive(Debug, thiserror::Error)]
#[error("the measurement was stopped")]
pub struct Stopped;
