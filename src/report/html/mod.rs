//! A comparison in HTML: the parts that the compare page is made of, and one file of them to mail.

pub mod loop_table;
pub mod parts;
pub mod row;
pub mod show;
pub mod source;

use crate::analysis::{Comparison, View};
use askama::Template;
use loop_table::{LoopTable, Options};
use parts::{Findings, Outside, Setup, WaterfallChart};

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
    setup: Setup<'a>,
}

/// It has no script and no link, and asks no host for anything.
pub fn render(
    mut comparison: Comparison,
    view: &View,
    with_source: bool,
) -> askama::Result<String> {
    let waterfall = WaterfallChart::new(&comparison, None);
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
                with_source,
                ..Options::default()
            },
        ),
        outside: Outside::new(comparison, view),
        setup: Setup::new(comparison, view),
    };
    report.render()
}
