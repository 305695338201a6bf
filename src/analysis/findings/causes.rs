//! One sentence for each hot loop whose cause is known.

use super::{Finding, FindingKind, largest_first};
use crate::{
    analysis::{
        Comparison, Row, Study, Verdict,
        diagnosis::{Case, Diagnosis},
    },
    model::{figures::times, metric::Metric, symbols::is_runtime},
};

/// Of its run, by its time or by that of its slowest thread.
const NOTABLE_SHARE: f64 = 0.02;
const MOST_LOOPS: usize = 12;

/// Two runs of which one is clearly faster in a loop.
pub struct Gap {
    pub slow: usize,
    pub fast: usize,
    pub speedup: f64,
    pub seconds: f64,
}

pub fn find(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let rows = notable_rows(comparison).filter(|row| {
        row.cells
            .loops()
            .any(|it| it.mix.is_some() || it.by_rank.is_some())
    });
    let mut found = Vec::from_iter(rows.filter_map(|row| {
        explain_gap(study, comparison, row).or_else(|| explain_time(study, comparison, row))
    }));
    largest_first(&mut found);
    found.truncate(MOST_LOOPS);
    found
}

pub fn notable_rows<'c>(comparison: &'c Comparison) -> impl Iterator<Item = &'c Row<'c>> {
    let rows = comparison.rows.iter();
    rows.filter(|row| {
        row.cells
            .listed()
            .any(|(run, _)| is_notable(comparison, row, run))
            && !row.module.is_some_and(is_runtime)
    })
}

fn is_notable(comparison: &Comparison, row: &Row, run: usize) -> bool {
    let times = [Metric::TIME, Metric::MAX_TIME].map(|it| row.cells[run].figure(it).whole());
    let least_s = NOTABLE_SHARE * comparison.runs[run].total_s;
    times.into_iter().flatten().any(|time| time >= least_s)
}

/// Between the slowest run and the fastest one with the same workers.
pub fn widest_gap(study: &Study, comparison: &Comparison, row: &Row) -> Option<Gap> {
    let listed = row.cells.listed();
    let mut timed = Vec::from_iter(listed.filter_map(|(run, it)| Some((run, it.time().whole()?))));
    timed.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let workers = |run: usize| comparison.runs[run].configuration.workers();
    let &(slow, slow_s) = timed.last()?;
    let &(fast, fast_s) = timed
        .iter()
        .find(|(run, _)| workers(*run) == workers(slow))?;
    let judged = study.judge(Some(row), slow, fast);
    Some(Gap {
        slow,
        fast,
        speedup: judged
            .speedup
            .filter(|_| judged.verdict == Verdict::Faster)?,
        seconds: slow_s - fast_s,
    })
}

/// A cause that holds back the slowest run and not the fastest.
fn explain_gap(study: &Study, comparison: &Comparison, row: &Row) -> Option<Finding> {
    let gap = widest_gap(study, comparison, row)?;
    let fast = Case::of(study.run(gap.fast), &row.cells[gap.fast])?;
    let slow = Case::of(study.run(gap.slow), &row.cells[gap.slow])?.beside(&fast);
    let diagnosis = slow.diagnosis()?;
    if !slow.differs_in(diagnosis.kind, &fast) {
        return None;
    }
    let [slow, fast] = [gap.slow, gap.fast].map(|run| &comparison.runs[run]);
    let text = format!(
        "In {}, {} {}; in {} it is {} faster. {}",
        slow.title,
        row.title,
        diagnosis.finding,
        fast.title,
        times(gap.speedup),
        diagnosis.advice
    );
    Some(Finding::new(diagnosis.kind, text, Some(gap.seconds), [slow, fast]).about([row]))
}

/// In the baseline, or else in the first run that shows a cause.
fn explain_time(study: &Study, comparison: &Comparison, row: &Row) -> Option<Finding> {
    let diagnose = |run: usize| -> Option<(usize, Diagnosis)> {
        let case = Case::of(study.run(run), &row.cells[run])?;
        if !case.is_counted() {
            return Some((run, case.imbalance_of_ranks()?));
        }
        // Of code without source, only how near it is to the machine's limits can be of use.
        let is_of_use = |it: &Diagnosis| {
            row.line.is_some()
                || row
                    .module
                    .and_then(crate::model::symbols::library)
                    .is_none()
                || matches!(
                    it.kind,
                    FindingKind::MemoryBandwidth | FindingKind::AtTheLimit
                )
        };
        Some((run, case.diagnosis().filter(is_of_use)?))
    };
    let runs = comparison.baseline_first();
    let mut notable = runs.filter(|run| is_notable(comparison, row, *run));
    let (index, diagnosis) = notable.find_map(diagnose)?;
    let run = &comparison.runs[index];
    let text = format!(
        "{}{} {}. {}",
        super::in_run(comparison, run),
        row.title,
        diagnosis.finding,
        diagnosis.advice
    );
    let stake_s = diagnosis.stake_s.or(row.cells[index].time().whole());
    Some(Finding::new(diagnosis.kind, text, stake_s, [run]).about([row]))
}
