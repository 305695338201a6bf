//! Measures a counted run's ceilings in a fraction of a second. Unlike a calibration it needs no
//! compiler, and so runs wherever the program just did, on the same CPUs and memory.

mod x86;

use super::{memory, node::Processor};
use crate::model::{
    Loop, Run, WarningKind,
    ceilings::{Bandwidth, Ceilings},
    node::{Cache, Inventory, MemoryKind},
    plan::ASSUMED_CACHE_BYTES,
    timing::significant,
};
use anyhow::{Context, ensure};
use memmap2::{Advice, MmapMut};
use rustix::thread::{CpuSet, sched_setaffinity};
use std::{collections::BTreeSet, path::Path, sync::Barrier, thread};
use x86::{Pattern, Vectors};

/// The thread counts of colder loops are not probed.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;
/// STREAM's rule for a working set that the caches do not serve.
const BEYOND_CACHE: u64 = 4;
const WINDOWS: usize = 3;
/// What a thread moves in one window of a cache's test: some milliseconds.
const BYTES_A_WINDOW: usize = 64 << 20;
const ROUNDS_A_WINDOW: u64 = 500_000;
const PATTERNS: [Pattern; 3] = [Pattern::Read, Pattern::Triad, Pattern::Update];

/// A cache or the memory, and how much each thread walks through to measure it.
struct Level {
    name: String,
    capacity_bytes: Option<u64>,
    own_bytes: usize,
}

/// Gives a counted run the ceilings for one thread and for all of its threads, as its hot loops
/// need them. `bound_to` is the memory that the program was bound to.
pub fn add_ceilings(run: &mut Run, hardware: &Inventory, bound_to: Option<&MemoryKind>) {
    let workers = run.workers_at_once().min(hardware.cpus).max(1);
    let is_notable =
        |asm: &&Loop| asm.flops.get().is_some() && asm.coverage_pct >= Some(NOTABLE_COVERAGE_PCT);
    let threads_of = |asm: &Loop| if asm.threads == Some(1) { 1 } else { workers };
    let counts = BTreeSet::from_iter(run.loops.iter().filter(is_notable).map(threads_of));
    for threads in counts {
        match measure(threads, hardware, bound_to) {
            Ok(ceilings) => run.ceilings.push(ceilings),
            Err(why) => run.warn(WarningKind::Ceilings.saying(format!(
                "The machine's ceilings were not measured: {why:#}."
            ))),
        }
    }
}

/// For one rank. The others would spoil a measurement of the bandwidth, but not of the clock.
pub fn add_clock(run: &mut Run) {
    if Vectors::widest().is_none() || run.loops.iter().all(|asm| asm.flops.get().is_none()) {
        return;
    }
    let window = |_| {
        let began_ns = x86::thread_time_ns();
        let cycles = x86::spend_cycles(ROUNDS_A_WINDOW / 4);
        cycles as f64 / (x86::thread_time_ns() - began_ns).max(1) as f64
    };
    run.ceilings.push(Ceilings {
        threads: run.workers_at_once(),
        clock_ghz: Some(significant((0..WINDOWS).map(window).fold(0.0, f64::max), 3)),
        ..Ceilings::default()
    });
}

pub fn measure(
    threads: u32,
    hardware: &Inventory,
    bound_to: Option<&MemoryKind>,
) -> anyhow::Result<Ceilings> {
    let vectors = Vectors::widest().context("the probe is written for x86-64 only")?;
    // A program that is not bound takes the ordinary memory, which is listed first.
    let kind = bound_to.or(hardware.memory.first());
    let kind = kind.context("no memory was found")?;
    let levels = levels(threads, &hardware.caches, &kind.name);
    let own_bytes = levels.iter().map(|it| it.own_bytes).max().unwrap_or(0);
    let needed = own_bytes as u64 * u64::from(threads);
    ensure!(
        memory::free_bytes(kind).is_none_or(|free| free > 2 * needed),
        "too little memory is free"
    );
    let cpus = spread_cpus(threads as usize);
    // All that can fail comes first, since a thread that left would keep the others waiting.
    let blocks = cpus.iter().map(|_| MmapMut::map_anon(own_bytes));
    let blocks: Vec<MmapMut> = blocks.collect::<Result<_, _>>()?;
    let together = Barrier::new(cpus.len());
    let by_thread: Vec<anyhow::Result<Vec<f64>>> = thread::scope(|scope| {
        let mut running = Vec::new();
        for (cpu, mut block) in cpus.iter().zip(blocks) {
            let (levels, together) = (&levels, &together);
            running.push(scope.spawn(move || {
                let settled = settle(*cpu, bound_to, &mut block);
                let rates = windows(vectors, levels, &mut block, together);
                settled.map(|()| rates)
            }));
        }
        let joined = running.into_iter().map(|thread| thread.join());
        Vec::from_iter(joined.map(|rates| rates.expect("the probe does not panic")))
    });
    let by_thread: Vec<Vec<f64>> = by_thread.into_iter().collect::<Result<_, _>>()?;

    let mut best = best_windows(&by_thread).into_iter();
    let clock_ghz = best
        .next()
        .map(|sum| significant(sum / cpus.len() as f64, 3));
    let peak_gflops = best.next();
    let bandwidth = |level: Level| Bandwidth {
        level: level.name,
        capacity_bytes: level.capacity_bytes,
        read: best.next().unwrap_or_default(),
        triad: best.next(),
        update: best.next(),
    };
    Ok(Ceilings {
        threads: cpus.len() as u32,
        clock_ghz,
        peak_gflops,
        bandwidths: levels.into_iter().map(bandwidth).collect(),
    })
}

fn levels(threads: u32, caches: &[Cache], memory: &str) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut below = 0;
    for cache in caches {
        let capacity = cache.bytes * u64::from(cache.count.min(threads));
        // A cache that holds little more than those below it cannot be told from them.
        if capacity >= 2 * below {
            let working_set = match below {
                0 => capacity / 2,
                _ => (capacity * below).isqrt(),
            };
            levels.push(Level {
                name: format!("L{}", cache.level),
                capacity_bytes: Some(capacity + below),
                own_bytes: (working_set / u64::from(threads)) as usize,
            });
        }
        below += capacity;
    }
    let cached = if below > 0 {
        below
    } else {
        ASSUMED_CACHE_BYTES
    };
    levels.push(Level {
        name: memory.to_owned(),
        capacity_bytes: None,
        own_bytes: (BEYOND_CACHE * cached / u64::from(threads)) as usize,
    });
    levels.retain(|level| level.own_bytes >= x86::LEAST_BYTES);
    levels
}

/// Whole cores before their second threads, and evenly over the sockets.
fn spread_cpus(threads: usize) -> Vec<u32> {
    let cores = Processor::read(Path::new("/")).cores;
    if threads <= cores.len() {
        let core = |thread: usize| cores[thread * cores.len() / threads][0];
        return (0..threads).map(core).collect();
    }
    let siblings = cores.iter().map(Vec::len).max().unwrap_or(0);
    let of_rank = |rank: usize| cores.iter().filter_map(move |core| core.get(rank).copied());
    (0..siblings).flat_map(of_rank).take(threads).collect()
}

/// Pins this thread, and has it touch its memory first, which puts the pages near it.
fn settle(cpu: u32, bound_to: Option<&MemoryKind>, block: &mut MmapMut) -> anyhow::Result<()> {
    let mut only = CpuSet::new();
    ensure!(
        (cpu as usize) < CpuSet::MAX_CPU,
        "CPU {cpu} cannot be pinned"
    );
    only.set(cpu as usize);
    sched_setaffinity(None, &only).context("a thread cannot be pinned")?;
    if let Some(kind) = bound_to {
        memory::bind_this_thread(kind)?;
    }
    // Where the system has no huge pages, the program had none either.
    block.advise(Advice::HugePage).ok();
    block.fill(1);
    Ok(())
}

/// This thread's rate in each window of each test: the clock, the peak, then the bandwidths.
fn windows(vectors: Vectors, levels: &[Level], block: &mut [u8], together: &Barrier) -> Vec<f64> {
    let mut rates = Vec::new();
    let mut test = |work: &mut dyn FnMut() -> u64| {
        for _ in 0..WINDOWS {
            together.wait();
            // CPU time, as a loop's is, so that other programs on this CPU do not count.
            let began_ns = x86::thread_time_ns();
            let done = work();
            rates.push(done as f64 / (x86::thread_time_ns() - began_ns).max(1) as f64);
        }
    };
    test(&mut || x86::spend_cycles(ROUNDS_A_WINDOW / 4));
    test(&mut || vectors.multiply_add(ROUNDS_A_WINDOW));
    for level in levels {
        let passes = (BYTES_A_WINDOW / level.own_bytes).max(1) as u64;
        for pattern in PATTERNS {
            test(&mut || vectors.walk(pattern, &mut block[..level.own_bytes], passes));
        }
    }
    rates
}

/// For each test, the highest sum over the threads.
fn best_windows(by_thread: &[Vec<f64>]) -> Vec<f64> {
    let count = by_thread.first().map_or(0, Vec::len);
    let sum = |window: usize| by_thread.iter().map(|rates| rates[window]).sum();
    let sums: Vec<f64> = (0..count).map(sum).collect();
    let best = |windows: &[f64]| significant(windows.iter().copied().fold(0.0, f64::max), 4);
    sums.chunks(WINDOWS).map(best).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_working_set_fits_its_cache_and_not_the_one_below() {
        let cache = |level, kibibytes: u64, count| Cache {
            level,
            bytes: kibibytes << 10,
            count,
        };
        let caches = [cache(1, 32, 24), cache(2, 1024, 24), cache(3, 33792, 1)];
        let sizes = |threads| {
            let levels = levels(threads, &caches, "HBM");
            Vec::from_iter(levels.into_iter().map(|it| (it.name, it.own_bytes >> 10)))
        };
        let named = |name: &str, kibibytes| (name.to_owned(), kibibytes);
        assert_eq!(
            sizes(1),
            [
                named("L1", 16),
                named("L2", 181),
                named("L3", 5973),
                named("HBM", 139_392)
            ]
        );
        assert_eq!(
            sizes(24),
            [named("L1", 16), named("L2", 181), named("HBM", 9856)]
        );
    }
}
