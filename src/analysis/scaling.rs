//! Speedup and efficiency over the threads and ranks that were asked for.

use super::{ComparedRun, Comparison, Judgement, Problem, Row, Study, judge::Ruling};
use crate::model::{
    configuration::Configuration,
    figures::listed,
    labels::{self, Aspect},
};

/// Runs that differ from the baseline only in their workers, and perhaps in their input.
pub struct Scaling {
    /// The fewest workers first.
    pub steps: Vec<Step>,
    pub counting: Counting,
    pub problem: Problem,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub run: usize,
    pub workers: f64,
}

pub struct LeftOut {
    pub run: usize,
    /// As a predicate: "has no threads label".
    pub why: String,
}

/// Whichever varies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counting {
    Threads,
    Ranks,
    Both,
}

/// One step of a curve.
pub struct Point {
    /// Against the first step, as comparing the two runs gives it.
    pub judgement: Judgement,
    /// `None` where the two cannot be compared.
    pub scaled: Option<Scaled>,
}

#[derive(Debug, Clone, Copy)]
pub struct Scaled {
    pub time_s: f64,
    pub speedup: f64,
    pub efficiency_pct: f64,
}

impl Counting {
    pub fn name(self) -> &'static str {
        match self {
            Self::Threads => labels::THREADS,
            Self::Ranks => labels::RANKS,
            Self::Both => "ranks × threads",
        }
    }

    fn workers(self, configuration: &Configuration) -> Option<f64> {
        let threads = configuration.threads.map(f64::from);
        let ranks = configuration.ranks.map(f64::from);
        match self {
            Self::Threads => threads,
            Self::Ranks => ranks,
            Self::Both => Some(threads? * ranks?),
        }
    }
}

impl Scaling {
    /// The error says why these runs are no scaling study.
    pub fn of(comparison: &Comparison, problem: Problem) -> Result<Self, String> {
        let runs = &comparison.runs;
        let mut alike = Vec::new();
        let mut left_out = Vec::new();
        for run in comparison.baseline_first() {
            match other_changes(comparison.baseline(), &runs[run]) {
                Some(why) => left_out.push(LeftOut { run, why }),
                None => alike.push(run),
            }
        }
        let varies = |count: fn(&Configuration) -> Option<u32>| {
            let mut counts = alike
                .iter()
                .filter_map(|run| count(&runs[*run].configuration));
            counts
                .next()
                .is_some_and(|first| counts.any(|other| other != first))
        };
        let counting = match (varies(|it| it.ranks), varies(|it| it.threads)) {
            (true, true) => Counting::Both,
            (true, false) => Counting::Ranks,
            (false, _) => Counting::Threads,
        };
        // Where a count comes twice, a run that can be compared takes the place.
        alike.sort_by_key(|run| problem == Problem::Fixed && runs[*run].judgement.is_refused());
        let mut steps: Vec<Step> = Vec::new();
        for run in alike {
            let why = match counting.workers(&runs[run].configuration) {
                None => format!("has no {} label", counting.name()),
                Some(_) if runs[run].configuration.ending.was_stopped() => {
                    runs[run].configuration.ending.to_string()
                }
                Some(workers) => match steps.iter().find(|step| step.workers == workers) {
                    Some(step) => format!(
                        "has as many {} as {}",
                        counting.name(),
                        runs[step.run].title
                    ),
                    None => {
                        steps.push(Step { run, workers });
                        continue;
                    }
                },
            };
            left_out.push(LeftOut { run, why });
        }
        steps.sort_by(|a, b| a.workers.total_cmp(&b.workers));
        let scaling = Self {
            steps,
            counting,
            problem,
            left_out,
        };
        if scaling.steps.len() < 2 {
            let reasons = scaling.reasons(comparison);
            let rule = "Scaling needs runs that differ in their threads or ranks label, and \
                        otherwise at most in their input.";
            return Err([rule.to_owned()]
                .into_iter()
                .chain(reasons.into_iter().take(3))
                .collect::<Vec<_>>()
                .join(" "));
        }
        Ok(scaling)
    }

    /// A sentence for each run that is left out.
    pub fn reasons(&self, comparison: &Comparison) -> Vec<String> {
        self.left_out
            .iter()
            .map(|it| format!("{} {}.", comparison.runs[it.run].title, it.why))
            .collect()
    }

    fn configurations<'c>(
        &self,
        comparison: &'c Comparison,
    ) -> impl Iterator<Item = &'c Configuration> {
        self.steps
            .iter()
            .map(|step| &comparison.runs[step.run].configuration)
    }

    pub fn has_guessed_counts(&self, comparison: &Comparison) -> bool {
        let mut settings = self
            .configurations(comparison)
            .flat_map(Configuration::settings);
        settings.any(|setting| setting.aspect == Aspect::Parallelism && setting.is_guess)
    }

    /// By their labels or their arguments.
    pub fn has_other_inputs(&self, comparison: &Comparison) -> bool {
        let first = &comparison.runs[self.steps[0].run].configuration;
        self.configurations(comparison).any(|it| {
            first.has_other_arguments_than(it)
                || first
                    .differences(it)
                    .any(|it| it.before.aspect == Aspect::Input)
        })
    }

    /// Against the first step. Where the work grows with the workers, an unchanged time is ideal.
    pub fn curve(&self, study: &Study, comparison: &Comparison, row: Option<&Row>) -> Vec<Point> {
        let first = self.steps[0];
        let ruling = |step: &Step| study.ruling(row, first.run, step.run, self.problem);
        let rulings: Vec<_> = self.steps.iter().map(ruling).collect();
        // If the first step is a fragment, so is whatever compares with it.
        let is_first_whole = !rulings.iter().any(|ruling| ruling.fragments.base);
        let point = |(step, ruling): (&Step, Ruling)| {
            let time_s = match row {
                Some(row) => ruling
                    .nest
                    .map(|nest| nest.time_s)
                    .or(study.stated_time_s(row, step.run)),
                None => comparison.runs[step.run]
                    .time(ruling.clock.unwrap_or(comparison.common_clock()))
                    .even_if_fragment(),
            };
            let ideal = step.workers / first.workers;
            // A ruling has a ratio only if its two times hold the same work.
            let scaled = time_s
                .zip(ruling.judgement.speedup)
                .filter(|_| is_first_whole)
                .map(|(time_s, ratio)| {
                    let speedup = if self.problem == Problem::Fixed {
                        ratio
                    } else {
                        ratio * ideal
                    };
                    Scaled {
                        time_s,
                        speedup,
                        efficiency_pct: speedup / ideal * 100.0,
                    }
                });
            Point {
                judgement: ruling.judgement,
                scaled,
            }
        };
        self.steps.iter().zip(rulings).map(point).collect()
    }
}

/// What sets a run apart from the baseline besides its workers and its input.
fn other_changes(baseline: &ComparedRun, run: &ComparedRun) -> Option<String> {
    let differences = baseline.configuration.differences(&run.configuration);
    let others =
        differences.filter(|it| !matches!(it.before.aspect, Aspect::Parallelism | Aspect::Input));
    let what = listed(others.map(|difference| difference.describe()));
    (!what.is_empty()).then(|| format!("also differs from {} in {what}", baseline.title))
}
