//! `looplens inspect`: what the importers make of a path, as native JSON.

use super::{Outcome, print, warn, warn_of};
use crate::import;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A file in any known format, a folder or an archive
    path: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let document = import::read(import::read_path(&args.path)?)?.document;
    for warning in &document.warnings {
        warn(warning);
    }
    document.runs.iter().for_each(warn_of);
    for series in &document.series {
        for warning in &series.warnings {
            warn(&format!("{}: {warning}", series.name));
        }
    }
    print(serde_json::to_vec_pretty(&document)?)
}
