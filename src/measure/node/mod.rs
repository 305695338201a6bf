//! This machine as a place to measure: what it has, and the paths and flags behind the names that jobs use.

mod blas;
mod child;
mod compilers;
mod config;
mod cpu;

pub use child::{DEFINE_MODULE, Environment, command, probe};
pub use compilers::Compiler;
pub use config::{Collect, CompilerConfig, Config, SlurmConfig, WorkloadConfig};
pub(super) use cpu::Processor;

use super::memory::Topology;
use crate::model::node::{Inventory, MemoryKind, Tool, Workload};
use anyhow::{Context, ensure};
use std::{
    collections::BTreeMap,
    env::consts::ARCH,
    path::{Path, PathBuf},
};

#[derive(Debug, Clone)]
pub struct Node {
    pub config: Config,
    pub inventory: Inventory,
    compilers: Vec<Compiler>,
    flag_sets: Vec<(String, Vec<String>)>,
    /// Each BLAS library by name.
    pub blas: BTreeMap<String, PathBuf>,
    processor: Processor,
    topology: Topology,
}

impl Node {
    /// With the named configuration, else the user's `node.toml` if there is one.
    pub fn discover(config: Option<&Path>) -> anyhow::Result<Self> {
        Self::with(Config::load(config)?)
    }

    /// Its processor and memory kinds, without the time that it takes to try each compiler.
    pub fn hardware(config: Option<&Path>) -> anyhow::Result<Inventory> {
        let root = Path::new("/");
        let config = Config::load(config)?;
        let processor = Processor::read(root);
        let mut notes = Vec::new();
        let memory = Topology::read(root).kinds(&processor, &config.memory, &mut notes)?;
        Ok(Inventory {
            cpu: processor.name,
            vector_bits: processor.vector_bits,
            memory,
            notes,
            ..Inventory::default()
        })
    }

    pub fn with(config: Config) -> anyhow::Result<Self> {
        Self::under(Path::new("/"), config)
    }

    /// The machine whose `sys` and `proc` lie in `root`.
    pub fn under(root: &Path, config: Config) -> anyhow::Result<Self> {
        config.check()?;
        let processor = Processor::read(root);
        let topology = Topology::read(root);
        ensure!(
            !processor.cores.is_empty(),
            "neither /proc nor /sys says which CPUs may be used"
        );
        let mut notes = Vec::new();
        let memory = topology.kinds(&processor, &config.memory, &mut notes)?;
        let compilers = if config.compilers.is_empty() {
            compilers::discover(&mut notes)
        } else {
            compilers::configured(&config.compilers)?
        };
        let flag_sets = flag_sets(&config.flags);
        let blas = if config.blas.is_empty() {
            blas::discover(root, &compilers)
        } else {
            config.blas.clone()
        };
        let tool = |name: &str, detail: &str| Tool {
            name: name.to_owned(),
            detail: detail.to_owned(),
        };
        let inventory = Inventory {
            cpu: processor.name.clone(),
            architecture: ARCH.to_owned(),
            cpus: processor.cores.iter().flatten().count() as u32,
            cores: processor.cores.len() as u32,
            vector_bits: processor.vector_bits,
            caches: processor.caches.clone(),
            memory,
            compilers: compilers
                .iter()
                .map(|compiler| tool(&compiler.name, &compiler.version))
                .collect(),
            flag_sets: flag_sets
                .iter()
                .map(|(name, flags)| tool(name, &flags.join(" ")))
                .collect(),
            matrices: present("matrix", &config.matrices, &mut notes),
            blas: present("BLAS library", &blas, &mut notes),
            workloads: config.workloads.iter().map(offered).collect(),
            notes,
        };
        Ok(Self {
            config,
            inventory,
            compilers,
            flag_sets,
            blas,
            processor,
            topology,
        })
    }

    pub fn compiler(&self, name: &str) -> anyhow::Result<&Compiler> {
        let found = self.compilers.iter().find(|compiler| compiler.name == name);
        found.with_context(|| format!("the node has no compiler named {name:?}"))
    }

    pub fn flags(&self, set: &str) -> anyhow::Result<&[String]> {
        let found = self.flag_sets.iter().find(|(name, _)| name == set);
        found
            .map(|(_, flags)| flags.as_slice())
            .with_context(|| format!("the node has no flag set named {set:?}"))
    }

    pub fn matrix(&self, name: &str) -> Option<&Path> {
        self.config.matrices.get(name).map(PathBuf::as_path)
    }

    /// For a file that the node's own user names, never one from a request.
    pub fn add_matrix(&mut self, name: impl Into<String>, path: impl Into<PathBuf>) {
        let name = name.into();
        if !self.inventory.matrices.contains(&name) {
            self.inventory.matrices.push(name.clone());
        }
        self.config.matrices.insert(name, path.into());
    }

    /// An allowed CPU for each thread, as far as they go: idle cores before SMT siblings, then those near the memory,
    /// in equal shares of the NUMA nodes. Neighbouring threads, which share data, get neighbouring CPUs.
    pub fn cpus_for(&self, threads: u32, memory: &MemoryKind) -> Vec<usize> {
        let near = self.topology.nearest_with_cpus(&memory.numa_nodes);
        let mut turns: BTreeMap<_, usize> = BTreeMap::new();
        let mut candidates = Vec::new();
        for (core, cpus) in self.processor.cores.iter().enumerate() {
            for (sibling, &cpu) in cpus.iter().enumerate() {
                let home = self.topology.node_of(cpu);
                let turn = turns
                    .entry((home, sibling))
                    .and_modify(|turn| *turn += 1)
                    .or_default();
                let is_far = !home.is_some_and(|home| near.contains(&home));
                candidates.push(((sibling, is_far, *turn), (home, core, cpu)));
            }
        }
        candidates.sort();
        candidates.truncate(threads as usize);
        candidates.sort_by_key(|&(_, place)| place);
        candidates
            .into_iter()
            .map(|(_, (_, _, cpu))| cpu as usize)
            .collect()
    }
}

fn offered((name, config): (&String, &WorkloadConfig)) -> Workload {
    Workload {
        name: name.clone(),
        about: config.about.clone().unwrap_or_default(),
        is_built: config.build.is_some(),
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

fn flag_sets(configured: &BTreeMap<String, String>) -> Vec<(String, Vec<String>)> {
    let native = match ARCH {
        "x86_64" | "x86" | "s390x" | "loongarch64" => "-O3 -march=native -ffast-math",
        "aarch64" | "arm" | "powerpc64" => "-O3 -mcpu=native -ffast-math",
        _ => "-O3 -ffast-math",
    };
    let mut sets = vec![
        ("native".to_owned(), words(native)),
        ("O2".to_owned(), words("-O2")),
    ];
    for (name, flags) in configured {
        match sets
            .iter_mut()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
        {
            Some((_, usual)) => *usual = words(flags),
            None => sets.push((name.clone(), words(flags))),
        }
    }
    sets
}

/// Scratch file systems get purged, which should not keep the node from other work.
fn present(what: &str, files: &BTreeMap<String, PathBuf>, notes: &mut Vec<String>) -> Vec<String> {
    let (present, missing): (Vec<_>, Vec<_>) = files
        .keys()
        .cloned()
        .partition(|name| files[name].is_file());
    notes.extend(
        missing
            .iter()
            .map(|name| format!("The {what} {name} is left out: its file is missing")),
    );
    present
}
