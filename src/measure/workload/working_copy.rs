//! A copy of a workload's folder, in which its lines run.

use super::{
    Recipe,
    build_check::{BuildCheck, BuildFacts},
    compiler_log::CompilerLog,
    observed::Observer,
};
use crate::{
    binary::Recording,
    import::{self, File, MAX_UPLOAD_BYTES},
    measure::{
        Stopped, Watch,
        child::{self, Running},
        memory::{self, PlacementMonitor},
        node::{Collect, Environment},
        program::Execution,
        sampling,
        usage::UsageMeter,
    },
    model::{Document, Ending, node::MemoryKind},
    remarks::Remarks,
};
use anyhow::{Context, ensure};
use std::{
    fs,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant, SystemTime},
};
use tempfile::TempDir;

const SAMPLING_PERIOD: Duration = Duration::from_millis(1);
const LAST_WORDS_BYTES: u64 = 2000;

pub struct WorkingCopy<'a> {
    pub recipe: &'a Recipe<'a>,
    /// Without symbolic links, as compilers record it.
    pub folder: PathBuf,
    /// `None` for a workload without a build line.
    pub check: Option<BuildCheck<'a>>,
    pub remarks: Remarks,
    environment: Environment,
    /// By the clock of its file system.
    copied: SystemTime,
    scratch: TempDir,
    /// The run line may call its scripts too.
    _log: CompilerLog,
}

/// What `$RESULTS` names in one run. It is removed when this is dropped.
pub struct ResultsFolder {
    path: PathBuf,
    _scratch: TempDir,
}

/// One repeat.
pub struct Trial {
    pub execution: Execution,
    /// Empty where the workload is profiled.
    pub imported: Document,
    pub build: BuildFacts,
}

impl<'a> WorkingCopy<'a> {
    pub fn build(recipe: &'a Recipe<'a>, threads: u32, watch: &dyn Watch) -> anyhow::Result<Self> {
        let scratch = tempfile::Builder::new()
            .prefix("looplens-")
            .tempdir()
            .context("cannot create a build folder")?;
        let root = scratch.path().canonicalize()?;
        let folder = root.join(recipe.name);
        fs::create_dir(&folder)?;
        let copied = folder.metadata()?.modified()?;
        let original = recipe.config.folder.as_ref();
        if let Some(original) = original {
            copy_folder(original, &folder, watch)
                .with_context(|| format!("cannot copy {}", original.display()))?;
        }
        let mut log = CompilerLog::create(&root).context("cannot create a folder for scripts")?;
        if let Some(toolchain) = recipe.toolchain
            && recipe.config.collect == Collect::Profile
        {
            toolchain.ask_for_remarks(&mut log);
        }
        let mut environment = match recipe.toolchain {
            Some(toolchain) => toolchain.environment(&log)?,
            None => Environment::default(),
        };
        environment.set("OMP_NUM_THREADS", threads.to_string());
        environment.set("THREADS", threads.to_string());
        if let Some(line) = &recipe.config.setup {
            environment = environment.after(line).context("its set-up line failed")?;
        }
        let mut check = None;
        if let Some(line) = &recipe.config.build
            && let Some(toolchain) = recipe.toolchain
        {
            let mut printed = tempfile::tempfile()?;
            let mut command = shell(line, &folder, &log.covering_path(&environment)?, &printed)?;
            Running::start(&mut command)?
                .finish(watch)
                .map_err(|error| with_last_words(error, &mut printed))?;
            let releases = toolchain.releases();
            let observer = Observer {
                toolchain,
                releases: &releases,
                environment: &environment,
                folder: &folder,
                original: original.and_then(|folder| folder.canonicalize().ok()),
                began: copied,
            };
            check = Some(BuildCheck {
                toolchain,
                observed: observer.observe(&log.calls()?),
                releases,
                exempt: &recipe.config.exempt,
                scratch: root,
            });
        }
        Ok(Self {
            recipe,
            folder,
            check,
            remarks: log.remarks(),
            environment,
            copied,
            scratch,
            _log: log,
        })
    }

    pub fn results_folder(&self) -> anyhow::Result<ResultsFolder> {
        let scratch = tempfile::tempdir_in(&self.scratch)?;
        // Importers name things after their folder.
        let path = scratch.path().join(self.recipe.name);
        fs::create_dir(&path)?;
        Ok(ResultsFolder {
            path,
            _scratch: scratch,
        })
    }

    pub fn run_line(&self, results: &ResultsFolder, printed: &fs::File) -> anyhow::Result<Command> {
        let line = &self.recipe.config.run;
        let mut command = shell(line, &self.folder, &self.environment, printed)?;
        command.env("RESULTS", &results.path);
        Ok(command)
    }

    pub fn execute(&self, memory: &MemoryKind, watch: &dyn Watch) -> anyhow::Result<Trial> {
        let config = self.recipe.config;
        let mut printed = tempfile::tempfile()?;
        let results = self.results_folder()?;
        let mut command = self.run_line(&results, &printed)?;
        let mut monitor = PlacementMonitor::new(memory::bind(&mut command, memory)?);
        let (running, recorder) = Running::start_with(&mut command, |command| {
            if config.collect != Collect::Profile {
                return Ok((command.spawn()?, None));
            }
            let (child, recorder) = sampling::spawn(command, SAMPLING_PERIOD)?;
            Ok((child, Some(recorder)))
        })?;
        let began = Instant::now();
        let pid = running.id();
        let mut meter = UsageMeter::new(pid, began);
        let look = || {
            monitor.look(pid);
            meter.look();
        };
        let end = running
            .finish_looking(watch, look)
            .map_err(|error| with_last_words(error, &mut printed))?;
        let recording = match recorder {
            Some(recorder) => recorder.map(|recorder| recorder.finish()),
            None => Ok(Default::default()),
        };
        let mut build = BuildFacts::default();
        if let Some(check) = &self.check {
            let recording = recording.as_ref().ok();
            let modules = recording.iter().flat_map(|it| &it.modules);
            build = check.verify(&Vec::from_iter(modules.map(|it| it.path.clone())))?;
            if let Some(module) = recording.and_then(dominant_module)
                && self.is_older_than_build(module)
            {
                build.warnings.push(check.unbuilt_module(module)?);
            }
        }
        Ok(Trial {
            build,
            execution: Execution {
                elapsed_s: (end.at - began).as_secs_f64(),
                usage: meter.finish(end.accounts, end.at),
                // Any other ending has failed the job.
                ending: Ending {
                    status: Some(0),
                    signal: None,
                },
                recording,
                placement: Some(monitor.placement()?),
            },
            imported: self.import(&results.path, &mut printed)?,
        })
    }

    fn import(&self, results: &Path, printed: &mut fs::File) -> anyhow::Result<Document> {
        let files = match self.recipe.config.collect {
            Collect::Profile => return Ok(Document::default()),
            Collect::Files => {
                import::read_path(results).context("cannot import what it left in $RESULTS")?
            }
            Collect::Output => {
                ensure!(
                    printed.metadata()?.len() <= MAX_UPLOAD_BYTES as u64,
                    "it printed more than an import may hold"
                );
                vec![File {
                    path: self.recipe.name.to_owned(),
                    bytes: tail(printed, u64::MAX)?,
                }]
            }
        };
        let import = import::read(files).context("cannot import its results")?;
        Ok(import.document)
    }

    fn is_older_than_build(&self, file: &Path) -> bool {
        let modified = file.metadata().and_then(|about| about.modified());
        modified.is_ok_and(|time| time < self.copied)
    }

    /// Otherwise every compiler's run would measure one old binary.
    pub fn require_rebuilt(&self, program: &Path) -> anyhow::Result<()> {
        let is_old = self.is_older_than_build(program);
        let shown = program
            .strip_prefix(&self.folder)
            .unwrap_or(program)
            .display();
        ensure!(
            !(is_old && program.starts_with(&self.folder)),
            "the build line of {} did not build {shown} again; begin it with `make clean` or \
             use `make -B`",
            self.recipe.name
        );
        Ok(())
    }
}

/// The program or library with more than half of the samples.
fn dominant_module(recording: &Recording) -> Option<&Path> {
    let half = recording.samples() / 2;
    let counts = recording.samples_by_module();
    let module = counts.iter().position(|count| *count > half)?;
    Some(&recording.modules[module].path)
}

fn shell(
    line: &str,
    folder: &Path,
    environment: &Environment,
    printed: &fs::File,
) -> anyhow::Result<Command> {
    let mut command = environment.command("bash");
    command
        .args(["-e", "-o", "pipefail", "-c", line])
        .current_dir(folder)
        .env("PWD", folder)
        .stdin(Stdio::null())
        .stdout(printed.try_clone()?);
    Ok(command)
}

/// With the files' times, which build systems read, but without objects, which would be linked as
/// they are.
fn copy_folder(original: &Path, folder: &Path, watch: &dyn Watch) -> anyhow::Result<()> {
    let mut command = child::command("cp");
    command.args(["-R", "--preserve=timestamps,mode", "--"]);
    child::run(command.arg(original.join(".")).arg(folder), watch)?;
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        if entry.file_type().is_file() && entry.path().extension() == Some("o".as_ref()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn tail(file: &mut fs::File, most: u64) -> std::io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// Many programs complain on stdout.
fn with_last_words(error: anyhow::Error, printed: &mut fs::File) -> anyhow::Error {
    match String::from_utf8_lossy(&tail(printed, LAST_WORDS_BYTES).unwrap_or_default()).trim() {
        words if words.is_empty() || error.is::<Stopped>() => error,
        words => anyhow::anyhow!("{error:#}\nIts output ended with:\n{words}"),
    }
}
