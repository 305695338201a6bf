//! A comparison as a table of short texts, which the terminal and Markdown both lay out.

use crate::{
    analysis::{Cell, Clock, ComparedRun, Comparison, Judgement, PairedBy, ReasonKind, Row, View},
    model::{figures::counted, metric::Metric},
};

/// A loop that cannot pair gets a row of its own from this coverage on.
const NOTABLE_COVERAGE_PCT: f64 = 1.0;
const MODULES_SHOWN: usize = 5;

pub struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Why cells cannot be compared, and what was left out.
    pub notes: Vec<String>,
}

impl TextTable {
    pub fn of(comparison: &Comparison, view: &View) -> Self {
        let order = view.column_order(&comparison.runs);
        let line = |first: &str, text: &dyn Fn(usize, &ComparedRun) -> String| {
            let rest = order
                .iter()
                .map(|index| text(*index, &comparison.runs[*index]));
            [first.to_owned()]
                .into_iter()
                .chain(rest)
                .collect::<Vec<_>>()
        };
        let header = line(view.metric.title, &|index, run| {
            format!(
                "{}{}",
                run.title,
                if index == comparison.baseline_index {
                    " (baseline)"
                } else {
                    ""
                }
            )
        });
        let mut rows = Vec::new();
        let mut notes = Vec::new();

        for (name, clock) in [
            ("total time", Clock::WallTime),
            ("profiled time", Clock::ProfiledTime),
        ] {
            let is_first = rows.is_empty();
            if comparison
                .runs
                .iter()
                .any(|run| run.time(clock).even_if_fragment().is_some())
            {
                rows.push(line(name, &|_, run| {
                    let time = seconds(run, run.time(clock).even_if_fragment());
                    let is_judged = run.judged_by.map_or(is_first, |used| used == clock);
                    if is_judged {
                        with_verdict(time, &run.judgement, Metric::TIME)
                    } else {
                        time
                    }
                }));
            }
        }
        let (notable, left_out): (Vec<&Row>, Vec<&Row>) = comparison
            .rows
            .iter()
            .partition(|row| row.is_notable(NOTABLE_COVERAGE_PCT));
        let (idle, shown): (Vec<&Row>, Vec<&Row>) =
            notable.into_iter().partition(|row| row.is_rarely_sampled());
        for row in shown {
            rows.push(line(&row.long_title(), &|index, run| {
                cell_text(row, &row.cells[index], run, view.metric)
            }));
            for (run, cell) in row.cells.listed() {
                // Where a whole run is refused, a finding says why.
                let is_own_reason =
                    cell.judgement.is_refused() && !comparison.runs[run].judgement.is_refused();
                let is_told = is_own_reason
                    || matches!(
                        cell.judgement.reason_kind,
                        Some(ReasonKind::AmbiguousPair | ReasonKind::JudgedAsNest)
                    );
                notes.extend(
                    cell.judgement
                        .reason
                        .iter()
                        .filter(|_| is_told)
                        .map(|reason| format!("{}: {reason}", row.title)),
                );
            }
        }
        if comparison
            .runs
            .iter()
            .any(|run| run.unlisted_time_s.is_some())
        {
            rows.push(line("time in no listed loop", &|_, run| {
                seconds(run, run.unlisted_time_s)
            }));
        }
        for module in comparison.outside_loops.iter().take(MODULES_SHOWN) {
            rows.push(line(
                &format!("of that, in {}", module.module),
                &|index, run| seconds(run, module.times_s[index]),
            ));
        }
        if !left_out.is_empty() {
            notes.push(format!(
                "Not shown: {} without a source location, each under \
                 {NOTABLE_COVERAGE_PCT}% of its run. CSV and JSON have them.",
                counted(left_out.len(), "loop")
            ));
        }
        if !idle.is_empty() {
            notes.push(format!(
                "Not shown: {} that most repeats never sampled. CSV and JSON have them.",
                counted(idle.len(), "loop")
            ));
        }
        Self {
            header,
            rows,
            notes,
        }
    }
}

fn seconds(run: &ComparedRun, time_s: Option<f64>) -> String {
    time_s.map_or("–".into(), |time_s| run.seconds(time_s))
}

fn cell_text(row: &Row, cell: &Cell, run: &ComparedRun, metric: Metric) -> String {
    let text = with_verdict(cell.text(metric, run).to_string(), &cell.judgement, metric);
    let paired = match cell.paired_by {
        Some(PairedBy::Nearness) => Some("nearby line"),
        Some(PairedBy::Function) if row.line.is_some() => Some("by function"),
        Some(PairedBy::Hand) => Some("by hand"),
        Some(PairedBy::Order) => Some("moved"),
        _ => None,
    };
    let marks = [
        paired,
        cell.edited.then_some("edited"),
        cell.nest.map(|_| "as a nest"),
        (cell.judgement.reason_kind == Some(ReasonKind::PartOfNest))
            .then_some("judged with its nest"),
        (cell.is_fragment() && !cell.judgement.is_refused()).then_some("fragment"),
    ];
    match Vec::from_iter(marks.into_iter().flatten()).join(", ") {
        marks if marks.is_empty() => text,
        marks => format!("{text} ({marks})"),
    }
}

fn with_verdict(figure: String, judgement: &Judgement, metric: Metric) -> String {
    match judgement.summary_beside(metric) {
        Some(summary) => format!("{figure}, {summary}"),
        None => figure,
    }
}
