//! What stands around the table of loops: findings, the waterfall, the time outside loops, and the runs' labels.

use super::show;
use crate::{
    analysis::{
        Comparison, Finding, OutsideFunction, OutsideModule, View,
        differences::{self, Difference},
        waterfall::Waterfall,
    },
    model::{RunId, labels},
};
use askama::Template;
use std::collections::BTreeSet;

const LEADING_FINDINGS: usize = 3;
const MODULES_SHOWN: usize = 8;
const FUNCTIONS_SHOWN: usize = 6;
const MOST_ROWS_UNFOLDED: usize = 20;

#[derive(Template)]
#[template(path = "findings.html")]
pub struct Findings<'a> {
    comparison: &'a Comparison<'a>,
    leading: Vec<&'a Finding>,
    further: Vec<&'a Finding>,
    /// The query of the page, where there is one to link to.
    query: Option<String>,
}

impl<'a> Findings<'a> {
    /// The largest few lead. A warning is never folded away.
    pub fn new(comparison: &'a Comparison<'a>, query: Option<String>) -> Self {
        let (warnings, mut leading): (Vec<_>, Vec<_>) = comparison
            .findings
            .iter()
            .partition(|finding| finding.warning);
        let further = leading.split_off(LEADING_FINDINGS.min(leading.len()));
        Self {
            comparison,
            leading: leading.into_iter().chain(warnings).collect(),
            further,
            query,
        }
    }

    /// The page with a finding's rows unfolded.
    fn link(&self, finding: &Finding) -> Option<String> {
        let open: Vec<_> = finding
            .rows
            .iter()
            .take(MOST_ROWS_UNFOLDED)
            .map(|key| ("open", key))
            .collect();
        Some(format!(
            "?{}&{}#unfolded",
            self.query.as_ref().filter(|_| !open.is_empty())?,
            serde_html_form::to_string(open).ok()?
        ))
    }
}

#[derive(Template)]
#[template(path = "waterfall.html")]
pub struct WaterfallChart {
    pub run: RunId,
    bars: Vec<Bar>,
}

struct Bar {
    title: String,
    class: &'static str,
    text: String,
    /// In percent of the widest extent.
    start: f64,
    width: f64,
}

impl WaterfallChart {
    /// To the run asked for, or else to the one that the headline explains.
    pub fn new(comparison: &Comparison, asked: Option<RunId>) -> Option<Self> {
        let headline = comparison
            .findings
            .iter()
            .find(|finding| finding.kind == "whole_run")
            .and_then(|finding| finding.runs.get(1).copied());
        let find = |id: Option<RunId>| comparison.others().find(|(_, run)| Some(run.id) == id);
        let (index, run) = find(asked).or_else(|| find(headline))?;
        let base = comparison.baseline();
        let fall = Waterfall::of(comparison, index)?;
        let mut bars = vec![Bar {
            title: base.title.clone(),
            class: "total",
            text: base.seconds(fall.from_s),
            start: 0.0,
            width: fall.from_s,
        }];
        let mut level = fall.from_s;
        for step in fall.steps {
            let (class, sign) = if step.change_s <= 0.0 {
                ("faster", '−')
            } else {
                ("slower", '+')
            };
            let text = format!("{sign}{}", run.seconds(step.change_s.abs()));
            bars.push(Bar {
                title: step.title,
                class,
                text,
                start: level.min(level + step.change_s),
                width: step.change_s.abs(),
            });
            level += step.change_s;
        }
        bars.push(Bar {
            title: run.title.clone(),
            class: "total",
            text: run.seconds(fall.to_s),
            start: 0.0,
            width: fall.to_s,
        });
        let left = bars.iter().map(|bar| bar.start).fold(0.0, f64::min);
        let extent = bars
            .iter()
            .map(|bar| bar.start + bar.width - left)
            .fold(f64::MIN_POSITIVE, f64::max)
            / 100.0;
        bars.iter_mut().for_each(|bar| {
            (bar.start, bar.width) = ((bar.start - left) / extent, bar.width / extent)
        });
        Some(Self { run: run.id, bars })
    }
}

#[derive(Template)]
#[template(path = "outside.html")]
pub struct Outside<'a> {
    comparison: &'a Comparison<'a>,
    order: Vec<usize>,
    longest_s: f64,
}

impl<'a> Outside<'a> {
    pub fn new(comparison: &'a Comparison<'a>, view: &View) -> Self {
        let longest_s = comparison
            .outside_loops
            .iter()
            .flat_map(|module| module.times_s.iter().flatten().copied())
            .fold(0.0, f64::max);
        Self {
            comparison,
            order: view.column_order(&comparison.runs),
            longest_s,
        }
    }

    fn is_notable(&self, times: &[Option<f64>]) -> bool {
        times
            .iter()
            .flatten()
            .any(|time| *time >= self.longest_s / 100.0)
    }

    fn modules(&self) -> impl Iterator<Item = &OutsideModule> {
        self.comparison
            .outside_loops
            .iter()
            .filter(|module| self.is_notable(&module.times_s))
            .take(MODULES_SHOWN)
    }

    fn functions<'m>(&self, module: &'m OutsideModule) -> Vec<&'m OutsideFunction> {
        module
            .functions
            .iter()
            .filter(|function| self.is_notable(&function.times_s))
            .take(FUNCTIONS_SHOWN)
            .collect()
    }

    /// Each column's time, as a figure and as text.
    fn cells(&self, times: &[Option<f64>]) -> Vec<(Option<f64>, String)> {
        self.order
            .iter()
            .map(|run| {
                (
                    times[*run],
                    show::seconds(times[*run], self.comparison.runs[*run].time_step_s),
                )
            })
            .collect()
    }
}

#[derive(Template)]
#[template(path = "setup.html")]
pub struct Setup<'a> {
    titles: Vec<&'a str>,
    labels: Vec<Difference<'a>>,
    /// The flags that not every run has, and for each run whether it does, if that is known.
    flags: Vec<(String, Vec<Option<bool>>)>,
    common_flags: Vec<String>,
}

impl<'a> Setup<'a> {
    pub fn new(comparison: &'a Comparison<'a>, view: &View) -> Self {
        let order = view.column_order(&comparison.runs);
        let mut labels = differences::of_labels(&comparison.runs);
        labels
            .iter_mut()
            .for_each(|label| label.values = order.iter().map(|run| label.values[*run]).collect());
        let lines = labels
            .extract_if(.., |label| label.key == labels::FLAGS)
            .flat_map(|label| label.values);
        let lists: Vec<Option<BTreeSet<String>>> = lines
            .map(|line| Some(differences::flags(line?).into_iter().collect()))
            .collect();
        let all: BTreeSet<&String> = lists.iter().flatten().flatten().collect();
        let rows = all.into_iter().map(|flag| {
            (
                flag.clone(),
                lists
                    .iter()
                    .map(|list| Some(list.as_ref()?.contains(flag)))
                    .collect::<Vec<_>>(),
            )
        });
        let (common, flags): (Vec<_>, Vec<_>) =
            rows.partition(|(_, has)| has.iter().all(|has| *has != Some(false)));
        let titles = order
            .iter()
            .map(|run| comparison.runs[*run].title.as_str())
            .collect();
        Self {
            titles,
            labels,
            flags,
            common_flags: common.into_iter().map(|(flag, _)| flag).collect(),
        }
    }
}
