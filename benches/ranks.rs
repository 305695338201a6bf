//! Joins the files of 10,000 ranks with 300 loops each, as `looplens inspect` does.

use anyhow::{Context, ensure};
use looplens::model::{
    Document, FORMAT, Function, Level, Loop, Region, Run,
    figures::bytes,
    ranks::{Rank, RankFile},
    source::SourceText,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use std::{fs, path::Path, process::Command, time::Instant};

const RANKS: u32 = 10_000;
const RANKS_A_NODE: u32 = 100;
const LOOPS: u32 = 300;
/// These have their source and assembly, as the hot loops of a real profile do.
const HOT_LOOPS: u32 = 20;
const MOST_S: f64 = 10.0;
const MOST_BYTES: f64 = 500e6;

fn main() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut random = StdRng::seed_from_u64(1);
    let mut written = 0;
    for number in 0..RANKS {
        let json = serde_json::to_vec(&file_of(number, &mut random))?;
        written += json.len();
        fs::write(scratch.path().join(format!("rank-{number}.json")), json)?;
    }
    let began = Instant::now();
    let mut read = 0;
    for entry in fs::read_dir(&scratch)? {
        read += fs::read(entry?.path())?.len();
    }
    let reading_s = began.elapsed().as_secs_f64();
    ensure!(read == written, "the files have changed");

    let began = Instant::now();
    let (json, peak_bytes) = inspect(scratch.path())?;
    let joining_s = began.elapsed().as_secs_f64();
    let document: Document = serde_json::from_slice(&json)?;
    let run = document.runs.first().context("there is no run")?;
    ensure!(run.loops.len() == LOOPS as usize && run.loops[0].threads == Some(RANKS));
    println!(
        "{RANKS} ranks × {LOOPS} loops, in {} of files",
        bytes(written as f64)
    );
    println!(
        "joined in {joining_s:.1} s, {:.0}× the time of only reading them",
        joining_s / reading_s
    );
    let stored = serde_json::to_vec(run)?.len() as f64;
    println!(
        "with {} of memory, into a run of {}: {:.1}× one rank's file",
        bytes(peak_bytes),
        bytes(stored),
        stored * f64::from(RANKS) / written as f64
    );
    ensure!(
        joining_s < MOST_S && peak_bytes < MOST_BYTES,
        "that misses the aim"
    );
    Ok(())
}

/// Its output and its peak memory.
fn inspect(folder: &Path) -> anyhow::Result<(Vec<u8>, f64)> {
    let mut command = Command::new("time");
    command
        .args(["-f", "%M"])
        .arg(
            std::env::var_os("LOOPLENS_BENCH_BINARY")
                .unwrap_or(env!("CARGO_BIN_EXE_looplens").into()),
        )
        .arg("inspect")
        .arg(folder);
    let output = command.output().context("the benchmark needs GNU time")?;
    let messages = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{messages}");
    Ok((output.stdout, messages.trim().parse::<f64>()? * 1024.0))
}

fn file_of(number: u32, random: &mut StdRng) -> RankFile {
    let mut run = Run {
        name: "app".into(),
        wall_time_s: Some(100.0),
        samples_s: vec![100.0],
        profiled_time_s: Some(100.0),
        sample_period_s: Some(0.004),
        ..Run::default()
    };
    for index in 0..LOOPS {
        let time_s = random.random_range(0.1..0.3);
        let is_hot = index < HOT_LOOPS;
        let file = format!("/home/someone/app/src/physics/part_{}.f90", index / 10);
        let function = format!("physics::step_{}", index / 3);
        let line = 100 + 20 * index;
        if index % 3 == 0 {
            run.functions.push(Function {
                name: function.clone(),
                module: Some("app".into()),
                wall_time_s: Some(3.0 * time_s),
                max_time_s: Some(3.0 * time_s),
                coverage_pct: Some(3.0 * time_s),
                ..Function::default()
            });
        }
        run.loops.push(Loop {
            asm_id: Some(format!("{:#x}", 0x1000 + 64 * index)),
            module: Some("app".into()),
            regions: vec![Region {
                file: file.clone(),
                first: line,
                last: line + 9,
            }],
            file: Some(file),
            line: Some(line),
            function: Some(function),
            level: Some(Level::Single),
            wall_time_s: Some(time_s),
            max_time_s: Some(time_s),
            mean_time_s: Some(time_s),
            coverage_pct: Some(time_s),
            samples_s: vec![time_s],
            threads: Some(1),
            vec_ratio_pct: Some(50.0),
            vec_len_use_pct: Some(25.0),
            source: is_hot.then(|| SourceText {
                first: line,
                text: "    a(i) = b(i) + s * c(i)\n".repeat(10),
            }),
            assembly: is_hot.then(|| "0x1000:  vfmadd231pd (%rsi,%rax),%ymm1,%ymm0\n".repeat(30)),
            ..Loop::default()
        });
    }
    RankFile {
        format: FORMAT.into(),
        rank: Rank {
            number,
            of: Some(RANKS),
            job: "1".into(),
            node: format!("n{:03}", number / RANKS_A_NODE),
            sampled_s: 100.0,
        },
        runs: vec![run],
    }
}
