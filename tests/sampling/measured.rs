//! What the runs of `looplens measure` record of their sampling.

use super::basics::{self, Finish, Scratch, looplens, program};
use looplens::model::Run;

fn measured(config: &str, options: &str) -> Vec<Run> {
    let scratch = Scratch::new();
    let json = looplens()
        .args(["measure", "--threads", "1", "--repeats", "1", "--config"])
        .arg(scratch.write("node.toml", config))
        .args(options.split(' '))
        .succeeds();
    basics::read("runs.json", json).unwrap().runs
}

#[test]
fn a_kernels_period_is_per_call_like_its_times() {
    if program("gcc").is_none() {
        return;
    }
    let run = &measured("", "--kernel spmv --compiler gcc --grid 16")[0];
    // A call is far shorter than a period, but the repeat holds many of both.
    let samples = run.profiled_time_s.unwrap() / run.sample_period_s.unwrap();
    assert!(samples > 10.0, "{samples}");
}

#[test]
fn a_workload_has_its_ending_and_period_but_its_line_stays_on_the_node() {
    let config = format!(
        r#"
        [workloads.sampled]
        run = "true"

        [workloads.imported]
        run = "'{}' profile --output $RESULTS/run.json -- true"
        collect = "files"
        "#,
        env!("CARGO_BIN_EXE_looplens")
    );
    let runs = measured(&config, "--workload sampled --workload imported");
    assert_eq!(runs.len(), 2);
    for run in runs {
        assert_eq!(run.ending.unwrap().status, Some(0));
        assert!(run.sample_period_s.is_some(), "{run:?}");
        assert_eq!(run.command, [""; 0]);
    }
}
