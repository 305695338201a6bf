//! Notes, whenever a loop begins, the steps of its streams that are set at run time.

use super::routine::Routine;
use crate::binary::{Holder, VariableStep};

/// Two counters gather the bits that were ever set, and those that were ever clear.
pub struct HeldStep {
    pub owner: usize,
    pub holder: Holder,
    /// The first of the two.
    pub counter: usize,
}

impl HeldStep {
    /// `counters` is the number of those handed out so far.
    pub fn all_of(routine: &Routine, counters: &mut usize) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (owner, shape) in routine.loops.iter().enumerate() {
            for step in &shape.variable_steps {
                if !all.iter().any(|it| it.is_of(owner, step)) {
                    all.push(Self {
                        owner,
                        holder: step.holder,
                        counter: *counters,
                    });
                    *counters += 2;
                }
            }
        }
        all
    }

    pub fn is_of(&self, owner: usize, step: &VariableStep) -> bool {
        self.owner == owner && self.holder == step.holder
    }

    /// If it was the same each time. `bits` are the counters of all threads, joined by `or`.
    pub fn value(&self, bits: &[u64]) -> Option<i32> {
        let set = bits[self.counter] as i32;
        let clear = bits[self.counter + 1] as i32;
        (set == !clear).then_some(set)
    }
}
