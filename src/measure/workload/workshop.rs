//! Builds and runs a search's candidates on this node.

use super::{
    Configuration, Recipe,
    failure::{CheckFailed, RunFailed},
    signs,
    toolchain::Toolchain,
    working_copy::{Trial, WorkingCopy},
};
use crate::{
    binary,
    measure::{
        Progress, Stopped, Watch,
        build_folder::plain_folder,
        node::{Collect, Node, WorkloadConfig},
        program,
        tune::{Candidate, CodeId, Lab, Purpose, Setback, Sign, Timed},
        watch::Steps,
    },
    model::{
        Document, Run,
        figures::seconds,
        labels,
        node::MemoryKind,
        plan::Plan,
        tuning::{Language, PROFILE_DIR, TrialOutcome, Tuning},
    },
};
use anyhow::{Context, ensure};
use elsa::FrozenVec;
use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Instant,
};
use tempfile::TempDir;

/// Each takes as much disk as the workload's folder. One that is wanted later is built again.
const MOST_BUILDS_KEPT: usize = 8;
/// The `flag_set` label of every build but the baseline.
const TUNED: &str = "tuned";

/// What the builds borrow, for as long as any of them lives.
#[derive(Default)]
pub struct Shelf {
    flags: FrozenVec<Vec<String>>,
    configs: FrozenVec<Box<WorkloadConfig>>,
}

pub struct Workshop<'a> {
    plan: &'a Plan,
    node: &'a Node,
    watch: &'a dyn Watch,
    shelf: &'a Shelf,
    name: &'a str,
    config: &'a WorkloadConfig,
    memory: &'a MemoryKind,
    began: Instant,
    candidates: BTreeMap<usize, Candidate>,
    /// The one that was used last comes last.
    builds: Vec<Build<'a>>,
    latest: Option<Trial>,
    proofs: BTreeMap<usize, Vec<Trial>>,
}

struct Build<'a> {
    trial: usize,
    copy: WorkingCopy<'a>,
    /// What `PROFILE_DIR` stands for.
    profile: Option<TempDir>,
}

/// Stops one step when its time is up. The search shows its own progress.
struct Limited<'a> {
    watch: &'a dyn Watch,
    began: Instant,
    limit_s: f64,
    has_run_out: AtomicBool,
}

impl<'a> Workshop<'a> {
    pub fn new(
        plan: &'a Plan,
        node: &'a Node,
        watch: &'a dyn Watch,
        shelf: &'a Shelf,
    ) -> anyhow::Result<Self> {
        let name = plan.workloads.first().context("the plan has no workload")?;
        let memory = node.inventory.memory_kind(&plan.memory.concat());
        // What counts is the time of the run line, whatever else the workload collects.
        let config = WorkloadConfig {
            collect: Collect::Profile,
            ..node.workload(name)?.clone()
        };
        Ok(Self {
            plan,
            node,
            watch,
            shelf,
            name,
            config: shelf.configs.push_get(Box::new(config)),
            memory: memory.context("the node lost a memory kind")?,
            began: Instant::now(),
            candidates: BTreeMap::new(),
            builds: Vec::new(),
            latest: None,
            proofs: BTreeMap::new(),
        })
    }

    /// The fresh repeats of these trials, as ordinary runs with these names.
    pub fn runs<'n>(
        &mut self,
        named: impl Iterator<Item = (usize, &'n str)>,
    ) -> anyhow::Result<Document> {
        let watch = Limited::new(self.watch, f64::INFINITY);
        let steps = Steps::new(&watch, 0);
        let mut document = Document::default();
        for (trial, name) in named {
            let repeats = self.proofs.remove(&trial).unwrap_or_default();
            let build = self.kept(trial).context("a finalist's build is gone")?;
            let configuration = Configuration {
                name: format!("{} {name}", self.name),
                copy: &build.copy,
                memory: self.memory,
            };
            let mut part = configuration.result(repeats, self.node, &steps)?;
            let labels = part
                .runs
                .iter_mut()
                .flat_map(|run| run.labels.get_mut(labels::FLAGS));
            labels.for_each(|flags| *flags = build.without_path(flags));
            document.append(part);
        }
        super::finish_batch(&mut document);
        Ok(document)
    }

    /// The compiler of each language that the trial's build has.
    pub fn programs(&self, trial: usize) -> BTreeMap<Language, String> {
        let check = self.kept(trial).and_then(|build| build.copy.check.as_ref());
        check.map(|check| check.programs()).unwrap_or_default()
    }

    fn kept(&self, trial: usize) -> Option<&Build<'a>> {
        self.builds.iter().find(|build| build.trial == trial)
    }

    fn recipe(&self, trial: usize, flags: &str) -> anyhow::Result<Recipe<'a>> {
        let words = flags.split_whitespace().map(str::to_owned).collect();
        Ok(Recipe {
            name: self.name,
            config: self.config,
            toolchain: Some(Toolchain {
                compiler: self.node.compiler(&self.candidates[&trial].compiler)?,
                flag_set: if trial == 0 {
                    &self.plan.flag_sets[0]
                } else {
                    TUNED
                },
                flags: self.shelf.flags.push_get(words),
            }),
        })
    }

    fn make(&self, trial: usize, watch: &dyn Watch) -> anyhow::Result<Build<'a>> {
        let candidate = &self.candidates[&trial];
        let Some(training) = &candidate.training else {
            let copy = WorkingCopy::build(self.recipe(trial, &candidate.flags)?, self.plan, watch)?;
            copy.refuse_early()?;
            return Ok(Build {
                trial,
                copy,
                profile: None,
            });
        };
        let profile = plain_folder(&std::env::temp_dir(), "looplens-profile-")?;
        let with_path = |text: &str| text.replace(PROFILE_DIR, &profile.path().to_string_lossy());
        let recipe = self.recipe(trial, &with_path(&training.flags))?;
        let first = WorkingCopy::build(recipe, self.plan, watch)?;
        first.refuse_early()?;
        first.execute(self.memory, false, watch)?;
        ensure!(
            profile.path().read_dir()?.next().is_some(),
            "the training run left no profile"
        );
        if let Some(line) = &training.merge {
            first.run_aside(&with_path(line), watch)?;
        }
        let recipe = self.recipe(trial, &with_path(&candidate.flags))?;
        let copy = first.build_again(recipe, self.plan, watch)?;
        copy.refuse_early()?;
        Ok(Build {
            trial,
            copy,
            profile: Some(profile),
        })
    }

    /// Makes the trial's build the last of those that are kept.
    fn fetch(&mut self, trial: usize, limit_s: f64) -> Result<(), Setback> {
        let build = match self.builds.iter().position(|build| build.trial == trial) {
            Some(index) => self.builds.remove(index),
            None => {
                let watch = Limited::new(self.watch, limit_s);
                self.make(trial, &watch)
                    .map_err(|error| watch.setback(error))?
            }
        };
        if self.builds.len() >= MOST_BUILDS_KEPT {
            let oldest = self.builds.iter().position(|build| build.trial != 0);
            oldest.map(|index| self.builds.remove(index));
        }
        self.builds.push(build);
        Ok(())
    }

    fn last_used(&self) -> &WorkingCopy<'a> {
        &self.builds.last().expect("a build was fetched").copy
    }
}

impl Lab for Workshop<'_> {
    fn build(
        &mut self,
        trial: usize,
        candidate: &Candidate,
        limit_s: f64,
    ) -> Result<CodeId, Setback> {
        self.watch.log(&format!(
            "trial {trial}: {} {}",
            candidate.compiler, candidate.flags
        ));
        self.candidates.insert(trial, candidate.clone());
        self.fetch(trial, limit_s)?;
        let programs = self.last_used().linked();
        binary::code_digest(&programs).ok_or_else(|| {
            let why = "it left no program or shared library in its copy of the folder";
            Setback::Failed(TrialOutcome::DidNotBuild, why.into())
        })
    }

    fn run(&mut self, trial: usize, purpose: Purpose, limit_s: f64) -> Result<Timed, Setback> {
        self.fetch(trial, f64::INFINITY)?;
        let copy = self.last_used();
        let counts = purpose == Purpose::Proof && !self.proofs.contains_key(&trial);
        let is_ranked = self.config.profiles_ranks();
        // A launch in which ranks count takes longer, and they limit that themselves.
        let watch = Limited::new(
            self.watch,
            if counts && is_ranked {
                20.0 * limit_s
            } else {
                limit_s
            },
        );
        let repeat = copy.execute(self.memory, counts, &watch);
        let repeat = repeat.map_err(|error| watch.setback(error))?;
        let mut timed = Timed {
            time_s: repeat.execution.elapsed_s,
            by_file_s: BTreeMap::new(),
        };
        if let Ok(recording) = &repeat.execution.recording
            && !is_ranked
        {
            copy.require_own_code(recording)
                .map_err(|error| watch.setback(error))?;
            if purpose != Purpose::Screening {
                timed.by_file_s = copy.time_by_file(recording, &repeat.execution);
            }
        }
        match purpose {
            Purpose::Proof => self.proofs.entry(trial).or_default().push(repeat),
            Purpose::Screening | Purpose::FirstLook => self.latest = Some(repeat),
        }
        Ok(timed)
    }

    fn signs(&mut self, trial: usize) -> Vec<Sign> {
        let Some((build, repeat)) = self.kept(trial).zip(self.latest.as_ref()) else {
            return Vec::new();
        };
        if let [joined] = &repeat.imported.runs[..] {
            return signs::of(joined);
        }
        let executions = std::slice::from_ref(&repeat.execution);
        let mut run = Run::default();
        program::fill(&mut run, executions, None, &self.node.inventory);
        program::add_remarks(&mut run, executions, &build.copy.remarks());
        signs::of(&run)
    }

    fn elapsed_s(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }

    fn report(&mut self, step: &str, so_far: Tuning) {
        self.watch.progress(Progress {
            done: (self.elapsed_s() as u32).min(so_far.budget_s),
            total: so_far.budget_s,
            step: step.to_owned(),
            tuning: Some(Box::new(so_far)),
        });
    }
}

impl Build<'_> {
    fn without_path(&self, flags: &str) -> String {
        match &self.profile {
            Some(folder) => flags.replace(&*folder.path().to_string_lossy(), PROFILE_DIR),
            None => flags.to_owned(),
        }
    }
}

impl<'a> Limited<'a> {
    fn new(watch: &'a dyn Watch, limit_s: f64) -> Self {
        Self {
            watch,
            began: Instant::now(),
            limit_s,
            has_run_out: AtomicBool::new(false),
        }
    }

    fn setback(&self, error: anyhow::Error) -> Setback {
        if self.watch.should_stop() {
            return Setback::Fatal(Stopped.into());
        }
        if self.has_run_out.load(SeqCst) {
            let why = format!("it was stopped after {}", seconds(self.limit_s, 0.0));
            return Setback::Failed(TrialOutcome::TimedOut, why);
        }
        let outcome = if error.is::<CheckFailed>() {
            TrialOutcome::FailedCheck
        } else if error.is::<RunFailed>() {
            TrialOutcome::Crashed
        } else {
            TrialOutcome::DidNotBuild
        };
        Setback::Failed(outcome, format!("{error:#}"))
    }
}

impl Watch for Limited<'_> {
    fn progress(&self, _: Progress) {}

    fn log(&self, line: &str) {
        self.watch.log(line);
    }

    fn should_stop(&self) -> bool {
        let has_run_out = self.began.elapsed().as_secs_f64() > self.limit_s;
        self.has_run_out.store(has_run_out, SeqCst);
        has_run_out || self.watch.should_stop()
    }
}
