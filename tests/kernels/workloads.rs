//! `measure --workload`, with real Makefiles.

use super::{
    basics::{self, Finish, Scratch, eventually, program, repository},
    clang, measure, runs,
};
use looplens::model::WarningKind;
use std::{fs, process::Command};

pub fn workload(scratch: &Scratch, lines: &str, options: &str) -> Command {
    let mut command = measure(&format!("--workload w {options} --config"));
    command.arg(scratch.write("node.toml", format!("[workloads.w]\n{lines}")));
    command
}

#[test]
fn the_example_is_built_and_profiled_under_gcc_and_clang_in_turns() {
    let Some(_) = program("gcc") else { return };
    let Some(_) = clang() else { return };
    let Some(_) = program("make") else { return };
    let mut command = measure("--workload cg --compiler gcc,clang --repeats 2 --config");
    let runs = runs(command.arg(repository("examples/cg/node.toml")));
    assert_eq!(
        [&runs[0].name, &runs[1].name],
        ["cg gcc DDR", "cg clang DDR"]
    );
    assert!(runs[0].batch.is_some() && runs[0].batch == runs[1].batch);
    for (run, maker) in runs.iter().zip(["GNU C", "clang"]) {
        assert!(
            run.labels["compiler_version"].contains(maker) && run.labels["flags"].contains("-O3"),
            "{:?}",
            run.labels
        );
        assert_eq!(
            (run.samples_s.len(), run.loops[0].file.as_deref()),
            (2, Some("cg.c"))
        );
        assert!(!run.has_warning(WarningKind::Build), "{:?}", run.warnings);
    }
    assert_eq!(runs[0].labels["flags"], runs[1].labels["flags"]);
    assert!(!repository("examples/cg/cg").exists());
}

#[test]
fn what_a_workload_prints_is_imported_for_each_repeat() {
    let scratch = Scratch::new();
    let lines = format!(
        "collect = 'output'\nsetup = 'export LOG={}'\nrun = 'cat $LOG'",
        repository("tests/fixtures/bench/hpl.txt").display()
    );
    let once = basics::read(
        "hpl",
        fs::read(repository("tests/fixtures/bench/hpl.txt")).unwrap(),
    )
    .unwrap()
    .series;
    let series = basics::read(
        "w.json",
        workload(&scratch, &lines, "--repeats 2").succeeds(),
    )
    .unwrap()
    .series;
    assert_eq!(
        (series.len(), &series[0].points),
        (2 * once.len(), &once[0].points)
    );
    assert!(series[0].name.starts_with("w DDR #1: ") && !series[0].labels.contains_key("compiler"));
    assert_eq!(
        [&series[0].labels["workload"], &series[0].labels["memory"]],
        ["w", "DDR"]
    );
}

#[test]
fn the_profiles_that_repeats_write_become_one_run_with_samples() {
    let scratch = Scratch::new();
    let template = r#"{"format": "looplens/1", "runs": [{"name": "r", "wall_time_s": N0,
        "loops": [{"asm_id": "7", "wall_time_s": N}]}]}"#;
    scratch.write("source/template", template);
    let lines = "folder = 'source'\ncollect = 'files'\n\
        run = 'echo >> count; sed s/N/$(wc -l < count)/g template > $RESULTS/p.json'";
    let runs = runs(&mut workload(&scratch, lines, "--repeats 3"));
    assert_eq!(
        (runs.len(), &runs[0].samples_s, runs[0].wall_time_s),
        (1, &vec![10.0, 20.0, 30.0], Some(20.0))
    );
    assert_eq!(
        (&runs[0].loops[0].samples_s, runs[0].loops[0].wall_time_s),
        (&vec![1.0, 2.0, 3.0], Some(2.0))
    );
}

#[test]
fn a_failure_comes_with_the_programs_own_words() {
    let scratch = Scratch::new();
    for (lines, words) in [
        (
            "build = 'echo no rule >&2; false; true'\nrun = 'true'",
            "building w gcc: it ended with exit status: 1. It wrote to stderr:\nno rule",
        ),
        ("run = 'echo diverged; exit 3'", "diverged"),
        (
            "collect = 'output'\nrun = 'echo hello'",
            "cannot import its results",
        ),
        ("collect = 'files'\nrun = 'true'", "$RESULTS"),
        ("folder = 'absent'\nrun = 'true'", "cannot copy"),
        ("build = 'true'", "missing field `run`"),
    ] {
        let said = workload(&scratch, lines, "").fails(1);
        assert!(said.contains(words), "{said}");
    }
    assert!(
        measure("--workload /bin/sh")
            .fails(1)
            .contains("no workload named")
    );
}

#[test]
fn a_workloads_processes_do_not_outlive_a_killed_measurement() {
    let scratch = Scratch::new();
    let lines = format!(
        "run = 'sleep 600 & echo $! > {}; wait'",
        scratch.path("pid").display()
    );
    let mut running = workload(&scratch, &lines, "")
        .env("TMPDIR", scratch.path("."))
        .spawn()
        .unwrap();
    let pid = eventually("the workload", || {
        fs::read_to_string(scratch.path("pid"))
            .ok()
            .filter(|pid| pid.ends_with('\n'))
    });
    running.kill().unwrap();
    running.wait().unwrap();
    let is_gone = || {
        fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .ok()
            .is_none_or(|stat| stat.contains(") Z"))
    };
    eventually("its end", || is_gone().then_some(()));
}
