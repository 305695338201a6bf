//! Holds the finalist against the baseline in fresh repeats. The best of many noisy trials looks
//! better than it is, so no time that took part in the choice is used.

use super::{
    by_file,
    lab::{Purpose, Timed},
    trials::{BASELINE, Trials},
};
use crate::model::{
    statistics::{self, CHANGE, Timing},
    timing::{median, significant},
    tuning::Finalist,
};
use rand::{Rng, seq::SliceRandom};

const FEWEST_REPEATS: usize = 3;
/// Where the budget allows.
const USUAL_REPEATS: usize = 10;
const MOST_REPEATS: usize = 30;
const MOST_BUDGET_SHARE: f64 = 0.35;
/// The runs that counting the two builds takes afterwards, and the seconds of their analysis.
const COUNTING_RUNS: f64 = 3.0;
const ANALYSIS_S: f64 = 3.0;
/// An interval reaches about so many standard errors to each side.
const SIGMAS: f64 = 2.6;
/// The bounds of the reach that is aimed at.
const REACH: [f64; 2] = [0.01, 0.02];

/// The seconds that the search must leave.
pub fn reserve_s(trials: &Trials) -> f64 {
    let share_s = MOST_BUDGET_SHARE * f64::from(trials.tuning.budget_s);
    share_s.clamp(cost_s(trials, FEWEST_REPEATS), cost_s(trials, MOST_REPEATS))
}

fn cost_s(trials: &Trials, repeats: usize) -> f64 {
    (2.0 * repeats as f64 + COUNTING_RUNS) * trials.run_s() + ANALYSIS_S
}

/// Fills in the tuning's result, and gives the trials whose fresh repeats are worth comparing.
pub fn conclude(
    trials: &mut Trials,
    finalist: Option<usize>,
    random: &mut impl Rng,
) -> anyhow::Result<Vec<usize>> {
    let Some(finalist) = finalist else {
        let repeats = FEWEST_REPEATS.min(affordable_repeats(trials, 1)).max(1);
        repeat(trials, &[BASELINE], repeats, random)?;
        return Ok(vec![BASELINE]);
    };
    // The number is fixed beforehand: stopping once it looks good would flatter the gain.
    let wanted = wanted_repeats(trials, finalist);
    let mut builds = vec![BASELINE, finalist];
    for specialist in by_file::specialists(trials, finalist) {
        if affordable_repeats(trials, builds.len() + 1) >= wanted.min(USUAL_REPEATS) {
            builds.push(specialist);
        }
    }
    let repeats = wanted.min(affordable_repeats(trials, builds.len()));
    let fresh = repeat(trials, &builds, repeats.max(FEWEST_REPEATS), random)?;

    let candidate = trials.candidate(finalist).clone();
    if trials.has_failed(finalist) {
        let what = trials.tuning.trials[finalist].outcome.words();
        trials.note(format!(
            "The most promising build, {} {}, {what} in its fresh repeats.",
            candidate.compiler, candidate.flags
        ));
        return Ok(vec![BASELINE]);
    }
    let times = [0, 1].map(|side| Vec::from_iter(fresh[side].iter().map(|it| it.time_s)));
    let [before, after] = [whole_run(&times[0]), whole_run(&times[1])];
    let ratio = statistics::ratio(before, after, true);
    let judged = Some(Finalist {
        compiler: candidate.compiler,
        flags: candidate.flags,
        speedup: significant(before.time_s / after.time_s, 6),
        interval: [ratio.interval.low, ratio.interval.high].map(|it| significant(it, 6)),
        repeats: times[1].len(),
        programs: Default::default(),
        training: candidate.training,
    });
    let chosen = if ratio.is_gain() {
        trials.tuning.best = judged;
        1
    } else {
        trials.tuning.unproven = judged;
        0
    };
    trials.tuning.by_file = by_file::estimate(trials, &builds, &fresh, chosen);
    Ok(vec![BASELINE, finalist])
}

/// Enough to tell the expected gain from the least that counts.
fn wanted_repeats(trials: &Trials, finalist: usize) -> usize {
    let times = trials.time_s(BASELINE).zip(trials.time_s(finalist));
    let expected = times.map_or(1.0, |(before_s, after_s)| before_s / after_s);
    let reach = ((expected / CHANGE).ln() / 3.0).clamp(REACH[0], REACH[1]);
    let repeats = (SIGMAS * trials.noise() / reach).powi(2).ceil();
    (repeats as usize).clamp(USUAL_REPEATS, MOST_REPEATS)
}

fn affordable_repeats(trials: &Trials, builds: usize) -> usize {
    ((trials.left_s() - cost_s(trials, 0)) / (builds as f64 * trials.run_s())) as usize
}

/// Each round takes every build once, in a new order, so that drift favours none.
fn repeat(
    trials: &mut Trials,
    builds: &[usize],
    repeats: usize,
    random: &mut impl Rng,
) -> anyhow::Result<Vec<Vec<Timed>>> {
    let mut fresh = vec![Vec::new(); builds.len()];
    let mut order = Vec::from_iter(0..builds.len());
    for _ in 0..repeats {
        order.shuffle(random);
        for &side in &order {
            fresh[side].extend(trials.run(builds[side], Purpose::Proof)?);
        }
    }
    Ok(fresh)
}

/// As a comparison of the two runs will see it.
pub fn whole_run(samples_s: &[f64]) -> Timing<'_> {
    Timing {
        time_s: median(samples_s).unwrap_or(0.0),
        error_s: 0.0,
        samples_s,
        share: 1.0,
        threads: 1.0,
        sample_period_s: None,
    }
}
