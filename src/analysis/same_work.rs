//! The signs that two cells do not hold the same work, so that their ratio is no speedup.

use super::{rules::*, verdict::Side};
use crate::model::{
    figures::{seconds, three_digits},
    timing::Interval,
};

pub struct Mismatch {
    pub reason: String,
    /// Whether it is the baseline's cell that holds only a part of the loop.
    pub baseline_is_fragment: bool,
}

pub fn mismatch(base: Side, other: Side) -> Option<Mismatch> {
    let orders = [(base, other, false), (other, base, true)];
    [less_work, moved_out_of_the_list, implausible_gain]
        .into_iter()
        .find_map(|sign| {
            orders
                .into_iter()
                .find_map(|(whole, part, baseline_is_fragment)| {
                    sign(whole, part).map(|reason| Mismatch {
                        reason,
                        baseline_is_fragment,
                    })
                })
        })
}

fn less_work(whole: Side, part: Side) -> Option<String> {
    // A rate of zero is a loop whose few samples met no flop, as often as one that has none.
    let work = |side: Side| {
        let rate = side
            .sums
            .gflops
            .filter(|rate| *rate > 0.0 && side.sums.fully_rated)?;
        let time = Interval::around(side.sums.time_s?, side.sums.time_error_s);
        Some((
            Interval {
                low: time.low * rate,
                high: time.high * rate,
            },
            side.sums.fine_time_s? * rate,
        ))
    };
    let (most, whole_gflop) = work(whole)?;
    let (least, part_gflop) = work(part)?;
    (most.divided_by(least).low >= WORK_RATIO).then(|| {
        format!(
            "The cells hold different work (time × GFLOP/s): {} GFLOP in {} and {} GFLOP in {}.",
            three_digits(whole_gflop),
            whole.profile.title,
            three_digits(part_gflop),
            part.profile.title
        )
    })
}

/// Each run's total and the part of it outside listed loops, both by the same clock.
fn totals(slow: Side, fast: Side) -> Option<[(f64, f64); 2]> {
    let profiled = |side: Side| {
        side.profile
            .run
            .profiled_time_s
            .zip(side.profile.unlisted_s())
    };
    let wall = |side: Side| {
        side.profile
            .run
            .wall_time_s
            .map(|total| (total, (total - side.profile.listed_s).max(0.0)))
    };
    profiled(slow)
        .zip(profiled(fast))
        .or(wall(slow).zip(wall(fast)))
        .map(Into::into)
}

fn moved_out_of_the_list(slow: Side, fast: Side) -> Option<String> {
    let before = slow.sums.fine_time_s?;
    let after = fast.sums.fine_time_s?;
    if before < MOVED_RATIO * after {
        return None;
    }
    let [(total, unlisted_before), (_, unlisted_after)] = totals(slow, fast)?;
    let lost = before - after;
    let grown = unlisted_after - unlisted_before;
    let moved = lost > 0.0
        && before >= MOVED_COVERAGE * total
        && grown >= MOVED_SHARE_OF_LOSS * lost
        && grown >= MOVED_SHARE_OF_RUN * total;
    moved.then(|| {
        let step = fast.profile.rounding.time_s;
        format!(
            "{} spends {} less here than {} but {} more outside its listed loops, so the time has probably moved, not gone.",
            fast.profile.title,
            seconds(lost, step),
            slow.profile.title,
            seconds(grown, step)
        )
    })
}

fn implausible_gain(slow: Side, fast: Side) -> Option<String> {
    let before = slow.sums.fine_time_s?;
    // A time that rounds to zero may be as long as its rounding error.
    let after = fast.sums.fine_time_s.map(|time| {
        if time > 0.0 {
            time
        } else {
            fast.sums.time_error_s
        }
    })?;
    let more_workers = fast
        .profile
        .workers
        .zip(slow.profile.workers)
        .map_or(1.0, |(a, b)| (a / b).max(1.0));
    if before <= 0.0 || before < IMPLAUSIBLE_RATIO * more_workers * after {
        return None;
    }
    let by_wall = || {
        fast.profile
            .run
            .wall_time_s
            .map(|total| fast.profile.listed_s / total)
    };
    let listed = fast
        .profile
        .listed_share()
        .or_else(by_wall)
        .filter(|share| *share < WELL_LISTED)?;
    Some(format!(
        "{} lists only {:.0}% of its time, and next to none of it here, so this loop's work probably lies in code that the profile omits.",
        fast.profile.title,
        listed * 100.0
    ))
}
