//! Gives loops and functions what a counting run found, and the rates that follow.

use super::{
    Activity, SampledRepeat,
    count_gaps::CountGaps,
    median,
    modules::{SampledFunction, SampledModule},
    times::Tally,
};
use crate::{
    binary::{
        DescribedLoop, FunctionLoops, VariableStep,
        counting::{Counts, FunctionCounts, LoopCounts, Totals, Uncounted},
    },
    model::{Count, Function, Loop},
};
use std::collections::{BTreeSet, HashSet};

/// A loop without samples is listed from this share of its function's work on.
const NOTABLE_SHARE: f64 = 1e-4;
const VECTOR_BODY_PCT: f64 = 50.0;
/// With fewer in all repeats together, a time may be off by more than a third.
const FEWEST_SAMPLES: u64 = 10;
const AMPLE_SAMPLES: u64 = 100;
/// Ten instructions a cycle at 6 GHz.
const MOST_INSTRUCTIONS_A_SECOND: f64 = 60e9;

/// Hands out the counts, function by function.
pub struct Crediting<'a> {
    counts: &'a Counts,
    pace: Pace,
    pub gaps: CountGaps,
}

/// The counts of one sampled function.
pub struct CountedFunction<'a> {
    counts: Result<&'a FunctionCounts, Uncounted>,
    name: String,
    is_system: bool,
    pace: Pace,
    gaps: &'a mut CountGaps,
}

/// What it takes to turn a loop's samples into the time for which it ran.
#[derive(Clone, Copy)]
struct Pace {
    period_s: f64,
    /// The mean number of running threads, as a share of the highest.
    evenness: f64,
}

impl<'a> Crediting<'a> {
    pub fn new(counts: &'a Counts, repeats: &[SampledRepeat], activities: &[Activity]) -> Self {
        Self {
            counts,
            pace: Pace {
                period_s: median(repeats.iter().map(SampledRepeat::sample_s)).unwrap_or(0.0),
                evenness: median(activities.iter().map(|it| it.evenness)).unwrap_or(1.0),
            },
            gaps: CountGaps::default(),
        }
    }

    /// Gives a function its counts, and returns those for its loops.
    pub fn begin(
        &mut self,
        module: &SampledModule,
        sampled: &SampledFunction,
        function: &mut Function,
    ) -> CountedFunction<'_> {
        let counts = self
            .counts
            .of(module.module, sampled.symbol)
            .and_then(|counts| {
                let has_run = counts.totals.instructions > 0.0;
                has_run.then_some(counts).ok_or(Uncounted::NeverRan)
            });
        let totals = counts.as_ref().ok().map(|counts| counts.totals);
        function.flops = totals.and_then(|it| it.flops).into();
        function.bytes_loaded = totals.and_then(|it| it.bytes_loaded).into();
        function.bytes_stored = totals.and_then(|it| it.bytes_stored).into();
        if let Err(why) = &counts {
            (self.gaps).note(why.clone(), &function.name, function.coverage_pct);
        }
        CountedFunction {
            counts,
            name: function.name.clone(),
            is_system: module.is_system(),
            pace: self.pace,
            gaps: &mut self.gaps,
        }
    }
}

impl CountedFunction<'_> {
    /// The `sampled` loops, and those without which the totals of a source loop would fall short.
    pub fn describe(
        &self,
        loops: &FunctionLoops,
        sampled: impl Iterator<Item = usize>,
        vector_bits: Option<u32>,
    ) -> Vec<DescribedLoop> {
        let Ok(counts) = self.counts else {
            return loops.describe(sampled, vector_bits);
        };
        let mut all = loops.describe(0..loops.count(), vector_bits);
        let with_outer = |index| loops.nest.around(index).chain([index]);
        let mut listed = BTreeSet::from_iter(sampled.flat_map(with_outer));
        let locations = |listed: &BTreeSet<usize>| -> HashSet<String> {
            (listed.iter().filter_map(|it| all[*it].asm.location())).collect()
        };
        let hot = listed.clone();
        let hot_locations = locations(&listed);
        loop {
            let listed_locations = locations(&listed);
            let is_wanted = |index: &usize| {
                let location = all[*index].asm.location().unwrap_or_default();
                let Some(own) = self.work_of(*index) else {
                    // gcc unrolls a remainder into the loop around it, which then has its time.
                    let is_vector_body = all[*index].asm.vec_ratio_pct >= Some(VECTOR_BODY_PCT)
                        && loops.nest.around(*index).any(|outer| hot.contains(&outer));
                    return is_vector_body && !self.is_system || hot_locations.contains(&location);
                };
                listed_locations.contains(&location)
                    || loops.nest.around(*index).any(|it| listed.contains(&it))
                    || is_notable(own, &counts.totals)
            };
            let wanted = Vec::from_iter((0..all.len()).filter(is_wanted));
            let before = listed.len();
            listed.extend(wanted.into_iter().flat_map(with_outer));
            if listed.len() == before {
                break;
            }
        }
        all.retain(|described| listed.contains(&described.index));
        all
    }

    /// `None` if it did not run, or is one of the system's many loops that compute nothing.
    fn work_of(&self, index: usize) -> Option<&Totals> {
        let totals = &self.of_loop(index).ok()?.totals;
        let is_of_interest = !self.is_system || totals.flops != Some(0.0);
        (totals.instructions > 0.0 && is_of_interest).then_some(totals)
    }

    fn of_loop(&self, index: usize) -> Result<&LoopCounts, Uncounted> {
        let counts = self.counts.clone()?;
        counts.loops[index].as_ref().map_err(Uncounted::clone)
    }

    pub fn steps(&self, index: usize) -> Vec<(VariableStep, i32)> {
        let counts = self.of_loop(index);
        counts.map(|it| it.steps.clone()).unwrap_or_default()
    }

    /// The loop has its times already.
    pub fn fill_loop(&mut self, asm: &mut Loop, index: usize, tally: &Tally) {
        let counts = self.of_loop(index).and_then(|counts| {
            let has_run = counts.totals.instructions > 0.0 || tally.total() == 0;
            has_run.then_some(counts).ok_or(Uncounted::NeverRan)
        });
        let known = counts.as_ref().ok();
        asm.flops = known.and_then(|it| it.totals.flops).into();
        asm.bytes_loaded = known.and_then(|it| it.totals.bytes_loaded).into();
        asm.bytes_stored = known.and_then(|it| it.totals.bytes_stored).into();
        asm.iterations = known.map(|it| it.iterations as f64).into();
        asm.entries = known.and_then(|it| it.entries).map(|it| it as f64).into();
        let why = match counts {
            Ok(counts) => self.fill_rate(asm, counts, tally.total()),
            Err(why) => Some(why),
        };
        asm.uncounted = why.as_ref().map(Uncounted::to_string);
        if let Some(why) = why.filter(|_| self.counts.is_ok()) {
            self.gaps.note(why, &self.name, asm.coverage_pct);
        }
    }

    fn fill_rate(&self, asm: &mut Loop, counts: &LoopCounts, samples: u64) -> Option<Uncounted> {
        let cpu_s = asm.mean_time_s.unwrap_or(0.0) * f64::from(asm.threads.unwrap_or(0));
        let most_cpu_s = cpu_s + FEWEST_SAMPLES as f64 * self.pace.period_s;
        if counts.totals.instructions > MOST_INSTRUCTIONS_A_SECOND * most_cpu_s {
            return Some(Uncounted::TooFast);
        }
        let time_s = self.pace.running_time_s(asm);
        asm.running_time_s = Some(time_s);
        let has_time = samples >= FEWEST_SAMPLES && time_s > 0.0;
        asm.gflops = (asm.flops.get().filter(|_| has_time)).map(|flops| flops / time_s * 1e-9);
        asm.rough_rate = asm.gflops.is_some() && samples < AMPLE_SAMPLES;
        if [asm.flops, asm.bytes_loaded].contains(&Count::Unknown) {
            Some(Uncounted::HiddenWork)
        } else if counts.entries.is_none() {
            Some(Uncounted::UnclearEntries)
        } else {
            (!has_time && samples > 0).then_some(Uncounted::FewSamples)
        }
    }
}

fn is_notable(own: &Totals, whole: &Totals) -> bool {
    let figures = |it: &Totals| {
        [
            Some(it.instructions),
            it.flops,
            it.bytes_loaded,
            it.bytes_stored,
        ]
    };
    let mut pairs = figures(own).into_iter().zip(figures(whole));
    pairs.any(|pair| match pair {
        (Some(own), Some(whole)) => own > 0.0 && own >= NOTABLE_SHARE * whole,
        _ => false,
    })
}

impl Pace {
    /// Time w.r.t. wall time is too long for a parallel loop if threads sleep elsewhere, and too
    /// short for a serial one. So this is the time of the slowest thread, with two amendments.
    fn running_time_s(self, asm: &Loop) -> f64 {
        let mean_s = asm.mean_time_s.unwrap_or(0.0);
        let max_s = asm.max_time_s.unwrap_or(0.0);
        // Among equal threads, one draws about so many more samples than the mean by chance.
        let threads = f64::from(asm.threads.unwrap_or(0).max(1));
        let chance_s = (2.0 * threads.ln() * mean_s * self.period_s).sqrt();
        let slowest_s = if max_s - mean_s > chance_s {
            max_s
        } else {
            mean_s
        };
        // Threads that follow each other, or share a CPU, cannot all have run at once.
        slowest_s.max(asm.wall_time_s.unwrap_or(0.0) * self.evenness.min(1.0))
    }
}
