//! The compilers and flags that a build is asked to use.

use super::{
    compiler_log::CompilerLog,
    flags::{CommandLine, Flags},
    remark_flags::{Probe, RemarkFlags},
};
use crate::{
    binary::Provenance,
    measure::{
        child,
        node::{Compiler, Environment, release_of},
    },
    model::{base_name, compiler::Release, flags, tuning::Language},
};
use std::{fs, path::PathBuf};

#[derive(Clone, Copy)]
pub struct Toolchain<'a> {
    pub compiler: &'a Compiler,
    pub flag_set: &'a str,
    pub flags: &'a [String],
}

/// Of a C compiler, and of those for C++ and Fortran that exist beside it.
#[derive(Debug, Clone)]
pub struct Siblings {
    releases: Vec<Release>,
    /// For those that are seen to take them.
    remark_flags: Vec<(PathBuf, RemarkFlags)>,
}

impl Toolchain<'_> {
    /// The compilers and flags as Makefiles, CMake and MPI's wrappers read them.
    pub fn environment(&self, log: &CompilerLog) -> anyhow::Result<Environment> {
        let mut environment = self.compiler.environment().clone();
        for (variable, program) in self.programs() {
            // A wrapper that is told to call itself never ends.
            let is_wrapper = base_name(&program.to_string_lossy()).starts_with("mpi");
            let program = match self.find(program) {
                Some(found) => log.stand_in(variable, &found)?,
                None => program.clone(),
            };
            environment.set(variable, &program);
            // The wrappers mpif77 and mpif90 have variables of their own.
            let own = if variable == "FC" {
                &["FC", "F77", "F90"][..]
            } else {
                &[variable]
            };
            for name in own.iter().filter(|_| !is_wrapper) {
                for prefix in ["OMPI_", "MPICH_", "I_MPI_"] {
                    environment.set(format!("{prefix}{name}"), &program);
                }
            }
        }
        for variable in ["CFLAGS", "CXXFLAGS", "FFLAGS"] {
            environment.set(variable, self.flags.join(" ") + " -g");
        }
        let for_linker = flags::for_linker(&self.flags.join(" "));
        if !for_linker.is_empty() {
            let mut all = environment.get("LDFLAGS").unwrap_or_default();
            all.push(format!(" {}", for_linker.join(" ")));
            environment.set("LDFLAGS", all);
        }
        environment.set("OPENMP", self.compiler.openmp_flags().join(" "));
        Ok(environment)
    }

    pub fn ask_for_remarks(&self, log: &mut CompilerLog) {
        for (program, flags) in &self.siblings().remark_flags {
            log.ask_for_remarks(program, *flags);
        }
    }

    pub fn asked_flags(&self) -> Flags {
        CommandLine::read(self.flags.iter().map(String::as_str)).flags
    }

    pub fn releases(&self) -> Vec<Release> {
        self.siblings().releases.clone()
    }

    fn siblings(&self) -> &Siblings {
        self.compiler.siblings.get_or_init(|| {
            let environment = self.compiler.environment();
            let others = [&self.compiler.cxx, &self.compiler.fortran];
            let others = others.map(|it| release_of(it, environment).ok());
            let own = Some(self.compiler.release.clone());
            let probes = [Probe::C, Probe::CXX, Probe::FORTRAN];
            let with_flags = |((_, program), probe)| {
                let found = self.find(program)?;
                let flags = RemarkFlags::of(&found, environment, probe)?;
                Some((found, flags))
            };
            let programs = self.programs().into_iter().zip(&probes);
            Siblings {
                releases: [own].into_iter().chain(others).flatten().collect(),
                remark_flags: programs.filter_map(with_flags).collect(),
            }
        })
    }

    pub fn has_program(&self, program: &PathBuf) -> bool {
        let mut own = self.programs().into_iter();
        own.any(|(_, own)| self.find(own).as_ref() == Some(program))
    }

    /// The compilers that `.comment` names in any program that this one links.
    pub fn usual_comment(&self) -> Option<Vec<Release>> {
        let folder = tempfile::tempdir().ok()?;
        fs::write(
            folder.path().join("empty.c"),
            "int main(void) { return 0; }",
        )
        .ok()?;
        let mut command = self.compiler.compile();
        command
            .current_dir(&folder)
            .args(["empty.c", "-o", "empty"]);
        child::probe(&mut command).ok()?;
        Some(Provenance::read(&folder.path().join("empty"))?.compilers)
    }

    /// By its name, as a build would call it.
    pub fn program_for(&self, language: Language) -> String {
        let [variable, _] = language.make_variables();
        let program = self
            .programs()
            .into_iter()
            .find(|(own, _)| *own == variable);
        let name = program.and_then(|(_, path)| path.file_name());
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    fn programs(&self) -> [(&'static str, &PathBuf); 3] {
        [
            ("CC", &self.compiler.path),
            ("CXX", &self.compiler.cxx),
            ("FC", &self.compiler.fortran),
        ]
    }

    fn find(&self, program: &PathBuf) -> Option<PathBuf> {
        which::which_in(program, self.compiler.environment().get("PATH"), "/").ok()
    }
}
