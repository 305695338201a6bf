//! What a node's owner has written down. Paths, flags and shell lines come from here, never from a
//! request.

use crate::{data_folder, measure::tune::AxesByCompiler};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    num::{NonZeroU32, NonZeroU64, NonZeroUsize},
    path::{self, Path, PathBuf},
};

const LONGEST_NAME: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<String>,
    /// If there are any, PATH is not searched for others.
    pub compilers: BTreeMap<String, CompilerConfig>,
    pub flags: BTreeMap<String, String>,
    pub matrices: BTreeMap<String, PathBuf>,
    /// Shared libraries. If there are any, no others are looked for.
    pub blas: BTreeMap<String, PathBuf>,
    /// The NUMA nodes of each kind.
    pub memory: BTreeMap<String, Vec<u32>>,
    pub workloads: BTreeMap<String, WorkloadConfig>,
    /// What a search for flags may try, besides or instead of its own choices.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tune: AxesByCompiler,
    /// With it, an agent measures nothing itself, and the rest describes the compute nodes.
    pub slurm: Option<SlurmConfig>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompilerConfig {
    /// A file, or a name to look for on PATH after `setup`. By default the compiler's own name.
    pub path: Option<PathBuf>,
    /// A bash line such as `module load intel`.
    pub setup: Option<String>,
    /// The flags that turn OpenMP on.
    pub openmp: Option<String>,
    /// The C++ and Fortran compilers for workloads. By default those beside the C compiler.
    pub cxx: Option<String>,
    pub fortran: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkloadConfig {
    pub about: Option<String>,
    /// Copied for each build. The lines run in the copy.
    pub folder: Option<PathBuf>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub run: String,
    /// A bash line that must succeed after each run. `$OUTPUT` names a file with the run's stdout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(default)]
    pub collect: Collect,
    /// Sources that are meant to be built by another compiler or with other flags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exempt: Vec<PathBuf>,
    /// Its runs keep a fingerprint of each loop's source, but none of its text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_source: bool,
    /// With `false`, a profile is not followed by a counting run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<bool>,
    /// The most that a job may ask for. The run line finds them in `$RANKS` and `$NODES`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<NonZeroU32>,
}

impl WorkloadConfig {
    /// Whether its run line starts a profiler for each rank, instead of being sampled as a whole.
    pub fn profiles_ranks(&self) -> bool {
        let names_it = ["$PROFILE", "${PROFILE}"].iter().any(|name| {
            let mut rests = self.run.split(name).skip(1);
            rests.any(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
        });
        self.collect == Collect::Profile && (names_it || self.ranks.is_some())
    }

    pub fn is_counted(&self) -> bool {
        self.collect == Collect::Profile && self.count.unwrap_or(true)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Collect {
    #[default]
    Profile,
    /// Import what it prints.
    Output,
    /// Import what it leaves in the folder `$RESULTS`.
    Files,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlurmConfig {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub constraint: Option<String>,
    /// The most to ask for, as `sbatch --time` takes it.
    pub time_limit: Option<String>,
    /// Lines of bash that begin each job.
    pub setup: Vec<String>,
    /// Further arguments of `sbatch`.
    pub options: Vec<String>,
    pub jobs_at_once: Option<NonZeroUsize>,
    pub poll_s: Option<NonZeroU64>,
    /// On a file system that the compute nodes share.
    pub folder: Option<PathBuf>,
    /// looplens, as the compute nodes find it.
    pub program: Option<PathBuf>,
}

impl Config {
    /// The named file, else the user's `node.toml` if there is one. Its paths come back absolute.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let usual = || {
            data_folder::config_path()
                .map(|folder| folder.join("node.toml"))
                .filter(|file| file.exists())
        };
        let Some(file) = file.map(Path::to_owned).or_else(usual) else {
            return Ok(Self::default());
        };
        Self::read(&file)
            .with_context(|| format!("cannot use the node configuration {}", file.display()))
    }

    fn read(file: &Path) -> anyhow::Result<Self> {
        let mut config: Self = toml::from_str(&fs::read_to_string(file)?)?;
        config.check()?;
        let file = path::absolute(file)?;
        for path in config.paths() {
            *path = match (path.strip_prefix("~"), env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => file.with_file_name(&path),
            };
        }
        Ok(config)
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        let mut paths = Vec::from_iter(self.matrices.values_mut().chain(self.blas.values_mut()));
        for compiler in self.compilers.values_mut() {
            // A bare name is looked for on PATH.
            paths.extend(
                compiler
                    .path
                    .as_mut()
                    .filter(|path| path.components().count() > 1),
            );
        }
        for workload in self.workloads.values_mut() {
            paths.extend(&mut workload.folder);
        }
        if let Some(slurm) = &mut self.slurm {
            paths.extend(&mut slurm.folder);
            paths.extend(&mut slurm.program);
        }
        paths
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        check_names("compilers", self.compilers.keys())?;
        check_names("flags", self.flags.keys())?;
        check_names("matrices", self.matrices.keys())?;
        check_names("blas", self.blas.keys())?;
        check_names("workloads", self.workloads.keys())?;
        check_names("memory", self.memory.keys())?;
        for (name, workload) in &self.workloads {
            let is_told = workload.nodes.is_none() || workload.ranks.is_some();
            ensure!(
                is_told,
                "[workloads.{name}] has nodes, and so needs ranks too"
            );
        }
        let mut named = BTreeSet::new();
        for (kind, nodes) in &self.memory {
            ensure!(!nodes.is_empty(), "[memory] {kind} lists no NUMA node");
            for node in nodes {
                ensure!(named.insert(node), "[memory] lists NUMA node {node} twice");
            }
        }
        Ok(())
    }
}

/// Names go into labels, file names and comma-separated options. A job may spell them in either
/// case.
fn check_names<'a>(section: &str, names: impl Iterator<Item = &'a String>) -> anyhow::Result<()> {
    let mut seen = BTreeSet::new();
    for name in names {
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "._+-".contains(letter));
        ensure!(
            is_plain && name.len() <= LONGEST_NAME,
            "[{section}] has the name {name:?}; a name is a letter or digit, then letters, \
             digits and . _ + -, up to {LONGEST_NAME} in all"
        );
        ensure!(
            seen.insert(name.to_ascii_lowercase()),
            "[{section}] has two names that read {name:?} but for case"
        );
    }
    Ok(())
}
