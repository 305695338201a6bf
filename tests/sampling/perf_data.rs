//! Recordings of the real `perf`, held against its own report.

use super::{
    assert_near,
    basics::{self, Finish, Scratch, looplens, program},
    build, fixture, marked,
};
use looplens::model::{Document, Run};
use std::{fs, process::Command};

/// `app` and its recording. `line` follows `perf record`.
fn recorded(line: &str) -> Option<Scratch> {
    program("perf")?;
    let scratch = Scratch::new();
    build("gcc -O2 -g", &fixture("shares.c"), scratch.path("app"))?;
    shell(&scratch, &format!("perf record -o perf.data {line}")).succeeds();
    Some(scratch)
}

fn shell(scratch: &Scratch, line: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .current_dir(scratch.path(""))
        .env("HOME", scratch.path(""))
        .args(["-ec", line]);
    command
}

fn inspect(scratch: &Scratch) -> Command {
    let mut command = looplens();
    command
        .env("HOME", scratch.path(""))
        .arg("inspect")
        .arg(scratch.path("perf.data"));
    command
}

fn run_of(scratch: &Scratch) -> Run {
    serde_json::from_str::<Document>(&inspect(scratch).succeeds())
        .unwrap()
        .runs
        .remove(0)
}

fn has_the_hot_loop(run: &Run) -> bool {
    run.loops
        .first()
        .is_some_and(|asm| asm.line == Some(marked("shares.c", "flat")))
}

#[test]
fn coverage_is_that_of_perf_report_with_the_kernels_share() {
    let busy_kernel = "sh -c './app; dd if=/dev/zero of=/dev/null bs=1M count=8000'";
    for line in [
        "-e cpu-clock ./app".to_owned(),
        format!("-e cpu-clock -g -F 997 {busy_kernel}"),
        "-e task-clock -c 500000 -o - ./app > piped; mv piped perf.data".to_owned(),
    ] {
        let Some(scratch) = recorded(&line) else {
            return;
        };
        let run = run_of(&scratch);
        let report = "perf report -i perf.data --stdio -q --no-children -g none --sort dso,sym";
        let mut compared = 0;
        for row in shell(&scratch, report).succeeds().lines() {
            if let [share, "app", "[.]", name] = row.split_whitespace().collect::<Vec<_>>()[..] {
                let own = run.functions.iter().find(|it| it.name == name).unwrap();
                assert_near(
                    own.coverage_pct,
                    share.trim_end_matches('%').parse().unwrap(),
                    0.1,
                );
                compared += 1;
            }
        }
        assert!(compared > 0 && has_the_hot_loop(&run), "{line}: {run:#?}");
        assert_eq!(run.labels["compiler"], "gcc");
    }
}

#[test]
fn a_rebuilt_program_is_found_by_its_build_id_or_else_not_guessed() {
    let Some(scratch) = recorded("-e cpu-clock ./app") else {
        return;
    };
    build("gcc -O0 -g", &fixture("shares.c"), scratch.path("other")).unwrap();
    fs::rename(scratch.path("other"), scratch.path("app")).unwrap();
    assert!(has_the_hot_loop(&run_of(&scratch)));
    fs::remove_dir_all(scratch.path(".debug")).unwrap();
    let run = run_of(&scratch);
    assert!(
        run.loops
            .iter()
            .all(|asm| asm.module.as_deref() != Some("app"))
    );
    assert_eq!(run.functions[0].module.as_deref(), Some("app"));
    assert!(
        run.warnings
            .concat()
            .contains("the build that ran is not at that path"),
        "{:?}",
        run.warnings
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let Some(scratch) = recorded("-e cpu-clock ./app") else {
        return;
    };
    let whole = fs::read(scratch.path("perf.data")).unwrap();
    assert!(
        basics::read("perf.data", &whole)
            .unwrap_err()
            .contains("Run `looplens upload perf.data`")
    );
    scratch.write("perf.data", &whole[..whole.len() / 2]);
    assert!(inspect(&scratch).fails(1).contains("cut off"));
    shell(&scratch, "perf record -o perf.data -e page-faults ./app").succeeds();
    assert!(
        inspect(&scratch)
            .fails(1)
            .contains("samples of page-faults")
    );
}
