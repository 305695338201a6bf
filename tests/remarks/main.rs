//! Compilers' remarks and time by line, with real compilers on loops whose fate is known.
#![cfg(target_arch = "x86_64")]

#[path = "../it/support/basics.rs"]
mod basics;
mod causes;
mod intel;
mod lines;
mod logs;
mod mismatches;
mod paths;
mod workloads;

use basics::{Finish, Scratch, looplens, program, repository};
use looplens::model::{
    Document, Loop, Run, WarningKind, base_name,
    remark::{Hindrance, Remark, RemarkKind},
};
use std::{fs, process::Command};

const GCC_LOG: &str = "-fopt-info-vec-optimized-missed";
const GCC_FULL_LOG: &str = "-fopt-info-vec-optimized-missed-internals";
const CLANG_LOG: &str =
    "-Rpass=loop-vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize";
const RECORD: &str = "-fsave-optimization-record";

/// A folder with copies of the fixtures.
struct Project(Scratch);

impl Project {
    /// `None` if one of the programs is missing.
    fn needing(programs: &[&str]) -> Option<Self> {
        for name in programs {
            program(name)?;
        }
        let scratch = Scratch::new();
        for entry in fs::read_dir(repository("tests/remarks/fixtures")).unwrap() {
            let entry = entry.unwrap();
            let name = entry.file_name().into_string().unwrap();
            scratch.write(&name, fs::read(entry.path()).unwrap());
        }
        Some(Self(scratch))
    }

    /// With what the compiler printed in `log`, and the program in `app`.
    fn built(compiler: &str, arguments: &str) -> Option<Self> {
        let project = Self::needing(&[compiler])?;
        project.shell(&format!("{compiler} -g -O3 {arguments} -o app -lm 2> log"));
        Some(project)
    }

    #[track_caller]
    fn shell(&self, line: &str) -> String {
        let mut command = Command::new("bash");
        command.args(["-ec", line]).current_dir(self.0.path(""));
        command.succeeds()
    }

    fn command(&self, options: &str) -> Command {
        let mut command = looplens();
        command
            .current_dir(self.0.path(""))
            .args(["profile", "--rate", "4000", "--output", "profile.out"])
            .args(options.split_whitespace());
        command
    }

    #[track_caller]
    fn profile(&self, options: &str) -> Run {
        self.command(options).args(["--", "./app"]).succeeds();
        let json = fs::read(self.0.path("profile.out")).unwrap();
        let mut document: Document = serde_json::from_slice(&json).unwrap();
        document.runs.remove(0)
    }
}

/// The line of a fixture that carries this comment.
fn marked(file: &str, mark: &str) -> u32 {
    let text = fs::read_to_string(repository("tests/remarks/fixtures").join(file)).unwrap();
    let comment = format!("/* {mark} */");
    text.lines().position(|it| it.contains(&comment)).unwrap() as u32 + 1
}

/// The hottest first.
#[track_caller]
fn loops_at<'a>(run: &'a Run, file: &str, mark: &str) -> Vec<&'a Loop> {
    let line = Some(marked(file, mark));
    let is_it = |asm: &&Loop| asm.line == line && asm.file.as_deref().map(base_name) == Some(file);
    let loops = Vec::from_iter(run.loops.iter().filter(is_it));
    assert!(!loops.is_empty(), "no loop {mark} in {file}");
    loops
}

#[track_caller]
fn remarks_at<'a>(run: &'a Run, file: &str, mark: &str) -> &'a [Remark] {
    &loops_at(run, file, mark)[0].remarks
}

/// What a loop's remarks come to.
#[derive(Debug, PartialEq)]
enum Said {
    Nothing,
    Vectorized,
    /// With a second version, in case the arrays overlap.
    Versioned,
    Scalar(Option<Hindrance>),
    Other(Vec<Remark>),
}

fn said(remarks: &[Remark]) -> Said {
    let has = |kind| remarks.iter().any(|it| it.kind == kind);
    let causes = Vec::from_iter(remarks.iter().filter_map(|it| it.cause));
    let is_vectorized = has(RemarkKind::Vectorized);
    let is_scalar = has(RemarkKind::NotVectorized);
    match causes[..] {
        _ if remarks.is_empty() => Said::Nothing,
        [] if is_vectorized && !is_scalar => Said::Vectorized,
        [Hindrance::Aliasing] if is_vectorized && !is_scalar => Said::Versioned,
        [] | [_] if is_scalar && !is_vectorized => Said::Scalar(causes.first().copied()),
        _ => Said::Other(remarks.to_vec()),
    }
}

#[track_caller]
fn assert_said(run: &Run, file: &str, expected: &[(&str, Said)]) {
    for (mark, expected) in expected {
        let remarks = remarks_at(run, file, mark);
        assert_eq!(
            &said(remarks),
            expected,
            "{mark}: {remarks:?} {:?}",
            run.warnings
        );
    }
}

/// Those on remarks.
fn warnings(run: &Run) -> Vec<&str> {
    let all = run.warnings.iter().zip(&run.warning_kinds);
    let own = all.filter(|(_, kind)| **kind == WarningKind::Remarks);
    own.map(|(text, _)| text.as_str()).collect()
}

#[track_caller]
fn assert_no_remarks_but_warning(run: &Run, words: &str) {
    let remarks = Vec::from_iter(run.loops.iter().flat_map(|asm| &asm.remarks));
    assert!(remarks.is_empty(), "{remarks:?}");
    let warnings = warnings(run);
    assert!(warnings.iter().any(|it| it.contains(words)), "{warnings:?}");
}
