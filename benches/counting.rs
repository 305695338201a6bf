//! How long a counting run takes, against a plain run of the same program.

mod common;

use anyhow::{Context, ensure};
use common::output;
use looplens::model::{Document, timing::median};
use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

const ROUNDS: usize = 3;
const MOST_RATIO: f64 = 2.0;
const PROGRAMS: [&str; 9] = [
    "./cg 100",
    "./factorize",
    "./hard tight",
    "./hard short-trips",
    "./hard branches",
    "./hard switches",
    "./hard tiny-calls",
    "./hard recursion",
    "./hard library-calls",
];
/// Notes the start and the end of each run, since looplens keeps no time of the counting run.
const TIMER: &str = r#"date +%s.%N >> times; "$@"; date +%s.%N >> times"#;

fn main() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    build(
        folder,
        "examples/cg/cg.c",
        "-O3 -march=native -fopenmp -lm -o cg",
    )?;
    build(folder, "benches/factorize.c", "-O2 -lopenblas -o factorize")?;
    build(folder, "benches/counting.c", "-O2 -lm -o hard")?;
    let mut too_slow = Vec::new();
    for line in PROGRAMS {
        let ratios: anyhow::Result<Vec<f64>> = (0..ROUNDS).map(|_| ratio(folder, line)).collect();
        let ratio = median(&ratios?).context("nothing was timed")?;
        println!("{line:22} {ratio:.2}× (median of {ROUNDS})");
        if ratio > MOST_RATIO {
            too_slow.push(line);
        }
    }
    ensure!(too_slow.is_empty(), "over {MOST_RATIO}×: {too_slow:?}");
    Ok(())
}

fn build(folder: &Path, source: &str, rest: &str) -> anyhow::Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let mut compiler = Command::new("gcc");
    compiler
        .current_dir(folder)
        .args(["-g", "-Wall", "-Wextra"]);
    output(compiler.arg(source).args(rest.split(' '))).map(drop)
}

fn ratio(folder: &Path, line: &str) -> anyhow::Result<f64> {
    fs::write(folder.join("times"), "")?;
    let timed = |command: &mut Command| {
        command
            .args(["sh", "-c", TIMER, "sh"])
            .args(line.split(' '));
        output(command.current_dir(folder).stdin(Stdio::null()))
    };
    timed(&mut Command::new("env"))?;
    timed(
        Command::new(env!("CARGO_BIN_EXE_looplens")).args(["profile", "--count", "-o", "p.json"]),
    )?;
    let document: Document = serde_json::from_slice(&fs::read(folder.join("p.json"))?)?;
    let run = document.runs.first().context("there is no run")?;
    ensure!(
        run.gflops.is_some(),
        "{line} was not counted: {:?}",
        run.warnings
    );
    let times = fs::read_to_string(folder.join("times"))?;
    let times: Vec<f64> = times.lines().map(str::parse).collect::<Result<_, _>>()?;
    let [
        plain_start,
        plain_end,
        _,
        _,
        counting_start,
        ..,
        counting_end,
    ] = times[..]
    else {
        anyhow::bail!("{line} did not run three times");
    };
    Ok((counting_end - counting_start) / (plain_end - plain_start))
}
