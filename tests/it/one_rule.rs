//! What is comparable and what is faster, where repeats, inputs, endings and labels come into it.

use crate::{
    support::{
        Finish, Scratch, each, items, looplens, program,
        runs::{gate, gate_on_files, normal, upload},
        server::Server,
    },
    verdicts::compare,
};
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::process::Command;

const FAIL_SLOWER: [&str; 2] = ["--fail-slower", "5"];

fn timed(name: &str, time: f64, labels: Value) -> Value {
    let loops = json!([{"file": "a.c", "line": 1, "wall_time_s": time, "coverage_pct": 100}]);
    json!({"name": name, "labels": labels, "wall_time_s": time, "loops": loops})
}

fn with(mut run: Value, field: &str, value: Value) -> Value {
    run[field] = value;
    run
}

/// Fifty equal loops, with 1% noise.
fn repeated(random: &mut StdRng, time: f64, repeats: usize) -> Value {
    let mut samples =
        |time: f64| Vec::from_iter((0..repeats).map(|_| time * (1.0 + 0.01 * normal(random))));
    let asm = |at: u32| json!({"file": "a.c", "line": at * 20, "samples_s": samples(time / 50.0)});
    let loops = Vec::from_iter((1..=50).map(asm));
    json!({"name": "r", "samples_s": samples(time), "loops": loops})
}

#[test]
fn repeats_never_weaken_the_gate() {
    let mut random = StdRng::seed_from_u64(12);
    let width = |judged: &Value| {
        judged["speedup_high"].as_f64().unwrap() / judged["speedup_low"].as_f64().unwrap()
    };
    let of_one_run = width(
        &compare(
            &json!([
                repeated(&mut random, 10.0, 1),
                repeated(&mut random, 10.0, 1)
            ]),
            0,
        )["runs"][1],
    );
    for repeats in [1, 2, 3, 5, 10] {
        for _ in 0..20 {
            let [base, equal, slower] =
                [10.0, 10.0, 12.0].map(|time| repeated(&mut random, time, repeats));
            let runs = compare(&json!([base, equal, slower]), 0)["runs"].take();
            assert!(
                width(&runs[2]) <= of_one_run * 1.0001,
                "{repeats} repeats: {}",
                runs[2]
            );
            assert!(
                runs[2]["speedup_high"].as_f64() < Some(1.0 / 1.05),
                "{repeats} repeats: {}",
                runs[2]
            );
            assert!(
                runs[1]["speedup_high"].as_f64() > Some(1.0 / 1.05),
                "{repeats} repeats: {}",
                runs[1]
            );
        }
        let [base, equal, slower] =
            [10.0, 10.0, 12.0].map(|time| repeated(&mut random, time, repeats));
        assert_eq!(
            gate([base.clone(), slower], &FAIL_SLOWER).status,
            3,
            "{repeats} repeats"
        );
        assert_eq!(
            gate([base, equal], &FAIL_SLOWER).status,
            0,
            "{repeats} repeats"
        );
    }
}

#[test]
fn the_noise_of_a_loop_follows_the_sampling_rate() {
    let verdict = |period: f64| {
        let run = |time: f64| {
            let loops =
                json!([{"file": "a.c", "line": 1, "wall_time_s": time, "coverage_pct": 10}]);
            json!({"name": "r", "sample_period_s": period, "time_resolution_s": 0, "loops": loops})
        };
        compare(&json!([run(0.5), run(0.7)]), 0)["rows"][0]["cells"][1]["verdict"].take()
    };
    assert_eq!([verdict(0.000_5), verdict(0.05)], ["slower", "unclear"]);
}

#[test]
fn unlike_work_gets_no_speedup() {
    for key in [
        "workload", "input", "size", "grid", "dataset", "matrix", "kernel",
    ] {
        let runs = [
            timed("a", 9.0, json!({key: "20"})),
            timed("b", 2.0, json!({key: "12"})),
        ];
        let comparison = compare(&json!(runs), 0);
        for judged in [&comparison["runs"][1], &comparison["rows"][0]["cells"][1]] {
            assert_eq!(judged["verdict"], "not_comparable", "{key}");
            assert_eq!(
                (&judged["reason_kind"], &judged["speedup"]),
                (&json!("other_input"), &Value::Null)
            );
        }
        assert_eq!(comparison["findings"][0]["kind"], "not_comparable");
        let refused = gate(runs, &FAIL_SLOWER);
        assert!(
            refused.status == 1 && refused.summary.contains(key),
            "{}",
            refused.summary
        );
    }
}

#[test]
fn a_growing_input_is_compared_only_as_weak_scaling() {
    let server = Server::start(&[]);
    let step = |(ranks, time): (u32, f64)| {
        timed(
            "w",
            time,
            json!({"ranks": ranks.to_string(), "size": (100 * ranks).to_string()}),
        )
    };
    upload(&server, [(1, 10.0), (2, 10.0), (4, 12.5)].map(step));
    let cells = |weak: bool| {
        server
            .get(&format!("/compare/scaling?runs=1,2,3&weak={weak}"))
            .select(".comparison tbody tr:last-child td")
    };
    assert_eq!(
        cells(false),
        [
            "10.0 s 1.00× · 100%",
            "– ⚠ not comparable",
            "– ⚠ not comparable"
        ]
    );
    assert_eq!(
        cells(true),
        [
            "10.0 s 1.00× · 100%",
            "10.0 s 2.0× · 100%",
            "12.5 s 3.2× · 80%"
        ]
    );
}

#[test]
fn other_arguments_lead_the_findings_and_are_kept_from_the_public() {
    let server = Server::start(&["--public-read"]);
    let run = |(size, time): (&str, f64)| {
        with(
            timed("r", time, json!({})),
            "command",
            json!(["./lulesh", "-s", size]),
        )
    };
    upload(&server, [("secret20", 9.2), ("secret12", 2.0)].map(run));
    let first = &server.json("/compare?runs=1,2")["findings"][0];
    assert_eq!(first["kind"], "other_arguments");
    assert!(
        first["text"]
            .as_str()
            .unwrap()
            .contains("./lulesh -s secret12 against ./lulesh -s secret20")
    );
    assert!(server.get("/compare?runs=1,2").select(".findings li")[0].contains("other arguments"));
    assert!(server.get("/runs/1").text.contains("secret20"));

    let formats = ["json", "csv", "md", "table", "html"]
        .map(|format| format!("/api/v1/compare?runs=1,2&format={format}"));
    let others = [
        "/compare?runs=1,2",
        "/runs/1",
        "/api/v1/runs/1",
        "/api/v1/runs",
        "/history?project=p",
        "/api/v1/loops",
    ];
    for path in formats.iter().map(String::as_str).chain(others) {
        let page = server.call("", "GET", path, "").expect(200).text;
        assert!(!page.contains("secret"), "{path}");
        assert!(
            !path.contains("compare") || page.contains("other arguments"),
            "{path}"
        );
    }
    assert_eq!(
        server.call("", "GET", "/api/v1/runs?q=secret", "").json()["items"],
        json!([])
    );
}

#[test]
fn a_run_that_failed_alone_or_was_stopped_fails_any_gate() {
    let ended = |time: f64, ending: Value| with(timed("r", time, json!({})), "ending", ending);
    let fine = json!({"status": 0});
    let failed = json!({"status": 1});
    let killed = json!({"signal": 11});
    for (base, other) in [
        (&fine, &failed),
        (&failed, &fine),
        (&fine, &killed),
        (&killed, &killed),
    ] {
        let runs = [ended(8.0, base.clone()), ended(2.0, other.clone())];
        let comparison = compare(&json!(runs), 0);
        assert_eq!(
            each(&comparison["runs"], "fragment"),
            json!([*base != fine, *other != fine])
        );
        assert_eq!(
            comparison["rows"][0]["cells"][1]["reason_kind"],
            "incomplete_run"
        );
        assert_eq!(gate(runs.clone(), &["--fail-slower", "900"]).status, 3);
        assert_eq!(gate(runs, &["--fail-unjudged", "100"]).status, 3);
    }
    let always_failing = compare(&json!([ended(8.0, failed.clone()), ended(2.0, failed)]), 0);
    assert_eq!(always_failing["runs"][1]["verdict"], "faster");
}

#[test]
fn a_profile_that_the_first_release_warned_of_is_incomplete_too() {
    let warning =
        "The program was stopped or failed (exit status: 124), so this may be a part of its run.";
    let runs = json!([
        timed("a", 8.0, json!({})),
        with(timed("b", 2.0, json!({})), "warnings", json!([warning]))
    ]);
    assert_eq!(
        compare(&runs, 0)["runs"][1]["reason_kind"],
        "incomplete_run"
    );
}

#[test]
fn a_real_program_that_is_cut_short_gets_no_speedup() {
    let Some(gcc) = program("gcc") else { return };
    let scratch = Scratch::new();
    let source = "#include <stdlib.h>\nvolatile double s;\nint main(int argc, char **argv) {\n\
                  for (long i = 0; i < 200000000 / argc; i++) s = s * 0.5 + 1;\n\
                  if (argc > 1) abort();\n}";
    Command::new(gcc)
        .args(["-g", "-O1", "-o"])
        .arg(scratch.path("spin"))
        .arg(scratch.write("spin.c", source))
        .succeeds();
    let profiles = [("whole", &[][..]), ("crashed", &["a", "b", "c"])].map(|(name, arguments)| {
        let profile = scratch.path(&format!("{name}.json"));
        let mut command = looplens();
        command
            .current_dir(scratch.path(""))
            .args(["profile", "--name", name, "-o"])
            .arg(&profile);
        command.arg("./spin").args(arguments).output().unwrap();
        profile
    });
    let result = gate_on_files(&profiles, &FAIL_SLOWER);
    assert!(
        result.status == 3 && result.summary.contains("crashed was stopped by signal 6"),
        "{}",
        result.summary
    );
    assert!(!result.summary.contains("faster"), "{}", result.summary);
}

#[test]
fn flags_that_one_run_did_not_record_are_no_difference() {
    let server = Server::start(&[]);
    let gcc = json!({"compiler": "gcc", "flags": "-O2 -g -fopenmp"});
    upload(
        &server,
        [
            timed("a", 4.0, gcc),
            timed("b", 2.0, json!({"compiler": "clang"})),
        ],
    );
    let page = server.get("/compare?runs=1,2");
    assert_eq!(page.select(".setup tbody th"), ["compiler"]);
    assert!(
        page.text.contains("No flags were recorded for b")
            && !page.text.contains("Flags in common")
    );
}

#[test]
fn the_grid_of_compilers_and_flags_opens_on_those() {
    let server = Server::start(&[]);
    let builds = [
        ("gcc", "O2", 8.0),
        ("gcc", "O3", 4.0),
        ("clang", "O2", 6.0),
        ("clang", "O3", 3.0),
    ];
    upload(
        &server,
        builds.map(|(compiler, level, time)| {
            let version = format!("{compiler} 12");
            timed(
                "r",
                time,
                json!({"compiler": compiler, "compiler_version": version,
            "flag_set": level, "flags": format!("-{level}")}),
            )
        }),
    );
    let page = server.get("/compare/grid?runs=1,2,3,4").expect(200);
    assert_eq!(
        page.select(".grid thead th"),
        ["compiler × flag_set", "O2", "O3"]
    );
    assert_eq!(page.select(".effects td.number"), ["1.33×", "2.0×"]);
    assert_eq!(
        server.get("/compare?runs=1,3").select(".views a"),
        ["Loops", "History"]
    );
}

#[test]
fn threads_in_file_names_give_scaling_and_other_names_a_reason() {
    let server = Server::start(&[]);
    for (name, time) in [("gcc_t1", 8), ("gcc_t2", 4), ("gcc_t8", 1), ("clang_t4", 2)] {
        let csv = format!("file,line,wall_time_s,coverage_pct\na.c,1,{time}.00,100.00\n");
        server.upload(&format!("name={name}.csv"), csv).expect(201);
    }
    assert!(
        server
            .get("/compare?runs=1,2,3")
            .select(".views a")
            .contains(&"Scaling".to_owned())
    );
    let page = server.get("/compare/scaling?runs=1,2,3,4").expect(200);
    assert_eq!(
        page.select(".comparison tbody tr:last-child td .muted"),
        ["1.00× · 100%", "2.0× · 100%", "8.0× · 100%"]
    );
    assert_eq!(page.select("#guessed").len(), 1);
    assert_eq!(
        page.select("#left-out"),
        ["Left out: clang_t4 also differs from gcc_t1 in compiler (gcc → clang)."]
    );
    assert!(
        server
            .get("/compare/scaling?runs=1,4")
            .expect(400)
            .text
            .contains("compiler (gcc → clang)")
    );
}

#[test]
fn a_serial_loop_does_not_seem_to_scale_because_its_time_is_averaged() {
    let server = Server::start(&[]);
    upload(
        &server,
        [1, 2].map(|threads| {
            let time = 0.02 / f64::from(threads);
            let loops =
                json!([{"file": "a.c", "line": 1, "wall_time_s": time, "max_time_s": 0.02}]);
            json!({"name": "s", "labels": {"threads": threads.to_string()}, "loops": loops})
        }),
    );
    let page = server.get("/compare/scaling?runs=1,2");
    assert!(page.attribute("tbody .badge", "title")[0].starts_with("Max time over threads"));
}

#[test]
fn a_loop_that_scales_is_kept_when_waiting_grows() {
    let server = Server::start(&[]);
    let step = |(threads, waiting): (u32, f64)| {
        let time = 4.0 / f64::from(threads);
        let loops = json!([{"file": "a.c", "line": 1, "wall_time_s": time}]);
        json!({"name": "s", "labels": {"threads": threads.to_string()},
            "profiled_time_s": time + waiting, "loops": loops})
    };
    upload(&server, [(1, 0.1), (2, 1.2), (4, 2.2), (8, 3.0)].map(step));
    let efficiencies = server
        .get("/compare/scaling?runs=1,2,3,4")
        .select(".comparison tbody tr:last-child td .muted");
    assert_eq!(
        efficiencies,
        ["1.00× · 100%", "2.0× · 100%", "4.0× · 100%", "8.0× · 100%"]
    );
    let verdicts = each(
        &server.json("/compare?runs=4,1")["rows"][0]["cells"],
        "verdict",
    );
    assert_eq!(items(&verdicts)[1], "slower");
}
