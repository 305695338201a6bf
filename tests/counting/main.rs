//! `looplens profile --count`, on programs that are built here and whose counts are known.
#![cfg(target_arch = "x86_64")]

#[path = "../it/support/basics.rs"]
mod basics;
mod code;
mod command;
mod kernels;
mod processes;
mod steadiness;
mod workloads;

use basics::{Finish, Scratch, looplens, program, repository};
use looplens::model::{Count, Loop, Run, WarningKind};
use std::{
    fs,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

/// Closed formulas hold to this share.
const TOLERANCE: f64 = 1e-3;
const C_BUILDS: [&str; 4] = [
    "gcc -O2",
    "gcc -O3 -march=native",
    "clang-16 -O2",
    "clang-16 -O3 -march=native",
];

fn fixture(name: &str) -> PathBuf {
    repository("tests/counting/fixtures").join(name)
}

/// The line of a fixture that ends with this comment.
fn marked(name: &str, comment: &str) -> u32 {
    let text = fs::read_to_string(fixture(name)).unwrap();
    text.lines().position(|it| it.ends_with(comment)).unwrap() as u32 + 1
}

/// `line` is a compiler, its flags and the names of fixtures. Without `-o` it builds `a.out`.
fn build(scratch: &Scratch, line: &str) -> Option<()> {
    let mut words = line.split_whitespace();
    let mut compiler = Command::new(program(words.next().unwrap())?);
    compiler.current_dir(scratch.path("")).arg("-g");
    for word in words {
        let path = fixture(word);
        compiler.arg(if path.is_file() { path } else { word.into() });
    }
    compiler.succeeds();
    Some(())
}

/// `words` are further options and the program.
fn counting(scratch: &Scratch, words: &str) -> Command {
    let mut command = looplens();
    command
        .current_dir(scratch.path(""))
        .args(["profile", "--count", "--rate", "4000", "-o", "profile.json"])
        .args(words.split_whitespace())
        .env("OMP_NUM_THREADS", "2")
        .env("OMP_WAIT_POLICY", "passive")
        .stdin(Stdio::null());
    command
}

/// The profile is read as an upload would be, with all its checks.
fn runs(scratch: &Scratch) -> Vec<Run> {
    let json = fs::read(scratch.path("profile.json")).unwrap();
    basics::read("profile.json", json).unwrap().runs
}

struct Counted {
    run: Run,
    printed: String,
}

fn count(scratch: &Scratch, words: &str) -> Counted {
    let output = counting(scratch, words).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Counted::of(scratch, &output)
}

/// Builds fixtures, counts them, and holds the counts against the formulas that they print.
#[track_caller]
fn check(line: &str) -> Option<Counted> {
    let scratch = Scratch::new();
    build(&scratch, line)?;
    let counted = count(&scratch, "./a.out");
    counted.meets_expectations(line);
    Some(counted)
}

impl Counted {
    fn of(scratch: &Scratch, output: &Output) -> Self {
        Self {
            run: runs(scratch).remove(0),
            printed: String::from_utf8_lossy(&output.stdout).into(),
        }
    }

    /// See fixtures/expect.h.
    #[track_caller]
    fn meets_expectations(&self, context: &str) {
        let lines = Vec::from_iter(self.printed.lines().filter(|it| it.starts_with("expect ")));
        assert!(!lines.is_empty(), "{context}: {}", self.printed);
        for line in lines {
            let [_, function, field, value] = Vec::from_iter(line.split(' '))[..] else {
                panic!("{line}");
            };
            let context = format!("{context}: {line}; {:?}", self.run.warnings);
            assert_near(
                total(&self.run, function, field),
                value.parse().unwrap(),
                &context,
            );
        }
    }
}

/// Compilers add to the names of the parts and clones of a function.
fn is_named(name: &str, function: &str) -> bool {
    name.split('.').next().unwrap().trim_end_matches('_') == function
}

fn loops_of<'a>(run: &'a Run, function: &str) -> Vec<&'a Loop> {
    let is_its = |asm: &&Loop| {
        let symbol = asm.symbol.as_ref().or(asm.function.as_ref());
        symbol.is_some_and(|name| is_named(name, function))
    };
    run.loops.iter().filter(is_its).collect()
}

/// `None` if a part of it is `null`.
fn total(run: &Run, function: &str, field: &str) -> Option<f64> {
    let (items, field) = match field.strip_prefix("loops.") {
        Some(field) => (serde_json::to_value(loops_of(run, function)), field),
        None => {
            let own = run
                .functions
                .iter()
                .filter(|it| is_named(&it.name, function));
            (serde_json::to_value(Vec::from_iter(own)), field)
        }
    };
    let items = items.unwrap();
    let items = basics::items(&items);
    assert!(!items.is_empty(), "{function} is not listed");
    items.iter().map(|item| item[field].as_f64()).sum()
}

#[track_caller]
fn assert_near(actual: Option<f64>, expected: f64, context: &str) {
    assert!(
        actual.is_some_and(|actual| (actual - expected).abs() <= TOLERANCE * expected),
        "{actual:?} is not {expected}: {context}"
    );
}

/// Its sampled loops have no counts and no rate, and a reason with these words.
#[track_caller]
fn assert_uncounted(run: &Run, function: &str, words: &str) {
    let loops = loops_of(run, function);
    assert!(!loops.is_empty(), "{function} has no loops");
    for asm in loops {
        let counts = [
            asm.flops,
            asm.bytes_loaded,
            asm.bytes_stored,
            asm.iterations,
            asm.entries,
        ];
        assert_eq!(
            (counts, asm.gflops),
            ([Count::Unknown; 5], None),
            "{function}"
        );
        let reason = asm.uncounted.as_deref().unwrap();
        assert!(reason.contains(words), "{function}: {reason}");
    }
}

fn warnings_of_counting(run: &Run) -> usize {
    let kinds = run.warning_kinds.iter();
    kinds
        .filter(|kind| **kind == WarningKind::Uncounted)
        .count()
}
