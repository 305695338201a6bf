//! The choices that shape a comparison for reading: metric, filter, order and grouping.

use super::{Cell, ComparedRun, Comparison, Row, Verdict};
use crate::model::{figures::three_digits, labels};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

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
#[value(rename_all = "snake_case")]
pub enum Metric {
    #[default]
    Time,
    MaxTime,
    Coverage,
    VecRatio,
    VecLenUse,
    Gflops,
}

impl Metric {
    pub fn title(self) -> &'static str {
        match self {
            Self::Time => "Time",
            Self::MaxTime => "Max time over threads",
            Self::Coverage => "Coverage",
            Self::VecRatio => "Vectorization ratio",
            Self::VecLenUse => "Vector length use",
            Self::Gflops => "GFLOP/s",
        }
    }

    /// Its field in JSON and CSV.
    pub fn field(self) -> &'static str {
        match self {
            Self::Time => "wall_time_s",
            Self::MaxTime => "max_time_s",
            Self::Coverage => "coverage_pct",
            Self::VecRatio => "vec_ratio_pct",
            Self::VecLenUse => "vec_len_use_pct",
            Self::Gflops => "gflops",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Time => {
                "Coverage × the run's profiled time, without nested loops (MAQAO's time w.r.t. wall time)."
            }
            Self::MaxTime => {
                "The time of the thread that spent longest in the loop. A sum of several is an upper bound (≤)."
            }
            Self::Coverage => "The loop's share of the profiled time of all threads.",
            Self::VecRatio => {
                "The share of the loop's data instructions that are packed, weighted by time."
            }
            Self::VecLenUse => {
                "How much of the machine's vector width those instructions use, weighted by time."
            }
            Self::Gflops => {
                "Flops of all threads over the loop's time. A rate marked ≈ is derived: it is that of the whole kernel."
            }
        }
    }

    pub fn of(self, cell: &Cell) -> Option<f64> {
        match self {
            Self::Time => cell.wall_time_s,
            Self::MaxTime => cell.max_time_s,
            Self::Coverage => cell.coverage_pct,
            Self::VecRatio => cell.vec_ratio_pct,
            Self::VecLenUse => cell.vec_len_use_pct,
            Self::Gflops => cell.gflops,
        }
    }

    /// The cell's figure, or a dash. A rate's unit is left to the table's heading.
    pub fn text(self, cell: &Cell, run: &ComparedRun) -> String {
        let Some(value) = self.of(cell) else {
            return "–".to_owned();
        };
        match self {
            Self::MaxTime if cell.loops.len() > 1 => format!("≤ {}", run.seconds(value)),
            Self::Time | Self::MaxTime => run.seconds(value),
            Self::Coverage => format!("{value:.2}%"),
            Self::VecRatio | Self::VecLenUse => format!("{value:.1}%"),
            Self::Gflops if cell.loops.iter().any(|asm| asm.gflops_derived) => {
                format!("≈ {}", three_digits(value))
            }
            Self::Gflops => three_digits(value),
        }
    }
}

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

impl View {
    pub fn apply(&self, comparison: &mut Comparison) {
        let words: Vec<String> = self
            .filter
            .split_whitespace()
            .map(str::to_lowercase)
            .collect();
        if !words.is_empty() {
            comparison.rows.retain(|row| {
                let parts = [&row.file, &row.function, &row.module]
                    .into_iter()
                    .flatten()
                    .cloned();
                let text = parts
                    .chain([row.title()])
                    .collect::<Vec<_>>()
                    .join(" ")
                    .to_lowercase();
                words.iter().all(|word| text.contains(word))
            });
        }
        let baseline = comparison.baseline_index;
        if self.sort == Sort::Name {
            let name = |row: &Row| {
                row.file
                    .as_deref()
                    .map(|file| crate::model::base_name(file).to_lowercase())
            };
            comparison
                .rows
                .sort_by_cached_key(|row| (row.line.is_none(), name(row), row.line));
        } else {
            comparison.rows.sort_by_cached_key(|row| {
                [
                    self.rank(row, baseline),
                    highest(row, Metric::Time),
                    highest(row, Metric::Coverage),
                ]
                .map(descending)
            });
        }
    }

    fn rank(&self, row: &Row, baseline: usize) -> Option<f64> {
        let judged = |verdict| {
            (0..row.cells.len()).filter(move |run| row.cells[*run].judgement.verdict == verdict)
        };
        match self.sort {
            Sort::Time | Sort::Name => highest(row, Metric::Time).or(highest(row, Metric::MaxTime)),
            Sort::Metric => highest(row, self.metric),
            Sort::Gain => judged(Verdict::Faster)
                .filter_map(|run| row.saved_s(baseline, run))
                .reduce(f64::max),
            Sort::Loss => judged(Verdict::Slower)
                .filter_map(|run| Some(-row.saved_s(baseline, run)?))
                .reduce(f64::max),
            Sort::Speedup => judged(Verdict::Faster)
                .filter_map(|run| row.cells[run].judgement.speedup)
                .reduce(f64::max),
        }
    }

    /// The indices of the runs, by the value of the grouping label, each in order of first appearance.
    pub fn groups<'a>(&self, runs: &'a [ComparedRun]) -> Vec<(Option<&'a str>, Vec<usize>)> {
        let mut groups: Vec<(Option<&str>, Vec<usize>)> = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            let value = self
                .group
                .as_ref()
                .and_then(|key| run.labels.get(key))
                .map(String::as_str);
            match groups.iter_mut().find(|(known, _)| *known == value) {
                Some((_, members)) => members.push(index),
                None => groups.push((value, vec![index])),
            }
        }
        groups
    }

    pub fn column_order(&self, runs: &[ComparedRun]) -> Vec<usize> {
        self.groups(runs)
            .into_iter()
            .flat_map(|(_, members)| members)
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

fn highest(row: &Row, metric: Metric) -> Option<f64> {
    row.cells
        .iter()
        .filter_map(|cell| metric.of(cell))
        .reduce(f64::max)
}

/// Non-negative floats order as their bits do. Unknown values come last.
fn descending(value: Option<f64>) -> std::cmp::Reverse<Option<u64>> {
    std::cmp::Reverse(value.map(|value| value.abs().to_bits()))
}
