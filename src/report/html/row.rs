//! A verdict's badge, a figure's bar, and the assembly loops behind a row.

use super::show;
use crate::{
    analysis::{
        Cell, ComparedRun, Comparison, Figure, Judgement, PairedBy, Row, Verdict, rules::WIDE_BAND,
    },
    model::{
        Loop, base_name,
        figures::times,
        kernels::{self, Kernel},
        location,
        metric::Metric,
        rounded::Rounded,
        statistics::Evidence,
        timing::significant,
    },
    report::FRAGMENT_NOTE,
};
use askama::Template;
use std::borrow::Cow;

/// A run's page and the exports have the rest.
const LOOPS_SHOWN: usize = 100;

#[derive(Template)]
#[template(path = "badge.html")]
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
            metric: Metric::TIME,
        }
    }

    fn text(&self) -> Option<Cow<'static, str>> {
        // Most small loops are within the noise. Words for each would drown the verdicts that matter.
        if self.judgement.verdict == Verdict::Unclear && !self.judgement.is_doubted() {
            let band = 1.0 / WIDE_BAND..=WIDE_BAND;
            let is_close = self.judgement.speedup.is_some_and(|it| band.contains(&it));
            return (self.metric == Metric::TIME).then(|| if is_close { "≈" } else { "?" }.into());
        }
        let sign = match self.judgement.verdict {
            Verdict::Faster => "▲ ",
            Verdict::Slower => "▼ ",
            Verdict::Same => "= ",
            Verdict::NotComparable => "⚠ ",
            _ => "? ",
        };
        Some(
            [sign, &self.judgement.summary_beside(self.metric)?]
                .concat()
                .into(),
        )
    }
}

/// A whole figure's length. A fragment gets a hatched strip, since a short bar would look like a
/// gain.
#[derive(Template)]
#[template(path = "bar.html")]
pub struct Bar {
    figure: Figure,
    full: f64,
}

impl Bar {
    pub fn of(figure: Figure, full: f64) -> Self {
        Self { figure, full }
    }
}

#[derive(Template)]
#[template(path = "row_detail.html")]
pub struct RowDetail<'a> {
    row: &'a Row<'a>,
    cells: Vec<(&'a ComparedRun, &'a Cell<'a>)>,
    columns: Vec<Metric>,
    /// The kernels that stand for its loop.
    pub(super) kernels: Vec<&'static Kernel>,
    /// Each heading has its meaning as a tooltip.
    pub(super) explains_columns: bool,
    has_assembly: bool,
    has_source: bool,
}

impl<'a> RowDetail<'a> {
    pub fn new(comparison: &'a Comparison<'a>, row: &'a Row<'a>, order: &[usize]) -> Self {
        let cells = order
            .iter()
            .map(|run| (&comparison.runs[*run], &row.cells[*run]));
        Self {
            row,
            cells: cells.filter(|(_, cell)| cell.is_listed()).collect(),
            columns: Metric::columns(row.cells.loops()),
            kernels: kernels::standing_for(row.file, row.line, row.function),
            explains_columns: true,
            has_assembly: false,
            has_source: false,
        }
    }

    /// With each run's hottest assembly, and perhaps the source.
    pub fn with_listings(self, has_source: bool) -> Self {
        Self {
            has_assembly: true,
            has_source,
            ..self
        }
    }

    fn sources(&self) -> Vec<super::source::SourceListing<'a>> {
        if self.has_source {
            super::source::listings(self.cells.iter().copied())
        } else {
            Vec::new()
        }
    }
}

/// A judgement's reason, its interval and what that rests on.
#[derive(Template)]
#[template(path = "explanation.html")]
pub struct Explanation<'a> {
    judgement: &'a Judgement,
}

pub fn explanation(judgement: &Judgement) -> Explanation<'_> {
    Explanation { judgement }
}

impl Explanation<'_> {
    /// Its two ends, and its evidence.
    fn interval(&self) -> Option<(Rounded, Option<Rounded>, &'static str)> {
        let evidence = match self.judgement.evidence? {
            Evidence::SingleRun => "single run",
            Evidence::Repeats => "repeats, not interleaved",
            Evidence::InterleavedRepeats => "interleaved repeats",
        };
        let [low, high] = [self.judgement.speedup_low, self.judgement.speedup_high]
            .map(|end| end.map(Rounded::times));
        Some((low?, high, evidence))
    }
}

pub fn pairing_note(cell: &Cell) -> &'static str {
    match cell.paired_by {
        Some(PairedBy::Nearness) => "Paired by nearness: the loops share no source line.",
        Some(PairedBy::Function) => "Paired by function, for want of debug information.",
        Some(PairedBy::Hand) => "Paired by hand, by a link of the project.",
        Some(PairedBy::Order) => {
            "Paired by its place among the loops around it, whose lines have moved."
        }
        Some(PairedBy::Lines | PairedBy::Source) | None => "",
    }
}

/// What there is to say of a cell beyond its judgement, each sentence after a space.
fn notes(cell: &Cell, run: &ComparedRun, standing: &[&Kernel]) -> String {
    let mut notes = String::new();
    let mut add = |note: &str| {
        if !note.is_empty() {
            notes.extend([" ", note]);
        }
    };
    add(pairing_note(cell));
    add(&estimates(cell, run));
    if cell.is_fragment() && !cell.judgement.is_refused() {
        add(FRAGMENT_NOTE);
    }
    if let Some(roof) = &cell.roof {
        add(&roof.sentence());
    }
    add(&implied_bandwidth(cell, standing).unwrap_or_default());
    if let unshown @ 1.. = cell.loops.len().saturating_sub(LOOPS_SHOWN) {
        add(&format!("{unshown} colder assembly loops are not shown."));
    }
    notes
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
        let time = cell.time().whole()?;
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
fn implied_bandwidth(cell: &Cell, standing: &[&Kernel]) -> Option<String> {
    let (kernel, bytes) = kernels::bytes_per_flop(standing)?;
    let gflops = cell.figure(Metric::GFLOPS).whole().filter(|rate| {
        *rate > 0.0
            && cell
                .loops
                .iter()
                .all(|asm| !asm.gflops_derived && asm.bytes().is_none())
    })?;
    let rate = gflops * bytes;
    let rate = if rate < 100.0 {
        format!("{} GB/s", significant(rate, 2))
    } else {
        format!("{} TB/s", significant(rate / 1e3, 2))
    };
    Some(format!(
        "Estimate: about {rate}, if it moves {bytes:.1} bytes a flop as {kernel} does (27 entries \
         a row, 64-bit indices)."
    ))
}

/// Its place, where that is not the row's.
fn other_place(asm: &Loop, row: &Row) -> Option<String> {
    if asm.regions.is_empty() && asm.line == row.line {
        return None;
    }
    asm.head()
        .filter(|(_, line)| Some(*line) != row.line)
        .map(|(file, line)| location(base_name(file), Some(line)))
}
