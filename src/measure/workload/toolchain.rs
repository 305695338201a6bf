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
    model::compiler::Release,
};
use std::{fs, path::PathBuf};

#[derive(Clone, Copy)]
pub struct Toolchain<'a> {
    pub compiler: &'a Compiler,
    pub flag_set: &'a str,
    pub flags: &'a [String],
}

impl Toolchain<'_> {
    /// The compilers and flags as Makefiles, CMake and MPI's wrappers read them.
    pub fn environment(&self, log: &CompilerLog) -> anyhow::Result<Environment> {
        let mut environment = self.compiler.environment().clone();
        for (variable, program) in self.programs() {
            let program = match self.find(program) {
                Some(found) => log.stand_in(variable, &found)?,
                None => program.clone(),
            };
            for prefix in ["", "OMPI_", "MPICH_", "I_MPI_"] {
                environment.set(format!("{prefix}{variable}"), &program);
            }
        }
        for variable in ["CFLAGS", "CXXFLAGS", "FFLAGS"] {
            environment.set(variable, self.flags.join(" ") + " -g");
        }
        environment.set("OPENMP", self.compiler.openmp_flags().join(" "));
        Ok(environment)
    }

    /// Of those of its compilers that are seen to take the flags.
    pub fn ask_for_remarks(&self, log: &mut CompilerLog) {
        let probes = [Probe::C, Probe::CXX, Probe::FORTRAN];
        for ((_, program), probe) in self.programs().into_iter().zip(&probes) {
            if let Some(found) = self.find(program)
                && let Some(flags) = RemarkFlags::of(&found, self.compiler.environment(), probe)
            {
                log.ask_for_remarks(&found, flags);
            }
        }
    }

    pub fn asked_flags(&self) -> Flags {
        CommandLine::read(self.flags.iter().map(String::as_str)).flags
    }

    /// Of the C compiler, and of those for C++ and Fortran that exist.
    pub fn releases(&self) -> Vec<Release> {
        let others = [&self.compiler.cxx, &self.compiler.fortran];
        let others = others.map(|it| release_of(it, self.compiler.environment()).ok());
        let own = Some(self.compiler.release.clone());
        [own].into_iter().chain(others).flatten().collect()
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
