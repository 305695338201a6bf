//! Measuring on this machine: building kernels, placing memory, timing, sampling and finding loops.

mod watch;

pub use watch::{Progress, Stopped, Watch};
