//! Credits samples to loops and functions, by MAQAO's definitions.

mod activity;
mod built_by;
mod callee_names;
mod callers;
mod caveats;
mod count_gaps;
mod counted;
mod library_calls;
mod linked;
mod modelled_loops;
mod modules;
mod outside;
mod timed_loops;
mod times;
mod unread_code;
mod unread_source;

pub(super) use modules::{find_or_add, sampled_in};

use super::{Counts, Listing, Producer, Recording};
use crate::model::{Function, Loop, Run, Warning, timing, usage::LibraryCall};
use activity::Activity;
use counted::Crediting;
use modules::SampledModule;
use timed_loops::TimedLoop;
use times::TimeScale;
pub(super) use unread_source::UnreadSources;

/// One timed stretch of one execution of the program.
#[derive(Debug, Clone)]
pub struct SampledRepeat<'a> {
    pub recording: &'a Recording,
    /// Times are divided by it.
    pub calls: u64,
    /// The wall time of the stretch.
    pub elapsed_s: f64,
}

impl<'a> SampledRepeat<'a> {
    pub fn whole(recording: &'a Recording, elapsed_s: f64) -> Self {
        Self {
            recording,
            calls: 1,
            elapsed_s,
        }
    }

    fn per_call(&self, seconds: f64) -> f64 {
        seconds / self.calls.max(1) as f64
    }

    /// What one sample adds to a thread's time per call.
    fn sample_s(&self) -> f64 {
        self.per_call(self.recording.period.as_secs_f64())
    }
}

/// Loops and functions are listed hottest first, and all times are per call.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    vector_bits: Option<u32>,
    pub loops: Vec<Loop>,
    /// Of the loops that have a static model, for their cycles.
    pub listings: Vec<Listing>,
    pub functions: Vec<Function>,
    pub library_calls: Vec<LibraryCall>,
    pub profiled_time_s: Option<f64>,
    /// Per call too, so that a time ÷ this is the number of samples behind it in one repeat.
    pub sample_period_s: Option<f64>,
    /// The compiler of most of the sampled code outside the system's folders.
    pub producer: Option<Producer>,
    /// Of one repeat, where nearly all were counted.
    pub flops: Option<f64>,
    pub warnings: Vec<Warning>,
}

impl Profile {
    /// `vector_bits` is the machine's vector length.
    pub fn of(repeats: &[SampledRepeat], vector_bits: Option<u32>) -> Self {
        Self::counted(repeats, None, vector_bits)
    }

    /// With what a counting run of the same program found.
    pub fn counted(
        repeats: &[SampledRepeat],
        counts: Option<&Counts>,
        vector_bits: Option<u32>,
    ) -> Self {
        let activities = Vec::from_iter(repeats.iter().map(Activity::of));
        let mut profile = Self {
            sample_period_s: median(repeats.iter().map(SampledRepeat::sample_s)),
            warnings: caveats::of_sampling(repeats, &activities),
            vector_bits,
            ..Self::default()
        };
        profile
            .warnings
            .extend(counts.and_then(count_gaps::failure));
        let Some(scale) = TimeScale::new(repeats, &activities) else {
            return profile;
        };
        profile.profiled_time_s = Some(scale.profiled_time_s);
        let mut modules = modules::sampled_in(repeats);
        for binary in modules.iter().filter_map(SampledModule::binary) {
            binary.run_with_vectors_of(vector_bits);
        }
        let mut shares = library_calls::shares(repeats, &modules, &scale);
        outside::add_to(&mut modules, repeats, &shares);
        let mut crediting = counts.map(|counts| Crediting::new(counts, repeats, &activities));
        let mut loops = Vec::new();
        let mut owners = Vec::new();
        for module in &modules {
            loops.extend(profile.credit(module, &scale, crediting.as_mut(), vector_bits));
            owners.resize(loops.len(), module);
        }
        if let Some(crediting) = crediting {
            profile.flops = crediting.gaps.flops(&profile.functions);
            profile.warnings.extend(crediting.gaps.warning());
        }
        timed_loops::place_calls(&loops, &mut shares);
        profile.library_calls = library_calls::merged(shares, scale.profiled_time_s);
        let untied = library_calls::warning(repeats, &profile.library_calls);
        profile.warnings.extend(untied);
        let mut unread_sources = UnreadSources::default();
        let steps = Vec::from_iter(loops.iter().map(|timed| timed.steps.clone()));
        profile.loops = timed_loops::with_text_if_hot(loops, &mut unread_sources);
        profile.listings = modelled_loops::fill(&mut profile.loops, &owners);
        for (asm, steps) in profile.loops.iter_mut().zip(steps) {
            for (step, held) in steps {
                step.settle(held, &mut asm.strides);
            }
        }
        profile
            .warnings
            .extend(unread_sources.warning_of("hot loops"));
        profile.producer = built_by::producer(&modules, repeats[0].recording.program());
        let unread = unread_code::warnings(&modules, &scale);
        profile.warnings.extend(unread);
        sort_hottest_first(&mut profile.loops, |asm| asm.coverage_pct);
        sort_hottest_first(&mut profile.functions, |function| function.coverage_pct);
        profile
    }

    /// Gives a run its loops, functions, library calls, profiled time, sample period and warnings.
    pub fn fill(self, run: &mut Run) {
        run.loops = self.loops;
        run.vector_bits = self.vector_bits;
        run.functions = self.functions;
        run.library_calls = self.library_calls;
        run.profiled_time_s = self.profiled_time_s;
        run.sample_period_s = self.sample_period_s;
        if let Some((flops, time_s)) = self.flops.zip(run.wall_time_s) {
            run.gflops = Some(flops / time_s * 1e-9);
        }
        for warning in self.warnings {
            run.warn(warning);
        }
    }

    /// Adds the module's functions, and gives its loops.
    fn credit(
        &mut self,
        module: &SampledModule,
        scale: &TimeScale,
        mut crediting: Option<&mut Crediting>,
        vector_bits: Option<u32>,
    ) -> Vec<TimedLoop> {
        let mut without_lines_pct = 0.0;
        let mut loops = Vec::new();
        for sampled in module.functions() {
            let mut function = scale.function(sampled.name(), module.name(), &sampled.tally());
            if !sampled.has_lines() {
                without_lines_pct += function.coverage_pct.unwrap_or(0.0);
            }
            // One that only calls a library or touches new pages has no samples, and no counts.
            let has_samples = sampled.tally().total() > 0;
            let counted = crediting.as_mut().filter(|_| has_samples);
            let counted = counted.map(|it| it.begin(module, &sampled, &mut function));
            let own = timed_loops::of(module, &sampled, scale, counted, vector_bits);
            if has_samples || !own.is_empty() {
                self.functions.push(function);
            }
            loops.extend(own);
        }
        self.warnings
            .extend(caveats::of_module(module, without_lines_pct));
        loops
    }
}

fn sort_hottest_first<T>(items: &mut [T], coverage_pct: fn(&T) -> Option<f64>) {
    let heat = |item: &T| coverage_pct(item).unwrap_or(0.0);
    items.sort_by(|a, b| heat(b).total_cmp(&heat(a)));
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    timing::median(&Vec::from_iter(values))
}
