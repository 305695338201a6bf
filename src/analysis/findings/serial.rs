//! Loops that one thread runs while the others wait. Coverage averages over threads, and so hides them.

use super::{Finding, some_of};
use crate::analysis::{Comparison, Row};

/// The slowest thread spends this many times the loop's averaged time, …
const IMBALANCE: f64 = 3.0;
/// … and the excess is this share of the run.
const NOTABLE_SHARE: f64 = 0.02;

/// Speaks of `preferred`, the run that the headline explains, or else of the run that suffers most.
pub fn find(comparison: &Comparison, preferred: Option<usize>) -> Option<Finding> {
    let of_run = |run: usize| {
        Some((run, serial_loops(comparison, run))).filter(|(_, loops)| !loops.is_empty())
    };
    let sum = |loops: &[(&Row, f64)]| loops.iter().map(|(_, max)| max).sum::<f64>();
    let share = |(run, loops): &(usize, Vec<(&Row, f64)>)| sum(loops) / comparison.total_s(*run);
    let worst = || {
        (0..comparison.runs.len())
            .filter_map(of_run)
            .max_by(|a, b| share(a).total_cmp(&share(b)))
    };
    let (index, loops) = preferred.and_then(of_run).or_else(worst)?;

    let run = &comparison.runs[index];
    let most = run.seconds(loops[0].1);
    let least = run.seconds(loops[loops.len() - 1].1);
    let coverage = loops
        .iter()
        .filter_map(|(row, _)| comparison.share_pct(row, index))
        .fold(0.0, f64::max);
    let (shows, spends) = match loops.len() {
        1 => ("shows", format!("its slowest thread spends {most} in it")),
        _ => (
            "each show",
            format!("their slowest thread spends {least} to {most} in each"),
        ),
    };
    let text = format!(
        "{} {shows} under {:.1}% coverage, yet {spends}: up to {} of {}'s {} is serial or badly balanced.",
        some_of(loops.iter().map(|(row, _)| row.title()).collect()),
        (coverage * 10.0).floor() / 10.0 + 0.1,
        run.seconds(sum(&loops)),
        run.title,
        run.seconds(comparison.total_s(index))
    );
    Some(
        Finding::new("serial_time", text, Some(sum(&loops)), [run])
            .about(loops.iter().map(|(row, _)| *row)),
    )
}

/// Each with its max time, the longest first.
fn serial_loops<'a>(comparison: &'a Comparison, run: usize) -> Vec<(&'a Row<'a>, f64)> {
    let total = comparison.total_s(run);
    let step = comparison.runs[run].time_step_s;
    let serial = |row: &'_ Row| {
        let cell = &row.cells[run];
        // One assembly loop's maximum is a fact. A sum of maxima may come from different threads.
        let time = cell.wall_time_s? + step / 2.0;
        let certain = cell
            .loops
            .iter()
            .filter_map(|asm| asm.max_time_s)
            .reduce(f64::max)?;
        let is_waiting = row
            .module
            .as_deref()
            .is_some_and(crate::model::symbols::is_runtime);
        cell.max_time_s.filter(|_| {
            certain >= IMBALANCE * time && certain - time >= NOTABLE_SHARE * total && !is_waiting
        })
    };
    let mut loops: Vec<_> = comparison
        .rows
        .iter()
        .filter(|row| row.is_placed())
        .filter_map(|row| Some((row, serial(row)?)))
        .collect();
    loops.sort_by(|a, b| b.1.total_cmp(&a.1));
    // Maxima that pass the run's length overlap in time: different threads do different loops.
    if loops.iter().map(|(_, max)| max).sum::<f64>() > total {
        Vec::new()
    } else {
        loops
    }
}
