//! Measuring on this machine: building kernels, placing memory, timing, sampling and finding loops.

pub mod attribute;
pub mod binary;
pub mod child;
mod files;
mod kernel_run;
mod matrix_market;
pub mod memory;
pub mod node;
pub mod sampling;
mod watch;

pub use kernel_run::run;
pub use watch::{Progress, Stopped, Watch};
