//! Cycles by the llvm-mca that is installed, for a processor whose latencies are well known.

use crate::{
    assembled,
    basics::{Finish, Scratch, program},
    in_loop, listed_by, loops_command,
};
use looplens::model::code::{
    Bottleneck::{self, Dependency, Divider, Throughput},
    PerIteration,
};
use std::{
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

const SUM: &str = "addsd (%rax),%xmm0; add $8,%rax";

fn llvm_mca() -> Option<PathBuf> {
    program("llvm-mca-16")
}

fn with_model(binary: &Path, cpu: &str) -> Command {
    let mut command = loops_command(binary);
    command.env_remove("LOOPLENS_LLVM_MCA").args(["--cpu", cpu]);
    command
}

fn passes(command: &mut Command) -> Vec<PerIteration> {
    let loops = listed_by(command).into_iter();
    loops.map(|asm| *asm.per_iteration.unwrap()).collect()
}

fn script(scratch: &Scratch, name: &str, text: &str) -> PathBuf {
    let path = scratch.write(name, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn cycles_come_with_what_sets_them() {
    let stores = "mov %rax,(%rbx); mov %rax,8(%rbx); mov %rax,16(%rbx); add $24,%rbx";
    let reloaded = "movsd (%rax),%xmm0; mulsd %xmm1,%xmm0; movsd %xmm0,8(%rax); add $8,%rax";
    // Skylake adds and multiplies in 4 cycles, stores once a cycle and divides two numbers in 4.
    let cases: [(&str, _, Bottleneck); 5] = [
        (SUM, 4.0..=4.0, Dependency),
        (
            "addsd %xmm1,%xmm0; mulsd %xmm1,%xmm0",
            8.0..=8.0,
            Dependency,
        ),
        (stores, 3.0..=3.0, Throughput),
        (
            "vdivsd %xmm1,%xmm2,%xmm3; vdivsd %xmm1,%xmm2,%xmm4",
            6.0..=8.0,
            Divider,
        ),
        (reloaded, 8.0..=11.0, Dependency),
    ];
    let scratch = Scratch::new();
    let bodies = Vec::from_iter(cases.iter().map(|(body, ..)| in_loop(body)));
    let Some(library) = llvm_mca().and_then(|_| assembled(&scratch, &bodies)) else {
        return;
    };
    let passes = passes(&mut with_model(&library, "skylake-avx512"));
    assert_eq!(passes.len(), cases.len());
    for (pass, (body, cycles, bound_by)) in passes.into_iter().zip(cases) {
        assert!(cycles.contains(&pass.cycles.unwrap()), "{body}: {pass:?}");
        assert_eq!(pass.bound_by, Some(bound_by), "{body}");
        assert!(pass.model.unwrap().ends_with(", skylake-avx512"));
    }
}

#[test]
fn a_loop_that_the_model_lacks_costs_no_other_its_cycles() {
    let bodies = [
        "vaddpd %zmm0,%zmm1,%zmm2",
        "addsd %xmm1,%xmm0",
        "call abs@plt; add $1,%rbx",
        // No assembler reads the text of an instruction that does not exist.
        "nop; .byte 0x0f,0x1a,0xe0",
        "vmulpd %zmm0,%zmm1,%zmm2",
        "addsd %xmm1,%xmm0; addsd %xmm1,%xmm0",
    ];
    let scratch = Scratch::new();
    let Some(library) = llvm_mca().and_then(|_| assembled(&scratch, &bodies.map(in_loop))) else {
        return;
    };
    let passes = passes(&mut with_model(&library, "znver2"));
    let cycles = Vec::from_iter(passes.iter().map(|pass| pass.cycles));
    assert_eq!([cycles[0], cycles[3], cycles[4]], [None; 3]);
    assert_eq!([cycles[1], cycles[5]], [Some(3.0), Some(6.0)]);
    assert!(cycles[2].unwrap() < 3.0, "the callee is left out");
    let output = with_model(&library, "znver2").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("have no cycles: 3 of 6"));
}

#[test]
fn an_llvm_mca_that_gives_up_at_once_is_given_less() {
    let scratch = Scratch::new();
    let bodies = [SUM, "popcnt %rax,%rbx", "addsd %xmm1,%xmm0"].map(in_loop);
    let Some((real, library)) = llvm_mca().zip(assembled(&scratch, &bodies)) else {
        return;
    };
    let text = format!(
        "code=$(cat); case $code in *popcnt*) exit 1;; esac; echo \"$code\" | {} \"$@\"",
        real.display()
    );
    let mut command = with_model(&library, "skylake");
    command.env("LOOPLENS_LLVM_MCA", script(&scratch, "strict", &text));
    let cycles = passes(&mut command).into_iter().map(|pass| pass.cycles);
    assert_eq!(Vec::from_iter(cycles), [Some(4.0), None, Some(4.0)]);
}

#[test]
fn without_llvm_mca_cycles_are_null_and_that_is_said_once() {
    let scratch = Scratch::new();
    let Some(library) = assembled(&scratch, &[in_loop(SUM), in_loop(SUM)]) else {
        return;
    };
    let mut absent = with_model(&library, "skylake");
    absent.env("PATH", scratch.path("empty"));
    let mut broken = with_model(&library, "skylake");
    broken.env(
        "LOOPLENS_LLVM_MCA",
        script(&scratch, "broken", "echo no licence >&2; exit 1"),
    );
    for (mut command, cause) in [
        (absent, "llvm-mca is not installed"),
        (broken, "no licence"),
    ] {
        let messages = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert_eq!(messages.matches(cause).count(), 1, "{messages}");
        let pass = &command.args(["--format", "json"]).json()["loops"][0]["per_iteration"];
        assert_eq!(pass["flops"], 1.0);
        assert!(pass.get("cycles").unwrap().is_null());
    }
}

#[test]
fn the_newest_llvm_mca_on_the_path_is_used() {
    let scratch = Scratch::new();
    let Some((real, library)) = llvm_mca().zip(assembled(&scratch, &[in_loop(SUM)])) else {
        return;
    };
    for (name, version) in [("llvm-mca", 20), ("llvm-mca-9", 9), ("llvm-mca-30", 30)] {
        let text = format!(
            "[ $1 = --version ] && echo 'LLVM version {version}.0.1' || exec {} \"$@\"",
            real.display()
        );
        script(&scratch, &format!("bin/{name}"), &text);
    }
    let mut command = with_model(&library, "skylake");
    let model = passes(command.env("PATH", scratch.path("bin")))
        .remove(0)
        .model;
    assert_eq!(model.unwrap(), "llvm-mca 30, skylake");
}

#[test]
fn an_unknown_processor_is_an_error() {
    let scratch = Scratch::new();
    if let Some(library) = llvm_mca().and_then(|_| assembled(&scratch, &[in_loop(SUM)])) {
        let message = with_model(&library, "pentium9").fails(1);
        assert!(
            message.contains("no model of a processor named \"pentium9\""),
            "{message}"
        );
    }
}
