//! What a comparison means, in sentences. A rule speaks only where the figures support it.

mod missing_time;
mod whole_run;

use super::Comparison;
use crate::model::RunId;
use serde::Serialize;

#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct Finding {
    /// The rule that found it. The list may grow.
    pub kind: &'static str,
    pub text: String,
    /// The time at stake.
    pub seconds: Option<f64>,
    /// It qualifies the comparison instead of explaining it.
    pub warning: bool,
    pub runs: Vec<RunId>,
    /// The keys of the rows that it speaks of.
    pub rows: Vec<String>,
}

pub fn find(comparison: &Comparison) -> Vec<Finding> {
    [whole_run::find, missing_time::find].into_iter().flat_map(|rule| rule(comparison)).collect()
}
