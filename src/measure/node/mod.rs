//! This machine as a place to measure: what it has, and the paths and flags behind the names that
//! jobs use.

mod blas;

mod compilers;
mod config;
mod cpu;
mod environment;

pub use compilers::{Compiler, release_of};
pub use config::{Collect, CompilerConfig, Config, SlurmConfig, WorkloadConfig};
pub use cpu::Processor;
pub use environment::{DEFINE_MODULE, Environment, quoted};

use super::memory::Topology;
use crate::model::{
    compiler::Family,
    node::{Inventory, MemoryKind, NoteKind, Tool, Workload},
};
use anyhow::{Context, ensure};
use std::{
    collections::BTreeMap,
    env::consts::ARCH,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const NATIVE: &str = "native";

#[derive(Debug, Clone)]
pub struct Node {
    pub config: Config,
    pub inventory: Inventory,
    compilers: Vec<Compiler>,
    flag_sets: Vec<FlagSet>,
    /// Each BLAS library by name.
    pub blas: BTreeMap<String, PathBuf>,
    processor: Processor,
    topology: Topology,
}

#[derive(Debug, Clone)]
struct FlagSet {
    name: String,
    flags: Vec<String>,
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
        hardware(&processor, &Topology::read(root), &config)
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
        let mut inventory = hardware(&processor, &topology, &config)?;
        let compilers = if config.compilers.is_empty() {
            compilers::discover(&mut inventory)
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
        for compiler in &compilers {
            inventory
                .compilers
                .push(tool(&compiler.name, &compiler.release.text));
        }
        for set in &flag_sets {
            inventory
                .flag_sets
                .push(tool(&set.name, &set.flags.join(" ")));
        }
        inventory.matrices = present(&config.matrices, |name| {
            inventory.note(NoteKind::Matrix, missing("matrix", name));
        });
        inventory.blas = present(&blas, |name| {
            inventory.note(NoteKind::Blas, missing("BLAS library", name));
        });
        inventory.workloads = config.workloads.iter().map(offered).collect();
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

    /// NVIDIA's compilers refuse the built-in `native`, and have other words for it.
    pub fn flags(&self, set: &str, compiler: &Compiler) -> anyhow::Result<&[String]> {
        static FOR_NVIDIA: LazyLock<Vec<String>> = LazyLock::new(|| words("-fast -O3"));
        let is_built_in = !self
            .config
            .flags
            .keys()
            .any(|own| own.eq_ignore_ascii_case(set));
        if set == NATIVE && is_built_in && compiler.release.family == Some(Family::Nvhpc) {
            return Ok(&FOR_NVIDIA);
        }
        let found = self.flag_sets.iter().find(|known| known.name == set);
        found
            .map(|known| known.flags.as_slice())
            .with_context(|| format!("the node has no flag set named {set:?}"))
    }

    pub fn workload(&self, name: &str) -> anyhow::Result<&WorkloadConfig> {
        let found = self.config.workloads.get(name);
        found.with_context(|| format!("the node has no workload {name:?}"))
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

    /// An allowed CPU for each thread, as far as they go: idle cores before SMT siblings, then
    /// those near the memory, in equal shares of the NUMA nodes. Neighbouring threads, which share
    /// data, get neighbouring CPUs.
    pub fn cpus_for(&self, threads: u32, memory: &MemoryKind) -> Vec<usize> {
        struct Candidate {
            cpu: u32,
            core: usize,
            /// Its number among the hardware threads of its core.
            sibling: usize,
            numa_node: Option<u32>,
            is_far: bool,
            /// How many like it its NUMA node has offered before.
            turn: usize,
        }
        let near = self.topology.nearest_with_cpus(&memory.numa_nodes);
        let mut turns: BTreeMap<_, usize> = BTreeMap::new();
        let mut candidates = Vec::new();
        for (core, cpus) in self.processor.cores.iter().enumerate() {
            for (sibling, &cpu) in cpus.iter().enumerate() {
                let numa_node = self.topology.node_of(cpu);
                let is_far = !numa_node.is_some_and(|id| near.contains(&id));
                let turn = turns.entry((numa_node, sibling)).or_default();
                candidates.push(Candidate {
                    cpu,
                    core,
                    sibling,
                    numa_node,
                    is_far,
                    turn: *turn,
                });
                *turn += 1;
            }
        }
        candidates.sort_by_key(|it| (it.sibling, it.is_far, it.turn, it.numa_node));
        candidates.truncate(threads as usize);
        candidates.sort_by_key(|it| (it.numa_node, it.core, it.cpu));
        candidates.iter().map(|it| it.cpu as usize).collect()
    }
}

fn hardware(
    processor: &Processor,
    topology: &Topology,
    config: &Config,
) -> anyhow::Result<Inventory> {
    let mut notes = Vec::new();
    let memory = topology.kinds(processor, &config.memory, &mut notes)?;
    Ok(Inventory {
        cpu: processor.name.clone(),
        architecture: ARCH.to_owned(),
        cpus: processor.cores.iter().flatten().count() as u32,
        cores: processor.cores.len() as u32,
        vector_bits: processor.vector_bits,
        caches: processor.caches.clone(),
        memory,
        note_kinds: vec![NoteKind::Memory; notes.len()],
        notes,
        ..Inventory::default()
    })
}

fn offered((name, config): (&String, &WorkloadConfig)) -> Workload {
    Workload {
        name: name.clone(),
        about: config.about.clone().unwrap_or_default(),
        is_built: config.build.is_some(),
        is_checked: Some(config.check.is_some()),
        ranks: config.ranks.map(u32::from),
        nodes: config.nodes.map(u32::from),
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

fn flag_sets(configured: &BTreeMap<String, String>) -> Vec<FlagSet> {
    let native = match ARCH {
        "x86_64" | "x86" | "s390x" | "loongarch64" => "-O3 -march=native -ffast-math",
        "aarch64" | "arm" | "powerpc64" => "-O3 -mcpu=native -ffast-math",
        _ => "-O3 -ffast-math",
    };
    let set = |name: &str, flags: &str| FlagSet {
        name: name.to_owned(),
        flags: words(flags),
    };
    let mut sets = vec![set(NATIVE, native), set("O2", "-O2")];
    for (name, flags) in configured {
        match sets
            .iter_mut()
            .find(|usual| usual.name.eq_ignore_ascii_case(name))
        {
            Some(usual) => usual.flags = words(flags),
            None => sets.push(set(name, flags)),
        }
    }
    sets
}

/// Scratch file systems get purged, which should not keep the node from other work.
fn present(files: &BTreeMap<String, PathBuf>, mut on_missing: impl FnMut(&str)) -> Vec<String> {
    let mut names = Vec::new();
    for (name, file) in files {
        if file.is_file() {
            names.push(name.clone());
        } else {
            on_missing(name);
        }
    }
    names
}

fn missing(what: &str, name: &str) -> String {
    format!("The {what} {name} is left out: its file is missing")
}
