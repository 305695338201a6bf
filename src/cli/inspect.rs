use super::{Outcome, print, warn_of};
use crate::import;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A profile or benchmark result in any known format
    path: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let document = import::read(import::read_path(&args.path)?)?.document;
    warn_of(&document);
    print(serde_json::to_vec_pretty(&document)?)
}
