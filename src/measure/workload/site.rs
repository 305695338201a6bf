//! A copy of a workload's folder, in which its lines run.

use super::Recipe;
use crate::{
    import::{self, File, MAX_UPLOAD_BYTES},
    measure::{
        Stopped, Watch,
        child::{self, Running},
        memory::{self, Lookout},
        node::{self, Collect, Environment},
        program::Execution,
        sampling,
        workshop::shorten,
    },
    model::{Document, Ending, node::MemoryKind},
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
/// Kills the line's whole process group when its stdin closes, as it does if the agent is killed.
const WATCHDOG: &str = "( ( read -r || kill -KILL 0 ) <&0 >/dev/null 2>&1 & ); exec </dev/null";

pub struct Site<'a> {
    pub recipe: &'a Recipe<'a>,
    /// Without symbolic links, as compilers record it.
    folder: PathBuf,
    environment: Environment,
    /// By the clock of its file system.
    copied: SystemTime,
    scratch: TempDir,
}

impl<'a> Site<'a> {
    pub fn build(recipe: &'a Recipe<'a>, threads: u32, watch: &dyn Watch) -> anyhow::Result<Self> {
        let scratch = tempfile::Builder::new()
            .prefix("looplens-")
            .tempdir()
            .context("cannot create a build folder")?;
        let folder = scratch.path().canonicalize()?.join(recipe.name);
        fs::create_dir(&folder)?;
        let copied = folder.metadata()?.modified()?;
        if let Some(source) = &recipe.config.folder {
            copy(source, &folder, watch)
                .with_context(|| format!("cannot copy {}", source.display()))?;
        }
        let of_toolchain = recipe
            .toolchain
            .map(|toolchain| toolchain.compiler.workload_environment(toolchain.flags));
        let mut environment = of_toolchain.unwrap_or_default();
        environment.set("OMP_NUM_THREADS", threads.to_string());
        environment.set("THREADS", threads.to_string());
        if let Some(line) = &recipe.config.setup {
            environment = environment.after(line).context("its set-up line failed")?;
        }
        let site = Self {
            recipe,
            folder,
            environment,
            copied,
            scratch,
        };
        if let Some(line) = &recipe.config.build {
            let mut printed = tempfile::tempfile()?;
            let spawn = |command: &mut Command| Ok((command.spawn()?, ()));
            let (mut running, ()) = Running::start(&mut site.shell(line, &printed)?, spawn)?;
            let _lifeline = running.take_stdin();
            running
                .finish(watch)
                .map_err(|error| with_last_words(error, &mut printed))?;
        }
        Ok(site)
    }

    fn shell(&self, line: &str, printed: &fs::File) -> anyhow::Result<Command> {
        let mut command = self.environment.command("bash");
        command.args(["-e", "-o", "pipefail", "-c", &format!("{WATCHDOG}; {line}")]);
        command
            .current_dir(&self.folder)
            .env("PWD", &self.folder)
            .stdin(Stdio::piped())
            .stdout(printed.try_clone()?);
        Ok(command)
    }

    /// The document is empty where the workload is profiled.
    pub fn execute(
        &self,
        memory: &MemoryKind,
        watch: &dyn Watch,
    ) -> anyhow::Result<(Execution, Document)> {
        let config = self.recipe.config;
        let mut printed = tempfile::tempfile()?;
        let scratch = tempfile::tempdir_in(&self.scratch)?;
        // Importers name things after their folder.
        let results = scratch.path().join(self.recipe.name);
        fs::create_dir(&results)?;
        let mut command = self.shell(&config.run, &printed)?;
        let mut lookout = Lookout::new(memory::bind(command.env("RESULTS", &results), memory)?);
        let (mut running, recorder) =
            Running::start(&mut command, |command| match config.collect {
                Collect::Profile => sampling::spawn(command, SAMPLING_PERIOD)
                    .map(|(child, recorder)| (child, Some(recorder))),
                _ => Ok((command.spawn()?, None)),
            })?;
        let began = Instant::now();
        let pid = running.id();
        let _lifeline = running.take_stdin();
        let ended = running
            .finish_looking(watch, || lookout.look(pid))
            .map_err(|error| with_last_words(error, &mut printed))?;
        let recording = recorder.map_or_else(
            || Ok(Default::default()),
            |recorder| recorder.map(|recorder| recorder.finish()),
        );
        let execution = Execution {
            elapsed_s: (ended - began).as_secs_f64(),
            // Any other ending has failed the job.
            ending: Ending {
                status: Some(0),
                signal: None,
            },
            recording,
            placement: Some(lookout.placement()?),
        };
        let files = match config.collect {
            Collect::Profile => return Ok((execution, Document::default())),
            Collect::Files => {
                import::read_path(&results).context("cannot import what it left in $RESULTS")?
            }
            Collect::Output => {
                ensure!(
                    printed.metadata()?.len() <= MAX_UPLOAD_BYTES as u64,
                    "it printed more than an import may hold"
                );
                vec![File {
                    path: self.recipe.name.to_owned(),
                    bytes: tail(&mut printed, u64::MAX)?,
                }]
            }
        };
        Ok((
            execution,
            import::read(files)
                .context("cannot import its results")?
                .document,
        ))
    }

    /// Otherwise every compiler's run would measure one old binary.
    pub fn require_rebuilt(&self, program: &Path) -> anyhow::Result<()> {
        let is_old = program
            .metadata()
            .and_then(|about| about.modified())
            .is_ok_and(|built| built < self.copied);
        let shown = program
            .strip_prefix(&self.folder)
            .unwrap_or(program)
            .display();
        ensure!(
            !(is_old && program.starts_with(&self.folder)),
            "the build line of {} did not build {shown} again; begin it with `make clean` or use `make -B`",
            self.recipe.name
        );
        Ok(())
    }

    pub fn shorten(&self, file: &mut String) {
        shorten(file, &self.folder);
    }
}

/// With the files' times, which build systems read, but without objects, which would be linked as they are.
fn copy(source: &Path, folder: &Path, watch: &dyn Watch) -> anyhow::Result<()> {
    let mut command = node::command("cp");
    child::run(
        command
            .args(["-R", "--preserve=timestamps,mode", "--"])
            .arg(source.join("."))
            .arg(folder),
        watch,
    )?;
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_map(Result::ok);
    let mut objects = entries.filter(|entry| {
        entry.file_type().is_file() && entry.path().extension() == Some("o".as_ref())
    });
    Ok(objects.try_for_each(|entry| fs::remove_file(entry.path()))?)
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
