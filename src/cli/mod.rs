//! The command line: one file a subcommand. Results go to stdout, everything else to stderr.

mod agent;
mod backup;
#[cfg(feature = "server")]
mod compare;
#[cfg(feature = "server")]
mod export;
mod inspect;
mod items;
mod jobs;
mod loops;
mod measure;
mod profile;
mod progress;
mod reimport;
mod rerun;
#[cfg(feature = "server")]
mod serve;
mod token;
mod tune;
mod upload;

use crate::model::{Run, figures::printable};
use clap::{CommandFactory, Parser, Subcommand};
use std::{
    io::{self, Write},
    process::ExitCode,
};

const ENVIRONMENT: &str =
    "Clients find the server in LOOPLENS_URL, and their token in LOOPLENS_TOKEN, in the file that \
LOOPLENS_TOKEN_FILE names, or in ~/.config/looplens/token. \
Your own server on this machine needs neither.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 a gate tripped.";

#[derive(Parser)]
#[command(version, about, after_help = ENVIRONMENT)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the dashboard and its API
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// Print what a file, folder or archive holds as native JSON
    Inspect(inspect::Args),
    /// Compare runs loop by loop, from files or from the server
    #[cfg(feature = "server")]
    Compare(compare::Args),
    /// Write every loop of the matching runs as one table, in CSV or Parquet
    #[cfg(feature = "server")]
    Export(export::Args),
    /// Send profiles and benchmark results to the server
    Upload(upload::Args),
    /// Have the server read its stored originals again, keeping ids, names and edited labels
    Reimport(reimport::Args),
    /// Time kernels or workloads, or calibrate, on this machine,
    /// and print the result as native JSON
    Measure(measure::Args),
    /// Run a program and write its loop profile; its output and exit status pass through
    Profile(profile::Args),
    /// List the loops of a binary with their flops, bytes, cycles and strides; nothing is run
    Loops(loops::Args),
    /// Find a workload's fastest correct compiler and flags, prove the gain, and print native JSON
    Tune(tune::Args),
    /// Serve as a node: take jobs from the server and measure them here
    Agent(agent::Args),
    /// Have a node measure kernels, workloads or its ceilings
    Rerun(rerun::Args),
    /// List the server's nodes: name, state, processor, compilers, flag sets and memory kinds
    Nodes,
    /// List, read and cancel jobs
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// List, rename, relabel, move and delete the server's runs
    #[command(subcommand)]
    Runs(items::Command),
    /// The same for its benchmark series
    #[command(subcommand)]
    Series(items::Command),
    /// List imports, and relabel, move or delete all that one has added
    #[command(subcommand)]
    Imports(items::ImportCommand),
    /// Create, list and revoke tokens, or get a sign-in link
    #[command(subcommand)]
    Token(token::Command),
    /// Copy the running server's data into a new folder, which `serve --data` opens
    Backup(backup::Args),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// What an agent has Slurm run
    #[command(hide = true)]
    BatchJob { folder: std::path::PathBuf },
}

pub fn main() -> ExitCode {
    #[cfg(feature = "server")]
    // SAFETY: this is the program's first statement.
    unsafe {
        crate::analysis::threads::bound_polars();
    }
    let done = match Cli::parse().command {
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::run(args),
        Command::Inspect(args) => inspect::run(args),
        #[cfg(feature = "server")]
        Command::Compare(args) => compare::run(args),
        #[cfg(feature = "server")]
        Command::Export(args) => export::run(args),
        Command::Upload(args) => upload::run(args),
        Command::Measure(args) => measure::run(args),
        Command::Profile(args) => profile::run(args),
        Command::Loops(args) => loops::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Agent(args) => agent::run(args),
        Command::Rerun(args) => rerun::run(args),
        Command::Nodes => jobs::list_nodes(),
        Command::Jobs(command) => jobs::run(command),
        Command::Reimport(args) => reimport::run(args),
        Command::Runs(command) => items::run("/runs", command),
        Command::Series(command) => items::run("/series", command),
        Command::Imports(command) => items::run_on_imports(command),
        Command::Backup(args) => backup::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "looplens", &mut script);
            write(&script)
        }
        Command::BatchJob { folder } => {
            crate::agent::slurm::batch_job::run(&folder).map(|()| ExitCode::SUCCESS)
        }
        Command::Token(command) => token::run(command),
    };
    done.unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

type Outcome = anyhow::Result<ExitCode>;

/// Text, with its last line ended.
fn print(output: impl AsRef<[u8]>) -> Outcome {
    let output = output.as_ref();
    write(output)?;
    write(if output.is_empty() || output.ends_with(b"\n") {
        b""
    } else {
        b"\n"
    })
}

/// A reader that has seen enough, like `head`, is no failure.
fn write(output: &[u8]) -> Outcome {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// One line a record, tab-separated, for eyes and for `cut`.
fn print_records<const N: usize>(records: impl IntoIterator<Item = [String; N]>) -> Outcome {
    let line = |record: [String; N]| {
        record
            .map(|field| printable(&field).replace('\n', " "))
            .join("\t")
            + "\n"
    };
    print(records.into_iter().map(line).collect::<String>())
}

#[derive(clap::Args)]
struct Log {
    /// The form of the log on stderr
    #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json"])]
    log_format: String,
}

impl Log {
    fn start(&self) {
        // A log that cannot be written, as on a full disk, is no reason to stop.
        let log = tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .with_ansi(false)
            .with_target(false)
            .log_internal_errors(false);
        if self.log_format == "json" {
            log.json().flatten_event(true).init()
        } else {
            log.init()
        }
    }
}

fn warn(warning: &str) {
    eprintln!("warning: {}", printable(warning));
}

fn warn_of(run: &Run) {
    run.warnings
        .iter()
        .for_each(|warning| warn(&format!("{}: {warning}", run.name)));
}
