//! False alarms and misses of `looplens compare --fail-slower 5`, beside those of Google Benchmark's
//! `compare.py`, on the same pairs of made-up files.

mod common;

use anyhow::{Context, ensure};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::{env, fs, path::Path, process::Command};

const PAIRS: usize = 25;
const CASES: usize = 40;
const REPEATS: usize = 6;
const NOISE: f64 = 0.01;
const LIMIT_PCT: f64 = 5.0;
const GATE_TRIPPED: i32 = 3;
/// Where Debian's libbenchmark-tools puts it. `COMPARE_PY` names another.
const PEER: &str = "/usr/share/benchmark/compare.py";

/// A title, the drift of each case between the two files, and the first case's slowdown.
const SCENES: [(&str, f64, f64); 4] = [
    ("equal", 0.0, 1.0),
    ("equal, with 2% drift", 0.02, 1.0),
    ("one case 30% slower", 0.0, 1.3),
    ("one case 10% slower", 0.0, 1.1),
];

fn main() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let [old, new] = ["old.json", "new.json"].map(|name| scratch.path().join(name));
    let mut random = StdRng::seed_from_u64(1);
    println!("Of {PAIRS} pairs, those with a false alarm or a miss:");
    println!("{:24} looplens  U test  U test and {LIMIT_PCT}%", "");
    for (title, drift, slowdown) in SCENES {
        let mut wrong = [0; 3];
        for _ in 0..PAIRS {
            fs::write(&old, file(&mut random, drift, 1.0))?;
            fs::write(&new, file(&mut random, drift, slowdown))?;
            let flagged = [
                ours(&old, &new)?,
                theirs(&old, &new, 0.0)?,
                theirs_again(&old, LIMIT_PCT)?,
            ];
            for (count, cases) in wrong.iter_mut().zip(flagged) {
                let is_right = if slowdown > 1.0 {
                    cases.contains(&0)
                } else {
                    cases.is_empty()
                };
                *count += usize::from(!is_right);
            }
        }
        println!("{title:24} {:8} {:7} {:14}", wrong[0], wrong[1], wrong[2]);
        ensure!(wrong[0] == 0 || slowdown == 1.1, "that misses the aim");
    }
    Ok(())
}

fn name(case: usize) -> String {
    format!("BM_case{case:02}")
}

fn file(random: &mut StdRng, drift: f64, slowdown: f64) -> String {
    let mut normal = || (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
    let mut entries = Vec::new();
    for case in 0..CASES {
        let level = 100.0
            * (case + 1) as f64
            * (1.0 + drift * normal())
            * if case == 0 { slowdown } else { 1.0 };
        for repeat in 0..REPEATS {
            let time = level * (1.0 + NOISE * normal());
            entries.push(json!({
                "name": name(case), "run_name": name(case), "run_type": "iteration",
                "repetitions": REPEATS, "repetition_index": repeat, "iterations": 1000,
                "real_time": time, "cpu_time": time, "time_unit": "ns",
            }));
        }
    }
    format!("{:#}", json!({"context": {}, "benchmarks": entries}))
}

/// The cases that the gate names.
fn ours(old: &Path, new: &Path) -> anyhow::Result<Vec<usize>> {
    let mut compare = Command::new(env!("CARGO_BIN_EXE_looplens"));
    compare.args([
        "compare",
        "--format",
        "json",
        "--fail-slower",
        &LIMIT_PCT.to_string(),
    ]);
    let output = compare.args([old, new]).output()?;
    let summary = String::from_utf8(output.stderr)?;
    let named = Vec::from_iter((0..CASES).filter(|case| summary.contains(&name(*case))));
    ensure!(
        output.status.code() == Some(if named.is_empty() { 0 } else { GATE_TRIPPED }),
        "{summary}"
    );
    Ok(named)
}

fn theirs(old: &Path, new: &Path, limit_pct: f64) -> anyhow::Result<Vec<usize>> {
    let mut compare = Command::new(env::var("COMPARE_PY").unwrap_or(PEER.into()));
    // Debian's script needs Debian's Python, which has its scipy.
    compare.env("PATH", "/usr/bin:/bin");
    common::output(
        compare
            .arg("-d")
            .arg(old.with_extension("diff"))
            .arg("benchmarks")
            .args([old, new]),
    )?;
    theirs_again(old, limit_pct)
}

/// The cases that its last report shows as slower, by its U test at 5% and by more than the limit.
fn theirs_again(old: &Path, limit_pct: f64) -> anyhow::Result<Vec<usize>> {
    let report: Vec<Value> = serde_json::from_slice(&fs::read(old.with_extension("diff"))?)?;
    let mut slower = Vec::new();
    for case in 0..CASES {
        let own = report
            .iter()
            .find(|it| it["name"] == name(case))
            .context("a case is missing")?;
        let changes = own["measurements"]
            .as_array()
            .context("it has no measurements")?;
        let mean = changes
            .iter()
            .filter_map(|it| it["time"].as_f64())
            .sum::<f64>()
            / changes.len() as f64;
        let chance = own["utest"]["time_pvalue"]
            .as_f64()
            .context("it has no U test")?;
        slower.extend((chance < 0.05 && 100.0 * mean > limit_pct).then_some(case));
    }
    Ok(slower)
}
