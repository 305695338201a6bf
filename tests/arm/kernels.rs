//! The NEON and SVE paths of the kernels and the calibration. Each program checks its own results.

use crate::{
    CLANG, GCC,
    basics::{Finish, Scratch, looplens, program, repository},
};
use serde_json::Value;
use std::{fs, os::unix::fs::PermissionsExt, process::Command};

/// The flags, and the vector length of the emulated processor.
fn targets() -> impl Iterator<Item = (String, u32)> {
    let sve = |bits| {
        (
            format!("-march=armv8.2-a+sve -msve-vector-bits={bits}"),
            bits,
        )
    };
    [("-march=armv8-a".to_owned(), 128)]
        .into_iter()
        .chain([128, 256, 512].map(sve))
}

/// A compiler whose programs start themselves under the emulator.
fn emulating(
    scratch: &Scratch,
    compiler: &str,
    flags: &str,
    bits: u32,
) -> Option<std::path::PathBuf> {
    program(GCC)?;
    program(compiler.split(' ').next().unwrap())?;
    let emulator = program("qemu-aarch64")?;
    let script = format!(
        r#"#!/bin/bash
for word; do
    [ "$last" = -o ] && output=$word
    [ "$word" = -march=native ] || words+=("$word")
    last=$word
done
{compiler} {flags} -Wall -Wextra -Werror -Wno-unused-command-line-argument "${{words[@]}}" || exit
[[ -z $output || " $* " == *" -c "* ]] && exit
mv "$output" "$output.arm"
echo '#!/bin/sh
exec {} -L /usr/aarch64-linux-gnu -cpu max,sve-default-vector-length={} "$0.arm" "$@"' > "$output"
chmod +x "$output"
"#,
        emulator.display(),
        bits / 8
    );
    let path = scratch.write("cc", script);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    Some(path)
}

/// A band for the diagonals, and entries far from it for both widths of column.
fn matrix() -> String {
    const ROWS: u64 = 66_000;
    let mut lines = Vec::from_iter((1..=ROWS).map(|row| format!("{row} {row} 4\n")));
    for row in 1..=3000 {
        let reach = if row < 1500 { 900 } else { ROWS - 3001 };
        let columns =
            [1, 2].map(|half| row + 1 + (row * 7919 % (reach / 2)) + (half - 1) * (reach / 2));
        lines.extend(columns.map(|column| format!("{row} {column} 0.{row}\n")));
    }
    lines.push(format!("2999 {ROWS} 1\n2999 1 1\n"));
    let header = "%%MatrixMarket matrix coordinate real general";
    format!(
        "{header}\n{ROWS} {ROWS} {}\n{}",
        lines.len() + 1,
        lines.concat()
    )
}

#[test]
fn the_tuned_kernels_are_right_at_every_vector_length() {
    for (flags, bits) in targets() {
        let scratch = Scratch::new();
        let Some(compiler) = emulating(&scratch, GCC, &flags, bits) else {
            return;
        };
        let config = format!("[compilers.arm]\npath = {compiler:?}\nopenmp = \"-fopenmp\"");
        let options = "measure --kernel spmv,residual,l1-jacobi --variant tuned --flags O2 \
                       --repeats 1 --threads 1";
        let mut measure = looplens();
        measure.args(options.split_whitespace());
        measure
            .arg("--config")
            .arg(scratch.write("node.toml", config));
        measure
            .arg("--matrix")
            .arg(scratch.write("a.mtx", matrix()));
        let runs = measure.json()["runs"].take();
        assert_eq!(runs.as_array().unwrap().len(), 3, "{flags}");
    }
}

#[test]
fn the_calibration_uses_the_widest_vectors() {
    for (flags, bits) in targets() {
        let scratch = Scratch::new();
        let Some(compiler) = emulating(&scratch, GCC, &flags, bits) else {
            return;
        };
        let sources = [
            "ceilings/main",
            "ceilings/bandwidth",
            "ceilings/latency",
            "ceilings/peak",
        ];
        let harness = ["harness/memory", "harness/threads", "harness/inputs"];
        let sources = sources
            .iter()
            .chain(&harness)
            .map(|it| repository(&format!("kernels/{it}.c")));
        let mut build = Command::new(compiler);
        build.args("-O2 -fopenmp -ffp-contract=fast -DINDEX_BITS=64".split(' '));
        build
            .args(sources)
            .arg("-lm")
            .arg("-o")
            .arg(scratch.path("ceilings"))
            .succeeds();
        let figures = |test: &str, sizes: &str| -> Vec<(String, u32, f64)> {
            let mut ceilings = Command::new(scratch.path("ceilings"));
            let cpu = rustix::thread::sched_getcpu().to_string();
            let printed: Value = ceilings.args([test, "1", sizes, &cpu]).json();
            serde_json::from_value(printed).unwrap()
        };
        assert_eq!(figures("peak", "").last().unwrap().1, bits, "{flags}");
        let tests = Vec::from_iter(figures("bandwidth", "65536").into_iter().map(|it| it.0));
        assert_eq!(tests, ["read", "copy", "triad"]);
    }
}

/// Debian has no OpenMP library of LLVM's for a cross build, so these are only compiled.
#[test]
fn clang_compiles_them_too() {
    for (flags, bits) in targets() {
        let scratch = Scratch::new();
        let Some(compiler) = emulating(&scratch, CLANG, &flags, bits) else {
            return;
        };
        let sources = ["ceilings/bandwidth", "ceilings/peak", "tuned/packed-spmv"];
        let mut build = Command::new(compiler);
        build
            .current_dir(scratch.path(""))
            .args("-c -O2 -fopenmp -DINDEX_BITS=64".split(' '));
        build
            .args(sources.map(|it| repository(&format!("kernels/{it}.c"))))
            .succeeds();
    }
}
