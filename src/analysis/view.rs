//! The choices that shape a comparison for reading: metric, filter, order and grouping.

use super::{ComparedRun, Comparison, Row, Verdict};
use crate::model::{base_name, labels, metric::Metric};
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BTreeSet};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    /// The longest time in any run
    #[default]
    Time,
    /// The highest value of the metric in any run
    Metric,
    /// The most seconds saved
    Gain,
    /// The most seconds lost
    Loss,
    /// The highest speedup
    Speedup,
    /// File and line
    Name,
}

impl Sort {
    pub fn title(self) -> &'static str {
        match self {
            Self::Time => "Hottest",
            Self::Metric => "Highest value",
            Self::Gain => "Most time saved",
            Self::Loss => "Most time lost",
            Self::Speedup => "Highest speedup",
            Self::Name => "File and line",
        }
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct View {
    /// The figure that the cells show
    #[arg(long, value_enum, default_value_t)]
    pub metric: Metric,
    /// Keep the loops whose file:line, function or module holds every one of these words
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        value_name = "WORDS"
    )]
    pub filter: String,
    /// The order of the rows
    #[arg(long, value_enum, default_value_t)]
    pub sort: Sort,
    /// Put runs with the same value of this label side by side
    #[arg(long, value_name = "LABEL")]
    pub group: Option<String>,
}

/// Runs with one value of the grouping label.
pub struct RunGroup<'a> {
    pub value: Option<&'a str>,
    pub runs: Vec<usize>,
}

impl View {
    /// To a comparison as it was made, with its rows hottest first.
    pub fn apply(&self, comparison: &mut Comparison) {
        let words: Vec<String> = self
            .filter
            .split_whitespace()
            .map(str::to_lowercase)
            .collect();
        if !words.is_empty() {
            comparison.rows.retain(|row| {
                let parts = [
                    row.file,
                    row.function,
                    row.module,
                    row.via,
                    Some(&row.title),
                ];
                let text = parts
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .to_lowercase();
                words.iter().all(|word| text.contains(word))
            });
        }
        if self.sort != Sort::Time {
            self.order(comparison);
        }
    }

    pub(super) fn order(&self, comparison: &mut Comparison) {
        let baseline = comparison.baseline_index;
        if self.sort == Sort::Name {
            let name = |row: &Row| row.file.map(|file| base_name(file).to_lowercase());
            comparison
                .rows
                .sort_by_cached_key(|row| (row.line.is_none(), name(row), row.line));
        } else {
            comparison.rows.sort_by_cached_key(|row| {
                [
                    self.rank(row, baseline),
                    highest(row, Metric::TIME),
                    highest(row, Metric::COVERAGE),
                ]
                .map(descending)
            });
        }
    }

    fn rank(&self, row: &Row, baseline: usize) -> Option<f64> {
        let judged = |verdict| {
            row.cells
                .listed()
                .filter(move |(_, cell)| cell.judgement.verdict == verdict)
        };
        let saved = |verdict| {
            judged(verdict)
                .filter_map(|(run, _)| Some(row.judged_times(baseline, run)?.saved_s().abs()))
        };
        match self.sort {
            Sort::Time | Sort::Name => {
                highest(row, Metric::TIME).or(highest(row, Metric::MAX_TIME))
            }
            Sort::Metric => highest(row, self.metric),
            Sort::Gain => saved(Verdict::Faster).reduce(f64::max),
            Sort::Loss => saved(Verdict::Slower).reduce(f64::max),
            Sort::Speedup => judged(Verdict::Faster)
                .filter_map(|(_, cell)| cell.judgement.speedup)
                .reduce(f64::max),
        }
    }

    /// Groups and their runs are in order of first appearance.
    pub fn groups<'a>(&self, runs: &'a [ComparedRun]) -> Vec<RunGroup<'a>> {
        let mut groups: Vec<RunGroup> = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            let value = self
                .group
                .as_ref()
                .and_then(|key| run.labels.get(key))
                .map(String::as_str);
            match groups.iter_mut().find(|group| group.value == value) {
                Some(group) => group.runs.push(index),
                None => groups.push(RunGroup {
                    value,
                    runs: vec![index],
                }),
            }
        }
        groups
    }

    pub fn column_order(&self, runs: &[ComparedRun]) -> Vec<usize> {
        self.groups(runs)
            .into_iter()
            .flat_map(|group| group.runs)
            .collect()
    }

    /// The label that makes useful groups of these runs, if a usual one does.
    pub fn natural_group(runs: &[ComparedRun]) -> Option<String> {
        let splits = |key: &&str| {
            let values: Option<BTreeSet<_>> = runs.iter().map(|run| run.labels.get(*key)).collect();
            values.is_some_and(|values| (2..runs.len()).contains(&values.len()))
        };
        [labels::KERNEL, labels::MEMORY, labels::COMPILER]
            .into_iter()
            .find(splits)
            .map(str::to_owned)
    }
}

/// A fragment is a lower bound, so it can only show that a row is at least this hot.
fn highest(row: &Row, metric: Metric) -> Option<f64> {
    row.cells
        .listed()
        .filter_map(|(_, cell)| cell.figure(metric).even_if_fragment())
        .reduce(f64::max)
}

/// Non-negative floats order as their bits do. Unknown values come last.
fn descending(value: Option<f64>) -> Reverse<Option<u64>> {
    Reverse(value.map(|value| value.abs().to_bits()))
}
