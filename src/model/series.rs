//! A series: benchmark points with one unit.

use super::{Labels, null_as_default};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Series {
    pub name: String,
    #[serde(default, deserialize_with = "null_as_default")]
    #[cfg_attr(feature = "server", schema(value_type = std::collections::BTreeMap<String, String>))]
    pub labels: Labels,
    #[serde(default, deserialize_with = "null_as_default")]
    pub unit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub better: Option<Better>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Point {
    pub x: X,
    /// `null` is a gap: the benchmark ran and gave no finite figure.
    pub value: Option<f64>,
    /// Why the value, which is kept, cannot be true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspect: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(untagged, expecting = "a point's x must be a number or a text")]
pub enum X {
    Number(#[serde(serialize_with = "whole_without_fraction")] f64),
    Text(String),
}

/// Sizes are integers to their readers: 192, not 192.0.
fn whole_without_fraction<S: serde::Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let whole = *number as i64;
    if whole as f64 == *number { serializer.serialize_i64(whole) } else { serializer.serialize_f64(*number) }
}
