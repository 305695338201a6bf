//! Whether two times measure the same work, so that their ratio is a speedup. Every view asks here.

use super::{
    judge::Side,
    rules::*,
    studied_run::StudiedRun,
    verdict::{Reason, ReasonKind},
};
use crate::model::{
    figures::three_digits,
    labels::{self, Aspect},
    timing::Interval,
};

/// What two runs are meant to have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Problem {
    #[default]
    Fixed,
    /// A weak-scaling study: the input grows with the threads and ranks.
    GrowsWithWorkers,
}

/// Which of two times holds only a part of the work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fragments {
    pub base: bool,
    pub other: bool,
}

#[derive(Debug, Clone)]
pub struct Obstacle {
    pub reason: Reason,
    pub fragments: Fragments,
}

/// What forbids any speedup between two runs.
pub fn between_runs(base: &StudiedRun, other: &StudiedRun, problem: Problem) -> Option<Obstacle> {
    incomplete_run(base, other).or_else(|| other_input(base, other, problem))
}

/// Some programs always exit with one status other than 0, so two that fail alike still compare.
fn incomplete_run(base: &StudiedRun, other: &StudiedRun) -> Option<Obstacle> {
    let is_incomplete = |run: &StudiedRun, beside: &StudiedRun| {
        let ending = run.configuration.ending;
        ending.was_stopped() || !ending.is_success() && ending != beside.configuration.ending
    };
    let fragments = Fragments {
        base: is_incomplete(base, other),
        other: is_incomplete(other, base),
    };
    let culprit = if fragments.other { other } else { base };
    (fragments.base || fragments.other).then(|| {
        let text = format!(
            "{} {}, so it may have done only a part of its work.",
            culprit.title, culprit.configuration.ending
        );
        Obstacle {
            reason: ReasonKind::IncompleteRun.saying(text),
            fragments,
        }
    })
}

fn other_input(base: &StudiedRun, other: &StudiedRun, problem: Problem) -> Option<Obstacle> {
    let mut differences = base.configuration.differences(&other.configuration);
    let found = differences.find(|difference| {
        let may_grow =
            problem == Problem::GrowsWithWorkers && difference.before.key != labels::KERNEL;
        difference.before.aspect == Aspect::Input && !may_grow
    })?;
    let text = format!(
        "The runs differ in their {}: {} and {}.",
        found.before.key, found.before.value, found.after.value
    );
    Some(Obstacle {
        reason: ReasonKind::OtherInput.saying(text),
        fragments: Fragments::default(),
    })
}

/// The signs that one of two cells holds only a part of the loop.
pub fn between_cells(base: Side, other: Side, problem: Problem) -> Option<Obstacle> {
    let signs = [less_work, moved_out_of_the_list, implausible_gain];
    signs.into_iter().find_map(|sign| {
        let refusal = |whole, part, fragments| {
            Some(Obstacle {
                reason: sign(whole, part, problem)?,
                fragments,
            })
        };
        refusal(
            base,
            other,
            Fragments {
                base: false,
                other: true,
            },
        )
        .or_else(|| {
            refusal(
                other,
                base,
                Fragments {
                    base: true,
                    other: false,
                },
            )
        })
    })
}

/// How many times less time `fast` may need for the whole loop by its workers alone.
fn gain_from_workers(slow: Side, fast: Side, problem: Problem) -> f64 {
    match problem {
        Problem::Fixed => fast.run.times_the_workers_of(slow.run),
        Problem::GrowsWithWorkers => 1.0,
    }
}

fn less_work(whole: Side, part: Side, problem: Problem) -> Option<Reason> {
    // A rate of zero is a loop whose few samples met no flop, as often as one that has none.
    let rate = |side: Side| side.sums.counted_gflops.filter(|rate| *rate > 0.0);
    let bounds = |side: Side| {
        let time = Interval::around(side.sums.time_s()?, side.sums.time_error_s);
        Some(Interval {
            low: time.low * rate(side)?,
            high: time.high * rate(side)?,
        })
    };
    let growth = match problem {
        Problem::Fixed => 1.0,
        Problem::GrowsWithWorkers => whole.run.times_the_workers_of(part.run),
    };
    if bounds(whole)?.divided_by(bounds(part)?).low < WORK_RATIO * growth {
        return None;
    }
    let gflop = |side: Side| Some(three_digits(side.sums.fine_time_s? * rate(side)?));
    Some(ReasonKind::OtherWork.saying(format!(
        "The cells hold different work (time × GFLOP/s): {} GFLOP in {} and {} GFLOP in {}.",
        gflop(whole)?,
        whole.run.title,
        gflop(part)?,
        part.run.title
    )))
}

/// A run's time and the part of it outside listed loops, both by one clock.
#[derive(Clone, Copy)]
struct Accounts {
    total_s: f64,
    unlisted_s: f64,
}

fn accounts(slow: &StudiedRun, fast: &StudiedRun) -> Option<(Accounts, Accounts)> {
    let profiled = |run: &StudiedRun| {
        Some(Accounts {
            total_s: run.run.profiled_time_s?,
            unlisted_s: run.totals.unlisted_s?,
        })
    };
    let wall = |run: &StudiedRun| {
        let total_s = run.run.wall_time_s?;
        Some(Accounts {
            total_s,
            unlisted_s: (total_s - run.totals.listed_s).max(0.0),
        })
    };
    profiled(slow)
        .zip(profiled(fast))
        .or(wall(slow).zip(wall(fast)))
}

/// More workers shorten a loop and lengthen the waiting outside it, and that is no move.
fn moved_out_of_the_list(slow: Side, fast: Side, problem: Problem) -> Option<Reason> {
    let before = slow.sums.fine_time_s?;
    let after = fast.sums.fine_time_s?;
    let expected = before / gain_from_workers(slow, fast, problem);
    if expected < MOVED_RATIO * after {
        return None;
    }
    let (of_slow, of_fast) = accounts(slow.run, fast.run)?;
    let lost = expected - after;
    let grown = of_fast.unlisted_s - of_slow.unlisted_s;
    let has_moved = lost > 0.0
        && before >= MOVED_COVERAGE * of_slow.total_s
        && grown >= MOVED_SHARE_OF_LOSS * lost
        && grown >= MOVED_SHARE_OF_RUN * of_slow.total_s;
    has_moved.then(|| {
        ReasonKind::TimeMovedOut.saying(format!(
            "{} spends {} less here than {} but {} more outside its listed loops, so the time has \
             probably moved, not gone.",
            fast.run.title,
            fast.run.seconds(before - after),
            slow.run.title,
            fast.run.seconds(grown)
        ))
    })
}

fn implausible_gain(slow: Side, fast: Side, problem: Problem) -> Option<Reason> {
    let before = slow.sums.fine_time_s?;
    // A time that rounds to zero may be as long as its rounding error.
    let after = fast.sums.fine_time_s.map(|time| {
        if time > 0.0 {
            time
        } else {
            fast.sums.time_error_s
        }
    })?;
    if before <= 0.0 || before < IMPLAUSIBLE_RATIO * gain_from_workers(slow, fast, problem) * after
    {
        return None;
    }
    let by_wall = || {
        fast.run
            .run
            .wall_time_s
            .map(|total| fast.run.totals.listed_s / total)
    };
    let listed = fast
        .run
        .totals
        .listed_share
        .or_else(by_wall)
        .filter(|share| *share < WELL_LISTED)?;
    Some(ReasonKind::TimeMovedOut.saying(format!(
        "{} lists only {:.0}% of its time, and next to none of it here, so this loop's work \
         probably lies in code that the profile omits.",
        fast.run.title,
        listed * 100.0
    )))
}
