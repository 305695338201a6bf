//! What a counting run found, by function and loop.

use super::{Uncounted, is_runtime};
use crate::binary::{Module, Symbol, VariableStep, instruction::Amount};
use std::collections::BTreeMap;

pub enum Counts {
    Made(Vec<ModuleCounts>),
    /// With what the counting run did, as a predicate: "was stopped".
    Failed(String),
}

pub struct ModuleCounts {
    pub(super) module: Module,
    /// By the address of each function.
    pub(super) functions: BTreeMap<u64, Result<FunctionCounts, Uncounted>>,
    pub(super) has_loop_ended_by_clock: bool,
}

#[derive(Debug, Clone, Default)]
pub struct FunctionCounts {
    /// Its loops included.
    pub totals: Totals,
    /// As its `FunctionLoops` numbers them.
    pub loops: Vec<Result<LoopCounts, Uncounted>>,
}

#[derive(Debug, Clone, Default)]
pub struct LoopCounts {
    pub totals: Totals,
    pub iterations: u64,
    /// `None` where jumps through a table reach one of its blocks both from inside and outside.
    pub entries: Option<u64>,
    /// Those that are set at run time and were the same each time, with what held them.
    pub steps: Vec<(VariableStep, i32)>,
}

/// `None` where some instructions do not show how much they do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Totals {
    pub instructions: f64,
    pub flops: Option<f64>,
    pub bytes_loaded: Option<f64>,
    pub bytes_stored: Option<f64>,
}

impl Counts {
    pub fn of(
        &self,
        module: Option<&Module>,
        function: Option<&Symbol>,
    ) -> Result<&FunctionCounts, Uncounted> {
        let modules = match self {
            Self::Made(modules) => modules,
            Self::Failed(what) => return Err(Uncounted::RunFailed(what.clone())),
        };
        if module.is_some_and(is_runtime) {
            return Err(Uncounted::Runtime);
        }
        let found = module.zip(function).and_then(|(module, function)| {
            let counts = modules.iter().find(|counts| counts.module == *module)?;
            counts.functions.get(&function.addresses.start)
        });
        let found = found.ok_or(Uncounted::UnknownCode)?;
        found.as_ref().map_err(Uncounted::clone)
    }

    /// One that holds other loops or calls, whose work may then depend on the clock too.
    pub fn has_loop_ended_by_clock(&self) -> bool {
        matches!(self, Self::Made(modules) if modules.iter().any(|it| it.has_loop_ended_by_clock))
    }

    /// Gives up the functions that did other work in a second run of the same plan, by more than
    /// this share. Returns their share of all instructions.
    pub fn keep_what_agrees(&mut self, second: &Self, tolerance: f64) -> f64 {
        let (Self::Made(modules), Self::Made(others)) = (self, second) else {
            return 0.0;
        };
        let mut all: f64 = 0.0;
        let mut given_up = 0.0;
        for (module, other) in modules.iter_mut().zip(others) {
            for (own, other) in module.functions.values_mut().zip(other.functions.values()) {
                let Ok(totals) = own.as_ref().map(|counts| counts.totals) else {
                    continue;
                };
                all += totals.instructions;
                match other {
                    Ok(other) if totals.agrees_with(other.totals, tolerance) => {}
                    Ok(_) => {
                        given_up += totals.instructions;
                        *own = Err(Uncounted::Varies);
                    }
                    Err(why) => *own = Err(why.clone()),
                }
            }
        }
        given_up / all.max(1.0)
    }
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            instructions: 0.0,
            flops: Some(0.0),
            bytes_loaded: Some(0.0),
            bytes_stored: Some(0.0),
        }
    }
}

impl Totals {
    pub(super) fn add(&mut self, amount: Amount, times: u64) {
        let plus = |total: Option<f64>, each: u32| Some(total? + f64::from(each) * times as f64);
        self.flops = plus(self.flops, amount.flops);
        self.bytes_loaded = plus(self.bytes_loaded, amount.bytes_loaded);
        self.bytes_stored = plus(self.bytes_stored, amount.bytes_stored);
    }

    pub(super) fn merge(&mut self, other: Self) {
        let sum = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        self.instructions += other.instructions;
        self.flops = sum(self.flops, other.flops);
        self.bytes_loaded = sum(self.bytes_loaded, other.bytes_loaded);
        self.bytes_stored = sum(self.bytes_stored, other.bytes_stored);
    }

    /// Of code that runs a different number of times in each run, only what is 0 is known.
    pub(super) fn doubted(self) -> Self {
        let if_none = |total: Option<f64>| total.filter(|total| *total == 0.0);
        Self {
            instructions: 0.0,
            flops: if_none(self.flops),
            bytes_loaded: if_none(self.bytes_loaded),
            bytes_stored: if_none(self.bytes_stored),
        }
    }

    fn agrees_with(self, other: Self, tolerance: f64) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() <= tolerance * a.max(b);
        is_near(self.instructions, other.instructions)
            && self
                .flops
                .zip(other.flops)
                .is_none_or(|(a, b)| is_near(a, b))
    }

    pub(super) fn forget_bytes(&mut self) {
        self.bytes_loaded = None;
        self.bytes_stored = None;
    }
}
