//! A user's corrections to the pairing of a project's loops.

use super::base_name;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// One line of a source file, whose directory does not matter.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Spot {
    pub file: String,
    pub line: u32,
}

/// The order in which links were made does not matter. The list may grow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Link {
    /// An edit moved the loop: in a run that has none at `to`, the loop at `from` is that one.
    Move { from: Spot, to: Spot },
    /// The two are parts of one source loop, and are added up.
    Join { from: Spot, to: Spot },
    /// Loops that begin at this line are a source loop of their own.
    Split { at: Spot },
    /// The copies of the loop at this line are one source loop, whichever functions they lie in.
    Gather { at: Spot },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ProjectLink {
    pub project: String,
    pub link: Link,
}

impl Spot {
    pub fn file_name(&self) -> &str {
        base_name(&self.file)
    }

    /// Whether a path names its file. Folders that the spot states must fit, where the path has
    /// any.
    pub fn is_in(&self, path: &str) -> bool {
        let parts = |path| str::rsplit(path, ['/', '\\']);
        parts(&self.file)
            .zip(parts(path))
            .all(|(own, other)| own == other)
    }
}

impl Link {
    /// From where and to where.
    pub fn ends(&self) -> Option<[&Spot; 2]> {
        match self {
            Self::Move { from, to } | Self::Join { from, to } => Some([from, to]),
            Self::Split { .. } | Self::Gather { .. } => None,
        }
    }

    pub fn spots(&self) -> Vec<&Spot> {
        match self {
            Self::Move { from, to } | Self::Join { from, to } => vec![from, to],
            Self::Split { at } | Self::Gather { at } => vec![at],
        }
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file_name(), self.line)
    }
}

impl FromStr for Spot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text
            .trim()
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file, line.parse().ok().filter(|line| *line > 0)?)));
        let (file, line) = parts
            .filter(|(file, _)| !file.is_empty())
            .ok_or_else(|| format!("{text:?} is not a place such as ams.c:3672"))?;
        Ok(Self {
            file: file.to_owned(),
            line,
        })
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Move { from, to } => write!(f, "{from} is {to}, moved by an edit"),
            Self::Join { from, to } => write!(f, "{from} is added to {to}"),
            Self::Gather { at } => write!(f, "{at} is one loop in all its callers"),
            Self::Split { at } => write!(f, "{at} is a source loop of its own"),
        }
    }
}
