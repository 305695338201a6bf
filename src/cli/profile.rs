//! `looplens profile`: samples any program, and writes what it found as a run.

mod command_line;
mod counted;
mod destination;
#[cfg(feature = "server")]
mod findings;
mod input;
mod outside_loops;
mod repeats;
mod signals;

use super::{Outcome, warn, warn_of};
use crate::{
    binary::Counts,
    client::Client,
    measure::{
        launchers::{self, pmi::Restarts},
        node::Node,
        probe, program, sampling,
    },
    model::{
        Document, Run,
        api::Receipt,
        base_name, check,
        figures::{listed, printable, seconds, shortened},
        labels,
        metric::Metric,
        node::{Inventory, MemoryKind},
        plan::MAX_REPEATS,
        symbols::is_mpi,
    },
    remarks::Remarks,
};
use anyhow::Context;
use destination::Destination;
use input::Input;
use repeats::{Launcher, Repeats};
use signals::StopSignals;
use std::{
    ffi::OsString,
    fs,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{ExitCode, ExitStatus},
    time::Duration,
};

const LOOPS_SHOWN: usize = 5;
const MOST_NAME_CHARS: usize = 120;
const MOST_FUNCTION_CHARS: usize = 60;
/// What a shell exits with when there is no such program.
const NOT_FOUND: u8 = 127;
/// What a shell adds to the signal that killed its child.
const KILLED: i32 = 128;

#[derive(clap::Args)]
pub struct Args {
    /// Where the profile goes [default: looplens-profile.json, numbered if that exists]. Under srun
    /// or mpirun, give a folder with a / at its end, for a file from each rank
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The run's name [default: its program, compiler, optimisation level and memory]
    #[arg(long)]
    name: Option<String>,
    /// A label for the run; may be repeated
    #[arg(long = "label", value_name = "K=V", value_parser = labels::parse_pair)]
    labels: Vec<(String, String)>,
    /// Bind all its memory to this kind, such as DDR or HBM
    #[arg(long, value_name = "M")]
    memory: Option<String>,
    /// Run it this often, for verdicts with real intervals
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPEATS)))]
    repeats: u32,
    /// Run it in this folder. Given several, such as two checkouts, it runs in each in turns, and
    /// gives a run for each
    #[arg(long = "in", value_name = "FOLDER", conflicts_with = "name")]
    folders: Vec<PathBuf>,
    /// Samples a second of each thread
    #[arg(long, value_name = "HZ", default_value_t = 250)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=20_000))]
    rate: u32,
    /// Run it once more, unseen and untimed, to count each loop's flops, bytes and iterations
    #[arg(long)]
    count: bool,
    /// A build log or optimisation record with the compiler's remarks, or a folder of records;
    /// may be repeated
    #[arg(long, value_name = "FILE")]
    remarks: Vec<PathBuf>,
    /// Keep a fingerprint of each loop's source, but none of its text
    #[arg(long)]
    no_source: bool,
    /// Also send the profile to the server
    #[arg(long)]
    upload: bool,
    /// The project that the run joins
    #[arg(long)]
    project: Option<String>,
    /// The node's configuration, for its memory kinds
    /// [default: ~/.config/looplens/node.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Outcome {
    // Whatever can fail is tried before a long run.
    if let Some(why) = launchers::reason_to_refuse(&args.command, &args.options_for_a_rank()) {
        anyhow::bail!(why);
    }
    let rank = destination::rank_for(args.output.as_deref());
    anyhow::ensure!(
        rank.is_none() || !args.upload && args.folders.is_empty(),
        "a rank takes neither --upload nor --in; upload the folder when the job has ended"
    );
    let runs_again = args.count || args.repeats > 1;
    let restarts = || {
        if runs_again {
            Restarts::new()
        } else {
            Ok(Restarts::default())
        }
    };
    let hardware = Node::hardware(args.config.as_deref())?;
    let remarks = Remarks::read(&args.remarks)?;
    remarks.warnings().iter().for_each(|it| warn(&it.text));
    let mut launcher = Launcher {
        command: &args.command,
        memory: args.memory_kind(&hardware)?,
        period: Duration::from_secs(1) / args.rate,
        input: Input::of_this_process(args.count)?,
        signals: StopSignals::catch()?,
        restarts: rank.is_some().then(restarts).transpose()?,
        lingering: None,
    };
    args.check_names()?;
    let client = args.upload.then(Client::from_environment).transpose()?;
    sampling::check(launcher.period)?;
    let mut folders = Vec::from_iter(args.folders.iter().map(|folder| Some(folder.as_path())));
    if folders.is_empty() {
        folders.push(None);
    }
    for folder in &folders {
        let absolute = fs::canonicalize(folder.unwrap_or(Path::new(".")));
        let shown = folder
            .map(|folder| format!(" in {}", folder.display()))
            .unwrap_or_default();
        let absolute = absolute.with_context(|| format!("cannot run anything{shown}"))?;
        if which::which_in(&args.command[0], std::env::var_os("PATH"), absolute).is_err() {
            let program = args.command[0].display();
            eprintln!(
                "error: {}",
                printable(&format!("there is no program {program}{shown}"))
            );
            return Ok(NOT_FOUND.into());
        }
    }
    let mut output = Destination::reserve(args.output.as_deref(), rank)?;

    let results = launcher.repeat(args.repeats, &folders)?;
    let failure = results
        .iter()
        .map(|repeats| repeats.status)
        .find(|status| !status.success());
    let batch = (folders.len() > 1).then(|| hex::encode(rand::random::<[u8; 8]>()));
    let timed = Timed {
        folders: &folders,
        results: &results,
        batch,
        memory: launcher.memory,
        hardware: &hardware,
        remarks: &remarks,
    };
    // Before anything is printed, since nobody may be reading stderr any more, and before a
    // counting run, which may take us with it.
    let mut document = args.document(&timed, &[]);
    let sampled_s = results[0].sampled_s();
    let mut json = output.write(&document, sampled_s)?;
    if args.count {
        let runs = folders.iter().zip(&results);
        let count = |(folder, repeats): (&Option<&Path>, _)| {
            counted::count(&mut launcher, *folder, repeats)
        };
        document = args.document(&timed, &Vec::from_iter(runs.map(count)));
        for run in &mut document.runs {
            match output.rank {
                Some(_) => probe::add_clock(run),
                None => probe::add_ceilings(run, &hardware, timed.memory),
            }
        }
        json = output.write(&document, sampled_s)?;
    }
    tell(&document, &output);
    if let Some(mut program) = launcher.lingering.take() {
        return Ok(exit_code(program.wait()?));
    }
    if let Some(client) = client
        && let Err(error) = upload(&client, &json)
    {
        // The program's own failure says more than ours.
        if failure.is_none() {
            return Err(error);
        }
        warn(&format!("{error:#}"));
    }
    Ok(exit_code(failure.unwrap_or_default()))
}

/// The timed runs, one for each folder.
struct Timed<'a> {
    folders: &'a [Option<&'a Path>],
    results: &'a [Repeats],
    batch: Option<String>,
    memory: Option<&'a MemoryKind>,
    hardware: &'a Inventory,
    remarks: &'a Remarks,
}

impl Args {
    /// `counts` has an entry for each run, or none at all.
    fn document(&self, timed: &Timed, counts: &[Option<Counts>]) -> Document {
        let mut document = Document::default();
        for (index, (folder, repeats)) in timed.folders.iter().zip(timed.results).enumerate() {
            let name = folder.map(|folder| short_name(&folder.to_string_lossy()));
            if repeats.kept.is_empty() {
                document
                    .warnings
                    .extend(name.map(|name| format!("It was stopped before it ran in {name}.")));
                continue;
            }
            let counts = counts.get(index).and_then(Option::as_ref);
            let mut run = self.run_of(repeats, counts, timed.memory, timed.hardware);
            program::add_remarks(&mut run, &repeats.kept, timed.remarks);
            run.name = name.unwrap_or(run.name);
            run.batch.clone_from(&timed.batch);
            document.runs.push(run);
        }
        document
    }

    /// Those that change what is measured, each with a space before it.
    fn options_for_a_rank(&self) -> String {
        let options = [
            self.count.then(|| " --count".to_owned()),
            self.memory.as_ref().map(|kind| format!(" --memory {kind}")),
            (self.repeats > 1).then(|| format!(" --repeats {}", self.repeats)),
        ];
        options.into_iter().flatten().collect()
    }

    fn memory_kind<'a>(&self, hardware: &'a Inventory) -> anyhow::Result<Option<&'a MemoryKind>> {
        let Some(name) = &self.memory else {
            return Ok(None);
        };
        hardware.memory_kind(name).map(Some).with_context(|| {
            let kinds = listed(hardware.memory.iter().map(|kind| &kind.name));
            format!("there is no memory named {name:?}; this machine has {kinds}")
        })
    }

    fn check_names(&self) -> anyhow::Result<()> {
        check::labels(&self.labels.iter().cloned().collect())?;
        if let Some(name) = &self.name {
            check::name("name", name)?;
        }
        if let Some(project) = &self.project {
            check::name("project", project)?;
        }
        Ok(())
    }

    fn run_of(
        &self,
        repeats: &Repeats,
        counts: Option<&Counts>,
        memory: Option<&MemoryKind>,
        hardware: &Inventory,
    ) -> Run {
        let mut run = Run {
            command: command_line::recorded(&self.command),
            project: self.project.clone(),
            ..Run::default()
        };
        for warning in &repeats.warnings {
            run.warn(warning.clone());
        }
        let program = program::fill(&mut run, &repeats.kept, counts, hardware);
        run.ending = repeats.later_failure.or(run.ending);
        let is_placed = repeats
            .kept
            .iter()
            .all(|execution| execution.placement.is_some());
        if let Some(kind) = memory.filter(|_| is_placed) {
            run.labels
                .insert(labels::MEMORY.to_owned(), kind.name.clone());
        } else {
            run.labels.remove(labels::PLACEMENT);
        }
        if self.no_source {
            run.drop_source();
        }
        run.labels.extend(self.labels.clone());
        let program = program.unwrap_or(Path::new(&self.command[0]));
        run.name = self
            .name
            .clone()
            .unwrap_or_else(|| short_name(&run.usual_name(&program.to_string_lossy())));
        run
    }
}

/// Of a job's ranks, only the first speaks.
fn tell(document: &Document, output: &Destination) {
    if let Some(rank) = &output.rank {
        let folder = output.path.parent().unwrap_or(Path::new(".")).display();
        if rank.number == 0 {
            eprintln!(
                "The ranks' profiles are in {folder}/. `looplens compare {folder}/` joins them."
            );
        }
        return;
    }
    document.runs.iter().for_each(summarise);
    document.warnings.iter().for_each(|warning| warn(warning));
    eprintln!("The profile is in {}", output.path.display());
    if launchers::own_rank().is_some_and(|rank| rank.number == 1) {
        warn("Each rank has written a run of its own. With --output FOLDER/ they make one run.");
    }
}

fn upload(client: &Client, json: &[u8]) -> anyhow::Result<()> {
    let query = [("name", "profile.json".into())];
    let receipt = client
        .post_stream::<Receipt>("/imports", &query, json, json.len())
        .context("the profile was not uploaded; send it later with `looplens upload`")?;
    for run in &receipt.runs {
        eprintln!("Uploaded: {}", client.link(&format!("/runs/{}", run.id)));
    }
    Ok(())
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let killed = status.signal().map(|signal| KILLED + signal);
    ExitCode::from(status.code().or(killed).unwrap_or(1) as u8)
}

fn short_name(name: &str) -> String {
    shortened(&printable(name), MOST_NAME_CHARS).replace('\n', " ")
}

fn summarise(run: &Run) {
    let time = seconds(run.wall_time_s.unwrap_or(0.0), 0.0);
    eprintln!("{}: {time}", run.name);
    let loops = run
        .loops
        .iter()
        .filter(|asm| !asm.module.as_deref().is_some_and(is_mpi));
    for asm in loops.take(LOOPS_SHOWN) {
        let location = asm.location().or(asm.module.clone()).unwrap_or_default();
        let function = asm.function.as_deref().unwrap_or_default();
        let function = shortened(function, MOST_FUNCTION_CHARS);
        let title = printable(&format!("{}  {function}", base_name(&location)));
        let rate = asm.gflops.filter(|rate| *rate > 0.0);
        let rate =
            rate.map(|rate| format!("  {} GFLOP/s", Metric::GFLOPS.rounded(rate, &[asm], 0.0)));
        let title = title + &rate.unwrap_or_default();
        eprintln!("{:6.1}%  {title}", asm.coverage_pct.unwrap_or(0.0));
    }
    outside_loops::summarise(run);
    #[cfg(feature = "server")]
    findings::tell(run);
    warn_of(run);
}
