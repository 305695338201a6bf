//! A verdict's badge, and the assembly loops behind a row.

use super::show;
use crate::{
    analysis::{Cell, ComparedRun, Comparison, Judgement, Metric, PairedBy, Row, Verdict},
    model::{Loop, base_name, figures::times, kernels, location, timing::significant},
};
use askama::Template;

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if let Some(text) = text() %}<span class="badge {{ judgement.verdict }}" title="{{ self::explanation(judgement) }}">{{ text }}</span>{% endif %}"#
)]
pub struct Badge<'a> {
    judgement: &'a Judgement,
    /// The figure that it stands beside.
    metric: Metric,
}

impl<'a> Badge<'a> {
    pub fn beside(judgement: &'a Judgement, metric: &Metric) -> Self {
        Self {
            judgement,
            metric: *metric,
        }
    }

    pub fn of_time(judgement: &'a Judgement) -> Self {
        Self {
            judgement,
            metric: Metric::Time,
        }
    }

    fn text(&self) -> Option<String> {
        let sign = match self.judgement.verdict {
            Verdict::Faster => '▲',
            Verdict::Slower => '▼',
            Verdict::Same => '=',
            Verdict::NotComparable => '⚠',
            _ => '?',
        };
        Some(format!(
            "{sign} {}",
            self.judgement.summary_beside(self.metric)?
        ))
    }
}

#[derive(Template)]
#[template(path = "row_detail.html")]
pub struct RowDetail<'a> {
    row: &'a Row<'a>,
    cells: Vec<(&'a ComparedRun, &'a Cell<'a>)>,
}

impl<'a> RowDetail<'a> {
    pub fn new(comparison: &'a Comparison<'a>, row: &'a Row<'a>, order: Vec<usize>) -> Self {
        Self {
            row,
            cells: order
                .into_iter()
                .map(|run| (&comparison.runs[run], &row.cells[run]))
                .collect(),
        }
    }
}

pub fn explanation(judgement: &Judgement) -> String {
    [judgement.reason.clone(), judgement.interval_text()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn pairing_note(cell: &Cell) -> &'static str {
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
        ("without scalar integer work", |asm| {
            asm.speedup_if_no_scalar_integer
        }),
    ];
    let parts = kinds.into_iter().filter_map(|(condition, estimate)| {
        let time = cell.wall_time_s?;
        let saved = cell.estimated_saving_s(estimate)?;
        (saved >= 0.01 * time && saved < time).then(|| {
            format!(
                "{} (−{}) {condition}",
                times(time / (time - saved)),
                run.seconds(saved)
            )
        })
    });
    let parts: Vec<String> = parts.collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!("MAQAO estimates {}.", parts.join(" and "))
    }
}

/// The bandwidth that a profiled loop's GFLOP/s implies, to two digits.
fn implied_bandwidth(cell: &Cell, row: &Row) -> Option<String> {
    let gflops = cell
        .gflops
        .filter(|rate| *rate > 0.0 && cell.loops.iter().all(|asm| !asm.gflops_derived))?;
    let standing = kernels::standing_for(row.file.as_deref(), row.line, row.function.as_deref());
    let (kernel, bytes) = kernels::bytes_per_flop(&standing)?;
    let rate = gflops * bytes;
    let rate = if rate < 100.0 {
        format!("{} GB/s", significant(rate, 2))
    } else {
        format!("{} TB/s", significant(rate / 1e3, 2))
    };
    Some(format!(
        "Estimate: about {rate}, if it moves {bytes:.1} bytes a flop as {kernel} does (27 entries a row, 64-bit indices)."
    ))
}

/// Its place, where that is not the row's.
fn other_place(asm: &Loop, row: &Row) -> Option<String> {
    asm.head()
        .filter(|(_, line)| Some(*line) != row.line)
        .map(|(file, line)| location(base_name(file), Some(line)))
}
