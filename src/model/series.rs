//! A series: benchmark points with one unit.

use super::{Labels, labels, null_as_default, units::Unit};
use serde::{Deserialize, Deserializer, Serialize, de::Visitor};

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub warnings: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub points: Vec<Point>,
}

/// The `x_name` of sweeps through the caches.
pub const WORKING_SET: &str = "working set (bytes)";

/// What sets a series apart from plain measurements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A stated peak, for the series with the same `device` and `precision` labels.
    Ceiling,
    /// Errors of either sign, of which zero is best.
    SignedError,
}

impl Series {
    /// One metric of one subject, such as a device or a routine. The unit is as the file states it.
    pub fn of(benchmark: &str, subject: &str, metric: &str, unit: &str) -> Self {
        let labels = [(labels::BENCHMARK, benchmark), (labels::METRIC, metric)];
        Self {
            name: [subject, metric].join(labels::NAME_SEPARATOR),
            labels: labels
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value.to_owned()))
                .collect(),
            unit: unit.to_owned(),
            better: Unit::of(unit).better(),
            ..Self::default()
        }
    }
}

impl Point {
    /// A value that is not finite is a gap.
    pub fn new(x: impl Into<X>, value: impl Into<Option<f64>>) -> Self {
        Self {
            x: x.into(),
            value: value.into().filter(|value| value.is_finite()),
            suspect: None,
        }
    }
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

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum X {
    Number(#[serde(serialize_with = "whole_without_fraction")] f64),
    Text(String),
}

/// Not derived, since that would hold any value in memory, however large, before refusing it.
impl<'de> Deserialize<'de> for X {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NumberOrText;

        impl Visitor<'_> for NumberOrText {
            type Value = X;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a number or a text as a point's x")
            }

            fn visit_str<E>(self, text: &str) -> Result<X, E> {
                Ok(X::from(text))
            }

            fn visit_u64<E>(self, number: u64) -> Result<X, E> {
                Ok(X::Number(number as f64))
            }

            fn visit_i64<E>(self, number: i64) -> Result<X, E> {
                Ok(X::Number(number as f64))
            }

            fn visit_f64<E>(self, number: f64) -> Result<X, E> {
                Ok(X::Number(number))
            }
        }
        deserializer.deserialize_any(NumberOrText)
    }
}

impl X {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
        }
    }
}

impl From<f64> for X {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for X {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl std::fmt::Display for X {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Sizes are integers to their readers: 192, not 192.0.
fn whole_without_fraction<S: serde::Serializer>(
    number: &f64,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let whole = *number as i64;
    if whole as f64 == *number {
        serializer.serialize_i64(whole)
    } else {
        serializer.serialize_f64(*number)
    }
}
