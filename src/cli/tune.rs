//! `looplens tune`: the search on this machine, as native JSON and a few lines for people.

use super::{Outcome, print, progress::Terminal, warn, warn_of};
use crate::{
    measure::{
        self, Progress, Stopped, Watch,
        node::{Config, Node},
    },
    model::{
        Document,
        figures::printable,
        plan::Plan,
        tuning::{DEFAULT_BUDGET, Tuning, parse_budget},
    },
};
use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

/// The flag set that `--baseline-flags` makes.
const GIVEN_FLAGS: &str = "baseline";

#[derive(clap::Args)]
pub struct Args {
    /// A workload in the node's configuration, by name
    #[arg(long, value_name = "W")]
    workload: String,
    /// The node's configuration [default: ~/.config/looplens/node.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A compiler of the node; the first builds the baseline [default: one of each family]
    #[arg(long = "compiler", value_name = "C", value_delimiter = ',')]
    compilers: Vec<String>,
    /// What the program is built with today. Every trial adds to these flags [default: -O2]
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    baseline_flags: Option<String>,
    /// The most time to spend, builds and proof included, such as 90s, 10m or 1h30m
    #[arg(long, value_name = "TIME", default_value = DEFAULT_BUDGET, value_parser = parse_budget)]
    budget: u32,
    /// OpenMP threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
    /// A memory kind of the node, such as DDR or HBM [default: its first]
    #[arg(long, value_name = "M")]
    memory: Option<String>,
}

/// Keeps the trials so far, for a search that is interrupted.
struct Remembering {
    terminal: Terminal,
    latest: Mutex<Option<Box<Tuning>>>,
}

pub fn run(args: Args) -> Outcome {
    let mut config = Config::load(args.config.as_deref())?;
    let mut plan = Plan {
        workloads: vec![args.workload],
        compilers: args.compilers,
        memory: Vec::from_iter(args.memory),
        threads: args.threads,
        tune_budget_s: Some(args.budget),
        ..Plan::default()
    };
    if let Some(flags) = args.baseline_flags {
        (config.flags).retain(|name, _| !name.eq_ignore_ascii_case(GIVEN_FLAGS));
        config.flags.insert(GIVEN_FLAGS.into(), flags);
        plan.flag_sets = vec![GIVEN_FLAGS.into()];
    }
    let node = Node::with(config)?;
    let plan = plan.settle(&node.inventory).map_err(anyhow::Error::msg)?;
    let watch = Remembering {
        terminal: Terminal::new()?,
        latest: Mutex::default(),
    };
    let measured = measure::run(&plan, &node, &watch);
    drop(watch.terminal);
    let latest = watch.latest.into_inner();
    match measured {
        Ok(document) => show(&document),
        Err(error) if error.is::<Stopped>() => {
            show(&Document {
                tuning: latest.unwrap_or_else(PoisonError::into_inner),
                ..Document::default()
            })?;
            Err(error)
        }
        Err(error) => Err(error),
    }
}

fn show(document: &Document) -> Outcome {
    let printed = print(serde_json::to_vec_pretty(document)?);
    document.runs.iter().for_each(warn_of);
    document.warnings.iter().for_each(|warning| warn(warning));
    document.tuning.iter().for_each(|tuning| tell(tuning));
    printed
}

pub fn tell(tuning: &Tuning) {
    let mut parts = vec![tuning.tally()];
    parts.extend(tuning.notes.iter().cloned());
    parts.push(format!("\n{}", tuning.headline()));
    parts.extend(tuning.by_file.iter().map(|it| it.sentence()));
    if let Some(best) = &tuning.best {
        parts.push(format!("\nIn a Makefile:\n{}", best.for_makefile()));
        parts.push(format!("\nIn CMakeLists.txt:\n{}", best.for_cmake()));
        parts.extend(best.training_steps().map(|steps| format!("\n{steps}")));
    }
    eprintln!("{}", printable(&parts.join("\n")));
}

impl Watch for Remembering {
    fn progress(&self, mut progress: Progress) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = progress.tuning.take();
        self.terminal.progress(progress);
    }

    fn log(&self, line: &str) {
        self.terminal.log(line);
    }

    fn should_stop(&self) -> bool {
        self.terminal.should_stop()
    }
}
