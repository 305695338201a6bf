//! A comparison in HTML: the parts that the compare page is made of, and one file of them to mail.

pub mod anatomy;
pub mod loop_table;
pub mod parts;
pub mod row;
pub mod show;
pub mod source;
pub mod usage;

use crate::{
    analysis::{Comparison, View},
    model::{figures::listed, labels},
};
use askama::Template;
use loop_table::{LoopTable, Options};
use parts::{Findings, Outside, Setup, WaterfallChart};
use usage::UsageTables;

pub const STYLE: &str = concat!(
    include_str!("../../../static/base.css"),
    include_str!("../../../static/compare.css"),
    include_str!("../../../static/charts.css")
);
/// Enough for any loop that matters, and small enough to mail.
const MOST_ROWS: usize = 300;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    comparison: &'a Comparison<'a>,
    view: &'a View,
    findings: Findings<'a>,
    waterfall: Option<WaterfallChart>,
    table: LoopTable<'a>,
    outside: Outside<'a>,
    usage: UsageTables<'a>,
    note: &'a str,
    setup: Setup<'a>,
}

/// What the sender adds to the file.
#[derive(Debug, Default)]
pub struct Sharing {
    pub with_source: bool,
    pub note: String,
    /// The run that the waterfall leads to.
    pub steps_to: Option<crate::model::RunId>,
}

impl Report<'_> {
    /// Each command, quoted as a shell takes it, with the runs that it made.
    fn run_lines(&self) -> Vec<(String, String)> {
        let mut by_line: Vec<(String, Vec<&str>)> = Vec::new();
        for run in &self.comparison.runs {
            let workload = run.labels.get(labels::WORKLOAD);
            let line = match workload.filter(|_| run.command.is_empty()) {
                Some(name) => format!("the node's workload {name}"),
                None => shlex::try_join(run.command.iter().map(String::as_str)).unwrap_or_default(),
            };
            match by_line.iter_mut().find(|(known, _)| *known == line) {
                Some((_, runs)) => runs.push(&run.title),
                None => by_line.push((line, vec![&run.title])),
            }
        }
        by_line.retain(|(line, _)| !line.is_empty());
        Vec::from_iter(by_line.into_iter().map(|(line, runs)| (line, listed(runs))))
    }
}

/// It has no script and no link, and asks no host for anything.
pub fn render(
    mut comparison: Comparison,
    view: &View,
    sharing: &Sharing,
) -> askama::Result<String> {
    let waterfall = WaterfallChart::new(&comparison, sharing.steps_to);
    view.apply(&mut comparison);
    let comparison = &comparison;
    let view = &View {
        group: view
            .group
            .clone()
            .or_else(|| View::natural_group(&comparison.runs)),
        ..view.clone()
    };
    let report = Report {
        comparison,
        view,
        findings: Findings::new(comparison, None),
        waterfall,
        table: LoopTable::new(
            comparison,
            view,
            Options {
                limit: Some(MOST_ROWS),
                with_source: sharing.with_source,
                ..Options::default()
            },
        ),
        outside: Outside::new(comparison, view),
        usage: UsageTables::new(comparison, view),
        note: sharing.note.trim(),
        setup: Setup::new(comparison, view),
    };
    Ok(report.table.within(&report)?.concat())
}
