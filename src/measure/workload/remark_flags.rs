//! Asks a build's compilers for their remarks, in files of ours, without the build knowing.

use crate::{
    measure::{
        child, files,
        node::{Environment, quoted, release_of},
    },
    model::compiler::Family,
    remarks::Remarks,
};
use std::{fs, path::Path};

const FILE: &str = "@FILE@";

#[derive(Debug, Clone, Copy)]
pub struct RemarkFlags {
    /// How the script treats a call that links.
    kind: &'static str,
    flags: &'static [&'static str],
    link_flags: &'static [&'static str],
    /// The lines that are kept.
    wanted: &'static str,
}

/// Unlike `-fopt-info`, a dump names the function, has the true reason, and leaves no trace in
/// debug information. The second one names the calls in a loop.
const GCC: RemarkFlags = RemarkFlags {
    kind: "gcc",
    flags: &[
        "-fdump-tree-vect-optimized-missed=@FILE@",
        "-fdump-tree-slp1-optimized-missed=@FILE@",
    ],
    link_flags: &["-fopt-info-vec-optimized-missed-internals=@FILE@"],
    wanted: "^;; Function |: (missed|optimized): ",
};
const LLVM: RemarkFlags = RemarkFlags {
    kind: "llvm",
    flags: &[
        "-fsave-optimization-record",
        "-foptimization-record-file=@FILE@",
        "-foptimization-record-passes=^(loop-(vectorize|interchange|distribute))?$",
    ],
    link_flags: &[],
    wanted: "",
};
const INTEL: RemarkFlags = RemarkFlags {
    kind: "llvm",
    flags: &[
        "-qopt-report=2",
        "-qopt-report-phase=vec,loop",
        "-qopt-report-file=@FILE@",
    ],
    link_flags: &[],
    wanted: ".",
};

/// A source with a loop, in one compiler's language.
pub struct Probe {
    name: &'static str,
    text: &'static str,
}

const C_LOOP: &str = "void f(int n, int *a);\n\
    void f(int n, int *a) { int i; for (i = 0; i < n; i++) a[i]++; }\n";

impl Probe {
    pub const C: Self = Self {
        name: "probe.c",
        text: C_LOOP,
    };
    pub const CXX: Self = Self {
        name: "probe.cpp",
        text: C_LOOP,
    };
    pub const FORTRAN: Self = Self {
        name: "probe.f90",
        text: "subroutine f(n, a)\ninteger :: n, a(n)\na = a + 1\nend\n",
    };
}

impl RemarkFlags {
    /// `None` for a compiler that has no such flags, or warns of them.
    pub fn of(compiler: &Path, environment: &Environment, probe: &Probe) -> Option<Self> {
        let own = match release_of(compiler, environment).ok()?.family?.suite() {
            Family::Gcc => GCC,
            Family::Icx | Family::Icc => INTEL,
            Family::Nvhpc | Family::Rustc => return None,
            _ => LLVM,
        };
        let folder = tempfile::tempdir().ok()?;
        fs::write(folder.path().join(probe.name), probe.text).ok()?;
        let mut command = environment.command(compiler);
        command
            .current_dir(&folder)
            .args(own.flags.iter().map(|flag| flag.replace(FILE, "remarks")))
            .args(["-O3", "-g", "-Werror", "-c", probe.name]);
        child::probe(&mut command).ok()?;
        folder.path().join("remarks").exists().then_some(own)
    }

    /// Defines `with_remarks COMPILER ARGUMENT...` in bash.
    pub fn script(&self, folder: &Path) -> String {
        let list = |flags: &[&str]| Vec::from_iter(flags.iter().map(quoted)).join(" ");
        format!(
            "remarks={} kind={} wanted={}\nflags=({})\nlink_flags=({})\n{}",
            quoted(folder),
            self.kind,
            quoted(self.wanted),
            list(self.flags),
            list(self.link_flags),
            include_str!("with_remarks.sh"),
        )
    }
}

/// All that the scripts have left in their folder.
pub fn collected(folder: &Path) -> Remarks {
    let mut remarks = Remarks::default();
    for call in files::entries(folder).filter(|entry| entry.is_dir()) {
        let ran_in = files::text(call.with_added_extension("folder"));
        // A linker adds files of its own beside the one that was named.
        for file in files::entries(&call).filter(|file| file.is_file()) {
            remarks.add_observed(&file, Path::new(ran_in.trim_end_matches('\n')));
        }
    }
    remarks
}
