//! Measures a plan: builds each kernel with each compiler, and times the builds in turns.

mod build;
mod harness;
mod input;
mod results;

use super::{build_folder::BuildFolder, node::Compiler, node::Node, watch::Steps};
use crate::model::{
    Run,
    figures::seconds,
    kernels::{self, Kernel},
    node::MemoryKind,
    plan::{Plan, TUNED},
};
use anyhow::Context;
use input::Input;
use std::path::PathBuf;

pub fn count_steps(plan: &Plan) -> usize {
    let builds =
        plan.kernels.len() * plan.compilers.len() * plan.flag_sets.len() * plan.variants.len();
    builds * (1 + plan.memory.len() * plan.repeats.unwrap_or(0) as usize)
}

/// One run for each kernel, compiler, flag set, variant and memory kind of a settled plan, in that
/// order.
pub fn run(plan: &Plan, node: &Node, steps: &Steps) -> anyhow::Result<Vec<Run>> {
    let threads = plan.threads.context("the plan is not settled")?;
    let index_bits = plan.index_bits.context("the plan is not settled")?;
    let repeats = plan.repeats.context("the plan is not settled")?;
    let kernels = plan
        .kernels
        .iter()
        .map(|name| kernels::named(name).with_context(|| format!("no kernel {name:?}")));
    let kernels: Vec<_> = kernels.collect::<anyhow::Result<_>>()?;
    let build_folder = BuildFolder::new()?;
    steps.show("preparing the matrix");
    let input = Input::prepare(plan, &kernels, node, &build_folder, steps.watch)?;
    let batch = hex::encode(rand::random::<[u8; 8]>());
    let bench = Bench {
        plan,
        node,
        threads,
        repeats,
        index_bits,
        build_folder,
        input,
        batch,
        steps,
    };

    // Everything is built first, so that a compile error wastes no measurement.
    let built: Vec<_> = kernels
        .iter()
        .map(|kernel| bench.build(kernel))
        .collect::<anyhow::Result<_>>()?;
    let mut runs = Vec::new();
    for configurations in &built {
        runs.extend(bench.time_in_turns(configurations)?);
    }
    Ok(runs)
}

/// What all configurations of a plan share.
struct Bench<'a> {
    plan: &'a Plan,
    node: &'a Node,
    threads: u32,
    repeats: u32,
    index_bits: u32,
    build_folder: BuildFolder,
    input: Input,
    batch: String,
    steps: &'a Steps<'a>,
}

/// What becomes one run.
struct Configuration<'a> {
    name: String,
    kernel: &'static Kernel,
    compiler: &'a Compiler,
    flag_set: &'a str,
    flags: Vec<String>,
    variant: &'a str,
    memory: &'a MemoryKind,
    program: PathBuf,
}

impl<'a> Bench<'a> {
    fn build(&self, kernel: &'static Kernel) -> anyhow::Result<Vec<Configuration<'a>>> {
        let mut configurations = Vec::new();
        for compiler in &self.plan.compilers {
            let compiler = self.node.compiler(compiler)?;
            let choices = self
                .plan
                .flag_sets
                .iter()
                .flat_map(|set| self.plan.variants.iter().map(move |variant| (set, variant)));
            for (flag_set, variant) in choices {
                let is_tuned = variant == TUNED;
                // A tuned kernel takes the node's widest vectors under any flag set that does not
                // say otherwise.
                let mut flags = self.node.flags(flag_set, compiler)?.to_vec();
                let names_target = |flag: &String| {
                    ["-march", "-mcpu", "-x"]
                        .iter()
                        .any(|it| flag.starts_with(it))
                };
                let native = compiler.native_flags(self.node.inventory.vector_bits);
                if is_tuned
                    && flags
                        .iter()
                        .all(|it| !names_target(it) || native.contains(it))
                {
                    let missing = native.iter().filter(|it| !flags.contains(it));
                    flags.splice(..0, Vec::from_iter(missing.cloned()));
                }
                let tuned = if is_tuned { " tuned" } else { "" };
                let what = format!(
                    "{}{tuned} with {} {}",
                    kernel.name,
                    compiler.name,
                    flags.join(" ")
                );
                let build = || self.program(kernel, is_tuned, compiler, flag_set, &flags);
                let program = self.steps.take(&format!("building {what}"), build)?;
                self.steps.watch.log(&format!("built {what}"));
                for memory in &self.plan.memory {
                    let memory = self
                        .node
                        .inventory
                        .memory_kind(memory)
                        .context("the node lost a memory kind")?;
                    let suffix = if self.plan.flag_sets.len() > 1 {
                        format!(" {flag_set}")
                    } else {
                        String::new()
                    };
                    let name = format!(
                        "{} {} {}{suffix}{tuned}",
                        kernel.name, compiler.name, memory.name
                    );
                    let program = program.clone();
                    let flags = flags.clone();
                    configurations.push(Configuration {
                        name,
                        kernel,
                        compiler,
                        flag_set,
                        flags,
                        variant,
                        memory,
                        program,
                    });
                }
            }
        }
        Ok(configurations)
    }

    fn time_in_turns(&self, configurations: &[Configuration]) -> anyhow::Result<Vec<Run>> {
        let trials = self.steps.in_turns(
            configurations,
            self.repeats,
            |it| &it.name,
            |it| self.trial(it),
            |trial| format!("{} a call", seconds(trial.report.call_s(), 0.0)),
        )?;
        let mut runs = Vec::new();
        for (configuration, trials) in configurations.iter().zip(&trials) {
            if !trials.is_empty() {
                runs.extend(self.steps.survive(self.result(configuration, trials))?);
            }
        }
        Ok(runs)
    }
}
