//! Turns the CPU time of many threads into parts of the wall time.
//!
//! Totals cannot tell a second of page faults on one thread from a tenth on each of ten. So the run
//! is taken stretch by stretch, and each stretch counts as its busiest threads spent it. For one
//! thread, the parts are simply the kernel's totals.

use super::snapshot::{CpuTime, Snapshot, Thread, tick_s};
use std::collections::{BTreeSet, HashMap};

/// Threads with this share of the busiest one's time count with it, which evens out chance.
const NEARLY_AS_BUSY: f64 = 0.75;
/// How far a thread's two times in a snapshot may lag behind together.
const LAG_TICKS: f64 = 3.0;

#[derive(Default)]
pub struct WallSplit {
    /// The parts of the wall time so far.
    busy: CpuTime,
    /// The CPU time that they stand for.
    counted: CpuTime,
    counted_until_s: f64,
    by_thread: HashMap<u32, CpuTime>,
}

impl WallSplit {
    pub fn add(&mut self, snapshot: &Snapshot, elapsed_s: f64) {
        let mut active = Vec::new();
        for thread in &snapshot.threads {
            let before = self.by_thread.get(&thread.id).copied().unwrap_or_default();
            let time = thread.time.beyond(before);
            if time.both_s() > 0.0 {
                self.counted += time;
                active.push(Thread { time, ..*thread });
            }
        }
        self.by_thread = snapshot.threads.iter().map(|it| (it.id, it.time)).collect();

        // Each thread's time is rounded down, so some of the total belongs to no thread yet.
        let rounding_s = snapshot.threads.len().saturating_sub(1) as f64 * tick_s();
        let rest = snapshot.total.beyond(self.counted);
        let of_ended = rest.at_most((rest.both_s() - rounding_s).max(0.0));
        self.counted += of_ended;

        let stretch_s = elapsed_s - self.counted_until_s;
        self.counted_until_s = elapsed_s;
        let most_s = stretch_s.max(longest_s(&active));
        self.busy += (of_busiest(&active) + of_ended).at_most(most_s);
    }

    /// The user and system parts of `elapsed_s`, given the CPU time of the whole run.
    pub fn finish(self, total: CpuTime, elapsed_s: f64) -> CpuTime {
        let most_s = elapsed_s - self.counted_until_s + LAG_TICKS * tick_s();
        let last = total.beyond(self.counted).at_most(most_s.max(0.0));
        (self.busy + last).at_most(elapsed_s)
    }
}

fn longest_s(threads: &[Thread]) -> f64 {
    let times = threads.iter().map(|thread| thread.time.both_s());
    times.fold(0.0, f64::max)
}

/// The time of the busiest thread, or of a CPU where threads share them.
fn of_busiest(active: &[Thread]) -> CpuTime {
    if active.is_empty() {
        return CpuTime::default();
    }
    let longest_s = longest_s(active);
    let mut all_s = 0.0;
    let mut busiest = CpuTime::default();
    for thread in active {
        all_s += thread.time.both_s();
        if thread.time.both_s() >= NEARLY_AS_BUSY * longest_s {
            busiest += thread.time;
        }
    }
    let cpus = BTreeSet::from_iter(active.iter().map(|thread| thread.cpu));
    let busy_s = longest_s.max(all_s / cpus.len() as f64);
    busiest * (busy_s / busiest.both_s())
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: CpuTime = time(0.0, 0.0);
    const COMPUTING: CpuTime = time(1.0, 0.0);
    const FAULTING: CpuTime = time(0.0, 1.0);

    const fn time(user_s: f64, system_s: f64) -> CpuTime {
        CpuTime { user_s, system_s }
    }

    /// Each second gives what the first thread did, and what each of 63 others did.
    #[track_caller]
    fn check(cpus: u32, seconds: &[[CpuTime; 2]], expected: CpuTime) {
        let mut split = WallSplit::default();
        let mut first = IDLE;
        let mut other = IDLE;
        for (second, [of_first, of_other]) in seconds.iter().enumerate() {
            first += *of_first;
            other += *of_other;
            let thread = |id| Thread {
                id,
                time: if id == 0 { first } else { other },
                cpu: u64::from(id % cpus),
            };
            let snapshot = Snapshot {
                total: first + other * 63.0,
                threads: (0..64).map(thread).collect(),
            };
            split.add(&snapshot, second as f64 + 1.0);
        }
        let found = split.finish(first + other * 63.0, seconds.len() as f64);
        let apart = found.beyond(expected) + expected.beyond(found);
        assert!(apart.both_s() < 1e-6, "{found:?}");
    }

    #[test]
    fn a_serial_phase_weighs_as_much_as_a_parallel_one() {
        let seconds = [[FAULTING, IDLE], [COMPUTING, COMPUTING], [IDLE, IDLE]];
        check(64, &seconds, time(1.0, 1.0));
        check(64, &[[time(0.5, 0.5), time(0.5, 0.0)]], time(0.5, 0.5));
    }

    #[test]
    fn threads_that_work_at_once_count_once() {
        check(64, &[[time(0.3, 0.1); 2]], time(0.3, 0.1));
    }

    #[test]
    fn threads_that_share_a_cpu_add_up() {
        check(16, &[[time(0.2, 0.05); 2]], time(0.8, 0.2));
    }
}
