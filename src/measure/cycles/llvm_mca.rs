//! Finds llvm-mca, and runs it on many pieces of code at once.

use super::report::{self, Estimate};
use crate::{
    binary::InstructionSet,
    measure::{
        Progress, Stopped, Watch,
        child::{self, Running},
        files,
    },
};
use anyhow::Context;
use std::{
    collections::{HashMap, HashSet},
    env,
    io::{Read, Seek, Write},
    num::NonZero,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
    thread,
    time::Instant,
};

/// It names the program. Set but empty, it says to use none.
const VARIABLE: &str = "LOOPLENS_LLVM_MCA";
const NAME: &str = "llvm-mca";
/// The work of one process, in lines. What is under way when the time is up is lost.
const LINES_AT_ONCE: usize = 4000;
/// Enough to keep a large library short, and few enough for a shared login node.
const MOST_PROCESSES: usize = 8;

pub struct LlvmMca {
    program: PathBuf,
    version: u32,
    set: InstructionSet,
    cpu: String,
    /// This machine's processor is newer than llvm-mca, and `cpu` is its nearest forerunner.
    stands_in: bool,
}

/// Why there is no model.
#[derive(Debug, thiserror::Error)]
pub enum Absent {
    #[error("{NAME} is not installed (Debian's llvm, conda-forge's llvm-tools)")]
    NotInstalled,
    #[error("{VARIABLE} is empty")]
    SwitchedOff,
    #[error("{} does not work: {cause:#}", program.display())]
    Broken {
        program: PathBuf,
        cause: anyhow::Error,
    },
    #[error("{NAME} {version} has no model of a processor named {cpu:?}")]
    UnknownCpu {
        program: PathBuf,
        version: u32,
        cpu: String,
    },
}

/// Whether a load waits for the stores before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Aliasing {
    Never,
    Always,
}

/// `None` for code that llvm-mca refused. Code that was not reached in time is missing.
pub type Estimates<'a> = HashMap<&'a str, Option<Estimate>>;

/// Pieces of code that one process runs, each for the same number of passes.
struct Batch<'a> {
    passes: usize,
    pieces: Vec<&'a str>,
    lines: usize,
}

/// Processors of this machine's maker with its vector instructions, the newest first.
fn forerunners() -> &'static [&'static str] {
    #[cfg(target_arch = "x86_64")]
    {
        // Only AMD's have SSE4a.
        let is_amd = is_x86_feature_detected!("sse4a");
        match (is_amd, is_x86_feature_detected!("avx512f")) {
            (true, true) => &["znver5", "znver4"],
            (true, false) => &["znver3"],
            (false, true) => &["graniterapids", "sapphirerapids", "icelake-server"],
            (false, false) => &["alderlake", "skylake"],
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    &[]
}

impl LlvmMca {
    /// The newest, for this processor or else for that of this machine.
    pub fn find(set: InstructionSet, cpu: Option<&str>) -> Result<Self, Absent> {
        let mut found = match env::var_os(VARIABLE) {
            Some(named) if named.is_empty() => return Err(Absent::SwitchedOff),
            Some(named) => Self::at(Path::new(&named), set)?,
            None => Self::newest(set)?,
        };
        let named = cpu.filter(|cpu| *cpu != "native");
        if let Some(cpu) = named {
            cpu.clone_into(&mut found.cpu);
        }
        if found.knows_its_cpu() {
            return Ok(found);
        }
        if named.is_none() {
            let mut stand_ins = forerunners().iter().map(|&cpu| Self {
                program: found.program.clone(),
                cpu: cpu.to_owned(),
                stands_in: true,
                ..found
            });
            if let Some(stand_in) = stand_ins.find(Self::knows_its_cpu) {
                return Ok(stand_in);
            }
        }
        Err(Absent::UnknownCpu {
            program: found.program,
            version: found.version,
            cpu: found.cpu,
        })
    }

    fn newest(set: InstructionSet) -> Result<Self, Absent> {
        let path = env::var_os("PATH").unwrap_or_default();
        let numbered = env::split_paths(&path)
            .flat_map(files::entries)
            .filter_map(|program| {
                let name = program.file_name()?.to_str()?;
                let version: u32 = name.strip_prefix(NAME)?.strip_prefix('-')?.parse().ok()?;
                Some((version, program))
            });
        let numbered = numbered.max().map(|(_, program)| program);
        let candidates = numbered.into_iter().chain(which::which(NAME).ok());
        let tried = candidates.map(|program| Self::at(&program, set));
        let best = tried.max_by_key(|it| it.as_ref().ok().map(|found| found.version));
        best.unwrap_or(Err(Absent::NotInstalled))
    }

    fn at(program: &Path, set: InstructionSet) -> Result<Self, Absent> {
        let ask = || {
            let answer = child::probe(child::command(program).arg("--version"))?;
            let answer = String::from_utf8_lossy(&answer);
            let after = |label| Some(answer.split_once(label)?.1.lines().next()?.trim());
            let version = after("LLVM version ").and_then(|it| it.split('.').next()?.parse().ok());
            Ok(Self {
                program: program.to_owned(),
                version: version.context("it states no version of LLVM")?,
                set,
                cpu: after("Host CPU:").unwrap_or("native").to_owned(),
                stands_in: false,
            })
        };
        ask().map_err(|cause| Absent::Broken {
            program: program.to_owned(),
            cause,
        })
    }

    fn knows_its_cpu(&self) -> bool {
        let try_it = || -> anyhow::Result<bool> {
            let mut code = tempfile::NamedTempFile::new()?;
            code.write_all(match self.set {
                InstructionSet::X86 => b"add $1,%rax\n".as_slice(),
                InstructionSet::Arm => b"add x0, x0, #1\n",
            })?;
            Ok(!child::probe(self.command().arg(code.path()))?.is_empty())
        };
        try_it().unwrap_or(false)
    }

    pub fn model(&self) -> String {
        let caveat = if self.stands_in {
            " in place of a newer processor"
        } else {
            ""
        };
        format!("{NAME} {}, {}{caveat}", self.version, self.cpu)
    }

    fn command(&self) -> Command {
        let mut command = child::command(&self.program);
        command.arg(format!("-mtriple={}-unknown-linux-gnu", self.set.name()));
        command.arg("-instruction-info=false");
        command.arg(format!("-mcpu={}", self.cpu));
        command
    }

    pub(super) fn estimate<'a>(
        &self,
        pieces: impl Iterator<Item = &'a str>,
        aliasing: Aliasing,
        deadline: Instant,
    ) -> Estimates<'a> {
        let batches = batches(pieces);
        let processors = thread::available_parallelism().map_or(1, NonZero::get);
        let workers = processors.min(MOST_PROCESSES).min(batches.len());
        let waiting = Mutex::new(batches.iter());
        let next = || waiting.lock().ok()?.next();
        let work = || {
            let mut estimates = Estimates::new();
            while let Some(batch) = next() {
                self.work_through(batch, aliasing, &Deadline(deadline), &mut estimates);
            }
            estimates
        };
        thread::scope(|scope| {
            let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others = Vec::from_iter((1..workers).filter_map(start));
            let mut estimates = work();
            estimates.extend(
                others
                    .into_iter()
                    .flat_map(|it| it.join().unwrap_or_default()),
            );
            estimates
        })
    }

    /// llvm-mca stops at an instruction that the processor lacks. Newer versions do not even start
    /// if they cannot read one, and the piece that holds it is then found by halving.
    fn work_through<'a>(
        &self,
        batch: &Batch<'a>,
        aliasing: Aliasing,
        deadline: &Deadline,
        estimates: &mut Estimates<'a>,
    ) {
        let mut pending = vec![&batch.pieces[..]];
        while let Some(pieces) = pending.pop().filter(|_| !deadline.should_stop()) {
            let output = match self.run(pieces, batch.passes, aliasing, deadline) {
                Err(error) if error.is::<Stopped>() => return,
                output => output.unwrap_or_default(),
            };
            let reports = Vec::from_iter(report::regions(&output));
            let (pairs, _) = reports.as_chunks();
            // It passes over a region in which it could read nothing.
            let is_in_place = |(index, [_, twice]): &(usize, &[&str; 2])| {
                twice.starts_with(&format!(" - {}\n", 2 * index + 1)) && twice.contains("Cycles:")
            };
            let answered = pairs.iter().enumerate().take_while(is_in_place).count();
            let answered = answered.min(pieces.len());
            for (piece, [once, twice]) in pieces[..answered].iter().zip(pairs) {
                estimates.insert(piece, report::estimate(once, twice, piece.lines().count()));
            }
            match &pieces[answered..] {
                [] => {}
                [refused, rest @ ..] if rest.is_empty() || !reports.is_empty() => {
                    estimates.insert(refused, None);
                    pending.extend((!rest.is_empty()).then_some(rest));
                }
                unread => {
                    let (first, second) = unread.split_at(unread.len() / 2);
                    pending.extend([second, first]);
                }
            }
        }
    }

    /// What it prints, even if it then fails. Each piece has two regions: once, and twice over.
    fn run(
        &self,
        pieces: &[&str],
        passes: usize,
        aliasing: Aliasing,
        deadline: &Deadline,
    ) -> anyhow::Result<String> {
        let region = |(number, code)| format!("# LLVM-MCA-BEGIN {number}\n{code}# LLVM-MCA-END\n");
        let regions = pieces
            .iter()
            .flat_map(|piece| [1, 2].map(|times| piece.repeat(times)));
        let mut input = tempfile::tempfile()?;
        input.write_all(String::from_iter(regions.enumerate().map(region)).as_bytes())?;
        input.rewind()?;
        let mut output = tempfile::tempfile()?;
        let mut command = self.command();
        command.arg(format!("-iterations={passes}"));
        command.arg(format!("-noalias={}", aliasing == Aliasing::Never));
        let running = Running::start(command.stdin(input).stdout(output.try_clone()?))?;
        if let Err(error) = running.finish(deadline)
            && error.is::<Stopped>()
        {
            return Err(error);
        }
        let mut printed = String::new();
        output.rewind()?;
        output.read_to_string(&mut printed)?;
        Ok(printed)
    }
}

/// Each piece once, and roughly in the order given.
fn batches<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<Batch<'a>> {
    let mut seen = HashSet::new();
    let mut batches: Vec<Batch> = Vec::new();
    for piece in pieces.filter(|piece| seen.insert(*piece)) {
        let lines = piece.lines().count();
        // The longer the code, the sooner the pipeline is full.
        let passes = match lines {
            ..24 => 48,
            24..96 => 12,
            _ => 4,
        };
        let open = batches.iter_mut().rfind(|batch| batch.passes == passes);
        match open.filter(|batch| batch.lines < LINES_AT_ONCE) {
            Some(batch) => {
                batch.pieces.push(piece);
                batch.lines += lines;
            }
            None => batches.push(Batch {
                passes,
                pieces: vec![piece],
                lines,
            }),
        }
    }
    batches
}

struct Deadline(Instant);

impl Watch for Deadline {
    fn progress(&self, _: Progress) {}

    fn log(&self, _: &str) {}

    fn should_stop(&self) -> bool {
        Instant::now() >= self.0
    }
}
