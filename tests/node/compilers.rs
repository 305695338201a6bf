//! Finding compilers, and the environment that they and their programs get.

use crate::{
    assert_says,
    basics::{Finish, Scratch, program},
    configured,
};
use looplens::measure::{child::command, node::Node};
use std::{env, fs, path::Path, process::Command, thread};

/// Stands for a compiler that needs a licence, refuses to see a token, and writes an empty program.
const FAKE_COMPILER: &str = r#"#!/bin/sh
[ -z "$LOOPLENS_TOKEN$LOOPLENS_TOKEN_FILE" ] || { echo "saw a token" >&2; exit 1; }
[ -n "$LICENCE" ] || { echo "no licence" >&2; exit 1; }
case "$0 $1" in
*--version) echo "fake ${0##*/}" ;;
*-99\ *) echo "omp.h is missing." >&2; exit 1 ;;
*-print-file-name=*) echo "${1#*=}" ;;
*) for last; do :; done; : > "$last" ;;
esac
"#;

/// By another process, because a file that any thread here holds open for writing cannot be run.
fn install_fakes(scratch: &Scratch, names: &[&str]) {
    let source = scratch.write("fake", FAKE_COMPILER);
    for name in names {
        Command::new("install")
            .arg("-D")
            .arg(&source)
            .arg(scratch.path("bin").join(name))
            .succeeds();
    }
}

/// Runs the calling test again in a process with another environment. True in that process.
fn is_rerun(prepare: impl FnOnce(&Scratch, &mut Command)) -> bool {
    if env::var_os("LOOPLENS_TEST_RERUN").is_some() {
        return true;
    }
    let scratch = Scratch::new();
    let mut test = Command::new(env::current_exe().unwrap());
    test.args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .env("LOOPLENS_TEST_RERUN", "1");
    prepare(
        &scratch,
        test.env("XDG_CONFIG_HOME", scratch.path("config")),
    );
    assert_says(test.succeeds(), "1 passed");
    false
}

#[test]
fn compilers_on_the_path_are_ordered_and_the_newest_that_works_gets_the_plain_name() {
    if is_rerun(|scratch, test| {
        install_fakes(
            scratch,
            &[
                "icx",
                "clang-9",
                "clang-16",
                "clang-99",
                "clang-format-16",
                "gcc-12",
                "gcc",
                "gcc-ar",
            ],
        );
        scratch.write("bin/gcc-13", "not executable");
        test.env("PATH", scratch.path("bin"))
            .env("LICENCE", "1")
            .env("LOOPLENS_TOKEN", "secret");
    }) {
        let node = Node::discover(None).unwrap();
        let names: Vec<_> = node
            .inventory
            .compilers
            .iter()
            .map(|compiler| &compiler.name)
            .collect();
        assert_eq!(
            names,
            ["gcc", "gcc-12", "clang", "clang-16", "clang-9", "icx"]
        );
        assert_eq!(
            ["gcc", "clang"].map(|name| &node.compiler(name).unwrap().release.text),
            ["fake gcc", "fake clang-16"]
        );
        let note =
            "The compiler clang-99 is left out: it cannot build OpenMP programs: omp.h is missing";
        assert_eq!(node.inventory.notes.last().unwrap(), note);
    }
}

#[test]
fn a_set_up_line_runs_once_and_reaches_the_compiler_and_its_programs_without_tokens() {
    if is_rerun(|scratch, test| {
        install_fakes(scratch, &["vendor-cc"]);
        let setup = "echo loading; echo >> $SITE/loads; PATH=$SITE/bin:$PATH; unset STALE; \
                     export LICENCE=$'a=b\\nc' LOOPLENS_TOKEN=from-a-profile # the end";
        let toml = format!(
            "[compilers.vendor]\npath = 'vendor-cc'\nopenmp = '-mp -x'\nsetup = '''{setup}'''"
        );
        scratch.write("config/looplens/node.toml", toml);
        test.env("SITE", scratch.path("")).env("STALE", "1");
        test.env("LOOPLENS_TOKEN", "secret")
            .env("LOOPLENS_TOKEN_FILE", "secret");
    }) {
        let node = Node::discover(None).unwrap();
        let compiler = node.compiler("vendor").unwrap();
        assert_eq!(node.inventory.compilers.len(), 1);
        assert_eq!(compiler.openmp_flags(), ["-mp", "-x"]);
        assert_eq!(
            compiler.compile().arg("--version").succeeds(),
            "fake vendor-cc\n"
        );

        let mut program = compiler.run(Path::new("/usr/bin/env"));
        assert_eq!(program.get_program(), "/usr/bin/env");
        let set_up = program.succeeds();
        let plain = command("env").succeeds();
        assert!(set_up.contains("LICENCE=a=b\nc\n") && !set_up.contains("STALE="));
        assert!(plain.contains("STALE=1") && !(plain + &set_up).contains("LOOPLENS_TOKEN"));
        assert_eq!(
            fs::read_to_string(env::var("SITE").unwrap() + "/loads").unwrap(),
            "\n"
        );
    }
}

#[test]
fn debians_flang_new_is_clangs_sibling_and_nvidia_has_its_own_fast_flags() {
    let scratch = Scratch::new();
    install_fakes(&scratch, &["clang-16", "flang-new-16", "nvc"]);
    let section = |name: &str| {
        let path = scratch.path("bin").join(name);
        format!("[compilers.{name}]\npath = {path:?}\nsetup = 'export LICENCE=1'\n")
    };
    let node = configured(&(section("clang-16") + &section("nvc"))).unwrap();
    let [clang, nvc] = ["clang-16", "nvc"].map(|name| node.compiler(name).unwrap());
    assert!(clang.fortran.ends_with("flang-new-16"));
    assert_eq!(node.flags("native", nvc).unwrap(), ["-fast", "-O3"]);
    assert!(
        node.flags("native", clang)
            .unwrap()
            .contains(&"-ffast-math".into())
    );
}

#[test]
fn a_program_finds_the_runtime_in_its_compilers_own_folder() {
    let scratch = Scratch::new();
    install_fakes(&scratch, &["cc"]);
    let runtime = scratch
        .write("lib/libgomp.so.1", "")
        .canonicalize()
        .unwrap();
    let setup = "export LICENCE=1 LD_LIBRARY_PATH=/modules";
    let node = configured(&format!(
        "[compilers.cc]\npath = {:?}\nsetup = '{setup}'",
        scratch.path("bin/cc")
    ))
    .unwrap();
    let searched = node
        .compiler("cc")
        .unwrap()
        .run(Path::new("printenv"))
        .arg("LD_LIBRARY_PATH")
        .succeeds();
    assert_eq!(
        searched,
        format!("{}:/modules\n", runtime.parent().unwrap().display())
    );
}

#[test]
fn every_compiler_of_this_machine_builds_a_program_that_runs_in_parallel() {
    let Some(_) = program("gcc") else { return };
    let node = configured("").unwrap();
    let scratch = Scratch::new();
    let source = scratch.write(
        "a.c",
        "#include <stdio.h>\nint main(void) {\n#pragma omp parallel\nputchar('x');\n}\n",
    );
    assert_eq!(node.inventory.compilers[0].name, "gcc");
    for name in node
        .inventory
        .compilers
        .iter()
        .map(|compiler| &compiler.name)
    {
        let compiler = node.compiler(name).unwrap();
        let built = scratch.path(name);
        let mut build = compiler.compile();
        build
            .args(node.flags("native", compiler).unwrap())
            .args(compiler.openmp_flags())
            .arg(&source)
            .arg("-o")
            .arg(&built)
            .succeeds();
        assert_eq!(
            compiler.run(&built).env("OMP_NUM_THREADS", "3").succeeds(),
            "xxx",
            "{name}"
        );
    }
}
