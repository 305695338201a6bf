mod basics;
pub mod browser;
pub mod server;

pub use basics::*;
