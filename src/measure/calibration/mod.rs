//! Measures a node's ceilings with the programs of kernels/ceilings.

mod series;

use super::{
    Stopped, build_folder::BuildFolder, child, memory, node::Compiler, node::Node,
    pinning::Pinning, watch::Steps,
};
use crate::model::{
    Document,
    calibration::{BANDWIDTH, BLAS, LATENCY, PEAK},
    figures::counted,
    plan::{ASSUMED_CACHE_BYTES, BEYOND_CACHE, Plan},
};
use anyhow::Context;
use series::Results;
use std::{collections::BTreeSet, env, fmt, path::Path, process::Command};

const SMALLEST_BYTES: u64 = 16 << 10;
/// Whatever the node says of its caches.
const LEAST_BYTES_IN_MEMORY: u64 = 256 << 20;
const ROUTINES: [&str; 3] = ["sgemm", "dgemm", "dtrsm"];
/// A BLAS call is long enough for a few repeats to do.
const MOST_BLAS_REPEATS: u32 = 3;
const THREAD_VARIABLES: [&str; 4] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
];
const CEILINGS_SOURCES: [&str; 7] = [
    "ceilings/main.c",
    "ceilings/bandwidth.c",
    "ceilings/latency.c",
    "ceilings/peak.c",
    "harness/threads.c",
    "harness/memory.c",
    "harness/inputs.c",
];

/// One process.
pub struct Test<'a> {
    subject: Subject<'a>,
    pinning: Pinning<'a>,
}

enum Subject<'a> {
    /// At these working sets, of which the last is the largest.
    Bandwidth(Vec<u64>),
    Latency(Vec<u64>),
    Peak,
    Blas {
        library: &'a str,
        routine: &'static str,
    },
}

/// The programs print it as a list of these.
#[derive(serde::Deserialize)]
struct Figure {
    name: String,
    x: f64,
    value: f64,
    /// Those that a library says it uses, or 0.
    #[serde(default)]
    threads: u32,
}

pub fn tests<'a>(plan: &Plan, node: &'a Node) -> anyhow::Result<Vec<Test<'a>>> {
    let all = plan.threads.context("the plan is not settled")?;
    let has = |part: &str| plan.calibrate.iter().any(|asked| asked == part);
    let mut tests = Vec::new();
    for (index, kind) in plan.memory.iter().enumerate() {
        let memory = node
            .inventory
            .memory_kind(kind)
            .context("the node lost a memory kind")?;
        let mut add = |threads: u32, subject: Subject<'a>| {
            tests.push(Test {
                subject,
                pinning: Pinning {
                    node,
                    threads,
                    memory,
                },
            })
        };
        let cache = node
            .inventory
            .last_level_cache_bytes()
            .unwrap_or(ASSUMED_CACHE_BYTES);
        let wanted = ((cache as f64 * BEYOND_CACHE) as u64)
            .max(LEAST_BYTES_IN_MEMORY)
            .next_power_of_two();
        let largest = wanted
            .min(memory::free_bytes(memory).unwrap_or(memory.bytes) / 2)
            .max(SMALLEST_BYTES);
        let sizes = |threads: u32| {
            let least = (SMALLEST_BYTES * u64::from(threads))
                .next_power_of_two()
                .ilog2();
            Vec::from_iter((least.min(largest.ilog2())..=largest.ilog2()).map(|power| 1 << power))
        };
        for threads in thread_counts(all) {
            if has(BANDWIDTH) {
                let swept = if [1, all].contains(&threads) {
                    sizes(threads)
                } else {
                    vec![1 << largest.ilog2()]
                };
                add(threads, Subject::Bandwidth(swept));
            }
            if has(PEAK) && index == 0 {
                add(threads, Subject::Peak);
            }
        }
        if has(LATENCY) {
            add(1, Subject::Latency(sizes(1)));
        }
        for library in node.inventory.blas.iter().filter(|_| has(BLAS)) {
            ROUTINES
                .into_iter()
                .for_each(|routine| add(all, Subject::Blas { library, routine }));
        }
    }
    Ok(tests)
}

/// Dense where bandwidth still grows with each thread.
fn thread_counts(all: u32) -> BTreeSet<u32> {
    let doubling = (4..u32::BITS).map(|power| 1 << power);
    (1..=8)
        .chain(doubling)
        .chain([all / 4, all / 2, all * 3 / 4, all])
        .filter(|count| (1..=all).contains(count))
        .collect()
}

pub fn run(tests: &[Test], plan: &Plan, node: &Node, steps: &Steps) -> anyhow::Result<Document> {
    let compiler = node.compiler(plan.compilers.first().context("the plan is not settled")?)?;
    let repeats = plan.repeats.context("the plan is not settled")?;
    let build_folder = BuildFolder::new()?;
    steps.show("building the calibration");
    build(&build_folder, compiler, node.inventory.vector_bits, steps)
        .context("building the calibration")?;
    let mut results = Results::new(plan, node);
    for test in tests {
        let measured = steps.take(&format!("measuring {test}"), || {
            let mut command = test.command(&build_folder, compiler, repeats)?;
            test.pinning.run::<Vec<Figure>, ()>(
                &mut command,
                |command| Ok((command.spawn()?, ())),
                steps.watch,
            )
        });
        match measured {
            Ok(finished) => {
                steps.watch.log(&format!("measured {test}"));
                results.add(test, &finished.report, &finished.placement);
            }
            // A library that was merely found and does not load should not cost the other ceilings.
            Err(error)
                if matches!(test.subject, Subject::Blas { .. })
                    && plan.calibrate.len() > 1
                    && !error.is::<Stopped>() =>
            {
                steps.watch.log(&format!("{error:#}"));
                results
                    .document
                    .warnings
                    .push(format!("Left out, after an error in {error:#}"));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(results.document)
}

fn build(
    build_folder: &BuildFolder,
    compiler: &Compiler,
    vector_bits: Option<u32>,
    steps: &Steps,
) -> anyhow::Result<()> {
    let mut ceilings = build_folder.compile(compiler);
    ceilings.args(compiler.openmp_flags());
    ceilings.args(compiler.native_flags(vector_bits));
    ceilings.args(["-O2", "-ffp-contract=fast", "-DINDEX_BITS=64"]);
    ceilings.args(CEILINGS_SOURCES.map(|source| Path::new("kernels").join(source)));
    child::run(ceilings.args(["-lm", "-o", "ceilings"]), steps.watch)?;
    child::run(
        build_folder
            .compile(compiler)
            .args("-O2 kernels/ceilings/blas.c -ldl -lm -o blas".split(' ')),
        steps.watch,
    )
}

impl Test<'_> {
    fn command(
        &self,
        build_folder: &BuildFolder,
        compiler: &Compiler,
        repeats: u32,
    ) -> anyhow::Result<Command> {
        let (test, sizes) = match &self.subject {
            Subject::Bandwidth(sizes) => (BANDWIDTH, &sizes[..]),
            Subject::Latency(sizes) => (LATENCY, &sizes[..]),
            Subject::Peak => (PEAK, &[][..]),
            Subject::Blas { library, routine } => {
                let file = &self.pinning.node.blas[*library];
                // MKL loads its kernels and its OpenMP runtime from its own folder.
                let mut folders = Vec::from_iter(env::split_paths(
                    &compiler.variable("LD_LIBRARY_PATH").unwrap_or_default(),
                ));
                folders.extend(file.parent().map(Path::to_owned));
                folders.retain(|folder| folder.is_absolute());
                let mut command = compiler.run(&build_folder.path("blas"));
                command
                    .arg(routine)
                    .arg(repeats.min(MOST_BLAS_REPEATS).to_string())
                    .arg(file);
                command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
                command.envs(THREAD_VARIABLES.map(|name| (name, self.pinning.threads.to_string())));
                return Ok(command);
            }
        };
        let mut command = compiler.run(&build_folder.path("ceilings"));
        command
            .arg(test)
            .arg(repeats.to_string())
            .arg(Vec::from_iter(sizes.iter().map(u64::to_string)).join(","));
        Ok(command)
    }
}

impl fmt::Display for Test<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let memory = &self.pinning.memory.name;
        let threads = counted(self.pinning.threads as usize, "thread");
        match self.subject {
            Subject::Bandwidth(_) => write!(out, "the bandwidth of {memory} on {threads}"),
            Subject::Latency(_) => write!(out, "the latency of {memory}"),
            Subject::Peak => write!(out, "the peak on {threads}"),
            Subject::Blas { library, routine } => write!(out, "{routine} of {library} in {memory}"),
        }
    }
}
