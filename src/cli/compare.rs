use super::{Outcome, print, warn, warn_of, write};
use crate::{
    analysis::{
        self, View,
        gate::{Gate, Limits},
    },
    client::Client,
    import,
    model::{Run, RunId, api::Stored, figures::listed, link::ProjectLink},
    report::{self, Format, Sharing},
};
use anyhow::{bail, ensure};
use std::{
    io::{IsTerminal, stdout},
    path::PathBuf,
    process::ExitCode,
};

const GATE_TRIPPED: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Profiles: files, folders or archives
    #[arg(
        value_name = "PATH",
        required_unless_present = "runs",
        conflicts_with = "runs"
    )]
    paths: Vec<PathBuf>,
    /// Take these runs from the server instead
    #[arg(long, value_name = "ID,ID,...", value_delimiter = ',')]
    runs: Vec<RunId>,
    /// The run that the others are held against, by name or number [default: the first]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// How to print the comparison [default: table, or md with a gate]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Exit with 3 if a run, or a loop with 5% coverage, is slower by more than this over its whole
    /// interval
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_slower: Option<f64>,
    /// Exit with 3 if more than this share of a run's time is in loops that are new, gone or not
    /// comparable
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_unjudged: Option<f64>,
    /// Put the hot loops' source into the HTML file
    #[arg(long)]
    with_source: bool,
    /// A few words for whoever gets the HTML file, shown at its top
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    view: View,
}

pub fn run(args: Args) -> Outcome {
    let runs = if args.runs.is_empty() {
        from_files(&args.paths)?
    } else {
        from_server(&args.runs)?
    };
    runs.iter().for_each(|run| warn_of(&run.item));
    let baseline = args
        .baseline
        .map_or(Ok(0), |name| find_baseline(&runs, &name))?;
    let links = match runs[baseline]
        .item
        .project
        .clone()
        .filter(|_| !args.runs.is_empty())
    {
        Some(project) => Client::from_environment()?.list("/links", &[("project", project)])?,
        None => Vec::new(),
    };
    let links: Vec<_> = links
        .into_iter()
        .map(|stored: ProjectLink| stored.link)
        .collect();
    let comparison = analysis::compare(&runs, baseline, &links)?;
    let limits = Limits {
        slower: args.fail_slower,
        unjudged: args.fail_unjudged,
    };
    let has_gate = limits.slower.or(limits.unjudged).is_some();
    let format = args
        .format
        .unwrap_or(if has_gate { Format::Md } else { Format::Table });
    ensure!(
        !args.with_source || format == Format::Html,
        "--with-source goes with --format html"
    );
    ensure!(
        args.note.is_none() || format == Format::Html,
        "--note goes with --format html"
    );
    let sharing = Sharing {
        with_source: args.with_source,
        note: args.note.unwrap_or_default(),
    };
    let render = |comparison| report::render(comparison, &args.view, format, &sharing);
    if format == Format::Parquet {
        ensure!(!has_gate, "a gate's summary cannot go with Parquet");
        ensure!(
            !stdout().is_terminal(),
            "Parquet is binary; send it to a file with > loops.parquet"
        );
        return write(&render(comparison)?);
    }
    if !has_gate {
        return print(render(comparison)?);
    }

    let gate = Gate::check(&comparison, limits);
    ensure!(
        gate.judged > 0 || gate.has_tripped(),
        "the gate has nothing to judge: it needs two runs with a common time or a common hot \
         loop{}",
        gate.unjudged
            .first()
            .map(|why| format!(". {why}"))
            .unwrap_or_default()
    );
    let summary = report::gate_summary(&gate, &comparison.baseline().title);
    let report = render(comparison)?;
    if format == Format::Md {
        print(summary + "\n")?;
    } else {
        eprint!("{summary}");
    }
    print(report)?;
    Ok(if gate.has_tripped() {
        ExitCode::from(GATE_TRIPPED)
    } else {
        ExitCode::SUCCESS
    })
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("give a percentage, such as 5")
}

pub(super) fn from_files(paths: &[PathBuf]) -> anyhow::Result<Vec<Stored<Run>>> {
    let mut runs = Vec::new();
    for path in paths {
        let document = import::read(import::read_path(path)?)?.document;
        ensure!(
            !document.runs.is_empty(),
            "{} holds benchmark series but no run",
            path.display()
        );
        document.warnings.iter().for_each(|warning| warn(warning));
        runs.extend(document.runs);
    }
    Ok((1..)
        .zip(runs)
        .map(|(id, item)| Stored { id, item })
        .collect())
}

fn from_server(ids: &[RunId]) -> anyhow::Result<Vec<Stored<Run>>> {
    let client = Client::from_environment()?;
    let distinct = ids
        .iter()
        .enumerate()
        .filter(|(at, id)| !ids[..*at].contains(id));
    distinct
        .map(|(_, id)| Ok(client.get(&format!("/runs/{id}"), &[])?))
        .collect()
}

fn find_baseline(runs: &[Stored<Run>], asked: &str) -> anyhow::Result<usize> {
    let named: Vec<usize> = (0..runs.len())
        .filter(|at| runs[*at].item.name == asked)
        .collect();
    let numbered = runs
        .iter()
        .position(|run| run.id.to_string() == asked.trim_start_matches('#'));
    match (&named[..], numbered) {
        (&[only], _) | (&[], Some(only)) => Ok(only),
        ([], None) => bail!(
            "no run is named {asked:?}; there are {}",
            listed(runs.iter().map(|run| &run.item.name))
        ),
        _ => {
            let numbers = listed(named.iter().map(|at| runs[*at].id.to_string()));
            bail!("the name {asked:?} fits runs {numbers}; give the baseline by its number")
        }
    }
}
