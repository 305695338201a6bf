//! Measuring on this machine: building kernels, placing memory, timing, sampling and finding loops.

mod files;
pub mod memory;
pub mod node;
mod watch;

pub use watch::{Progress, Stopped, Watch};
