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
    document.warnings.iter().for_each(|warning| warn(warning));
    document.runs.iter().for_each(warn_of);
    for series in &document.series {
        series
            .warnings
            .iter()
            .for_each(|warning| warn(&format!("{}: {warning}", series.name)));
    }
    print(serde_json::to_vec_pretty(&document)?)
}
