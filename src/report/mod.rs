//! A comparison as text, in the same view that the page shows.

mod csv;
mod grid;
mod markdown;
mod panel;
mod terminal;

pub use panel::panel_csv;

use crate::analysis::{Comparison, View};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Table,
    Json,
    Csv,
    Md,
}

impl Format {
    /// The media type and the file extension.
    pub fn kind(self) -> (&'static str, &'static str) {
        match self {
            Self::Table => ("text/plain; charset=utf-8", "txt"),
            Self::Json => ("application/json", "json"),
            Self::Csv => ("text/csv; charset=utf-8", "csv"),
            Self::Md => ("text/markdown; charset=utf-8", "md"),
        }
    }
}

pub fn render(mut comparison: Comparison, view: &View, format: Format) -> anyhow::Result<Vec<u8>> {
    view.apply(&mut comparison);
    Ok(match format {
        Format::Table => terminal::render(&comparison, view).into_bytes(),
        Format::Json => serde_json::to_vec(&comparison)?,
        Format::Csv => csv::render(&comparison, view)?,
        Format::Md => markdown::render(&comparison, view).into_bytes(),
    })
}
