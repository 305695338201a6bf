//! Verdicts on code that is being edited.

#[path = "../../benches/edits/edited_program.rs"]
#[allow(dead_code, reason = "only the benchmark compiles the files")]
mod edited_program;
#[path = "../../benches/edits/score.rs"]
mod score;

use crate::{
    support::{
        Finish, Scratch, cells, each, items, looplens, program, repository,
        runs::{gate, gate_on_files, upload},
        server::Server,
    },
    verdicts::{compare, compare_linked},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::{path::PathBuf, process::Command};

const FAIL_SLOWER: [&str; 2] = ["--fail-slower", "5"];

fn fault(path: &str) -> PathBuf {
    repository("tests/fixtures/faults").join(path)
}

fn compare_files(paths: &[PathBuf]) -> Value {
    looplens()
        .args(["compare", "--format", "json"])
        .args(paths)
        .json()
}

/// The second run's verdict in each row, with the row's title.
fn verdicts(comparison: &Value) -> Vec<String> {
    let verdict = |row: &Value| {
        format!(
            "{} {}",
            row["title"].as_str().unwrap(),
            row["cells"][1]["verdict"].as_str().unwrap()
        )
    };
    items(&comparison["rows"]).iter().map(verdict).collect()
}

fn in_step(name: &str, loops: &[(u32, f64)]) -> Value {
    let asm = |(line, time): &(u32, f64)| {
        json!({"file": "x.c", "line": line, "function": "step",
        "wall_time_s": time})
    };
    let total: f64 = loops.iter().map(|(_, time)| time).sum();
    json!({"name": name, "profiled_time_s": total, "loops": Vec::from_iter(loops.iter().map(asm))})
}

#[test]
fn shifted_lines_change_no_verdict_and_hide_no_regression() {
    let against_base =
        |name: &str| ["base", name].map(|name| fault(&format!("shifted-lines/{name}.csv")));
    for name in ["plus3", "plus12"] {
        assert_eq!(
            verdicts(&compare_files(&against_base(name))),
            ["step.c:23 same", "step.c:20 same", "step.c:26 same"]
        );
        assert_eq!(gate_on_files(&against_base(name), &FAIL_SLOWER).status, 0);
    }
    let slower = gate_on_files(&against_base("plus12-slower"), &FAIL_SLOWER);
    assert!(
        slower.status == 3 && slower.summary.contains("step.c:20 is 1.5× slower"),
        "{}",
        slower.summary
    );
}

#[test]
fn kernels_behind_one_header_line_stay_apart_until_they_are_gathered() {
    for (prefix, expected) in [
        (
            "",
            ["forall.hpp:3 (flux) same", "forall.hpp:3 (smooth) slower"],
        ),
        ("accessor-", ["flux.cpp:31 same", "smooth.cpp:14 slower"]),
    ] {
        let files =
            ["base", "slow"].map(|name| fault(&format!("inlined-header/{prefix}{name}.csv")));
        assert_eq!(verdicts(&compare_files(&files)), expected);
        assert_eq!(gate_on_files(&files, &FAIL_SLOWER).status, 3);
    }
    let runs = ["base", "slow"].map(|name| {
        looplens()
            .arg("inspect")
            .arg(fault(&format!("inlined-header/{name}.csv")))
            .json()["runs"][0]
            .take()
    });
    let gathered = compare_linked(
        &json!(runs),
        0,
        json!([{"action": "gather", "at": {"file": "forall.hpp", "line": 3}}]),
    );
    assert_eq!(
        each(cells(&gathered, "forall.hpp", 3), "wall_time_s"),
        json!([20.0, 21.6])
    );
}

#[test]
fn two_equally_good_alignments_give_no_verdict_until_a_link_decides() {
    let runs = json!([
        in_step("a", &[(20, 9.0), (30, 3.0), (40, 6.0)]),
        in_step("b", &[(55, 3.0), (65, 6.0)])
    ]);
    let comparison = compare(&runs, 0);
    let paired = items(&comparison["rows"])
        .iter()
        .map(|row| &row["cells"][1])
        .filter(|cell| cell["verdict"] != "absent");
    for cell in paired {
        assert_eq!(
            [&cell["verdict"], &cell["reason_kind"], &cell["speedup"]],
            [&json!("unclear"), &json!("ambiguous_pair"), &Value::Null]
        );
    }
    assert_eq!(comparison["runs"][1]["unjudged"]["total_pct"], 100.0);
    let link = json!([{"action": "move", "from": {"file": "x.c", "line": 55}, "to": {"file": "x.c",
        "line": 30}}]);
    assert_eq!(
        verdicts(&compare_linked(&runs, 0, link)),
        ["x.c:20 absent", "x.c:40 same", "x.c:30 same"]
    );
}

#[test]
fn links_win_in_any_order_and_one_that_matches_nothing_says_so() {
    let runs = json!([
        in_step("a", &[(10, 8.0), (40, 2.0)]),
        in_step("b", &[(40, 2.0), (70, 8.0)])
    ]);
    let link = |from: u32, to: u32| {
        json!({"action": "move", "from": {"file": "x.c", "line": from},
        "to": {"file": "x.c", "line": to}})
    };
    assert_eq!(
        verdicts(&compare_linked(&runs, 0, json!([link(70, 10)]))),
        ["x.c:10 same", "x.c:40 same"]
    );
    for links in [
        json!([link(40, 10), link(70, 40)]),
        json!([link(70, 40), link(40, 10)]),
    ] {
        let comparison = compare_linked(&runs, 0, links);
        assert_eq!(
            each(cells(&comparison, "x.c", 10), "wall_time_s"),
            json!([8.0, 2.0])
        );
        assert_eq!(comparison["unused_links"], json!([]));
    }
    let findings = compare_linked(&runs, 0, json!([link(99, 10)]))["findings"].take();
    let told = items(&findings).last().unwrap();
    assert!(
        told["kind"] == "unused_link" && told["text"].as_str().unwrap().contains("x.c:99"),
        "{told}"
    );
}

#[test]
fn the_gate_says_how_much_it_could_not_judge() {
    let runs = [
        in_step("main", &[(10, 9.0)]),
        in_step("patch", &[(10, 9.0), (50, 1.0)]),
    ];
    let comparison = compare(&json!(runs), 0);
    assert_eq!(
        comparison["runs"][1]["unjudged"],
        json!({"new_pct": 10.0, "gone_pct": 0.0, "not_comparable_pct": 0.0, "total_pct": 10.0})
    );
    assert!(
        items(&comparison["findings"])
            .iter()
            .any(|it| it["kind"] == "new_loop" && it["rows"] == json!(["x.c:50"]))
    );
    let passed = gate(runs.clone(), &["--fail-slower", "20"]);
    assert!(
        passed.status == 0
            && passed.summary.contains(
                "patch: 10.0% of the time is in loops that could not be judged (10.0% new)."
            ),
        "{}",
        passed.summary
    );
    assert_eq!(
        ["5", "15"].map(|limit| gate(runs.clone(), &["--fail-unjudged", limit]).status),
        [3, 0]
    );
    assert_eq!(
        gate(runs.into_iter().rev(), &["--fail-unjudged", "5"]).status,
        3
    );
}

#[test]
fn a_nest_that_one_build_unrolled_is_judged_as_a_whole() {
    let asm = |first: u32, last: u32, level: &str, time: f64| {
        json!({"function": "f",
        "level": level, "wall_time_s": time,
        "regions": [{"file": "e.c", "first": first, "last": last}]})
    };
    let kept = json!({"name": "kept", "profiled_time_s": 46, "loops": [asm(6, 16,
        "outermost", 2.0), asm(11, 14, "innermost", 44.0)]});
    for (time, verdict, status) in [(45.0, "same", 0), (70.0, "slower", 3)] {
        let unrolled = json!({"name": "unrolled", "profiled_time_s": time, "loops": [asm(6, 16,
            "single", time)]});
        let comparison = compare(&json!([kept, unrolled]), 0);
        let outer = &cells(&comparison, "e.c", 6)[1];
        assert_eq!(
            (&outer["verdict"], &outer["nest"]),
            (
                &json!(verdict),
                &json!({"baseline_s": 46.0, "time_s": time})
            )
        );
        assert_eq!(
            cells(&comparison, "e.c", 11)[1]["reason_kind"],
            "part_of_nest"
        );
        let result = gate(
            [kept.clone(), unrolled.clone()],
            &["--fail-slower", "5", "--fail-unjudged", "1"],
        );
        assert!(
            result.status == status && !result.summary.contains("Not judged"),
            "{}",
            result.summary
        );
        let findings = compare(&json!([unrolled, kept]), 0)["findings"].take();
        assert!(
            items(&findings)
                .iter()
                .all(|finding| finding["kind"] != "new_loop")
        );
    }
}

#[test]
fn no_two_rows_read_alike() {
    let asm = |file: &str, function: &str| {
        json!({"file": file, "line": 2, "function": function,
        "wall_time_s": 1})
    };
    let loops = [
        asm("/src/fluid/solve.c", "f"),
        asm("/src/solid/solve.c", "g"),
        asm("t.hpp", "k<int>"),
        asm("t.hpp", "k<long>"),
    ];
    let comparison = compare(&json!([{"name": "a", "loops": loops}]), 0);
    assert_eq!(
        each(&comparison["rows"], "title"),
        json!([
            "fluid/solve.c:2",
            "solid/solve.c:2",
            "t.hpp:2 (k<int>)",
            "t.hpp:2 (k<long>)"
        ])
    );
}

#[test]
fn source_is_for_signed_in_readers_and_is_shared_only_when_asked_for() {
    let server = Server::start(&["--public-read"]);
    upload(&server, [(10, "secret[i]"), (70, "secret[i] < 1")].map(|(line, term)| {
        let text = format!("for (int i = 0; i < n; i++) {{\n    total += weight[i] * {term};\n}}");
        let loops = json!([{"file": "x.c", "line": line, "source": {"first": line, "text": text},
            "function": "f", "wall_time_s": 4}]);
        json!({"name": "r", "loops": loops})
    }));
    let page = server.get("/compare/loop?runs=1,2&row=x.c:10");
    assert_eq!(
        page.select("#listings mark"),
        ["total += weight[i] * secret[i] < 1;"]
    );
    let shared = "/api/v1/compare?runs=1,2&format=html";
    assert!(!server.get(shared).text.contains("secret"));
    let with_source = format!("{shared}&source=true");
    for path in [
        "/compare?runs=1,2",
        "/compare/loop?runs=1,2&row=x.c:10",
        "/runs/1",
        "/api/v1/runs/1",
        "/api/v1/compare?runs=1,2",
        &with_source,
    ] {
        assert!(server.get(path).text.contains("secret"), "{path}");
        assert!(
            !server
                .call("", "GET", path, "")
                .expect(200)
                .text
                .contains("secret"),
            "{path}"
        );
    }
    let public = server
        .call("", "GET", "/api/v1/compare?runs=1,2", "")
        .json();
    let cell = &public["rows"][0]["cells"][1];
    assert_eq!(
        [&cell["paired_by"], &cell["edited"]],
        [&json!("source"), &json!(true)]
    );
}

/// The benchmark's edits, with the loops as a profile would list them.
#[test]
fn loops_pair_rightly_through_random_edits() {
    let version = |program: &edited_program::Program| {
        let source = program.source();
        let loops = source.loops.iter().map(|it| {
            json!({
                "file": it.file, "line": it.first, "function": it.function, "wall_time_s": 1,
                "regions": [{"file": it.file, "first": it.first, "last": it.last - 1}],
                "source": {"first": it.first, "text": it.text},
            })
        });
        let mut run: looplens::model::Run =
            serde_json::from_value(json!({"name": "r", "loops": Vec::from_iter(loops)})).unwrap();
        run.fingerprint_loops();
        score::Version { source, run }
    };
    let mut scores = [
        (true, score::Score::default()),
        (false, score::Score::default()),
    ];
    for seed in 100..110 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut program = edited_program::Program::new(&mut random);
        let mut before = version(&program);
        for _ in 0..20 {
            (0..random.random_range(1..=4)).for_each(|_| program.edit(&mut random));
            let after = version(&program);
            scores
                .iter_mut()
                .for_each(|(with_source, score)| score.add(&before, &after, *with_source));
            before = after;
        }
    }
    println!("{scores:?}");
    assert!(
        scores
            .iter()
            .all(|(with_source, score)| score.reaches_its_aim(*with_source)),
        "{scores:?}"
    );
}

/// Builds in the folder, and profiles what was built.
fn profile(scratch: &Scratch, name: &str, compiler: &PathBuf, arguments: &[&str]) -> PathBuf {
    Command::new(compiler)
        .current_dir(scratch.path(""))
        .args(arguments)
        .args(["-g", "-o", name])
        .succeeds();
    let output = scratch.path(&format!("{name}.json"));
    let mut command = looplens();
    command
        .current_dir(scratch.path(""))
        .args(["profile", "--rate", "1000", "--name", name, "-o"]);
    command.arg(&output).arg(format!("./{name}")).succeeds();
    output
}

fn copy_of(scratch: &Scratch, path: &str) -> String {
    let text = std::fs::read_to_string(fault(path)).unwrap();
    scratch.write(looplens::model::base_name(path), &text);
    text
}

#[test]
fn real_profiles_pair_through_moved_lines_a_renamed_file_and_an_edit() {
    let Some(gcc) = program("gcc") else { return };
    let scratch = Scratch::new();
    let text = copy_of(&scratch, "shifted-lines/step.c");
    let base = profile(&scratch, "base", &gcc, &["-O2", "step.c"]);
    scratch.write(
        "advance.c",
        "// A note.\n".repeat(3) + &text.replace("x * 0.997 + 0.125", "x * 0.997 + 0.375"),
    );
    let edited = profile(
        &scratch,
        "edited",
        &gcc,
        &["-O2", "-DFIRST=400000000L", "advance.c"],
    );
    let comparison = compare_files(&[base, edited]);
    let partners = [7, 10, 13].map(|line| &cells(&comparison, "step.c", line)[1]);
    assert_eq!(partners.map(|cell| &cell["loops"][0]["line"]), [10, 13, 16]);
    assert_eq!(partners.map(|cell| &cell["edited"]), [false, false, true]);
    assert_eq!(partners[0]["verdict"], "slower");
}

#[test]
fn real_kernels_behind_a_forall_or_an_iterator_are_two_rows() {
    let slow_cpp = ["-O2", "-DSMOOTH=300000000L", "kernels.cpp"];
    let slow_rust = ["-O", "--cfg=slow", "kernels.rs"];
    for (compiler, [level, slower, file], lines) in
        [("g++", slow_cpp, [7, 11]), ("rustc", slow_rust, [5, 9])]
    {
        let Some(compiler) = program(compiler) else {
            return;
        };
        let scratch = Scratch::new();
        copy_of(&scratch, "inlined-header/forall.hpp");
        let text = copy_of(&scratch, &format!("inlined-header/{file}"));
        // A larger change than the fixture's, so that a busy machine cannot hide it.
        scratch.write(file, text.replace("120_000_000", "300_000_000"));
        let profiles = [
            profile(&scratch, "base", &compiler, &[level, file]),
            profile(&scratch, "slow", &compiler, &[level, slower, file]),
        ];
        let comparison = compare_files(&profiles);
        assert_eq!(cells(&comparison, file, lines[0])[1]["verdict"], "slower");
        assert!(cells(&comparison, file, lines[1])[1]["speedup"].is_number());
        assert_eq!(gate_on_files(&profiles, &FAIL_SLOWER).status, 3);
    }
}

#[test]
fn a_real_nest_is_one_row_whether_or_not_it_was_unrolled() {
    let Some(gcc) = program("gcc") else { return };
    let scratch = Scratch::new();
    copy_of(&scratch, "unrolled-nest/elements.c");
    let comparison = compare_files(
        &["O2", "O3"]
            .map(|level| profile(&scratch, level, &gcc, &[&format!("-{level}"), "elements.c"])),
    );
    let [outer, inner] = [6, 11].map(|line| cells(&comparison, "elements.c", line));
    let nest_s =
        outer[0]["wall_time_s"].as_f64().unwrap() + inner[0]["wall_time_s"].as_f64().unwrap();
    assert!(
        (outer[1]["nest"]["baseline_s"].as_f64().unwrap() - nest_s).abs() < 1e-6,
        "{}",
        outer[1]
    );
    assert_eq!(inner[1]["reason_kind"], "part_of_nest");
}

#[test]
fn a_nest_whose_time_moved_inwards_and_grew_fails_the_gate() {
    let run = |name: &str, outer_s: f64, inner_s: f64| {
        json!({"name": name, "profiled_time_s": outer_s + inner_s + 200.0, "loops": [
            {"file": "s.c", "line": 10, "function": "f", "level": "outermost", "asm_id": "1",
                "wall_time_s": outer_s},
            {"file": "s.c", "line": 11, "function": "f", "level": "innermost", "asm_id": "2",
                "within": "1", "wall_time_s": inner_s},
            {"file": "s.c", "line": 50, "function": "g", "wall_time_s": 200.0}]})
    };
    for (inner_s, status) in [(45.0, 0), (70.0, 3)] {
        let runs = [run("a", 30.0, 20.0), run("b", 5.0, inner_s)];
        assert_eq!(gate(runs, &["--fail-slower", "10"]).status, status);
    }
}

#[test]
fn rows_of_numbered_regions_carry_the_compilers_numbers() {
    let region = |number: u32| {
        json!({"file": "forall.hpp", "line": 3, "function": format!("main._omp_fn.{number}"),
            "wall_time_s": number + 1})
    };
    let comparison = compare(&json!([{"name": "a", "loops": [region(0), region(1)]}]), 0);
    assert_eq!(
        each(&comparison["rows"], "title"),
        json!([
            "forall.hpp:3 (main._omp_fn.1)",
            "forall.hpp:3 (main._omp_fn.0)"
        ])
    );
}

#[test]
fn a_size_column_is_a_label_unless_it_describes_each_loop() {
    let labels = |sizes: [u32; 2]| {
        let [a, b] = sizes;
        let table = format!("size,file,line,wall_time_s\n{a},s.c,2,8\n{b},s.c,9,1\n");
        crate::support::read("t.csv", table)
            .unwrap()
            .runs
            .remove(0)
            .labels
    };
    assert_eq!(labels([100, 100])["size"], "100");
    assert!(labels([100, 50]).is_empty());
}
