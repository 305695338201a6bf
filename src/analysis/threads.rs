//! The few threads that comparisons share.

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use std::sync::LazyLock;

const MOST_THREADS: usize = 4;

/// `None` where the system allows no more threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MOST_THREADS))
        .build()
        .ok()
});

/// The results are in order.
pub fn each<T: Send>(count: usize, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    match &*POOL {
        Some(pool) => pool.install(|| (0..count).into_par_iter().map(work).collect()),
        None => (0..count).map(work).collect(),
    }
}

/// No reader need wait for thousands of loops to be freed.
pub fn drop_later(spent: impl Send + 'static) {
    if let Some(pool) = &*POOL {
        pool.spawn(move || drop(spent));
    }
}

/// polars would start a thread for every core, which a login node forbids, and is told otherwise only by its environment.
///
/// # Safety
/// No other thread may exist yet.
pub unsafe fn bound_polars() {
    const VARIABLE: &str = "POLARS_MAX_THREADS";
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: there is no other thread. The variable goes again, so that no measured program inherits it.
        unsafe {
            std::env::set_var(VARIABLE, "2");
            polars_config::config();
            std::env::remove_var(VARIABLE);
        }
    }
}
