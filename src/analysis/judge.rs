//! Faster, slower or neither: the one place that decides, for a loop and for a whole run.

use super::{
    comparability::{self, Fragments, Obstacle, Problem},
    rules::{LARGE_RATIO, MAX_TIME_SHARE, MOVED_SHARE_OF_LOSS, WIDE_BAND},
    studied_run::StudiedRun,
    sums::Sums,
    verdict::{Clock, Judgement, Reason, ReasonKind, Verdict},
};
use crate::model::{statistics::Timing, timing::rounding_step};

/// One run's part in a pair of loops.
#[derive(Clone, Copy)]
pub struct Side<'s> {
    pub run: &'s StudiedRun<'s>,
    pub sums: &'s Sums<'s>,
    /// The time of the other loops around and within it.
    pub rest_of_nest_s: f64,
    pub rest_of_nest_flops: f64,
}

/// A judgement, with what a view needs in order to show its two times.
#[derive(Debug, Clone)]
pub struct Ruling {
    pub judgement: Judgement,
    pub fragments: Fragments,
    /// For a whole run that was judged.
    pub clock: Option<Clock>,
    /// For a loop that was judged together with inner loops.
    pub nest: Option<NestTimes>,
}

/// A loop's time together with the loops within it that the two runs divide differently.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, utoipa::ToSchema)]
pub struct NestTimes {
    pub baseline_s: f64,
    pub time_s: f64,
}

impl From<Judgement> for Ruling {
    fn from(judgement: Judgement) -> Self {
        Self {
            judgement,
            fragments: Fragments::default(),
            clock: None,
            nest: None,
        }
    }
}

impl From<Obstacle> for Ruling {
    fn from(Obstacle { reason, fragments }: Obstacle) -> Self {
        Self {
            fragments,
            ..Judgement::without_ratio(Verdict::NotComparable, reason).into()
        }
    }
}

/// For runs between which there is no obstacle.
pub fn loops(base: Side, other: Side, problem: Problem) -> Ruling {
    if let Some(obstacle) = comparability::between_cells(base, other, problem) {
        return obstacle.into();
    }
    let by_time = base
        .timing(base.sums.time_s())
        .zip(other.timing(other.sums.time_s()));
    let by_max_time = || {
        base.timing(base.sums.max_time_s())
            .zip(other.timing(other.sums.max_time_s()))
    };
    let Some((before, after)) = by_time.or_else(by_max_time) else {
        let text =
            "The runs state no common time for this loop, and coverage alone gives no speedup.";
        return Judgement::without_ratio(Verdict::Unclear, ReasonKind::NoCommonTime.saying(text))
            .into();
    };
    let judgement = Judgement::of_times(before, after, base.run.is_interleaved_with(other.run));
    let suspect = base.sums.suspect.or(other.sums.suspect);
    let doubt = suspect
        .map(|why| ReasonKind::Suspect.saying(why.to_owned()))
        .or_else(|| max_time_disagrees(&judgement, base, other))
        .or_else(|| moved_within_nest(&judgement, base, other))
        .or_else(|| moved_into_callee(&judgement, base, other));
    if let Some(doubt) = doubt {
        return judgement.doubted(doubt).into();
    }
    if judgement.verdict == Verdict::Same && max_time_differs(base, other) {
        let text = "The time is the same, but max time over threads is not, so the load balance \
                    has changed.";
        return judgement
            .because(ReasonKind::LoadBalance.saying(text))
            .into();
    }
    if by_time.is_none() && judgement.reason.is_none() {
        let text = "Judged by max time over threads, the only time that both state.";
        return judgement
            .because(ReasonKind::JudgedByMaxTime.saying(text))
            .into();
    }
    judgement.into()
}

impl<'s> Side<'s> {
    pub fn of(run: &'s StudiedRun<'s>, source: usize) -> Self {
        Self {
            run,
            sums: &run.sums[source],
            rest_of_nest_s: run.rest_of_nest_s[source],
            rest_of_nest_flops: run.rest_of_nest_flops[source],
        }
    }

    fn timing_of_nest(self) -> Option<Timing<'s>> {
        let own = self.timing(self.sums.time_s())?;
        Some(Timing {
            time_s: own.time_s + self.rest_of_nest_s,
            error_s: 2.0 * own.error_s,
            samples_s: &[],
            ..own
        })
    }

    fn timing(self, time_s: Option<f64>) -> Option<Timing<'s>> {
        let threads = self.sums.threads.map(f64::from).or(self.run.workers());
        // A loop's share of the listed time would hide the noise of a profile that lists little.
        let total_s = self.run.run.profiled_time_s.or(self.run.run.wall_time_s);
        let has_repeats = !self.sums.samples_s.is_empty();
        let by_time = self
            .run
            .share_pct(self.sums)
            .filter(|_| total_s.is_some() || has_repeats);
        Some(Timing {
            time_s: time_s?,
            error_s: self.sums.time_error_s,
            samples_s: &self.sums.samples_s,
            share: self.sums.coverage_pct().or(by_time).unwrap_or(0.0) / 100.0,
            threads: threads.unwrap_or(1.0).max(1.0),
            sample_period_s: self.run.run.sample_period_s,
        })
    }
}

/// How much of a claimed change, on a log scale, max time must show.
fn change_needed_of_max_time(claimed: f64) -> f64 {
    (claimed.abs() * MAX_TIME_SHARE).min(WIDE_BAND.ln())
}

/// MAQAO scales a loop's time by the run's thread activity, which can fake a change that no thread
/// saw.
fn max_time_disagrees(judgement: &Judgement, base: Side, other: Side) -> Option<Reason> {
    let before = base.sums.max_time_s()?;
    let after = other.sums.max_time_s()?;
    // Scaling shows a large ratio even where noise could explain it, so that is checked too.
    let is_large = judgement
        .speedup
        .is_some_and(|ratio| ratio.max(1.0 / ratio) > LARGE_RATIO);
    if !(judgement.is_change() || is_large) || before == 0.0 && after == 0.0 {
        return None;
    }
    let claimed = judgement.speedup.map_or(f64::INFINITY, f64::ln);
    let direction = if judgement.verdict == Verdict::Faster || judgement.speedup > Some(1.0) {
        1.0
    } else {
        -1.0
    };
    (direction * (before / after).ln() < change_needed_of_max_time(claimed)).then(|| {
        ReasonKind::MaxTimeDisagrees.saying(format!(
            "Max time over threads does not bear the change out: {} against {}.",
            other.run.seconds(after),
            other.run.seconds(before)
        ))
    })
}

fn moved_within_nest(judgement: &Judgement, base: Side, other: Side) -> Option<Reason> {
    let before = base.sums.time_s()?;
    let after = other.sums.time_s()?;
    let own = after - before;
    let rest = other.rest_of_nest_s - base.rest_of_nest_s;
    let made_up_for = -rest * own.signum();
    // Even a small part of the saving spoils the ratio, if it is more than what remains.
    let has_moved =
        made_up_for >= MOVED_SHARE_OF_LOSS * own.abs() || made_up_for > before.min(after);
    (judgement.is_change() && has_moved).then(|| {
        let amount = |change: f64| {
            format!(
                "{} {}",
                other.run.seconds(change.abs()),
                if change < 0.0 { "less" } else { "more" }
            )
        };
        ReasonKind::TimeMovedInNest.saying(format!(
            "It takes {} but the rest of its loop nest {}, so the work may only be divided \
             differently. Together they take {} against {}.",
            amount(own),
            amount(rest),
            other.run.seconds(after + other.rest_of_nest_s),
            base.run.seconds(before + base.rest_of_nest_s)
        ))
    })
}

/// A loop's time leaves out its callees, so a build that calls what the other inlines seems faster.
fn moved_into_callee(judgement: &Judgement, base: Side, other: Side) -> Option<Reason> {
    let (slow, fast) = match judgement.verdict {
        Verdict::Faster => (base, other),
        Verdict::Slower => (other, base),
        _ => return None,
    };
    let saved_s = slow.sums.time_s()? - fast.sums.time_s()?;
    let grown_s = fast.run.totals.unlisted_s? - slow.run.totals.unlisted_s?;
    (fast.sums.has_calls? && grown_s >= MOVED_SHARE_OF_LOSS * saved_s).then(|| {
        ReasonKind::TimeMovedOut.saying(format!(
            "In {} it takes {} less, but calls a function, and that run spends {} more outside its \
             loops. The time may only have moved into the callee.",
            fast.run.title,
            fast.run.seconds(saved_s),
            fast.run.seconds(grown_s)
        ))
    })
}

/// The outermost loop of a nest within which time has moved answers for the whole, if that has
/// changed.
pub fn changed_nest(base: Side, other: Side) -> Option<Ruling> {
    let [before, after] = [base, other].map(Side::timing_of_nest);
    let judgement = Judgement::of_times(before?, after?, false);
    // The rest of the nest has no max time to check its time against, so the loop's own must do.
    let activity = |side: Side| Some(side.sums.time_s()? / side.sums.max_time_s()?);
    let is_scaled_alike = activity(base)
        .zip(activity(other))
        .is_none_or(|(a, b)| a.max(b) <= WIDE_BAND * a.min(b));
    let nest = NestTimes {
        baseline_s: before?.time_s,
        time_s: after?.time_s,
    };
    (judgement.is_change() && is_scaled_alike).then(|| {
        let text = format!(
            "The runs divide this nest's time differently, so it is judged with the loops within \
             it: {} against {}.",
            other.run.seconds(nest.time_s),
            base.run.seconds(nest.baseline_s)
        );
        Ruling {
            nest: Some(nest),
            ..judgement
                .because(ReasonKind::JudgedAsNest.saying(text))
                .into()
        }
    })
}

/// For a loop that few of the threads run. Its time, averaged over all, is too coarse to judge.
pub fn slowest_threads(base: Side, other: Side) -> Option<Judgement> {
    let [before, after] = [base, other].map(|side| {
        Some(Timing {
            samples_s: &[],
            threads: 1.0,
            ..side.timing(side.sums.max_time_s())?
        })
    });
    Some(Judgement::of_times(before?, after?, false))
}

fn max_time_differs(base: Side, other: Side) -> bool {
    let both = base.sums.max_time_s().zip(other.sums.max_time_s());
    both.is_some_and(|(a, b)| a.max(b) > WIDE_BAND * WIDE_BAND * a.min(b))
}

/// Total time is held against total time, or profiled against profiled, never one against the
/// other.
pub fn runs(base: &StudiedRun, other: &StudiedRun, problem: Problem) -> Ruling {
    if let Some(obstacle) = comparability::between_runs(base, other, problem) {
        return obstacle.into();
    }
    for clock in [Clock::WallTime, Clock::ProfiledTime] {
        let Some((before, after)) = run_timing(base, clock).zip(run_timing(other, clock)) else {
            continue;
        };
        let mut judgement = Judgement::of_times(before, after, base.is_interleaved_with(other));
        let may_be_scaled = clock == Clock::ProfiledTime && judgement.is_change();
        if may_be_scaled && threads_saw_no_change(base, other, before.time_s - after.time_s) {
            judgement = judgement.doubted(ReasonKind::MaxTimeDisagrees.saying(
                "The profiled time changes, but the loops' max times over threads do not, and no \
                 total time is known.",
            ));
        } else if judgement.is_change()
            && problem == Problem::Fixed
            && base
                .configuration
                .has_other_arguments_than(&other.configuration)
        {
            let text = "The runs were given different arguments, so their work may differ.";
            judgement = judgement.because(ReasonKind::OtherArguments.saying(text));
        }
        return Ruling {
            clock: Some(clock),
            ..judgement.into()
        };
    }
    let text = "The runs state neither both a total time nor both a profiled time.";
    Judgement::without_ratio(Verdict::Absent, ReasonKind::NoCommonTime.saying(text)).into()
}

fn run_timing<'a>(studied: &StudiedRun<'a>, clock: Clock) -> Option<Timing<'a>> {
    let run = studied.run;
    let (time_s, samples_s, stated_error_s) = match clock {
        Clock::WallTime => (run.wall_time_s?, &run.samples_s[..], None),
        Clock::ProfiledTime => (run.profiled_time_s?, &[][..], run.profiled_time_error_s),
    };
    let step_s = run
        .time_resolution_s
        .unwrap_or_else(|| rounding_step(samples_s.iter().copied().chain([time_s])));
    let error_s = stated_error_s.unwrap_or(step_s / 2.0);
    Some(Timing {
        time_s,
        error_s,
        samples_s,
        share: 1.0,
        threads: 1.0,
        sample_period_s: None,
    })
}

/// Whether the loops carry a change of the profiled time which their max times do not show.
fn threads_saw_no_change(base: &StudiedRun, other: &StudiedRun, saved_s: f64) -> bool {
    let Some((before, after)) = base.totals.max_times_s.zip(other.totals.max_times_s) else {
        return false;
    };
    let claimed = (base.totals.listed_s / other.totals.listed_s).ln();
    let seen = (before / after).ln() * claimed.signum();
    (base.totals.listed_s - other.totals.listed_s) / saved_s >= MOVED_SHARE_OF_LOSS
        && seen < change_needed_of_max_time(claimed)
}
