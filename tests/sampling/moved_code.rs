//! Code that runs from memory instead of a file: text that was moved there, and code made there.

use crate::{Scratch, assert_near, assert_warns, build, fixture, function, program, sample};
use looplens::{binary::Profile, model::WarningKind::UnreadCode};
use std::{fs, process::Command};

/// Holds `moved` and `plugin.so`.
fn built() -> Option<Scratch> {
    let scratch = Scratch::new();
    let line = "gcc -O2 -g -fno-toplevel-reorder";
    build(line, &fixture("moved.c"), scratch.path("moved"))?;
    let line = "gcc -O2 -g -fPIC -shared";
    build(line, &fixture("plugin.c"), scratch.path("plugin.so"))?;
    Some(scratch)
}

/// What the program prints is the name of a file that it leaves behind.
fn profile_of(command: &mut Command) -> Option<Profile> {
    let sampled = sample(command)?;
    fs::remove_file(sampled.printed.trim()).ok();
    Some(sampled.profile())
}

fn profile_of_moved(scratch: &Scratch, words: &str) -> Option<Profile> {
    let mut command = Command::new(scratch.path("moved"));
    profile_of(
        command
            .current_dir(scratch.path("."))
            .args(words.split(' ')),
    )
}

#[test]
fn text_that_was_moved_to_other_pages_keeps_its_loops() {
    let Some(scratch) = built() else {
        return;
    };
    for (words, name, file) in [
        ("anonymous", "own", "moved.c"),
        ("shared", "own", "moved.c"),
        ("anonymous ./plugin.so", "burn", "plugin.c"),
        ("shared ./plugin.so", "burn", "plugin.c"),
    ] {
        let Some(profile) = profile_of_moved(&scratch, words) else {
            return;
        };
        let hottest = &profile.loops[0];
        assert_eq!(hottest.function.as_deref(), Some(name), "{words}");
        assert!(hottest.file.as_ref().unwrap().ends_with(file), "{words}");
        assert_near(hottest.coverage_pct, 100.0, 10.0);
    }
}

#[test]
fn other_code_at_the_address_of_a_function_is_not_that_function() {
    let Some(scratch) = built() else {
        return;
    };
    for words in ["other", "other ./plugin.so"] {
        let Some(profile) = profile_of_moved(&scratch, words) else {
            return;
        };
        let made = function(&profile, "[anon]", "[unknown]");
        assert_near(made.coverage_pct, 100.0, 10.0);
        assert_warns(&profile, UnreadCode, "code made at run time");
    }
}

#[test]
fn code_made_at_run_time_has_the_names_that_its_process_lists() {
    let Some(profile) = built().and_then(|it| profile_of_moved(&it, "names listed")) else {
        return;
    };
    for (name, share) in [("first (made)", 75.0), ("second", 25.0)] {
        assert_near(function(&profile, "[anon]", name).coverage_pct, share, 8.0);
    }
    assert_warns(&profile, UnreadCode, "has no loops");
}

#[test]
fn a_list_of_names_that_cannot_be_trusted_is_not_read() {
    let Some(scratch) = built() else {
        return;
    };
    let mut cases = vec![
        ("none", "if the runtime lists them"),
        ("link", "it is a link"),
        ("old", "older than the process"),
        ("huge", "larger than 256 MiB"),
    ];
    // Only root can give a file away.
    if rustix::process::geteuid().is_root() {
        cases.push(("foreign", "belongs to another user"));
    }
    for (how, reason) in cases {
        let Some(profile) = profile_of_moved(&scratch, &format!("names {how}")) else {
            return;
        };
        let made = function(&profile, "[anon]", "[unknown]");
        assert_near(made.coverage_pct, 100.0, 10.0);
        assert_warns(&profile, UnreadCode, reason);
    }
}

#[test]
fn javascript_functions_are_named() {
    let Some(node) = program("node") else {
        return;
    };
    let script = "function relax(x) { for (let i = 0; i < 1e6; i++) x = 3 / (x + 1); return x; }
                  let x = 1;
                  while (process.cpuUsage().user < 1e6) x = relax(x);
                  console.log(`/tmp/perf-${process.pid}.map`);";
    let scratch = Scratch::new();
    let mut command = Command::new(node);
    command
        .current_dir(scratch.path("."))
        .args(["--perf-basic-prof", "-e", script]);
    let Some(profile) = profile_of(&mut command) else {
        return;
    };
    let hottest = &profile.functions[0];
    assert!(hottest.name.contains("relax"), "{hottest:?}");
    assert_warns(&profile, UnreadCode, "named from /tmp/perf-PID.map");
}
