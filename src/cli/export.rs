use super::{Outcome, compare::from_files, warn};
use crate::{
    client::Client,
    model::{api::RunSummary, figures::listed, labels},
    report::{TableFormat, TidyWriter},
};
use anyhow::{Context, ensure};
use std::{
    io::{self, BufWriter, IsTerminal, Seek, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(clap::Args)]
pub struct Args {
    /// Profiles: files, folders or archives [default: the server's runs]
    #[arg(value_name = "PATH", conflicts_with_all = ["project", "labels", "search"])]
    paths: Vec<PathBuf>,
    /// Only this project's runs
    #[arg(long)]
    project: Option<String>,
    /// Only runs with this label; may be repeated
    #[arg(long = "label", value_name = "K=V", value_parser = labels::parse_pair)]
    labels: Vec<(String, String)>,
    /// Only runs with each of these words in their name, project or labels
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// [default: parquet for an output named so, otherwise csv]
    #[arg(long, value_enum)]
    format: Option<TableFormat>,
    /// Where the table goes [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let extension = args.output.as_deref().and_then(Path::extension);
    let by_name = extension
        .is_some_and(|it| it == "parquet")
        .then_some(TableFormat::Parquet);
    let format = args.format.or(by_name).unwrap_or_default();
    let is_for_terminal = args.output.is_none() && io::stdout().is_terminal();
    ensure!(
        format == TableFormat::Csv || !is_for_terminal,
        "Parquet is binary; name a file with --output"
    );

    // The output is opened last, so that a failure leaves an earlier table as it was.
    let mut table = tempfile::tempfile().context("cannot create a temporary file")?;
    let without_loops = if args.paths.is_empty() {
        args.download(format, &mut table)?
    } else {
        convert(&args.paths, format, &mut table)?
    };
    if !without_loops.is_empty() {
        warn(&format!(
            "These runs have no loops, and so no rows: {}.",
            listed(without_loops)
        ));
    }
    table.rewind()?;
    match &args.output {
        Some(path) => {
            let copied =
                std::fs::File::create(path).and_then(|mut file| io::copy(&mut table, &mut file));
            copied.with_context(|| format!("cannot write {}", path.display()))?;
        }
        None => match io::copy(&mut table, &mut io::stdout().lock()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
            _ => (),
        },
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Gives the names of the runs without loops.
    fn download(&self, format: TableFormat, table: &mut impl Write) -> anyhow::Result<Vec<String>> {
        let client = Client::from_environment()?;
        let mut query = Vec::from_iter(
            self.labels
                .iter()
                .map(|(key, value)| ("label", format!("{key}={value}"))),
        );
        query.extend(self.project.clone().map(|project| ("project", project)));
        query.extend(self.search.clone().map(|words| ("q", words)));
        let runs: Vec<RunSummary> = client.list("/runs", &query)?;
        ensure!(
            !runs.is_empty(),
            "no run matches; `looplens runs list` shows what there is"
        );
        query.push(("format", format.as_report_format().extension().to_owned()));
        let mut body =
            client.download(&format!("/loops?{}", serde_html_form::to_string(query)?))?;
        io::copy(&mut body, table).context("the table did not arrive whole")?;
        Ok(runs
            .into_iter()
            .filter(|run| run.loop_count == 0)
            .map(|run| run.name)
            .collect())
    }
}

/// Gives the names of the runs without loops.
fn convert(
    paths: &[PathBuf],
    format: TableFormat,
    table: &mut impl Write,
) -> anyhow::Result<Vec<String>> {
    let runs = from_files(paths)?;
    let label_keys = runs
        .iter()
        .flat_map(|run| run.item.labels.keys().cloned())
        .collect();
    let mut output = BufWriter::new(table);
    let mut writer = TidyWriter::new(&mut output, format, label_keys)?;
    runs.iter().try_for_each(|run| writer.add(run))?;
    writer.finish()?;
    output.flush()?;
    Ok(runs
        .into_iter()
        .filter(|run| run.item.loops.is_empty())
        .map(|run| run.item.name)
        .collect())
}
