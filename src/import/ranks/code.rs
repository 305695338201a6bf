//! Adds up the ranks' loops, functions and library calls, by MAQAO's definitions over all threads.

use crate::model::{
    Count, Function, LineTime, Loop, Run,
    ranks::{Rank, Spreading},
    timing::{median, significant},
    usage::LibraryCall,
};
use std::collections::{BTreeMap, HashMap};

const FEWEST_SAMPLES: f64 = 10.0;
const AMPLE_SAMPLES: f64 = 100.0;
const PARTLY_COUNTED: &str =
    "Some ranks left no counts of its function, which they may have run too briefly for a sample.";

/// Its module, its address, and its place, which tells two programs of one name apart.
type LoopKey = (Option<String>, Option<String>, Option<String>, Option<u32>);
type FunctionKey = (Option<String>, String);
type CallKey = (String, [Option<String>; 5], Option<u32>);

/// Times are kept as the seconds of all threads, until it is known what those are a share of.
#[derive(Default)]
pub struct Code {
    loops: HashMap<LoopKey, LoopSum>,
    functions: HashMap<FunctionKey, FunctionSum>,
    calls: HashMap<CallKey, (LibraryCall, f64)>,
}

#[derive(Default)]
struct LoopSum {
    /// From the rank with the most time in it, which has the most to say of it.
    described: Loop,
    /// That rank's time and number.
    described_by: Option<(f64, u32)>,
    sampled_s: f64,
    repeats_s: Vec<f64>,
    lines_s: BTreeMap<Option<u32>, f64>,
    threads: u32,
    ranks_with_samples: usize,
    by_rank: Spreading,
    counts: [Count; 5],
    uncounted: Option<String>,
    running_s: Spreading,
    page_faults: Option<u64>,
}

#[derive(Default)]
struct FunctionSum {
    sampled_s: f64,
    max_time_s: f64,
    counts: [Count; 3],
    ranks_counted: usize,
}

/// The whole of which each sum is a share.
pub struct Whole {
    pub sampled_s: f64,
    pub profiled_s: f64,
    /// Those that left a profile.
    pub ranks: usize,
    /// The missing ones too.
    pub all_ranks: usize,
    pub repeats: usize,
    pub period_s: Option<f64>,
}

impl Code {
    pub fn entries(&self) -> usize {
        self.loops.len() + self.functions.len() + self.calls.len()
    }

    /// Takes them out of the run.
    pub fn add(&mut self, rank: &Rank, run: &mut Run) {
        let sampled_s =
            |coverage_pct: Option<f64>| coverage_pct.unwrap_or(0.0) / 100.0 * rank.sampled_s;
        let profiled_s = run.profiled_time_s.filter(|time| *time > 0.0);
        let threads = profiled_s.map_or(0.0, |time| rank.sampled_s / time);
        for asm in run.loops.drain(..) {
            let key = (
                asm.module.clone(),
                asm.asm_id.clone(),
                asm.file.clone(),
                asm.line,
            );
            let own_s = sampled_s(asm.coverage_pct);
            self.loops
                .entry(key)
                .or_default()
                .add(rank, asm, own_s, threads);
        }
        for function in run.functions.drain(..) {
            let sum = self
                .functions
                .entry((function.module, function.name))
                .or_default();
            sum.sampled_s += sampled_s(function.coverage_pct);
            sum.max_time_s = sum.max_time_s.max(function.max_time_s.unwrap_or(0.0));
            sum.ranks_counted += usize::from(!function.flops.was_not_tried());
            add_counts(
                &mut sum.counts,
                [function.flops, function.bytes_loaded, function.bytes_stored],
            );
        }
        for call in run.library_calls.drain(..) {
            let texts = [
                &call.module,
                &call.caller,
                &call.caller_module,
                &call.file,
                &call.within,
            ];
            let key = (call.function.clone(), texts.map(Clone::clone), call.line);
            let (own_s, faults) = (sampled_s(call.coverage_pct), call.page_faults);
            let blank = LibraryCall {
                page_faults: None,
                ..call
            };
            let (sum, sum_s) = self.calls.entry(key).or_insert((blank, 0.0));
            *sum_s += own_s;
            sum.page_faults = add_faults(sum.page_faults, faults);
        }
    }

    /// Each list has the hottest first.
    pub fn fill(self, run: &mut Run, whole: &Whole) {
        let is_counted_everywhere = |key: &FunctionKey| {
            (self.functions.get(key)).is_some_and(|it| it.ranks_counted == whole.all_ranks)
        };
        for sum in sorted(self.loops, |sum| sum.sampled_s).map(|(_, sum)| sum) {
            let asm = &sum.described;
            let symbol = asm.lies_in();
            let is_whole =
                symbol.is_some_and(|it| is_counted_everywhere(&(asm.module.clone(), it.clone())));
            run.loops.push(sum.finish(whole, is_whole));
        }
        for ((module, name), sum) in sorted(self.functions, |sum| sum.sampled_s) {
            let is_whole = sum.ranks_counted == whole.all_ranks;
            let [flops, bytes_loaded, bytes_stored] = sum.counts.map(|it| if_whole(it, is_whole));
            run.functions.push(Function {
                name,
                module,
                wall_time_s: Some(whole.wall_s(sum.sampled_s)),
                max_time_s: Some(sum.max_time_s),
                coverage_pct: Some(whole.coverage_pct(sum.sampled_s)),
                flops,
                bytes_loaded,
                bytes_stored,
            });
        }
        for (_, (call, sampled_s)) in sorted(self.calls, |sum| sum.1) {
            run.library_calls.push(LibraryCall {
                wall_time_s: Some(whole.wall_s(sampled_s)),
                coverage_pct: Some(whole.coverage_pct(sampled_s)),
                ..call
            });
        }
    }
}

impl LoopSum {
    /// `threads` turns the rank's times w.r.t. wall time into seconds of all its threads.
    fn add(&mut self, rank: &Rank, asm: Loop, sampled_s: f64, threads: f64) {
        self.sampled_s += sampled_s;
        self.repeats_s
            .resize(self.repeats_s.len().max(asm.samples_s.len()), 0.0);
        for (sum_s, own_s) in self.repeats_s.iter_mut().zip(&asm.samples_s) {
            *sum_s += own_s * threads;
        }
        for line in &asm.lines {
            *self.lines_s.entry(line.line).or_default() += line.wall_time_s;
        }
        self.threads = self.threads.saturating_add(asm.threads.unwrap_or(0));
        self.ranks_with_samples += usize::from(asm.threads > Some(0));
        self.by_rank
            .add(rank.number, &rank.node, asm.max_time_s.unwrap_or(0.0));
        let counts = [
            asm.flops,
            asm.bytes_loaded,
            asm.bytes_stored,
            asm.iterations,
            asm.entries,
        ];
        add_counts(&mut self.counts, counts);
        if self.uncounted.is_none() && counts.contains(&Count::Unknown) {
            self.uncounted.clone_from(&asm.uncounted);
        }
        if let Some(time_s) = asm.running_time_s {
            self.running_s.add(rank.number, "", time_s);
        }
        self.page_faults = add_faults(self.page_faults, asm.page_faults);
        let own = (sampled_s, u32::MAX - rank.number);
        if Some(own) > self.described_by {
            self.described_by = Some(own);
            self.described = asm;
        }
    }

    fn finish(self, whole: &Whole, is_counted_everywhere: bool) -> Loop {
        let mut repeats_s = self.repeats_s;
        repeats_s.truncate(whole.repeats);
        let samples_s = Vec::from_iter(repeats_s.iter().map(|it| whole.wall_s(*it)));
        let wall_time_s = median(&samples_s).unwrap_or(whole.wall_s(self.sampled_s));
        let in_lines_s: f64 = self.lines_s.values().sum();
        let line = |(line, time_s): (Option<u32>, f64)| LineTime {
            line,
            wall_time_s: significant(wall_time_s * time_s / in_lines_s, 6),
        };
        let idle_ranks = whole.ranks.saturating_sub(self.ranks_with_samples) as u32;
        let threads = if self.threads == 0 {
            0
        } else {
            self.threads.saturating_add(idle_ranks)
        };
        let by_rank = self.by_rank.over(whole.ranks);
        let counts = self
            .counts
            .map(|count| if_whole(count, is_counted_everywhere));
        let [flops, bytes_loaded, bytes_stored, iterations, entries] = counts;
        let is_partial = counts != self.counts;
        let mut asm = Loop {
            wall_time_s: Some(wall_time_s),
            samples_s,
            coverage_pct: Some(whole.coverage_pct(self.sampled_s)),
            max_time_s: Some(by_rank.most_s),
            mean_time_s: Some(significant(self.sampled_s / f64::from(threads.max(1)), 6)),
            threads: Some(threads),
            lines: self
                .lines_s
                .into_iter()
                .filter(|_| in_lines_s > 0.0)
                .map(line)
                .collect(),
            by_rank: (whole.ranks > 1 && threads > 0).then(|| Box::new(by_rank)),
            flops,
            bytes_loaded,
            bytes_stored,
            iterations,
            entries,
            uncounted: self
                .uncounted
                .or(is_partial.then(|| PARTLY_COUNTED.to_owned())),
            page_faults: self.page_faults,
            gflops: None,
            running_time_s: None,
            rough_rate: false,
            ..self.described
        };
        whole.add_rate(&mut asm, self.running_s, self.sampled_s);
        asm
    }
}

impl Whole {
    fn coverage_pct(&self, sampled_s: f64) -> f64 {
        significant(100.0 * sampled_s / self.sampled_s.max(f64::MIN_POSITIVE), 6)
    }

    fn wall_s(&self, sampled_s: f64) -> f64 {
        significant(
            self.profiled_s * sampled_s / self.sampled_s.max(f64::MIN_POSITIVE),
            6,
        )
    }

    /// By the slowest rank's time, or by the ranks' mean where they differ only by chance.
    fn add_rate(&self, asm: &mut Loop, running_s: Spreading, sampled_s: f64) {
        let Some((flops, period_s)) = asm.flops.get().zip(self.period_s) else {
            return;
        };
        let spread = running_s.over(self.ranks);
        let chance_s = (2.0 * (self.ranks as f64).ln() * spread.mean_s * period_s).sqrt();
        let is_uneven = spread.most_s - spread.mean_s > chance_s;
        let time_s = if is_uneven {
            spread.most_s
        } else {
            spread.mean_s
        };
        let samples = self.repeats.max(1) as f64 * sampled_s / period_s;
        asm.running_time_s = Some(time_s);
        if samples >= FEWEST_SAMPLES && time_s > 0.0 {
            asm.gflops = Some(significant(flops / time_s * 1e-9, 6));
            asm.rough_rate = samples < AMPLE_SAMPLES;
        } else if samples > 0.0 {
            asm.uncounted
                .get_or_insert_with(|| "It has too few samples for a rate.".into());
        }
    }
}

fn add_counts<const N: usize>(sums: &mut [Count; N], own: [Count; N]) {
    for (sum, own) in sums.iter_mut().zip(own) {
        *sum = match (*sum, own) {
            (sum, own) if own.was_not_tried() => sum,
            (sum, own) if sum.was_not_tried() => own,
            (sum, own) => sum.get().zip(own.get()).map(|(a, b)| a + b).into(),
        };
    }
}

fn if_whole(count: Count, is_whole: bool) -> Count {
    if is_whole || count.was_not_tried() {
        count
    } else {
        Count::Unknown
    }
}

fn add_faults(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).reduce(u64::saturating_add)
}

/// The greatest first. Rounding and the key keep the order of the files out of it.
fn sorted<K: Ord, V>(sums: HashMap<K, V>, size: fn(&V) -> f64) -> impl Iterator<Item = (K, V)> {
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| {
        let [own, other] = [a, b].map(|it| significant(size(&it.1), 6));
        other.total_cmp(&own).then_with(|| a.0.cmp(&b.0))
    });
    sums.into_iter()
}
