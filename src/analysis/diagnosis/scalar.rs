//! Loops that would be faster as vector code, and what has kept them scalar.

use super::{
    Case, Diagnosis, FindingKind, arithmetic::REORDERING_ADVICE, is_scalar, is_vectorized, memory,
};
use crate::model::figures::mean;
use crate::model::{
    Loop,
    code::{ChainKind, StrideKind},
    figures::shortened,
    flags, labels,
    remark::{Hindrance, Remark, RemarkKind},
    source::is_fortran,
};

/// A scalar loop that runs so long is no remainder of its vector version.
const LONGER_THAN_A_REMAINDER: f64 = 100.0;
const LONGEST_QUOTE: usize = 160;
const INDEXED_ADVICE: &str = "If it only reads through its indices, and from other arrays than it \
    writes, say so with restrict or `omp simd`. If it writes through an index that may repeat, as \
    a histogram does, `omp simd` gives wrong results.";
const REORDERING_FLAGS: [&str; 4] = [
    "-Ofast",
    "-ffast-math",
    "-fassociative-math",
    "-funsafe-math-optimizations",
];

impl Case<'_> {
    /// Those that say why it was not vectorized.
    fn objections(&self) -> impl Iterator<Item = &Remark> {
        let remarks = self.hot.remarks.iter();
        remarks.filter(|it| it.kind == RemarkKind::NotVectorized && it.cause.is_some())
    }

    pub(super) fn has_remark(&self, cause: Hindrance) -> bool {
        self.objections().any(|it| it.cause == Some(cause))
    }

    pub(super) fn may_reorder(&self) -> bool {
        let words = self
            .run
            .labels
            .get(labels::FLAGS)
            .map(|it| flags::split(it));
        let mut words = words.into_iter().flatten();
        words.any(|flag| REORDERING_FLAGS.contains(&flag.as_str()))
    }

    fn is_held_back_by_being_scalar(&self) -> bool {
        let is_busy = self.pace.is_some_and(|pace| pace.is_busy());
        let is_innermost = !self.hot.level.is_some_and(|it| it.has_nested_loops());
        is_scalar(self.hot) && is_innermost && (is_busy || self.is_faster_as_vectors)
    }

    /// A store may then hit one element twice, as a histogram's does, which `omp simd` gets wrong.
    fn may_write_through_indices(&self) -> bool {
        self.strides(StrideKind::Indirect).next().is_some() && self.mix.stores != Some(0.0)
    }

    fn overlap_advice(&self) -> &'static str {
        if self.hot.file.as_deref().is_some_and(is_fortran) {
            "If they never do, pass them as plain arrays; where no iteration needs another's \
             result, `!$omp simd` works too."
        } else {
            "If they never do, say so with restrict; where no iteration needs another's result, \
             `#pragma omp simd` works too."
        }
    }
}

/// The compiler made a vector version for arrays that do not overlap, and the program passes it by.
pub fn overlap(case: &Case) -> Option<Diagnosis> {
    let trips = case.hot.iterations_per_entry()?;
    let is_passed_by = |asm: &&Loop| {
        is_vectorized(asm) && asm.symbol == case.hot.symbol && asm.entries.get() == Some(0.0)
    };
    // The other thing that such a check asks is whether a step is one element.
    let walks_plainly = !case.hot.strides.is_empty()
        && (case.hot.strides.iter())
            .all(|it| matches!(it.kind, StrideKind::Unit | StrideKind::Fixed));
    let has_failed_check = is_scalar(case.hot)
        && trips >= LONGER_THAN_A_REMAINDER
        && walks_plainly
        && case.loops.iter().any(is_passed_by);
    let finding = format!(
        "fails its check for aliasing at run time: its vector version is never entered, and the \
         scalar one runs {} iterations an entry",
        mean(trips)
    );
    let advice = "Its arrays overlap, or seem to. Write to an array of its own, or if no iteration \
                  reads what another wrote, say so with `omp simd`.";
    has_failed_check.then(|| Diagnosis::new(FindingKind::Aliasing, finding, advice))
}

/// C and C++ hand a complex product that gives NaN, and every quotient, to the compiler's runtime.
pub fn complex_rules(case: &Case) -> Option<Diagnosis> {
    let assembly = case.hot.assembly.as_deref()?;
    let helpers = ["__muldc3", "__mulsc3", "__divdc3", "__divsc3"];
    let helper = helpers
        .iter()
        .find(|name| assembly.contains(&format!("<{name}>")))?;
    let finding = format!(
        "cannot be vectorized, because the rules for infinite complex numbers put a call of \
         {helper} in it"
    );
    let advice = "If it meets no infinity or NaN, add -fcx-fortran-rules (gcc, clang 18) or \
                  -ffast-math.";
    let diagnosis = Diagnosis::new(FindingKind::Scalar, finding, advice);
    let is_busy = case.pace.is_some_and(|pace| pace.is_busy()) || case.is_faster_as_vectors;
    let is_innermost = !case.hot.level.is_some_and(|it| it.has_nested_loops());
    (is_busy && is_innermost).then_some(diagnosis)
}

/// By the compiler's own account.
pub fn hindered(case: &Case) -> Option<Diagnosis> {
    if !case.is_held_back_by_being_scalar() {
        return None;
    }
    let remark = case.objections().min_by_key(|it| it.cause)?;
    let (kind, reason, advice) = match remark.cause? {
        Hindrance::Reordering => (
            FindingKind::ReductionOrder,
            "it may not reorder the sum",
            REORDERING_ADVICE,
        ),
        Hindrance::Aliasing if case.may_write_through_indices() => (
            FindingKind::Aliasing,
            "of aliasing: what it reaches through indices may overlap what it writes",
            INDEXED_ADVICE,
        ),
        Hindrance::Aliasing => (
            FindingKind::Aliasing,
            "of aliasing: its arrays may overlap",
            case.overlap_advice(),
        ),
        Hindrance::Dependency => (
            FindingKind::DependencyChain,
            "it sees a dependency between iterations",
            "If there is none, say so with `omp simd`. Writing through an index that repeats is one.",
        ),
        Hindrance::Call => (
            FindingKind::Scalar,
            "of a call",
            "Let the callee be inlined; for sqrt and the like, add -fno-math-errno.",
        ),
        Hindrance::ControlFlow | Hindrance::TripCount => (
            FindingKind::Scalar,
            "of its control flow",
            "Give it one exit, a count that is known at its start, and branches that only choose \
             between values.",
        ),
        Hindrance::AccessPattern | Hindrance::Cost | Hindrance::Other => return None,
    };
    let finding = format!(
        "is left scalar by {} because {reason} (line {}: “{}”)",
        case.compiler(),
        remark.line,
        shortened(&remark.text, LONGEST_QUOTE)
    );
    Some(Diagnosis::new(kind, finding, advice))
}

/// By what its code shows, where the compiler gave no reason.
pub fn unexplained(case: &Case) -> Option<Diagnosis> {
    let is_busy = case.pace.is_some_and(|pace| pace.is_busy()) && !case.has_calls();
    let accesses = case
        .mix
        .loads
        .zip(case.mix.stores)
        .map(|(loads, stores)| loads + stores);
    let arithmetic = [
        case.mix.adds,
        case.mix.multiplies,
        case.mix.fused_multiply_adds,
    ];
    let arithmetic: f64 = arithmetic.into_iter().flatten().sum();
    let is_mostly_accesses = accesses >= Some(arithmetic) && arithmetic > 0.0;
    let scattered = memory::gathering(case).or_else(|| memory::strided(case));
    if let Some(diagnosis) = scattered {
        let finding = format!(
            "{}, so it moves one element at a time ({})",
            diagnosis.finding, case.pace?
        );
        return (is_busy && is_mostly_accesses).then_some(Diagnosis {
            finding,
            ..diagnosis
        });
    }
    if !case.is_held_back_by_being_scalar() || arithmetic == 0.0 || case.has_calls() {
        return None;
    }
    match case.hot.chain.map(|chain| chain.kind) {
        Some(ChainKind::Sum) if !case.may_reorder() => {
            let finding = format!(
                "is left scalar by {}, which may not reorder the sum of its reduction",
                case.compiler()
            );
            Some(Diagnosis::new(
                FindingKind::ReductionOrder,
                finding,
                REORDERING_ADVICE,
            ))
        }
        Some(_) => None,
        None => {
            let said = case.hot.remarks.iter();
            let said = said.rev().find(|it| it.kind == RemarkKind::NotVectorized);
            let quote = said.map(|it| format!("; “{}”", shortened(&it.text, LONGEST_QUOTE)));
            let finding = format!(
                "is scalar, and its instructions take its time ({}{})",
                case.pace?.against_model(),
                quote.unwrap_or_default()
            );
            let advice = if case.hot.remarks.is_empty() {
                "Build it with -O3 and -march, and pass --remarks for the compiler's reasons."
            } else {
                "If its iterations are independent, try `omp simd`."
            };
            Some(Diagnosis::new(FindingKind::Scalar, finding, advice))
        }
    }
}
