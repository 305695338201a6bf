//! The few threads that comparisons share.

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use std::sync::LazyLock;

const MOST_THREADS: usize = 4;

static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(new_pool);
static POOL_FOR_LARGE_WORK: LazyLock<Option<ThreadPool>> = LazyLock::new(new_pool);

/// `None` where the system allows no more threads.
fn new_pool() -> Option<ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MOST_THREADS))
        .build()
        .ok()
}

/// On threads of its own, so that small comparisons never queue behind it.
pub fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL_FOR_LARGE_WORK {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// On the shared threads, unless it is apart. Work in several parallel steps is best put here as a
/// whole, so that the threads do not fall asleep between them.
pub fn shared<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) if !is_in_a_pool() => pool.install(work),
        _ => work(),
    }
}

fn is_in_a_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// The results are in order.
pub fn each<T: Send>(count: usize, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    shared(|| match is_in_a_pool() {
        true => (0..count).into_par_iter().map(work).collect(),
        false => (0..count).map(work).collect(),
    })
}

pub fn both<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    shared(|| match is_in_a_pool() {
        true => rayon::join(a, b),
        false => (a(), b()),
    })
}

/// polars would start a thread for every core, which a login node forbids,
/// and is told otherwise only by its environment.
///
/// # Safety
/// No other thread may exist yet.
pub unsafe fn bound_polars() {
    const VARIABLE: &str = "POLARS_MAX_THREADS";
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: there is no other thread.
        // The variable goes again, so that no measured program inherits it.
        unsafe {
            std::env::set_var(VARIABLE, "2");
            polars_config::config();
            std::env::remove_var(VARIABLE);
        }
    }
}
