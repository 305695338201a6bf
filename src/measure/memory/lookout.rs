//! Sees where the pages of any program lie while it runs, since it may change the policy that it inherited.

use super::{Binding, Placement, Stray};
use crate::measure::child::family;
use std::time::{Duration, Instant};

pub struct Lookout {
    binding: Binding,
    began: Instant,
    next: Duration,
    seen: Result<Placement, Stray>,
}

impl Lookout {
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
        for process in family(pid) {
            match (
                &mut self.seen,
                self.binding
                    .verify(process)
                    .map_err(|error| error.downcast::<Stray>()),
            ) {
                (Ok(seen), Ok(placement)) => seen.bytes.extend(placement.bytes),
                (Ok(_), Err(Ok(stray))) => self.seen = Err(stray),
                // The process has just ended, or a stray page is known already.
                _ => (),
            }
        }
        self.next = self.began.elapsed() * 2;
    }

    pub fn placement(self) -> Result<Placement, Stray> {
        self.seen
    }
}
