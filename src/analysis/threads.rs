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

/// The results are in order.
pub fn each<T: Send>(count: usize, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    match &*POOL {
        _ if rayon::current_thread_index().is_some() => {
            (0..count).into_par_iter().map(work).collect()
        }
        Some(pool) => pool.install(|| (0..count).into_par_iter().map(work).collect()),
        None => (0..count).map(work).collect(),
    }
}

pub fn both<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    match &*POOL {
        _ if rayon::current_thread_index().is_some() => rayon::join(a, b),
        Some(pool) => pool.join(a, b),
        None => (a(), b()),
    }
}

/// No reader need wait for thousands of loops to be freed.
pub fn drop_later(spent: impl Send + 'static) {
    // Large work keeps its slot until its memory is free again.
    if let (Some(pool), None) = (&*POOL, rayon::current_thread_index()) {
        pool.spawn(move || drop(spent));
    }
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
