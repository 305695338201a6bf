//! Measuring on this machine: building kernels, placing memory, timing, sampling and finding loops.

pub mod attribute;
pub mod binary;
mod files;
pub mod memory;
pub mod node;
pub mod sampling;
mod watch;

pub use watch::{Progress, Stopped, Watch};
