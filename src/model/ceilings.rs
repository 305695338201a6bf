//! What a machine can do at best with so many threads: the roofs of a cache-aware roofline.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Ceilings {
    /// Each figure is that of all these threads together.
    pub threads: u32,
    pub clock_ghz: Option<f64>,
    /// Of multiply-adds on the widest vectors, in double precision.
    pub peak_gflops: Option<f64>,
    /// The caches from the smallest up, and then the memory.
    #[serde(default)]
    pub bandwidths: Vec<Bandwidth>,
}

/// In GB/s of the bytes that instructions name, as a loop's are counted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Bandwidth {
    /// `L1`, `L2` and so on, or a memory kind.
    pub level: String,
    /// How much the threads can keep in this cache together. `null` for the memory.
    pub capacity_bytes: Option<u64>,
    pub read: f64,
    /// Reading two arrays and writing a third.
    pub triad: Option<f64>,
    /// Writing where it has just read.
    pub update: Option<f64>,
}
