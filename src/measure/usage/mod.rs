//! A program's user, system and waiting time, its page faults and its memory. It needs no sampling.

mod snapshot;
mod split;
mod summary;

pub use summary::{fill, warning};

use super::child::{self, Accounts};
use crate::model::usage::Usage;
use snapshot::{CpuTime, Snapshot};
use split::WallSplit;
use std::time::{Duration, Instant};

/// Looks are this far apart, since the times that they find come in steps of 10 ms.
const SHORTEST_PAUSE: Duration = Duration::from_millis(190);
/// A look reads two files for each thread, and takes a CPU from the program while it does.
const PAUSE_A_THREAD: Duration = Duration::from_millis(20);
/// The kernel counts resident pages only roughly.
const MEMORY_MARGIN: f64 = 1.2;

/// Follows one execution.
pub struct UsageMeter {
    process: u32,
    began: Instant,
    next_look: Instant,
    split: WallSplit,
    /// A peak up to this size may be that of looplens, from before the child's `exec`.
    own_bytes: u64,
    seen_peak_bytes: Option<u64>,
}

impl UsageMeter {
    /// For a child that has just been started.
    pub fn new(process: u32, began: Instant) -> Self {
        let own_bytes = snapshot::peak_bytes(std::process::id()).unwrap_or(u64::MAX);
        Self {
            process,
            began,
            next_look: began,
            split: WallSplit::default(),
            own_bytes: (own_bytes as f64 * MEMORY_MARGIN) as u64,
            seen_peak_bytes: None,
        }
    }

    /// To be called several times a second.
    pub fn look(&mut self) {
        let now = Instant::now();
        if now < self.next_look {
            return;
        }
        let processes = child::with_descendants(self.process);
        let snapshot = Snapshot::of(&processes);
        self.split.add(&snapshot, (now - self.began).as_secs_f64());
        if self.seen_peak_bytes <= Some(self.own_bytes) {
            let peaks = processes.into_iter().filter_map(snapshot::peak_bytes);
            self.seen_peak_bytes = self.seen_peak_bytes.max(peaks.max());
        }
        self.next_look = now + SHORTEST_PAUSE.max(PAUSE_A_THREAD * snapshot.threads.len() as u32);
    }

    pub fn finish(self, accounts: Accounts, ended: Instant) -> Usage {
        let elapsed_s = (ended - self.began).as_secs_f64();
        let total = CpuTime {
            user_s: accounts.user_s,
            system_s: accounts.system_s,
        };
        let busy = self.split.finish(total, elapsed_s);
        let charged_peak = Some(accounts.most_resident_bytes).filter(|it| *it > self.own_bytes);
        Usage {
            user_time_s: Some(busy.user_s),
            system_time_s: Some(busy.system_s),
            waiting_time_s: Some((elapsed_s - busy.both_s()).max(0.0)),
            user_cpu_s: Some(total.user_s),
            system_cpu_s: Some(total.system_s),
            page_faults: Some(accounts.minor_faults + accounts.major_faults),
            major_page_faults: Some(accounts.major_faults),
            peak_memory_bytes: charged_peak.max(self.seen_peak_bytes),
        }
    }
}
