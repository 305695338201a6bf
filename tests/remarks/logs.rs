//! Logs as builds leave them: noisy, interleaved, huge, empty or damaged.

use super::{causes::BY_CLANG, *};

#[test]
fn a_file_that_cannot_be_read_stops_the_profile_before_the_program_runs() {
    let Some(project) = Project::built("gcc", &format!("{RECORD} causes.c")) else {
        return;
    };
    project.shell("head -c 3000 *.json.gz > cut.gz; printf RMRK > bitstream");
    for (file, words) in [
        ("gone", "No such file"),
        ("cut.gz", "cut.gz"),
        ("bitstream", "=yaml"),
    ] {
        let mut command = project.command(&format!("--remarks {file} -- touch ran"));
        let error = command.fails(1);
        assert!(
            error.contains("cannot read the remarks") && error.contains(words),
            "{error}"
        );
        assert!(!project.0.path("ran").exists());
    }
}

#[test]
fn a_log_without_remarks_or_on_other_files_names_the_flags() {
    let Some(project) = Project::built("gcc", "causes.c") else {
        return;
    };
    assert_no_remarks_but_warning(&project.profile("--remarks log"), GCC_LOG);
    project.shell(&format!(
        "cp causes.c other.c; gcc -O3 -c {GCC_LOG} other.c 2> log"
    ));
    assert_no_remarks_but_warning(&project.profile("--remarks log"), "No remark fits");
}

#[test]
fn stamps_line_endings_and_another_jobs_remarks_change_nothing() {
    let arguments = format!("-fopenmp -fno-caret-diagnostics {CLANG_LOG} causes.c");
    let Some(project) = Project::built("clang-16", &arguments) else {
        return;
    };
    project.shell(&format!(
        "(cat repeat.h; cat causes.c) > other.c
         clang-16 -g -O3 -c -fno-caret-diagnostics {CLANG_LOG} other.c 2> other.log
         tail -n +2 other.log | paste -d '\\n' log - |
             sed 's/^/2026-01-02T03:04:05.6Z /; s/$/\\r/' | gzip > mixed"
    ));
    assert_said(&project.profile("--remarks mixed"), "causes.c", &BY_CLANG);
}

#[test]
fn a_message_that_gcc_tore_from_its_position_is_not_believed() {
    let Some(project) = Project::built("gcc", "causes.c") else {
        return;
    };
    let line = marked("causes.c", "recurrence");
    project.0.write(
        "log",
        format!(
            "causes.c:{line}:23: missed: other.c:3:5: missed: couldn't vectorize loop\n\
             causes.c:{line}:23: missed: couldn't vectorize loop\n\
             not vectorized: control flow in loop.\n"
        ),
    );
    assert_no_remarks_but_warning(&project.profile("--remarks log"), "make -O");
}

#[test]
fn a_log_far_larger_than_the_memory_at_hand_is_read() {
    let Some(project) = Project::built("clang-16", &format!("-fopenmp {CLANG_LOG} causes.c"))
    else {
        return;
    };
    // One line of 300 MB, then the same remarks again and again.
    project.shell(&format!(
        "(head -c 300M /dev/zero; echo; for i in $(seq 200); do cat log; done) |
         (ulimit -d 200000
          {} profile --rate 4000 --remarks /dev/stdin --output profile.out -- ./app)",
        env!("CARGO_BIN_EXE_looplens")
    ));
    let json = fs::read(project.0.path("profile.out")).unwrap();
    let document: Document = serde_json::from_slice(&json).unwrap();
    assert_said(&document.runs[0], "causes.c", &BY_CLANG);
    assert_eq!(remarks_at(&document.runs[0], "causes.c", "sum").len(), 1);
}
