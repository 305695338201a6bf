//! A workload's labels say what its build did, and a build that is not as asked gives no run.

use crate::{
    basics::{Finish, Scratch, program, repository},
    clang, runs,
    workloads::workload,
};
use looplens::model::{Run, WarningKind};
use std::process::Command;

const SPIN: &str = "int main(void) {\n  for (volatile long i = 0; i < 50000000; i++) {\n  }\n}\n";
const CMAKE_LISTS: &str =
    "cmake_minimum_required(VERSION 3.13)\nproject(spin C)\nadd_executable(spin spin.c)\n";
const PROFILED: &str = "run = './spin'";
const PRINTED: &str = "collect = 'output'\nrun = 'cat result.json'";

struct Project(Scratch);

impl Project {
    fn new() -> Option<Self> {
        program("gcc").and(clang()).and(program("make"))?;
        let scratch = Scratch::new();
        scratch.write("source/spin.c", SPIN);
        scratch.write("source/tool.c", "int main(void) { return 0; }\n");
        scratch.write("source/CMakeLists.txt", CMAKE_LISTS);
        let result = r#"{"format": "looplens/1", "runs": [{"name": "r", "wall_time_s": 1}]}"#;
        scratch.write("source/result.json", result);
        Some(Self(scratch))
    }

    /// Under the flag set `-O1 -fno-tree-vectorize`.
    fn measure(&self, compilers: &str, build: &str, rest: &str) -> Command {
        let lines = format!(
            "folder = 'source'\nbuild = '''{build}'''\n{rest}\n\
             [flags]\nlow = '-O1 -fno-tree-vectorize'"
        );
        workload(
            &self.0,
            &lines,
            &format!("--flags low --compiler {compilers}"),
        )
    }

    #[track_caller]
    fn run(&self, compiler: &str, build: &str, rest: &str) -> Run {
        runs(&mut self.measure(compiler, build, rest)).remove(0)
    }

    /// As its owner would, before any measurement.
    fn prepare(&self, line: &str) {
        let mut command = Command::new("bash");
        command.current_dir(self.0.path("source"));
        command.args(["-ec", line]).succeeds();
    }
}

#[track_caller]
fn assert_refused(mut command: Command, parts: &[&str]) -> String {
    let said = command.fails(1);
    assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    said
}

#[track_caller]
fn assert_built(run: &Run, compiler: &str, flags: &str) {
    let labels = ["compiler", "flag_set", "flags"].map(|key| run.labels[key].as_str());
    assert_eq!(labels, [compiler, "low", flags]);
    assert!(!run.has_warning(WarningKind::Build), "{:?}", run.warnings);
}

#[test]
fn a_workload_keeps_its_source_unless_told_not_to() {
    let Some(project) = Project::new() else {
        return;
    };
    let build = "$CC $CFLAGS spin.c -o spin";
    let with = project.run("gcc", build, PROFILED);
    let without = project.run("gcc", build, &format!("{PROFILED}\nno_source = true"));
    let source = with.loops[0].source.as_ref().unwrap();
    assert!(source.first == 2 && source.text.starts_with("  for (volatile"));
    assert!(without.loops.iter().all(|asm| asm.source.is_none()));
    assert!(with.loops[0].fingerprint.is_some());
    assert_eq!(without.loops[0].fingerprint, with.loops[0].fingerprint);
}

#[test]
fn a_makefile_that_sets_its_compiler_passes_only_for_that_compiler() {
    let Some(project) = Project::new() else {
        return;
    };
    project.0.write(
        "source/Makefile",
        "CC = gcc\nCFLAGS += -Wall -I. -std=c11\nspin:\n",
    );
    for rest in [PROFILED, PRINTED] {
        let parts = ["w clang: asked for", "spin.c compiled by gcc", "CC=\"$CC\""];
        let said = assert_refused(project.measure("gcc,clang", "make", rest), &parts);
        assert!(!said.contains("w gcc"), "{said}");
    }
    let flags = "-O1 -fno-tree-vectorize -g -std=c11";
    assert_built(&project.run("gcc", "make", PROFILED), "gcc", flags);
    assert_built(
        &project.run("clang", "make CC=$CC", PRINTED),
        "clang",
        flags,
    );
}

#[test]
fn flags_that_are_dropped_or_overridden_are_refused() {
    let Some(project) = Project::new() else {
        return;
    };
    for (flags, words) in [
        ("-O2", "without -O1 -fno-tree-vectorize, with -O2"),
        (
            "$CFLAGS -ftree-vectorize",
            "-ftree-vectorize after -fno-tree-vectorize",
        ),
    ] {
        let build = format!("$CC {flags} spin.c -o spin");
        let command = project.measure("gcc,clang", &build, PRINTED);
        assert_refused(command, &["w gcc: ", "w clang: ", words]);
    }
}

#[test]
fn a_compiler_that_is_called_by_its_path_is_found_in_what_it_wrote() {
    let Some(project) = Project::new() else {
        return;
    };
    let Some(gcc) = program("gcc") else { return };
    let Some(older) = program("gcc-11") else {
        return;
    };
    let Some(clang) = clang() else { return };
    for (asked, used, words) in [
        ("clang", &gcc, "compiled by G"),
        ("gcc", &clang, "clang version"),
        ("gcc", &older, " 11."),
        ("gcc-11", &gcc, "compiled by G"),
    ] {
        for arguments in ["$CFLAGS spin.c -o spin", "-s spin.c -o spin", "-c spin.c"] {
            let build = format!("{} {arguments}", used.display());
            assert_refused(project.measure(asked, &build, PRINTED), &[words, "use $CC"]);
        }
    }
    let by_name = project.measure("gcc", "gcc-11 $CFLAGS spin.c -o spin", PROFILED);
    assert_refused(by_name, &["compiled by gcc-11"]);
    let build = format!("{} $CFLAGS -O3 spin.c -o spin", gcc.display());
    assert_refused(project.measure("gcc", &build, PROFILED), &["-O3 after -O1"]);
}

#[test]
fn what_was_not_observed_has_no_label() {
    let Some(project) = Project::new() else {
        return;
    };
    let Some(clang) = clang() else { return };
    let build = format!("{} $CFLAGS spin.c -o spin", clang.display());
    let unrecorded = project.run("clang", &build, PROFILED);
    let unbuilt = project.run("clang", "true", PRINTED);
    assert_eq!(unrecorded.labels["compiler"], "clang");
    assert!(!unbuilt.labels.contains_key("compiler"));
    for run in [unrecorded, unbuilt] {
        assert!(!run.labels.contains_key("flags") && !run.labels.contains_key("flag_set"));
        assert!(run.has_warning(WarningKind::Build));
    }
}

#[test]
fn a_program_that_was_not_built_again_is_refused() {
    let Some(project) = Project::new() else {
        return;
    };
    project.prepare("gcc spin.c -o spin");
    let command = project.measure("gcc", "make spin", PROFILED);
    assert_refused(command, &["did not build spin again"]);
}

#[test]
fn a_build_tool_may_be_built_otherwise_if_it_is_seen_not_to_run_or_is_exempt() {
    let Some(project) = Project::new() else {
        return;
    };
    let build = "gcc tool.c -o tool; $CC $CFLAGS spin.c -o spin";
    let flags = "-O1 -fno-tree-vectorize -g";
    assert_built(&project.run("clang", build, PROFILED), "clang", flags);
    for rest in [PRINTED, "run = './tool; ./spin'"] {
        let parts = ["tool.c compiled by gcc", "`exempt`"];
        assert_refused(project.measure("clang", build, rest), &parts);
    }
    let exempted = project.run("clang", build, &format!("{PRINTED}\nexempt = ['tool.c']"));
    assert_eq!(exempted.labels["flags"], flags);
    assert!(exempted.has_warning(WarningKind::Build));
}

#[test]
fn time_in_a_library_that_the_build_did_not_write_is_found_out() {
    let Some(project) = Project::new() else {
        return;
    };
    project.0.write(
        "source/main.c",
        "int spin(void);\nint main(void) { spin(); }\n",
    );
    let library = "-shared -fPIC -Dmain=spin spin.c -o";
    project.prepare(&format!(
        "mkdir ../installed; gcc {library} ../installed/libspin.so"
    ));
    let installed = project.0.path("installed").display().to_string();
    let link = format!("$CC $CFLAGS main.c -o spin -L{installed} -Wl,-rpath,{installed} -lspin");
    assert!(
        project
            .run("clang", &link, PROFILED)
            .has_warning(WarningKind::Build)
    );

    let both = format!("$CC $CFLAGS {library} libspin.so; {link}");
    let parts = [
        "installed/libspin.so, not in the build's own",
        "LD_LIBRARY_PATH",
    ];
    assert_refused(project.measure("clang", &both, PROFILED), &parts);
    let cured = project.run("clang", &both, "run = 'LD_LIBRARY_PATH=$PWD ./spin'");
    assert_built(&cured, "clang", "-O1 -fno-tree-vectorize -g");
}

#[test]
fn mpi_wrappers_and_fortran_are_observed() {
    let Some(project) = Project::new() else {
        return;
    };
    let Some(_) = program("mpicc").and(program("gfortran")) else {
        return;
    };
    project
        .0
        .write("source/part.f90", "subroutine part\nend subroutine\n");
    let run = project.run("clang", "mpicc $CFLAGS spin.c -o spin", PRINTED);
    assert!(run.labels["flags"].starts_with("-O1 -fno-tree-vectorize -g"));
    let mixed = "gfortran $FFLAGS -c part.f90; $CC $CFLAGS spin.c part.o -o spin";
    assert_built(
        &project.run("gcc", mixed, PROFILED),
        "gcc",
        "-O1 -fno-tree-vectorize -g",
    );
    let parts = ["part.f90 compiled by GNU Fortran"];
    assert_refused(project.measure("clang", mixed, PROFILED), &parts);
}

#[test]
fn wrappers_are_pointed_at_the_compiler_unless_that_is_a_wrapper_itself() {
    let Some(project) = Project::new() else {
        return;
    };
    let Some(_) = program("mpicc") else { return };
    let told = r#"[ "$I_MPI_F90" = "$FC" ]; $CC $CFLAGS spin.c -o spin"#;
    assert_built(
        &project.run("gcc", told, PROFILED),
        "gcc",
        "-O1 -fno-tree-vectorize -g",
    );
    let wrapper = format!("{PROFILED}\n[compilers.site]\npath = 'mpicc'");
    let run = project.run("site", "$CC $CFLAGS spin.c -o spin", &wrapper);
    assert!(run.labels["flags"].starts_with("-O1 -fno-tree-vectorize -g"));
}

#[test]
fn cmake_is_refused_with_a_stale_cache_or_a_later_level_and_passes_with_the_manuals_recipe() {
    let Some(project) = Project::new() else {
        return;
    };
    let Some(_) = program("cmake") else { return };
    let run = "run = 'build/spin'";
    let release = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build";
    let parts = ["w gcc: ", "w clang: ", "-O3 after -O1", "CMAKE_BUILD_TYPE"];
    assert_refused(project.measure("gcc,clang", release, run), &parts);

    project.prepare("CC=gcc CFLAGS='-O2 -g' cmake -S . -B build; cmake --build build");
    let parts = [
        "spin.c compiled by GNU C",
        "spin.c compiled without -O1",
        "its cache",
    ];
    assert_refused(project.measure("gcc,clang", "make -C build", run), &parts);

    let manual = std::fs::read_to_string(repository("docs/your-program.md")).unwrap();
    let recipe = manual.split("'''").find(|part| part.contains("cmake -S"));
    let runs = runs(&mut project.measure("gcc,clang", recipe.unwrap(), run));
    assert_built(&runs[0], "gcc", "-O1 -fno-tree-vectorize -g -DNDEBUG");
    assert_built(&runs[1], "clang", "-O1 -fno-tree-vectorize -g -DNDEBUG");
}
