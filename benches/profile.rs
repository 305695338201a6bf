//! What `looplens profile` costs, and how well it agrees with `perf report`.

mod common;

use anyhow::{Context, ensure};
use common::output;
use looplens::model::{Document, Run, timing::median};
use std::{path::Path, process::Command, time::Instant};

const ROUNDS: usize = 15;
const AIMED_S: f64 = 10.0;
const MOST_OVERHEAD_PCT: f64 = 3.0;
const MOST_POINTS_APART: f64 = 2.0;
const LONGEST_ANALYSIS_S: f64 = 2.0;

fn main() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    build(folder, "examples/cg/cg.c", "-fopenmp -lm -o cg")?;
    build(folder, "benches/factorize.c", "-lopenblas -o factorize")?;
    // The solver's time grows with the fourth power of its grid.
    let trial_s = timed(&mut command(folder, "./cg 100"))?;
    let solver = format!("./cg {:.0}", 100.0 * (AIMED_S / trial_s).powf(0.25));

    let overhead_pct = overhead_pct(folder, &solver)?;
    let points_apart = points_from_perf(folder, &solver)?;
    let analysis_s = analysis_s(folder)?;
    ensure!(
        overhead_pct < MOST_OVERHEAD_PCT,
        "the overhead is over {MOST_OVERHEAD_PCT}%"
    );
    ensure!(points_apart <= MOST_POINTS_APART, "perf disagrees");
    ensure!(
        analysis_s < LONGEST_ANALYSIS_S,
        "the analysis takes over {LONGEST_ANALYSIS_S} s"
    );
    Ok(())
}

fn build(folder: &Path, source: &str, rest: &str) -> anyhow::Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let mut compiler = command(folder, "gcc -O2 -g -Wall -Wextra");
    output(compiler.arg(source).args(rest.split(' ')))?;
    Ok(())
}

fn overhead_pct(folder: &Path, line: &str) -> anyhow::Result<f64> {
    let mut overheads = Vec::new();
    let mut alone_s = 0.0;
    for _ in 0..ROUNDS {
        alone_s = timed(&mut command(folder, line))?;
        overheads.push(100.0 * (profile(folder, line)?.whole_s / alone_s - 1.0));
    }
    overheads.sort_by(f64::total_cmp);
    let overhead = median(&overheads).context("nothing was timed")?;
    println!(
        "overhead on {alone_s:.1} s, analysis included: {overhead:+.1}% \
         (median of {ROUNDS} pairs, from {:+.1}% to {:+.1}%)",
        overheads[0],
        overheads[ROUNDS - 1]
    );
    Ok(overhead)
}

/// The largest difference in the coverage of a hot function.
fn points_from_perf(folder: &Path, line: &str) -> anyhow::Result<f64> {
    let functions = profile(folder, line)?.run.functions;
    let record = format!("perf record -o perf.data -e cpu-clock:u -F 1000 {line}");
    output(&mut command(folder, &record))?;
    let report = "perf report -i perf.data --stdio --quiet --sort symbol --percent-limit 2";
    let report = output(&mut command(folder, report))?;
    let mut apart = Vec::new();
    for (share, name) in report.lines().filter_map(|line| line.split_once("%  [.] ")) {
        let theirs: f64 = share.trim().parse()?;
        let name = name.split_whitespace().next().unwrap_or_default();
        let ours = functions
            .iter()
            .find(|function| function.name == name)
            .and_then(|function| function.coverage_pct)
            .unwrap_or(0.0);
        println!("{name}: {ours:.1}% here, {theirs:.1}% by perf");
        apart.push((ours - theirs).abs());
    }
    apart
        .into_iter()
        .reduce(f64::max)
        .context("perf reported no function")
}

fn analysis_s(folder: &Path) -> anyhow::Result<f64> {
    let Profiled { run, whole_s } = profile(folder, "./factorize")?;
    let analysis_s = whole_s - run.wall_time_s.context("there is no time")?;
    println!(
        "analysis of {} functions and {} loops in OpenBLAS: {analysis_s:.2} s",
        run.functions.len(),
        run.loops.len()
    );
    Ok(analysis_s)
}

fn command(folder: &Path, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command
        .args(words)
        .current_dir(folder)
        .env("OMP_NUM_THREADS", "1");
    command
}

fn timed(command: &mut Command) -> anyhow::Result<f64> {
    let start = Instant::now();
    output(command).map(|_| start.elapsed().as_secs_f64())
}

struct Profiled {
    run: Run,
    /// Of the whole `looplens profile`.
    whole_s: f64,
}

fn profile(folder: &Path, line: &str) -> anyhow::Result<Profiled> {
    let whole_s = timed(
        command(folder, env!("CARGO_BIN_EXE_looplens"))
            .args(["profile", "-o", "p.json"])
            .args(line.split(' ')),
    )?;
    let mut document: Document = serde_json::from_slice(&std::fs::read(folder.join("p.json"))?)?;
    let run = document.runs.pop().context("there is no run")?;
    Ok(Profiled { run, whole_s })
}
