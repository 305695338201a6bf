//! The sampler and the loop analysis, on programs that are built here and whose answers are known.
#![cfg(target_arch = "x86_64")]

#[path = "../it/support/basics.rs"]
mod basics;
mod bounded;
mod command;
mod containers;
mod control_flow;
mod debug_formats;
mod endings;
mod layers;
mod library_calls;
mod lines;
mod measured;
mod moved_code;
mod names;
mod perf_data;
mod processes;
mod profiles;
mod rebuilt;
mod sources;
mod times;
mod usage;
mod vectors;

use basics::{Finish, Scratch, program, repository, skip};
use looplens::{
    binary::{Binary, Profile, Recording, SampledRepeat},
    measure::sampling,
    model::{Function, Loop, WarningKind},
};
use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

const PERIOD: Duration = Duration::from_micros(500);

fn fixture(name: &str) -> PathBuf {
    repository("tests/sampling/fixtures").join(name)
}

/// The line of a fixture that carries this comment.
fn marked(name: &str, mark: &str) -> u32 {
    let text = std::fs::read_to_string(fixture(name)).unwrap();
    let comment = format!("/* {mark} */");
    let index = text.lines().position(|line| line.contains(&comment));
    index.unwrap() as u32 + 1
}

/// `line` is a compiler and its flags.
fn build(line: &str, source: &Path, output: PathBuf) -> Option<PathBuf> {
    let mut words = line.split_whitespace();
    let mut compiler = Command::new(program(words.next().unwrap())?);
    compiler
        .current_dir(output.parent().unwrap())
        .args(["-Wall", "-Wextra", "-Werror"]);
    compiler
        .args(words)
        .arg(source)
        .arg("-o")
        .arg(&output)
        .succeeds();
    Some(output)
}

/// Every loop of the functions whose names pass, with its assembly.
fn loops_in(binary: &Path, wanted: impl Fn(&str) -> bool, vector_bits: Option<u32>) -> Vec<Loop> {
    let binary = Binary::open(binary).unwrap();
    let mut loops = Vec::new();
    for function in binary.functions() {
        if !wanted(&function.name()) {
            continue;
        }
        let found = binary.loops(function);
        for described in found.describe(0..found.count(), vector_bits) {
            loops.push(Loop {
                assembly: Some(found.assembly(described.index)),
                ..described.asm
            });
        }
    }
    loops
}

/// The loops of each piece of assembly, which becomes a function.
fn assembled(bodies: &[String], vector_bits: Option<u32>) -> Option<Vec<Vec<Loop>>> {
    let scratch = Scratch::new();
    let function =
        |(n, body)| format!(".text\n.type f{n},@function\nf{n}: {body}\nret\n.size f{n},.-f{n}\n");
    let source = scratch.write(
        "loops.s",
        bodies.iter().enumerate().map(function).collect::<String>(),
    );
    let library = build("gcc -shared -nostdlib", &source, scratch.path("loops.so"))?;
    let loops_of = |n| loops_in(&library, |name| name == format!("f{n}"), vector_bits);
    Some((0..bodies.len()).map(loops_of).collect())
}

struct Sampled {
    recording: Recording,
    elapsed_s: f64,
    printed: String,
}

fn sample(command: &mut Command) -> Option<Sampled> {
    let start = Instant::now();
    let (child, recorder) = sampling::spawn(command.stdout(Stdio::piped()), PERIOD).unwrap();
    let output = child.wait_with_output().unwrap();
    let elapsed_s = start.elapsed().as_secs_f64();
    assert!(output.status.success(), "{command:?}: {output:?}");
    let recording = recorder
        .inspect_err(|why| skip(&format!("sampling. {why}")))
        .ok()?
        .finish();
    Some(Sampled {
        recording,
        elapsed_s,
        printed: String::from_utf8(output.stdout).unwrap(),
    })
}

impl Sampled {
    fn whole(&self) -> SampledRepeat<'_> {
        SampledRepeat::whole(&self.recording, self.elapsed_s)
    }

    fn profile(&self) -> Profile {
        Profile::of(&[self.whole()], Some(512))
    }
}

#[track_caller]
fn function<'a>(profile: &'a Profile, module: &str, name: &str) -> &'a Function {
    let is_it =
        |function: &&Function| function.name == name && function.module.as_deref() == Some(module);
    profile
        .functions
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {name} in {module}: {:#?}", profile.functions))
}

#[track_caller]
fn assert_warns(profile: &Profile, kind: WarningKind, words: &str) {
    let warnings = &profile.warnings;
    let is_there = warnings
        .iter()
        .any(|warning| warning.kind == kind && warning.text.contains(words));
    assert!(is_there, "no {kind:?} with {words:?} in {warnings:#?}");
}

#[track_caller]
fn assert_near(actual: Option<f64>, expected: f64, tolerance: f64) {
    assert!(
        actual.is_some_and(|actual| (actual - expected).abs() <= tolerance),
        "{actual:?} is not {expected}"
    );
}
