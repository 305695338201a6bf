//! Benchmark results held against each other: on the command line, in the API and on the pages.

use crate::support::{
    Finish, Scratch, browser::Browser, each, items, looplens, runs::normal, server::Server,
};
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::process::Command;

/// Google Benchmark's JSON for 40 cases with six repeats and 1% noise.
fn google(seed: u64, slowdown_of_case_7: f64) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let entry = |at: u32| {
        let case = at / 6;
        let level = 100.0 * f64::from(case + 1) * if case == 7 { slowdown_of_case_7 } else { 1.0 };
        let time = level * (1.0 + 0.01 * normal(&mut random));
        json!({"name": format!("BM_{case}/8"), "real_time": time, "cpu_time": time, "time_unit": "ns"})
    };
    format!(
        "{:#}",
        json!({"context": {}, "benchmarks": Vec::from_iter((0..240).map(entry))})
    )
}

/// Sizes from 100 on, in steps of 100.
fn sweep(heading: &str, values: impl IntoIterator<Item = f64>) -> String {
    let rows = (1..)
        .zip(values)
        .map(|(at, value): (u32, _)| format!("{},{value}\n", 100 * at));
    format!("size,{heading}\n{}", String::from_iter(rows))
}

fn compare(old: &str, new: &str, options: &str) -> (Command, Scratch) {
    let scratch = Scratch::new();
    scratch.write("old", old);
    scratch.write("new", new);
    let mut command = looplens();
    command
        .current_dir(scratch.path(""))
        .args(["compare", "old", "new"])
        .args(options.split_whitespace());
    (command, scratch)
}

fn as_json(old: &str, new: &str) -> Value {
    compare(old, new, "--format json").0.json()
}

/// Its status and its summary.
fn gate(old: &str, new: &str, options: &str) -> (i32, String) {
    let output = compare(
        old,
        new,
        &format!("--fail-slower 5 --format json {options}"),
    )
    .0
    .output()
    .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn verdicts(comparison: &Value) -> Value {
    each(&comparison["pairs"][0]["points"], "verdict")
}

#[test]
fn one_slower_case_of_forty_trips_the_gate_and_equal_files_never_do() {
    for seed in 0..10 {
        let (status, summary) = gate(&google(seed, 1.0), &google(seed + 100, 1.0), "");
        assert_eq!(status, 0, "{summary}");
        let (status, summary) = gate(&google(seed, 1.0), &google(seed + 100, 1.3), "");
        assert_eq!(status, 3);
        assert_eq!(
            [
                summary.matches("BM_").count(),
                summary.matches("BM_7/8").count()
            ],
            [2, 2],
            "{summary}"
        );
    }
    let compared = as_json(&google(1, 1.0), &google(2, 1.3));
    assert_eq!(compared["pairs"][0]["points"][7]["repeats"], json!([6, 6]));
    let finding = compared["findings"][0].as_str().unwrap();
    assert!(
        finding.starts_with("Real time: new is on the whole the same as old")
            && finding.contains("Slower: BM_7/8 (1."),
        "{finding}"
    );
}

#[test]
fn the_unit_says_which_way_is_better_and_units_are_converted() {
    let doubled =
        |old, new, factor: f64| as_json(&sweep(old, [10.5; 4]), &sweep(new, [21.0 * factor; 4]));
    assert_eq!(
        doubled("time (ms)", "time (us)", 1000.0)["pairs"][0]["overall"]["speedup"],
        0.5
    );
    assert_eq!(
        doubled("rate (GB/s)", "rate (GB/s)", 1.0)["pairs"][0]["overall"]["speedup"],
        2.0
    );
    let unknown = doubled("score", "score", 1.0);
    assert_eq!(unknown["pairs"], json!([]));
    assert!(
        unknown["unjudged"]
            .to_string()
            .contains("does not say whether more is better")
    );
    assert_eq!(
        gate(&sweep("score", [1.5; 4]), &sweep("score", [1.5; 4]), "").0,
        1
    );
}

#[test]
fn a_sweep_tells_its_mean_the_sizes_that_changed_and_where_two_cross() {
    let compared = as_json(
        &sweep("GFLOPS", [100.5; 6]),
        &sweep("GFLOPS", [50.25, 50.25, 100.5, 201.0, 201.0, 201.0]),
    );
    assert_eq!(
        verdicts(&compared),
        json!(["slower", "slower", "same", "faster", "faster", "faster"])
    );
    assert_eq!(compared["pairs"][0]["overall"]["speedup"], 1.12246);
    let finding = compared["findings"][0].as_str().unwrap();
    for part in [
        "1.12× faster than old",
        "Slower at size 100 to 200 (up to 2.0×)",
        "cross between 200 and 400",
    ] {
        assert!(finding.contains(part), "{finding}");
    }
}

#[test]
fn single_values_need_their_neighbours_and_their_scatter_widens_the_band() {
    let flat = sweep("GFLOPS", [100.5; 5]);
    let spike = sweep("GFLOPS", [100.5, 100.5, 50.5, 100.5, 100.5]);
    assert_eq!(
        as_json(&flat, &spike)["pairs"][0]["points"][2]["reason_kind"],
        "lone_change"
    );
    let (status, summary) = gate(&flat, &spike, "");
    assert!(
        status == 0 && summary.contains("size 300: One measurement"),
        "{summary}"
    );
    assert_eq!(
        gate(
            &flat,
            &sweep("GFLOPS", [100.5, 100.5, 70.5, 70.5, 100.5]),
            ""
        )
        .0,
        3
    );
    let mut random = StdRng::seed_from_u64(5);
    let mut noisy = |level: f64| {
        sweep(
            "GFLOPS",
            (0..60).map(|_| level * (1.0 + 0.06 * normal(&mut random))),
        )
    };
    for _ in 0..10 {
        assert_eq!(gate(&noisy(100.0), &noisy(100.0), "").0, 0);
        assert_eq!(gate(&noisy(100.0), &noisy(75.0), "").0, 3);
    }
}

#[test]
fn series_pair_by_their_settings_and_the_rest_is_named() {
    let table = |rows: &[(u32, f64)]| {
        let lines = rows.iter().flat_map(|(threads, rate)| {
            [100, 200].map(|size| format!("{size},{threads},{rate}\n"))
        });
        format!("size,threads,GFLOPS\n{}", String::from_iter(lines))
    };
    let (old, new) = (
        table(&[(1, 10.5), (8, 80.5), (4, 40.5)]),
        table(&[(8, 80.5), (1, 10.5), (2, 20.5)]),
    );
    let compared = as_json(&old, &new);
    assert_eq!(
        Vec::from_iter(
            items(&compared["pairs"])
                .iter()
                .map(|it| &it["overall"]["speedup"])
        ),
        [1.0, 1.0]
    );
    assert!(
        items(&compared["unjudged"]).len() == 2
            && compared["unjudged"].to_string().contains("threads=4")
    );
    assert_eq!(
        [
            gate(&old, &new, "").0,
            gate(&old, &new, "--fail-unjudged 10").0
        ],
        [0, 3]
    );
    assert_eq!(
        as_json(&table(&[(1, 10.5)]), &table(&[(8, 80.5)]))["pairs"],
        json!([])
    );
}

#[test]
fn a_suspect_figure_is_no_gain_and_fails_the_gate() {
    let stream = |rate: u32, verdict: &str| {
        let rows = ["Copy", "Scale", "Add", "Triad"]
            .map(|kernel| format!("{kernel}: {rate}.0 0.1 0.1 0.1\n"));
        format!(
            "Function Best Rate MB/s Avg time Min time Max time\n{}{verdict}\n",
            rows.concat()
        )
    };
    let (sound, broken) = (
        stream(100, "Solution Validates"),
        stream(900, "Failed Validation on array a[]"),
    );
    assert_eq!(
        verdicts(&as_json(&sound, &broken)),
        json!(vec!["not_comparable"; 4])
    );
    assert_eq!(
        verdicts(&as_json(&broken, &sound)),
        json!(vec!["not_comparable"; 4])
    );
    let (status, summary) = gate(&sound, &broken, "");
    assert!(
        status == 3 && summary.contains("failed its own validation"),
        "{summary}"
    );
}

#[test]
fn every_format_keeps_a_cases_name_as_text() {
    let file = |time| format!("case,time (ms)\n=1+1,{time}\n<b>|x,{time}\n");
    let printed = |format| {
        compare(&file(1.5), &file(3.0), &format!("--format {format}"))
            .0
            .output()
            .unwrap()
            .stdout
    };
    for (format, part) in [
        ("table", "new is 2.0× slower than old"),
        ("md", r"| &lt;b&gt;\|x | 1.50 | 3.00 |"),
        ("csv", "new,time,ms,'=1+1,1.5,3,0.5,"),
        ("html", "&#60;b&#62;|x"),
        ("parquet", "speedup_low"),
    ] {
        let text = String::from_utf8_lossy(&printed(format)).into_owned();
        assert!(text.contains(part), "{format}: {text}");
    }
}

#[test]
fn the_server_gives_the_commands_verdicts_and_a_history_with_its_change() {
    let server = Server::start(&[]);
    let files = [1.0, 1.0, 1.3, 1.3]
        .into_iter()
        .zip(0..)
        .map(|(slowdown, seed)| google(seed, slowdown));
    let files = Vec::from_iter(files);
    for (at, file) in files.iter().enumerate() {
        server
            .upload(&format!("name=b{at}.json&label=commit=c{at}"), file)
            .expect(201);
    }
    server
        .upload(
            "name=other.json&label=commit=c4&label=threads=8&project=elsewhere",
            google(9, 3.0),
        )
        .expect(201);
    let answer = server.json("/compare/series?imports=2,3");
    assert_eq!(
        answer["pairs"][0]["points"],
        as_json(&files[1], &files[2])["pairs"][0]["points"]
    );
    assert_eq!(answer["pairs"][0]["differences"], json!(["commit c1 → c2"]));
    server.get("/api/v1/compare/series?imports=2").expect(400);
    server.get("/api/v1/compare/series?series=1").expect(400);
    server
        .get("/api/v1/compare/series?imports=2,99")
        .expect(404);
    let changes = server
        .get("/series/1/history")
        .expect(200)
        .select("#changes li");
    assert!(
        changes.len() == 1 && changes[0].contains("c2 (import 3)") && changes[0].contains("BM_7/8"),
        "{changes:?}"
    );

    let Some(browser) = Browser::start() else {
        return;
    };
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/series/1", server.url));
    browser.click("a[href$=history]");
    browser.wait_for_address("/history");
    browser.click("#changes a");
    browser.wait_for_address("/compare/series?imports=2,3");
    assert!(browser.text(".findings").contains("Slower: BM_7/8"));
    browser.assert_quiet_console();
}
