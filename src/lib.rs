//! looplens is a program, and this library is its inside: nothing here is an API.

mod agent;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod binary;
#[doc(hidden)]
pub mod cli;
mod client;
mod data_folder;
mod folder_lock;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod measure;
#[doc(hidden)]
pub mod model;
mod remarks;
#[cfg(feature = "server")]
mod report;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod web;
