mod series;

use super::{Outcome, print, warn, warn_of, write};
use crate::{
    analysis::{
        self, View,
        gate::{Gate, Limits},
        rules::HOT_COVERAGE_PCT,
    },
    client::Client,
    import,
    model::{Document, Run, RunId, api::Stored, figures::listed, link::ProjectLink},
    report::{self, Format, Sharing},
};
use anyhow::{bail, ensure};
use std::{
    collections::HashMap,
    io::{IsTerminal, stdout},
    path::PathBuf,
    process::ExitCode,
};

const GATE_TRIPPED: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Profiles or benchmark results: files, folders or archives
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
    /// Exit with 3 if a run, a loop with 5% coverage or a benchmark is slower by more than this over its whole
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
    args.check_format()?;
    let runs = if args.runs.is_empty() {
        let documents = documents(&args.paths)?;
        if documents.iter().all(|it| it.runs.is_empty()) {
            return series::compare(&args, &documents);
        }
        runs_of(&args.paths, documents)?
    } else {
        from_server(&args.runs)?
    };
    runs.iter().for_each(|run| warn_of(&run.item));
    let baseline = args
        .baseline
        .as_ref()
        .map_or(Ok(0), |name| find_baseline(&runs, name))?;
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
    let watched = format!("run, or loop with at least {HOT_COVERAGE_PCT}% coverage,");
    let gate = args.limits().map(|limits| Gate::check(&comparison, limits));
    let summary = gate.as_ref().map(|gate| {
        let needs = "two runs with a common time or a common hot loop";
        check_judged(gate, needs)
            .map(|()| report::gate_summary(gate, &comparison.baseline().title, &watched))
    });
    let summary = summary.transpose()?;
    let sharing = Sharing {
        with_source: args.with_source,
        steps_to: None,
        note: args.note.clone().unwrap_or_default(),
    };
    let report = report::render(comparison, &args.view, args.format(), &sharing)?;
    tell(args.format(), report, gate.zip(summary))
}

impl Args {
    /// `None` without a gate.
    fn limits(&self) -> Option<Limits> {
        self.fail_slower.or(self.fail_unjudged).map(|_| Limits {
            slower: self.fail_slower,
            unjudged: self.fail_unjudged,
        })
    }

    fn format(&self) -> Format {
        let usual = self.limits().map_or(Format::Table, |_| Format::Md);
        self.format.unwrap_or(usual)
    }

    fn check_format(&self) -> anyhow::Result<()> {
        let is_html = self.format() == Format::Html;
        ensure!(
            !self.with_source || is_html,
            "--with-source goes with --format html"
        );
        ensure!(
            self.note.is_none() || is_html,
            "--note goes with --format html"
        );
        if self.format() == Format::Parquet {
            ensure!(
                self.limits().is_none(),
                "a gate's summary cannot go with Parquet"
            );
            ensure!(
                !stdout().is_terminal(),
                "Parquet is binary; send it to a file with > loops.parquet"
            );
        }
        Ok(())
    }
}

fn check_judged(gate: &Gate, needs: &str) -> anyhow::Result<()> {
    let why = gate.unjudged.first().map(|why| format!(". {why}"));
    ensure!(
        gate.judged > 0 || gate.has_tripped(),
        "the gate has nothing to judge: it needs {needs}{}",
        why.unwrap_or_default()
    );
    Ok(())
}

/// Prints the report, after a gate's summary.
fn tell(format: Format, report: Vec<u8>, gate: Option<(Gate, String)>) -> Outcome {
    let Some((gate, summary)) = gate else {
        return if format == Format::Parquet {
            write(&report)
        } else {
            print(report)
        };
    };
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

fn documents(paths: &[PathBuf]) -> anyhow::Result<Vec<Document>> {
    let read = |path: &PathBuf| -> anyhow::Result<import::Import> {
        let mut import = import::read(import::read_path(path)?)?;
        import.originals.clear();
        import.document.warnings.iter().for_each(|it| warn(it));
        Ok(import)
    };
    let mut imports: Vec<_> = paths.iter().map(read).collect::<Result<_, _>>()?;
    let mut bearers: HashMap<String, usize> = HashMap::new();
    for run in imports.iter().flat_map(|it| &it.document.runs) {
        *bearers.entry(run.name.clone()).or_default() += 1;
    }
    for import in &mut imports {
        for (run, path) in import.document.runs.iter_mut().zip(&import.sources.runs) {
            if let Some(name) = run.name_with_file(path).filter(|_| bearers[&run.name] > 1) {
                run.name = name;
            }
        }
    }
    Ok(imports.into_iter().map(|it| it.document).collect())
}

pub(super) fn from_files(paths: &[PathBuf]) -> anyhow::Result<Vec<Stored<Run>>> {
    runs_of(paths, documents(paths)?)
}

fn runs_of(paths: &[PathBuf], documents: Vec<Document>) -> anyhow::Result<Vec<Stored<Run>>> {
    let mut runs = Vec::new();
    for (path, document) in paths.iter().zip(documents) {
        let path = path.display();
        ensure!(
            !document.runs.is_empty(),
            "{path} holds benchmark series but no run"
        );
        if !document.series.is_empty() {
            warn(&format!(
                "{path} holds benchmark series too, which are not compared beside runs."
            ));
        }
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
