//! What a compiler said about a loop.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Remark {
    /// In the loop's file.
    pub line: u32,
    /// `vectorized`, `not_vectorized` or `transformed`. The list may grow.
    #[cfg_attr(feature = "server", schema(value_type = String))]
    pub kind: RemarkKind,
    /// The compiler's words, less any code that they quote.
    pub text: String,
    /// What stood in the way, where the words say so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Hindrance>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Vectorized,
    NotVectorized,
    /// Unrolled, interchanged, given a second version, turned into a call, or the like.
    Transformed,
    /// As someone else's file has it.
    #[serde(untagged)]
    Other(String),
}

/// The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Hindrance {
    /// Floating-point operations may not be reordered.
    Reordering,
    /// Arrays may overlap. That is also the cause of a second version with a check at run time.
    Aliasing,
    /// An iteration needs the result of an earlier one.
    Dependency,
    Call,
    /// A branch, a `switch` or an early exit.
    ControlFlow,
    /// The number of iterations is not known when the loop begins.
    TripCount,
    /// A stride or an indirect access.
    AccessPattern,
    /// The compiler expects no gain.
    Cost,
    #[serde(other)]
    Other,
}
