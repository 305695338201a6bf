//! The output of a real library, fresh from this machine.

use crate::basics::{Finish, Scratch, program, read, skip};
use std::process::Command;

const SOURCE: &str = r#"
#include <benchmark/benchmark.h>
#include <cmath>
static void Count(benchmark::State& state) {
    for (auto _ : state) for (int i = 0; i < state.range(0); i++) benchmark::DoNotOptimize(i);
    state.SetComplexityN(state.range(0));
    state.counters["answer"] = 42;
    state.counters["undefined"] = NAN;
}
static void Broken(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(Count)->Arg(8)->Arg(64)->Complexity();
BENCHMARK(Broken);
BENCHMARK_MAIN();
"#;

#[test]
fn google_benchmark_with_repetitions_complexity_and_an_error() {
    let Some(compiler) = program("g++") else {
        return;
    };
    let scratch = Scratch::new();
    let source = scratch.write("count.cc", SOURCE);
    let binary = scratch.path("count");
    let build = Command::new(compiler)
        .arg(source)
        .args(["-lbenchmark", "-pthread", "-o"])
        .arg(&binary)
        .output();
    if !build.unwrap().status.success() {
        return skip("libbenchmark-dev");
    }
    let options = [
        "--benchmark_format=json",
        "--benchmark_repetitions=2",
        "--benchmark_min_time=0.001",
    ];
    let log = read("count.json", Command::new(binary).args(options).succeeds()).unwrap();
    for subject in ["count", "count #2"] {
        let times = &crate::named(&log, &format!("{subject} · Real time")).points;
        let measured: Vec<_> = times
            .iter()
            .map(|point| (point.x.to_string(), point.value.is_some()))
            .collect();
        assert_eq!(
            measured,
            [
                ("Count/8".into(), true),
                ("Count/64".into(), true),
                ("Broken".into(), false)
            ]
        );
        assert_eq!(
            crate::shown(&log, &format!("{subject} · answer")),
            "[] Count/8=42, Count/64=42"
        );
    }
    assert_eq!(log.series.len(), 8);
    assert!(
        log.warnings[0].ends_with("\"Broken\" failed: \"no device\""),
        "{:?}",
        log.warnings
    );
}
