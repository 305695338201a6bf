//! Where a run's time went outside its own loops: into the kernel, into waiting, into libraries.

use super::Loop;
use serde::{Deserialize, Serialize};

/// By the kernel's accounts. The first three are parts of the run's wall time, and add up to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Usage {
    pub user_time_s: Option<f64>,
    /// Page faults and system calls.
    pub system_time_s: Option<f64>,
    /// Asleep, or waiting for files, other processes or a CPU.
    pub waiting_time_s: Option<f64>,
    /// Of all threads and processes together.
    pub user_cpu_s: Option<f64>,
    /// Of all threads and processes together.
    pub system_cpu_s: Option<f64>,
    /// The major ones included.
    pub page_faults: Option<u64>,
    /// Those that waited for a disk.
    pub major_page_faults: Option<u64>,
    /// The most that one process held in memory.
    pub peak_memory_bytes: Option<u64>,
}

/// The time in a library below one line of the user's code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct LibraryCall {
    /// What the user's code calls, such as `memcpy`, whichever of its variants then ran.
    pub function: String,
    /// The library.
    pub module: Option<String>,
    /// The user's function. `null` for time whose caller was not found.
    pub caller: Option<String>,
    pub caller_module: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The `asm_id` of the loop in `caller_module` that holds the call.
    pub within: Option<String>,
    pub wall_time_s: Option<f64>,
    pub coverage_pct: Option<f64>,
    /// An estimate from samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_faults: Option<u64>,
}

impl LibraryCall {
    pub fn is_in(&self, asm: &Loop) -> bool {
        self.within.is_some() && self.within == asm.asm_id && self.caller_module == asm.module
    }
}
