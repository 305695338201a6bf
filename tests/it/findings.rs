//! What the rules find, on the demo and on profiles of its shape, and when they keep quiet.

use crate::{
    pairing::real,
    support::{Finish, Scratch, items, looplens},
    verdicts::{compare, demo_runs},
};
use serde_json::{Value, json};

pub fn texts(comparison: &Value, kind: &str) -> Vec<String> {
    items(&comparison["findings"])
        .iter()
        .filter(|finding| finding["kind"] == kind)
        .map(|finding| finding["text"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
pub fn assert_found(comparison: &Value, kind: &str, parts: &[&str]) {
    let found = texts(comparison, kind);
    assert!(
        found
            .iter()
            .any(|text| parts.iter().all(|part| text.contains(part))),
        "no {kind} with {parts:?} among {found:#?}"
    );
}

#[test]
fn the_demo_is_explained() {
    let demo = compare(&demo_runs(), 0);
    assert_found(
        &demo,
        "whole_run",
        &[
            "orig_HBM",
            "19.9 s → 12.5 s",
            "3.96 s in ams.c:3672",
            "0.94 s in csr_matvec.c:310",
        ],
    );
    assert_found(
        &demo,
        "bandwidth_bound",
        &["ams.c:3672 gains 2.5× from HBM with the same binary loops"],
    );
    assert_found(
        &demo,
        "not_bandwidth_bound",
        &["par_csr_matop.c:946", "par_coarsen.c:2361"],
    );
    assert_found(
        &demo,
        "serial_time",
        &[
            ":491",
            ":651",
            ":554",
            "csr_matvec.c:166",
            "under 0.2%",
            "up to 2.89 s of orig_HBM's 12.5 s",
        ],
    );
    assert_found(
        &demo,
        "vectorization",
        &[
            "gcc_2_DDR vectorizes csr_matvec.c:166 and orig_DDR does not",
            "It paid: 1.5× faster (slowest thread 0.81 s → 0.53 s)",
        ],
    );
    // 0.04 s against 0.03 s decides nothing.
    assert!(
        !texts(&demo, "vectorization")
            .concat()
            .contains("ams.c:3388")
    );
    assert_found(&demo, "remainder", &["9% of ams.c:3672"]);
    assert_found(
        &demo,
        "missing_time",
        &["gcc_2_DDR and gcc_1_HBM", "10% and 16%"],
    );
    let runs = demo_runs();
    assert_found(
        &compare(&json!([runs[1], runs[4]]), 0),
        "several_changes",
        &["variant (2 → 1)", "memory (DDR → HBM)"],
    );
    assert!(texts(&compare(&json!([runs[0], runs[3]]), 0), "several_changes").is_empty());
}

#[test]
fn another_profile_of_the_same_shape_gives_the_same_findings() {
    let mut runs = demo_runs();
    for run in runs.as_array_mut().unwrap() {
        run["name"] = json!(
            run["name"]
                .as_str()
                .unwrap()
                .to_uppercase()
                .replace('_', " ")
        );
        let triple =
            |value: &mut Value| *value = json!(value.as_f64().map(|seconds| seconds * 3.0));
        [
            "profiled_time_s",
            "profiled_time_error_s",
            "time_resolution_s",
        ]
        .iter()
        .for_each(|field| triple(&mut run[field]));
        for asm in run["loops"].as_array_mut().unwrap() {
            (asm["file"], asm["line"]) = (
                json!(asm["file"].as_str().map(|file| format!("x{file}pp"))),
                json!(asm["line"].as_u64().map(|line| line + 77)),
            );
            ["wall_time_s", "max_time_s"]
                .iter()
                .for_each(|field| triple(&mut asm[field]));
        }
    }
    let kinds = |comparison: Value| {
        items(&comparison["findings"])
            .iter()
            .map(|finding| finding["kind"].to_string())
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(kinds(compare(&runs, 0)), kinds(compare(&demo_runs(), 0)));
}

#[test]
fn like_runs_yield_no_finding() {
    for run in items(&demo_runs()) {
        let mut twin = run.clone();
        twin["labels"]["commit"] = json!("abc");
        assert_eq!(
            compare(&json!([run, twin]), 0)["findings"],
            json!([]),
            "{}",
            run["name"]
        );
    }
}

#[test]
fn other_conditions_and_other_flags_are_named() {
    let run = |name, time: f64, cpu, flags| {
        json!({
            "name": name,
            "wall_time_s": time,
            "labels": {"cpu": cpu, "flags": flags},
        })
    };
    let base = run("a", 10.0, "Zen", "-O2 -g");
    assert_found(
        &compare(&json!([base, run("b", 10.0, "Xeon", "-O2 -g")]), 0),
        "unlike_conditions",
        &["cpu (Zen → Xeon)"],
    );
    assert_found(
        &compare(&json!([base, run("b", 5.0, "Zen", "-g -O3 -flto")]), 0),
        "flags",
        &["adds -O3 and -flto, and drops -O2"],
    );
}

#[test]
fn a_gap_outside_loops_is_traced_to_its_library() {
    let Some(comparison) = real(&["oneview-2.16-three-compilers"]) else {
        return;
    };
    assert_found(
        &comparison,
        "whole_run",
        &["faster than gcc", "in libm (outside loops"],
    );
}

#[test]
fn the_gate_trips_on_a_clear_slowdown_of_a_run_or_a_hot_loop() {
    let scratch = Scratch::new();
    let gate = |total: f64, hot: f64, cold: f64| {
        let run = |name, total: f64, hot: f64, cold: f64| {
            let asm = |line, time: f64| {
                json!({
                    "file": "a.c",
                    "line": line,
                    "wall_time_s": time,
                    "coverage_pct": time / total * 100.0,
                })
            };
            json!({
                "name": name,
                "profiled_time_s": total,
                "time_resolution_s": 0.01,
                "loops": [asm(1, hot), asm(50, cold)],
            })
        };
        let document = json!({
            "format": "looplens/1",
            "runs": [run("main", 100.0, 10.0, 1.0), run("patch", total, hot, cold)],
        });
        let output = looplens()
            .args(["compare", "--fail-slower", "5"])
            .arg(scratch.write("runs.json", document.to_string()))
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    assert_eq!(
        [
            gate(100.0, 10.0, 1.0).0,
            gate(107.0, 10.7, 1.0).0,
            gate(101.0, 10.0, 2.0).0,
            gate(80.0, 8.0, 1.0).0
        ],
        [0; 4]
    );
    assert_eq!(gate(130.0, 10.0, 1.0).0, 3);
    let (status, summary) = gate(105.0, 15.0, 1.0);
    assert!(
        status == 3
            && summary.starts_with("### Performance gate failed")
            && summary.contains("a.c:1 in patch is at least"),
        "{summary}"
    );
    let alone = scratch.write("one.csv", "file,line,time\na.c,1,2\n");
    assert!(
        looplens()
            .args(["compare", "--fail-slower", "5"])
            .arg(alone)
            .fails(1)
            .contains("nothing to judge")
    );
}

#[test]
fn a_loop_that_may_write_through_indices_is_warned_of_omp_simd() {
    let advice = |strides: Value| {
        let text = "possible alias involving gather/scatter";
        let run = |name, time_s: f64, vec_ratio_pct: f64| {
            json!({"name": name, "wall_time_s": time_s, "loops": [{
                "file": "a.c", "line": 3, "wall_time_s": time_s, "coverage_pct": 100.0,
                "vec_ratio_pct": vec_ratio_pct, "vec_len_use_pct": 25.0,
                "mix": {"loads": 2.0, "stores": 1.0}, "strides": strides,
                "remarks": [{"line": 3, "kind": "not_vectorized", "text": text, "cause": "aliasing"}],
            }]})
        };
        let runs = json!([run("scalar", 2.0, 0.0), run("vector", 1.0, 100.0)]);
        texts(&compared(runs), "aliasing").concat()
    };
    let indexed = advice(json!([{"kind": "indirect", "streams": 1.0}]));
    assert!(
        indexed.contains("`omp simd` gives wrong results"),
        "{indexed}"
    );
    let plain = advice(json!([{"kind": "unit", "streams": 3.0}]));
    assert!(
        plain.contains("restrict") && !plain.contains("wrong"),
        "{plain}"
    );
}

#[test]
fn with_repeats_the_time_outside_loops_adds_up_to_what_is_unlisted() {
    // The loop's median lies below its mean, as after one disturbed repeat.
    let comparison = compared(json!([{
        "name": "app", "profiled_time_s": 1.0,
        "functions": [{"name": "dot", "wall_time_s": 1.0, "coverage_pct": 100.0}],
        "loops": [{
            "file": "a.c", "line": 3, "function": "dot", "coverage_pct": 98.0,
            "samples_s": [0.9, 0.9, 1.2],
        }],
    }]));
    let unlisted_s = &comparison["runs"][0]["unlisted_time_s"];
    assert_eq!(unlisted_s, 0.02);
    assert_eq!(&comparison["outside_loops"][0]["times_s"][0], unlisted_s);
}

#[test]
fn the_terminal_only_counts_loops_that_most_repeats_never_sampled() {
    let asm = |file, samples_s: [f64; 3]| json!({"file": file, "line": 3, "samples_s": samples_s});
    let loops = [asm("hot.c", [1.0; 3]), asm("rtld.c", [0.0, 0.001, 0.0])];
    let scratch = Scratch::new();
    let runs = json!([{"name": "app", "loops": loops}]);
    let table = compare_command(&scratch, runs).succeeds();
    assert!(
        table.contains("hot.c:3") && !table.contains("rtld.c"),
        "{table}"
    );
    assert!(
        table.contains("1 loop that most repeats never sampled"),
        "{table}"
    );
}

fn compare_command(scratch: &Scratch, runs: Value) -> std::process::Command {
    let document = json!({"format": "looplens/1", "runs": runs});
    let mut command = looplens();
    command
        .arg("compare")
        .arg(scratch.write("runs.json", document.to_string()));
    command
}

fn compared(runs: Value) -> Value {
    compare_command(&Scratch::new(), runs)
        .args(["--format", "json"])
        .json()
}
