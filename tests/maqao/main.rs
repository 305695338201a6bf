//! MAQAO's folders and reports, through `looplens inspect`.

#[path = "../it/support/basics.rs"]
mod basics;
mod corpus;
mod damage;
mod static_model;

use basics::{Finish, Scratch, each, items, looplens, repository};
use serde_json::{Value, json};
use std::path::Path;

fn inspect(path: &Path) -> Vec<Value> {
    items(&looplens().arg("inspect").arg(path).json()["runs"]).clone()
}

#[test]
fn an_experiment_joins_its_profile_analysis_and_totals() {
    let run = inspect(&repository("tests/fixtures/maqao/heat_HBM")).remove(0);
    assert_eq!(
        [&run["name"], &run["wall_time_s"], &run["profiled_time_s"]],
        [&json!("heat_HBM"), &json!(12.5), &json!(10.0)]
    );
    let labels = json!({
        "compiler": "gcc",
        "compiler_version": "GNU C17 12.2.0",
        "flags": "-O3 -g",
        "memory": "HBM",
        "ranks": "2",
        "threads": "4",
        "threads_observed": "9",
    });
    assert_eq!(run["labels"], labels);
    let figures = [
        "wall_time_s",
        "max_time_s",
        "vec_ratio_pct",
        "speedup_if_vectorized",
    ]
    .map(|field| run["loops"][0][field].as_f64());
    assert_eq!(figures, [Some(6.0), Some(6.25), Some(50.0), Some(4.0)]);
    assert_eq!(each(&run["functions"], "wall_time_s"), json!([7.5, 2.5]));
}

#[test]
fn like_folders_get_names_that_tell_them_apart() {
    let scratch = Scratch::new();
    let profile = std::fs::read(repository(
        "tests/fixtures/maqao/heat_HBM/shared/lprof_run_0/lprof_loops.csv",
    ))
    .unwrap();
    for root in ["all/a/exp", "all/b/exp", "all/other"] {
        scratch.write(&format!("{root}/shared/lprof/lprof_loops.csv"), &profile);
    }
    assert_eq!(
        each(&json!(inspect(&scratch.path("all"))), "name"),
        json!(["a/exp", "b/exp", "other"])
    );
}

#[test]
fn a_compare_page_counts_columns_to_find_the_run() {
    let runs = inspect(&repository("tests/fixtures/maqao/loops.html"));
    assert_eq!(
        runs.iter()
            .map(|run| each(&run["loops"], "asm_id"))
            .collect::<Value>(),
        json!([["11"], [], ["31", "32"]])
    );
    assert_eq!(
        (
            &runs[2]["name"],
            &runs[2]["loops"][1]["gflops"],
            &runs[2]["loops"][1]["line"]
        ),
        (&json!("icx_DDR"), &json!(7.5), &json!(40))
    );
}

#[test]
fn a_compare_reports_details_take_its_place() {
    let scratch = Scratch::new();
    let fixture = |name| std::fs::read(repository("tests/fixtures/maqao").join(name)).unwrap();
    scratch.write("cmp/RESULTS/cmp/loops.html", fixture("loops.html"));
    for run in 1..=3 {
        scratch.write(
            &format!("cmp/RESULTS/cmp/detailed/run_{run}/loops_index.html"),
            fixture("loops_index.html"),
        );
    }
    let runs = inspect(&scratch.path("cmp"));
    assert_eq!(
        each(&json!(runs), "name"),
        each(
            &json!(inspect(&scratch.path("cmp/RESULTS/cmp/loops.html"))),
            "name"
        )
    );
    assert_eq!(
        each(&runs[0]["loops"], "coverage_pct"),
        json!([60.25, 10.5])
    );
}

#[test]
fn the_text_report_says_that_it_is_partial() {
    let run = inspect(&repository("tests/fixtures/maqao/report.txt")).remove(0);
    assert_eq!(run["warning_kinds"], json!(["partly_read"]));
}
