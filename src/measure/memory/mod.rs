//! Kinds of memory: telling them apart, binding a process to one, and seeing where its pages went.

mod binding;
mod free;
mod kinds;
mod monitor;
mod placement;
mod topology;

pub use binding::{Binding, bind, bind_this_thread, bind_under};
pub use free::{free_bytes, free_bytes_under};
pub use monitor::PlacementMonitor;
pub use placement::{Placement, Stray};
pub(super) use topology::Topology;

use crate::model::figures::listed;

/// "NUMA node 1", "NUMA nodes 2 and 3", "NUMA nodes 8-15".
fn numa_nodes(ids: &[u32]) -> String {
    let runs = ids
        .chunk_by(|one, next| next.checked_sub(*one) == Some(1))
        .flat_map(|run| match run {
            [first, _, .., last] => vec![format!("{first}-{last}")],
            _ => run.iter().map(u32::to_string).collect(),
        });
    format!(
        "NUMA node{} {}",
        if ids.len() == 1 { "" } else { "s" },
        listed(runs)
    )
}
