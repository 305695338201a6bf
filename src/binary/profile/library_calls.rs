//! Shares the time of libraries out among the user's calls.
//!
//! The samples of time say how long each function of a library took. The stacks that were taken in
//! it say for which calls. So the calls add up to the libraries' functions, however few the stacks.

use super::{
    SampledRepeat,
    callers::{Callers, FoundCall, library_name},
    linked::{CodeAddress, LinkedModules},
    modules::SampledModule,
    times::TimeScale,
};
use crate::{
    binary::{Position, Stacks},
    model::{Warning, WarningKind, usage::LibraryCall},
};
use std::collections::BTreeMap;

/// The share of the time in libraries from which the lack of stacks is worth a warning.
const NOTABLE_PCT: f64 = 1.0;

/// A call, or a part of its figures.
pub struct CallShare {
    pub call: LibraryCall,
    pub coverage_pct: f64,
    /// The mean of a repeat.
    pub page_faults: f64,
    pub repeat: usize,
    /// Of the user's instruction, in that repeat's recording.
    pub position: Option<Position>,
}

#[derive(Default)]
struct LibraryFunction<'a> {
    coverage_pct: f64,
    stacks: u64,
    chains: Vec<Chain<'a>>,
}

struct Chain<'a> {
    repeat: usize,
    positions: &'a [Position],
    stacks: u64,
    page_faults: f64,
}

pub fn shares(
    repeats: &[SampledRepeat],
    modules: &[SampledModule],
    scale: &TimeScale,
) -> Vec<CallShare> {
    let is_asked = |repeat: &SampledRepeat| !matches!(repeat.recording.stacks, Stacks::NotAskedFor);
    if !repeats.iter().any(is_asked) {
        return Vec::new();
    }
    let linked = LinkedModules::of(repeats, modules);
    let mut callers = Callers::new(&linked);
    let mut shares = Vec::new();
    for (code, function) in library_functions(repeats, &linked, scale) {
        let without_caller = || FoundCall {
            call: LibraryCall {
                function: library_name(&linked, code),
                module: Some(linked.module(code).name()),
                ..LibraryCall::default()
            },
            position: None,
        };
        if function.stacks == 0 && function.coverage_pct > 0.0 {
            shares.push(CallShare {
                call: without_caller().call,
                coverage_pct: function.coverage_pct,
                page_faults: 0.0,
                repeat: 0,
                position: None,
            });
        }
        for chain in &function.chains {
            let found = callers.find(chain.repeat, chain.positions);
            let found = found.unwrap_or_else(without_caller);
            let share = chain.stacks as f64 / function.stacks.max(1) as f64;
            shares.push(CallShare {
                call: found.call,
                coverage_pct: share * function.coverage_pct,
                page_faults: chain.page_faults,
                repeat: chain.repeat,
                position: found.position,
            });
        }
    }
    shares.retain(|share| share.coverage_pct > 0.0 || share.page_faults > 0.0);
    shares
}

/// By where they begin.
fn library_functions<'a>(
    repeats: &'a [SampledRepeat],
    linked: &LinkedModules,
    scale: &TimeScale,
) -> BTreeMap<CodeAddress, LibraryFunction<'a>> {
    let mut functions: BTreeMap<CodeAddress, LibraryFunction> = BTreeMap::new();
    for (index, module) in linked.all().iter().enumerate() {
        for sampled in module.sampled.iter().flat_map(|it| it.functions()) {
            let code = CodeAddress {
                module: index,
                address: sampled.start(),
            };
            let tallies = sampled.by_address.iter().map(|(_, tally)| *tally);
            functions.entry(code).or_default().coverage_pct += scale.total_coverage_pct(tallies);
        }
    }
    let weights = fault_weights(repeats);
    for (index, repeat) in repeats.iter().enumerate() {
        let counts = repeat.recording.stack_counts();
        for (positions, count) in counts.iter().flat_map(|counts| &counts.by_chain) {
            let code = linked.start(linked.code(index, positions[0]));
            let function = functions.entry(code).or_default();
            function.stacks += count.by_clock;
            function.chains.push(Chain {
                repeat: index,
                positions,
                stacks: count.by_clock,
                page_faults: count.at_faults as f64 * weights[index],
            });
        }
    }
    functions.retain(|code, _| linked.is_library(*code));
    functions
}

/// For each repeat, what one stack at a fault adds to the mean number of faults of a repeat.
pub fn fault_weights(repeats: &[SampledRepeat]) -> Vec<f64> {
    let weight = |repeat: &SampledRepeat| repeat.recording.stack_counts()?.faults_a_stack;
    let usable = repeats.iter().filter_map(weight).count().max(1) as f64;
    let weights = repeats.iter().map(weight);
    weights.map(|it| it.unwrap_or(0.0) / usable).collect()
}

/// One entry for each line, loop and callee, the longest first.
pub fn merged(mut shares: Vec<CallShare>, profiled_time_s: f64) -> Vec<LibraryCall> {
    // A call may end in several libraries, and is listed with that of its largest share.
    shares.sort_by(|a, b| b.coverage_pct.total_cmp(&a.coverage_pct));
    let mut by_call = BTreeMap::new();
    for share in shares {
        let call = &share.call;
        let module = call.caller_module.as_ref().or(call.module.as_ref());
        let key = (
            call.function.clone(),
            [module, call.caller.as_ref(), call.file.as_ref()].map(Option::<&String>::cloned),
            call.line,
            call.within.clone(),
        );
        by_call
            .entry(key)
            .and_modify(|sum: &mut CallShare| {
                sum.coverage_pct += share.coverage_pct;
                sum.page_faults += share.page_faults;
            })
            .or_insert(share);
    }
    let mut sums = Vec::from_iter(by_call.into_values());
    sums.sort_by(|a, b| b.coverage_pct.total_cmp(&a.coverage_pct));
    let with_figures = |sum: CallShare| LibraryCall {
        // Not a median, so that the calls add up as the functions do.
        wall_time_s: Some(sum.coverage_pct / 100.0 * profiled_time_s),
        coverage_pct: Some(sum.coverage_pct),
        page_faults: whole_faults(sum.page_faults),
        ..sum.call
    };
    sums.into_iter().map(with_figures).collect()
}

/// `None` where no fault was sampled, which does not show that there was none.
pub fn whole_faults(estimate: f64) -> Option<u64> {
    (estimate > 0.0).then(|| estimate.round() as u64)
}

pub fn warning(repeats: &[SampledRepeat], calls: &[LibraryCall]) -> Option<Warning> {
    let library_pct: f64 = calls.iter().filter_map(|call| call.coverage_pct).sum();
    let why_not = |repeat: &SampledRepeat| match &repeat.recording.stacks {
        Stacks::Unavailable(why) => Some(why.clone()),
        _ => None,
    };
    let has_lost_faults = |repeat: &SampledRepeat| {
        let counts = repeat.recording.stack_counts();
        counts.is_some_and(|counts| counts.faults_a_stack.is_none())
    };
    let text = if repeats.iter().all(has_lost_faults) {
        "Page faults are not tied to lines, because too many of their samples were lost.".to_owned()
    } else if repeats.iter().all(|repeat| why_not(repeat).is_some()) {
        let why = why_not(repeats.first()?)?;
        let lacking = if library_pct >= NOTABLE_PCT {
            format!("Page faults, and {library_pct:.0}% of the time in libraries,")
        } else {
            "Page faults".to_owned()
        };
        format!("{lacking} are not tied to lines, because {why}.")
    } else {
        return None;
    };
    Some(WarningKind::Sampling.saying(text))
}
