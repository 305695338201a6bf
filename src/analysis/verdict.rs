//! Faster, slower or neither: the one place that decides.

use super::{
    Metric,
    frame::Sums,
    profile::Profile,
    rules::{CHANGE, MAX_TIME_SHARE, MOVED_SHARE_OF_LOSS, WIDE_BAND},
    same_work,
    statistics::{self, Evidence, Timing},
};
use crate::model::{
    figures::times,
    labels,
    timing::{Interval, rounding_step, significant},
};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Baseline,
    Faster,
    Slower,
    Same,
    Unclear,
    Absent,
    NotComparable,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct Judgement {
    /// Baseline time ÷ this time.
    pub speedup: Option<f64>,
    pub speedup_low: Option<f64>,
    /// `null` beside a `speedup_low` means unbounded.
    pub speedup_high: Option<f64>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub evidence: Option<Evidence>,
}

/// One run's part in a row.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub profile: &'a Profile<'a>,
    pub sums: &'a Sums,
    pub suspect: Option<&'a str>,
    /// The time of the loops around it or, for an outer loop, within it.
    pub rest_of_nest_s: f64,
}

impl Judgement {
    pub fn baseline() -> Self {
        Self {
            speedup: Some(1.0),
            reason: None,
            ..Self::without_ratio(Verdict::Baseline, String::new())
        }
    }

    pub fn without_ratio(verdict: Verdict, reason: String) -> Self {
        Self {
            speedup: None,
            speedup_low: None,
            speedup_high: None,
            verdict,
            reason: Some(reason),
            evidence: None,
        }
    }

    pub fn is_change(&self) -> bool {
        matches!(self.verdict, Verdict::Faster | Verdict::Slower)
    }

    /// The verdict in two or three words.
    pub fn summary(&self) -> String {
        match (self.verdict, self.speedup) {
            (Verdict::Faster, Some(ratio)) => format!("{} faster", times(ratio)),
            (Verdict::Slower, Some(ratio)) => format!("{} slower", times(1.0 / ratio)),
            (verdict, _) => verdict.to_string().replace('_', " "),
        }
    }

    /// Beside another figure than time, only a change is worth telling, and it says what changed.
    pub fn summary_beside(&self, metric: Metric) -> Option<String> {
        match self.verdict {
            Verdict::Baseline | Verdict::Absent => None,
            Verdict::Same | Verdict::Unclear if metric != Metric::Time => None,
            Verdict::Faster | Verdict::Slower if metric != Metric::Time => {
                Some(format!("time {}", self.summary()))
            }
            _ => Some(self.summary()),
        }
    }

    /// The interval and what it rests on, as a sentence.
    pub fn interval_text(&self) -> Option<String> {
        let low = times(self.speedup_low?);
        let range = self.speedup_high.map_or(format!("at least {low}"), |high| {
            format!("{low} to {}", times(high))
        });
        let evidence = match self.evidence? {
            Evidence::SingleRun => "single run",
            Evidence::Repeats => "repeats, not interleaved",
            Evidence::InterleavedRepeats => "interleaved repeats",
        };
        Some(format!("Speedup {range} ({evidence})."))
    }

    fn of_times(base: Timing, other: Timing, interleaved: bool, tests: usize) -> Self {
        let (Interval { low, high }, evidence) = statistics::ratio(base, other, interleaved, tests);
        let band = if evidence == Evidence::InterleavedRepeats {
            CHANGE
        } else {
            WIDE_BAND
        };
        let verdict = match () {
            () if low > CHANGE => Verdict::Faster,
            () if high < 1.0 / CHANGE => Verdict::Slower,
            () if low >= 1.0 / band && high <= band => Verdict::Same,
            () => Verdict::Unclear,
        };
        let figure = |value: f64| value.is_finite().then(|| significant(value, 6));
        Self {
            speedup: figure(base.time_s / other.time_s).filter(|ratio| *ratio > 0.0),
            speedup_low: figure(low),
            speedup_high: figure(high),
            verdict,
            reason: (verdict == Verdict::Unclear)
                .then(|| "The difference is within the noise of these timings.".into()),
            evidence: Some(evidence),
        }
    }

    fn doubt(&mut self, reason: String) {
        self.verdict = Verdict::Unclear;
        self.reason = Some(reason);
    }
}

/// Also says whether the baseline's cell holds only a fragment of the loop.
pub fn judge_loop(base: Side, other: Side, tests: usize) -> (Judgement, bool) {
    if let Some(mismatch) = same_work::mismatch(base, other) {
        return (
            Judgement::without_ratio(Verdict::NotComparable, mismatch.reason),
            mismatch.baseline_is_fragment,
        );
    }
    if let Some(reason) = other_work(base.profile, other.profile) {
        return (
            Judgement::without_ratio(Verdict::NotComparable, reason),
            false,
        );
    }
    let by_wall = base
        .timing(base.sums.time_s)
        .zip(other.timing(other.sums.time_s));
    let Some((a, b)) = by_wall.or(base
        .timing(base.sums.max_time_s)
        .zip(other.timing(other.sums.max_time_s)))
    else {
        let reason =
            "The runs state no common time for this loop, and coverage alone gives no speedup.";
        return (
            Judgement::without_ratio(Verdict::Unclear, reason.into()),
            false,
        );
    };
    let mut judgement =
        Judgement::of_times(a, b, base.profile.interleaved_with(other.profile), tests);
    if let Some(why) = base.suspect.or(other.suspect) {
        judgement.doubt(why.to_owned());
    } else if let Some(reason) = max_time_disagrees(&judgement, base, other)
        .or_else(|| moved_within_nest(&judgement, base, other))
    {
        judgement.doubt(reason);
    } else if judgement.verdict == Verdict::Same && max_time_differs(base, other) {
        judgement.reason =
            Some("The time is the same, but max time over threads is not, so the load balance has changed.".into());
    } else if by_wall.is_none() {
        judgement.reason.get_or_insert_with(|| {
            "Judged by max time over threads, the only time that both state.".into()
        });
    }
    (judgement, false)
}

/// MAQAO scales a loop's time by the run's thread activity, which can fake a change that no thread saw.
fn max_time_disagrees(judgement: &Judgement, base: Side, other: Side) -> Option<String> {
    let before = base.sums.max_time_s?;
    let after = other.sums.max_time_s?;
    if !judgement.is_change() || before == 0.0 && after == 0.0 {
        return None;
    }
    let claimed = judgement
        .speedup
        .map_or(f64::INFINITY, |ratio| ratio.ln().abs());
    let needed = (claimed * MAX_TIME_SHARE).min(WIDE_BAND.ln());
    let seen = (before / after).ln()
        * if judgement.verdict == Verdict::Faster {
            1.0
        } else {
            -1.0
        };
    (seen < needed).then(|| {
        let time =
            |value: f64| crate::model::figures::seconds(value, other.profile.rounding.time_s);
        format!(
            "Max time over threads does not bear the change out: {} against {}.",
            time(after),
            time(before)
        )
    })
}

fn moved_within_nest(judgement: &Judgement, base: Side, other: Side) -> Option<String> {
    let own = other.sums.time_s? - base.sums.time_s?;
    let rest = other.rest_of_nest_s - base.rest_of_nest_s;
    // Even a small part of the saving spoils the ratio, if it is more than what remains.
    let remains = other.sums.time_s?.min(base.sums.time_s?);
    let has_moved = -rest / own >= MOVED_SHARE_OF_LOSS || -rest * own.signum() > remains;
    (judgement.is_change() && has_moved).then(|| {
        let time = |change: f64| {
            let amount = crate::model::figures::seconds(change.abs(), other.profile.rounding.time_s);
            format!("{amount} {}", if change < 0.0 { "less" } else { "more" })
        };
        format!(
            "It takes {} but the rest of its loop nest {}, so the work may only be divided differently.",
            time(own),
            time(rest)
        )
    })
}

fn max_time_differs(base: Side, other: Side) -> bool {
    base.sums
        .max_time_s
        .zip(other.sums.max_time_s)
        .is_some_and(|(a, b)| a.max(b) > WIDE_BAND * WIDE_BAND * a.min(b))
}

/// Labels that say outright that two runs solved different problems.
fn other_work(base: &Profile, other: &Profile) -> Option<String> {
    [labels::KERNEL, labels::MATRIX]
        .into_iter()
        .find_map(|key| {
            let a = base.run.labels.get(key)?;
            let b = other.run.labels.get(key)?;
            (a != b).then(|| format!("The runs differ in their {key}: {a} and {b}."))
        })
}

impl<'a> Side<'a> {
    fn timing(self, time_s: Option<f64>) -> Option<Timing<'a>> {
        Some(Timing {
            time_s: time_s?,
            error_s: self.sums.time_error_s,
            samples_s: &self.sums.samples_s,
            share: self.sums.coverage_pct.unwrap_or(0.0) / 100.0,
            threads: self
                .sums
                .threads
                .map(f64::from)
                .or(self.profile.workers)
                .unwrap_or(1.0)
                .max(1.0),
        })
    }
}

/// Which of a run's two times a comparison of whole runs used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    WallTime,
    ProfiledTime,
}

impl Clock {
    fn timing<'a>(self, profile: &Profile<'a>) -> Option<Timing<'a>> {
        let run = profile.run;
        let (time_s, samples_s, error_s) = match self {
            Self::WallTime => (run.wall_time_s?, &run.samples_s[..], None),
            Self::ProfiledTime => (run.profiled_time_s?, &[][..], run.profiled_time_error_s),
        };
        let step = || {
            run.time_resolution_s
                .unwrap_or_else(|| rounding_step(samples_s.iter().copied().chain([time_s])))
        };
        Some(Timing {
            time_s,
            error_s: error_s.unwrap_or_else(|| step() / 2.0),
            samples_s,
            share: 1.0,
            threads: 1.0,
        })
    }
}

/// Total time is held against total time, or profiled against profiled, never one against the other.
pub fn judge_run(base: &Profile, other: &Profile, tests: usize) -> (Judgement, Option<Clock>) {
    if let Some(reason) = other_work(base, other) {
        return (
            Judgement::without_ratio(Verdict::NotComparable, reason),
            None,
        );
    }
    for clock in [Clock::WallTime, Clock::ProfiledTime] {
        if let Some((a, b)) = clock.timing(base).zip(clock.timing(other)) {
            let mut judgement = Judgement::of_times(a, b, base.interleaved_with(other), tests);
            if clock == Clock::ProfiledTime
                && judgement.is_change()
                && threads_saw_no_change(base, other, a.time_s - b.time_s)
            {
                judgement.doubt("The profiled time changes, but the loops' max times over threads do not, and no total time is known.".into());
            }
            return (judgement, Some(clock));
        }
    }
    let reason = "The runs state neither both a total time nor both a profiled time.";
    (
        Judgement::without_ratio(Verdict::Absent, reason.into()),
        None,
    )
}

/// Whether the loops carry a change of the profiled time which their max times do not show.
fn threads_saw_no_change(base: &Profile, other: &Profile, saved_s: f64) -> bool {
    let max_times = |profile: &Profile| {
        profile
            .run
            .loops
            .iter()
            .map(|asm| asm.max_time_s)
            .sum::<Option<f64>>()
    };
    let Some((before, after)) = max_times(base).zip(max_times(other)) else {
        return false;
    };
    let claimed = (base.listed_s / other.listed_s).ln();
    let seen = (before / after).ln() * claimed.signum();
    (base.listed_s - other.listed_s) / saved_s >= MOVED_SHARE_OF_LOSS
        && seen < (claimed.abs() * MAX_TIME_SHARE).min(WIDE_BAND.ln())
}
