//! Which runs are faster or slower as a whole, and which loops or libraries made them so.

use super::{Finding, FindingKind, largest_first};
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

struct Explained {
    finding: Finding,
    /// The seconds that its causes account for.
    traced_s: f64,
}

/// A loop or a library that changed the way its run did.
struct Cause<'r> {
    seconds: f64,
    place: String,
    row: Option<&'r Row<'r>>,
}

/// A difference that can be traced tells more than one that cannot, and comes first. `known` are
/// the findings that tell why a loop is slow.
pub fn find(comparison: &Comparison, rows_by_run: &[Vec<&Row>], known: &[Finding]) -> Vec<Finding> {
    let mut found: Vec<_> = comparison
        .others()
        .filter_map(|(run, _)| explain(comparison, run, &rows_by_run[run], known))
        .collect();
    let difference_s = |it: &Explained| it.finding.seconds.unwrap_or(0.0);
    found.sort_by(|a, b| {
        b.traced_s
            .total_cmp(&a.traced_s)
            .then(difference_s(b).total_cmp(&difference_s(a)))
    });
    found
        .into_iter()
        .map(|explained| explained.finding)
        .collect()
}

fn explain(
    comparison: &Comparison,
    index: usize,
    rows: &[&Row],
    known: &[Finding],
) -> Option<Explained> {
    let base = comparison.baseline();
    let run = &comparison.runs[index];
    let times = run
        .judged_times(base)
        .filter(|_| run.judgement.is_change())?;
    let difference_s = times.saved_s().abs();
    let changed = rows
        .iter()
        .filter(|row| row.cells[index].judgement.verdict == run.judgement.verdict);
    let loops = changed.filter_map(|row| {
        let seconds = row
            .judged_times(comparison.baseline_index, index)?
            .saved_s()
            .abs();
        if seconds < NOTABLE_SHARE * difference_s {
            return None;
        }
        let is_about_it = |it: &&Finding| {
            it.rows.contains(&row.key) && it.runs.contains(&base.id) && it.runs.contains(&run.id)
        };
        let why = known
            .iter()
            .find(is_about_it)
            .and_then(|it| it.kind.cause());
        let why = why.map(|cause| format!(" ({cause})")).unwrap_or_default();
        Some(Cause {
            seconds,
            place: format!("{}{why}", row.title),
            row: Some(row),
        })
    });
    let mut causes: Vec<Cause> = loops
        .chain(outside_loops(comparison, index, -times.saved_s().signum()))
        .chain(outside_user_time(base, run, -times.saved_s().signum()))
        .collect();
    causes.retain(|cause| cause.seconds >= NOTABLE_SHARE * difference_s);
    causes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    causes.truncate(MOST_CAUSES);

    let mut text = format!(
        "{} is {} than {} ({}).",
        run.title,
        run.judgement.summary(),
        base.title,
        times.text(base, run)
    );
    if !causes.is_empty() {
        let parts = causes
            .iter()
            .map(|cause| format!("{} in {}", run.seconds(cause.seconds), cause.place));
        text += &format!(
            " It {} {}.",
            if times.saved_s() > 0.0 {
                "saves"
            } else {
                "loses"
            },
            listed(parts)
        );
    }
    let finding = Finding::new(FindingKind::WholeRun, text, Some(difference_s), [base, run]);
    Some(Explained {
        finding: finding.about(causes.iter().filter_map(|cause| cause.row)),
        traced_s: causes.iter().fold(0.0, |sum, cause| sum + cause.seconds),
    })
}

/// `direction` is 1 where the run takes longer, and -1 where it is shorter.
fn outside_loops<'r>(comparison: &Comparison, run: usize, direction: f64) -> Vec<Cause<'r>> {
    let change_s = |times_s: &[Option<f64>]| {
        direction
            * (times_s[run].unwrap_or(0.0) - times_s[comparison.baseline_index].unwrap_or(0.0))
    };
    let cause = |(module, module_change_s): (&crate::analysis::OutsideModule, f64)| {
        let chief = module
            .functions
            .iter()
            .find(|function| change_s(&function.times_s) >= module_change_s.abs() / 2.0);
        let mostly =
            chief.map(|function| format!(", mostly {}", shortened(&function.function, 60)));
        let place = format!(
            "{} (outside loops{})",
            module.module,
            mostly.unwrap_or_default()
        );
        Cause {
            seconds: direction * module_change_s,
            place,
            row: None,
        }
    };
    comparison
        .outside_changes(run)
        .into_iter()
        .map(cause)
        .collect()
}

fn outside_user_time<'r>(base: &ComparedRun, run: &ComparedRun, direction: f64) -> Vec<Cause<'r>> {
    let changes = run.usage_changes(base).into_iter();
    let cause = |(place, change_s): (&str, f64)| Cause {
        seconds: direction * change_s,
        place: place.to_owned(),
        row: None,
    };
    changes.map(cause).collect()
}

/// Loops that change while their run does not, or the other way than it does.
pub fn single_loops(comparison: &Comparison, rows_by_run: &[Vec<&Row>]) -> Vec<Finding> {
    let base = comparison.baseline();
    let mut found = Vec::new();
    for (index, run) in comparison.others() {
        for row in &rows_by_run[index] {
            let judgement = &row.cells[index].judgement;
            let stands_out = judgement.is_change() && judgement.verdict != run.judgement.verdict;
            let times = stands_out.then(|| row.judged_times(comparison.baseline_index, index));
            let Some(times) = times.flatten() else {
                continue;
            };
            let change_s = times.saved_s().abs();
            if change_s >= NOTABLE_CHANGE * base.total_s.max(run.total_s) {
                let text = format!(
                    "{} is {} in {} than in {} ({}).",
                    row.title,
                    judgement.summary(),
                    run.title,
                    base.title,
                    times.text(base, run)
                );
                found.push(
                    Finding::new(FindingKind::SingleLoop, text, Some(change_s), [base, run])
                        .about([*row]),
                );
            }
        }
    }
    largest_first(&mut found);
    found.truncate(MOST_SINGLE_LOOPS);
    found
}
