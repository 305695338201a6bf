//! `looplens measure`, with the machine's real compilers.

#[path = "../it/support/basics.rs"]
mod basics;
mod builds;
mod calibration;
mod failures;
mod matrices;
mod runs;
mod tuned;
mod workloads;

use basics::{Finish, Scratch, looplens, skip};
use looplens::model::{Document, Run, kernels::KERNELS};
use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

/// One repeat on one thread, unless the options say otherwise.
fn measure(options: &str) -> Command {
    let mut command = looplens();
    command.arg("measure");
    for option in ["--repeats", "--threads"]
        .into_iter()
        .filter(|option| !options.contains(option))
    {
        command.args([option, "1"]);
    }
    command.args(options.split_whitespace());
    command
}

/// The output is read as an upload would be, with all its checks.
#[track_caller]
fn runs(command: &mut Command) -> Vec<Run> {
    let Document { runs, .. } = basics::read("runs.json", command.succeeds()).unwrap();
    runs
}

fn every_kernel() -> String {
    KERNELS
        .iter()
        .map(|kernel| kernel.name)
        .collect::<Vec<_>>()
        .join(",")
}

/// Debian installs clang under a versioned name.
fn clang() -> Option<PathBuf> {
    let names = ["clang".to_owned()]
        .into_iter()
        .chain((11..30).map(|version| format!("clang-{version}")));
    let found = names.filter_map(|name| which::which(name).ok()).next();
    if found.is_none() {
        skip("clang");
    }
    found
}

fn two_threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cpus| cpus.get().min(2))
}

/// A configuration whose one compiler is gcc, which runs these lines of shell before it compiles
/// each file of a kernel. It gives fast math to the harness too, as some compilers do by default.
fn gcc_behind(scratch: &Scratch, lines: &str) -> PathBuf {
    let script = scratch.write(
        "cc",
        format!(
            "#!/bin/sh\n\
             case \"$*\" in *-DINDEX_BITS*) {lines};; esac\n\
             exec gcc \"$@\" -ffast-math\n"
        ),
    );
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    scratch.write("node.toml", "[compilers.wrapped]\npath = \"./cc\"\n")
}

/// The flops of one call.
fn flops(run: &Run) -> Option<u64> {
    run.gflops
        .map(|gflops| (gflops * 1e9 * run.wall_time_s.unwrap()).round() as u64)
}
