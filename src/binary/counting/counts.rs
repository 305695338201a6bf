//! What a counting run found, by function and loop.

use super::{Uncounted, is_runtime};
use crate::binary::{Module, Symbol, instruction::Amount};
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
}

#[derive(Debug, Clone, Default)]
pub struct FunctionCounts {
    /// Its loops included.
    pub totals: Totals,
    /// As its `FunctionLoops` numbers them.
    pub loops: Vec<Result<LoopCounts, Uncounted>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoopCounts {
    pub totals: Totals,
    pub iterations: u64,
    /// `None` where jumps through a table reach one of its blocks both from inside and outside.
    pub entries: Option<u64>,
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

    pub(super) fn forget_bytes(&mut self) {
        self.bytes_loaded = None;
        self.bytes_stored = None;
    }
}
