//! Sees where the pages of any program lie while it runs, since it may change the policy that it
//! inherited.

use super::{Binding, Placement, Stray};
use crate::measure::child::with_descendants;
use std::time::{Duration, Instant};

pub struct PlacementMonitor {
    binding: Binding,
    began: Instant,
    next: Duration,
    seen: Result<Placement, Stray>,
}

impl PlacementMonitor {
    pub fn new(binding: Binding) -> Self {
        Self {
            seen: Ok(binding.unverified()),
            binding,
            began: Instant::now(),
            next: Duration::ZERO,
        }
    }

    /// Ever more seldom, because each look walks the page tables.
    pub fn look(&mut self, pid: u32) {
        if self.began.elapsed() < self.next {
            return;
        }
        for process in with_descendants(pid) {
            let Ok(seen) = &mut self.seen else { break };
            match self.binding.verify(process) {
                Ok(placement) => seen.bytes.extend(placement.bytes),
                // Any other error means that the process has just ended.
                Err(error) => {
                    if let Ok(stray) = error.downcast::<Stray>() {
                        self.seen = Err(stray);
                    }
                }
            }
        }
        self.next = self.began.elapsed() * 2;
    }

    pub fn placement(self) -> Result<Placement, Stray> {
        self.seen
    }
}
