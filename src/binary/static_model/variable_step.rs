//! Steps that are set at run time: where a run finds them, and the strides that follow.

use super::{
    induction::{Course, Induction},
    locations,
    pattern::{self, MOST_STEP_BYTES},
    strides::{Accesses, Walk},
    value::Value,
};
use crate::{
    binary::{
        dataflow::{FIRST_VECTOR, STACK_POINTER},
        flow::Graph,
    },
    model::code::{Stride, StrideKind},
};

/// The step of some of a loop's `Variable` streams.
#[derive(Debug, Clone)]
pub struct VariableStep {
    /// It holds before the first instruction of the loop's header, in every pass.
    pub holder: Holder,
    /// A pass advances by `scale × held + offset` bytes.
    scale: i64,
    offset: i64,
    walk: Walk,
}

/// Only its lowest 32 bits count, with their sign: the compiler may have left the others unset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    /// A general register, by the processor's number for it.
    Register(u8),
    /// Memory at so many bytes from such a register.
    Slot { base: u8, offset: i64 },
}

impl VariableStep {
    /// Replaces its streams among the loop's `strides`, for a run in which it always held this.
    pub fn settle(&self, held: i32, strides: &mut Vec<Stride>) {
        let step = (self.scale.checked_mul(held.into()))
            .and_then(|step| step.checked_add(self.offset))
            .filter(|step| (-MOST_STEP_BYTES..=MOST_STEP_BYTES).contains(step));
        let variable = strides
            .iter_mut()
            .find(|it| it.kind == StrideKind::Variable);
        if let Some((step, variable)) = step.zip(variable) {
            variable.streams -= self.walk.streams() as f64;
            strides.extend(self.walk.strides(step));
            pattern::tidy(strides);
        }
    }
}

/// Those that a register or a slot holds. `header` is the loop's first block.
pub fn all(
    accesses: Accesses,
    induction: &Induction,
    course: &Course,
    graph: &Graph,
    header: usize,
) -> Vec<VariableStep> {
    let first = locations::placed(graph, header).next();
    let growth_ahead = first.map_or(0, |first| first.growth_ahead);
    let holder = |location: usize| match induction.locations.slot_at(location) {
        None => (location < FIRST_VECTOR.into()).then_some(Holder::Register(location as u8)),
        Some(slot) => {
            let base = slot.base.filter(|_| slot.bytes >= 4)?;
            let shift = if base == STACK_POINTER {
                growth_ahead
            } else {
                0
            };
            let offset = slot.offset - shift;
            Some(Holder::Slot { base, offset })
        }
    };
    let held_somewhere = |(step, walk): (Value, Walk)| {
        course.kept.iter().find_map(|(&location, held)| {
            let term = step.terms().first()?;
            let scale = term
                .coefficient
                .checked_div(held.coefficient(&term.factors))?;
            Some(VariableStep {
                offset: step.minus(&held.scaled(scale)).as_constant()?,
                holder: holder(location)?,
                scale,
                walk: walk.clone(),
            })
        })
    };
    accesses
        .walks
        .into_iter()
        .filter_map(held_somewhere)
        .collect()
}
