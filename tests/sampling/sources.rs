//! What a profile keeps of the source, and which files it will not read.

use crate::{
    Finish, Scratch, build,
    command::{profile, written},
    loops_in,
};
use looplens::model::{Loop, Run, WarningKind, source::Fingerprint};
use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

const INNER: &str = "for (long i = 0; i < n; i++)\n        x = 3 / (x + 1);";

/// The outer loop of line 4 runs twice, so it gets no sample. `INNER` begins on line 5.
fn nest() -> String {
    format!(
        "volatile long rounds = 2, n = 20000000;
int main(void) {{
    double x = 1;
    for (long round = 0; round < rounds; round++) {{
    x += 1; {INNER} x += 2;
    }}
    return x < 0;
}}
"
    )
}

/// The source, beside the program `app`.
fn built(scratch: &Scratch, compiler: &str, text: &str) -> Option<PathBuf> {
    let source = scratch.write("nest.c", text);
    let line = format!("{compiler} -O1 -g -w");
    build(&line, &source, scratch.path("app")).map(|_| source)
}

fn profiled(scratch: &Scratch, options: &str) -> Run {
    profile(scratch, &format!("{options} -o run.json -- ./app")).succeeds();
    written(scratch, "run.json")
}

fn innermost(scratch: &Scratch) -> Loop {
    let mut loops = loops_in(&scratch.path("app"), |name| name == "main", None);
    loops.pop().unwrap()
}

fn touch(path: &Path, time: SystemTime) {
    let file = fs::File::options().append(true).open(path).unwrap();
    file.set_modified(time).unwrap();
}

fn later() -> SystemTime {
    SystemTime::now() + Duration::from_secs(5)
}

#[test]
fn a_profile_has_whole_nests_and_the_text_of_each_statement_alone() {
    let scratch = Scratch::new();
    if built(&scratch, "gcc", &nest()).is_none() {
        return;
    }
    let run = profiled(&scratch, "--repeats 2");
    let inner = &run.loops[0];
    let source = inner.source.as_ref().unwrap();
    assert_eq!(source.first, 5);
    assert_eq!(source.text, format!("{:12}{INNER}", ""));
    let fingerprint = Fingerprint::of(INNER, "nest.c").unwrap().to_string();
    assert_eq!(inner.fingerprint.as_ref(), Some(&fingerprint));

    let outer = run.loops.iter().find(|asm| asm.line == Some(4)).unwrap();
    assert_eq!(inner.within, outer.asm_id);
    assert_eq!(outer.samples_s.len(), 2);
    assert!(outer.coverage_pct < Some(2.0) && outer.source.is_some());
    assert!(!run.has_warning(WarningKind::UnreadSource));

    let run = profiled(&scratch, "--no-source");
    assert_eq!(run.loops[0].fingerprint, Some(fingerprint));
    let json = fs::read_to_string(scratch.path("run.json")).unwrap();
    assert!(!json.contains("x + 1"));
}

#[test]
fn a_long_loop_keeps_its_beginning_and_a_fingerprint_of_all() {
    let scratch = Scratch::new();
    for filler in ["\n".repeat(400), format!("\n/* {} */", "é".repeat(20_000))] {
        let long = INNER.replace('\n', &filler);
        if built(&scratch, "gcc", &nest().replace(INNER, &long)).is_none() {
            return;
        }
        let asm = innermost(&scratch);
        let text = asm.source.unwrap().text;
        assert!(text.contains("for (") && !text.contains("x + 1"), "{text}");
        let whole = Fingerprint::of(INNER, "nest.c").unwrap();
        assert_eq!(asm.fingerprint, Some(whole.to_string()));
    }
}

#[test]
fn a_source_that_is_newer_or_gone_is_named_in_one_warning() {
    let scratch = Scratch::new();
    let Some(source) = built(&scratch, "gcc", &nest()) else {
        return;
    };
    let check = |words: &str| {
        let run = profiled(&scratch, "");
        let hottest = &run.loops[0];
        assert_eq!(hottest.line, Some(5));
        assert!(hottest.source.is_none() && hottest.fingerprint.is_none());
        assert!(run.has_warning(WarningKind::UnreadSource));
        let mentions = run.warnings.concat().matches(words).count();
        assert_eq!(mentions, 1, "{:?}", run.warnings);
    };
    touch(&source, later());
    check("nest.c is newer than the binary");
    fs::remove_file(source).unwrap();
    check("nest.c cannot be read");
}

#[test]
fn a_checksum_counts_for_more_than_a_date() {
    let scratch = Scratch::new();
    let Some(source) = built(&scratch, "clang-16 -gdwarf-5", &nest()) else {
        return;
    };
    touch(&source, later());
    assert!(innermost(&scratch).fingerprint.is_some());
    fs::write(&source, nest().replace("3 /", "4 /")).unwrap();
    touch(&source, SystemTime::UNIX_EPOCH);
    assert_eq!(innermost(&scratch).fingerprint, None);
}

#[test]
fn only_regular_source_files_of_bounded_size_are_read() {
    let scratch = Scratch::new();
    let is_read = |name: &str| {
        let path = scratch.path(name);
        let text = format!("#line 1 {path:?}\n{}", nest());
        built(&scratch, "gcc", &text)?;
        let asm = innermost(&scratch);
        assert_eq!(asm.file.as_deref(), path.to_str());
        Some(asm.source.is_some())
    };
    scratch.write("copy.c", nest());
    let Some(is_copy_read) = is_read("copy.c") else {
        return;
    };
    assert!(is_copy_read);
    let notes = scratch.write("notes.txt", nest());
    symlink(notes, scratch.path("link.c")).unwrap();
    scratch.write("huge.c", nest() + &" ".repeat(17 << 20));
    Command::new("mkfifo")
        .arg(scratch.path("pipe.c"))
        .succeeds();
    for name in ["notes.txt", "link.c", "huge.c", "pipe.c"] {
        assert_eq!(is_read(name), Some(false), "{name}");
    }
}
