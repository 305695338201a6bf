//! Pairing and verdicts: native JSON in, a comparison out.

use crate::support::{cells, each, items, read, repository};
use looplens::{analysis, model::api::Stored};
use serde_json::{Value, json};

pub fn compare(runs: &Value, baseline: usize) -> Value {
    compare_linked(runs, baseline, json!([]))
}

pub fn compare_linked(runs: &Value, baseline: usize, links: Value) -> Value {
    let document = read(
        "runs",
        json!({"format": "looplens/1", "runs": runs}).to_string(),
    )
    .unwrap();
    let runs: Vec<_> = (1..)
        .zip(document.runs)
        .map(|(id, item)| Stored { id, item })
        .collect();
    json!(
        analysis::compare(
            &runs,
            baseline,
            &serde_json::from_value::<Vec<_>>(links).unwrap()
        )
        .unwrap()
    )
}

pub fn demo_runs() -> Value {
    serde_json::from_slice::<Value>(&std::fs::read(repository("demo/amg-loops.json")).unwrap())
        .unwrap()["runs"]
        .take()
}

/// A run of one loop at a.c:1.
fn run(total: f64, time: f64) -> Value {
    json!({"name": format!("{total}"), "profiled_time_s": total, "time_resolution_s": 0.01,
        "loops": [{"file": "a.c", "line": 1, "wall_time_s": time,
            "coverage_pct": time / total * 100.0}]})
}

fn verdict(base: Value, other: Value) -> Value {
    compare(&json!([base, other]), 0)["rows"][0]["cells"][1]["verdict"].take()
}

#[test]
fn only_gccs_fragments_are_refused_with_or_without_flop_rates() {
    let mut runs = demo_runs();
    for has_rates in [true, false] {
        for baseline in 0..6 {
            let comparison = compare(&runs, baseline);
            for row in items(&comparison["rows"]) {
                let is_fragmented = matches!(row["line"].as_u64(), Some(3672 | 310 | 564));
                for (index, cell) in items(&row["cells"]).iter().enumerate() {
                    let crosses_gcc = (index % 3 == 1) != (baseline % 3 == 1);
                    if cell["verdict"] == "not_comparable" {
                        assert!(
                            is_fragmented && crosses_gcc,
                            "{} in run {index} against {baseline}: {cell}",
                            row["key"]
                        );
                        assert_eq!(
                            [&cell["speedup"], &cell["vec_ratio_pct"], &cell["gflops"]],
                            [&Value::Null; 3]
                        );
                    } else {
                        assert!(
                            row["line"] != 3672 || !crosses_gcc,
                            "rates {has_rates}, baseline {baseline}: {cell}"
                        );
                    }
                }
            }
        }
        let loops = runs
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .flat_map(|run| run["loops"].as_array_mut().unwrap());
        loops.for_each(|asm| asm["gflops"] = Value::Null);
    }
}

#[test]
fn a_source_loop_sums_times_and_weights_rates() {
    let comparison = compare(&demo_runs(), 0);
    let row = cells(&comparison, "ams.c", 3672);
    assert_eq!(
        (
            &row[0]["wall_time_s"],
            &row[0]["max_time_s"],
            &row[0]["coverage_pct"]
        ),
        (&json!(6.52), &json!(6.6), &json!(32.73))
    );
    assert!((row[0]["gflops"].as_f64().unwrap() - (5.92 * 38.1 + 0.6 * 94.81) / 6.52).abs() < 1e-6);
    assert!((row[3]["speedup"].as_f64().unwrap() - 6.52 / 2.56).abs() < 1e-4);
}

#[test]
fn a_verdict_depends_on_its_two_runs_alone() {
    let runs = demo_runs();
    let all = compare(&runs, 0);
    for other in 1..6 {
        for row in items(&compare(&json!([runs[0], runs[other]]), 0)["rows"])
            .iter()
            .filter(|row| row["cells"][0]["verdict"] == "baseline")
        {
            let among_all = items(&all["rows"])
                .iter()
                .find(|known| known["key"] == row["key"])
                .unwrap();
            assert_eq!(
                among_all["cells"][other]["reason"],
                row["cells"][1]["reason"]
            );
            assert_eq!(
                among_all["cells"][other]["verdict"],
                row["cells"][1]["verdict"]
            );
        }
    }
}

#[test]
fn single_runs_are_judged_by_their_whole_interval() {
    assert_eq!(verdict(run(20.0, 10.0), run(11.0, 1.0)), "faster");
    assert_eq!(verdict(run(11.0, 1.0), run(20.0, 10.0)), "slower");
    assert_eq!(verdict(run(20.0, 10.0), run(20.2, 10.2)), "same");
    assert_eq!(verdict(run(20.0, 0.02), run(20.0, 0.01)), "unclear");
    assert_eq!(verdict(run(20.0, 10.0), run(19.9, 1.0)), "not_comparable");
}

#[test]
fn more_threads_explain_a_large_gain() {
    let with_threads = |mut run: Value, threads: &str| {
        run["labels"] = json!({"threads": threads});
        run
    };
    assert_eq!(verdict(run(100.0, 40.0), run(3.0, 1.0)), "not_comparable");
    assert_eq!(
        verdict(
            with_threads(run(100.0, 40.0), "1"),
            with_threads(run(3.0, 1.0), "48")
        ),
        "faster"
    );
}

#[test]
fn max_time_must_bear_a_change_out() {
    let with_max = |mut run: Value, max: f64| {
        run["loops"][0]["max_time_s"] = json!(max);
        run
    };
    assert_eq!(
        verdict(
            with_max(run(20.0, 12.0), 12.1),
            with_max(run(18.0, 10.0), 12.0)
        ),
        "unclear"
    );
    assert_eq!(
        verdict(
            with_max(run(20.0, 12.0), 12.1),
            with_max(run(18.0, 10.0), 10.1)
        ),
        "faster"
    );
}

#[test]
fn total_time_is_never_held_against_profiled_time() {
    let comparison = compare(
        &json!([{"name": "a", "wall_time_s": 100}, {"name": "b", "profiled_time_s": 10}]),
        0,
    );
    assert_eq!(
        (&comparison["runs"][1]["speedup"], &comparison["findings"]),
        (&Value::Null, &json!([]))
    );
}

#[test]
fn loops_pair_by_overlap_then_by_nearness() {
    let asm = |first: u32, last: u32, level: &str, time: f64| {
        json!({"file": "a.c", "line": first,
        "level": level, "wall_time_s": time,
        "regions": [{"file": "a.c", "first": first, "last": last}]})
    };
    let base = [
        asm(10, 14, "innermost", 4.0),
        asm(11, 14, "innermost", 1.0),
        asm(8, 60, "outermost", 0.5),
        asm(30, 32, "single", 2.0),
        asm(90, 91, "single", 1.0),
    ];
    let other = [
        asm(12, 15, "innermost", 5.0),
        asm(36, 38, "single", 2.0),
        asm(97, 99, "single", 1.0),
    ];
    let comparison = compare(
        &json!([{"name": "a", "loops": base}, {"name": "b", "loops": other}]),
        0,
    );
    assert_eq!(
        each(cells(&comparison, "a.c", 10), "wall_time_s"),
        json!([5.0, 5.0])
    );
    assert_eq!(cells(&comparison, "a.c", 30)[1]["paired_by"], "nearness");
    assert_eq!(
        each(cells(&comparison, "a.c", 8), "verdict"),
        json!(["baseline", "absent"])
    );
    assert_eq!(
        each(cells(&comparison, "a.c", 97), "verdict"),
        json!(["absent", "absent"])
    );
    assert_eq!(
        each(cells(&comparison, "a.c", 90), "wall_time_s"),
        json!([1.0, null])
    );
}

#[test]
fn loops_without_a_location_are_never_one_loop() {
    let run = |name| {
        json!({"name": name, "loops": [{"asm_id": "1",
        "wall_time_s": 1}, {"asm_id": "2", "wall_time_s": 2}]})
    };
    let comparison = compare(&json!([run("a"), run("b")]), 0);
    assert_eq!(items(&comparison["rows"]).len(), 4);
    assert!(
        items(&comparison["rows"])
            .iter()
            .all(|row| row["cells"][1]["verdict"] == "absent")
    );
}

#[test]
fn a_small_edit_does_not_pair_the_loops_of_two_functions() {
    let run = |name, shift: u32| {
        json!({"name": name, "loops": [{"file": "x.c", "line": 10 + shift, "function": "f",
            "wall_time_s": 10},
            {"file": "x.c", "line": 14 + shift, "function": "g", "wall_time_s": 2}]})
    };
    assert_eq!(
        each(
            cells(&compare(&json!([run("a", 0), run("b", 4)]), 0), "x.c", 14),
            "wall_time_s"
        ),
        json!([2.0, 2.0])
    );
}

#[test]
fn a_fragment_as_the_baseline_lends_no_cell_its_vector_metrics() {
    assert_eq!(
        each(
            cells(&compare(&demo_runs(), 1), "ams.c", 3672),
            "vec_ratio_pct"
        ),
        json!([null, null, null, null, null, null])
    );
}

#[test]
fn two_repeats_that_disagree_support_no_verdict() {
    let runs = json!([{"name": "a", "samples_s": [10, 20]}, {"name": "b", "samples_s": [5, 19]}]);
    assert_eq!(compare(&runs, 0)["runs"][1]["verdict"], "unclear");
}

/// Seeded comparisons of ten interleaved repeats with five loops. Each gives the whole run's
/// judgement, and then the loops'.
fn simulations(noise: f64, gain: f64) -> Vec<Vec<Value>> {
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    const TRIALS: usize = 400;
    let mut random = StdRng::seed_from_u64(3);
    let mut run = |speed: f64| {
        // One repeat in twenty is descheduled.
        let mut factor = || {
            let normal: f64 = (0..12).map(|_| random.random::<f64>() - 0.5).sum();
            (noise * normal).exp() * if random.random_bool(0.05) { 1.5 } else { 1.0 }
        };
        let mut samples = |time: f64| Vec::from_iter((0..10).map(|_| time / speed * factor()));
        let asm = |at: u32| json!({"file": "k.c", "line": at * 20, "samples_s": samples(0.1)});
        let loops = Vec::from_iter((1..=5).map(asm));
        json!({"name": "r", "batch": "b", "samples_s": samples(1.0), "loops": loops})
    };
    let trial = |_| {
        let comparison = compare(&json!([run(1.0), run(gain)]), 0);
        let of_loops = items(&comparison["rows"])
            .iter()
            .map(|row| &row["cells"][1]);
        [&comparison["runs"][1]]
            .into_iter()
            .chain(of_loops)
            .cloned()
            .collect()
    };
    (0..TRIALS).map(trial).collect()
}

fn share(trials: &[Vec<Value>], counts: impl Fn(&[Value]) -> bool) -> f64 {
    trials.iter().filter(|trial| counts(trial)).count() as f64 / trials.len() as f64
}

#[test]
fn equal_configurations_are_rarely_told_apart() {
    let trials = simulations(0.08, 1.0);
    let is_change = |judged: &Value| judged["verdict"] == "faster" || judged["verdict"] == "slower";
    let is_beyond_band =
        |judged: &Value| !(0.97..1.03).contains(&judged["speedup"].as_f64().unwrap());
    let misses = |judged: &Value| {
        judged["speedup_low"].as_f64() > Some(1.0) || judged["speedup_high"].as_f64() < Some(1.0)
    };
    let without_intervals = share(&trials, |all| all.iter().any(is_beyond_band));
    let false_verdicts = share(&trials, |all| all.iter().any(is_change));
    let missed = share(&trials, |all| misses(&all[0]));
    println!(
        "false verdicts {false_verdicts}, without intervals {without_intervals}, missed {missed}"
    );
    assert!(
        without_intervals > 0.9,
        "the noise is too small to need an interval"
    );
    assert!(false_verdicts < 0.05, "{false_verdicts}");
    assert!(
        (0.005..0.08).contains(&missed),
        "a 95% interval misses in {missed} of the trials"
    );
}

#[test]
fn a_true_tenth_is_found() {
    let found = share(&simulations(0.02, 1.1), |all| all[0]["verdict"] == "faster");
    println!("found in {found} of the comparisons");
    assert!(found > 0.9, "{found}");
}

#[test]
fn time_that_moves_to_the_loop_around_is_no_gain() {
    let run = |inner: f64, outer: f64| {
        let asm = |level, first, time| {
            json!({"file": "a.c", "level": level, "regions": [
            {"file": "a.c", "first": first, "last": 14}], "wall_time_s": time})
        };
        json!({"name": "r", "loops": [asm("innermost", 12, inner), asm("outermost", 10, outer)]})
    };
    let verdicts = |other| {
        [12, 10].map(|line| {
            cells(&compare(&json!([run(8.7, 1.3), other]), 0), "a.c", line)[1]["verdict"].clone()
        })
    };
    assert_eq!(verdicts(run(6.2, 3.2)), ["unclear", "unclear"]);
    assert_eq!(verdicts(run(4.0, 1.3))[0], "faster");
}

#[test]
fn time_that_only_moved_into_an_inner_loop_is_no_speedup() {
    let nest = |outer: f64, inner: f64| {
        json!({"name": format!("{outer}"), "time_resolution_s": 0.01, "loops": [
            {"file": "a.c", "line": 1, "level": "outermost", "wall_time_s": outer},
            {"file": "a.c", "line": 3, "level": "innermost", "wall_time_s": inner}]})
    };
    for (outer, inner, expected) in [
        (0.4, 1.8, "unclear"),
        (4.0, 2.0, "unclear"),
        (0.4, 0.2, "faster"),
    ] {
        assert_eq!(
            verdict(nest(6.4, 0.1), nest(outer, inner)),
            expected,
            "{outer} and {inner}"
        );
    }
    assert_eq!(verdict(nest(0.4, 1.8), nest(6.4, 0.1)), "unclear");
}
