//! A comparison as text or as a file, in the same view that the page shows.

mod csv;
mod grid;
pub mod html;
mod markdown;
mod panel;
mod parquet;
mod terminal;

pub use markdown::gate_summary;
pub use panel::panel_csv;

use crate::analysis::{Comparison, View};
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Table,
    Json,
    Csv,
    Md,
    /// One file that needs no server
    Html,
    /// Every assembly loop
    Parquet,
}

impl Format {
    /// The media type and the file extension.
    pub fn kind(self) -> (&'static str, &'static str) {
        match self {
            Self::Table => ("text/plain; charset=utf-8", "txt"),
            Self::Json => ("application/json", "json"),
            Self::Csv => ("text/csv; charset=utf-8", "csv"),
            Self::Md => ("text/markdown; charset=utf-8", "md"),
            Self::Html => ("text/html; charset=utf-8", "html"),
            Self::Parquet => ("application/vnd.apache.parquet", "parquet"),
        }
    }
}

pub fn render(mut comparison: Comparison, view: &View, format: Format) -> anyhow::Result<Vec<u8>> {
    // The HTML file has a waterfall, which needs the rows that a filter would drop.
    if format != Format::Html {
        view.apply(&mut comparison);
    }
    Ok(match format {
        Format::Table => terminal::render(&comparison, view).into_bytes(),
        Format::Json => serde_json::to_vec(&comparison)?,
        Format::Csv => csv::render(&comparison, view)?,
        Format::Html => html::render(comparison, view)?.into_bytes(),
        Format::Parquet => parquet::render(&comparison)?,
        Format::Md => markdown::render(&comparison, view).into_bytes(),
    })
}
