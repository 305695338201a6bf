//! `looplens upload`: sends the server the files that it needs of each path.

use super::{Outcome, print, print_records, warn};
use crate::{
    client::Client,
    import::{self, File},
    model::{
        api::Receipt,
        base_name,
        figures::{counted, printable},
        labels,
    },
};
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or archives. Each becomes one import, of only the files that it needs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The project that the runs join
    #[arg(long)]
    project: Option<String>,
    /// A label for every run and series; may be repeated
    #[arg(long = "label", value_name = "K=V", value_parser = labels::parse_pair)]
    labels: Vec<(String, String)>,
    /// Print the server's answer to each import as a line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    // All are read first, so that one bad file stores none.
    let mut parcels = Vec::new();
    for path in &args.paths {
        let read = import::read(import::read_path(path)?)?;
        // The server never sees those files.
        read.passed_over.iter().for_each(|warning| warn(warning));
        parcels.push(parcel(read.originals, path)?);
    }
    let client = Client::from_environment()?;
    let mut query: Vec<_> = args
        .labels
        .iter()
        .map(|(key, value)| ("label", format!("{key}={value}")))
        .collect();
    query.extend(args.project.map(|project| ("project", project)));
    let style = ProgressStyle::with_template("{bar:30} {bytes}/{total_bytes} {wide_msg}")?;
    let mut run_ids = Vec::new();
    for File { path, bytes } in parcels {
        let bar = ProgressBar::new(bytes.len() as u64)
            .with_style(style.clone())
            .with_message(path.clone());
        let query = [&query[..], &[("name", path)]].concat();
        let receipt = client.post_stream::<Receipt>(
            "/imports",
            &query,
            bar.wrap_read(&bytes[..]),
            bytes.len(),
        );
        bar.finish_and_clear();
        let receipt = receipt?;
        run_ids.extend(receipt.runs.iter().map(|run| run.id.to_string()));
        if !receipt.series.is_empty() {
            eprintln!(
                "Draw its series: {}",
                client.link(&format!("/charts?import={}", receipt.id))
            );
        }
        tell_of_known(&receipt);
        print_receipt(receipt, args.json)?;
    }
    if run_ids.len() > 1 {
        let link = client.link(&format!("/compare?runs={}", run_ids.join(",")));
        eprintln!("Compare the {}: {link}", counted(run_ids.len(), "run"));
    }
    Ok(ExitCode::SUCCESS)
}

fn tell_of_known(receipt: &Receipt) {
    for run in receipt.runs.iter().filter(|it| it.known) {
        eprintln!("Stored before, as run {}: {}", run.id, printable(&run.name));
    }
    match receipt.series.iter().filter(|it| it.known).count() {
        0 => {}
        known => eprintln!(
            "Stored before: {known} of its {} series",
            receipt.series.len()
        ),
    }
}

/// A lone file as it is, and anything else as an archive that keeps the paths.
fn parcel(mut files: Vec<File>, given: &Path) -> std::io::Result<File> {
    // The only file of an archive may owe its run's name to its folder.
    let is_lone = |file: &File| !given.is_dir() && file.path.starts_with(&*given.to_string_lossy());
    if files.len() == 1 && is_lone(&files[0]) {
        let mut only = files.remove(0);
        only.path = base_name(&only.path).to_owned();
        return Ok(only);
    }
    let top = files
        .first()
        .and_then(|file| file.path.split('/').next())
        .unwrap_or("upload");
    Ok(File {
        path: format!("{top}.tar.gz"),
        bytes: import::pack(&files)?,
    })
}

pub fn print_receipt(receipt: Receipt, as_json: bool) -> Outcome {
    receipt.warnings.iter().for_each(|warning| warn(warning));
    if as_json {
        return print(serde_json::to_vec(&receipt)?);
    }
    let runs = receipt
        .runs
        .into_iter()
        .map(|run| ["run".into(), run.id.to_string(), run.name]);
    let series = receipt
        .series
        .into_iter()
        .map(|series| ["series".into(), series.id.to_string(), series.name]);
    print_records(runs.chain(series))
}
