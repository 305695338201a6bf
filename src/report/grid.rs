//! A comparison as a grid of short texts, which the terminal and Markdown both lay out.

use crate::{
    analysis::{Clock, ComparedRun, Comparison, Judgement, Metric, PairedBy, Verdict, View},
    model::figures::counted,
};

pub struct Grid {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Why cells cannot be compared, and what was left out.
    pub notes: Vec<String>,
}

/// A loop that cannot pair gets a row of its own from this coverage on.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;
const MODULES_SHOWN: usize = 5;

impl Grid {
    pub fn of(comparison: &Comparison, view: &View) -> Self {
        let order = view.column_order(&comparison.runs);
        let runs = || order.iter().map(|index| &comparison.runs[*index]);
        let title = |run: &ComparedRun| {
            format!(
                "{}{}",
                run.title,
                if run.id == comparison.baseline {
                    " (baseline)"
                } else {
                    ""
                }
            )
        };
        let mut grid = Self {
            header: line(view.metric.title(), runs().map(title)),
            rows: Vec::new(),
            notes: Vec::new(),
        };

        for (name, clock) in [
            ("total time", Clock::WallTime),
            ("profiled time", Clock::ProfiledTime),
        ] {
            let text = |run: &ComparedRun| match run.time_by(clock) {
                Some(time) if run.judged_by == Some(clock) => {
                    judged(run.seconds(time), &run.judgement, Metric::Time)
                }
                time => time.map_or("–".into(), |time| run.seconds(time)),
            };
            if runs().any(|run| run.time_by(clock).is_some()) {
                grid.rows.push(line(name, runs().map(text)));
            }
        }
        let mut left_out = 0;
        for row in &comparison.rows {
            if !row.is_placed()
                && row
                    .cells
                    .iter()
                    .filter_map(|cell| cell.coverage_pct)
                    .any(|share| share < NOTABLE_COVERAGE_PCT)
            {
                left_out += 1;
                continue;
            }
            let cells = order.iter().map(|index| {
                let cell = &row.cells[*index];
                let text = judged(
                    view.metric.text(cell, &comparison.runs[*index]),
                    &cell.judgement,
                    view.metric,
                );
                match cell.paired_by {
                    Some(PairedBy::Nearness) => format!("{text} (nearby line)"),
                    Some(PairedBy::Function) if row.line.is_some() => {
                        format!("{text} (by function)")
                    }
                    Some(PairedBy::Hand) => format!("{text} (by hand)"),
                    _ => text,
                }
            });
            grid.rows.push(line(&row.long_title(), cells));
            let refused = row
                .cells
                .iter()
                .filter(|cell| cell.judgement.verdict == Verdict::NotComparable);
            grid.notes.extend(refused.filter_map(|cell| {
                Some(format!(
                    "{}: {}",
                    row.title(),
                    cell.judgement.reason.as_ref()?
                ))
            }));
        }
        if runs().any(|run| run.unlisted_time_s.is_some()) {
            let unlisted = runs().map(|run| {
                run.unlisted_time_s
                    .map_or("–".into(), |time| run.seconds(time))
            });
            grid.rows.push(line("time in no listed loop", unlisted));
        }
        for module in comparison.outside_loops.iter().take(MODULES_SHOWN) {
            let time = |run: &usize| {
                module.times_s[*run]
                    .map_or("–".into(), |time| comparison.runs[*run].seconds(time))
            };
            grid.rows.push(line(
                &format!("of that, in {}", module.module),
                order.iter().map(time),
            ));
        }
        if left_out > 0 {
            let count = counted(left_out, "loop");
            grid.notes.push(format!("Not shown: {count} without a source location, each under {NOTABLE_COVERAGE_PCT}% of its run. CSV and JSON have them."));
        }
        grid
    }
}

fn line(first: &str, rest: impl Iterator<Item = String>) -> Vec<String> {
    [first.to_owned()].into_iter().chain(rest).collect()
}

fn judged(figure: String, judgement: &Judgement, metric: Metric) -> String {
    judgement
        .summary_beside(metric)
        .map_or_else(|| figure.clone(), |summary| format!("{figure}, {summary}"))
}
