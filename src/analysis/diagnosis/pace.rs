//! The cycles that an iteration takes, beside those that its instructions need.
//!
//! The costs here are round figures for recent server processors. They only decide whether a cause
//! is large enough to explain the measured cycles, and are never shown.

use crate::model::figures::mean;
use crate::model::{
    Loop, Run,
    code::{Bottleneck, ChainKind, InstructionMix},
};

const INSTRUCTIONS_A_CYCLE: f64 = 3.0;
/// Of an addition or a multiplication.
const LATENCY_CYCLES: f64 = 4.0;
const DIVIDE_LATENCY_CYCLES: f64 = 15.0;
/// The divider takes in a scalar this often, and a vector at half as much for each 64 bits.
const DIVIDER_CYCLES: f64 = 4.0;
const INTEGER_DIVIDE_CYCLES: f64 = 25.0;
const MISPREDICTION_CYCLES: f64 = 16.0;
/// A loop that takes this many times the cycles of its instructions waits for data.
const WAITING: f64 = 1.6;

/// In cycles an iteration.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub measured: f64,
    /// By the static model, where there is one.
    modelled: Option<f64>,
    pub bound_by: Option<Bottleneck>,
    pub of_chain: f64,
    pub of_divides: f64,
    /// Of issuing the instructions, if none had to wait for another.
    pub of_issue: f64,
    /// If every branch were as hard to predict as it can be.
    of_branches: f64,
}

impl Pace {
    pub fn of(run: &Run, asm: &Loop) -> Option<Self> {
        let mix = asm.mix.as_deref()?;
        let pass = asm.per_iteration.as_deref();
        let inner_branches = (mix.branches? - 1.0).max(0.0);
        let mispredictions = inner_branches / 2.0 + 1.0 / asm.iterations_per_entry()?;
        Some(Self {
            measured: run.cycles_an_iteration(asm)?,
            modelled: pass.and_then(|pass| pass.cycles),
            bound_by: pass.and_then(|pass| pass.bound_by),
            of_chain: chain_cycles(asm, mix),
            of_divides: divider_cycles(mix),
            of_issue: mix.instructions? / INSTRUCTIONS_A_CYCLE,
            of_branches: mispredictions * MISPREDICTION_CYCLES,
        })
    }

    /// The model does not see a chain that runs through memory.
    fn of_instructions(&self) -> f64 {
        let model = self.modelled.unwrap_or(self.of_issue.max(self.of_divides));
        model.max(self.of_chain)
    }

    /// Neither its instructions nor its branches can account for its cycles.
    pub fn waits_for_data(&self) -> bool {
        self.measured >= WAITING * self.of_instructions() + self.of_branches
    }

    /// Its instructions account for most of its cycles.
    pub fn is_busy(&self) -> bool {
        self.measured <= 2.0 * self.of_instructions()
    }

    /// "31 cycles an iteration of the compiled loop, where its instructions need 4".
    pub fn against_model(&self) -> String {
        let model = self
            .modelled
            .map(|cycles| format!(", where its instructions need {}", mean(cycles)));
        format!("{self}{}", model.unwrap_or_default())
    }
}

impl std::fmt::Display for Pace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{} cycles an iteration of the compiled loop",
            mean(self.measured)
        )
    }
}

fn chain_cycles(asm: &Loop, mix: &InstructionMix) -> f64 {
    let Some(chain) = asm.chain else { return 0.0 };
    let length = f64::from(chain.length);
    let divides = match chain.kind {
        ChainKind::Recurrence => mix.divides.unwrap_or(0.0).min(length),
        _ => 0.0,
    };
    (length - divides) * LATENCY_CYCLES + divides * DIVIDE_LATENCY_CYCLES
}

fn divider_cycles(mix: &InstructionMix) -> f64 {
    let words = mix.lanes.unwrap_or(1.0) * f64::from(mix.precision_bits.unwrap_or(64)) / 64.0;
    mix.divides.unwrap_or(0.0) * DIVIDER_CYCLES * (words / 2.0).max(1.0)
        + mix.integer_divides.unwrap_or(0.0) * INTEGER_DIVIDE_CYCLES
}
