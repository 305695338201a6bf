//! A calibration's bandwidth and peak beside the matching kernels of likwid-bench, in alternating
//! rounds.

mod common;

use anyhow::{Context, ensure};
use common::output;
use looplens::model::{Document, Point, figures::bytes};
use std::{collections::BTreeMap, process::Command};

const ROUNDS: usize = 3;
const LEAST_SHARE: f64 = 0.9;
const IN_FIRST_CACHE: f64 = 16384.0;
const IN_SECOND_CACHE: f64 = 262_144.0;

fn main() -> anyhow::Result<()> {
    let vectors = if std::fs::read_to_string("/proc/cpuinfo")?.contains("avx512f") {
        "avx512"
    } else {
        "avx"
    };
    // The best of the rounds: ours, and theirs.
    let mut best: BTreeMap<(String, u32, u64), [f64; 2]> = BTreeMap::new();
    for threads in [1, 2].repeat(ROUNDS) {
        let ours = calibrate(threads)?;
        let points = |name: &str| -> anyhow::Result<&[Point]> {
            let count = format!("{threads} thread");
            let found = ours
                .series
                .iter()
                .find(|series| series.name.starts_with(name) && series.name.contains(&count));
            Ok(&found
                .with_context(|| format!("there is no series {name}"))?
                .points)
        };
        let mut compare = |kernel: String, size: f64, unit: &str, ours: f64| {
            let theirs = likwid(&kernel, size, threads, unit, ours)?;
            let pair = best.entry((kernel, threads, size as u64)).or_default();
            *pair = [pair[0].max(ours), pair[1].max(theirs)];
            anyhow::Ok(())
        };
        let cached = [IN_FIRST_CACHE, IN_SECOND_CACHE].map(|size| size * f64::from(threads));
        for (name, kernel) in [
            ("read", "load_*"),
            ("copy", "copy_*"),
            ("triad", "stream_*_fma"),
        ] {
            let points = points(name)?;
            for point in points {
                let (size, value) = point
                    .x
                    .number()
                    .zip(point.value)
                    .context("a point is empty")?;
                if cached.contains(&size) || Some(point) == points.last() {
                    compare(kernel.replace('*', vectors), size, "MByte/s:", value)?;
                }
            }
        }
        for (name, kernel) in [
            ("single", "peakflops_sp_*_fma"),
            ("double", "peakflops_*_fma"),
        ] {
            let widest = points(name)?
                .last()
                .and_then(|point| point.value)
                .context("there is no peak")?;
            compare(kernel.replace('*', vectors), cached[0], "MFlops/s:", widest)?;
        }
    }
    println!(
        "| Kernel of likwid-bench | Threads | Working set | looplens | likwid-bench | Ratio \
         |\n|---|---:|---:|---:|---:|---:|"
    );
    for ((kernel, threads, size), [ours, theirs]) in &best {
        println!(
            "| {kernel} | {threads} | {} | {ours:.1} | {theirs:.1} | {:.2} |",
            bytes(*size as f64),
            ours / theirs
        );
    }
    ensure!(
        best.values()
            .all(|[ours, theirs]| ours / theirs >= LEAST_SHARE),
        "a ratio is under {LEAST_SHARE}"
    );
    Ok(())
}

fn calibrate(threads: u32) -> anyhow::Result<Document> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_looplens"));
    command.args([
        "measure",
        "--calibrate",
        "bandwidth,peak",
        "--threads",
        &threads.to_string(),
    ]);
    Ok(serde_json::from_str(&output(&mut command)?)?)
}

/// In GB/s or GFLOP/s.
fn likwid(kernel: &str, size: f64, threads: u32, unit: &str, expected: f64) -> anyhow::Result<f64> {
    // About half a second. Left to itself, it takes several to choose a count.
    let work = if unit.contains("Flops") {
        size * 4.0
    } else {
        size
    };
    let iterations = format!("{:.0}", (0.5e9 * expected / work).ceil());
    let workgroup = format!("N:{size}B:{threads}");
    let printed = output(Command::new("likwid-bench").args([
        "-t",
        kernel,
        "-W",
        &workgroup,
        "-i",
        &iterations,
    ]))?;
    let figure = printed
        .lines()
        .find_map(|line| line.strip_prefix(unit))
        .context("likwid-bench gave no figure")?;
    Ok(figure.trim().parse::<f64>()? / 1e3)
}
