//! Loops whose own arithmetic sets their pace.

use super::{Case, Diagnosis, FindingKind, is_scalar, is_vectorized, pace::Pace};
use crate::model::figures::mean;
use crate::{
    analysis::standing::CeilingKind,
    model::{
        code::{Bottleneck, Chain, ChainKind},
        figures::counted,
        remark::Hindrance,
    },
};

/// A cause must be able to account for this share of the measured cycles.
const MOST_CYCLES: f64 = 0.4;
/// No addition or multiplication is quicker. A loop that is has overlapped its chains.
const LEAST_LATENCY_CYCLES: f64 = 1.6;
const AT_THE_LIMIT: f64 = 0.7;

pub const REORDERING_ADVICE: &str = "Allow that with `omp simd reduction`, or with \
    -fassociative-math -fno-signed-zeros -fno-trapping-math; the last digits may change.";

/// The loop's chain, if its iterations wait for that.
fn binding_chain(case: &Case, kind: ChainKind) -> Option<(Chain, Pace)> {
    let chain = case.hot.chain.filter(|it| it.kind == kind)?;
    let pace = case.pace.filter(|_| !case.has_calls())?;
    let is_longest = pace.bound_by == Some(Bottleneck::Dependency)
        || pace.of_chain >= pace.of_issue.max(pace.of_divides);
    let could_bind = pace.of_chain >= MOST_CYCLES * pace.measured
        && pace.measured >= LEAST_LATENCY_CYCLES * f64::from(chain.length);
    (is_longest && could_bind).then_some((chain, pace))
}

pub fn recurrence(case: &Case) -> Option<Diagnosis> {
    let (chain, pace) = binding_chain(case, ChainKind::Recurrence)?;
    let finding = format!(
        "is bound by a dependency chain: each iteration waits for a result of the one before, \
         through {} ({pace})",
        counted(chain.length as usize, "instruction")
    );
    let advice = "No flag breaks it. Run several independent chains side by side, or shorten it.";
    Some(Diagnosis::new(
        FindingKind::DependencyChain,
        finding,
        advice,
    ))
}

pub fn divides(case: &Case) -> Option<Diagnosis> {
    let pace = case.pace?;
    let is_longest = pace.bound_by == Some(Bottleneck::Divider)
        || pace.of_divides >= pace.of_issue.max(pace.of_chain);
    if !is_longest || pace.of_divides < MOST_CYCLES * pace.measured {
        return None;
    }
    let (count, what, advice) = match case.mix.divides.filter(|count| *count > 0.0) {
        Some(count) => (
            count,
            "divides or square roots",
            "Multiply by a reciprocal that is computed once, or put fractions over one denominator.",
        ),
        None => (
            case.mix.integer_divides?,
            "integer divides",
            "Make the divisor a constant or a power of two, or keep a running remainder.",
        ),
    };
    let finding = format!(
        "is bound by the divider: {what} take most of its {pace}, {} in each",
        mean(count)
    );
    Some(Diagnosis::new(FindingKind::Divides, finding, advice))
}

pub fn sum(case: &Case) -> Option<Diagnosis> {
    let (_, pace) = binding_chain(case, ChainKind::Sum)?;
    if is_vectorized(case.hot) && !case.has_remark(Hindrance::Reordering) {
        let finding = format!(
            "waits for its reduction: each addition to the sum needs the one before ({pace})"
        );
        let advice = "Keep several partial sums, and add them up after the loop.";
        return Some(Diagnosis::new(FindingKind::ReductionOrder, finding, advice));
    }
    let finding = format!(
        "adds up its reduction one term after another, because {} may not reorder the sum ({pace})",
        case.compiler()
    );
    // With leave to reorder, something else has kept it scalar.
    let diagnosis = Diagnosis::new(FindingKind::ReductionOrder, finding, REORDERING_ADVICE);
    (!case.may_reorder() || case.has_remark(Hindrance::Reordering)).then_some(diagnosis)
}

pub fn at_the_limit(case: &Case) -> Option<Diagnosis> {
    let standing = case.standing.filter(|it| it.share() >= AT_THE_LIMIT)?;
    let advice = match standing.kind {
        CeilingKind::Peak => "Only fewer flops or more cores will help.",
        CeilingKind::FirstCache => "Only fewer loads and stores will help.",
        // Its data may lie in a faster cache, whose limit is far off.
        CeilingKind::OuterCache if standing.is_assumed => return None,
        CeilingKind::OuterCache if case.pace?.waits_for_data() && !is_scalar(case.hot) => {
            "Only blocking it for a smaller cache, or fewer bytes, will help."
        }
        CeilingKind::OuterCache | CeilingKind::Memory => return None,
    };
    let finding = format!(
        "is already at the limit: it reaches {:.0}% of the node's {} ({})",
        standing.reached_pct,
        standing.title(),
        standing.figures()
    );
    Some(Diagnosis::new(FindingKind::AtTheLimit, finding, advice).staking(standing.saving_s))
}
