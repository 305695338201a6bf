//! A stand-in has to behave like its original: the reference `spmv` beside Debian's hypre, on one
//! thread.

mod common;

use anyhow::{Context, ensure};
use common::output;
use looplens::model::{figures::seconds, timing::median};
use std::process::Command;

const GRID: u32 = 128;
const ROUNDS: u32 = 40;
const TOLERANCE: f64 = 0.15;
/// The flags that shape the code of Debian's packages.
const DEBIAN_FLAGS: [&str; 3] = ["-O2", "-fPIC", "-fstack-protector-strong"];
const SOURCES: [&str; 5] = [
    "benches/hypre.c",
    "kernels/spmv.c",
    "kernels/harness/inputs.c",
    "kernels/harness/memory.c",
    "kernels/harness/check.c",
];

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("hypre");
    let mut compile = Command::new("mpicc");
    compile
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(DEBIAN_FLAGS)
        .args(SOURCES);
    compile.args([
        "-Wall",
        "-Wextra",
        "-fopenmp",
        "-DINDEX_BITS=32",
        "-isystem",
        "/usr/include/hypre",
        "-lHYPRE",
        "-lm",
    ]);
    output(compile.arg("-o").arg(&program)).context("the benchmark needs Debian's libhypre-dev")?;

    let printed =
        output(Command::new(program).args([GRID, ROUNDS].map(|number| number.to_string())))?;
    let times: Vec<f64> = printed
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    let median_of = |figure: fn(&[f64; 2]) -> f64| {
        median(&times.as_chunks().0.iter().map(figure).collect::<Vec<_>>())
            .context("nothing was timed")
    };
    let ratio = median_of(|[ours, theirs]| ours / theirs)?;
    println!(
        "spmv, 27-point Laplacian on {GRID}³, 32-bit indices, one thread, medians of {ROUNDS} \
         rounds"
    );
    println!("looplens  {}", seconds(median_of(|pair| pair[0])?, 0.0));
    println!("hypre     {}", seconds(median_of(|pair| pair[1])?, 0.0));
    println!("ratio     {ratio:.3}");
    ensure!(
        (ratio - 1.0).abs() <= TOLERANCE,
        "that is not within {}% of hypre",
        TOLERANCE * 100.0
    );
    Ok(())
}
