//! Small programs with one known cause each, built, counted and explained.

use crate::support::{Finish, Scratch, items, looplens, program, repository};
use serde_json::{Value, json};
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
/// A neighbour on the same core can spoil a run or its ceilings.
const TRIES: usize = 3;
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
        let is_named = |_| {
            let found = findings(&[profiled(&scratch, cause, compiler, "")]);
            let top = found.first().unwrap_or(&Value::Null);
            println!("{cause}: {}", top["text"]);
            let named = CAUSES.into_iter().find(|it| top["kind"] == *it);
            assert!(named.is_none_or(|it| it == cause), "{cause}: {top}");
            named.is_some()
        };
        if !(0..TRIES).any(is_named) {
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

/// A loop in three equal copies on two threads, of which one spends 0.3 s in each and the other
/// 0.1 s. It waits for its 64 KB, at a rate near the last cache's.
fn copied_loop(slowest_in_function_s: f64) -> Value {
    let copy = |id: u32| {
        json!({
            "asm_id": id, "file": "tri.c", "line": 6, "function": "triangle", "module": "app",
            "level": "innermost", "threads": 2, "coverage_pct": 22.2,
            "wall_time_s": 0.2, "mean_time_s": 0.2, "max_time_s": 0.3, "running_time_s": 0.3,
            "flops": 6.4e9, "bytes_loaded": 25.6e9, "bytes_stored": 12.8e9,
            "iterations": 1e8, "entries": 4e5, "gflops": 21.3,
            "per_iteration": {"flops": 64, "bytes_loaded": 256, "bytes_stored": 128, "cycles": 6},
            "mix": {"instructions": 23, "loads": 8, "stores": 4, "branches": 1, "lanes": 4},
            "strides": [{"kind": "unit", "bytes": 8, "streams": 2}],
        })
    };
    let level = |name: &str, bytes: Option<u32>, rate: u32| json!({"level": name, "capacity_bytes": bytes, "read": rate, "update": rate});
    json!({
        "name": "app", "labels": {"threads": "2"},
        "wall_time_s": 0.9, "profiled_time_s": 0.9, "sample_period_s": 0.001,
        "loops": [copy(1), copy(2), copy(3)],
        "functions": [
            {"name": "triangle", "module": "app", "coverage_pct": 66.6,
             "max_time_s": slowest_in_function_s},
            {"name": "barrier", "module": "libomp.so.5", "coverage_pct": 33.4},
        ],
        "ceilings": [{"threads": 2, "clock_ghz": 3.2, "peak_gflops": 100, "bandwidths": [
            level("L1", Some(1 << 16), 400),
            level("L2", Some(1 << 20), 330),
            level("L3", Some(1 << 25), 160),
            level("DDR", None, 40),
        ]}],
    })
}

/// The kind and text of each cause that a run is given.
fn causes_of(run: Value) -> Vec<(String, String)> {
    let scratch = Scratch::new();
    let document = json!({"format": "looplens/1", "runs": [run]});
    let found = findings(&[scratch.write("run.json", document.to_string())]);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let found = found
        .iter()
        .map(|it| (text(&it["kind"]), text(&it["text"])));
    Vec::from_iter(found.filter(|(kind, _)| CAUSES.contains(&kind.as_str())))
}

#[test]
fn the_imbalance_of_a_loop_is_added_up_over_its_copies() {
    let found = causes_of(copied_loop(0.9));
    assert_eq!(found[0].0, "imbalance");
    let figures = "spends 0.900 s in it, where an even share of 2 would be 0.600 s";
    assert!(found[0].1.contains(figures), "{found:?}");
}

#[test]
fn copies_that_are_slow_on_different_threads_are_no_imbalance_and_a_guessed_cache_is_no_limit() {
    assert_eq!(causes_of(copied_loop(0.7)), []);
}

#[test]
fn the_copies_of_a_loop_speak_for_it_together() {
    let mut run = copied_loop(0.7);
    for copy in run["loops"].as_array_mut().unwrap() {
        copy["strides"] = json!([{"kind": "strided", "bytes": 8192, "streams": 2}]);
    }
    assert_eq!(causes_of(run)[0].0, "stride");
}

#[test]
fn an_outer_cache_is_the_limit_of_a_loop_that_no_faster_one_can_hold() {
    let mut run = copied_loop(0.7);
    for copy in run["loops"].as_array_mut().unwrap() {
        copy["entries"] = json!(2000);
    }
    let found = causes_of(run);
    assert_eq!(found[0].0, "at_the_limit");
    assert!(found[0].1.contains("80% of the node's L3"), "{found:?}");
}
