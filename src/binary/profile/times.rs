//! Turns counts of samples into seconds and shares.

use super::{Activity, SampledRepeat, median};
use crate::model::{Function, Loop};
use std::collections::HashMap;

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
        Some(Self {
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
        let spent = self.spent(tally);
        Loop {
            wall_time_s: median(spent.iter().map(|one| one.wall_s)),
            max_time_s: median(spent.iter().map(|one| one.max_s)),
            mean_time_s: median(spent.iter().map(|one| one.mean_s)),
            threads: spent.iter().map(|one| one.threads).max(),
            samples_s: spent.iter().map(|one| one.wall_s).collect(),
            coverage_pct: Some(self.coverage_pct(&spent)),
            ..asm
        }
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
