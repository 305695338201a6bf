//! The bodies that the server and its clients exchange.

use super::{ImportId, Labels, RunId, SeriesId, TokenId};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// An error, by RFC 9457.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Problem {
    pub title: String,
    pub status: u16,
    pub detail: String,
    /// The uploaded file at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// One page of a list, newest first.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Listing<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page.
    pub next: Option<String>,
}

/// A stored object: its id beside its native fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Stored<T> {
    pub id: i64,
    #[serde(flatten)]
    pub item: T,
}

/// What an upload became.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub id: ImportId,
    pub runs: Vec<NamedRun>,
    pub series: Vec<NamedSeries>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct NamedRun {
    pub id: RunId,
    pub name: String,
    /// It was stored before, so no second copy was made.
    #[serde(default)]
    pub known: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct NamedSeries {
    pub id: SeriesId,
    pub name: String,
    /// It was stored before, so no second copy was made.
    #[serde(default)]
    pub known: bool,
}

/// A run without its loops.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct RunSummary {
    pub id: RunId,
    pub name: String,
    pub project: String,
    #[cfg_attr(feature = "server", sqlx(json), schema(value_type = BTreeMap<String, String>))]
    pub labels: Labels,
    pub wall_time_s: Option<f64>,
    pub profiled_time_s: Option<f64>,
    pub loop_count: u32,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub warnings: Vec<String>,
    pub import: ImportId,
    pub imported_at: String,
}

/// A series without its points.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct SeriesSummary {
    pub id: SeriesId,
    pub name: String,
    pub project: String,
    #[cfg_attr(feature = "server", sqlx(json), schema(value_type = BTreeMap<String, String>))]
    pub labels: Labels,
    pub unit: String,
    pub point_count: u32,
    pub import: ImportId,
    pub imported_at: String,
}

/// A change of name, labels or project. What it leaves out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub name: Option<String>,
    /// `null` removes a label.
    #[serde(default)]
    pub labels: BTreeMap<String, Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

impl Edit {
    /// An empty value removes a label.
    pub fn of_labels(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let change =
            |(key, value): (String, String)| (key, Some(value).filter(|it| !it.is_empty()));
        Self {
            labels: pairs.into_iter().map(change).collect(),
            ..Self::default()
        }
    }

    pub fn apply(&self, name: &mut String, labels: &mut Labels) {
        if let Some(new) = &self.name {
            new.trim().clone_into(name);
        }
        for (key, value) in &self.labels {
            match value {
                Some(value) => labels.insert(key.clone(), value.clone()),
                None => labels.remove(key),
            };
        }
    }
}

/// What a token may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// See runs, series, comparisons, nodes and jobs
    Read,
    /// Add, rename, relabel and move runs and series
    Upload,
    /// Start and cancel jobs
    Launch,
    /// Act as one node
    Node,
    /// Everything, deleting and tokens included
    Admin,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct NewToken {
    pub name: String,
    #[serde(default)]
    pub scopes: Vec<Scope>,
    /// The one node that a token with the scope `node` may act as.
    pub node: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, sqlx::FromRow))]
pub struct Token {
    pub id: TokenId,
    pub name: String,
    #[cfg_attr(feature = "server", sqlx(json))]
    pub scopes: Vec<Scope>,
    pub node: Option<String>,
    pub created_at: String,
}

impl Token {
    pub fn scope_names(&self) -> String {
        self.scopes
            .iter()
            .map(Scope::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct CreatedToken {
    #[serde(flatten)]
    pub about: Token,
    /// The secret. Only its hash is stored, so it is shown this once.
    pub token: String,
    /// Such as that its node has a token already.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct SignInLink {
    /// Append it to the server's address. It works once.
    pub path: String,
}
