//! The thresholds behind a verdict. `docs/comparing.md` gives the reason for each.

pub use crate::model::statistics::CHANGE;

/// Two inner loops of a run are one source loop when they share this much of the smaller one's
/// lines.
pub const MERGE_OVERLAP: f64 = 0.5;
/// Two compilers place one loop up to this many lines apart.
pub const NEAR_LINES: i64 = 5;

/// Without interleaved repeats, an interval within this ratio is "the same".
pub const WIDE_BAND: f64 = 1.15;
/// So is an interval within this ratio, if the two times themselves agree within `CHANGE`.
pub const AGREEING_BAND: f64 = 1.25;
/// Max time agrees when it shows this share of the change, on a log scale, or passes `WIDE_BAND`.
pub const MAX_TIME_SHARE: f64 = 0.5;
/// A ratio that is within the noise is still held against max time from this size on.
pub const LARGE_RATIO: f64 = 1.5;

/// Cells whose flop counts differ this much hold different work.
pub const WORK_RATIO: f64 = 3.0;
/// So do cells whose exact counts all differ this much: nearly twice.
pub const COUNTED_RATIO: f64 = 1.8;
/// A part stands for its whole, such as the loops with a flop rate for their cell, from this share
/// of the time on.
pub const NEARLY_ALL: f64 = 0.9;
/// A loop's time has moved out of the list when it falls this much more than its workers explain, …
pub const MOVED_RATIO: f64 = 3.0;
/// … the loop held this share of its run, …
pub const MOVED_COVERAGE: f64 = 0.005;
/// … and the unlisted time grew by this share of the loss and of the run.
pub const MOVED_SHARE_OF_LOSS: f64 = 0.5;
pub const MOVED_SHARE_OF_RUN: f64 = 0.05;
/// A gain this large is not believed of a run that lists less than `WELL_LISTED` of its time.
pub const IMPLAUSIBLE_RATIO: f64 = 20.0;
pub const WELL_LISTED: f64 = 0.5;

/// Inner loops that only one run has are judged with the loop around them from this share of
/// their common time on.
pub const NOTABLE_IN_NEST: f64 = 0.02;
/// A loop is vectorized from this ratio on, and scalar up to the next.
pub const VECTORIZED_PCT: f64 = 60.0;
pub const SCALAR_PCT: f64 = 35.0;
/// From this coverage on a loop can trip a gate, and is a finding when it is new.
pub const HOT_COVERAGE_PCT: f64 = 5.0;
