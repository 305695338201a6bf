//! The C compilers of a node, each proved on a small OpenMP program.

use super::{
    child::{Environment, probe},
    config::CompilerConfig,
    words,
};
use crate::{measure::files, model::figures::printable};
use anyhow::{Context, ensure};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

const FAMILIES: [&str; 3] = ["gcc", "clang", "icx"];
const OPENMP_PROGRAM: &str = "#include <omp.h>
#ifndef _OPENMP
#error OpenMP is not turned on
#endif
int main(void) {
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads += omp_get_thread_num() >= 0;
    return threads < 1;
}
";

#[derive(Debug, Clone)]
pub struct Compiler {
    pub name: String,
    /// The first line of `--version`.
    pub version: String,
    pub path: PathBuf,
    /// For C++ and Fortran.
    siblings: [PathBuf; 2],
    openmp: Vec<String>,
    building: Environment,
    running: Environment,
}

impl Compiler {
    /// The compiler in its environment, without arguments.
    pub fn compile(&self) -> Command {
        self.building.command(&self.path)
    }

    /// A program that this compiler built, where it finds the compiler's runtime libraries.
    pub fn run(&self, program: &Path) -> Command {
        self.running.command(program)
    }

    /// A variable as its programs see it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.running.get(name)
    }

    /// What a workload's lines get: the compilers and flags as Makefiles and MPI's wrappers read them.
    pub fn workload_environment(&self, flags: &[String]) -> Environment {
        let mut environment = self.running.clone();
        let [cxx, fortran] = &self.siblings;
        let programs = [
            (["CC", "OMPI_CC", "MPICH_CC", "I_MPI_CC"], &self.path),
            (["CXX", "OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"], cxx),
            (["FC", "OMPI_FC", "MPICH_FC", "I_MPI_FC"], fortran),
        ];
        for (names, program) in programs {
            names
                .into_iter()
                .for_each(|name| environment.set(name, program));
        }
        for name in ["CFLAGS", "CXXFLAGS", "FFLAGS"] {
            environment.set(name, flags.join(" ") + " -g");
        }
        environment.set("OPENMP", self.openmp.join(" "));
        environment
    }

    pub fn openmp_flags(&self) -> &[String] {
        &self.openmp
    }

    fn prove(name: &str, config: &CompilerConfig) -> anyhow::Result<Self> {
        let setup = config
            .setup
            .as_deref()
            .map(|line| Environment::default().after(line))
            .transpose();
        let building = setup.context("its set-up line failed")?.unwrap_or_default();
        let program = config.path.as_deref().unwrap_or(Path::new(name));
        let path = which::which_in(
            program,
            building.get("PATH"),
            env::current_dir().unwrap_or_default(),
        )
        .ok();
        let path = path.with_context(|| format!("there is no program {}", program.display()))?;
        let version = probe(building.command(&path).arg("--version"))
            .context("it does not tell its version")?;
        let version = printable(
            String::from_utf8_lossy(&version)
                .trim()
                .lines()
                .next()
                .unwrap_or_default(),
        );
        let usual_flag = if version.contains("Intel") {
            "-qopenmp"
        } else {
            "-fopenmp"
        };
        let openmp = words(config.openmp.as_deref().unwrap_or(usual_flag));
        let siblings = siblings(&path, config);
        let mut compiler = Self {
            name: name.to_owned(),
            version,
            path,
            siblings,
            openmp,
            running: building.clone(),
            building,
        };
        compiler
            .build_with_openmp()
            .context("it cannot build OpenMP programs")?;
        compiler.find_runtime()?;
        Ok(compiler)
    }

    fn build_with_openmp(&self) -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("openmp.c"), OPENMP_PROGRAM)?;
        probe(
            self.compile()
                .current_dir(&folder)
                .args(&self.openmp)
                .args(["openmp.c", "-o", "openmp"]),
        )?;
        ensure!(
            folder.path().join("openmp").is_file(),
            "it writes no program"
        );
        Ok(())
    }

    /// A compiler outside the system's folders links to libraries of its own, which the loader does not look for.
    fn find_runtime(&mut self) -> anyhow::Result<()> {
        let libraries: &[&str] = match &self.version {
            version if version.contains("Intel") => &["libiomp5.so", "libimf.so"],
            version if version.contains("clang") => &["libomp.so"],
            _ => &["libgomp.so.1"],
        };
        let mut folders: Vec<PathBuf> = libraries
            .iter()
            .filter_map(|library| self.folder_of(library))
            .collect();
        folders.dedup();
        folders.retain(|folder| !is_searched_by_loader(folder));
        if !folders.is_empty() {
            let before = self
                .running
                .get("LD_LIBRARY_PATH")
                .filter(|before| !before.is_empty());
            folders.extend(before.iter().flat_map(env::split_paths));
            self.running
                .set("LD_LIBRARY_PATH", env::join_paths(folders)?);
        }
        Ok(())
    }

    fn folder_of(&self, library: &str) -> Option<PathBuf> {
        let told =
            probe(self.compile().arg(format!("-print-file-name={library}"))).unwrap_or_default();
        let told = PathBuf::from(String::from_utf8_lossy(&told).trim());
        let beside = self
            .path
            .canonicalize()
            .ok()?
            .with_file_name("../lib")
            .join(library);
        [told, beside]
            .iter()
            .find(|file| file.is_absolute() && file.exists())?
            .parent()?
            .canonicalize()
            .ok()
    }
}

/// They need not exist: a build that wants one should fail, not go on with another family's.
fn siblings(c_compiler: &Path, config: &CompilerConfig) -> [PathBuf; 2] {
    const NAMES: [(&str, [&str; 2]); 3] = [
        ("clang", ["clang++", "flang"]),
        ("gcc", ["g++", "gfortran"]),
        ("icx", ["icpx", "ifx"]),
    ];
    let name = c_compiler.file_name().unwrap_or_default().to_string_lossy();
    let family = NAMES.iter().find(|(family, _)| name.contains(family));
    [(0, "cxx", &config.cxx), (1, "fortran", &config.fortran)].map(
        |(index, key, configured)| match (configured, family) {
            (Some(configured), _) => configured.into(),
            (None, Some((family, others))) => {
                c_compiler.with_file_name(name.replace(family, others[index]))
            }
            (None, None) => format!("set-{key}-in-the-node-configuration").into(),
        },
    )
}

/// To put such a folder first would hide the libraries of the user's modules.
fn is_searched_by_loader(folder: &Path) -> bool {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let usual = ["lib", "lib64", &multiarch];
    usual.iter().any(|name| {
        ["/", "/usr"]
            .iter()
            .any(|top| folder == Path::new(top).join(name))
    })
}

/// Exactly the owner's compilers, gcc first. One that does not work is an error.
pub fn configured(configs: &BTreeMap<String, CompilerConfig>) -> anyhow::Result<Vec<Compiler>> {
    let mut configs: Vec<_> = configs
        .iter()
        .map(|(name, config)| (name.as_str(), config))
        .collect();
    configs.sort_by_key(|(name, _)| !name.starts_with("gcc"));
    let proved = configs.iter().zip(prove_all(&configs));
    proved
        .map(|((name, _), proof)| {
            proof.with_context(|| format!("cannot use the configured compiler {name}"))
        })
        .collect()
}

/// The compilers on PATH that work, with a note on each of the others.
pub fn discover(notes: &mut Vec<String>) -> Vec<Compiler> {
    let names = names_on_path();
    let unconfigured = CompilerConfig::default();
    let configs: Vec<_> = names
        .iter()
        .map(|(_, name)| (name.as_str(), &unconfigured))
        .collect();
    let mut compilers: Vec<Compiler> = Vec::new();
    for ((family, name), proof) in names.iter().zip(prove_all(&configs)) {
        match proof {
            Ok(compiler) => {
                let has_plain_name = names.iter().any(|(_, name)| name == family)
                    || compilers.iter().any(|compiler| compiler.name == *family);
                if !has_plain_name {
                    compilers.push(Compiler {
                        name: (*family).to_owned(),
                        ..compiler.clone()
                    });
                }
                compilers.push(compiler);
            }
            Err(why) => {
                let why = printable(format!("{why:#}").lines().next().unwrap_or_default());
                notes.push(format!(
                    "The compiler {name} is left out: {}",
                    why.trim_end_matches('.')
                ));
            }
        }
    }
    compilers
}

/// Families and names: within a family the plain name, then the versioned ones from the newest.
fn names_on_path() -> Vec<(&'static str, String)> {
    let place = |file: PathBuf| {
        let name = file.file_name()?.to_str()?;
        let (family, version) = name
            .split_once('-')
            .map_or((name, None), |(family, rest)| (family, Some(rest)));
        let family = FAMILIES.iter().position(|known| *known == family)?;
        let version: Vec<u32> = match version {
            Some(version) => version
                .split('.')
                .map(|part| part.parse().ok())
                .collect::<Option<_>>()?,
            None => vec![u32::MAX],
        };
        which::which(&file)
            .is_ok()
            .then(|| (family, Reverse(version), name.to_owned()))
    };
    let path = env::var_os("PATH").unwrap_or_default();
    let found: BTreeSet<_> = env::split_paths(&path)
        .flat_map(files::entries)
        .filter_map(place)
        .collect();
    found
        .into_iter()
        .map(|(family, _, name)| (FAMILIES[family], name))
        .collect()
}

fn prove_all(configs: &[(&str, &CompilerConfig)]) -> Vec<anyhow::Result<Compiler>> {
    // Login nodes cap the number of processes.
    const AT_ONCE: usize = 8;
    let prove_together = |configs: &[(&str, &CompilerConfig)]| {
        thread::scope(|scope| {
            let proofs: Vec<_> = configs
                .iter()
                .map(|(name, config)| scope.spawn(|| Compiler::prove(name, config)))
                .collect();
            proofs
                .into_iter()
                .map(|proof| proof.join().expect("a probe does not panic"))
                .collect::<Vec<_>>()
        })
    };
    configs.chunks(AT_ONCE).flat_map(prove_together).collect()
}
