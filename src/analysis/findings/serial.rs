//! Loops that one thread runs while the others wait. Coverage averages over threads, and so hides
//! them.

use super::{Finding, FindingKind, some_of};
use crate::{
    analysis::{Comparison, Row},
    model::{metric::Metric, symbols::is_runtime},
};

/// The slowest thread spends this many times the loop's averaged time, …
const IMBALANCE: f64 = 3.0;
/// … and the excess is this share of the run.
const NOTABLE_SHARE: f64 = 0.02;

/// One run's serial loops, the longest first.
struct Serial<'r> {
    run: usize,
    loops: Vec<SerialLoop<'r>>,
    total_s: f64,
}

struct SerialLoop<'r> {
    row: &'r Row<'r>,
    max_time_s: f64,
}

/// Speaks of `preferred`, the run that the headline explains, or else of the run that suffers most.
pub fn find(
    comparison: &Comparison,
    rows_by_run: &[Vec<&Row>],
    preferred: Option<usize>,
) -> Option<Finding> {
    let of_run = |run: usize| serial_loops(comparison, run, &rows_by_run[run]);
    let share = |serial: &Serial| serial.total_s / comparison.runs[serial.run].total_s;
    let worst = || {
        (0..comparison.runs.len())
            .filter_map(of_run)
            .max_by(|a, b| share(a).total_cmp(&share(b)))
    };
    let Serial {
        run: index,
        loops,
        total_s,
    } = preferred.and_then(of_run).or_else(worst)?;

    let run = &comparison.runs[index];
    let most = run.seconds(loops.first()?.max_time_s);
    let least = run.seconds(loops.last()?.max_time_s);
    let coverage = loops
        .iter()
        .filter_map(|it| comparison.share_pct(it.row, index))
        .fold(0.0, f64::max);
    let (shows, spends) = match loops.len() {
        1 => ("shows", format!("its slowest thread spends {most} in it")),
        _ => (
            "each show",
            format!("their slowest thread spends {least} to {most} in each"),
        ),
    };
    let text = format!(
        "{} {shows} under {:.1}% coverage, yet {spends}: up to {} of {}'s {} is serial or badly \
         balanced.",
        some_of(loops.iter().map(|it| it.row.title.clone()).collect()),
        (coverage * 10.0).floor() / 10.0 + 0.1,
        run.seconds(total_s),
        run.title,
        run.seconds(run.total_s)
    );
    Some(
        Finding::new(FindingKind::SerialTime, text, Some(total_s), [run])
            .about(loops.iter().map(|it| it.row)),
    )
}

fn serial_loops<'r>(
    comparison: &Comparison,
    run: usize,
    rows: &[&'r Row<'r>],
) -> Option<Serial<'r>> {
    let whole_run = &comparison.runs[run];
    let serial = |row: &&'r Row<'r>| {
        let cell = &row.cells[run];
        let time_s = cell.time().whole()? + whole_run.time_step_s / 2.0;
        // One assembly loop's maximum is a fact. A sum of maxima may come from different threads.
        let certain_s = cell
            .loops
            .iter()
            .filter_map(|asm| asm.max_time_s)
            .reduce(f64::max)?;
        let is_serial = certain_s >= IMBALANCE * time_s
            && certain_s - time_s >= NOTABLE_SHARE * whole_run.total_s;
        let max_time_s = cell.figure(Metric::MAX_TIME).whole()?;
        (is_serial && row.is_placed() && !row.module.is_some_and(is_runtime))
            .then_some(SerialLoop { row, max_time_s })
    };
    let mut loops: Vec<_> = rows.iter().filter_map(serial).collect();
    loops.sort_by(|a, b| b.max_time_s.total_cmp(&a.max_time_s));
    let total_s = loops.iter().map(|it| it.max_time_s).sum();
    // Maxima that pass the run's length overlap in time: different threads do different loops.
    (!loops.is_empty() && total_s <= whole_run.total_s).then_some(Serial {
        run,
        loops,
        total_s,
    })
}
