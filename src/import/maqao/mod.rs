//! What MAQAO ONE View leaves on disk.

use super::{File, ImportError};
use crate::model::Document;
use std::collections::BTreeSet;

pub const NAME: &str = "MAQAO experiments, reports and exports";

/// Files are given by their index.
#[derive(Default)]
pub struct Reading {
    pub document: Document,
    /// The files that the runs were read from. They alone give the same result again.
    pub used: BTreeSet<usize>,
    /// Every file of an experiment or report, used or not. No other importer sees these.
    pub owned: BTreeSet<usize>,
}

/// Whether a file of any name is a text or xlsx export.
pub fn is_export(_file: &File) -> bool {
    false
}

pub fn read(_files: &[File]) -> Result<Reading, ImportError> {
    Ok(Reading::default())
}
