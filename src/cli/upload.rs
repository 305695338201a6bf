use super::{Outcome, print, print_records, warn};
use crate::{
    client::Client,
    import,
    model::{api::Receipt, figures::counted, labels},
};
use std::{path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub struct Args {
    /// Each becomes one import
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
    let imports =
        args.paths.iter().map(|path| import::read(import::read_path(path)?)).collect::<Result<Vec<_>, _>>()?;
    let client = Client::from_environment()?;
    let mut query: Vec<_> = args.labels.iter().map(|(key, value)| ("label", format!("{key}={value}"))).collect();
    query.extend(args.project.map(|project| ("project", project)));
    let mut run_ids = Vec::new();
    for file in imports.into_iter().flat_map(|import| import.originals) {
        let query = [&query[..], &[("name", crate::model::base_name(&file.path).to_owned())]].concat();
        let receipt: Receipt = client.post_bytes("/imports", &query, &file.bytes)?;
        receipt.warnings.iter().for_each(|warning| warn(warning));
        run_ids.extend(receipt.runs.iter().map(|run| run.id.to_string()));
        if args.json {
            print(serde_json::to_vec(&receipt)?)?;
        } else {
            let runs = receipt.runs.into_iter().map(|run| ["run".into(), run.id.to_string(), run.name]);
            let series = receipt.series.into_iter().map(|series| ["series".into(), series.id.to_string(), series.name]);
            print_records(runs.chain(series))?;
        }
    }
    if run_ids.len() > 1 {
        let link = client.link(&format!("/compare?runs={}", run_ids.join(",")));
        eprintln!("Compare the {}: {link}", counted(run_ids.len(), "run"));
    }
    Ok(ExitCode::SUCCESS)
}
