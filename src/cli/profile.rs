use super::{Outcome, warn, warn_of};
use crate::{
    client::Client,
    measure::{
        child::await_end,
        memory::{self, Lookout},
        node::{self, Node},
        program::{Execution, run_of},
        sampling,
    },
    model::{
        Document, Run,
        api::Receipt,
        base_name, check,
        figures::{listed, printable, seconds, shortened},
        labels,
        node::MemoryKind,
        plan::MAX_REPEATS,
    },
};
use anyhow::Context;
use rustix::{
    fs::{SeekFrom, seek},
    process::{Pid, Signal, kill_process},
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{
    ffi::OsString,
    fs, io,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{ExitCode, ExitStatus},
    time::{Duration, Instant},
};

const LOOPS_SHOWN: usize = 5;
/// As shells have it.
const NOT_FOUND: u8 = 127;
const KILLED: i32 = 128;

#[derive(clap::Args)]
pub struct Args {
    /// Where the profile goes [default: looplens-profile.json, numbered if that exists]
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
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPEATS)))]
    repeats: u32,
    /// Samples a second of each thread
    #[arg(long, value_name = "HZ", default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..=20_000))]
    rate: u32,
    /// Also send the profile to the server
    #[arg(long)]
    upload: bool,
    /// The project that the run joins
    #[arg(long)]
    project: Option<String>,
    /// The node's configuration, for its memory kinds [default: ~/.config/looplens/node.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Outcome {
    // Whatever can fail is tried before a long run.
    let hardware = Node::hardware(args.config.as_deref())?;
    let kinds = listed(hardware.memory.iter().map(|kind| &kind.name));
    let kind = |name: &String| {
        hardware
            .memory_kind(name)
            .with_context(|| format!("there is no memory named {name:?}; this machine has {kinds}"))
    };
    let memory = args.memory.as_ref().map(kind).transpose()?;
    check::labels(&args.labels.iter().cloned().collect())?;
    [("name", &args.name), ("project", &args.project)]
        .into_iter()
        .try_for_each(|(what, text)| text.iter().try_for_each(|text| check::name(what, text)))?;
    let client = args.upload.then(Client::from_environment).transpose()?;
    sampling::check(args.period())?;
    if which::which(&args.command[0]).is_err() {
        eprintln!(
            "error: there is no program {}",
            printable(&args.command[0].to_string_lossy())
        );
        return Ok(NOT_FOUND.into());
    }
    let output = reserve(args.output.as_deref())?;

    let (executions, status, doubts) = args.execute(memory)?;
    let (mut run, program) = run_of(&executions, &hardware);
    run.warnings.splice(0..0, doubts);
    let is_placed = executions
        .iter()
        .all(|execution| execution.placement.is_some());
    run.labels.extend(
        memory
            .filter(|_| is_placed)
            .map(|kind| (labels::MEMORY.to_owned(), kind.name.clone())),
    );
    if !is_placed {
        run.labels.remove(labels::PLACEMENT);
    }
    run.labels.extend(args.labels);
    run.name = args.name.unwrap_or_else(|| {
        usual_name(
            &run,
            program.as_deref().unwrap_or(Path::new(&args.command[0])),
        )
    });
    run.project = args.project;
    summarise(&run);
    let json = serde_json::to_vec_pretty(&Document::of_runs(vec![run]))?;
    fs::write(&output, &json).with_context(|| format!("cannot write {}", output.display()))?;
    eprintln!("The profile is in {}", output.display());
    if let Some(client) = client {
        let sent = client.post_stream::<Receipt>(
            "/imports",
            &[("name", "profile.json".into())],
            &json[..],
            json.len(),
        );
        match sent.context("the profile was not uploaded; send it later with `looplens upload`") {
            Ok(receipt) => receipt.runs.iter().for_each(|run| {
                eprintln!("Uploaded: {}", client.link(&format!("/runs/{}", run.id)))
            }),
            Err(error) if status.success() => return Err(error),
            Err(error) => warn(&format!("{error:#}")),
        }
    }
    Ok(ExitCode::from(
        status
            .code()
            .or(status.signal().map(|signal| KILLED + signal))
            .unwrap_or(1) as u8,
    ))
}

impl Args {
    fn period(&self) -> Duration {
        Duration::from_secs(1) / self.rate
    }

    /// Until the first failure or signal. Gives the last status, and what is amiss.
    fn execute(
        &self,
        memory: Option<&MemoryKind>,
    ) -> anyhow::Result<(Vec<Execution>, ExitStatus, Vec<String>)> {
        let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM, SIGHUP])?;
        let input_start = seek(io::stdin(), SeekFrom::Current(0));
        let mut executions = Vec::new();
        let mut doubts = Vec::new();
        loop {
            // Each repeat reads a file on stdin from where the first did.
            input_start
                .and_then(|start| seek(io::stdin(), SeekFrom::Start(start)))
                .ok();
            let mut command = node::command(&self.command[0]);
            command.args(&self.command[1..]);
            let mut lookout = memory
                .map(|kind| memory::bind(&mut command, kind).map(Lookout::new))
                .transpose()?;
            let (mut child, recorder) = sampling::spawn(&mut command, self.period())
                .with_context(|| format!("cannot start {}", self.command[0].display()))?;
            let began = Instant::now();
            let mut was_signalled = false;
            let ended = await_end(&child, || {
                lookout
                    .iter_mut()
                    .for_each(|lookout| lookout.look(child.id()));
                for signal in signals.pending() {
                    was_signalled = true;
                    // The terminal sends the other two to the program as well.
                    if let Some(signal) = Signal::from_named_raw(signal)
                        .filter(|_| [SIGTERM, SIGHUP].contains(&signal))
                    {
                        kill_process(Pid::from_child(&child), signal)?;
                    }
                }
                Ok(())
            })?;
            let status = child.wait()?;
            let is_cut = !status.success() || was_signalled || signals.pending().next().is_some();
            if is_cut && !executions.is_empty() {
                doubts.push(format!(
                    "Repeat {} ended with {status} and is left out.",
                    executions.len() + 1
                ));
                return Ok((executions, status, doubts));
            }
            if is_cut {
                doubts.push(format!("The program was stopped or failed ({status}), so this may be a part of its run."));
            }
            let placement = lookout.map(Lookout::placement).transpose().unwrap_or_else(|stray| {
                doubts.push(format!("The program left its memory binding, so the run has no memory label: {stray}."));
                None
            });
            let recording = recorder.map(|recorder| recorder.finish());
            executions.push(Execution {
                elapsed_s: (ended - began).as_secs_f64(),
                recording,
                placement,
            });
            if is_cut || executions.len() == self.repeats as usize {
                return Ok((executions, status, doubts));
            }
        }
    }
}

/// Creates the file, but leaves an earlier profile in it until there is a new one.
fn reserve(asked: Option<&Path>) -> anyhow::Result<PathBuf> {
    let numbered = (2..).map(|number| PathBuf::from(format!("looplens-profile-{number}.json")));
    let mut usual = [PathBuf::from("looplens-profile.json")]
        .into_iter()
        .chain(numbered);
    loop {
        let path = asked
            .map(Path::to_owned)
            .or_else(|| usual.next())
            .unwrap_or_default();
        match fs::File::options()
            .append(true)
            .create(true)
            .create_new(asked.is_none())
            .open(&path)
        {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => (),
            opened => {
                return opened
                    .with_context(|| format!("cannot write {}", path.display()))
                    .map(|_| path);
            }
        }
    }
}

fn usual_name(run: &Run, program: &Path) -> String {
    let label = |key| run.labels.get(key).map(String::as_str);
    let level = label(labels::FLAGS)
        .and_then(|flags| flags.split(' ').rfind(|flag| flag.starts_with("-O")));
    let program = program.to_string_lossy();
    let words = [
        Some(base_name(&program)),
        label(labels::COMPILER),
        level,
        label(labels::MEMORY),
    ];
    shortened(
        &printable(&Vec::from_iter(words.into_iter().flatten()).join(" ")),
        120,
    )
    .replace('\n', " ")
}

fn summarise(run: &Run) {
    eprintln!(
        "{}: {}",
        run.name,
        seconds(run.wall_time_s.unwrap_or(0.0), 0.0)
    );
    for asm in run.loops.iter().take(LOOPS_SHOWN) {
        let place = asm.location().or(asm.module.clone()).unwrap_or_default();
        let function = shortened(asm.function.as_deref().unwrap_or_default(), 60);
        eprintln!(
            "{:6.1}%  {}",
            asm.coverage_pct.unwrap_or(0.0),
            printable(&format!("{}  {function}", base_name(&place)))
        );
    }
    warn_of(run);
}
