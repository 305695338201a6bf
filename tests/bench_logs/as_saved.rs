//! Files as people really have them: from launchers, scripts, forks and other versions.

use super::{
    basics::{self, Finish, Scratch, looplens, repository},
    fixture, named, shown,
};
use looplens::model::Document;
use std::fs;

fn text_of(name: &str) -> String {
    fs::read_to_string(repository("tests/fixtures/faults/benchmarks").join(name)).unwrap()
}

#[track_caller]
fn clean(name: &str, text: &str) -> Document {
    let document = basics::read(name.rsplit('/').next().unwrap(), text).unwrap();
    assert_eq!(document.warnings, [""; 0], "{name}");
    document
}

#[track_caller]
fn read(name: &str) -> Document {
    clean(name, &text_of(name))
}

fn all(document: &Document) -> Vec<String> {
    document
        .series
        .iter()
        .map(|it| shown(document, &it.name))
        .collect()
}

fn labels<'a>(document: &'a Document, key: &str) -> Vec<&'a str> {
    document
        .series
        .iter()
        .map(|it| it.labels.get(key).map_or("", String::as_str))
        .collect()
}

#[test]
fn babelstreams_variants_give_their_figures() {
    let touching = "[MBytes/sec] Copy=9810400.25, Scale=9790300.5, Add=10420100.75, Triad=10450200.125, Dot=8120600.375";
    assert_eq!(all(&read("babelstream/touching.txt")), [touching]);
    let in_one = "[MBytes/sec] Copy=80000, Scale=64000, Add=75000, Triad=60000, Dot=50000";
    assert_eq!(all(&read("babelstream/total-bytes.csv")), [in_one]);
    let sum = "[MBytes/sec] Copy=81000.1, Scale=80000.2, Add=88000.3, Triad=89000.4, Dot=95000.5?";
    assert_eq!(all(&read("babelstream/fortran-sum.txt")), [sum]);
    assert_eq!(
        all(&read("babelstream/only-copy.txt")),
        ["[MB/s] Copy=72500.25"]
    );
}

#[test]
fn other_settings_are_never_repeats() {
    for (name, key, values) in [
        ("settings/openblas-threads.txt", "threads", ["1", "8"]),
        ("settings/stream-fortran.txt", "threads", ["1", "8"]),
        (
            "settings/rocblas-compute-type.txt",
            "compute_type",
            ["f16_r", "f32_r"],
        ),
    ] {
        let document = read(name);
        assert_eq!(labels(&document, key), values, "{name}");
        assert_eq!(labels(&document, "position"), ["", ""], "{name}");
    }
}

#[test]
fn a_scripts_threads_and_ranks_tell_any_programs_runs_apart() {
    let run = text_of("babelstream/only-copy.txt");
    let log = format!(
        "+ export OMP_NUM_THREADS=2\n+ ./s\n{run}+ OMP_NUM_THREADS=4 ./s\n{run}+ ./s\n{run}"
    );
    let document = clean("s.txt", &log);
    assert_eq!(labels(&document, "threads"), ["2", "2", "4"]);
    assert_eq!(labels(&document, "position"), ["1", "2", ""]);
    named(&document, "s, OpenMP, threads 2 #2 · Memory bandwidth");
    let log = format!("$ mpirun --bind-to core -np 2 ./s\n{run}$ srun -n 16 ./s\n{run}");
    assert_eq!(labels(&clean("s.txt", &log), "ranks"), ["2", "16"]);
}

#[test]
fn every_log_reads_the_same_behind_every_launchers_prefix() {
    for name in crate::damage::FIXTURES {
        let text = fixture(name);
        let plain = basics::read(name, &text).unwrap();
        for prefix in [
            "0: ",
            "  0: ",
            "[0] ",
            "[1,0]<stdout>:",
            "[prterun-n1-77@1,0]<stdout>: ",
        ] {
            let tagged = String::from_iter(text.lines().map(|line| format!("{prefix}{line}\n")));
            assert_eq!(
                basics::read(name, tagged).unwrap().series,
                plain.series,
                "{name} {prefix}"
            );
        }
    }
    assert_eq!(read("logs/srun-label.txt").series[0].points.len(), 4);
    assert_eq!(
        read("logs/mpirun-tag-output.txt").series[0].points[0].value,
        Some(300.02)
    );
}

#[test]
fn interleaved_ranks_are_kept_apart_and_a_warning_has_the_files_line() {
    let table = |base: u32| {
        let rows = ["Copy", "Scale", "Add", "Triad"].into_iter().zip(base..);
        let rows = rows.map(|(kernel, rate)| format!("{kernel}: {rate}.0 0.1 0.1 0.1"));
        Vec::from_iter(
            ["Function Best Rate MB/s Avg time Min time Max time".into()]
                .into_iter()
                .chain(rows),
        )
    };
    let pairs = table(10).into_iter().zip(table(20));
    let log = String::from_iter(pairs.map(|(zero, one)| format!("0: {zero}\n1: {one}\n")));
    let expected = [
        "[MB/s] Copy=10, Scale=11, Add=12, Triad=13",
        "[MB/s] Copy=20, Scale=21, Add=22, Triad=23",
    ];
    assert_eq!(all(&clean("s.txt", &log)), expected);
    let cut = basics::read("s.txt", &log[..log.rfind("1: ").unwrap()]).unwrap();
    assert!(
        cut.warnings[0].starts_with("s.txt, line 2:"),
        "{:?}",
        cut.warnings
    );
}

#[test]
fn consoles_and_tables_give_their_figures_in_one_unit() {
    let real = |name| all(&read(name)).remove(0);
    assert_eq!(
        real("logs/google-console.txt"),
        "[ns] BM_axpy/1024=210, BM_axpy/65536=19500"
    );
    assert_eq!(
        real("tables/google-mixed-units.csv"),
        "[ns] BM_small=750.5, BM_large=12500000"
    );
    let rated = read("logs/rochpcg-console.txt");
    assert_eq!(
        shown(&rated, "rochpcg-console · HPCG rating"),
        "[GFLOP/s] Rating=418"
    );
    let invalid = format!(
        "*** WARNING *** INVALID RUN\n{}",
        text_of("logs/rochpcg-console.txt")
    );
    assert_eq!(
        shown(&clean("r.txt", &invalid), "r · HPCG rating"),
        "[GFLOP/s] Rating=418?"
    );
    let sweep = read("tables/constant-first-column.csv");
    assert_eq!(all(&sweep), ["[GFLOPS] 256=41.5, 512=77.25, 1024=96.5"]);
    assert_eq!(labels(&sweep, "threads"), ["8"]);
    let aligned = [
        "[ms] 1024=0.5, 2048=0.8, 4096=1.4",
        "[GB/s] 1024=16.25, 2048=20.5, 4096=23.75",
    ];
    assert_eq!(all(&read("tables/aligned.txt")), aligned);
    let longer = text_of("tables/aligned.txt").replace("Time", "Mean time");
    assert_eq!(all(&clean("t.txt", &longer)), aligned);
    assert_eq!(
        all(&read("tables/hipblaslt.txt")),
        [
            "[Gflops] 1024=61000.5, 2048=98000.5",
            "[GB/s] 1024=166.5, 2048=133.5"
        ]
    );
}

#[test]
fn hipblaslts_solutions_are_not_repeats_of_each_other() {
    let entry = |number: u32, rate: u32| {
        format!("[{number}]:transA,m,n,k,a_type,hipblaslt-Gflops\n    N,8,8,8,f16_r,{rate}\n")
    };
    let log = format!("{}{}Winner: \n{}", entry(0, 10), entry(1, 30), entry(1, 30));
    assert_eq!(
        labels(&clean("l.txt", &log), "solution"),
        ["0", "1", "best"]
    );
}

#[test]
fn a_folders_files_are_read_or_named() {
    let scratch = Scratch::new();
    for name in ["plain.txt", "srun-label.txt"] {
        scratch.write(
            &format!("runs/{name}"),
            text_of(&format!("logs/folder/{name}")),
        );
    }
    scratch.write("runs/sweep.csv", "size,GFLOPS\n1,2\n2,3\n");
    scratch.write("runs/result", text_of("logs/folder/plain.txt"));
    scratch.write("runs/.hidden.txt", "");
    let found = looplens().arg("inspect").arg(scratch.path("runs")).json();
    assert_eq!(basics::items(&found["series"]).len(), 2);
    let [warning] = &basics::items(&found["warnings"])[..] else {
        panic!("{found}")
    };
    assert!(
        warning
            .as_str()
            .unwrap()
            .contains(": runs/sweep.csv and runs/result."),
        "{warning}"
    );
}
