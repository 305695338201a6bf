//! What a loop did and what its code is made of, with a column for each run.

use crate::{
    analysis::{Cell, Comparison, Row, Study},
    model::{
        Loop, Run,
        figures::{large, listed, three_digits},
        metric::{Metric, MetricUnit},
    },
};
use askama::Template;
use std::collections::BTreeSet;

#[derive(Template)]
#[template(path = "anatomy.html")]
pub struct Anatomy<'a> {
    titles: Vec<&'a str>,
    parts: Vec<Part>,
}

struct Part {
    title: &'static str,
    lines: Vec<Line>,
}

struct Line {
    title: &'static str,
    meaning: &'static str,
    values: Vec<Option<String>>,
}

/// One run's version of the loop.
struct Version<'a> {
    run: &'a Run,
    cell: &'a Cell<'a>,
    hottest: &'a Loop,
}

impl<'a> Anatomy<'a> {
    /// `None` where no run tells any of it.
    pub fn of(study: &'a Study, comparison: &'a Comparison, row: &'a Row) -> Option<Self> {
        let version = |(run, cell): (usize, &'a Cell<'a>)| Version {
            run: study.run(run),
            cell,
            hottest: cell.loops[0],
        };
        let versions = Vec::from_iter(row.cells.listed().map(version));
        let mut parts = vec![counted(&versions), one_iteration(&versions)];
        for part in &mut parts {
            part.lines
                .retain(|it| it.values.iter().any(Option::is_some));
        }
        parts.retain(|part| !part.lines.is_empty());
        let titles = row
            .cells
            .listed()
            .map(|(run, _)| &*comparison.runs[run].title);
        (!parts.is_empty()).then(|| Self {
            titles: titles.collect(),
            parts,
        })
    }
}

fn line(
    versions: &[Version],
    title: &'static str,
    meaning: &'static str,
    value: impl Fn(&Version) -> Option<String>,
) -> Line {
    Line {
        title,
        meaning,
        values: versions.iter().map(value).collect(),
    }
}

fn counted(versions: &[Version]) -> Part {
    let counts = Metric::ALL.iter().filter(|it| it.unit == MetricUnit::Count);
    let count = |metric: &'static Metric| {
        let figure = |it: &Version| it.cell.figure(*metric).even_if_fragment().map(large);
        line(versions, metric.title, metric.meaning, figure)
    };
    let mut lines = Vec::from_iter(counts.map(count));
    lines.extend([
        line(
            versions,
            "By rank: least, mean, most",
            "Of its hottest assembly loop.",
            |it| Some(it.hottest.by_rank.as_ref()?.figures()),
        ),
        line(versions, "Slowest ranks", "Up to three.", |it| {
            Some(it.hottest.by_rank.as_ref()?.slow_ranks())
        }),
        line(
            versions,
            "Not counted",
            "Why a count or a rate is missing.",
            |it| {
                let reasons = it
                    .cell
                    .loops
                    .iter()
                    .filter(|asm| asm.wall_time_s > Some(0.0));
                let reasons =
                    BTreeSet::from_iter(reasons.filter_map(|asm| asm.uncounted.as_deref()));
                Some(Vec::from_iter(reasons).join(" ")).filter(|text| !text.is_empty())
            },
        ),
        line(versions, "Ceiling", "The lowest one above it.", |it| {
            Some(it.cell.roof.as_ref()?.sentence())
        }),
        line(versions, "Page faults", "An estimate from samples.", |it| {
            let faults = it.cell.loops.iter().filter_map(|asm| asm.page_faults);
            let faults: f64 = faults.map(|count| count as f64).sum();
            (faults > 0.0).then(|| format!("≈ {}", large(faults)))
        }),
        line(
            versions,
            "Calls into libraries",
            "Their time is not the loop's.",
            calls,
        ),
    ]);
    Part {
        title: "The whole loop",
        lines,
    }
}

fn calls(version: &Version) -> Option<String> {
    let all = version.run.library_calls.iter();
    let own = all.filter(|call| version.cell.loops.iter().any(|asm| call.is_in(asm)));
    let named = own.filter_map(|call| {
        let time = crate::model::figures::seconds(call.wall_time_s?, 0.0);
        let line = call.line.map(|line| format!(" at line {line}"));
        Some(format!(
            "{time} in {}{}",
            call.function,
            line.unwrap_or_default()
        ))
    });
    Some(listed(named)).filter(|text| !text.is_empty())
}

fn one_iteration(versions: &[Version]) -> Part {
    let measured = "Its threads' time over its iterations, at the clock measured after the run.";
    let lines = vec![
        line(versions, "Work", "A mean over its paths.", |it| {
            it.hottest.per_iteration.as_ref()?.work_text()
        }),
        line(versions, "Cycles, measured", measured, |it| {
            let cycles = it.run.cycles_an_iteration(it.hottest)?;
            Some(format!("≈ {}", three_digits(cycles)))
        }),
        line(
            versions,
            "Cycles, modelled",
            "With all data in the first cache.",
            |it| it.hottest.per_iteration.as_ref()?.cycles_text(),
        ),
        line(
            versions,
            "Instructions",
            "One that loads and adds counts in both.",
            |it| it.hottest.mix.as_ref().map(ToString::to_string),
        ),
        line(
            versions,
            "Strides",
            "How its accesses advance through memory.",
            |it| {
                let strides = it.hottest.strides.iter().map(ToString::to_string);
                Some(Vec::from_iter(strides).join(", ")).filter(|text| !text.is_empty())
            },
        ),
        line(
            versions,
            "Chain",
            "What each iteration hands on to the next.",
            |it| it.hottest.chain.as_ref().map(ToString::to_string),
        ),
        line(versions, "Compiler", "Its remarks on this loop.", |it| {
            let remarks = it
                .hottest
                .remarks
                .iter()
                .filter(|_| it.hottest.source.is_none());
            let remarks = remarks.map(|remark| format!("Line {}: {}", remark.line, remark.text));
            Some(Vec::from_iter(remarks).join(". ")).filter(|text| !text.is_empty())
        }),
    ];
    Part {
        title: "One iteration of its hottest assembly loop",
        lines,
    }
}
