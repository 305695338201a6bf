//! A grid over two labels: what each does, and whether one depends on the other.

mod axes;
mod best;

pub use axes::Axes;
pub use best::{BestOfAll, Pick};

use super::{Comparison, Figure, Judgement, Row, Study};
use crate::model::{figures::times, timing::Interval};

pub struct Grid<'a> {
    /// Down, then across.
    pub factors: [Factor<'a>; 2],
    /// By the first factor's value, then the second's.
    pub entries: Vec<Vec<Option<Entry>>>,
    /// Runs that lack a label, or whose place another run took.
    pub left_out: Vec<usize>,
}

pub struct Factor<'a> {
    pub key: &'a str,
    /// In order of appearance, the baseline's first.
    pub values: Vec<&'a str>,
}

pub struct Entry {
    pub run: usize,
    pub time: Figure,
}

/// The step from a factor's first value to another one.
pub struct Effect<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub other_factor: &'a str,
    /// For each value of the other factor with which both runs are there.
    pub steps: Vec<Step<'a>>,
}

pub struct Step<'a> {
    pub with: &'a str,
    pub judgement: Judgement,
}

impl<'a> Factor<'a> {
    fn place_of(&mut self, value: &'a str) -> usize {
        self.values
            .iter()
            .position(|known| *known == value)
            .unwrap_or_else(|| {
                self.values.push(value);
                self.values.len() - 1
            })
    }
}

impl<'a> Grid<'a> {
    pub fn of(comparison: &'a Comparison<'a>, row: Option<&Row>, keys: [&'a str; 2]) -> Self {
        let [mut down, mut across] = keys.map(|key| Factor {
            key,
            values: Vec::new(),
        });
        let mut entries: Vec<Vec<Option<Entry>>> = Vec::new();
        let mut left_out = Vec::new();
        for run in comparison.baseline_first() {
            let [Some(first), Some(second)] =
                keys.map(|key| axes::value(&comparison.runs[run], key))
            else {
                left_out.push(run);
                continue;
            };
            let line = down.place_of(first);
            let column = across.place_of(second);
            entries.resize_with(down.values.len(), Vec::new);
            entries
                .iter_mut()
                .for_each(|line| line.resize_with(across.values.len(), || None));
            match &mut entries[line][column] {
                Some(_) => left_out.push(run),
                vacant => {
                    *vacant = Some(Entry {
                        run,
                        time: comparison.time(row, run),
                    })
                }
            }
        }
        Self {
            factors: [down, across],
            entries,
            left_out,
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().flatten().flatten()
    }

    pub fn effects(&self, study: &Study, row: Option<&Row>) -> Vec<Effect<'a>> {
        let mut effects = Vec::new();
        for (factor, own) in self.factors.iter().enumerate() {
            let other = &self.factors[1 - factor];
            let run_at = |value: usize, with: usize| {
                let entry = if factor == 0 {
                    &self.entries[value][with]
                } else {
                    &self.entries[with][value]
                };
                entry
                    .as_ref()
                    .filter(|entry| entry.time.whole().is_some())
                    .map(|entry| entry.run)
            };
            for (value, to) in own.values.iter().enumerate().skip(1) {
                let step = |(at, with): (usize, &&'a str)| {
                    Some(Step {
                        with,
                        judgement: study.judge(row, run_at(0, at)?, run_at(value, at)?),
                    })
                };
                let steps = other.values.iter().enumerate().filter_map(step).collect();
                effects.push(Effect {
                    from: own.values[0],
                    to,
                    other_factor: other.key,
                    steps,
                });
            }
        }
        effects
    }

    /// The labels in which the runs of the grid differ, and which neither of its two explains.
    pub fn other_changes(&self, comparison: &'a Comparison<'a>, axes: &Axes<'a>) -> Vec<&'a str> {
        let runs: Vec<_> = self
            .runs()
            .map(|entry| &comparison.runs[entry.run])
            .collect();
        let is_explained = |key: &&str| {
            self.factors
                .iter()
                .any(|factor| axes::determines(&runs, factor.key, key))
        };
        axes.keys
            .iter()
            .copied()
            .filter(|key| !is_explained(key))
            .collect()
    }
}

impl Effect<'_> {
    /// A ratio that is doubted for more than noise counts in no mean.
    fn sound_steps(&self) -> impl Iterator<Item = (&Step<'_>, f64)> {
        let sound = self
            .steps
            .iter()
            .filter(|step| !step.judgement.is_doubted());
        sound.filter_map(|step| Some((step, step.judgement.speedup?)))
    }

    /// The geometric mean of its speedups.
    pub fn mean(&self) -> Option<f64> {
        let logs: Vec<f64> = self
            .sound_steps()
            .map(|(_, speedup)| speedup.ln())
            .collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    /// The factors interact when the intervals of the speedups do not all meet.
    pub fn interaction(&self) -> String {
        let mut steps: Vec<_> = self.sound_steps().collect();
        steps.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        let interval = |(step, _): &(&Step, f64)| Interval {
            low: step.judgement.speedup_low.unwrap_or(0.0),
            high: step.judgement.speedup_high.unwrap_or(f64::INFINITY),
        };
        let common = steps
            .iter()
            .map(interval)
            .fold(Interval::ANY, Interval::intersect);
        let factor = self.other_factor;
        match steps[..] {
            [] => "No two runs can be compared.".into(),
            [(only, _)] => format!("Known only for {}.", only.with),
            [(least, low), .., (most, high)] if common.is_empty() => format!(
                "It depends on the {factor}: from {} with {} to {} with {}.",
                times(low),
                least.with,
                times(high),
                most.with
            ),
            _ => format!("No dependence on the {factor} beyond the noise."),
        }
    }
}
