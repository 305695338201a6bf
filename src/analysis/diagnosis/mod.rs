//! Why one run's version of a loop takes its time. A rule names a cause only where the loop's code
//! and its measured cycles both point to it, and says nothing otherwise.

mod arithmetic;
mod balance;
mod memory;
mod pace;
mod scalar;
mod trips;

use super::{Cell, FindingKind, standing::Standing};
use crate::model::{
    Loop, Run,
    code::{InstructionMix, Stride, StrideKind},
};
use pace::Pace;

/// With fewer samples, the cycles of an iteration are too vague to reason from.
const FEWEST_SAMPLES: f64 = 20.0;
/// One assembly loop speaks for its source loop if it and its copies have this share of the time.
const MOST_OF_THE_TIME: f64 = 0.5;

type Rule = fn(&Case) -> Option<Diagnosis>;

/// The first that fits wins. What a loop waits for comes before what its instructions cost, since
/// better code would only wait longer.
const RULES: [Rule; 14] = [
    balance::of_ranks,
    balance::imbalance,
    trips::short_trips,
    memory::stride,
    memory::bandwidth,
    memory::indirect,
    scalar::overlap,
    arithmetic::recurrence,
    arithmetic::divides,
    arithmetic::sum,
    arithmetic::at_the_limit,
    scalar::complex_rules,
    scalar::hindered,
    scalar::unexplained,
];

pub struct Diagnosis {
    pub kind: FindingKind,
    /// What follows the loop's name in a sentence, with the evidence.
    pub finding: String,
    /// One or two sentences.
    pub advice: String,
    /// Where that is less or more than the loop's time.
    pub stake_s: Option<f64>,
}

/// What is known of one source loop in one run.
pub struct Case<'a> {
    run: &'a Run,
    /// Its assembly loops, the hottest first.
    loops: &'a [&'a Loop],
    hot: &'a Loop,
    mix: InstructionMix,
    time_s: f64,
    standing: Option<&'a Standing>,
    /// `None` without a counting run.
    pace: Option<Pace>,
    /// Another build vectorizes it and is faster, which shows that it does not wait for memory.
    is_faster_as_vectors: bool,
}

impl<'a> Case<'a> {
    pub fn of(run: &'a Run, cell: &'a Cell<'a>) -> Option<Self> {
        let hot = *cell.loops.first()?;
        let time_s = cell.time().whole()?;
        let samples = hot.cpu_time_s().zip(run.sample_period_s);
        let repeats = hot.samples_s.len().max(1) as f64;
        let is_sampled = samples.is_some_and(|(s, period)| repeats * s / period >= FEWEST_SAMPLES);
        let copies = cell.loops.iter().filter(|asm| is_same_code(asm, hot));
        let in_copies_s: f64 = copies.filter_map(|asm| asm.wall_time_s).sum();
        let speaks_for_all = in_copies_s >= MOST_OF_THE_TIME * time_s;
        Some(Self {
            run,
            loops: &cell.loops,
            hot,
            mix: hot.mix.as_deref().cloned().unwrap_or_default(),
            time_s,
            standing: cell.roof.as_deref().filter(|it| !it.is_passed()),
            pace: Pace::of(run, hot).filter(|_| is_sampled && speaks_for_all),
            is_faster_as_vectors: false,
        })
    }

    /// Takes in what a faster run's version of the loop shows.
    pub fn beside(mut self, faster: &Case) -> Self {
        self.is_faster_as_vectors = is_scalar(self.hot) && is_vectorized(faster.hot);
        self
    }

    pub fn diagnosis(&self) -> Option<Diagnosis> {
        RULES.iter().find_map(|rule| rule(self))
    }

    /// The one cause that needs no counting run.
    pub fn imbalance_of_ranks(&self) -> Option<Diagnosis> {
        balance::of_ranks(self)
    }

    /// Whether a cause that holds back this version can be why the other is faster.
    pub fn differs_in(&self, cause: FindingKind, faster: &Case) -> bool {
        let has_it_too = faster.diagnosis().is_some_and(|it| it.kind == cause);
        match cause {
            FindingKind::AtTheLimit => false,
            // These depend on the data and the machine as much as on the code.
            FindingKind::Imbalance | FindingKind::MemoryBandwidth => {
                !has_it_too && (faster.is_counted() || faster.hot.by_rank.is_some())
            }
            _ => self.is_faster_as_vectors || !has_it_too && !is_same_code(self.hot, faster.hot),
        }
    }

    pub fn is_counted(&self) -> bool {
        self.hot.flops.get().is_some()
    }

    fn strides(&self, kind: StrideKind) -> impl Iterator<Item = &Stride> {
        let strides = self.hot.strides.iter();
        strides.filter(move |it| it.kind == kind && it.streams > 0.0)
    }

    /// A callee's cycles are not the loop's, though they overlap with them.
    fn has_calls(&self) -> bool {
        self.mix.calls > Some(0.0)
    }

    fn compiler(&self) -> &str {
        let label = self.run.labels.get(crate::model::labels::COMPILER);
        label.map_or("the compiler", String::as_str)
    }
}

impl Diagnosis {
    fn new(kind: FindingKind, finding: String, advice: impl Into<String>) -> Self {
        Self {
            kind,
            finding,
            advice: advice.into(),
            stake_s: None,
        }
    }

    fn staking(self, seconds: f64) -> Self {
        Self {
            stake_s: Some(seconds),
            ..self
        }
    }
}

fn is_same_code(a: &Loop, b: &Loop) -> bool {
    a.mix == b.mix && a.strides == b.strides
}

/// By its arithmetic, or for a loop without any, by all its instructions on data.
fn is_vectorized(asm: &Loop) -> bool {
    match asm.mix.as_ref().and_then(|mix| mix.lanes) {
        Some(lanes) => lanes >= 2.0,
        None => asm.vector_metrics().0 >= Some(super::rules::VECTORIZED_PCT),
    }
}

fn is_scalar(asm: &Loop) -> bool {
    let is_known = asm.mix.as_ref().is_some_and(|mix| mix.lanes.is_some());
    let ratio = asm.vector_metrics().0;
    !is_vectorized(asm) && (is_known || ratio.is_some_and(|it| it <= super::rules::SCALAR_PCT))
}
