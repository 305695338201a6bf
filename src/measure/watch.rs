//! How a measurement reports its progress, and learns that it should stop.

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    pub done: u32,
    pub total: u32,
    /// What is under way, such as "building spmv with gcc".
    pub step: String,
}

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
