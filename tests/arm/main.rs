//! AArch64 code, from Debian's cross compilers. What has to run, runs under `qemu-aarch64`.

#[path = "../it/support/basics.rs"]
mod basics;
mod decoding;
mod kernels;
mod loops;
mod metrics;

use basics::{Finish, Scratch, looplens, program};
use looplens::model::Loop;
use std::{
    path::{Path, PathBuf},
    process::Command,
};

const GCC: &str = "aarch64-linux-gnu-gcc";
const CLANG: &str = "clang-16 --target=aarch64-linux-gnu";

/// `line` is a compiler and its flags.
fn library(scratch: &Scratch, line: &str, source: &Path) -> Option<PathBuf> {
    program(GCC)?;
    let output = scratch.path("library.so");
    let mut words = line.split_whitespace();
    let mut compiler = Command::new(program(words.next().unwrap())?);
    compiler.current_dir(scratch.path("")).args(words);
    compiler.args(["-g", "-shared", "-fPIC"]).arg(source);
    compiler.arg("-o").arg(&output).succeeds();
    Some(output)
}

/// `looplens loops`, with no llvm-mca.
fn loops_command(binary: &Path, options: &str) -> Command {
    let mut command = looplens();
    command.arg("loops").arg(binary).args(["--format", "json"]);
    command.args(options.split_whitespace());
    command.env("LOOPLENS_LLVM_MCA", "");
    command
}

fn listed_by(command: &mut Command) -> Vec<Loop> {
    serde_json::from_value(command.json()["loops"].take()).unwrap()
}

/// The one loop around each piece of assembly.
fn loops_around(bodies: &[&str], options: &str) -> Option<Vec<Loop>> {
    let function = |(n, body)| {
        format!(
            ".type f{n},%function\nf{n}: 1: {body}\nsubs x28,x28,1\nb.ne 1b\nret\n.size f{n},.-f{n}\n"
        )
    };
    let scratch = Scratch::new();
    let text = String::from_iter(bodies.iter().enumerate().map(function));
    let source = scratch.write("loops.s", text);
    let library = library(
        &scratch,
        &format!("{GCC} -nostdlib -march=armv9-a+bf16"),
        &source,
    )?;
    let loops = listed_by(&mut loops_command(&library, options));
    assert_eq!(loops.len(), bodies.len());
    Some(loops)
}
