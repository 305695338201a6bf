//! Turns counts of samples into seconds and shares.

use super::{Activity, SampledRepeat, median};
use crate::model::{
    Function, Loop,
    ranks::{Spread, Spreading},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The samples of a piece of code.
#[derive(Debug, Default)]
pub struct Tally {
    counts: HashMap<ThreadOfRepeat, u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadOfRepeat {
    pub repeat: usize,
    pub thread: u32,
}

impl Tally {
    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    pub fn count(&mut self, thread: ThreadOfRepeat, samples: u64) {
        *self.counts.entry(thread).or_default() += samples;
    }

    pub fn add(&mut self, other: &Self) {
        for (thread, samples) in &other.counts {
            self.count(*thread, *samples);
        }
    }
}

/// What a sample is worth in each repeat.
pub struct TimeScale<'a> {
    repeats: &'a [SampledRepeat<'a>],
    activities: &'a [Activity],
    pub profiled_time_s: f64,
    /// 0 where samples cannot be tied to ranks.
    ranks: usize,
}

/// What a loop or function took in one repeat; times are per call.
#[derive(Debug, Default)]
struct TimeSpent {
    share: f64,
    wall_s: f64,
    max_s: f64,
    mean_s: f64,
    threads: u32,
}

impl<'a> TimeScale<'a> {
    /// `None` if no repeat has a sample.
    pub fn new(repeats: &'a [SampledRepeat<'a>], activities: &'a [Activity]) -> Option<Self> {
        if activities.iter().all(|activity| activity.samples == 0) {
            return None;
        }
        let profiled_s = repeats
            .iter()
            .zip(activities)
            .map(|(repeat, activity)| repeat.per_call(activity.profiled_s));
        let ranks_in = |repeat: &SampledRepeat| match repeat.recording {
            recording if recording.has_merged_threads => 0,
            recording => BTreeSet::from_iter(recording.rank_of_process.values()).len(),
        };
        Some(Self {
            ranks: repeats.iter().map(ranks_in).min()?,
            repeats,
            activities,
            profiled_time_s: median(profiled_s)?,
        })
    }

    pub fn function(&self, name: String, module: Option<String>, tally: &Tally) -> Function {
        let spent = self.spent(tally);
        let coverage_pct = self.coverage_pct(&spent);
        Function {
            name,
            module,
            // Not a median, so that the functions add up to the profiled time.
            wall_time_s: Some(coverage_pct / 100.0 * self.profiled_time_s),
            max_time_s: median(spent.iter().map(|one| one.max_s)),
            coverage_pct: Some(coverage_pct),
            ..Function::default()
        }
    }

    /// Of all these together.
    pub fn total_coverage_pct<'t>(&self, tallies: impl Iterator<Item = &'t Tally>) -> f64 {
        let mut whole = Tally::default();
        tallies.for_each(|tally| whole.add(tally));
        self.coverage_pct(&self.spent(&whole))
    }

    pub fn timed(&self, asm: Loop, tally: &Tally) -> Loop {
        let mut spent = self.spent(tally);
        for (one, idle) in spent.iter_mut().zip(self.idle_ranks(tally)) {
            // A rank without samples counts with one thread, so that the mean is of all ranks.
            if one.threads > 0 {
                one.mean_s *= f64::from(one.threads) / f64::from(one.threads + idle);
                one.threads += idle;
            }
        }
        Loop {
            by_rank: self.by_rank(tally).map(Box::new),
            wall_time_s: median(spent.iter().map(|one| one.wall_s)),
            max_time_s: median(spent.iter().map(|one| one.max_s)),
            mean_time_s: median(spent.iter().map(|one| one.mean_s)),
            threads: spent.iter().map(|one| one.threads).max(),
            samples_s: spent.iter().map(|one| one.wall_s).collect(),
            coverage_pct: Some(self.coverage_pct(&spent)),
            ..asm
        }
    }

    /// By repeat and rank, the samples of the rank's slowest thread.
    fn samples_by_rank(&self, tally: &Tally) -> BTreeMap<(usize, u32), u64> {
        let mut slowest = BTreeMap::new();
        for (thread, samples) in tally.counts.iter().filter(|_| self.ranks > 1) {
            let recording = self.repeats[thread.repeat].recording;
            let process = recording.process_of_thread.get(thread.thread as usize);
            if let Some(rank) = process.and_then(|it| recording.rank_of_process.get(it)) {
                let most = slowest.entry((thread.repeat, *rank)).or_default();
                *most = *samples.max(most);
            }
        }
        slowest
    }

    /// For each repeat. None are idle in code that no rank runs, such as the launcher's.
    fn idle_ranks(&self, tally: &Tally) -> Vec<u32> {
        let mut busy = vec![0; self.repeats.len()];
        for (repeat, _) in self.samples_by_rank(tally).into_keys() {
            busy[repeat] += 1;
        }
        let idle = |busy: usize| {
            if busy == 0 {
                0
            } else {
                self.ranks.saturating_sub(busy) as u32
            }
        };
        busy.into_iter().map(idle).collect()
    }

    /// Of the mean repeat.
    fn by_rank(&self, tally: &Tally) -> Option<Spread> {
        let mut times_s: BTreeMap<u32, f64> = BTreeMap::new();
        for ((repeat, rank), samples) in self.samples_by_rank(tally) {
            let time_s = samples as f64 * self.repeats[repeat].sample_s();
            *times_s.entry(rank).or_default() += time_s / self.repeats.len() as f64;
        }
        let mut spreading = Spreading::default();
        for (rank, time_s) in &times_s {
            spreading.add(*rank, &self.repeats[0].recording.node, *time_s);
        }
        (!times_s.is_empty()).then(|| spreading.over(self.ranks))
    }

    /// One for each repeat.
    fn spent(&self, tally: &Tally) -> Vec<TimeSpent> {
        let mut by_repeat = vec![Vec::new(); self.repeats.len()];
        for (thread, samples) in &tally.counts {
            by_repeat[thread.repeat].push(*samples);
        }
        by_repeat
            .iter()
            .enumerate()
            .map(|(index, by_thread)| self.spent_in(index, by_thread))
            .collect()
    }

    fn spent_in(&self, index: usize, samples_by_thread: &[u64]) -> TimeSpent {
        let Some(most) = samples_by_thread.iter().max() else {
            return TimeSpent::default();
        };
        let repeat = &self.repeats[index];
        let activity = &self.activities[index];
        let threads = samples_by_thread.len();
        let samples = samples_by_thread.iter().sum::<u64>() as f64;
        let share = samples / activity.samples as f64;
        TimeSpent {
            share,
            wall_s: share * repeat.per_call(activity.profiled_s),
            max_s: *most as f64 * repeat.sample_s(),
            mean_s: samples / threads as f64 * repeat.sample_s(),
            threads: threads as u32,
        }
    }

    /// The mean over the repeats that have samples, so that coverages add up to 100.
    fn coverage_pct(&self, spent: &[TimeSpent]) -> f64 {
        let sampled = self
            .activities
            .iter()
            .filter(|activity| activity.samples > 0)
            .count();
        100.0 * spent.iter().map(|one| one.share).sum::<f64>() / sampled as f64
    }
}
