//! What can be said of two times, and why.

use super::rules::{AGREEING_BAND, CHANGE, WIDE_BAND};
use crate::model::{
    figures::times,
    metric::Metric,
    statistics::{self, Evidence, Ratio, Timing},
    timing::{Interval, significant},
};
use serde::Serialize;
use std::borrow::Cow;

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

/// What a reason is about. The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReasonKind {
    /// A run was stopped, or failed where the other did not.
    IncompleteRun,
    /// The labels name another workload or input.
    OtherInput,
    /// The flop counts differ.
    OtherWork,
    /// The time has gone to code that the profile does not list.
    TimeMovedOut,
    NotListed,
    /// Only one run has the loop, and it is judged with the loop around it.
    PartOfNest,
    NoCommonTime,
    Noise,
    /// The profile itself doubts the figures.
    Suspect,
    /// The loop pairs as well with another.
    AmbiguousPair,
    MaxTimeDisagrees,
    TimeMovedInNest,
    /// The verdict is on the loop together with loops within it.
    JudgedAsNest,
    JudgedByMaxTime,
    LoadBalance,
    OtherArguments,
    /// A sweep without repeats has changed at one size, and at neither of its neighbours.
    LoneChange,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reason {
    pub kind: ReasonKind,
    pub text: Cow<'static, str>,
}

#[derive(Debug, Clone, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Judgement {
    /// Baseline time ÷ this time.
    pub speedup: Option<f64>,
    pub speedup_low: Option<f64>,
    /// `null` beside a `speedup_low` means unbounded.
    pub speedup_high: Option<f64>,
    pub verdict: Verdict,
    /// For people. Its words may change; programs read `reason_kind`.
    #[schema(value_type = Option<String>)]
    pub reason: Option<Cow<'static, str>>,
    pub reason_kind: Option<ReasonKind>,
    pub evidence: Option<Evidence>,
}

/// Which of a run's two times a comparison of whole runs used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    WallTime,
    ProfiledTime,
}

impl Verdict {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Unclear => "unclear",
            Self::Absent => "absent",
            Self::NotComparable => "not_comparable",
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl std::fmt::Display for ReasonKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl ReasonKind {
    pub fn saying(self, text: impl Into<Cow<'static, str>>) -> Reason {
        Reason {
            kind: self,
            text: text.into(),
        }
    }
}

impl Judgement {
    pub fn baseline() -> Self {
        Self {
            speedup: Some(1.0),
            speedup_low: None,
            speedup_high: None,
            verdict: Verdict::Baseline,
            reason: None,
            reason_kind: None,
            evidence: None,
        }
    }

    pub fn without_ratio(verdict: Verdict, reason: Reason) -> Self {
        Self {
            speedup: None,
            verdict,
            ..Self::baseline()
        }
        .because(reason)
    }

    pub(super) fn of_times(base: Timing, other: Timing, is_interleaved: bool) -> Self {
        let ratio = statistics::ratio(base, other, is_interleaved);
        Self::of_ratio(base.time_s / other.time_s, ratio)
    }

    pub(super) fn of_ratio(speedup: f64, ratio: Ratio) -> Self {
        let Ratio {
            interval: Interval { low, high },
            evidence,
        } = ratio;
        let do_agree = (1.0 / CHANGE..=CHANGE).contains(&speedup);
        let band = match evidence {
            Evidence::InterleavedRepeats => CHANGE,
            _ if do_agree => AGREEING_BAND,
            _ => WIDE_BAND,
        };
        let verdict = if ratio.is_gain() {
            Verdict::Faster
        } else if high < 1.0 / CHANGE {
            Verdict::Slower
        } else if low >= 1.0 / band && high <= band {
            Verdict::Same
        } else {
            Verdict::Unclear
        };
        let figure = |value: f64| value.is_finite().then(|| significant(value, 6));
        let judgement = Self {
            speedup: figure(speedup).filter(|ratio| *ratio > 0.0),
            speedup_low: figure(low),
            speedup_high: figure(high),
            verdict,
            evidence: Some(evidence),
            ..Self::baseline()
        };
        if verdict != Verdict::Unclear {
            return judgement;
        }
        judgement.because(
            ReasonKind::Noise.saying("The difference is within the noise of these timings."),
        )
    }

    pub(super) fn because(self, reason: Reason) -> Self {
        Self {
            reason: Some(reason.text),
            reason_kind: Some(reason.kind),
            ..self
        }
    }

    /// The ratio stays, and supports no verdict.
    pub(super) fn doubted(self, reason: Reason) -> Self {
        Self {
            verdict: Verdict::Unclear,
            ..self
        }
        .because(reason)
    }

    pub fn is_change(&self) -> bool {
        matches!(self.verdict, Verdict::Faster | Verdict::Slower)
    }

    pub fn is_refused(&self) -> bool {
        self.verdict == Verdict::NotComparable
    }

    /// Something other than noise speaks against its ratio.
    pub fn is_doubted(&self) -> bool {
        self.verdict == Verdict::Unclear && self.reason_kind != Some(ReasonKind::Noise)
    }

    /// The verdict in two or three words.
    pub fn summary(&self) -> String {
        match (self.verdict, self.speedup) {
            (Verdict::Faster, Some(ratio)) => times(ratio) + " faster",
            (Verdict::Slower, Some(ratio)) => times(1.0 / ratio) + " slower",
            (verdict, _) => verdict.name().replace('_', " "),
        }
    }

    /// Beside another figure than time, only a change is worth telling, and it says what changed.
    pub fn summary_beside(&self, metric: Metric) -> Option<String> {
        match self.verdict {
            Verdict::Baseline | Verdict::Absent => None,
            Verdict::Same | Verdict::Unclear if metric != Metric::TIME => None,
            Verdict::Faster | Verdict::Slower if metric != Metric::TIME => {
                Some(format!("time {}", self.summary()))
            }
            _ => Some(self.summary()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(before: &[f64], after: &[f64], is_interleaved: bool) -> Judgement {
        let timing = |samples_s| Timing {
            time_s: crate::model::timing::median(samples_s).unwrap(),
            error_s: 0.0,
            samples_s,
            share: 1.0,
            threads: 1.0,
            sample_period_s: None,
        };
        Judgement::of_times(timing(before), timing(after), is_interleaved)
    }

    #[test]
    fn the_whole_interval_decides() {
        let verdicts =
            [0.8, 0.92, 1.0, 1.09, 1.25].map(|time| judged(&[1.0], &[time], false).verdict);
        use Verdict::{Faster, Same, Slower, Unclear};
        assert_eq!(verdicts, [Faster, Unclear, Same, Unclear, Slower]);
    }

    #[test]
    fn interleaved_repeats_see_a_change_that_drift_would_hide() {
        let before = [1.0, 1.002, 0.998, 1.0];
        let after = before.map(|time| time * 1.05);
        assert_eq!(judged(&before, &after, true).summary(), "1.05× slower");
        assert_eq!(judged(&before, &after, false).verdict, Verdict::Same);
    }

    #[test]
    fn noise_is_no_doubt() {
        let noisy = judged(&[1.0], &[1.09], false);
        assert_eq!(noisy.reason_kind, Some(ReasonKind::Noise));
        assert!(!noisy.is_doubted());
        assert!(noisy.doubted(ReasonKind::Suspect.saying("")).is_doubted());
    }
}
