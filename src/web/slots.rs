//! Who gets the blocking threads. Comparing, rendering and parsing would stall the async ones.

use super::error::Result;
use crate::analysis::threads;
use std::sync::Arc;
use tokio::sync::{Semaphore, SemaphorePermit};

const FOR_PAGES: usize = 4;
/// Large work goes one at a time, which bounds its memory, and never takes a page's slot.
const FOR_LARGE_WORK: usize = 1;
/// Parsing holds a whole upload in memory, so few run at once.
const FOR_PARSING: usize = 2;
pub const SLOTS: usize = FOR_PAGES + FOR_LARGE_WORK + FOR_PARSING;
/// Work on more stored data than this is large: about 15,000 loops.
const LARGE_BYTES: u64 = 4 << 20;

/// The right to one blocking thread. Whoever hangs up while waiting for it has cost nothing.
pub struct Slot {
    permit: Arc<SemaphorePermit<'static>>,
    is_large: bool,
}

impl Slot {
    /// For work on this much stored data. Take it before reading that, so that waiting costs no
    /// memory.
    pub async fn to_compute(bytes: u64) -> Result<Self> {
        static PAGES: Semaphore = Semaphore::const_new(FOR_PAGES);
        static LARGE_WORK: Semaphore = Semaphore::const_new(FOR_LARGE_WORK);
        let is_large = bytes > LARGE_BYTES;
        Self::take(if is_large { &LARGE_WORK } else { &PAGES }, is_large).await
    }

    pub async fn to_parse() -> Result<Self> {
        static PARSING: Semaphore = Semaphore::const_new(FOR_PARSING);
        Self::take(&PARSING, false).await
    }

    async fn take(slots: &'static Semaphore, is_large: bool) -> Result<Self> {
        let permit = slots.acquire().await.map_err(anyhow::Error::new)?;
        Ok(Self {
            permit: Arc::new(permit),
            is_large,
        })
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // The work goes on when its caller hangs up, so it holds the slot too.
        let permit = self.permit.clone();
        let is_large = self.is_large;
        let holding_the_slot = move || {
            let _permit = permit;
            if is_large {
                threads::apart(work)
            } else {
                work()
            }
        };
        tokio::task::spawn_blocking(holding_the_slot)
            .await
            .map_err(anyhow::Error::new)?
    }
}

/// For work that is small whatever is stored.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    Slot::to_compute(0).await?.run(work).await
}
