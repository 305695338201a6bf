//! Whether two times measure the same work, so that their ratio is a speedup. Every view asks here.

use super::{
    judge::Side,
    rules::*,
    studied_run::StudiedRun,
    verdict::{Reason, ReasonKind},
};
use crate::model::{
    figures::{large, three_digits},
    labels::{self, Aspect},
    timing::Interval,
    work::Work,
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

/// How many times the work `larger` is meant to do.
fn growth(larger: Side, smaller: Side, problem: Problem) -> f64 {
    match problem {
        Problem::Fixed => 1.0,
        Problem::GrowsWithWorkers => larger.run.times_the_workers_of(smaller.run),
    }
}

fn less_work(whole: Side, part: Side, problem: Problem) -> Option<Reason> {
    match whole.sums.work.zip(part.sums.work) {
        Some((more, less)) => less_counted_work(whole, part, [more, less], problem),
        None => less_work_by_rates(whole, part, problem),
    }
}

/// A compiler can drop some of a loop's flops, or of its bytes, or of its iterations. A smaller
/// problem has less of each.
fn less_counted_work(whole: Side, part: Side, work: [Work; 2], problem: Problem) -> Option<Reason> {
    let [more, less] = work;
    let growth = growth(whole, part, problem);
    let exceeds = |more: f64, less: f64, ratio: f64| more > 0.0 && more >= ratio * growth * less;
    let is_smaller = |count: fn(&Work) -> f64| exceeds(count(&more), count(&less), COUNTED_RATIO);
    let (unit, count, is_less): (_, fn(&Work) -> f64, _) = if more.flops.max(less.flops) > 0.0 {
        let moved = part.rest_of_nest_flops - whole.rest_of_nest_flops;
        let has_moved = moved >= MOVED_SHARE_OF_LOSS * (more.flops - less.flops);
        let has_fewer = exceeds(more.flops, less.flops, WORK_RATIO)
            || is_smaller(|it| it.flops) && (is_smaller(|it| it.bytes) || is_same_code(more, less));
        ("flops", |it| it.flops, has_fewer && !has_moved)
    } else {
        let has_fewer = is_smaller(|it| it.iterations) && is_same_code(more, less);
        ("iterations", |it| it.iterations, has_fewer)
    };
    is_less.then(|| {
        ReasonKind::OtherWork.saying(format!(
            "The cells hold different work: {} {unit} in {} and {} in {}.",
            large(count(&more)),
            whole.run.title,
            large(count(&less)),
            part.run.title
        ))
    })
}

/// Whether an iteration does the same in both.
fn is_same_code(a: Work, b: Work) -> bool {
    let is_alike = |count: fn(&Work) -> f64| {
        let [a, b] = [a, b].map(|work| count(&work) / work.iterations);
        (a - b).abs() <= 0.05 * a.max(b)
    };
    is_alike(|it| it.flops) && is_alike(|it| it.bytes) && a.flops + a.bytes > 0.0
}

fn less_work_by_rates(whole: Side, part: Side, problem: Problem) -> Option<Reason> {
    // A rate of zero is a loop whose few samples met no flop, as often as one that has none.
    let rate = |side: Side| side.sums.counted_gflops.filter(|rate| *rate > 0.0);
    let bounds = |side: Side| {
        let time = Interval::around(side.sums.time_s()?, side.sums.time_error_s);
        Some(Interval {
            low: time.low * rate(side)?,
            high: time.high * rate(side)?,
        })
    };
    if bounds(whole)?.divided_by(bounds(part)?).low < WORK_RATIO * growth(whole, part, problem) {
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
