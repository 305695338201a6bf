//! Small programs with one known cause each, built, counted and explained.

use crate::support::{Finish, Scratch, items, looplens, program, repository};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// The kinds of finding that name a cause. Each has a program of its name.
const CAUSES: [&str; 12] = [
    "aliasing",
    "reduction_order",
    "stride",
    "gather",
    "short_trips",
    "divides",
    "dependency_chain",
    "memory_bandwidth",
    "imbalance",
    "at_the_limit",
    "library_call",
    "page_faults",
];
const GCC_REMARKS: &str = "-fopt-info-vec-optimized-missed";
const CLANG_REMARKS: &str =
    "-Rpass=loop-vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize";

/// Builds one of the programs with its remarks, and gives its counted profile.
pub fn profiled(scratch: &Scratch, cause: &str, compiler: &Path, flags: &str) -> PathBuf {
    let is_clang = compiler.to_string_lossy().contains("clang");
    let name = if is_clang { "clang" } else { "gcc" };
    let extension = if cause == "stride" { "f90" } else { "c" };
    let [binary, log, profile] =
        ["", ".log", ".json"].map(|ending| scratch.path(&format!("{cause}-{name}{ending}")));
    let built = Command::new(compiler)
        .args("-g -O3 -march=native -fopenmp -Wall -Wextra -Werror".split(' '))
        .args(flags.split_whitespace())
        .args(if is_clang { CLANG_REMARKS } else { GCC_REMARKS }.split(' '))
        .arg(repository(&format!(
            "tests/fixtures/causes/{cause}.{extension}"
        )))
        .args(["-lm", "-o"])
        .arg(&binary)
        .output()
        .unwrap();
    assert!(built.status.success(), "{built:?}");
    std::fs::write(&log, built.stderr).unwrap();
    looplens()
        .args([
            "profile",
            "--count",
            "--rate",
            "1000",
            "--name",
            name,
            "--remarks",
        ])
        .args([
            &log,
            Path::new("--output"),
            &profile,
            Path::new("--"),
            &binary,
        ])
        .succeeds();
    profile
}

fn findings(profiles: &[PathBuf]) -> Vec<Value> {
    let mut command = looplens();
    let comparison = command
        .args(["compare", "--format", "json"])
        .args(profiles)
        .json();
    let mut findings = items(&comparison["findings"]).clone();
    // The other tests keep the machine busy.
    findings.retain(|finding| finding["kind"] != "waiting");
    findings
}

/// A rule may keep quiet on a machine that is busy, but must never name another cause.
fn explain_all(c_compiler: &str) {
    let (Some(c), Some(fortran)) = (program(c_compiler), program("gfortran")) else {
        return;
    };
    let scratch = Scratch::new();
    let mut unnamed = Vec::new();
    for cause in CAUSES {
        let compiler = if cause == "stride" { &fortran } else { &c };
        let found = findings(&[profiled(&scratch, cause, compiler, "")]);
        let top = found.first().unwrap_or(&Value::Null);
        println!("{cause}: {}", top["text"]);
        if top["kind"] != cause {
            assert!(
                !CAUSES.iter().any(|other| top["kind"] == *other),
                "{cause}: {top}"
            );
            unnamed.push(cause);
        }
    }
    assert!(unnamed.len() <= 1, "not named: {unnamed:?}");
}

#[test]
fn the_top_finding_names_the_cause_in_gccs_code() {
    explain_all("gcc");
}

#[test]
fn the_top_finding_names_the_cause_in_clangs_code() {
    explain_all("clang-16");
}

#[test]
fn complex_arithmetic_is_named_by_its_helper() {
    let Some(gcc) = program("gcc") else { return };
    let scratch = Scratch::new();
    let found = findings(&[profiled(&scratch, "complex", &gcc, "")]);
    let text = found[0]["text"].as_str().unwrap();
    assert!(
        text.contains("__muldc3") && text.contains("-fcx-fortran-rules"),
        "{text}"
    );
}

#[test]
fn a_difference_between_compilers_gets_its_reason() {
    let (Some(gcc), Some(clang)) = (program("gcc"), program("clang-16")) else {
        return;
    };
    let scratch = Scratch::new();
    let found = findings(&[
        profiled(&scratch, "reduction_order", &gcc, "-ffast-math"),
        profiled(&scratch, "reduction_order", &clang, ""),
    ]);
    let about_the_loop = Vec::from_iter(found.iter().filter(|it| it["kind"] == "reduction_order"));
    let [finding] = about_the_loop[..] else {
        panic!("{found:#?}");
    };
    let text = finding["text"].as_str().unwrap();
    for part in [
        "In clang, reduction_order.c:5",
        "may not reorder the sum",
        "in gcc it is",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert!(
        found.iter().all(|it| it["kind"] != "vectorization"),
        "{found:#?}"
    );
}
