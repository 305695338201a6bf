//! What a search for the fastest compiler and flags has tried, and what it has proved.

use super::timing::median;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const DEFAULT_BUDGET: &str = "10m";
pub const MAX_BUDGET_S: u32 = 5 * 24 * 3600;
pub const MAX_TRIALS: usize = 1000;
/// The flag set that a search sets out from, unless another is named.
pub const USUAL_BASELINE: &str = "O2";
/// In flags, it stands for the folder in which a profile-guided build keeps its training data.
pub const PROFILE_DIR: &str = "PROFILE_DIR";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Tuning {
    pub workload: String,
    pub baseline: Baseline,
    /// In the order in which they were built. The first is the baseline.
    pub trials: Vec<Trial>,
    /// `null` unless fresh repeats proved a gain.
    pub best: Option<Finalist>,
    /// The most promising build, where fresh repeats did not prove its gain.
    pub unproven: Option<Finalist>,
    /// `null` unless some file is clearly faster in another build than the chosen one.
    pub by_file: Option<ChoiceByFile>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    /// False while it runs, and if it was stopped.
    pub finished: bool,
    pub budget_s: u32,
    pub elapsed_s: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Baseline {
    pub compiler: String,
    pub flags: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Trial {
    pub compiler: String,
    pub flags: String,
    pub outcome: TrialOutcome,
    /// The times that guided the search. They prove nothing, and a trial that failed has none.
    pub samples_s: Vec<f64>,
    /// The index of the trial whose machine code it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_code_as: Option<usize>,
    /// What in the profile suggested it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The list may grow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TrialOutcome {
    Baseline,
    /// The search went on from it, at least for a while.
    Led,
    /// Than the build that led at the time.
    NoFaster,
    SameCode,
    DidNotBuild,
    Crashed,
    TimedOut,
    FailedCheck,
    /// It was built, and the search ended before judging it.
    #[default]
    #[serde(other)]
    Undecided,
}

/// A build that was held against the baseline in fresh, interleaved repeats.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Finalist {
    pub compiler: String,
    pub flags: String,
    /// The baseline's median time ÷ its own.
    pub speedup: f64,
    /// The least and the most that the speedup may be, at 95%.
    pub interval: [f64; 2],
    pub repeats: usize,
    /// The compiler of each language that the build has: `C`, `CXX` or `Fortran`.
    #[cfg_attr(feature = "server", schema(value_type = BTreeMap<String, String>))]
    pub programs: BTreeMap<Language, String>,
    /// For a profile-guided build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training: Option<Training>,
}

/// By CMake's names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Language {
    C,
    #[serde(rename = "CXX")]
    Cxx,
    Fortran,
}

/// What comes before a profile-guided build: one with these flags, and a run of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Training {
    pub flags: String,
    /// A bash line that follows the run.
    pub merge: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct ChoiceByFile {
    /// An estimate, over `best` or else the baseline. No such build was made.
    pub further_speedup: f64,
    pub files: Vec<FileChoice>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct FileChoice {
    pub file: String,
    pub flags: String,
    pub saving_s: f64,
}

impl Trial {
    pub fn time_s(&self) -> Option<f64> {
        median(&self.samples_s)
    }
}

impl TrialOutcome {
    pub fn is_failure(self) -> bool {
        use TrialOutcome::{Crashed, DidNotBuild, FailedCheck, TimedOut};
        matches!(self, DidNotBuild | Crashed | TimedOut | FailedCheck)
    }
}

impl Tuning {
    /// What an uploaded one must satisfy. Its flags end up in lines that people paste.
    pub fn check(&self) -> Result<(), String> {
        if self.trials.len() > MAX_TRIALS {
            return Err(format!("a tuning holds at most {MAX_TRIALS} trials"));
        }
        let times = self.trials.iter().flat_map(|trial| &trial.samples_s);
        if let Some(time) = times.copied().find(|time| *time <= 0.0) {
            return Err(format!("a trial's time is {time}, but must be above 0"));
        }
        for finalist in self.best.iter().chain(&self.unproven) {
            let [low, high] = finalist.interval;
            if !(low > 0.0 && (low..=high).contains(&finalist.speedup)) {
                return Err("a tuning's speedup must lie in its interval, above 0".into());
            }
            let mut texts = finalist.programs.values().chain([&finalist.flags]);
            if texts.any(|text| text.contains(char::is_control)) {
                return Err("a tuning's flags or programs hold a control character".into());
            }
        }
        Ok(())
    }
}

/// `90`, `90s`, `10m` or `1h30m`, in seconds.
pub fn parse_budget(text: &str) -> Result<u32, String> {
    let with_units = || {
        let duration: jiff::SignedDuration = text.trim().parse().ok()?;
        u32::try_from(duration.as_secs()).ok()
    };
    let seconds = text.trim().parse().ok().or_else(with_units);
    seconds
        .ok_or_else(|| format!("the budget {text:?} is no time; give one like 90s, 10m or 1h30m"))
}
