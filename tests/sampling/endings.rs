//! What `looplens profile` records of how its program ended.

use super::{
    basics::{Finish, Scratch, eventually, program},
    command::{profile, written},
};
use looplens::model::{
    Ending, Run,
    WarningKind::{Incomplete, RepeatLeftOut},
};
use rustix::process::{Pid, Signal, kill_process};
use std::{
    fs,
    process::{Child, Command, Stdio},
};

const SIGTERM: i32 = 15;
/// Creates a file, and runs until that is gone.
const WAITING: &str = ": > began; while [ -e began ]; do sleep 0.05; done";

fn exited(status: i32) -> Ending {
    Ending {
        status: Some(status),
        signal: None,
    }
}

#[track_caller]
fn run_of(script: &str, status: i32) -> Run {
    let scratch = Scratch::new();
    profile(&scratch, "--repeats 3 -o run.json -- sh -c")
        .arg(script)
        .fails(status);
    written(&scratch, "run.json")
}

/// Sends the signal to looplens once its program runs.
fn signalled(command: &mut Command, scratch: &Scratch, signal: Signal) -> Child {
    let running = command.stderr(Stdio::null()).spawn().unwrap();
    eventually("the program", || {
        scratch.path("began").exists().then_some(())
    });
    kill_process(Pid::from_child(&running), signal).unwrap();
    running
}

#[track_caller]
fn terminated(script: &str, status: i32) -> Run {
    let scratch = Scratch::new();
    let mut command = profile(&scratch, "--repeats 3 -o run.json -- sh -c");
    let mut running = signalled(command.arg(script), &scratch, Signal::TERM);
    assert_eq!(running.wait().unwrap().code(), Some(status));
    written(&scratch, "run.json")
}

#[test]
fn a_whole_run_has_its_ending_too() {
    let run = run_of("exit 0", 0);
    assert_eq!(run.ending, Some(exited(0)));
    assert_eq!(run.samples_s.len(), 3);
    assert!(!run.has_warning(Incomplete) && !run.has_warning(RepeatLeftOut));
}

#[test]
fn a_failed_or_timed_out_run_is_incomplete() {
    for (script, status) in [("exit 42", 42), ("timeout 0.1 sleep 10", 124)] {
        let run = run_of(script, status);
        assert_eq!(run.ending, Some(exited(status)));
        assert_eq!(run.warning_kinds[0], Incomplete);
        assert!(run.warnings[0].contains(&format!("exit status {status}")));
    }
}

#[test]
fn a_later_repeat_that_fails_is_left_out_and_fails_the_run() {
    let run = run_of("[ ! -e ran ] || exit 7; : > ran", 7);
    assert_eq!(run.ending, Some(exited(7)));
    assert_eq!(run.samples_s.len(), 1);
    assert!(run.has_warning(RepeatLeftOut) && !run.has_warning(Incomplete));
}

#[test]
fn a_terminated_program_still_leaves_its_profile() {
    let run = terminated(WAITING, 128 + SIGTERM);
    let ending = run.ending.unwrap();
    assert_eq!(ending.status, None);
    assert_eq!(ending.signal, Some(SIGTERM));
    assert!(run.has_warning(Incomplete));
}

#[test]
fn a_program_that_exits_politely_on_a_signal_was_stopped_all_the_same() {
    let run = terminated(&format!("trap 'exit 0' TERM; {WAITING}"), 0);
    let ending = run.ending.unwrap();
    assert_eq!(ending.status, Some(0));
    assert_eq!(ending.signal, Some(SIGTERM));
    assert_eq!(run.samples_s.len(), 1);
    assert!(run.has_warning(Incomplete));
}

#[test]
fn under_nohup_a_hangup_stops_nothing() {
    let Some(nohup) = program("nohup") else {
        return;
    };
    let scratch = Scratch::new();
    let mut command = Command::new(nohup);
    command
        .current_dir(scratch.path("."))
        .arg(env!("CARGO_BIN_EXE_looplens"))
        .args(["profile", "-o", "run.json", "--", "sh", "-c", WAITING]);
    let mut running = signalled(&mut command, &scratch, Signal::HUP);
    fs::remove_file(scratch.path("began")).unwrap();
    assert!(running.wait().unwrap().success());
    assert_eq!(written(&scratch, "run.json").ending, Some(exited(0)));
}
