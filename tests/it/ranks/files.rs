//! Ranks' files whose figures are known, and how they are joined.

use super::{assert_mentions, runs_at, text_of, work};
use crate::support::{Finish, Scratch, looplens};
use serde_json::{Value, json};

/// A rank that takes 10 s: `work_s` in its one loop, and the rest in a barrier.
fn write(folder: &Scratch, [number, of]: [u32; 2], work_s: f64, labels: Value) {
    let place = json!({"number": number, "of": of, "job": "j", "node": format!("n{}", number / 2), "sampled_s": 10.0});
    let hot = json!({
        "function": "work", "module": "app", "file": "app.c", "line": 3, "threads": 1,
        "coverage_pct": 10.0 * work_s, "wall_time_s": work_s, "max_time_s": work_s, "cpu_time_s": work_s,
    });
    let barrier = json!({
        "function": "MPI_Barrier", "module": "libmpi.so.40", "caller": "main",
        "coverage_pct": 10.0 * (10.0 - work_s), "wall_time_s": 10.0 - work_s,
    });
    let run = json!({
        "name": "app", "labels": labels, "wall_time_s": 10.0, "profiled_time_s": 10.0,
        "samples_s": [10.0], "sample_period_s": 0.004,
        "loops": Vec::from_iter((work_s > 0.0).then_some(hot)), "library_calls": [barrier],
    });
    let text = format!(r#"{{"format": "looplens/1", "rank": {place}, "runs": [{run}]}}"#);
    folder.write(&format!("job/{number}.json"), text);
}

fn joined(folder: &Scratch) -> Value {
    runs_at(&folder.path("job")).remove(0)
}

#[test]
fn a_rank_without_samples_counts_in_the_mean_and_the_slow_node_is_named() {
    let folder = Scratch::new();
    for (number, work_s) in (0..).zip([0.0, 2.0, 9.0, 9.0]) {
        write(&folder, [number, 4], work_s, json!({"threads": "1"}));
    }
    let run = joined(&folder);
    let spread = &work(&run)["by_rank"];
    assert_eq!(
        ["least_s", "mean_s", "most_s"].map(|it| &spread[it]),
        [0.0, 5.0, 9.0]
    );
    assert_eq!(
        [&work(&run)["coverage_pct"], &work(&run)["wall_time_s"]],
        [50.0, 5.0]
    );
    assert_eq!(run["by_rank"]["in_mpi"]["most_s"], 10.0);
    let compared = looplens()
        .args(["compare", "--format", "json"])
        .arg(folder.path("job"))
        .json();
    let waiting = text_of(&compared["findings"], "mpi_waiting");
    assert_mentions(
        waiting,
        &[
            "(50% of the profiled time)",
            "in MPI_Barrier",
            "The ranks on n1 (2-3)",
        ],
    );
}

#[test]
fn missing_ranks_are_named_and_no_label_speaks_for_them() {
    let folder = Scratch::new();
    for number in [0, 1, 5] {
        let cpu = if number == 5 { "b" } else { "a" };
        write(
            &folder,
            [number, 7],
            9.0,
            json!({"memory": "HBM", "cpu": cpu}),
        );
    }
    let run = joined(&folder);
    assert_mentions(
        &run["warnings"],
        &["ranks 2-4, 6 left no file", "differ in cpu (a and b)"],
    );
    assert_eq!(
        [&run["labels"]["memory"], &run["labels"]["cpu"]],
        [&Value::Null; 2]
    );
}

#[test]
fn a_damaged_file_is_named_and_so_is_a_rank_past_its_jobs_size() {
    let folder = Scratch::new();
    write(&folder, [0, 2], 1.0, json!({}));
    let whole = std::fs::read(folder.path("job/0.json")).unwrap();
    folder.write("job/1.json", &whole[..200]);
    let inspect = || looplens().arg("inspect").arg(folder.path("job")).fails(1);
    assert_mentions(inspect(), &["1.json"]);
    write(&folder, [1, 1], 1.0, json!({}));
    assert_mentions(inspect(), &["1.json", "rank 1 is not one of its job"]);
}

#[test]
fn the_run_grows_far_less_than_its_ranks() {
    let [few, many] = [4, 400].map(|size| {
        let folder = Scratch::new();
        (0..size).for_each(|number| write(&folder, [number, size], 9.0, json!({})));
        let mut run = joined(&folder);
        // It has a line for each node.
        assert_eq!(
            crate::support::items(&run["by_rank"]["nodes"].take()).len() as u32,
            size / 2
        );
        run.to_string().len()
    });
    assert!(many < few + 500, "{few} and {many}");
}
