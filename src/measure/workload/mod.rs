//! Builds and runs the programs that a node's owner has allowed, in turns.

mod imported;
mod site;

use super::{
    node::{Collect, Compiler, Node, WorkloadConfig},
    program::{self, Execution},
    watch::Steps,
};
use crate::binary::compiler_family;
use crate::model::{Document, Labels, Run, figures::seconds, labels, node::MemoryKind, plan::Plan};
use anyhow::Context;
use site::Site;

/// One build of a workload.
pub struct Recipe<'a> {
    name: &'a str,
    config: &'a WorkloadConfig,
    /// `None` for a workload without a build line.
    toolchain: Option<Toolchain<'a>>,
}

#[derive(Clone, Copy)]
struct Toolchain<'a> {
    compiler: &'a Compiler,
    flag_set: &'a str,
    flags: &'a [String],
}

struct Configuration<'a> {
    name: String,
    site: &'a Site<'a>,
    memory: &'a MemoryKind,
}

pub fn recipes<'a>(plan: &'a Plan, node: &'a Node) -> anyhow::Result<Vec<Recipe<'a>>> {
    let mut recipes = Vec::new();
    for name in &plan.workloads {
        let config = node
            .config
            .workloads
            .get(name)
            .with_context(|| format!("the node has no workload {name:?}"))?;
        if config.build.is_none() {
            recipes.push(Recipe {
                name,
                config,
                toolchain: None,
            });
            continue;
        }
        for compiler in &plan.compilers {
            for flag_set in &plan.flag_sets {
                let toolchain = Toolchain {
                    compiler: node.compiler(compiler)?,
                    flag_set,
                    flags: node.flags(flag_set)?,
                };
                recipes.push(Recipe {
                    name,
                    config,
                    toolchain: Some(toolchain),
                });
            }
        }
    }
    Ok(recipes)
}

pub fn count_steps(recipes: &[Recipe], plan: &Plan) -> usize {
    recipes.len() * (1 + plan.memory.len() * plan.repeats.unwrap_or(0) as usize)
}

pub fn run(
    recipes: &[Recipe],
    plan: &Plan,
    node: &Node,
    steps: &Steps,
) -> anyhow::Result<Document> {
    let (threads, repeats) = plan
        .threads
        .zip(plan.repeats)
        .context("the plan is not settled")?;
    // Everything is built first, so that a compile error wastes no measurement.
    let build = |recipe| {
        steps.take(&format!("building {}", title(recipe, None, plan)), || {
            Site::build(recipe, threads, steps.watch)
        })
    };
    let sites: Vec<Site> = recipes.iter().map(build).collect::<anyhow::Result<_>>()?;
    let mut document = Document::default();
    let batch = hex::encode(rand::random::<[u8; 8]>());
    for sites in sites.chunk_by(|a, b| a.recipe.name == b.recipe.name) {
        let mut configurations = Vec::new();
        for (site, kind) in sites
            .iter()
            .flat_map(|site| plan.memory.iter().map(move |kind| (site, kind)))
        {
            let memory = node
                .inventory
                .memory_kind(kind)
                .context("the node lost a memory kind")?;
            configurations.push(Configuration {
                name: title(site.recipe, Some(memory), plan),
                site,
                memory,
            });
        }
        let trials = steps.in_turns(
            &configurations,
            repeats,
            |it| &it.name,
            |Configuration { site, memory, .. }| {
                let (execution, imported) = site.execute(memory, steps.watch)?;
                Ok((seconds(execution.elapsed_s, 0.0), (execution, imported)))
            },
        )?;
        for (configuration, trials) in configurations.iter().zip(trials) {
            let (executions, imported): (Vec<_>, Vec<_>) = trials.into_iter().unzip();
            let mut part = match configuration.site.recipe.config.collect {
                Collect::Profile => {
                    Document::of_runs(vec![configuration.profile(&executions, node)?])
                }
                _ => imported::merged(imported, &configuration.name),
            };
            part.warnings.extend(
                executions
                    .iter()
                    .filter_map(|it| it.placement.as_ref()?.warning())
                    .take(1),
            );
            let own = configuration.labels();
            for run in &mut part.runs {
                run.batch = Some(batch.clone());
                // An imported run may hold one, but a workload's lines stay on the node.
                run.command.clear();
                run.labels.extend(own.clone());
            }
            part.series
                .iter_mut()
                .for_each(|series| series.labels.extend(own.clone()));
            document.append(part);
        }
    }
    document.warnings.sort();
    document.warnings.dedup();
    Ok(document)
}

/// Like a kernel's run: `cg gcc DDR`.
fn title(recipe: &Recipe, memory: Option<&MemoryKind>, plan: &Plan) -> String {
    let compiler = recipe
        .toolchain
        .map(|toolchain| toolchain.compiler.name.as_str());
    let flag_set = recipe
        .toolchain
        .map(|toolchain| toolchain.flag_set)
        .filter(|_| plan.flag_sets.len() > 1);
    let words = [
        Some(recipe.name),
        compiler,
        memory.map(|kind| kind.name.as_str()),
        flag_set,
    ];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}

impl Configuration<'_> {
    fn labels(&self) -> Labels {
        let recipe = self.site.recipe;
        let mut own = vec![
            (labels::WORKLOAD, recipe.name),
            (labels::MEMORY, &self.memory.name),
        ];
        if let Some(Toolchain {
            compiler, flag_set, ..
        }) = recipe.toolchain
        {
            own.extend([
                (labels::COMPILER, compiler.name.as_str()),
                (labels::FLAG_SET, flag_set),
            ]);
        }
        own.into_iter()
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
    }

    fn profile(&self, executions: &[Execution], node: &Node) -> anyhow::Result<Run> {
        let mut run = Run::default();
        let program = program::fill(&mut run, executions, &node.inventory);
        run.name.clone_from(&self.name);
        if let Some(Toolchain {
            compiler, flags, ..
        }) = self.site.recipe.toolchain
        {
            program
                .iter()
                .try_for_each(|program| self.site.require_rebuilt(program))?;
            let found = run.labels.get(labels::COMPILER_VERSION);
            if let Some(found) = found.filter(|found| !is_same_maker(found, &compiler.version)) {
                run.warnings.push(format!(
                    "Most of its time is in code built by {found}, not by {}. The build line must use $CC, $CXX or $FC.",
                    compiler.name
                ));
            }
            // What the binary records is surer than what was asked for.
            run.labels
                .entry(labels::FLAGS.to_owned())
                .or_insert_with(|| flags.join(" "));
        }
        for asm in &mut run.loops {
            let files = asm
                .file
                .iter_mut()
                .chain(asm.regions.iter_mut().map(|region| &mut region.file));
            files.for_each(|file| self.site.shorten(file));
        }
        Ok(run)
    }
}

/// Unknown compilers get the benefit of the doubt.
fn is_same_maker(one: &str, other: &str) -> bool {
    let maker = |version| match compiler_family(version) {
        Some("gfortran") => Some("gcc"),
        Some("flang") => Some("clang"),
        Some("ifx") => Some("icx"),
        family => family,
    };
    maker(one)
        .zip(maker(other))
        .is_none_or(|(one, other)| one == other)
}
