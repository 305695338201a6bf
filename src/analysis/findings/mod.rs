//! What a comparison means, in sentences. A rule speaks only where the figures support it.

mod causes;
mod memory;
mod missing_time;
mod mpi;
mod outside;
mod ranking;
mod serial;
mod setup;
mod unpaired;
mod vectors;
mod whole_run;
mod work;

use super::{ComparedRun, Comparison, Row, Study, threads};
use crate::model::{RunId, figures::listed, timing::significant};
use serde::Serialize;
use std::collections::BTreeMap;

/// A sentence names no more loops than this. Its `rows` has them all.
const MOST_NAMED: usize = 4;
/// A difference in a colder loop explains nothing.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;

/// The rule that found it. The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    NotComparable,
    OtherArguments,
    WholeRun,
    SingleLoop,
    NewLoop,
    BandwidthBound,
    NotBandwidthBound,
    SerialTime,
    Vectorization,
    Remainder,
    Flags,
    MissingTime,
    SeveralChanges,
    UnlikeConditions,
    UnusedLink,
    VectorLengths,
    Ranking,
    OtherWork,
    OtherFlops,
    MoreBytes,
    Imbalance,
    ShortTrips,
    Stride,
    Gather,
    MemoryBandwidth,
    Aliasing,
    DependencyChain,
    Divides,
    ReductionOrder,
    AtTheLimit,
    Scalar,
    LibraryCall,
    PageFaults,
    SystemTime,
    Waiting,
    MpiWaiting,
}

#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub text: String,
    /// The time at stake.
    pub seconds: Option<f64>,
    /// It qualifies the comparison instead of explaining it.
    pub warning: bool,
    pub runs: Vec<RunId>,
    /// The keys of the rows that it speaks of.
    pub rows: Vec<String>,
}

impl FindingKind {
    /// It decides how everything else is to be read.
    pub fn comes_first(self) -> bool {
        matches!(
            self,
            Self::NotComparable | Self::OtherArguments | Self::OtherWork
        )
    }

    /// For a kind that tells why a loop takes its time: that in two or three words.
    pub fn cause(self) -> Option<&'static str> {
        Some(match self {
            Self::MoreBytes => "more bytes",
            Self::Imbalance => "imbalance",
            Self::ShortTrips => "short trips",
            Self::Stride => "a stride",
            Self::Gather => "gathers",
            Self::MemoryBandwidth => "memory bandwidth",
            Self::Aliasing => "aliasing",
            Self::DependencyChain => "a dependency chain",
            Self::Divides => "divides",
            Self::ReductionOrder => "the order of a reduction",
            Self::Scalar => "scalar code",
            _ => return None,
        })
    }

    /// It holds for a run by itself, whatever that is compared with.
    pub fn is_about_one_run(self) -> bool {
        self >= Self::Imbalance
    }

    fn is_warning(self) -> bool {
        self.comes_first()
            || matches!(
                self,
                Self::MissingTime
                    | Self::SeveralChanges
                    | Self::UnlikeConditions
                    | Self::UnusedLink
                    | Self::VectorLengths
            )
    }
}

impl Finding {
    fn new<'a>(
        kind: FindingKind,
        text: String,
        seconds: Option<f64>,
        runs: impl IntoIterator<Item = &'a ComparedRun>,
    ) -> Self {
        Self {
            kind,
            text,
            seconds: seconds.map(|seconds| significant(seconds, 4)),
            warning: kind.is_warning(),
            runs: runs.into_iter().map(|run| run.id).collect(),
            rows: Vec::new(),
        }
    }

    fn tells_more_than(&self, symptom: &Self) -> bool {
        self.rows == symptom.rows && symptom.runs.iter().all(|run| self.runs.contains(run))
    }

    fn about<'r, 'a: 'r>(self, rows: impl IntoIterator<Item = &'r Row<'a>>) -> Self {
        Self {
            rows: rows.into_iter().map(|row| row.key.clone()).collect(),
            ..self
        }
    }
}

/// What undoes the comparison, then the headline and the ranking, then the rest by the seconds at
/// stake, and last the warnings.
pub fn find(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let rows_by_run = comparison.rows_by_run();
    // These rules read every row, and take most of the time.
    let ((causes, other_work), (of_memory, of_single_loops, mut symptoms)) = threads::both(
        || {
            let causes = [
                work::more_bytes(study, comparison),
                causes::find(study, comparison),
            ];
            (one_a_loop(causes), work::other_work(study, comparison))
        },
        || {
            (
                memory::find(study, comparison, &rows_by_run),
                whole_run::single_loops(comparison, &rows_by_run),
                vectors::differences(study, comparison),
            )
        },
    );
    let mut headline = whole_run::find(comparison, &rows_by_run, &causes);
    let explained = headline.first().and_then(|it| {
        comparison
            .runs
            .iter()
            .position(|run| Some(&run.id) == it.runs.get(1))
    });
    let mut rest = headline.split_off(headline.len().min(1));
    headline.extend(ranking::find(comparison));
    rest.extend(unpaired::new_loops(study, comparison, &rows_by_run));
    rest.extend(outside::library_calls(study, comparison));
    rest.extend(outside::kernel_and_waiting(study, comparison));
    rest.extend(mpi::find(comparison));
    rest.extend(of_memory);
    rest.extend(of_single_loops);
    // What is true of every run explains no difference, so it is told only where there is one.
    if shows_a_difference(comparison) {
        symptoms.extend(serial::find(comparison, &rows_by_run, explained));
        symptoms.extend(vectors::remainders(comparison));
        rest.extend(setup::flags(comparison));
    }
    symptoms.retain(|symptom| !causes.iter().any(|cause| cause.tells_more_than(symptom)));
    let (other_work, other_flops): (Vec<_>, Vec<_>) = other_work
        .into_iter()
        .partition(|finding| finding.kind.comes_first());
    // A cause goes before a finding that only states the same seconds.
    let mut rest = Vec::from_iter([causes, other_flops, rest, symptoms].into_iter().flatten());
    largest_first(&mut rest);
    let parts = [
        setup::refusals(comparison),
        setup::arguments(comparison),
        other_work,
        headline,
        rest,
        Vec::from_iter(missing_time::find(comparison)),
        setup::warnings(comparison),
        Vec::from_iter(vectors::lengths(comparison)),
        Vec::from_iter(unpaired::unused_links(comparison)),
    ];
    parts.into_iter().flatten().collect()
}

/// For each loop, the cause that explains a difference, and of two such the later one.
fn one_a_loop(lists: [Vec<Finding>; 2]) -> Vec<Finding> {
    let mut by_loop: BTreeMap<Vec<String>, Finding> = BTreeMap::new();
    for finding in lists.into_iter().flatten() {
        // That a loop is scalar, or at the memory's limit, says less than that it moves more bytes.
        let is_vague = finding.runs.len() == 1
            || matches!(
                finding.kind,
                FindingKind::Scalar | FindingKind::MemoryBandwidth
            );
        if !(is_vague && by_loop.contains_key(&finding.rows)) {
            by_loop.insert(finding.rows.clone(), finding);
        }
    }
    by_loop.into_values().collect()
}

/// "In gcc, ", where there is more than one run.
fn in_run(comparison: &Comparison, run: &ComparedRun) -> String {
    match comparison.runs.len() {
        1 => String::new(),
        _ => format!("In {}, ", run.title),
    }
}

fn largest_first(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        b.seconds
            .unwrap_or(0.0)
            .total_cmp(&a.seconds.unwrap_or(0.0))
    });
}

fn shows_a_difference(comparison: &Comparison) -> bool {
    let is_notable = |row: &&Row| {
        row.cells
            .listed()
            .any(|(run, _)| comparison.share_pct(row, run) >= Some(NOTABLE_COVERAGE_PCT))
    };
    let cells = comparison
        .rows
        .iter()
        .filter(is_notable)
        .flat_map(|row| row.cells.listed());
    // Runs that cannot be compared at all differ in nothing that a loop could explain.
    let mut of_loops = cells.filter(|(run, _)| !comparison.runs[*run].judgement.is_refused());
    comparison.runs.iter().any(|run| run.judgement.is_change())
        || of_loops.any(|(_, cell)| cell.judgement.is_change() || cell.judgement.is_refused())
}

/// "a, b, c, d and 3 more".
fn some_of(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    items.truncate(MOST_NAMED);
    items.extend((more > 0).then(|| format!("{more} more")));
    listed(items)
}
