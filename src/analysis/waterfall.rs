//! The steps from one run's time to another's. They add up exactly, with what no loop explains as
//! steps of its own.

use super::{Clock, Comparison, JudgedTimes, Row};

const MOST_LOOPS: usize = 6;
const MOST_MODULES: usize = 2;
/// A smaller step, as a share of the longer run, joins the rest.
const SMALLEST_STEP: f64 = 0.01;

/// A smaller share is only the error of adding up.
const ROUNDING: f64 = 1e-9;

pub struct Waterfall {
    pub from_s: f64,
    pub to_s: f64,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub title: String,
    /// Negative where time is saved.
    pub change_s: f64,
}

impl Waterfall {
    /// `None` where the runs have no common clock, or cannot be compared.
    pub fn of(comparison: &Comparison, run: usize) -> Option<Self> {
        let base = comparison.baseline();
        let other = &comparison.runs[run];
        let baseline = comparison.baseline_index;
        let JudgedTimes {
            before_s: from_s,
            after_s: to_s,
        } = other.judged_times(base)?;
        let smallest_s = SMALLEST_STEP * from_s.max(to_s);

        let changed = comparison
            .rows
            .iter()
            .filter(|row| row.cells[run].judgement.is_change());
        let step = |row: &Row| {
            Some(Step {
                title: row.title.clone(),
                change_s: -row.judged_times(baseline, run)?.saved_s(),
            })
        };
        let mut steps: Vec<Step> = changed
            .filter_map(step)
            .filter(|step| step.change_s.abs() >= smallest_s)
            .collect();
        steps.sort_by(|a, b| b.change_s.abs().total_cmp(&a.change_s.abs()));
        steps.truncate(MOST_LOOPS);
        let mut fall = Self {
            from_s,
            to_s,
            steps,
        };

        // A loop that cannot be compared has its other part among the unlisted time, so the two are
        // one step.
        let is_refused = |row: &&Row| row.cells[run].judgement.is_refused();
        let time_s =
            |row: &Row, run: usize| row.cells[run].time().even_if_fragment().unwrap_or(0.0);
        let sound = comparison.rows.iter().filter(|row| !is_refused(row));
        let listed_s: f64 = sound
            .map(|row| time_s(row, run) - time_s(row, baseline))
            .sum();
        let other_loops_s = listed_s - fall.explained_s();
        if other_loops_s.abs() > ROUNDING * from_s {
            fall.add(
                if fall.steps.is_empty() {
                    "listed loops"
                } else {
                    "other listed loops"
                },
                other_loops_s,
            );
        }

        let mut rest = "unlisted or not comparable";
        if !comparison.rows.iter().any(|row| is_refused(&row)) {
            rest = "in no listed loop";
            let modules = comparison.outside_changes(run).into_iter();
            for (module, change_s) in modules
                .filter(|(_, change_s)| change_s.abs() >= smallest_s)
                .take(MOST_MODULES)
            {
                fall.add(&format!("{}, outside loops", module.module), change_s);
                rest = "other unlisted time";
            }
        }
        let profiled = base
            .profiled_time_s
            .zip(other.profiled_time_s)
            .filter(|_| other.judged_by == Some(Clock::WallTime));
        let unprofiled_s = profiled.map(|(before, after)| (to_s - after) - (from_s - before));
        let mut unprofiled = other.usage_changes(base);
        if unprofiled.is_empty() {
            unprofiled.extend(unprofiled_s.map(|change_s| ("outside the profiled time", change_s)));
        }
        unprofiled.retain(|(_, change_s)| change_s.abs() >= smallest_s);
        let unprofiled_s: f64 = unprofiled.iter().map(|(_, change_s)| change_s).sum();
        fall.add(rest, to_s - from_s - fall.explained_s() - unprofiled_s);
        for (title, change_s) in unprofiled {
            fall.add(title, change_s);
        }
        Some(fall)
    }

    fn add(&mut self, title: &str, change_s: f64) {
        let is_rounding = change_s.abs() < ROUNDING * self.from_s.max(self.to_s);
        let change_s = if is_rounding { 0.0 } else { change_s };
        self.steps.push(Step {
            title: title.to_owned(),
            change_s,
        });
    }

    fn explained_s(&self) -> f64 {
        self.steps.iter().fold(0.0, |sum, step| sum + step.change_s)
    }
}
