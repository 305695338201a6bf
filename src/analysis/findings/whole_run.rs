//! Which runs are faster or slower as a whole, and which loops or libraries made them so.

use super::Finding;
use crate::{
    analysis::{ComparedRun, Comparison, Row},
    model::figures::{listed, shortened},
};

/// A cause is named when it carries this share of the difference.
const NOTABLE_SHARE: f64 = 0.1;
const MOST_CAUSES: usize = 3;
/// A loop that changes against its run, or alone, is told from this share of the run on.
const NOTABLE_CHANGE: f64 = 0.02;
const MOST_SINGLE_LOOPS: usize = 5;

pub fn find(comparison: &Comparison) -> Vec<Finding> {
    let mut found: Vec<_> = comparison
        .others()
        .filter_map(|(index, run)| explain(comparison, index, run))
        .collect();
    // A difference that can be traced tells more than one that cannot.
    found.sort_by(|a, b| {
        (b.0, b.1.seconds)
            .partial_cmp(&(a.0, a.1.seconds))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    found.into_iter().map(|(_, finding)| finding).collect()
}

/// Also gives the seconds that it traces.
fn explain(comparison: &Comparison, index: usize, run: &ComparedRun) -> Option<(f64, Finding)> {
    let base = comparison.baseline();
    let clock = run.judged_by.filter(|_| run.judgement.is_change())?;
    let before = base.time_by(clock)?;
    let after = run.time_by(clock)?;
    let difference = (before - after).abs();
    let sign = (after - before).signum();
    let changed = comparison
        .rows
        .iter()
        .filter(|row| row.cells[index].judgement.verdict == run.judgement.verdict);
    let loops = changed.filter_map(|row| {
        Some((
            row.saved_s(comparison.baseline_index, index)?.abs(),
            row.title(),
            Some(row),
        ))
    });
    let modules = comparison
        .outside_changes(index)
        .into_iter()
        .map(|(module, change)| {
            let own = |times: &[Option<f64>]| {
                sign * (times[index].unwrap_or(0.0)
                    - times[comparison.baseline_index].unwrap_or(0.0))
            };
            let chief = module
                .functions
                .iter()
                .find(|function| own(&function.times_s) >= change.abs() / 2.0);
            let mostly = chief
                .map(|function| format!(", mostly {}", shortened(&function.function, 60)))
                .unwrap_or_default();
            (
                sign * change,
                format!("{} (outside loops{mostly})", module.module),
                None,
            )
        });
    let mut causes: Vec<(f64, String, Option<&Row>)> = loops
        .chain(modules)
        .filter(|cause| cause.0 >= NOTABLE_SHARE * difference)
        .collect();
    causes.sort_by(|a, b| b.0.total_cmp(&a.0));
    causes.truncate(MOST_CAUSES);

    let summary = run.judgement.summary();
    let from = base.seconds(before);
    let to = run.seconds(after);
    let mut text = format!(
        "{} is {summary} than {} ({from} → {to}).",
        run.title, base.title
    );
    if !causes.is_empty() {
        let parts = causes
            .iter()
            .map(|(seconds, place, _)| format!("{} in {place}", run.seconds(*seconds)));
        text += &format!(
            " It {} {}.",
            if after < before { "saves" } else { "loses" },
            listed(parts)
        );
    }
    let finding = Finding::new("whole_run", text, Some(difference), [base, run])
        .about(causes.iter().filter_map(|cause| cause.2));
    Some((causes.iter().fold(0.0, |sum, cause| sum + cause.0), finding))
}

/// Loops that change while their run does not, or the other way than it does.
pub fn single_loops(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let baseline = comparison.baseline_index;
    let mut found = Vec::new();
    for (index, run) in comparison.others() {
        let total = comparison.total_s(baseline).max(comparison.total_s(index));
        let stands_out = |row: &&Row| {
            row.cells[index].judgement.is_change()
                && row.cells[index].judgement.verdict != run.judgement.verdict
        };
        for row in comparison.rows.iter().filter(stands_out) {
            let (Some(before), Some(after)) = (
                row.cells[baseline].wall_time_s,
                row.cells[index].wall_time_s,
            ) else {
                continue;
            };
            if (before - after).abs() >= NOTABLE_CHANGE * total {
                let summary = row.cells[index].judgement.summary();
                let from = base.seconds(before);
                let to = run.seconds(after);
                let text = format!(
                    "{} is {summary} in {} than in {} ({from} → {to}).",
                    row.title(),
                    run.title,
                    base.title
                );
                found.push(
                    Finding::new(
                        "single_loop",
                        text,
                        Some((before - after).abs()),
                        [base, run],
                    )
                    .about([row]),
                );
            }
        }
    }
    found.sort_by(|a, b| {
        b.seconds
            .unwrap_or(0.0)
            .total_cmp(&a.seconds.unwrap_or(0.0))
    });
    found.truncate(MOST_SINGLE_LOOPS);
    found
}
