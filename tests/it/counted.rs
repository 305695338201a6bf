//! What follows from counts, on made-up runs whose right answers are plain.

use crate::{
    findings::{assert_found, texts},
    support::{
        Finish, Scratch, cells, each, items, looplens,
        runs::{document, upload},
        server::Server,
    },
    verdicts::compare,
};
use serde_json::{Value, json};

const SOURCE: &str = "for (i = 0; i < n; i++)\n    a[i] = b[i] + s * c[i]; // <b>";

/// A triad through memory in vectors of four, which takes all of its run.
pub fn triad(name: &str, time_s: f64, elements: f64) -> Value {
    json!({
        "name": name,
        "labels": {"cpu": "Chip", "threads": "1"},
        "command": ["./triad", "two words"],
        "wall_time_s": time_s, "profiled_time_s": time_s,
        "time_resolution_s": 0, "sample_period_s": 0.001,
        "usage": {
            "user_time_s": time_s, "system_time_s": 0, "waiting_time_s": 0, "system_cpu_s": 0,
            "page_faults": 10, "peak_memory_bytes": 3_000_000_000_u64,
        },
        "ceilings": [{"threads": 1, "clock_ghz": 3, "peak_gflops": 50, "bandwidths": [
            {"level": "L1", "capacity_bytes": 32768, "read": 200},
            {"level": "L2", "capacity_bytes": 1_000_000, "read": 60},
            {"level": "DDR", "read": 13, "triad": 12},
        ]}],
        "loops": [{
            "asm_id": "0x10", "file": "t.c", "line": 7, "function": "triad", "level": "single",
            "wall_time_s": time_s, "max_time_s": time_s, "mean_time_s": time_s, "threads": 1,
            "coverage_pct": 100, "gflops": 2e-9 * elements / time_s,
            "flops": 2.0 * elements, "bytes_loaded": 16.0 * elements, "bytes_stored": 8.0 * elements,
            "iterations": elements / 4.0, "entries": 10,
            "per_iteration": {"flops": 8, "bytes_loaded": 64, "bytes_stored": 32, "cycles": 1.5},
            "mix": {"instructions": 6, "loads": 2, "stores": 1, "fused_multiply_adds": 1,
                "branches": 1, "calls": 0, "lanes": 4, "precision_bits": 64},
            "strides": [{"kind": "unit", "bytes": 8, "streams": 3}],
            "source": {"first": 7, "text": SOURCE},
            "lines": [{"line": 7, "wall_time_s": 0.1 * time_s}, {"line": 8, "wall_time_s": 0.9 * time_s}],
            "remarks": [{"line": 7, "kind": "vectorized", "text": "vectorized <using> 32 bytes"}],
            "assembly": "0x10:  vmovupd (%rsi),%ymm0\n0x14:  jne 0x10", "assembly_lines": [8, 7],
        }],
    })
}

fn with(mut run: Value, changes: Value) -> Value {
    for (field, value) in changes.as_object().unwrap() {
        run["loops"][0][field] = value.clone();
    }
    run
}

fn cell(runs: Value, run: usize) -> Value {
    cells(&compare(&runs, 0), "t.c", 7)[run].clone()
}

#[test]
fn rates_and_the_ceiling_follow_from_the_counts() {
    let cell = cell(json!([triad("a", 2.0, 0.92e9)]), 0);
    let figures = ["gflops", "gb_per_s", "iterations_per_entry", "flops"].map(|it| &cell[it]);
    assert_eq!(json!(figures), json!([0.92, 11.04, 2.3e7, 1.84e9]));
    assert!((cell["flops_per_byte"].as_f64().unwrap() - 1.0 / 12.0).abs() < 1e-9);
    assert_eq!(
        cell["roof"],
        json!({"ceiling": "DDR", "height": 12.0, "threads": 1, "reached_pct": 92.0,
            "saving_s": 0.16, "is_assumed": false})
    );
    assert_found(
        &compare(&json!([triad("a", 2.0, 0.92e9)]), 0),
        "memory_bandwidth",
        &["t.c:7 moves 92% of the node's DDR bandwidth", "HBM"],
    );
}

#[test]
fn memory_is_not_blamed_for_a_loop_whose_data_may_lie_in_a_cache() {
    // The same rate, but of a busy loop that walks through a few kilobytes at a time.
    let changes = json!({"entries": 1e6, "per_iteration": {"flops": 8, "bytes_loaded": 64,
        "bytes_stored": 32, "cycles": 25}});
    let mut run = with(triad("a", 2.0, 0.92e9), changes);
    let comparison = compare(&json!([run]), 0);
    assert_eq!(cells(&comparison, "t.c", 7)[0]["roof"]["is_assumed"], true);
    assert_eq!(comparison["findings"], json!([]));
    run["usage"]["peak_memory_bytes"] = json!(900_000);
    assert_eq!(cell(json!([run]), 0)["roof"]["ceiling"], "L2");
}

#[test]
fn a_smaller_problem_is_no_speedup() {
    let half = compare(&json!([triad("a", 2.0, 1e9), triad("b", 1.0, 0.5e9)]), 0);
    let cell = &cells(&half, "t.c", 7)[1];
    assert_eq!(
        [&cell["verdict"], &cell["reason_kind"]],
        ["not_comparable", "other_work"]
    );
    assert_eq!(half["findings"][0]["kind"], "other_work");
    assert_found(
        &half,
        "other_work",
        &["t.c:7 (1.00 G flops against 2.00 G)"],
    );

    let less = compare(&json!([triad("a", 2.0, 1e9), triad("b", 1.5, 0.75e9)]), 0);
    assert_eq!(cells(&less, "t.c", 7)[1]["verdict"], "faster");
    assert_found(&less, "other_flops", &["1.50 G flops against 2.00 G"]);
}

#[test]
fn fewer_flops_on_the_same_data_are_a_gain_and_a_finding() {
    let hoisted = with(triad("b", 1.0, 1e9), json!({"flops": 1e9, "gflops": 1}));
    let comparison = compare(&json!([triad("a", 2.0, 1e9), hoisted]), 0);
    assert_eq!(cells(&comparison, "t.c", 7)[1]["verdict"], "faster");
    assert_eq!(texts(&comparison, "other_flops").len(), 1);
}

#[test]
fn a_loop_without_flops_is_held_to_its_iterations() {
    let copy = |name, time_s, elements| {
        with(
            triad(name, time_s, elements),
            json!({"flops": 0, "gflops": 0}),
        )
    };
    let shorter = cell(json!([copy("a", 2.0, 1e9), copy("b", 1.0, 0.5e9)]), 1);
    assert_eq!(shorter["verdict"], "not_comparable");
    let wider = with(copy("b", 1.0, 1e9), json!({"iterations": 1e9 / 8.0}));
    assert_eq!(
        cell(json!([copy("a", 2.0, 1e9), wider]), 1)["verdict"],
        "faster"
    );
}

#[test]
fn twice_the_bytes_for_the_same_flops_is_the_one_finding_on_its_loop() {
    let single = with(
        triad("single", 1.0, 1e9),
        json!({"bytes_loaded": 8e9, "bytes_stored": 4e9}),
    );
    let comparison = compare(&json!([single, triad("double", 2.0, 1e9)]), 0);
    assert_eq!(
        each(&comparison["findings"], "kind"),
        json!(["whole_run", "more_bytes"])
    );
    assert_found(&comparison, "whole_run", &["t.c:7 (more bytes)"]);
    assert_found(
        &comparison,
        "more_bytes",
        &["same flops with 2.0× the bytes"],
    );
}

#[test]
fn several_builds_are_ranked_and_ties_are_not_broken() {
    let mut stopped = triad("stopped", 0.1, 1e9);
    stopped["ending"] = json!({"signal": 9});
    let mut runs = Vec::from(
        [("a", 4.0), ("b", 2.02), ("c", 2.0)].map(|(name, time_s)| triad(name, time_s, 1e9)),
    );
    runs.push(stopped);
    let comparison = compare(&json!(runs), 0);
    assert_eq!(each(&comparison["runs"], "rank"), json!([3, 1, 1, null]));
    let order = "1. c (2.00 s) and b (2.02 s), not told apart; 3. a (4.00 s). stopped cannot";
    assert_found(&comparison, "ranking", &[order]);
    let after_ranking = items(&comparison["findings"])
        .iter()
        .skip_while(|it| it["kind"] != "ranking");
    let stakes = Vec::from_iter(
        after_ranking
            .skip(1)
            .filter_map(|it| it["seconds"].as_f64()),
    );
    assert!(
        stakes.len() > 1 && stakes.is_sorted_by(|a, b| a >= b),
        "{stakes:?}"
    );
}

#[test]
fn time_outside_loops_is_named() {
    let mut run = triad("slow", 2.0, 1e9);
    run["wall_time_s"] = json!(4);
    run["profiled_time_s"] = json!(3);
    run["usage"] = json!({"user_time_s": 3, "system_time_s": 1, "waiting_time_s": 0,
        "system_cpu_s": 1, "page_faults": 500_000});
    run["loops"][0]["page_faults"] = json!(480_000);
    run["loops"][0]["coverage_pct"] = json!(66.7);
    run["library_calls"] = json!([{"function": "pow", "module": "libm.so.6", "caller": "triad",
        "file": "/src/t.c", "line": 8, "within": "0x10", "wall_time_s": 1}]);
    let comparison = compare(&json!([triad("base", 2.0, 1e9), run]), 0);
    assert_found(&comparison, "whole_run", &["1.00 s in the kernel"]);
    assert_found(
        &comparison,
        "page_faults",
        &["(25%)", "500 k page faults, most of them at t.c:7"],
    );
    assert_found(
        &comparison,
        "library_call",
        &["t.c:8 spends 1.00 s in pow of libm.so.6"],
    );
}

#[test]
fn a_loops_page_ties_time_remarks_and_assembly_to_its_lines() {
    let server = Server::start(&[]);
    upload(&server, [triad("a", 2.0, 1e9), triad("b", 3.0, 1e9)]);
    let page = server.get("/compare/loop?runs=1,2&row=t.c:7").expect(200);
    assert_eq!(
        page.attribute(".spent", "data-time"),
        ["0.200 s", "1.80 s", "0.300 s", "2.70 s"]
    );
    assert_eq!(
        page.select(".remark.good"),
        ["✓ vectorized <using> 32 bytes"; 2]
    );
    let lines = page.attribute(".listing:first-of-type [data-line]", "data-line");
    assert_eq!(lines, ["7", "8", "8", "7"]);
    let figures = page.select("[aria-label='Work and code'] td");
    for figure in ["2.00 G", "≈ 24.0", "≈ 36.0", "3 unit"] {
        assert!(
            figures.iter().any(|it| it == figure),
            "{figure} in {figures:?}"
        );
    }
}

#[test]
fn counted_loops_stand_under_their_own_ceilings_or_the_nodes_calibration() {
    let server = Server::start(&[]);
    let mut bare = triad("bare", 2.0, 1e9);
    bare["ceilings"] = Value::Null;
    upload(&server, [triad("own", 4.0, 1e9), bare]);
    let table = |runs: &str| {
        server
            .get(&format!("/roofline{runs}"))
            .expect(200)
            .select("tbody td")
    };
    assert_eq!(
        table("?runs=1")[4..],
        [
            "50% of the DDR bandwidth (6.00 GB/s of 12.0 GB/s)",
            "2.00 s"
        ]
    );
    assert_eq!(table("?runs=2")[4], "No ceiling is known for it.");
    let sweep = json!({"name": "read", "unit": "GB/s", "points": [{"x": 1, "value": 16}],
        "labels": {"metric": "Bandwidth by threads", "test": "read", "device": "Chip", "memory": "DDR"}});
    let calibration = json!({"format": "looplens/1", "series": [sweep]});
    server
        .upload("project=p", calibration.to_string())
        .expect(201);
    assert!(table("?runs=2")[4].starts_with("75% of the DDR bandwidth"));
    assert_eq!(table("").len(), 12);
}

#[test]
fn the_shared_file_carries_the_run_line_and_the_note_as_text() {
    let scratch = Scratch::new();
    let runs = [triad("a", 2.0, 1e9), triad("b", 3.0, 1e9)];
    let file = scratch.write("runs.json", document(runs.clone()));
    let note = "Why <script>is</script> b slower?";
    let shared = looplens()
        .args(["compare", "--format", "html", "--note", note])
        .arg(&file)
        .succeeds();
    assert!(shared.contains("b slower?") && !shared.contains("<script>"));
    assert!(
        looplens()
            .args(["compare", "--note", note])
            .arg(&file)
            .fails(1)
            .contains("html")
    );

    let server = Server::start(&[]);
    upload(&server, runs);
    let shared = server.get("/api/v1/compare?runs=1,2&format=html&note=%3Ci%3Ehello");
    assert_eq!(shared.select(".note"), ["<i>hello"]);
    assert_eq!(shared.select(".run-line"), ["a and b: ./triad 'two words'"]);
}

#[test]
fn impossible_counts_and_ceilings_are_refused_by_name() {
    let scratch = Scratch::new();
    let refusal = |run: Value| {
        looplens()
            .arg("inspect")
            .arg(scratch.write("run.json", document([run])))
            .fails(1)
    };
    assert!(refusal(with(triad("a", 1.0, 1e9), json!({"flops": -1}))).contains("(flops) is -1"));
    let mut run = triad("a", 1.0, 1e9);
    run["ceilings"][0]["bandwidths"][0]["read"] = json!(0);
    assert!(refusal(run).contains("a ceiling is 0"));
}

#[test]
fn a_loop_that_hands_its_work_to_a_callee_is_not_called_faster() {
    let mut calling = triad("calling", 1.0, 1e9);
    calling["profiled_time_s"] = json!(3);
    calling["loops"][0]["coverage_pct"] = json!(33.3);
    let verdict =
        |run: &Value| cell(json!([triad("inlined", 2.0, 1e9), run]), 1)["verdict"].clone();
    assert_eq!(verdict(&calling), "faster");
    calling["loops"][0]["mix"]["calls"] = json!(1);
    assert_eq!(verdict(&calling), "unclear");
}
