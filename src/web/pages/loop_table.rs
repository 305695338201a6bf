//! The table of source loops × runs.

use super::show;
use crate::analysis::{
    Cell, Clock, ComparedRun, Comparison, Evidence, Judgement, Metric, PairedBy, Row, Verdict, View,
    rules::{CHANGE, WIDE_BAND},
};
use crate::model::{Loop, base_name, figures::times, location};
use askama::Template;
use std::collections::BTreeSet;

/// A loop that cannot pair is shown at first only from this coverage on.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;

#[derive(Template)]
#[template(path = "loop_table.html")]
pub struct LoopTable<'a> {
    comparison: &'a Comparison,
    metric: Metric,
    groups: Vec<(Option<&'a str>, Vec<usize>)>,
    /// The indices of the runs, left to right.
    order: Vec<usize>,
    rows: Vec<&'a Row>,
    open: &'a [String],
    /// The address of the form, for those who may launch.
    remeasure: Option<String>,
    /// The value that fills a bar.
    full_bar: f64,
    /// For each run, the time of the rows that are left out.
    hidden_s: Vec<Option<f64>>,
    pub hidden: usize,
}

impl<'a> LoopTable<'a> {
    pub fn new(
        comparison: &'a Comparison,
        view: &View,
        limit: usize,
        open: &'a [String],
        remeasure: Option<String>,
    ) -> Self {
        let is_notable = |row: &Row| {
            row.is_placed()
                || row.cells.iter().filter_map(|cell| cell.coverage_pct).all(|share| share >= NOTABLE_COVERAGE_PCT)
        };
        let wants_all = limit >= comparison.rows.len() || !comparison.rows.iter().any(is_notable);
        let (mut rows, mut hidden) = (Vec::new(), Vec::new());
        for row in &comparison.rows {
            let is_shown = rows.len() < limit && (wants_all || is_notable(row)) || open.contains(&row.key);
            if is_shown { rows.push(row) } else { hidden.push(row) }
        }
        let highest =
            rows.iter().flat_map(|row| &row.cells).filter_map(|cell| view.metric.of(cell)).fold(0.0, f64::max);
        let hidden_s = |run: usize| hidden.iter().filter_map(|row| row.cells[run].wall_time_s).reduce(|a, b| a + b);
        Self {
            comparison,
            metric: view.metric,
            groups: view.groups(&comparison.runs),
            order: view.column_order(&comparison.runs),
            open,
            remeasure,
            full_bar: if matches!(view.metric, Metric::VecRatio | Metric::VecLenUse) { 100.0 } else { highest },
            hidden_s: (0..comparison.runs.len()).map(hidden_s).collect(),
            hidden: hidden.len(),
            rows,
        }
    }

    fn runs(&self) -> impl Iterator<Item = &ComparedRun> {
        self.order.iter().map(|index| &self.comparison.runs[*index])
    }

    fn cells(&self, row: &'a Row) -> impl Iterator<Item = (&ComparedRun, &'a Cell)> {
        self.order.iter().map(|index| (&self.comparison.runs[*index], &row.cells[*index]))
    }

    fn clocks(&self) -> Vec<(Clock, &'static str, &'static str)> {
        let all = [
            (Clock::WallTime, "Total time", "The program's whole run time; the median where there are repeats."),
            (
                Clock::ProfiledTime,
                "Profiled time",
                "The time that coverage is a share of. It can be far below the total time.",
            ),
        ];
        all.into_iter().filter(|(clock, ..)| self.runs().any(|run| run.time_by(*clock).is_some())).collect()
    }

    fn longest(&self, clock: &Clock) -> f64 {
        self.runs().filter_map(|run| run.time_by(*clock)).fold(0.0, f64::max)
    }

    /// A whole run's verdict stands beside the time that it was reached by.
    fn verdict_beside<'r>(&self, run: &'r ComparedRun, clock: &Clock) -> Option<&'r Judgement> {
        let is_first = self.clocks().first().is_some_and(|(first, ..)| first == clock);
        run.judged_by.map_or(is_first, |used| used == *clock).then_some(&run.judgement)
    }

    fn has_kernel(&self, row: &Row) -> bool {
        !crate::model::kernels::standing_for(row.file.as_deref(), row.line, row.function.as_deref()).is_empty()
    }

    /// Where the loops shown begin, to choose from when pairing by hand.
    pub fn spots(&self) -> BTreeSet<String> {
        let loops = self.rows.iter().flat_map(|row| &row.cells).flat_map(|cell| &cell.loops);
        loops.filter_map(Loop::head).map(|(file, line)| location(base_name(file), Some(line))).collect()
    }

    fn has_unlisted(&self) -> bool {
        self.runs().any(|run| run.unlisted_time_s.is_some())
    }

    fn first_open(&self, row: &Row) -> bool {
        self.rows.iter().find(|row| self.open.contains(&row.key)).is_some_and(|first| first.key == row.key)
    }

    /// What the verdicts rest on, and the band that counts as the same.
    pub fn evidence(&self) -> Vec<String> {
        let cells = self.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.judgement);
        let used: Vec<_> =
            cells.chain(self.runs().map(|run| &run.judgement)).filter_map(|judged| judged.evidence).collect();
        let kinds = [
            (Evidence::SingleRun, "With a single run a side", WIDE_BAND),
            (Evidence::Repeats, "With repeats that were not interleaved", WIDE_BAND),
            (Evidence::InterleavedRepeats, "With interleaved repeats", CHANGE),
        ];
        let sentence = |(_, basis, band): (Evidence, &str, f64)| {
            format!("{basis}, “same” means within {:.0}%.", (band - 1.0) * 100.0)
        };
        kinds.into_iter().filter(|(kind, ..)| used.contains(kind)).map(sentence).collect()
    }
}

fn badge(judgement: &Judgement, metric: &Metric) -> Option<String> {
    let sign = match judgement.verdict {
        Verdict::Faster => '▲',
        Verdict::Slower => '▼',
        Verdict::Same => '=',
        Verdict::NotComparable => '⚠',
        _ => '?',
    };
    Some(format!("{sign} {}", judgement.summary_beside(*metric)?))
}

pub fn explanation(judgement: &Judgement) -> String {
    [judgement.reason.clone(), judgement.interval_text()].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn pairing_note(cell: &Cell) -> &'static str {
    match cell.paired_by {
        Some(PairedBy::Nearness) => "Paired by nearness: the loops share no source line.",
        Some(PairedBy::Function) => "Paired by function, for want of debug information.",
        Some(PairedBy::Hand) => "Paired by hand, by a link of the project.",
        Some(PairedBy::Lines) | None => "",
    }
}

/// MAQAO's own estimates, with the seconds that they would save.
fn estimates(cell: &Cell, run: &ComparedRun) -> String {
    type Estimate = fn(&Loop) -> Option<f64>;
    let kinds: [(&str, Estimate); 2] = [
        ("if fully vectorized", |asm| asm.speedup_if_vectorized),
        ("without scalar integer work", |asm| asm.speedup_if_no_scalar_integer),
    ];
    let parts = kinds.into_iter().filter_map(|(condition, estimate)| {
        let (time, saved) = (cell.wall_time_s?, cell.estimated_saving_s(estimate)?);
        (saved >= 0.01 * time && saved < time)
            .then(|| format!("{} (−{}) {condition}", times(time / (time - saved)), run.seconds(saved)))
    });
    let parts: Vec<String> = parts.collect();
    if parts.is_empty() { String::new() } else { format!("MAQAO estimates {}.", parts.join(" and ")) }
}

/// Its place, where that is not the row's.
fn other_place(asm: &Loop, row: &Row) -> Option<String> {
    asm.head().filter(|(_, line)| Some(*line) != row.line).map(|(file, line)| location(base_name(file), Some(line)))
}
