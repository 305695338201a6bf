//! Whatever the compiler and flags, a loop is named by the statement and function that hold it.

use crate::{Finish, Scratch, build, fixture, loops_in, program};
use looplens::model::{Loop, base_name};
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

const LEVELS: [&str; 4] = ["-O1", "-O2", "-O3", "-O3 -march=skylake-avx512 -ffast-math"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    location: String,
    function: String,
    has_via: bool,
}

impl Name {
    fn of(asm: &Loop) -> Self {
        Self {
            location: base_name(&asm.location().unwrap()).to_owned(),
            function: asm.function.clone().unwrap(),
            has_via: asm.via.is_some(),
        }
    }
}

/// What the comments of some fixtures say, and the fingerprints of the builds so far.
#[derive(Default)]
struct Expected {
    always: BTreeSet<Name>,
    unless_unrolled: BTreeSet<Name>,
    fingerprints: BTreeMap<String, String>,
    faults: Vec<String>,
}

impl Expected {
    fn of(files: &[&str]) -> Self {
        let mark = Regex::new(r"/\* (loop|small|kernel) in (.+) \*/").unwrap();
        let mut expected = Self::default();
        for file in files {
            let text = fs::read_to_string(fixture(file)).unwrap();
            for (line, number) in text.lines().zip(1..) {
                let Some(found) = mark.captures(line) else {
                    continue;
                };
                let names = found[2].split(" | ").map(|function| Name {
                    location: format!("{file}:{number}"),
                    function: function.to_owned(),
                    has_via: &found[1] == "kernel",
                });
                match &found[1] {
                    "small" => expected.unless_unrolled.extend(names),
                    _ => expected.always.extend(names),
                }
            }
        }
        expected
    }

    fn check(&mut self, library: &Path, build: &str) {
        let mut loops = loops_in(library, |_| true, None);
        // The C runtime's start-up code has no lines.
        loops.retain(|asm| asm.file.is_some());
        let found = &BTreeSet::from_iter(loops.iter().map(Name::of)) - &self.unless_unrolled;
        for name in &found - &self.always {
            self.faults.push(format!("{build}: wrong {name:?}"));
        }
        for name in &self.always - &found {
            self.faults.push(format!("{build}: missing {name:?}"));
        }
        for asm in loops {
            let fingerprint = asm.fingerprint.clone().unwrap();
            let earlier = self.fingerprints.entry(Name::of(&asm).location);
            assert_eq!(*earlier.or_insert(fingerprint.clone()), fingerprint);
        }
        let distinct = BTreeSet::from_iter(self.fingerprints.values());
        assert_eq!(distinct.len(), self.fingerprints.len(), "{build}");
    }
}

fn check_builds(files: &[&str], compiler: &str, flags: &[String]) {
    let scratch = Scratch::new();
    let mut expected = Expected::of(files);
    for flags in flags {
        let line = format!("{compiler} {flags} -g -fPIC -shared");
        let Some(library) = build(&line, &fixture(files[0]), scratch.path("named.so")) else {
            return;
        };
        expected.check(&library, &line);
    }
    assert!(expected.faults.is_empty(), "{}", expected.faults.join("\n"));
}

fn with_and_without_openmp() -> Vec<String> {
    let both = |level: &str| [format!("{level} -fopenmp"), level.to_owned()];
    LEVELS.into_iter().flat_map(both).collect()
}

#[test]
fn gcc_names_loops_and_kernels() {
    let mut flags = with_and_without_openmp();
    flags.extend(["-O2 -fopenmp -flto", "-O2 -fopenmp -gsplit-dwarf"].map(String::from));
    let files = ["named.cpp", "launch.hpp"];
    check_builds(&files, "g++ -Wno-unknown-pragmas", &flags);
}

#[test]
fn clang_names_loops_and_kernels() {
    let mut flags = with_and_without_openmp();
    flags.extend(["-O2 -fopenmp -gdwarf-4", "-O2 -fopenmp -gsplit-dwarf"].map(String::from));
    check_builds(&["named.cpp", "launch.hpp"], "clang++-16", &flags);
}

#[test]
fn gfortran_names_loops_and_array_statements() {
    check_builds(&["named.f90"], "gfortran", &with_and_without_openmp());
    let flags = LEVELS.map(String::from);
    check_builds(&["named.f"], "gfortran -std=legacy -w", &flags);
}

#[test]
fn without_the_source_a_kernel_still_has_its_call_and_function() {
    let scratch = Scratch::new();
    for compiler in ["g++ -Wno-unknown-pragmas", "clang++-16"] {
        let copy = |name| scratch.write(name, fs::read(fixture(name)).unwrap());
        let sources = ["named.cpp", "launch.hpp"].map(copy);
        let line = format!("{compiler} -O2 -g -fPIC -shared");
        let Some(library) = build(&line, &sources[0], scratch.path("named.so")) else {
            return;
        };
        for source in sources {
            fs::remove_file(source).unwrap();
        }
        let loops = loops_in(&library, |name| name.starts_with("kernels("), None);
        let first_kernel = Expected::of(&["named.cpp"])
            .always
            .into_iter()
            .find(|name| name.function == "kernels");
        let names = BTreeSet::from_iter(loops.iter().map(Name::of));
        assert!(names.contains(&first_kernel.unwrap()), "{line}: {names:#?}");
        assert!(loops.iter().all(|asm| asm.fingerprint.is_none()));
    }
}

#[test]
fn rustc_names_loops_and_iterators() {
    let Some(rustc) = program("rustc") else {
        return;
    };
    let scratch = Scratch::new();
    let mut expected = Expected::of(&["named.rs"]);
    for level in ["-Copt-level=2", "-Copt-level=3"] {
        let object = scratch.path("named.o");
        Command::new(&rustc)
            .args([level, "-g", "--crate-type=lib", "--emit=obj", "-o"])
            .args([&object, &fixture("named.rs")])
            .succeeds();
        let Some(library) = build("gcc -shared", &object, scratch.path("named.so")) else {
            return;
        };
        expected.check(&library, level);
    }
    assert!(expected.faults.is_empty(), "{}", expected.faults.join("\n"));
}
