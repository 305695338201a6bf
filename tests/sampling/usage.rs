//! User, system and waiting time, page faults and memory.

use crate::{
    Finish, Scratch, assert_near, build,
    command::{profile, written},
    fixture,
};
use looplens::model::{Run, WarningKind, usage::Usage};

/// Six rounds of the fixture, each of which holds 64 MiB at most.
const FAULTS: u64 = 6 * 24_576;
const MEBIBYTE: f64 = 1_048_576.0;

fn with_phases() -> Option<Scratch> {
    let scratch = Scratch::new();
    build("gcc -O2 -g", &fixture("phases.c"), scratch.path("phases"))?;
    Some(scratch)
}

/// Checks that the parts add up.
#[track_caller]
fn usage_of(run: &Run) -> &Usage {
    let usage = run.usage.as_ref().unwrap();
    let parts = [usage.user_time_s, usage.system_time_s, usage.waiting_time_s];
    assert_near(parts.into_iter().sum(), run.wall_time_s.unwrap(), 1e-6);
    usage
}

fn peak_mebibytes(usage: &Usage) -> Option<f64> {
    Some(usage.peak_memory_bytes? as f64 / MEBIBYTE)
}

#[test]
fn one_thread_has_the_times_that_it_measures_itself() {
    let Some(scratch) = with_phases() else { return };
    let options = format!("-o run.json -- ./phases 0.3 {FAULTS} 0.4");
    let output = profile(&scratch, &options).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let (user_s, system_s) = printed.trim().split_once(' ').unwrap();
    let run = written(&scratch, "run.json");
    let usage = usage_of(&run);
    assert_near(usage.user_time_s, user_s.parse().unwrap(), 0.02);
    assert_near(usage.system_time_s, system_s.parse().unwrap(), 0.02);
    assert_near(usage.user_cpu_s, usage.user_time_s.unwrap(), 0.005);
    assert!(usage.waiting_time_s >= Some(0.39), "{usage:?}");
    let faults = usage.page_faults.unwrap();
    assert!((FAULTS..FAULTS + 500).contains(&faults), "{faults}");
    assert_near(peak_mebibytes(usage), 66.0, 3.0);

    assert!(run.has_warning(WarningKind::Idle));
    let said = String::from_utf8(output.stderr).unwrap();
    for words in [
        "asleep or waiting",
        &format!("waiting; {faults} page faults"),
    ] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn the_processes_of_a_script_count_together_and_repeats_still_add_up() {
    let Some(scratch) = with_phases() else { return };
    let script = format!("./phases 0.4 0 0 & ./phases 0.4 {FAULTS} 0; wait; sleep 0.5");
    profile(&scratch, "-o run.json --repeats 2 -- sh -c")
        .arg(script)
        .succeeds();
    let run = written(&scratch, "run.json");
    let usage = usage_of(&run);
    assert!(usage.user_cpu_s > Some(0.75), "{usage:?}");
    assert!(usage.waiting_time_s > Some(0.35), "{usage:?}");
    assert!(usage.page_faults > Some(FAULTS), "{usage:?}");
    assert_near(peak_mebibytes(usage), 66.0, 3.0);
}

#[test]
fn a_small_program_does_not_get_the_memory_of_looplens() {
    let Some(scratch) = with_phases() else { return };
    profile(&scratch, "-o run.json -- ./phases 0 0 0.4").succeeds();
    let run = written(&scratch, "run.json");
    assert_near(peak_mebibytes(usage_of(&run)), 1.5, 1.4);
}

#[test]
fn work_that_the_command_did_not_wait_for_leaves_no_false_split() {
    let Some(scratch) = with_phases() else { return };
    profile(&scratch, "-o run.json -- sh -c")
        .arg("(./phases 0.4 0 0 &) | cat")
        .succeeds();
    let run = written(&scratch, "run.json");
    assert_eq!(run.usage, None);
    assert!(run.has_warning(WarningKind::Sampling), "{:?}", run.warnings);
}
