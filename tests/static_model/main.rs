//! The static model and `looplens loops`, on code that is built here and whose answers are known.
#![cfg(target_arch = "x86_64")]

#[path = "../it/support/basics.rs"]
mod basics;
mod chains;
mod command;
mod cycles;
mod effort;
mod functions;
mod profiles;
mod strides;

use basics::{Finish, Scratch, looplens, program, repository};
use looplens::model::{Level, Loop};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// From no optimisation to unrolled AVX-512. Nothing built with these is run.
const LEVELS: [&str; 4] = [
    "-O0",
    "-O2",
    "-O3 -march=haswell",
    "-O3 -march=skylake-avx512 -mprefer-vector-width=512 -ffast-math -funroll-loops",
];
const C_COMPILERS: [&str; 2] = ["gcc", "clang-16"];

fn fixture(name: &str) -> PathBuf {
    repository("tests/static_model/fixtures").join(name)
}

/// `line` is a compiler and its flags.
fn build(line: &str, source: &Path, output: PathBuf) -> Option<PathBuf> {
    let mut words = line.split_whitespace();
    let mut compiler = Command::new(program(words.next().unwrap())?);
    compiler.current_dir(output.parent().unwrap()).args(words);
    compiler.arg(source).arg("-o").arg(&output).succeeds();
    Some(output)
}

fn library(scratch: &Scratch, line: &str, source: &str) -> Option<PathBuf> {
    let line = format!("{line} -g -shared -fPIC");
    build(&line, &fixture(source), scratch.path("library.so"))
}

/// Each piece of assembly becomes a function, named `f0` and so on.
fn assembled(scratch: &Scratch, bodies: &[String]) -> Option<PathBuf> {
    let function =
        |(n, body)| format!(".text\n.type f{n},@function\nf{n}: {body}\nret\n.size f{n},.-f{n}\n");
    let text = String::from_iter(bodies.iter().enumerate().map(function));
    let source = scratch.write("loops.s", text);
    build("gcc -shared -nostdlib", &source, scratch.path("loops.so"))
}

fn in_loop(body: &str) -> String {
    format!("1: {body}; dec %r15; jne 1b")
}

/// `looplens loops`, with no llvm-mca.
fn loops_command(binary: &Path) -> Command {
    let mut command = looplens();
    command.arg("loops").arg(binary);
    command.env("LOOPLENS_LLVM_MCA", "");
    command
}

fn listed_by(command: &mut Command) -> Vec<Loop> {
    let mut output = command.args(["--format", "json"]).json();
    serde_json::from_value(output["loops"].take()).unwrap()
}

/// The one loop of each piece of assembly.
fn loops_of_assembly(bodies: &[String]) -> Option<Vec<Loop>> {
    let scratch = Scratch::new();
    let loops = listed_by(&mut loops_command(&assembled(&scratch, bodies)?));
    assert_eq!(loops.len(), bodies.len());
    Some(loops)
}

/// The loops of one fixture, as one compiler built it.
struct Built {
    line: String,
    loops: Vec<Loop>,
}

impl Built {
    fn by(line: &str, source: &str) -> Option<Self> {
        let scratch = Scratch::new();
        Some(Self {
            loops: listed_by(&mut loops_command(&library(&scratch, line, source)?)),
            line: line.to_owned(),
        })
    }

    fn at_each_level(compilers: &[&str], source: &str) -> Vec<Self> {
        let lines = compilers
            .iter()
            .flat_map(|it| LEVELS.map(|level| format!("{it} {level}")));
        lines.filter_map(|line| Self::by(&line, source)).collect()
    }

    #[track_caller]
    fn innermost(&self, function: &str) -> Vec<&Loop> {
        let is_its = |asm: &&Loop| {
            asm.function.as_deref() == Some(function)
                && matches!(asm.level, Some(Level::Single | Level::Innermost))
        };
        let loops = Vec::from_iter(self.loops.iter().filter(is_its));
        assert!(!loops.is_empty(), "{}: no loop in {function}", self.line);
        loops
    }

    /// For a failed assertion.
    fn shown(&self, asm: &Loop) -> String {
        let function = asm.function.as_deref().unwrap_or_default();
        let assembly = asm.assembly.as_deref().unwrap_or_default();
        format!("{function} by {}:\n{assembly}", self.line)
    }
}
