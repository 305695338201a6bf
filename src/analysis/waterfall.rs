//! The steps from one run's time to another's. They add up exactly, with what no loop explains as steps of its own.

use super::{Clock, Comparison, Row, Verdict};

const MOST_LOOPS: usize = 6;
const MOST_MODULES: usize = 2;
/// A smaller step, as a share of the longer run, joins the rest.
const SMALLEST_STEP: f64 = 0.01;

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
    /// `None` where the runs have no common clock.
    pub fn of(comparison: &Comparison, run: usize) -> Option<Self> {
        let base = comparison.baseline();
        let other = &comparison.runs[run];
        let baseline = comparison.baseline_index;
        let clock = other.judged_by?;
        let from_s = base.time_by(clock)?;
        let to_s = other.time_by(clock)?;
        let smallest = SMALLEST_STEP * from_s.max(to_s);
        let step = |title: &str, change_s| Step {
            title: title.to_owned(),
            change_s,
        };

        let paired = || {
            comparison
                .rows
                .iter()
                .filter_map(|row| Some((row, -row.saved_s(baseline, run)?)))
        };
        let mut loops: Vec<_> = paired()
            .filter(|(row, change)| {
                row.cells[run].judgement.is_change() && change.abs() >= smallest
            })
            .collect();
        loops.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let mut steps: Vec<Step> = loops
            .into_iter()
            .take(MOST_LOOPS)
            .map(|(row, change_s)| Step {
                title: row.title(),
                change_s,
            })
            .collect();
        let sum = |steps: &[Step]| steps.iter().fold(0.0, |sum, step| sum + step.change_s);

        // A loop that cannot be compared has its other part among the unlisted time, so the two are one step.
        let is_refused = |row: &&Row| row.cells[run].judgement.verdict == Verdict::NotComparable;
        let change = |row: &Row| {
            row.cells[run].wall_time_s.unwrap_or(0.0)
                - row.cells[baseline].wall_time_s.unwrap_or(0.0)
        };
        let listed_s: f64 = comparison
            .rows
            .iter()
            .filter(|row| !is_refused(row))
            .map(change)
            .sum();
        if (listed_s - sum(&steps)).abs() > 1e-9 * from_s {
            steps.push(step(
                if steps.is_empty() {
                    "listed loops"
                } else {
                    "other listed loops"
                },
                listed_s - sum(&steps),
            ));
        }
        let has_refused = comparison.rows.iter().any(|row| is_refused(&row));
        let modules = comparison
            .outside_changes(run)
            .into_iter()
            .filter(|(_, change)| !has_refused && change.abs() >= smallest);
        let before_modules = steps.len();
        steps.extend(modules.take(MOST_MODULES).map(|(module, change_s)| {
            step(&format!("{}, outside loops", module.module), change_s)
        }));
        let unprofiled = base
            .profiled_time_s
            .zip(other.profiled_time_s)
            .filter(|_| clock == Clock::WallTime);
        let unprofiled_s = unprofiled
            .map(|(before, after)| (to_s - after) - (from_s - before))
            .filter(|change| change.abs() >= smallest);
        let rest = match (has_refused, steps.len() > before_modules) {
            (true, _) => "unlisted or not comparable",
            (_, true) => "other unlisted time",
            _ => "in no listed loop",
        };
        steps.push(step(
            rest,
            to_s - from_s - sum(&steps) - unprofiled_s.unwrap_or(0.0),
        ));
        steps.extend(unprofiled_s.map(|change_s| step("outside the profiled time", change_s)));
        Some(Self {
            from_s,
            to_s,
            steps,
        })
    }
}
