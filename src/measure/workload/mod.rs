//! Builds and runs the programs that a node's owner has allowed, in turns.

mod build_check;
mod compiler_log;
mod counted;
mod failure;
pub(super) mod flags;
mod imported;
mod observed;
mod ranked;
mod remark_flags;
mod signs;
mod toolchain;
mod working_copy;
mod workshop;

pub use toolchain::Siblings;
pub use working_copy::SAMPLING_PERIOD;
pub use workshop::{Shelf, Workshop};

use super::{
    build_folder::shorten_paths,
    node::{Collect, Node, WorkloadConfig},
    probe,
    program::{self, Execution},
    watch::Steps,
};
use crate::binary::{Counts, HeldBinary, Module};
use crate::model::{
    Document, Labels, Run, WarningKind, compiler::Release, figures::seconds, labels,
    node::MemoryKind, plan::Plan,
};
use anyhow::{Context, ensure};
use build_check::{BuildCheck, BuildFacts};
use std::{cell::RefCell, collections::BTreeSet};
use toolchain::Toolchain;
use working_copy::{Trial, WorkingCopy};

/// One build of a workload.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    name: &'a str,
    config: &'a WorkloadConfig,
    /// `None` for a workload without a build line.
    toolchain: Option<Toolchain<'a>>,
}

struct Configuration<'a> {
    name: String,
    copy: &'a WorkingCopy<'a>,
    memory: &'a MemoryKind,
}

pub fn recipes<'a>(plan: &'a Plan, node: &'a Node) -> anyhow::Result<Vec<Recipe<'a>>> {
    let mut recipes = Vec::new();
    for name in &plan.workloads {
        let config = node.workload(name)?;
        let recipe = |toolchain| Recipe {
            name,
            config,
            toolchain,
        };
        if config.build.is_none() {
            recipes.push(recipe(None));
            continue;
        }
        for compiler in &plan.compilers {
            for flag_set in &plan.flag_sets {
                let compiler = node.compiler(compiler)?;
                recipes.push(recipe(Some(Toolchain {
                    compiler,
                    flag_set,
                    flags: node.flags(flag_set, compiler)?,
                })));
            }
        }
    }
    Ok(recipes)
}

pub fn count_steps(recipes: &[Recipe], plan: &Plan) -> usize {
    let runs = |recipe: &Recipe| {
        plan.repeats.unwrap_or(0) as usize
            + usize::from(recipe.config.is_counted() && !recipe.config.profiles_ranks())
    };
    recipes
        .iter()
        .map(|recipe| 1 + plan.memory.len() * runs(recipe))
        .sum()
}

pub fn run(
    recipes: &[Recipe],
    plan: &Plan,
    node: &Node,
    steps: &Steps,
) -> anyhow::Result<Document> {
    let repeats = plan.repeats.context("the plan is not settled")?;
    let copies = build_all(recipes, plan, steps)?;
    let mut document = Document::default();
    for copies in copies.chunk_by(|a, b| a.recipe.name == b.recipe.name) {
        let mut configurations = Vec::new();
        for copy in copies {
            for kind in &plan.memory {
                let memory = node.inventory.memory_kind(kind);
                let memory = memory.context("the node lost a memory kind")?;
                let name = title(&copy.recipe, Some(memory), plan);
                configurations.push(Configuration { name, copy, memory });
            }
        }
        let begun = RefCell::new(BTreeSet::new());
        let is_first = |it: &Configuration| begun.borrow_mut().insert(it.name.clone());
        let trials = steps.in_turns(
            &configurations,
            repeats,
            |it| &it.name,
            |it| it.copy.execute(it.memory, is_first(it), steps.watch),
            |trial| seconds(trial.execution.elapsed_s, 0.0),
        )?;
        let finished = configurations.iter().zip(trials);
        for (configuration, trials) in finished.filter(|(_, trials)| !trials.is_empty()) {
            let result = configuration.result(trials, node, steps);
            let result = steps.survive(result.with_context(|| configuration.name.clone()))?;
            document.append(result.unwrap_or_default());
        }
    }
    finish_batch(&mut document);
    Ok(document)
}

/// For runs whose repeats were taken in turns.
fn finish_batch(document: &mut Document) {
    let batch = hex::encode(rand::random::<[u8; 8]>());
    for run in &mut document.runs {
        run.batch = Some(batch.clone());
        // An imported run may hold one, but a workload's lines stay on the node.
        run.command.clear();
    }
    document.warnings.sort();
    document.warnings.dedup();
}

/// Everything is built first, so that a bad build wastes no measurement. One that is not as asked
/// fails the job, as a compile error does: the rest would be a comparison with a side missing.
fn build_all<'a>(
    recipes: &'a [Recipe],
    plan: &Plan,
    steps: &Steps,
) -> anyhow::Result<Vec<WorkingCopy<'a>>> {
    let mut copies = Vec::new();
    let mut refusals = Vec::new();
    for recipe in recipes {
        let title = title(recipe, None, plan);
        let build = || WorkingCopy::build(*recipe, plan, steps.watch);
        let copy = steps.take(&format!("building {title}"), build)?;
        if let Err(why) = copy.refuse_early() {
            refusals.push(format!("{title}: {why}"));
        }
        copies.push(copy);
    }
    ensure!(refusals.is_empty(), "{}", refusals.join("\n"));
    Ok(copies)
}

/// Like a kernel's run: `cg gcc DDR`.
fn title(recipe: &Recipe, memory: Option<&MemoryKind>, plan: &Plan) -> String {
    let mut words = vec![recipe.name];
    words.extend(recipe.toolchain.map(|it| it.compiler.name.as_str()));
    words.extend(memory.map(|kind| kind.name.as_str()));
    if plan.flag_sets.len() > 1 {
        words.extend(recipe.toolchain.map(|it| it.flag_set));
    }
    words.join(" ")
}

impl Configuration<'_> {
    fn result(&self, trials: Vec<Trial>, node: &Node, steps: &Steps) -> anyhow::Result<Document> {
        let mut executions = Vec::new();
        let mut imports = Vec::new();
        let mut build = BuildFacts::default();
        for trial in trials {
            executions.push(trial.execution);
            imports.push(trial.imported);
            build = trial.build;
        }
        let mut document = match self.copy.recipe.config.collect {
            Collect::Profile if self.copy.recipe.config.profiles_ranks() => {
                let mut document = imported::merged(imports, &self.name);
                for run in &mut document.runs {
                    self.finish_joined(run, &mut build)?;
                }
                document
            }
            Collect::Profile => {
                let counts = self.count(&executions, steps)?;
                Document::of_runs(vec![self.profile(
                    &executions,
                    counts.as_ref(),
                    &mut build,
                    node,
                )?])
            }
            Collect::Output | Collect::Files => imported::merged(imports, &self.name),
        };
        let mut placements = executions.iter().filter_map(|it| it.placement.as_ref());
        let mut unplaced = placements.find_map(|placement| placement.warning());
        let mut own = Labels::from([(labels::WORKLOAD.into(), self.copy.recipe.name.into())]);
        // Ranks with profilers of their own have labelled their run themselves.
        if executions.iter().all(|it| it.placement.is_some()) {
            own.insert(labels::MEMORY.into(), self.memory.name.clone());
        } else if !self.copy.recipe.config.profiles_ranks()
            && let Some(why) = executions
                .iter()
                .find_map(|it| it.sighting.elsewhere.as_ref())
        {
            unplaced = Some(format!(
                "It has no memory label, since {why}, which nothing binds."
            ));
        }
        own.extend(build.labels);
        for run in &mut document.runs {
            run.labels.extend(own.clone());
            for text in &build.warnings {
                run.warn(WarningKind::Build.saying(text));
            }
            if let Some(text) = &unplaced {
                run.warn(WarningKind::Placement.saying(text));
            }
        }
        for series in &mut document.series {
            series.labels.extend(own.clone());
            series
                .warnings
                .extend(build.warnings.iter().chain(&unplaced).cloned());
        }
        document.warnings.extend(unplaced);
        Ok(document)
    }

    fn profile(
        &self,
        executions: &[Execution],
        counts: Option<&Counts>,
        build: &mut BuildFacts,
        node: &Node,
    ) -> anyhow::Result<Run> {
        let mut run = Run::default();
        let program = program::fill(&mut run, executions, counts, &node.inventory);
        run.name.clone_from(&self.name);
        if let Some(check) = &self.copy.check {
            if let Some(program) = program {
                self.copy.require_rebuilt(program)?;
            }
            reconcile(&mut run, build, check)?;
        }
        program::add_remarks(&mut run, executions, &self.copy.remarks());
        probe::add_ceilings(&mut run, &node.inventory, Some(self.memory));
        self.tidy(&mut run);
        Ok(run)
    }

    /// The same for a run that was joined from its ranks' profiles.
    fn finish_joined(&self, run: &mut Run, build: &mut BuildFacts) -> anyhow::Result<()> {
        let linked = self.copy.linked().into_iter();
        let modules = Vec::from_iter(linked.flat_map(HeldBinary::open).map(Module::of_file));
        if let Some(check) = &self.copy.check {
            let is_built = |name: &String| modules.iter().any(|it| it.path.ends_with(name));
            ensure!(
                modules.is_empty() || run.functions.iter().flat_map(|it| &it.module).any(is_built),
                "its ranks took no sample in anything that the build line wrote"
            );
            reconcile(run, build, check)?;
        }
        self.copy.remarks().attach(run, &modules);
        self.tidy(run);
        Ok(())
    }

    fn tidy(&self, run: &mut Run) {
        shorten_paths(run, &self.copy.folder);
        if self.copy.recipe.config.no_source {
            run.drop_source();
        }
    }
}

/// A profile comes with the compiler and flags that the debug information of its hottest code
/// names. That code may be a library's, so what the build was seen to do comes first.
fn reconcile(run: &mut Run, build: &mut BuildFacts, check: &BuildCheck) -> anyhow::Result<()> {
    run.labels.remove(labels::FLAGS);
    let Some(version) = run.labels.get(labels::COMPILER_VERSION) else {
        return Ok(());
    };
    let hottest = Release::read(version);
    if check.is_asked_compiler(&hottest) {
        build.labels.remove(labels::COMPILER_VERSION);
    } else if build.labels.contains_key(labels::COMPILER) {
        build.warnings.push(format!(
            "Most of its time is in code that {version} compiled, for which the labels do not hold."
        ));
    } else {
        return Err(check.other_compiler(&hottest));
    }
    Ok(())
}
