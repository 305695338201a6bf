//! The counting run's input and output, and the ways in which it fails.

use crate::{
    Counted, Scratch, assert_uncounted,
    basics::{eventually, program},
    build, count, counting, runs, total, warnings_of_counting,
};
use looplens::model::Run;
use rustix::process::{Pid, Signal, kill_process};
use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

fn built() -> Option<Scratch> {
    let scratch = Scratch::new();
    build(&scratch, "gcc -O2 second_time.c work.c")?;
    Some(scratch)
}

fn millions(run: &Run) -> Option<f64> {
    total(run, "work", "loops.flops").map(|flops| flops / 1e6)
}

/// Of each time that the program ran.
fn process_ids(scratch: &Scratch) -> Vec<String> {
    let runs = fs::read_to_string(scratch.path("runs")).unwrap_or_default();
    runs.lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_timed_only(run: &Run, words: &str) {
    assert_uncounted(run, "work", words);
    assert!(run.loops[0].wall_time_s > Some(0.0) && run.ending.unwrap().is_success());
    assert_eq!((warnings_of_counting(run), run.gflops), (1, None));
}

#[test]
fn it_runs_once_after_the_repeats_and_is_not_heard() {
    let Some(scratch) = built() else { return };
    let output = counting(&scratch, "--repeats 2 ./a.out").output().unwrap();
    let counted = Counted::of(&scratch, &output);
    assert_eq!(counted.printed, "on stdout\n".repeat(2));
    assert_eq!(
        String::from_utf8_lossy(&output.stderr)
            .matches("on stderr")
            .count(),
        2
    );
    assert_eq!(
        (process_ids(&scratch).len(), counted.run.samples_s.len()),
        (3, 2)
    );
    assert_eq!(millions(&counted.run), Some(40.0));
}

#[test]
fn each_folder_gets_its_own_counts() {
    let Some(scratch) = built() else { return };
    scratch.write("a/input", "30");
    scratch.write("b/input", "50");
    scratch.write("run.sh", "../a.out reads < input");
    count(&scratch, "--in a --in b sh ../run.sh");
    let counts = Vec::from_iter(runs(&scratch).iter().map(millions));
    assert_eq!(counts, [Some(30.0), Some(50.0)]);
}

#[test]
fn a_file_and_a_pipe_are_read_again() {
    let Some(scratch) = built() else { return };
    let file = File::open(scratch.write("input", "33\n")).unwrap();
    let (pipe, mut writer) = std::io::pipe().unwrap();
    // The pipe stays open, as if there were more to come.
    writer.write_all(b"33\n").unwrap();
    for input in [Stdio::from(file), pipe.into()] {
        let mut command = counting(&scratch, "--repeats 2 ./a.out reads");
        let output = command.stdin(input).output().unwrap();
        assert_eq!(millions(&Counted::of(&scratch, &output).run), Some(33.0));
    }
}

#[test]
fn a_terminal_matters_only_if_it_is_read() {
    let Some(script) = program("script") else {
        return;
    };
    let Some(scratch) = built() else { return };
    let on_terminal = |argument: &str| {
        let looplens = env!("CARGO_BIN_EXE_looplens");
        let line =
            format!("{looplens} profile --count --rate 4000 -o profile.json ./a.out {argument}");
        let mut command = Command::new(&script);
        command
            .current_dir(scratch.path(""))
            .args(["-qec", &line, "/dev/null"]);
        let typed = File::open(scratch.write("typed", "33\n")).unwrap();
        Counted::of(&scratch, &command.stdin(typed).output().unwrap()).run
    };
    assert_eq!(millions(&on_terminal("deaf")), Some(40.0));
    assert_timed_only(&on_terminal("reads"), "typed at the terminal");
}

#[test]
fn a_counting_run_that_fails_loses_nothing() {
    for (behaviour, words) in [
        ("crashes", "signal 6"),
        ("fails", "the file exists already"),
        ("hangs", "was ended after"),
        ("shirks", "differs from run to run"),
    ] {
        let Some(scratch) = built() else { return };
        scratch.write("run.sh", format!("exec ./a.out {behaviour}"));
        assert_timed_only(&count(&scratch, "sh run.sh").run, words);
    }
}

#[test]
fn a_program_that_always_fails_is_counted_and_keeps_its_status() {
    let Some(scratch) = built() else { return };
    let output = counting(&scratch, "./a.out always-fails").output().unwrap();
    assert_eq!(output.status.code(), Some(4));
    assert_eq!(millions(&Counted::of(&scratch, &output).run), Some(40.0));
}

#[test]
fn where_tracing_is_forbidden_the_reason_is_given() {
    let Some(scratch) = built() else { return };
    build(&scratch, "gcc without_ptrace.c -o without_ptrace");
    let inner = counting(&scratch, "./a.out");
    let mut command = Command::new(scratch.path("without_ptrace"));
    command
        .current_dir(scratch.path(""))
        .arg(inner.get_program())
        .args(inner.get_args());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_timed_only(&Counted::of(&scratch, &output).run, "ptrace");
}

#[test]
fn the_timed_profile_is_written_first_and_outlives_an_interruption() {
    for signal in [Signal::TERM, Signal::KILL] {
        let Some(scratch) = built() else { return };
        let mut command = counting(&scratch, "./a.out hangs");
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let counting = eventually("the counting run", || process_ids(&scratch).get(1).cloned());
        assert!(runs(&scratch)[0].loops[0].flops.was_not_tried());
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait().unwrap();
        let executable = Path::new("/proc").join(counting).join("exe");
        eventually("its end", || (!executable.exists()).then_some(()));
        if signal == Signal::TERM {
            assert!(status.success());
            assert_timed_only(&runs(&scratch)[0], "was stopped");
        }
    }
}
