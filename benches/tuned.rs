//! The tuned `spmv` beside oneMKL, Debian's hypre, and the time to read the matrix's values once.

mod common;

use anyhow::{Context, ensure};
use common::output;
use looplens::model::{figures::seconds, timing::median};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

const PATTERNS: [&str; 6] = [
    "27-point",
    "7-point",
    "coarse-level",
    "3x3-blocks",
    "shuffled-band",
    "power-law",
];
const ROUNDS: &str = "16";
const SOURCES: &str = "benches/tuned.c benches/patterns.c kernels/tuned/packed-spmv.c \
    kernels/tuned/choose.c kernels/tuned/pack.c kernels/tuned/pack-columns.c \
    kernels/harness/inputs.c kernels/harness/memory.c kernels/harness/check.c";
const FLAGS: &str = "-O3 -Wall -Wextra -fopenmp -DINDEX_BITS=32 -isystem \
    /usr/include/hypre -lHYPRE -lm";

fn main() -> anyhow::Result<()> {
    let mkl = PathBuf::from(
        std::env::var_os("MKLROOT")
            .context("set MKLROOT to the folder with oneMKL's lib and include")?,
    );
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("tuned");
    // AVX2 is what is left of both sides when AVX-512 is taken from them.
    let is_avx2 = std::env::args().any(|word| word == "avx2");
    build(&mkl, &program, is_avx2)?;

    println!(
        "| Pattern | Threads | Chosen | Tuned | × MKL | × hypre | Share of the limit | \
         Conversion, in calls |"
    );
    println!("|---|---:|---|---:|---:|---:|---:|---:|");
    let mut shortfalls = Vec::new();
    for threads in [1, 2] {
        let mut require = |what: &str, ratio: f64, least: f64| {
            shortfalls.extend(
                (ratio < least)
                    .then(|| format!("{what} on {threads}: {ratio:.2}× MKL, under {least}×")),
            );
        };
        let mut logs = 0.0;
        for pattern in PATTERNS {
            let ratio = measure(&program, pattern, threads, is_avx2)?;
            require(pattern, ratio, 1.05);
            logs += ratio.ln();
        }
        let mean = (logs / PATTERNS.len() as f64).exp();
        println!("| geometric mean | {threads} | | | {mean:.2} | | | |");
        require("the mean", mean, 1.35);
    }
    ensure!(shortfalls.is_empty(), "{}", shortfalls.join("; "));
    Ok(())
}

fn build(mkl: &Path, program: &Path, is_avx2: bool) -> anyhow::Result<()> {
    // Python's package of MKL has only the versioned name.
    let mut libraries = std::fs::read_dir(mkl.join("lib"))?
        .flatten()
        .map(|entry| entry.path());
    let runtime = libraries
        .find(|path| path.to_string_lossy().contains("libmkl_rt.so"))
        .context("MKLROOT has no lib/libmkl_rt.so")?;
    let mut compile = Command::new("mpicc");
    compile
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(SOURCES.split_whitespace())
        .arg("-march=native")
        .args(is_avx2.then_some("-mno-avx512f"))
        .args(FLAGS.split(' '));
    compile
        .arg("-isystem")
        .arg(mkl.join("include"))
        .arg(runtime)
        .arg(format!("-Wl,-rpath,{}", mkl.join("lib").display()));
    output(compile.arg("-o").arg(program))
        .map(drop)
        .context("the benchmark needs Debian's libhypre-dev")
}

/// Prints a row, and returns the speed as a multiple of MKL's.
fn measure(program: &Path, pattern: &str, threads: u32, is_avx2: bool) -> anyhow::Result<f64> {
    let mut command = Command::new(program);
    command
        .args([pattern, ROUNDS])
        .env("OMP_NUM_THREADS", threads.to_string());
    command.envs([
        ("OMP_PROC_BIND", "true"),
        ("MKL_THREADING_LAYER", "GNU"),
        ("MKL_DYNAMIC", "false"),
    ]);
    command.envs(is_avx2.then_some(("MKL_ENABLE_INSTRUCTIONS", "AVX2")));
    let printed = output(&mut command)?;
    let (choice, times) = printed.split_once('\n').context("nothing was chosen")?;
    let times: Vec<f64> = times
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    let (conversion, rounds) = times.split_first().context("nothing was timed")?;
    let middle = |figure: &dyn Fn(&[f64; 4]) -> f64| {
        median(&rounds.as_chunks().0.iter().map(figure).collect::<Vec<_>>()).unwrap_or(f64::NAN)
    };
    let tuned = middle(&|round| round[0]);
    let [mkl, hypre, limit] = [1, 2, 3].map(|peer| middle(&|round| round[peer] / round[0]));
    let time = seconds(tuned, 0.0);
    let share = limit * 100.0;
    let products = conversion / tuned;
    println!(
        "| {pattern} | {threads} | {choice} | {time} | {mkl:.2} | {hypre:.2} | {share:.0}% | \
         {products:.0} |"
    );
    Ok(mkl)
}
