//! MAQAO's compare page as text, where a short row does not say whose its loops are.

use crate::support::{items, read, repository, shared};
use looplens::model::{Document, Loop, Run};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::Value;
use std::collections::BTreeMap;

const COLUMNS: [&str; 7] = [
    "ASM Loop ID",
    "Max Time Over Threads (s)",
    "Time w.r.t. Wall Time (s)",
    "Cov (%)",
    "Vect. Ratio (%)",
    "Vector Length Use (%)",
    "GFLOP/s",
];

/// The page for these runs, without its empty cells.
pub fn flatten(runs: &[Run], width: usize) -> String {
    let mut blocks: BTreeMap<_, Vec<Vec<&Loop>>> = BTreeMap::new();
    for (index, run) in runs.iter().enumerate() {
        for asm in &run.loops {
            blocks
                .entry((asm.file.clone(), asm.line))
                .or_insert_with(|| vec![Vec::new(); runs.len()])[index]
                .push(asm);
        }
    }
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut page = "Loops\n".to_owned();
    for ((file, line), by_run) in blocks {
        let total: f64 = by_run
            .iter()
            .flatten()
            .filter_map(|asm| asm.coverage_pct)
            .sum();
        page += &format!(
            "{}: {} - {total:.2}%\n",
            file.unwrap_or("<unknown>".into()),
            line.unwrap_or(0)
        );
        page += &row(runs.iter().map(|run| format!("Run {}", run.name)).collect());
        page += &row(runs
            .iter()
            .flat_map(|_| COLUMNS[..width].iter().map(|name| name.to_string()))
            .collect());
        for depth in 0..by_run.iter().map(Vec::len).max().unwrap() {
            let cells = by_run
                .iter()
                .filter_map(|loops| loops.get(depth))
                .flat_map(|asm| {
                    let figures = [
                        asm.max_time_s,
                        asm.wall_time_s,
                        asm.coverage_pct,
                        asm.vec_ratio_pct,
                        asm.vec_len_use_pct,
                        asm.gflops,
                    ];
                    let figures = figures
                        .map(|figure| figure.map_or("NA".into(), |figure| figure.to_string()));
                    asm.asm_id.clone().into_iter().chain(figures).take(width)
                });
            page += &row(cells.collect());
        }
    }
    page
}

fn demo() -> Document {
    read(
        "demo",
        std::fs::read(repository("demo/amg-loops.json")).unwrap(),
    )
    .unwrap()
}

#[test]
fn the_sample_reads_as_expected() {
    let Some(sample) = shared("samples/amg-loops.txt") else {
        return;
    };
    let Some(expected) = shared("samples/amg-loops.expected.json") else {
        return;
    };
    let document = read("amg", std::fs::read(sample).unwrap()).unwrap();
    let expected: Value = serde_json::from_slice(&std::fs::read(expected).unwrap()).unwrap();
    assert_eq!(
        document
            .runs
            .iter()
            .map(|run| run.loops.len())
            .sum::<usize>(),
        802
    );
    assert_eq!(document.runs.len(), items(&expected["runs"]).len());
    for (run, expected) in document.runs.iter().zip(items(&expected["runs"])) {
        assert_eq!(run.name, expected["name"]);
        let located: Vec<Loop> = run
            .loops
            .iter()
            .filter(|asm| asm.line.is_some())
            .cloned()
            .collect();
        assert_eq!(
            located,
            serde_json::from_value::<Vec<Loop>>(expected["loops"].clone()).unwrap(),
            "{}",
            run.name
        );
        let [low, high]: [f64; 2] =
            serde_json::from_value(expected["profiled_time_s_between"].clone()).unwrap();
        assert!(
            (low..=high).contains(&run.profiled_time_s.unwrap()),
            "{}",
            run.name
        );
    }
    assert_eq!(
        document,
        demo(),
        "the demo data is not what the sample reads as"
    );
}

#[test]
fn with_any_runs_in_any_order_a_loop_is_placed_rightly_or_marked() {
    let mut random = StdRng::seed_from_u64(2);
    let all = demo().runs;
    let mut settled = 0;
    let mut total = 0;
    for round in 0..24 {
        let mut runs = all.clone();
        runs.shuffle(&mut random);
        runs.truncate(random.random_range(1..=6));
        for (index, run) in runs.iter_mut().enumerate() {
            run.name = format!("try {index}");
            run.loops.retain(|asm| asm.line.is_some());
        }
        let found = read("page", flatten(&runs, 6 + round % 2)).unwrap().runs;
        for (found, truth) in found.iter().zip(&runs) {
            for asm in &found.loops {
                let same = |other: &Loop| {
                    (&other.asm_id, other.line, other.coverage_pct)
                        == (&asm.asm_id, asm.line, asm.coverage_pct)
                };
                let is_marked = asm.suspect.is_some() && !found.warnings.is_empty();
                assert!(
                    is_marked || truth.loops.iter().any(same),
                    "round {round}: {asm:?} is not {}'s",
                    found.name
                );
                settled += usize::from(!is_marked);
            }
        }
        total += runs.iter().map(|run| run.loops.len()).sum::<usize>();
    }
    assert!(
        settled * 100 >= total * 90,
        "only {settled} of {total} loops were settled"
    );
}

#[test]
fn a_loop_that_could_be_either_runs_is_marked_in_both() {
    let asm = |id: &str, line, time: f64| Loop {
        asm_id: Some(id.into()),
        file: Some("a.c".into()),
        line: Some(line),
        wall_time_s: Some(time),
        coverage_pct: Some(time * 10.0),
        ..Loop::default()
    };
    let left = Run {
        name: "left".into(),
        loops: vec![asm("7", 10, 4.0)],
        ..Run::default()
    };
    let right = Run {
        name: "right".into(),
        loops: vec![asm("7", 10, 4.0), asm("9", 50, 1.0)],
        ..Run::default()
    };
    let found = read("page", flatten(&[left, right], 7)).unwrap().runs;
    assert!(found.iter().all(|run| run.warnings[0].contains("a.c:50")));
}

#[test]
fn a_lost_row_fails_the_checksum() {
    let page = flatten(&demo().runs, 7);
    let hot_row = page
        .lines()
        .find(|line| line.starts_with("| 3227 |"))
        .unwrap();
    let error = read("page", page.replace(&format!("{hot_row}\n"), "")).unwrap_err();
    assert!(
        error.contains("the checksum fails: the heading of ams.c:3672"),
        "{error}"
    );
}
