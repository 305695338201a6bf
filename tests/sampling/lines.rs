//! Whatever the compiler and flags, a loop gets the lines on which it is written.

use crate::{Finish, Scratch, build, fixture, loops_in, marked};
use looplens::model::{Loop, base_name};
use std::{collections::BTreeSet, process::Command};

const LEVELS: [&str; 3] = ["-O0", "-O2", "-O3 -march=skylake-avx512 -ffast-math"];

fn c_build_lines() -> impl Iterator<Item = String> {
    let lines_of =
        |compiler| LEVELS.map(|level| format!("{compiler} {level} -g -fopenmp -fPIC -shared"));
    ["gcc", "clang-16"].into_iter().flat_map(lines_of)
}

/// The first and last line of each loop, which must all lie in this file.
fn ranges(loops: &[Loop], file: &str) -> BTreeSet<(u32, u32)> {
    let range = |one: &Loop| {
        assert_eq!(one.file.as_deref().map(base_name), Some(file), "{one:#?}");
        assert_eq!(one.line, Some(one.regions[0].first));
        (one.regions[0].first, one.regions[0].last)
    };
    loops.iter().map(range).collect()
}

/// The first and last line of the loops that carry these marks.
fn written(file: &str, marks: &[&str]) -> BTreeSet<(u32, u32)> {
    marks
        .iter()
        .map(|mark| (marked(file, mark), marked(file, &format!("end of {mark}"))))
        .collect()
}

#[test]
fn gcc_and_clang_agree_on_the_lines_of_c_loops() {
    let scratch = Scratch::new();
    let expected = written(
        "shapes.c",
        &["rows", "entries", "scale", "intrinsics", "checked", "cases"],
    );
    for line in c_build_lines() {
        let Some(library) = build(&line, &fixture("shapes.c"), scratch.path("shapes.so")) else {
            return;
        };
        assert_eq!(
            ranges(&loops_in(&library, |_| true, None), "shapes.c"),
            expected,
            "{line}"
        );
    }
}

#[test]
fn without_the_source_every_inner_loop_still_lies_within_its_lines() {
    let scratch = Scratch::new();
    let expected = written(
        "shapes.c",
        &["entries", "scale", "intrinsics", "checked", "cases"],
    );
    for line in c_build_lines() {
        let source = scratch.write("shapes.c", std::fs::read(fixture("shapes.c")).unwrap());
        let Some(library) = build(&line, &source, scratch.path("shapes.so")) else {
            return;
        };
        std::fs::remove_file(source).unwrap();
        let mut loops = loops_in(&library, |_| true, None);
        loops.retain(|one| !one.level.unwrap().has_nested_loops());
        let found = ranges(&loops, "shapes.c");
        // gcc gives the head of an OpenMP loop no instruction, and a closing brace has none.
        let fits = |(a, b): &(u32, u32), (first, last): &(u32, u32)| {
            a.abs_diff(*first) <= 1 && (last - 1..=*last).contains(b)
        };
        assert!(
            found
                .iter()
                .all(|one| expected.iter().any(|other| fits(one, other))),
            "{line}: {found:?}"
        );
        assert!(found.len() >= expected.len(), "{line}: {found:?}");
    }
}

#[test]
fn the_standard_librarys_loops_are_credited_to_their_call() {
    let scratch = Scratch::new();
    let call = marked("library.cpp", "accumulate");
    for line in ["g++ -O2", "g++ -O3", "clang++-16 -O2"] {
        let line = format!("{line} -g -fPIC -shared");
        let Some(library) = build(&line, &fixture("library.cpp"), scratch.path("library.so"))
        else {
            return;
        };
        let of = |function| {
            ranges(
                &loops_in(&library, |name| name.starts_with(function), None),
                "library.cpp",
            )
        };
        assert_eq!(
            of("solver::total(std::vector<double"),
            [(call, call)].into(),
            "{line}"
        );
        assert_eq!(
            of("solver::halve("),
            written("library.cpp", &["halve"]),
            "{line}"
        );
    }
}

#[test]
fn fortran_loops_have_their_lines_and_module() {
    let scratch = Scratch::new();
    for level in LEVELS {
        let line = format!("gfortran {level} -g -fPIC -shared");
        let Some(library) = build(&line, &fixture("grid.f90"), scratch.path("grid.so")) else {
            return;
        };
        let found = ranges(
            &loops_in(&library, |name| name == "grid::smooth", None),
            "grid.f90",
        );
        assert_eq!(found, written("grid.f90", &["columns", "points"]), "{line}");
    }
}

#[test]
fn debug_information_is_found_compressed_split_or_in_a_file_of_its_own() {
    let scratch = Scratch::new();
    for flags in ["-gz", "-gsplit-dwarf", "-gdwarf-4"] {
        let line = format!("gcc -O2 -g {flags} -fopenmp -fPIC -shared -Wl,--build-id");
        let Some(library) = build(&line, &fixture("shapes.c"), scratch.path("shapes.so")) else {
            return;
        };
        let lines = || {
            ranges(
                &loops_in(&library, |name| name == "intrinsics", None),
                "shapes.c",
            )
        };
        assert_eq!(lines(), written("shapes.c", &["intrinsics"]), "{line}");
        let debug_file = scratch.path("shapes.debug");
        Command::new("objcopy")
            .arg("--only-keep-debug")
            .args([&library, &debug_file])
            .succeeds();
        Command::new("objcopy")
            .args(["--strip-all", "--add-gnu-debuglink"])
            .args([&debug_file, &library])
            .succeeds();
        assert_eq!(
            lines(),
            written("shapes.c", &["intrinsics"]),
            "{line}, stripped"
        );
    }
}
