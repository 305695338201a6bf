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
    let folder = tempfile::tempdir()?;
    let in_folder = |line: &str| command(folder.path(), line);
    let root = env!("CARGO_MANIFEST_DIR");
    for (source, rest) in [
        ("examples/cg/cg.c", "-fopenmp -lm -o cg"),
        ("benches/factorize.c", "-lopenblas -o factorize"),
    ] {
        output(
            in_folder("gcc -O2 -g -Wall -Wextra")
                .arg(Path::new(root).join(source))
                .args(rest.split(' ')),
        )?;
    }
    // The solver's time grows with the fourth power of its grid.
    let solver = format!(
        "./cg {:.0}",
        100.0 * (AIMED_S / timed(&mut in_folder("./cg 100"))?).powf(0.25)
    );
    let mut ratios = Vec::new();
    let mut last = Run::default();
    for _ in 0..ROUNDS {
        let alone_s = timed(&mut in_folder(&solver))?;
        let whole_s;
        (last, whole_s) = profile(folder.path(), &solver)?;
        ratios.push(whole_s / alone_s);
    }
    ratios.sort_by(f64::total_cmp);
    let percent = |ratio: f64| (ratio - 1.0) * 100.0;
    let overhead = percent(median(&ratios).context("nothing was timed")?);
    println!(
        "overhead on {:.1} s, analysis included: {overhead:+.1}% (median of {ROUNDS} pairs, from {:+.1}% to {:+.1}%)",
        last.wall_time_s.unwrap_or(0.0),
        percent(ratios[0]),
        percent(ratios[ROUNDS - 1])
    );

    output(&mut in_folder(&format!(
        "perf record -o perf.data -e cpu-clock:u -F 1000 {solver}"
    )))?;
    let report = output(&mut in_folder(
        "perf report -i perf.data --stdio --quiet --sort symbol --percent-limit 2",
    ))?;
    let mut apart = Vec::new();
    for (share, name) in report.lines().filter_map(|line| line.split_once("%  [.] ")) {
        let theirs: f64 = share.trim().parse()?;
        let name = name.split_whitespace().next().unwrap_or_default();
        let ours = last
            .functions
            .iter()
            .find(|function| function.name == name)
            .and_then(|function| function.coverage_pct);
        println!(
            "{name}: {:.1}% here, {theirs:.1}% by perf",
            ours.unwrap_or(0.0)
        );
        apart.push((ours.unwrap_or(0.0) - theirs).abs());
    }

    let (run, whole_s) = profile(folder.path(), "./factorize")?;
    let analysis_s = whole_s - run.wall_time_s.context("there is no time")?;
    println!(
        "analysis of {} functions and {} loops in OpenBLAS: {analysis_s:.2} s",
        run.functions.len(),
        run.loops.len()
    );
    ensure!(
        overhead < MOST_OVERHEAD_PCT,
        "the overhead is over {MOST_OVERHEAD_PCT}%"
    );
    ensure!(
        !apart.is_empty() && apart.iter().all(|points| *points <= MOST_POINTS_APART),
        "perf disagrees"
    );
    ensure!(
        analysis_s < LONGEST_ANALYSIS_S,
        "the analysis takes over {LONGEST_ANALYSIS_S} s"
    );
    Ok(())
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

/// With the time of the whole command.
fn profile(folder: &Path, line: &str) -> anyhow::Result<(Run, f64)> {
    let whole_s = timed(
        command(folder, env!("CARGO_BIN_EXE_looplens"))
            .args(["profile", "-o", "p.json"])
            .args(line.split(' ')),
    )?;
    let mut document: Document = serde_json::from_slice(&std::fs::read(folder.join("p.json"))?)?;
    Ok((document.runs.pop().context("there is no run")?, whole_s))
}
