//! `looplens tune` and a workload's `check`, with real compilers.

#[path = "../it/support/basics.rs"]
mod basics;

use basics::{Finish, Scratch, eventually, looplens, program, repository};
use looplens::model::{
    Document,
    tuning::{Trial, TrialOutcome, Tuning},
};
use rustix::process::{Pid, Signal, kill_process};
use std::{
    fs,
    process::{Command, Stdio},
};

const AXES: [&str; 8] = [
    "level",
    "target",
    "floating point",
    "vector width",
    "unrolling",
    "link-time optimisation",
    "profile",
    "prefetching",
];
const ANSWER: &str = "check = 'grep -qx \"answer 42\" $OUTPUT'";

/// A node whose workload `w` is one fixture, and whose flag space has only the `kept` axes.
fn node(compiler: &str, source: &str, workload: &str, kept: &[&str], more: &str) -> Scratch {
    let scratch = Scratch::new();
    let text = fs::read(repository("tests/tuning/fixtures").join(source)).unwrap();
    scratch.write("w/app.c", text);
    let rules = "app: app.o\n\t$(CC) $(LDFLAGS) app.o -o app\n";
    scratch.write("w/Makefile", rules);
    let mut config = format!(
        "[compilers.cc]\npath = '{compiler}'\n\
         [workloads.w]\nfolder = 'w'\nbuild = 'make'\nrun = './app'\n{workload}\n{more}\n"
    );
    for name in AXES.iter().filter(|name| !kept.contains(name)) {
        config += &format!("[[tune.cc]]\nname = '{name}'\n");
    }
    scratch.write("node.toml", config);
    scratch
}

fn command(scratch: &Scratch, line: &str) -> Command {
    let mut command = looplens();
    command.args(line.split(' ')).args(["--workload", "w"]);
    command.arg("--config").arg(scratch.path("node.toml"));
    command
}

/// Read as an upload would be. Also gives what people are told.
fn tuned(scratch: &Scratch, options: &[&str]) -> (Document, Tuning, String) {
    let output = command(scratch, "tune").args(options).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{messages}");
    let mut document = basics::read("tuned.json", output.stdout).unwrap();
    let tuning = *document.tuning.take().unwrap();
    (document, tuning, messages)
}

#[track_caller]
fn trial<'a>(tuning: &'a Tuning, flag: &str) -> &'a Trial {
    let found = tuning.trials.iter().find(|it| it.flags.contains(flag));
    found.unwrap_or_else(|| panic!("{flag} was not tried: {tuning:#?}"))
}

#[test]
fn builds_that_fail_in_any_way_are_recorded_and_the_gain_is_proved_afresh() {
    let own = "[[tune.gcc]]\nname = 'faults'\nchoices = ['-DBROKEN', '-DCRASH', '-DHANG']\n\
               [[tune.gcc]]\nname = 'idle'\nchoices = ['-DIDLE']\nstart = true\n\
               [[tune.gcc]]\nname = 'own'\nchoices = ['-DQUICK']";
    let scratch = node("gcc", "rested.c", ANSWER, &["floating point"], own);
    let (document, tuning, messages) = tuned(&scratch, &["--baseline-flags", "-O1 -DN=4"]);
    for (flag, outcome, words) in [
        ("-DBROKEN", TrialOutcome::DidNotBuild, "this does not build"),
        ("-DCRASH", TrialOutcome::Crashed, "SIGABRT"),
        ("-DHANG", TrialOutcome::TimedOut, "stopped after"),
        ("-ffast-math", TrialOutcome::FailedCheck, "check failed"),
    ] {
        let trial = trial(&tuning, flag);
        assert_eq!((trial.outcome, trial.samples_s.len()), (outcome, 0));
        assert!(trial.error.as_ref().unwrap().contains(words), "{trial:?}");
    }
    let idle = trial(&tuning, "-DIDLE");
    assert_eq!((idle.same_code_as, idle.samples_s.len()), (Some(0), 0));

    let best = tuning.best.as_ref().unwrap();
    assert_eq!((&*best.compiler, &*best.flags), ("cc", "-O1 -DN=4 -DQUICK"));
    assert!(
        messages.contains("CC = gcc\nCFLAGS = -O1 -DN=4 -DQUICK\n"),
        "{messages}"
    );
    let [baseline, winner] = &document.runs[..] else {
        panic!("{:?}", document.runs.len());
    };
    assert!(baseline.batch.is_some() && baseline.batch == winner.batch);
    assert_eq!(winner.samples_s.len(), best.repeats);
    assert_eq!(winner.labels["flags"], "-O1 -DN=4 -DQUICK -g");
    let ratio = baseline.wall_time_s.unwrap() / winner.wall_time_s.unwrap();
    assert!((ratio / best.speedup - 1.0).abs() < 1e-5 && best.interval[0] > 1.03);
    assert!(tuning.finished && tuning.baseline.flags == "-O1 -DN=4");
}

#[test]
fn without_a_check_no_result_is_put_at_risk_and_nothing_wins() {
    let scratch = node("gcc", "rested.c", "", &["floating point", "level"], "");
    let (_, tuning, messages) = tuned(&scratch, &[]);
    assert!(
        tuning
            .trials
            .iter()
            .all(|it| !it.flags.contains("-ffast-math"))
    );
    assert!(tuning.best.is_none() && tuning.trials.len() > 1);
    assert!(messages.contains("has no `check`") && messages.contains("-ffast-math"));
    assert!(messages.contains("Nothing"), "{messages}");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_sum_in_the_profile_suggests_its_flag_and_a_profile_guides_a_build() {
    for compiler in ["gcc", "clang-16"] {
        if program(compiler).is_none() {
            continue;
        }
        let check = "check = 'grep -qx 198001000 \"$OUTPUT\"'";
        let kept = [
            "level",
            "floating point",
            "profile",
            "link-time optimisation",
        ];
        let scratch = node(compiler, "sum.c", check, &kept, "");
        let (document, tuning, _) = tuned(&scratch, &[]);
        let first_change = &tuning.trials[2];
        assert_eq!(first_change.flags, "-O3 -ffast-math");
        let reason = first_change.suggested_by.as_ref().unwrap();
        assert!(
            reason.contains("app.c:8") && reason.contains("reordered"),
            "{reason}"
        );
        for flag in ["-fprofile-use=PROFILE_DIR", "-flto"] {
            assert!(!trial(&tuning, flag).outcome.is_failure(), "{tuning:#?}");
        }
        assert!(tuning.best.unwrap().flags.contains("-math"));
        assert!(
            document
                .runs
                .iter()
                .all(|run| run.loops[0].flops.get().is_some())
        );
    }
}

#[test]
fn an_interrupted_search_prints_its_trials_and_claims_nothing() {
    let scratch = node("gcc", "rested.c", "check = 'echo >> $COUNT'", &AXES, "");
    let mut tune = command(&scratch, "tune");
    tune.env("COUNT", scratch.path("count"));
    let child = tune
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let runs = || fs::read(scratch.path("count")).unwrap_or_default().len();
    eventually("some trials", || (runs() > 5).then_some(()));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let tuning = basics::read("t.json", output.stdout)
        .unwrap()
        .tuning
        .unwrap();
    assert!(!tuning.finished && tuning.best.is_none());
    assert!(tuning.trials.len() > 1 && !tuning.trials[0].samples_s.is_empty());
}

#[test]
fn a_search_that_cannot_be_right_is_refused_with_the_cause() {
    let scratch = node(
        "gcc",
        "rested.c",
        "check = 'echo off by one; false'",
        &[],
        "",
    );
    let message = command(&scratch, "tune").fails(1);
    assert!(
        message.contains("the baseline, cc -O2, failed the check"),
        "{message}"
    );
    assert!(message.contains("off by one"), "{message}");
    assert!(
        command(&scratch, "tune --budget soon")
            .fails(2)
            .contains("90s")
    );

    let config = fs::read_to_string(scratch.path("node.toml")).unwrap();
    let config = config.replace("; false", "");
    for (from, to, words) in [
        ("build = 'make'", "", "no build line"),
        (
            "build = 'make'",
            "build = 'make CFLAGS=-O1'",
            "compiled without -O2",
        ),
        (
            "run = './app'",
            "run = 'sleep 0.1'",
            "loaded nothing that the build line wrote",
        ),
        ("name = 'level'", "name = 'level'\nchoises = []", "choises"),
    ] {
        scratch.write("node.toml", config.replace(from, to));
        let message = command(&scratch, "tune").fails(1);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_ordinary_job_checks_each_run_and_gives_no_result_of_a_wrong_one() {
    let check = "check = 'cat $OUTPUT >> $SEEN; grep -q 42 $OUTPUT'\ncount = false";
    let scratch = node("gcc", "rested.c", check, &[], "");
    let measure = |flags: &str| {
        let mut command = command(&scratch, &format!("measure --repeats 3 --flags {flags}"));
        command.env("SEEN", scratch.path("seen"));
        command
    };
    measure("O2").succeeds();
    let seen = fs::read_to_string(scratch.path("seen")).unwrap();
    assert_eq!(seen, "answer 42\n".repeat(3));
    assert!(measure("native").fails(1).contains("check failed"));
}
