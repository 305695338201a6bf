//! A copy of a workload's folder, in which its lines run.

use super::{
    Recipe,
    build_check::{BuildCheck, BuildFacts},
    compiler_log::CompilerLog,
    failure::{self, CheckFailed, RunFailed, tail},
    observed::Observer,
    ranked::{self, RankProfiles},
};
use crate::{
    binary::Recording,
    import::{self, File, MAX_UPLOAD_BYTES},
    measure::{
        Watch,
        child::{self, Running},
        launchers::Lookout,
        memory::{self, PlacementMonitor},
        node::{Collect, Environment},
        program::Execution,
        sampling,
        scratch::Scratch,
        usage::UsageMeter,
    },
    model::{Document, Ending, node::MemoryKind, plan::Plan},
    remarks::Remarks,
};
use anyhow::{Context, bail, ensure};
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant, SystemTime},
};
use tempfile::{NamedTempFile, TempDir};

pub const SAMPLING_PERIOD: Duration = Duration::from_millis(1);

pub struct WorkingCopy<'a> {
    pub recipe: Recipe<'a>,
    /// Without symbolic links, as compilers record it.
    pub folder: PathBuf,
    /// `None` for a workload without a build line.
    pub check: Option<BuildCheck<'a>>,
    environment: Environment,
    /// By the clock of its file system.
    copied: SystemTime,
    scratch: Scratch,
    /// The run line may call its scripts too.
    log: CompilerLog,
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
    pub fn build(recipe: Recipe<'a>, plan: &Plan, watch: &dyn Watch) -> anyhow::Result<Self> {
        let scratch = Scratch::new()?;
        Self::build_in(scratch, recipe, plan, watch)
    }

    /// In a fresh copy at the same path, by which gcc finds the profile of each object.
    pub fn build_again(
        self,
        recipe: Recipe<'a>,
        plan: &Plan,
        watch: &dyn Watch,
    ) -> anyhow::Result<Self> {
        fs::remove_dir_all(&self.folder)?;
        Self::build_in(self.scratch, recipe, plan, watch)
    }

    fn build_in(
        scratch: Scratch,
        recipe: Recipe<'a>,
        plan: &Plan,
        watch: &dyn Watch,
    ) -> anyhow::Result<Self> {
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
        let threads = plan.threads.context("the plan is not settled")?;
        for (name, count) in [("RANKS", plan.ranks), ("NODES", plan.nodes)] {
            environment.set(name, count.unwrap_or(1).to_string());
        }
        environment.set("OMP_NUM_THREADS", threads.to_string());
        environment.set("THREADS", threads.to_string());
        if let Some(line) = &recipe.config.setup {
            environment = environment
                .after(line, Some(watch))
                .context("its set-up line failed")?;
        }
        let mut check = None;
        if let Some(line) = &recipe.config.build
            && let Some(toolchain) = recipe.toolchain
        {
            run_to_end(
                line,
                &folder,
                &log.covering_path(&environment)?,
                watch,
                anyhow::Error::msg,
            )?;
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
            environment,
            copied,
            scratch,
            log,
        })
    }

    /// Fails if the build is not as asked, unless a profile will show whether the sources that
    /// deviate are part of what runs.
    pub fn refuse_early(&self) -> anyhow::Result<()> {
        let is_profiled = self.recipe.config.collect == Collect::Profile;
        match &self.check {
            Some(check) if !(is_profiled && check.is_partly_as_asked()) => {
                check.verify(&[]).map(drop)
            }
            _ => Ok(()),
        }
    }

    pub fn remarks(&self) -> Remarks {
        self.log.remarks()
    }

    /// The programs and shared libraries that the build wrote.
    pub fn linked(&self) -> Vec<&Path> {
        let linked = self.check.iter().flat_map(|check| &check.observed.linked);
        linked.map(|it| it.path.as_path()).collect()
    }

    /// A line that is neither the build nor the run.
    pub fn run_aside(&self, line: &str, watch: &dyn Watch) -> anyhow::Result<()> {
        run_to_end(
            line,
            &self.folder,
            &self.environment,
            watch,
            anyhow::Error::msg,
        )
    }

    pub fn results_folder(&self) -> anyhow::Result<ResultsFolder> {
        let scratch = tempfile::tempdir_in(self.scratch.path())?;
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

    /// `counts` is for ranks, which count within their launch.
    pub fn execute(
        &self,
        memory: &MemoryKind,
        counts: bool,
        watch: &dyn Watch,
    ) -> anyhow::Result<Trial> {
        let config = self.recipe.config;
        let output = NamedTempFile::new_in(self.scratch.path())?;
        let printed = output.as_file();
        let results = self.results_folder()?;
        let mut command = self.run_line(&results, printed)?;
        let prepare =
            || RankProfiles::prepare(self.scratch.path(), memory, counts && config.is_counted());
        let ranks = config.profiles_ranks().then(prepare).transpose()?;
        command.env(
            "PROFILE",
            ranks.as_ref().map(RankProfiles::prefix).unwrap_or_default(),
        );
        let is_sampled = config.collect == Collect::Profile && ranks.is_none();
        let bound_to = ranks.is_none().then_some(memory);
        let execution = observed(&mut command, is_sampled, bound_to, watch, printed)?;
        if let Some(why) = execution.sighting.elsewhere.as_ref().filter(|_| is_sampled) {
            bail!(
                "its run line cannot be profiled as a whole, since {why}. {}",
                ranked::CURE
            );
        }
        let recording = &execution.recording;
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
        if let Some(line) = &config.check {
            let mut environment = self.environment.clone();
            environment.set("OUTPUT", output.path());
            environment.set("RESULTS", &results.path);
            run_to_end(line, &self.folder, &environment, watch, CheckFailed)?;
        }
        let mut trial = Trial {
            build,
            execution,
            imported: self.import(&results.path, printed)?,
        };
        if let Some(ranks) = ranks {
            trial.imported = ranks.collect()?;
            // The run line's own time holds the launcher's, and the analysis in each rank.
            let time_s = trial.imported.runs[0].wall_time_s;
            trial.execution.elapsed_s = time_s.context("its ranks have no time")?;
        }
        Ok(trial)
    }

    fn import(&self, results: &Path, printed: &fs::File) -> anyhow::Result<Document> {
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

    /// Otherwise every trial of a search would time one and the same program.
    pub fn require_own_code(&self, recording: &Recording) -> anyhow::Result<()> {
        let linked = self.linked();
        ensure!(
            recording
                .modules
                .iter()
                .any(|it| linked.contains(&it.path.as_path())),
            "the run line loaded nothing that the build line wrote in its copy of the folder"
        );
        Ok(())
    }

    /// The seconds of user time in each of its source files, by their paths in the folder.
    pub fn time_by_file(
        &self,
        recording: &Recording,
        execution: &Execution,
    ) -> BTreeMap<String, f64> {
        let sampled_s = execution.usage.user_time_s.unwrap_or(execution.elapsed_s);
        let inside = |(file, share): (String, f64)| {
            let short = Path::new(&file).strip_prefix(&self.folder).ok()?;
            Some((short.display().to_string(), share * sampled_s))
        };
        recording
            .shares_by_file()
            .into_iter()
            .filter_map(inside)
            .collect()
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

/// Runs the command to a good end, and notes what it did.
fn observed(
    command: &mut Command,
    is_sampled: bool,
    bound_to: Option<&MemoryKind>,
    watch: &dyn Watch,
    printed: &fs::File,
) -> anyhow::Result<Execution> {
    let binding = bound_to
        .map(|kind| memory::bind(command, kind))
        .transpose()?;
    let mut monitor = binding.map(PlacementMonitor::new);
    let (running, recorder) = Running::start_with(command, |command| {
        if !is_sampled {
            return Ok((command.spawn()?, None));
        }
        let (child, recorder) = sampling::spawn(command, SAMPLING_PERIOD)?;
        Ok((child, Some(recorder)))
    })?;
    let began = Instant::now();
    let pid = running.id();
    let mut meter = UsageMeter::new(pid, began);
    let mut lookout = Lookout::default();
    let look = || {
        monitor.iter_mut().for_each(|monitor| monitor.look(pid));
        meter.look();
        lookout.look(pid);
    };
    let end = running
        .finish_looking(watch, look)
        .map_err(|error| failure::explained(error, printed, RunFailed))?;
    let mut recording = match recorder {
        Some(recorder) => recorder.map(|recorder| recorder.finish()),
        None => Ok(Default::default()),
    };
    let sighting = lookout.finish(recording.as_mut().ok());
    let monitor = monitor.filter(|_| sighting.elsewhere.is_none());
    Ok(Execution {
        elapsed_s: (end.at - began).as_secs_f64(),
        usage: meter.finish(end.accounts, end.at),
        // Any other ending has failed the job.
        ending: Ending {
            status: Some(0),
            signal: None,
        },
        recording,
        placement: monitor.map(PlacementMonitor::placement).transpose()?,
        sighting,
    })
}

/// The program or library with more than half of the samples.
fn dominant_module(recording: &Recording) -> Option<&Path> {
    let half = recording.samples() / 2;
    let counts = recording.samples_by_module();
    let module = counts.iter().position(|count| *count > half)?;
    Some(&recording.modules[module].path)
}

fn run_to_end<E: Into<anyhow::Error>>(
    line: &str,
    folder: &Path,
    environment: &Environment,
    watch: &dyn Watch,
    kind: fn(String) -> E,
) -> anyhow::Result<()> {
    let printed = tempfile::tempfile()?;
    let running = Running::start(&mut shell(line, folder, environment, &printed)?)?;
    let finished = running.finish(watch);
    finished.map_err(|error| failure::explained(error, &printed, kind))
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
