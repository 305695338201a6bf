//! What stands around the table of loops: findings, the waterfall, the time outside loops, and the
//! runs' labels.

use super::show;
use crate::{
    analysis::{
        Comparison, Finding, FindingKind, OutsideFunction, OutsideModule, View,
        waterfall::Waterfall,
    },
    model::{RunId, flags, labels},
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
        let mut leading = Vec::new();
        let mut further = Vec::new();
        let mut room = LEADING_FINDINGS;
        for finding in &comparison.findings {
            if finding.warning || room > 0 {
                room -= usize::from(!finding.warning);
                leading.push(finding);
            } else {
                further.push(finding);
            }
        }
        Self {
            comparison,
            leading,
            further,
            query,
        }
    }

    /// Whether runs were compared, and nothing came of it.
    fn finds_nothing(&self) -> bool {
        let has_compared = self
            .comparison
            .others()
            .any(|(_, run)| !run.judgement.is_refused());
        has_compared
            && self.comparison.findings.iter().all(|finding| {
                finding.warning || finding.runs.len() == 1 && finding.kind.is_about_one_run()
            })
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
    bars: Vec<WaterfallBar>,
}

struct WaterfallBar {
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
            .find(|finding| finding.kind == FindingKind::WholeRun)
            .and_then(|finding| finding.runs.get(1).copied());
        let find = |id: Option<RunId>| comparison.others().find(|(_, run)| Some(run.id) == id);
        let (index, run) = find(asked).or_else(|| find(headline))?;
        let base = comparison.baseline();
        let fall = Waterfall::of(comparison, index)?;
        let mut bars = vec![WaterfallBar {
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
            bars.push(WaterfallBar {
                title: step.title,
                class,
                text,
                start: level.min(level + step.change_s),
                width: step.change_s.abs(),
            });
            level += step.change_s;
        }
        bars.push(WaterfallBar {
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
    labels: Vec<LabelRow<'a>>,
    /// The flags that one run has and another is known to lack.
    flags: Vec<FlagRow>,
    /// Those that every run is known to have.
    common_flags: Vec<String>,
    /// The runs whose flags were not recorded, where another's were.
    without_flags: Vec<&'a str>,
}

/// A label whose value is not the same in all runs.
struct LabelRow<'a> {
    key: &'a str,
    values: Vec<Option<String>>,
}

struct FlagRow {
    flag: String,
    /// For each run, if that is known.
    is_there: Vec<Option<bool>>,
}

impl<'a> Setup<'a> {
    pub fn new(comparison: &'a Comparison<'a>, view: &View) -> Self {
        let order = view.column_order(&comparison.runs);
        let runs = || order.iter().map(|run| &comparison.runs[*run]);
        let keys: BTreeSet<&str> = runs()
            .flat_map(|run| run.labels.keys())
            .map(String::as_str)
            .collect();
        let of_label = |key| LabelRow {
            key,
            values: runs().map(|run| run.labels.get(key).cloned()).collect(),
        };
        let commands = runs().map(|run| (!run.command.is_empty()).then(|| run.command.join(" ")));
        let mut labels = vec![LabelRow {
            key: "command line",
            values: commands.collect(),
        }];
        labels.extend(
            keys.into_iter()
                .filter(|key| *key != labels::FLAGS)
                .map(of_label),
        );
        labels.retain(|row| row.values.iter().any(|value| *value != row.values[0]));

        let lines = runs().map(|run| run.labels.get(labels::FLAGS));
        let lists: Vec<Option<BTreeSet<String>>> = lines
            .map(|line| Some(flags::split(line?).into_iter().collect()))
            .collect();
        let all: BTreeSet<&String> = lists.iter().flatten().flatten().collect();
        let mut setup = Self {
            titles: runs().map(|run| run.title.as_str()).collect(),
            labels,
            flags: Vec::new(),
            common_flags: Vec::new(),
            without_flags: Vec::new(),
        };
        for flag in &all {
            let is_there: Vec<_> = lists
                .iter()
                .map(|list| Some(list.as_ref()?.contains(*flag)))
                .collect();
            if is_there.contains(&Some(false)) {
                setup.flags.push(FlagRow {
                    flag: (*flag).clone(),
                    is_there,
                });
            } else if !is_there.contains(&None) {
                setup.common_flags.push((*flag).clone());
            }
        }
        let unknown = runs()
            .zip(&lists)
            .filter(|(_, list)| list.is_none() && !all.is_empty());
        setup.without_flags = unknown.map(|(run, _)| run.title.as_str()).collect();
        setup
    }
}
