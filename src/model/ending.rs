//! How a profiled program ended.

use serde::{Deserialize, Serialize};
use std::{fmt, ops::RangeInclusive};

/// What `timeout` exits with.
const TIMED_OUT: i32 = 124;
/// What a shell or launcher exits with when a signal killed its child.
const CHILD_KILLED: RangeInclusive<i32> = 129..=192;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Ending {
    /// The exit status, where the program exited by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<i32>,
    /// The signal that killed it, or by which it was told to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
}

impl Ending {
    /// No signal has the number 0.
    pub const UNKNOWN_STOP: Self = Self {
        status: None,
        signal: Some(0),
    };

    /// It was cut off at some point of its work, so not even a run that ended alike did the same
    /// work.
    pub fn was_stopped(self) -> bool {
        let tells_of_a_stop = |status| status == TIMED_OUT || CHILD_KILLED.contains(&status);
        self.signal.is_some() || self.status.is_some_and(tells_of_a_stop)
    }

    pub fn is_success(self) -> bool {
        self.signal.is_none() && self.status.is_none_or(|status| status == 0)
    }
}

/// As a predicate: "failed with exit status 2".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.signal, self.status) {
            _ if *self == Self::UNKNOWN_STOP => write!(f, "was stopped or failed"),
            (Some(signal), _) => write!(f, "was stopped by signal {signal}"),
            (_, Some(status)) if self.was_stopped() => {
                write!(f, "was stopped (exit status {status})")
            }
            (_, Some(status)) if status != 0 => write!(f, "failed with exit status {status}"),
            _ => write!(f, "ran to its end"),
        }
    }
}
