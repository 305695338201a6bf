//! The C compilers of a node, each proved on a small OpenMP program.

use super::{Environment, config::CompilerConfig, words};
use crate::{
    measure::{child::probe, files, workload::Siblings},
    model::{
        compiler::{Family, Programs, Release},
        figures::printable,
        node::{Inventory, NoteKind},
    },
};
use anyhow::{Context, ensure};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
    thread,
};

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
    pub release: Release,
    /// The C compiler.
    pub path: PathBuf,
    /// These two need not exist: a build that wants one should fail, not go on with another
    /// family's.
    pub cxx: PathBuf,
    pub fortran: PathBuf,
    openmp: Vec<String>,
    building: Environment,
    running: Environment,
    /// Found out at the first build of a workload, since a search makes hundreds.
    pub(in crate::measure) siblings: OnceLock<Siblings>,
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

    /// The environment of the programs that it has built.
    pub fn environment(&self) -> &Environment {
        &self.running
    }

    /// The flags for this machine's widest vectors, which are of so many bits.
    pub fn native_flags(&self, vector_bits: Option<u32>) -> Vec<String> {
        if cfg!(target_arch = "x86_64") {
            return vec!["-march=native".to_owned()];
        }
        // At 128 bits NEON is as wide. NVIDIA's compiler lacks the flag.
        let sve_bits =
            vector_bits.filter(|it| *it > 128 && self.release.family != Some(Family::Nvhpc));
        let sve = sve_bits.map(|bits| format!("-msve-vector-bits={bits}"));
        ["-mcpu=native".to_owned()].into_iter().chain(sve).collect()
    }

    pub fn openmp_flags(&self) -> &[String] {
        &self.openmp
    }

    fn prove(name: &str, config: &CompilerConfig) -> anyhow::Result<Self> {
        let mut building = Environment::default();
        if let Some(line) = &config.setup {
            building = building
                .after(line, None)
                .context("its set-up line failed")?;
        }
        let program = config.path.as_deref().unwrap_or(Path::new(name));
        let path = which::which_in(
            program,
            building.get("PATH"),
            env::current_dir().unwrap_or_default(),
        )
        .ok();
        let path = path.with_context(|| format!("there is no program {}", program.display()))?;
        let release = release_of(&path, &building).context("it does not tell its version")?;
        let usual_flag = family_or_gcc(&release).openmp_flag();
        let openmp = words(config.openmp.as_deref().unwrap_or(usual_flag));
        let sibling = |key, configured: &Option<String>, pick| match configured {
            Some(program) => PathBuf::from(program),
            None => beside(&path, pick)
                .unwrap_or_else(|| format!("set-{key}-in-the-node-configuration").into()),
        };
        let mut compiler = Self {
            name: name.to_owned(),
            release,
            cxx: sibling("cxx", &config.cxx, |programs| programs.cxx),
            fortran: sibling("fortran", &config.fortran, |programs| programs.fortran),
            path,
            openmp,
            running: building.clone(),
            building,
            siblings: OnceLock::new(),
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

    /// A compiler outside the system's folders links to libraries of its own, which the loader does
    /// not look for.
    fn find_runtime(&mut self) -> anyhow::Result<()> {
        let libraries = family_or_gcc(&self.release).runtime_libraries();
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

/// Asks a compiler for its version.
pub fn release_of(program: &Path, environment: &Environment) -> anyhow::Result<Release> {
    let printed = probe(environment.command(program).arg("--version"))?;
    Ok(Release::read(&String::from_utf8_lossy(&printed)))
}

/// Compilers that we do not know mostly imitate gcc.
fn family_or_gcc(release: &Release) -> Family {
    release.family.unwrap_or(Family::Gcc)
}

/// The family's compiler for another language: `g++-12` beside `gcc-12`, `mpicxx` beside `mpicc`.
fn beside(c_compiler: &Path, pick: fn(Programs) -> &'static str) -> Option<PathBuf> {
    let name = c_compiler.file_name()?.to_string_lossy();
    let of_mpi = Programs {
        c: "mpicc",
        cxx: "mpicxx",
        fortran: "mpif90",
    };
    let families = Family::DISCOVERED
        .into_iter()
        .chain([Family::Nvhpc])
        .map(Family::programs);
    let programs = families.chain([of_mpi]).find(|it| name.contains(it.c))?;
    let named = |other: &str| c_compiler.with_file_name(name.replace(programs.c, other));
    // Up to version 19, LLVM called it flang-new.
    let renamed = named(&format!("{}-new", pick(programs)));
    let usual = named(pick(programs));
    Some(if renamed.exists() && !usual.exists() {
        renamed
    } else {
        usual
    })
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
    configs.sort_by_key(|(name, _)| !name.starts_with(Family::Gcc.name()));
    let proved = configs.iter().zip(prove_all(&configs));
    proved
        .map(|((name, _), proof)| {
            proof.with_context(|| format!("cannot use the configured compiler {name}"))
        })
        .collect()
}

/// The compilers on PATH that work, with a note on each of the others.
pub fn discover(inventory: &mut Inventory) -> Vec<Compiler> {
    let found = on_path();
    let unconfigured = CompilerConfig::default();
    let configs: Vec<_> = found
        .iter()
        .map(|it| (it.name.as_str(), &unconfigured))
        .collect();
    let mut compilers: Vec<Compiler> = Vec::new();
    for (Found { family, name, .. }, proof) in found.iter().zip(prove_all(&configs)) {
        match proof {
            Ok(compiler) => {
                let plain = family.name();
                let has_plain_name = found.iter().any(|other| other.name == plain)
                    || compilers.iter().any(|compiler| compiler.name == plain);
                if !has_plain_name {
                    compilers.push(Compiler {
                        name: plain.to_owned(),
                        ..compiler.clone()
                    });
                }
                compilers.push(compiler);
            }
            Err(why) => {
                let why = printable(format!("{why:#}").lines().next().unwrap_or_default());
                let why = why.trim_end_matches('.');
                let note = format!("The compiler {name} is left out: {why}");
                inventory.note(NoteKind::Compiler, note);
            }
        }
    }
    compilers
}

/// Ordered by family; within it the plain name, then the versioned ones from the newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    family: Family,
    version: Reverse<Vec<u32>>,
    name: String,
}

impl Found {
    fn at(file: PathBuf) -> Option<Self> {
        let name = file.file_name()?.to_str()?;
        let mut families = Family::DISCOVERED.into_iter();
        let family = families.find(|family| name.starts_with(family.name()))?;
        let version = match name.strip_prefix(family.name())? {
            "" => vec![u32::MAX],
            suffix => {
                let parts = suffix.strip_prefix('-')?.split('.');
                parts.map(|part| part.parse().ok()).collect::<Option<_>>()?
            }
        };
        which::which(&file).is_ok().then(|| Self {
            family,
            version: Reverse(version),
            name: name.to_owned(),
        })
    }
}

fn on_path() -> BTreeSet<Found> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .flat_map(files::entries)
        .filter_map(Found::at)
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
