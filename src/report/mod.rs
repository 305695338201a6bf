//! A comparison as text or as a file, in the same view that the page shows.

pub mod benchmarks;
mod csv;
pub mod html;
mod loop_columns;
mod markdown;
mod panel;
mod parquet;
mod terminal;
mod text_table;
mod tidy;
mod view_tables;

pub use html::Sharing;
pub use markdown::gate_summary;
pub use panel::panel_csv;
pub use tidy::{TableFormat, TidyWriter};
pub use view_tables::{grid_csv, scaling_csv};

use crate::analysis::{Comparison, TooLarge, View};
use serde::{Deserialize, Serialize};

/// A table has a cell for each row and run, so runs that share few loops would fill it with empty
/// ones.
pub const MAX_EMPTY_CELLS: usize = 1_000_000;
const FRAGMENT_NOTE: &str = "This may be only a part of the loop's time.";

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
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Table => "text/plain; charset=utf-8",
            Self::Json => "application/json",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Md => "text/markdown; charset=utf-8",
            Self::Html => "text/html; charset=utf-8",
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Table => "txt",
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Md => "md",
            Self::Html => "html",
            Self::Parquet => "parquet",
        }
    }
}

/// JSON holds whatever source the loops have; the HTML file holds it only if `sharing` says so.
pub fn render(
    mut comparison: Comparison,
    view: &View,
    format: Format,
    sharing: &Sharing,
) -> anyhow::Result<Vec<u8>> {
    // The HTML file has a waterfall, which needs the rows that a filter would drop.
    if format != Format::Html {
        view.apply(&mut comparison);
    }
    if !matches!(format, Format::Html | Format::Parquet) {
        check_empty_cells(&comparison)?;
    }
    Ok(match format {
        Format::Table => terminal::render(&comparison, view).into_bytes(),
        Format::Json => serde_json::to_vec(&comparison)?,
        Format::Csv => csv::render(&comparison, view)?,
        Format::Html => html::render(comparison, view, sharing)?.into_bytes(),
        Format::Parquet => parquet::render(&comparison)?,
        Format::Md => markdown::render(&comparison, view).into_bytes(),
    })
}

fn check_empty_cells(comparison: &Comparison) -> Result<(), TooLarge> {
    let listed: usize = comparison
        .rows
        .iter()
        .map(|row| row.cells.listed().count())
        .sum();
    match comparison.rows.len() * comparison.runs.len() - listed {
        ..=MAX_EMPTY_CELLS => Ok(()),
        empty => Err(TooLarge(format!(
            "these runs share so few loops that the table would have {empty} empty cells; the \
             limit is {MAX_EMPTY_CELLS}. Choose fewer runs, a filter, or the format parquet or html"
        ))),
    }
}
