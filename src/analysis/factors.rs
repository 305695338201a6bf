//! A grid over two labels: what each does, whether one depends on the other, and the best of all configurations.

use super::{Clock, Comparison, Judgement, Row, Study, Verdict};
use crate::model::{
    figures::{listed, times},
    timing::Interval,
};

pub struct Grid<'a> {
    /// The two labels, each with its values in order of appearance, the baseline's first.
    pub factors: [(&'a str, Vec<&'a str>); 2],
    /// By the first factor's value, then the second's.
    pub entries: Vec<Vec<Option<Entry>>>,
    /// Runs that lack a label, or whose place another run took.
    pub left_out: Vec<usize>,
}

pub struct Entry {
    pub run: usize,
    /// `None` where the run lists no such loop, or only a fragment of it.
    pub time_s: Option<f64>,
}

/// The step from a factor's first value to another one.
pub struct Effect<'a> {
    pub factor: usize,
    pub to: &'a str,
    /// For each value of the other factor.
    pub under: Vec<(&'a str, Judgement)>,
}

/// The clock that most of the runs state.
pub fn common_clock(comparison: &Comparison) -> Clock {
    let count = |clock| {
        comparison
            .runs
            .iter()
            .filter(|run| run.time_by(clock).is_some())
            .count()
    };
    if count(Clock::WallTime) >= count(Clock::ProfiledTime) {
        Clock::WallTime
    } else {
        Clock::ProfiledTime
    }
}

/// A run's time in one row, or as a whole.
pub fn time_of(comparison: &Comparison, row: Option<&Row>, run: usize) -> Option<f64> {
    match row {
        Some(row) => row.cells[run].whole_time_s(),
        None => comparison.runs[run].time_by(common_clock(comparison)),
    }
}

impl<'a> Grid<'a> {
    pub fn of(comparison: &'a Comparison<'a>, row: Option<&Row>, keys: [&'a str; 2]) -> Self {
        let order = [comparison.baseline_index]
            .into_iter()
            .chain(comparison.others().map(|(index, _)| index));
        let mut grid = Self {
            factors: keys.map(|key| (key, Vec::new())),
            entries: Vec::new(),
            left_out: Vec::new(),
        };
        let mut placed: Vec<([usize; 2], usize)> = Vec::new();
        for run in order {
            let [Some(first), Some(second)] = keys.map(|key| comparison.runs[run].labels.get(key))
            else {
                grid.left_out.push(run);
                continue;
            };
            let place = [(0, first), (1, second)].map(|(factor, value)| {
                let values = &mut grid.factors[factor].1;
                values
                    .iter()
                    .position(|known| known == value)
                    .unwrap_or_else(|| {
                        values.push(value);
                        values.len() - 1
                    })
            });
            if placed.iter().any(|(taken, _)| *taken == place) {
                grid.left_out.push(run)
            } else {
                placed.push((place, run))
            }
        }
        grid.entries = grid.factors[0]
            .1
            .iter()
            .map(|_| grid.factors[1].1.iter().map(|_| None).collect())
            .collect();
        for ([first, second], run) in placed {
            grid.entries[first][second] = Some(Entry {
                run,
                time_s: time_of(comparison, row, run),
            });
        }
        grid
    }

    pub fn effects(&self, study: &Study, row: Option<&Row>) -> Vec<Effect<'a>> {
        let run_at = |factor: usize, own: usize, other: usize| {
            let (first, second) = if factor == 0 {
                (own, other)
            } else {
                (other, own)
            };
            self.entries[first][second]
                .as_ref()
                .filter(|entry| entry.time_s.is_some())
                .map(|entry| entry.run)
        };
        let effect = |factor: usize, level: usize| {
            let under = self.factors[1 - factor].1.iter().enumerate();
            let under = under.filter_map(|(at, value)| {
                Some((
                    *value,
                    study.judge(row, run_at(factor, 0, at)?, run_at(factor, level, at)?),
                ))
            });
            Effect {
                factor,
                to: self.factors[factor].1[level],
                under: under
                    .filter(|(_, judged)| judged.speedup.is_some())
                    .collect(),
            }
        };
        (0..2)
            .flat_map(|factor| (1..self.factors[factor].1.len()).map(move |level| (factor, level)))
            .map(|(factor, level)| effect(factor, level))
            .collect()
    }
}

impl Effect<'_> {
    /// The geometric mean of its speedups.
    pub fn mean(&self) -> Option<f64> {
        let logs: Vec<f64> = self
            .under
            .iter()
            .filter_map(|(_, judged)| judged.speedup)
            .map(f64::ln)
            .collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    /// The factors interact when two of the speedups' intervals do not meet.
    pub fn interaction(&self, other_factor: &str) -> String {
        let ratios = || {
            self.under
                .iter()
                .filter_map(|(value, judged)| Some((*value, judged.speedup?)))
        };
        let (Some(least), Some(most)) = (
            ratios().min_by(|a, b| a.1.total_cmp(&b.1)),
            ratios().max_by(|a, b| a.1.total_cmp(&b.1)),
        ) else {
            return "No two runs can be compared.".into();
        };
        let interval = |judged: &Judgement| Interval {
            low: judged.speedup_low.unwrap_or(0.0),
            high: judged.speedup_high.unwrap_or(f64::INFINITY),
        };
        let common = self
            .under
            .iter()
            .fold(Interval::ANY, |common, (_, judged)| {
                common.intersect(interval(judged))
            });
        match self.under.len() {
            1 => format!("Known only for {}.", listed([least.0])),
            _ if common.is_empty() => format!(
                "It depends on the {other_factor}: from {} with {} to {} with {}.",
                times(least.1),
                least.0,
                times(most.1),
                most.0
            ),
            _ => format!("No dependence on the {other_factor} beyond the noise."),
        }
    }
}

/// What taking each loop from its best configuration would give.
pub struct BestOfAll<'a> {
    /// The fastest run whose loops can all be compared.
    pub start: usize,
    pub start_s: f64,
    pub picks: Vec<Pick<'a>>,
}

pub struct Pick<'a> {
    pub row: &'a Row<'a>,
    pub run: usize,
    pub saved_s: f64,
    /// Against the starting run.
    pub judgement: Judgement,
}

impl<'a> BestOfAll<'a> {
    pub fn of(study: &Study, comparison: &'a Comparison<'a>) -> Option<Self> {
        let is_whole = |run: &usize| {
            comparison
                .rows
                .iter()
                .all(|row| !(row.cells[*run].is_fragment && row.cells[*run].is_listed()))
        };
        let timed = (0..comparison.runs.len())
            .filter(is_whole)
            .filter_map(|run| Some((run, time_of(comparison, None, run)?)));
        let (start, start_s) = timed.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let pick = |row: &'a Row<'a>| {
            let own = row.cells[start].whole_time_s()?;
            let rivals = row.cells.iter().enumerate().filter_map(|(run, cell)| {
                Some((run, cell.whole_time_s().filter(|time| *time < own)?))
            });
            let rivals = rivals.map(|(run, time)| Pick {
                row,
                run,
                saved_s: own - time,
                judgement: study.judge(Some(row), start, run),
            });
            let best = rivals
                .filter(|pick| pick.judgement.verdict != Verdict::NotComparable)
                .max_by(|a, b| a.saved_s.total_cmp(&b.saved_s));
            Some(best.unwrap_or(Pick {
                row,
                run: start,
                saved_s: 0.0,
                judgement: Judgement::baseline(),
            }))
        };
        Some(Self {
            start,
            start_s,
            picks: comparison
                .rows
                .iter()
                .filter(|row| row.is_placed())
                .filter_map(pick)
                .collect(),
        })
    }

    /// The time with every pick, and with only those that are clearly faster. The least of noisy times flatters.
    pub fn times_s(&self) -> (f64, f64) {
        let without = |picks: &mut dyn Iterator<Item = &Pick>| {
            picks.fold(self.start_s, |time, pick| time - pick.saved_s)
        };
        (
            without(&mut self.picks.iter()),
            without(
                &mut self
                    .picks
                    .iter()
                    .filter(|pick| pick.judgement.verdict == Verdict::Faster),
            ),
        )
    }
}
