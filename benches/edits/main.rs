//! Takes programs through seeded random edits, builds and profiles each version, and counts the
//! loops that pair rightly with the version before. Needs gcc.

#[allow(dead_code, reason = "a test that compiles nothing reads more of it")]
mod edited_program;
mod score;

use anyhow::{Result, ensure};
use edited_program::Program;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use score::{Score, Version};
use std::process::Command;

const PROGRAMS: u64 = 4;
const COMMITS: usize = 30;
const MOST_EDITS_IN_A_COMMIT: usize = 4;

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

fn profiled(program: &Program) -> Result<Version> {
    let folder = tempfile::tempdir()?;
    let source = program.source();
    for (name, text) in &source.files {
        std::fs::write(folder.path().join(name), text)?;
    }
    succeed(
        Command::new("gcc")
            .current_dir(&folder)
            .args(["-O2", "-g", "-o", "app"])
            .args(source.files.keys()),
    )?;
    let mut profile = Command::new(env!("CARGO_BIN_EXE_looplens"));
    succeed(
        profile
            .current_dir(&folder)
            .args(["profile", "--rate", "5000", "-o", "run.json", "./app"]),
    )?;
    let mut document: looplens::model::Document =
        serde_json::from_slice(&std::fs::read(folder.path().join("run.json"))?)?;
    Ok(Version {
        source,
        run: document.runs.remove(0),
    })
}

fn main() -> Result<()> {
    let mut scores = [(true, Score::default()), (false, Score::default())];
    let mut fewest_loops = usize::MAX;
    for seed in 0..PROGRAMS {
        let mut random = StdRng::seed_from_u64(seed);
        let mut program = Program::new(&mut random);
        let mut before = profiled(&program)?;
        for _ in 0..COMMITS {
            for _ in 0..random.random_range(1..=MOST_EDITS_IN_A_COMMIT) {
                program.edit(&mut random);
            }
            let after = profiled(&program)?;
            for (with_source, score) in &mut scores {
                score.add(&before, &after, *with_source);
            }
            fewest_loops = fewest_loops.min(after.source.loops.len());
            before = after;
        }
    }
    println!("{PROGRAMS} programs of at least {fewest_loops} loops, {COMMITS} commits each\n");
    println!(
        "| Profiles | Pairs | Right | Missed | Of those, marked unclear | Wrong \
         |\n|---|---:|---:|---:|---:|---:|"
    );
    for (with_source, score) in &scores {
        let counts = [
            score.right,
            score.possible - score.right,
            score.unclear,
            score.wrong,
        ];
        let counts = counts
            .map(|count| format!("{count} ({:.2}%)", score.percent(count)))
            .join(" | ");
        println!(
            "| {} source | {} | {counts} |",
            if *with_source { "With" } else { "Without" },
            score.possible
        );
    }
    ensure!(
        scores
            .iter()
            .all(|(with_source, score)| score.reaches_its_aim(*with_source)),
        "an aim was missed"
    );
    Ok(())
}
