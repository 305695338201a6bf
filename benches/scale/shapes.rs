//! Inputs whose cost once grew with the square of their size: each at two sizes, ten times apart.

use super::{Server, TOKEN, row};
use anyhow::{Result, ensure};
use looplens::model::timing::median;
use serde_json::{Value, json};
use std::time::Instant;

const MOST_GROWTH: f64 = 15.0;
const ROUNDS: usize = 5;

struct Shape {
    name: &'static str,
    /// The smaller size.
    size: u32,
    runs: fn(u32) -> Vec<Value>,
}

/// Two runs of `count` loops. The second's lines have moved, so that no shortcut pairs them.
fn two_runs(count: u32, asm: impl Fn(u32, u32) -> Value) -> Vec<Value> {
    let run = |shift: u32| {
        json!({"name": shift.to_string(), "loops":
        Vec::from_iter((1..=count).map(|at| asm(at, shift)))})
    };
    vec![run(0), run(3)]
}

const SHAPES: [Shape; 7] = [
    Shape {
        name: "Runs of 1,000 loops that share none",
        size: 10,
        runs: |count| {
            let asm = |run: u32, at: u32| {
                json!({"file": format!("{run}.c"), "line": at * 10,
                "wall_time_s": 1})
            };
            let run = |run| {
                json!({"name": format!("r{run}"), "loops":
                Vec::from_iter((1..=1000).map(|at| asm(run, at)))})
            };
            (0..count).map(run).collect()
        },
    },
    Shape {
        name: "Nested loops of one file",
        size: 5000,
        runs: |count| {
            two_runs(count, |at, shift| {
                let level = ["outermost", "innermost"][at as usize % 2];
                json!({"file": "a.c", "line": at * 4 + shift, "level": level, "wall_time_s": 1})
            })
        },
    },
    Shape {
        name: "Functions on one line",
        size: 5000,
        runs: |count| {
            two_runs(count, |at, shift| {
                json!({"file": "a.c", "line": 9, "function": format!("f{}",
                    at + shift * count / 6), "wall_time_s": 1})
            })
        },
    },
    Shape {
        name: "Files of one base name",
        size: 5000,
        runs: |count| {
            two_runs(count, |at, shift| {
                json!({"file": format!("/{shift}/{at}/a.c"), "line": 9,
                    "wall_time_s": 1})
            })
        },
    },
    Shape {
        name: "Loops without a location",
        size: 5000,
        runs: |count| two_runs(count, |at, _| json!({"asm_id": at, "wall_time_s": 1})),
    },
    Shape {
        name: "Regions of one loop",
        size: 10_000,
        runs: |count| {
            two_runs(2, |at, shift| {
                let lines = (1..=count).map(|region| region * 4 + at + shift);
                let regions =
                    lines.map(|line| json!({"file": "a.c", "first": line, "last": line + 1}));
                json!({"regions": Vec::from_iter(regions), "wall_time_s": 1})
            })
        },
    },
    Shape {
        name: "Edited loops of one function, with source",
        size: 5000,
        runs: |count| {
            two_runs(count, |at, shift| {
                let text = format!(
                    "for (i = 0; i < n; i++) y[i] = {at} * x[i] + {};",
                    shift * (at % 2)
                );
                let source = json!({"first": 1, "text": text});
                json!({"file": "a.c", "line": at * 4 + shift, "function": "f", "source": source,
                    "wall_time_s": 1})
            })
        },
    },
];

struct Cost {
    milliseconds: f64,
    megabytes: f64,
}

/// Of uploading the runs to a fresh server and opening their compare page. The time is the page's.
fn cost(runs: &[Value]) -> Result<Cost> {
    let server = Server::holding(0)?;
    let idle_mb = server.peak_mb()?;
    server.upload(
        0,
        &json!({"format": "looplens/1", "runs": runs}).to_string(),
    )?;
    let ids = Vec::from_iter((1..=runs.len()).map(|id| id.to_string())).join(",");
    let page = || server.get(&format!("/compare?runs={ids}"), "Source loop");
    page()?;
    let megabytes = server.peak_mb()? - idle_mb;
    let times = (0..ROUNDS).map(|_| page()).collect::<Result<Vec<_>>>()?;
    Ok(Cost {
        milliseconds: median(&times).unwrap_or(f64::NAN) * 1e3,
        megabytes,
    })
}

/// Prints two rows for each shape, and gives whether all reach their aim.
pub fn growth() -> Result<bool> {
    let mut reached = true;
    for Shape { name, size, runs } in SHAPES {
        let small = cost(&runs(size))?;
        let large = cost(&runs(10 * size))?;
        let title = format!("{name}: {}, against {size}", 10 * size);
        reached &= row(
            &title,
            [large.milliseconds, small.milliseconds],
            "ms",
            MOST_GROWTH,
        );
        reached &= row(
            "The memory that this adds",
            [large.megabytes, small.megabytes],
            "MB",
            MOST_GROWTH,
        );
    }
    Ok(reached)
}

/// Prints how soon five million loops are refused.
pub fn refusal() -> Result<()> {
    let server = Server::holding(0)?;
    let loops = vec![r#"{"wall_time_s":1}"#; 5_000_000].join(",");
    let body = format!(r#"{{"format":"looplens/1","runs":[{{"name":"a","loops":[{loops}]}}]}}"#);
    let start = Instant::now();
    let request = server.client.post(format!("{}/api/v1/imports", server.url));
    let answer = request
        .header("authorization", format!("Bearer {TOKEN}"))
        .send(&body);
    ensure!(
        matches!(answer, Err(ureq::Error::StatusCode(413))),
        "five million loops were not refused"
    );
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "Five million loops are refused after {seconds:.2} s, at a peak of {:.0} MB.",
        server.peak_mb()?
    );
    Ok(())
}
