//! The product's vocabulary as types. Nothing here does I/O.

pub mod api;
mod audience;
pub mod calibration;
pub mod ceilings;
pub mod check;
pub mod code;
mod code_words;
pub mod compiler;
pub mod configuration;
mod count;
mod ending;
pub mod excerpt;
pub mod figures;
pub mod flags;
pub mod function_names;
mod ids;
pub mod job;
pub mod kernels;
pub mod labels;
pub mod link;
pub mod metric;
pub mod node;
pub mod plan;
pub mod ranks;
pub mod remark;
pub mod rounded;
mod run;
mod run_name;
mod series;
pub mod source;
pub mod statistics;
pub mod symbols;
pub mod timing;
pub mod totals;
pub mod tuning;
mod tuning_words;
pub mod units;
pub mod usage;
mod warning;
pub mod work;

pub use audience::Audience;
pub use count::Count;
pub use ending::Ending;
pub use ids::*;
pub use labels::Labels;
pub use run::*;
pub use series::*;
pub use warning::{Warning, WarningKind};

use serde::{Deserialize, Deserializer, Serialize};

pub const FORMAT: &str = "looplens/1";
pub const DEFAULT_PROJECT: &str = "default";

/// Native JSON: what every importer produces and every upload accepts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Document {
    /// Always `looplens/1`.
    pub format: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub runs: Vec<Run>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub series: Vec<Series>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub warnings: Vec<String>,
    /// The search for flags that its runs came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Box<tuning::Tuning>>,
}

impl Default for Document {
    fn default() -> Self {
        Self {
            format: FORMAT.to_owned(),
            runs: Vec::new(),
            series: Vec::new(),
            warnings: Vec::new(),
            tuning: None,
        }
    }
}

impl Document {
    pub fn of_runs(runs: Vec<Run>) -> Self {
        Self {
            runs,
            ..Self::default()
        }
    }

    pub fn append(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.series.extend(other.series);
        self.warnings.extend(other.warnings);
        match (&self.tuning, other.tuning) {
            (Some(_), Some(second)) => self.warnings.push(format!(
                "An import shows one search for flags. Upload that of {} by itself to see its trials.",
                second.workload
            )),
            (_, first) => self.tuning = self.tuning.take().or(first),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.series.is_empty() && self.tuning.is_none()
    }
}

/// Scripts write `null` for "none" as readily as they leave the field out.
fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
