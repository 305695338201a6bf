//! Loops that wait for their data.

use super::{Case, Diagnosis, FindingKind};
use crate::{
    analysis::standing::CeilingKind,
    model::{
        Level,
        code::{ChainKind, StrideKind},
        figures::{bytes, counted},
        labels::has_high_bandwidth,
        source::is_fortran,
    },
};

/// From here on, half of each cache line or more is fetched in vain.
const WASTEFUL_STRIDE_BYTES: u64 = 32;
/// At this share of the memory's bandwidth, nothing else matters, …
const SATURATED: f64 = 0.85;
/// … and from this share on it is the limit of a loop whose instructions have time to spare.
const NEARLY_SATURATED: f64 = 0.65;

pub fn stride(case: &Case) -> Option<Diagnosis> {
    let pace = case
        .pace
        .filter(|it| it.waits_for_data() && !case.has_calls())?;
    // Either may be what it waits for.
    let has_indirect = case.strides(StrideKind::Indirect).next().is_some();
    let diagnosis = strided(case).filter(|_| !has_indirect)?;
    Some(Diagnosis {
        finding: format!(
            "{}, and waits for it: {}",
            diagnosis.finding,
            pace.against_model()
        ),
        ..diagnosis
    })
}

/// What the code alone says of a large stride.
pub fn strided(case: &Case) -> Option<Diagnosis> {
    let steps = case.strides(StrideKind::Strided).filter_map(|it| it.bytes);
    let step = steps.map(i64::unsigned_abs).max()?;
    let index = if case.hot.file.as_deref().is_some_and(is_fortran) {
        "first"
    } else {
        "last"
    };
    let finding = format!(
        "walks through memory with a stride of {}",
        bytes(step as f64)
    );
    let advice = if case.hot.level == Some(Level::Single) {
        "Lay the data out in the order in which it is used, such as an array for each field of a \
         structure."
            .to_owned()
    } else {
        format!(
            "Interchange the loops so that the {index} index runs innermost, or lay the data out \
             in the order in which it is used."
        )
    };
    (step >= WASTEFUL_STRIDE_BYTES).then(|| Diagnosis::new(FindingKind::Stride, finding, advice))
}

pub fn indirect(case: &Case) -> Option<Diagnosis> {
    let pace = case.pace.filter(|_| !case.has_calls())?;
    if case
        .hot
        .chain
        .is_some_and(|it| it.kind == ChainKind::Pointers)
    {
        let finding = format!("chases pointers: each load needs the one before it ({pace})");
        let advice = "Keep the elements in an array, or follow several chains at once.";
        return (pace.measured >= 2.0 * pace.of_issue)
            .then(|| Diagnosis::new(FindingKind::DependencyChain, finding, advice));
    }
    let diagnosis = gathering(case).filter(|_| pace.waits_for_data() && strided(case).is_none())?;
    Some(Diagnosis {
        finding: format!(
            "{}, and waits for it: {}",
            diagnosis.finding,
            pace.against_model()
        ),
        ..diagnosis
    })
}

/// What the code alone says of indirect accesses.
pub fn gathering(case: &Case) -> Option<Diagnosis> {
    case.strides(StrideKind::Indirect).next()?;
    Some(Diagnosis::new(
        FindingKind::Gather,
        "gathers its data through indices".to_owned(),
        "Renumber the data so that neighbours lie together, or copy it into the order of use.",
    ))
}

pub fn bandwidth(case: &Case) -> Option<Diagnosis> {
    let standing = case.standing.filter(|it| it.kind == CeilingKind::Memory)?;
    let waits = case.pace?.waits_for_data();
    let is_bound = if standing.is_assumed {
        waits && standing.share() >= NEARLY_SATURATED && may_stream_from_memory(case)
    } else {
        standing.share() >= if waits { NEARLY_SATURATED } else { SATURATED }
    };
    let finding = format!(
        "moves {:.0}% of the node's {} ({} on {})",
        standing.reached_pct,
        standing.title(),
        standing.figures(),
        counted(standing.threads as usize, "thread")
    );
    let faster_memory = if has_high_bandwidth(&standing.ceiling) {
        ""
    } else {
        "HBM, "
    };
    // One core cannot draw all that the memory gives.
    let more_threads = if standing.threads == 1 {
        "more threads, "
    } else {
        ""
    };
    let advice = match format!("{faster_memory}{more_threads}").trim_end_matches(", ") {
        "" => "Only fewer bytes will help.".to_owned(),
        others => format!("Only {others} or fewer bytes will help."),
    };
    is_bound.then(|| Diagnosis::new(FindingKind::MemoryBandwidth, finding, advice))
}

/// The program holds far more than the caches do, and the loop only walks through arrays.
fn may_stream_from_memory(case: &Case) -> bool {
    let levels = case.run.ceilings_of(case.hot).map(|it| &it.bandwidths);
    let capacities = levels.into_iter().flatten();
    let cached = capacities.filter_map(|level| level.capacity_bytes).max();
    let is_large = case.run.footprint_bytes().zip(cached);
    is_large.is_some_and(|(held, cached)| held >= 2.0 * cached as f64)
        && case.strides(StrideKind::Unit).next().is_some()
        && !case.has_calls()
}
