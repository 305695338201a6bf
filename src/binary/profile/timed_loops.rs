//! Gives the loops of a function their samples, and decides which of them keep their text.

use super::{
    counted::CountedFunction,
    library_calls::{CallShare, whole_faults},
    modules::{SampledFunction, SampledModule},
    outside::Outside,
    times::{Tally, TimeScale},
    unread_source::UnreadSources,
};
use crate::{
    binary::{Unread, VariableStep},
    model::Loop,
};
use std::collections::{BTreeMap, HashMap};

/// From this coverage on, a loop keeps its assembly.
const ASSEMBLY_COVERAGE_PCT: f64 = 1.0;
/// From this coverage of a source loop on, with the loops inside it, it keeps its text.
const TEXT_COVERAGE_PCT: f64 = 0.5;

pub struct TimedLoop {
    asm: Loop,
    /// Nested loops and the libraries that they call included.
    whole_pct: f64,
    /// The shares of the libraries' time whose calls it holds.
    shares: Vec<usize>,
    /// Why it is named without its source, where the user can be expected to have that.
    unread: Option<Unread>,
    /// Those that the counting run saw unchanged, with their values.
    pub steps: Vec<(VariableStep, i32)>,
}

/// The loops that have samples, page faults or calls of libraries, and those around them.
pub fn of(
    module: &SampledModule,
    function: &SampledFunction,
    scale: &TimeScale,
    mut counted: Option<CountedFunction>,
    vector_bits: Option<u32>,
) -> Vec<TimedLoop> {
    let Some(loops) = function.loops() else {
        return Vec::new();
    };
    let mut tallies: BTreeMap<usize, Tally> = BTreeMap::new();
    let mut by_address: HashMap<usize, BTreeMap<u64, u64>> = HashMap::new();
    for (address, tally) in &function.by_address {
        if let Some(index) = loops.at(*address) {
            tallies.entry(index).or_default().add(tally);
            let samples = by_address.entry(index).or_default();
            *samples.entry(*address).or_default() += tally.total();
        }
    }
    let mut outsides: BTreeMap<usize, Outside> = BTreeMap::new();
    for (address, outside) in &function.outside {
        if let Some(index) = loops.at(*address) {
            tallies.entry(index).or_default();
            outsides.entry(index).or_default().add(outside);
        }
    }
    let mut timed = Vec::new();
    let mut inside_pct: HashMap<Option<String>, f64> = HashMap::new();
    let described = match &counted {
        Some(counted) => counted.describe(&loops, tallies.keys().copied(), vector_bits),
        None => loops.describe(tallies.keys().copied(), vector_bits),
    };
    // Backwards, so that each loop comes before the one around it.
    for described in described.into_iter().rev() {
        let tally = tallies.remove(&described.index).unwrap_or_default();
        let mut asm = scale.timed(described.asm, &tally);
        if let Some(counted) = &mut counted {
            counted.fill_loop(&mut asm, described.index, &tally);
        }
        let own_pct = asm.coverage_pct.unwrap_or(0.0);
        if own_pct >= ASSEMBLY_COVERAGE_PCT {
            asm.assembly = Some(loops.assembly(described.index));
            asm.assembly_lines = loops.assembly_lines(described.index, &asm);
        }
        if let Some(samples) = by_address.get(&described.index) {
            asm.lines = loops.time_by_line(&asm, samples);
        }
        let outside = outsides.remove(&described.index).unwrap_or_default();
        asm.page_faults = whole_faults(outside.page_faults);
        let nested_pct = inside_pct.remove(&asm.asm_id).unwrap_or(0.0);
        let whole_pct = own_pct + outside.library_pct + nested_pct;
        *inside_pct.entry(asm.within.clone()).or_default() += whole_pct;
        timed.push(TimedLoop {
            asm,
            whole_pct,
            shares: outside.shares,
            steps: counted
                .iter()
                .flat_map(|it| it.steps(described.index))
                .collect(),
            unread: described.unread.filter(|_| !module.is_system()),
        });
    }
    timed.reverse();
    timed
}

/// Tells each call which loop holds it.
pub fn place_calls(loops: &[TimedLoop], shares: &mut [CallShare]) {
    for timed in loops {
        for index in &timed.shares {
            shares[*index].call.within.clone_from(&timed.asm.asm_id);
        }
    }
}

/// A source loop may be hot though none of its copies and remainders is.
pub fn with_text_if_hot(loops: Vec<TimedLoop>, unread: &mut UnreadSources) -> Vec<Loop> {
    let mut by_location: HashMap<Option<String>, f64> = HashMap::new();
    for timed in &loops {
        *by_location.entry(timed.asm.location()).or_default() += timed.whole_pct;
    }
    let finished = |mut timed: TimedLoop| {
        if by_location[&timed.asm.location()] < TEXT_COVERAGE_PCT {
            timed.asm.source = None;
        } else if let Some((file, why)) = timed.asm.file.as_ref().zip(timed.unread) {
            unread.note(file, why);
        }
        if timed.asm.source.is_none() && timed.asm.assembly.is_none() {
            timed.asm.lines = Vec::new();
        }
        timed.asm
    };
    loops.into_iter().map(finished).collect()
}
