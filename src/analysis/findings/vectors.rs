//! Loops that one build vectorizes and another does not, and remainders that eat the gain.

use super::{Finding, FindingKind, largest_first, some_of};
use crate::{
    analysis::{
        Cell, ComparedRun, Comparison, JudgedTimes, ReasonKind, Row, Study, Verdict,
        rules::{HOT_COVERAGE_PCT, SCALAR_PCT, VECTORIZED_PCT},
    },
    model::{Loop, figures::times, labels, metric::Metric},
};
use std::collections::BTreeSet;

/// The least share of its run, by time or by max time, that makes a loop's vectorization worth a
/// sentence.
const NOTABLE_SHARE: f64 = 0.002;
const MOST_DIFFERENCES: usize = 12;
/// A remainder is told from this share of its hot loop on.
const NOTABLE_REMAINDER: f64 = 0.05;

/// One run's version of a loop.
#[derive(Clone, Copy)]
struct Version<'c> {
    run: &'c ComparedRun,
    cell: &'c Cell<'c>,
    ratio_pct: f64,
}

pub fn differences(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let base = &comparison.baseline().configuration;
    let mut found = Vec::new();
    for row in comparison.rows.iter().filter(|row| row.is_placed()) {
        let of_row = row.cells.listed().filter_map(|(run, _)| {
            Some((
                &comparison.runs[run],
                difference(study, comparison, row, run)?,
            ))
        });
        let mut told = BTreeSet::new();
        for (run, finding) in of_row {
            let compiler = run
                .configuration
                .get(labels::COMPILER)
                .filter(|own| Some(*own) != base.get(labels::COMPILER));
            found.extend(
                told.insert(compiler.unwrap_or(&run.title))
                    .then_some(finding),
            );
        }
    }
    largest_first(&mut found);
    found.truncate(MOST_DIFFERENCES);
    found
}

fn difference(study: &Study, comparison: &Comparison, row: &Row, other: usize) -> Option<Finding> {
    let version = |run: usize| {
        let cell = &row.cells[run];
        Some(Version {
            run: &comparison.runs[run],
            cell,
            ratio_pct: cell.figure(Metric::VEC_RATIO).whole()?,
        })
    };
    let mut versions = [version(comparison.baseline_index)?, version(other)?];
    if versions[0].ratio_pct > versions[1].ratio_pct {
        versions.reverse();
    }
    let [scalar, vector] = versions;
    let judged = &row.cells[other];
    // Two cells that were not judged against each other may not be one loop.
    if scalar.ratio_pct > SCALAR_PCT
        || vector.ratio_pct < VECTORIZED_PCT
        || judged.judgement.evidence.is_none()
        || judged.nest.is_some()
    {
        return None;
    }
    let figures = versions
        .iter()
        .flat_map(|it| [Metric::TIME, Metric::MAX_TIME].map(|metric| it.cell.figure(metric)));
    if figures
        .filter_map(|figure| figure.whole())
        .reduce(f64::max)?
        < NOTABLE_SHARE * comparison.baseline().total_s
    {
        return None;
    }
    let is_noise = judged.judgement.reason_kind == Some(ReasonKind::Noise);
    let (metric, verdict, whose) = if is_noise {
        let by_max = study.judge_slowest_threads(row, [comparison.baseline_index, other])?;
        (Metric::MAX_TIME, by_max.verdict, "slowest thread ")
    } else {
        (Metric::TIME, judged.judgement.verdict, "")
    };
    let change = JudgedTimes {
        before_s: scalar.cell.figure(metric).whole()?,
        after_s: vector.cell.figure(metric).whole()?,
    };
    let text = format!(
        "{} vectorizes {} and {} does not ({:.0}% against {:.0}%). {} ({whose}{}).",
        vector.run.title,
        row.title,
        scalar.run.title,
        vector.ratio_pct,
        scalar.ratio_pct,
        outcome(scalar, vector, change, verdict)?,
        change.text(scalar.run, vector.run)
    );
    Some(
        Finding::new(
            FindingKind::Vectorization,
            text,
            Some(change.saved_s().abs()),
            [scalar.run, vector.run],
        )
        .about([row]),
    )
}

/// Whether vectorizing paid, if the times tell.
fn outcome(
    scalar: Version,
    vector: Version,
    change: JudgedTimes,
    verdict: Verdict,
) -> Option<String> {
    // On another machine or memory, the vectors are not what has changed the time.
    let differ_in = |key| scalar.run.configuration.get(key) != vector.run.configuration.get(key);
    let JudgedTimes { before_s, after_s } = change;
    let has_cpus = [scalar, vector]
        .iter()
        .all(|it| it.run.configuration.get(labels::CPU).is_some());
    if differ_in(labels::MEMORY)
        || has_cpus && differ_in(labels::CPU)
        || before_s.min(after_s) <= 0.0
    {
        return None;
    }
    Some(match verdict {
        Verdict::Same => "It did not pay: the time is the same".to_owned(),
        Verdict::Faster | Verdict::Slower if after_s < before_s => {
            format!("It paid: {} faster", times(before_s / after_s))
        }
        Verdict::Faster | Verdict::Slower => {
            format!("It did not pay: {} slower", times(after_s / before_s))
        }
        _ => return None,
    })
}

/// For each hot loop, in the baseline or else the first run that shows one.
pub fn remainders(comparison: &Comparison) -> Vec<Finding> {
    let of_row = |row: &Row| {
        let mut runs = [comparison.baseline_index]
            .into_iter()
            .chain(row.cells.listed().map(|(run, _)| run));
        runs.find_map(|run| remainder(comparison, row, run))
    };
    comparison
        .rows
        .iter()
        .filter(|row| row.line.is_some() && !row.outer)
        .filter_map(of_row)
        .collect()
}

fn remainder(comparison: &Comparison, row: &Row, index: usize) -> Option<Finding> {
    let run = &comparison.runs[index];
    let cell = &row.cells[index];
    let is_hot = comparison.share_pct(row, index) >= Some(HOT_COVERAGE_PCT);
    let time_s = cell
        .time()
        .whole()
        .filter(|_| cell.loops.len() > 1 && is_hot)?;
    let ratio = |asm: &Loop| Metric::VEC_RATIO.of(asm);
    let body = cell
        .loops
        .iter()
        .find(|asm| ratio(asm) >= Some(VECTORIZED_PCT))?;
    let is_remainder = |asm: &&Loop| {
        ratio(asm).is_some_and(|ratio| ratio <= SCALAR_PCT)
            && asm.function == body.function
            && asm.symbol == body.symbol
    };
    let scalar_s: f64 = cell
        .loops
        .iter()
        .copied()
        .filter(is_remainder)
        .filter_map(|asm| asm.wall_time_s)
        .sum();
    let text = format!(
        "{:.0}% of {} in {} ({} of {}) is a scalar loop beside the vectorized one, probably its \
         remainder.",
        scalar_s / time_s * 100.0,
        row.title,
        run.title,
        run.seconds(scalar_s),
        run.seconds(time_s)
    );
    (scalar_s >= NOTABLE_REMAINDER * time_s)
        .then(|| Finding::new(FindingKind::Remainder, text, Some(scalar_s), [run]).about([row]))
}

/// A scalar loop fills half of a 128-bit vector, and an eighth of a 512-bit one.
pub fn lengths(comparison: &Comparison) -> Option<Finding> {
    let runs = Vec::from_iter(comparison.runs.iter().filter(|it| it.has_other_vectors));
    let lengths = runs
        .iter()
        .map(|it| format!("{} in {}", it.vector_length(), it.title));
    let text = format!(
        "Vector length use is a share of each machine's own vectors ({}), so it does not compare \
         between them.",
        some_of(lengths.collect())
    );
    (!runs.is_empty()).then(|| Finding::new(FindingKind::VectorLengths, text, None, runs))
}
