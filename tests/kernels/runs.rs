//! What a measurement yields.

use crate::{basics::*, *};
use looplens::model::{Loop, timing::median};

/// Of the 27-point Laplacian.
fn entries(grid: u64) -> u64 {
    (3 * grid - 2).pow(3)
}

fn every_kernel_passes(index_bits: u64, threads: usize) {
    let Some(_) = program("gcc") else { return };
    let Some(_) = clang() else { return };
    let options =
        format!("--compiler gcc,clang --grid 11 --index-bits {index_bits} --threads {threads}");
    let runs = runs(&mut measure(&format!(
        "--kernel {} {options}",
        every_kernel()
    )));

    let names = KERNELS
        .iter()
        .flat_map(|kernel| ["gcc", "clang"].map(|compiler| (kernel.name, compiler)));
    let labelled = runs
        .iter()
        .map(|run| (&*run.labels["kernel"], &*run.labels["compiler"]));
    assert_eq!(labelled.collect::<Vec<_>>(), names.collect::<Vec<_>>());
    let rows = 11 * 11 * 11;
    let entries = entries(11);
    let width = index_bits / 8;
    for run in &runs {
        assert_eq!(
            [&run.labels["threads"], &run.labels["index_bits"]],
            [&threads.to_string(), &index_bits.to_string()]
        );
        let work = (
            flops(run),
            run.labels["bytes_per_call"].parse::<u64>().unwrap(),
        );
        let matrix = (8 + width) * entries + width * rows;
        match run.labels["kernel"].as_str() {
            "spmv" => assert_eq!(work, (Some(2 * entries), matrix + 16 * rows)),
            "residual" => assert_eq!(work, (Some(2 * entries), matrix + 24 * rows)),
            "l1-jacobi" => assert_eq!(work, (Some(2 * entries + 3 * rows), matrix + 56 * rows)),
            "l1-norms" => assert_eq!(work, (Some(entries), 8 * entries + (8 + width) * rows)),
            "spmv-transpose" | "spgemm" => {
                assert!(work.0 > Some(2 * rows) && work.1 > 8 * rows, "{}", run.name)
            }
            _ => assert!(
                work.0.is_none() && run.loops.iter().all(|asm| asm.gflops.is_none()),
                "{}",
                run.name
            ),
        }
    }
}

#[test]
fn every_kernel_passes_with_narrow_indices() {
    every_kernel_passes(32, 1);
    every_kernel_passes(32, two_threads());
}

#[test]
fn every_kernel_passes_with_wide_indices() {
    every_kernel_passes(64, 1);
    every_kernel_passes(64, two_threads());
}

#[test]
fn the_c_is_free_of_warnings() {
    let Some(gcc) = program("gcc") else { return };
    let Some(clang) = clang() else { return };
    let files = ["kernels", "examples"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(repository(folder)))
        .map(|entry| entry.unwrap().into_path());
    let sources: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|ending| ending == "c"))
        .collect();
    let scratch = Scratch::new();
    for (compiler, bits) in [(&gcc, 32), (&gcc, 64), (&clang, 32), (&clang, 64)] {
        let flags = format!(
            "-std=c11 -O2 -fopenmp -Wall -Wextra -Wpedantic -Wshadow -Werror -DINDEX_BITS={bits} -S"
        );
        Command::new(compiler)
            .current_dir(scratch.path("."))
            .args(flags.split(' '))
            .args(&sources)
            .succeeds();
    }
}

#[test]
fn repeats_take_turns_and_every_sample_is_kept() {
    let Some(_) = program("gcc") else { return };
    let mut command = measure(
        "--kernel spmv --compiler gcc --flags native,O2 --variant reference --grid 6 --repeats 3",
    );
    // The user's own OpenMP settings neither move nor limit the threads.
    let output = command
        .env("OMP_NUM_THREADS", "7")
        .env("OMP_PROC_BIND", "spread")
        .output()
        .unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    let runs = read("runs.json", output.stdout).expect(&log).runs;

    let rounds: String = log
        .lines()
        .filter_map(|line| line.split_once(", repeat ")?.1.chars().next())
        .collect();
    assert_eq!(rounds, "112233");
    let memory = &runs[0].labels["memory"];
    let names: Vec<_> = runs.iter().map(|run| run.name.clone()).collect();
    assert_eq!(
        names,
        [
            format!("spmv gcc {memory} native"),
            format!("spmv gcc {memory} O2")
        ]
    );
    assert_eq!(
        [&runs[1].labels["flags"], &runs[1].labels["matrix"]],
        ["-O2", "laplacian-27pt 6³"]
    );
    assert!(runs[0].batch.is_some() && runs[0].batch == runs[1].batch);
    for run in &runs {
        assert_eq!(
            (run.samples_s.len(), run.wall_time_s),
            (3, median(&run.samples_s))
        );
        run.measured_at
            .as_ref()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap();
        assert!(
            run.warnings
                .iter()
                .any(|warning| warning.contains("fits in the last-level cache"))
        );
    }
}

#[test]
fn both_compilers_put_the_hot_loop_on_its_source_lines() {
    let Some(_) = program("gcc") else { return };
    let Some(_) = clang() else { return };
    let source = fs::read_to_string(repository("kernels/spmv.c")).unwrap();
    let body = 1 + source
        .lines()
        .position(|line| line.contains("sum +="))
        .unwrap() as u32;
    for run in runs(&mut measure(
        "--kernel spmv --compiler gcc,clang --flags O2 --grid 30",
    )) {
        if run
            .warnings
            .iter()
            .any(|warning| warning.contains("no loops"))
        {
            return skip("perf_event_open");
        }
        let is_inner = |asm: &&Loop| !asm.level.unwrap().has_nested_loops();
        let hot = run.loops.iter().find(is_inner).unwrap();
        assert_eq!(
            (hot.file.as_deref(), hot.module.as_deref()),
            (Some("kernels/spmv.c"), Some("spmv"))
        );
        let covers =
            |region: &looplens::model::Region| (region.first..=region.last).contains(&body);
        assert!(
            hot.regions
                .iter()
                .any(|region| region.file == "kernels/spmv.c" && covers(region)),
            "{hot:?}"
        );
        assert_eq!((hot.gflops, hot.gflops_derived), (run.gflops, true));
        assert!(hot.assembly.as_ref().unwrap().contains("mul"));
        assert!(
            !serde_json::to_string(&run).unwrap().contains("looplens-"),
            "a temporary path is left in {run:?}"
        );
    }
}
