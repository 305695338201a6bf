//! The right values of each format, past its traps.

use crate::{basics::read, clean, fixture, named, shown};
use looplens::model::{Better, units::Unit};

#[test]
fn stream_runs_are_told_apart_and_a_failed_one_is_marked() {
    let log = clean("stream.txt");
    let good = "stream, threads 8 · Memory bandwidth";
    let bad = "stream, threads 16 · Memory bandwidth";
    assert_eq!(
        shown(&log, good),
        "[MB/s] Copy=40000.5, Scale=32000.5, Add=48000.5, Triad=50000.5"
    );
    assert_eq!(
        shown(&log, bad),
        "[MB/s] Copy=80000.5?, Scale=-, Add=96000.5?, Triad=100000.5?"
    );
    assert_eq!(
        [good, bad].map(|name| named(&log, name).warnings.len()),
        [0, 1]
    );
}

#[test]
fn a_repeated_run_gets_a_position() {
    let log = read("s.txt", fixture("stream.txt").repeat(2)).unwrap();
    assert_eq!(
        named(&log, "s, threads 8 · Memory bandwidth").labels["position"],
        "1"
    );
    assert_eq!(
        named(&log, "s, threads 8 #2 · Memory bandwidth").labels["position"],
        "2"
    );
}

#[test]
fn an_hpc_challenge_report_gives_stream_and_hpl() {
    let log = clean("hpcc.txt");
    let stream = |section| {
        shown(
            &log,
            &format!("hpcc, {section} (one process) · Memory bandwidth"),
        )
    };
    assert_eq!(
        stream("StarSTREAM"),
        "[GB/s] Copy=5.1, Scale=5.2, Add=5.3, Triad=5.4"
    );
    assert_eq!(
        stream("SingleSTREAM"),
        "[GB/s] Copy=9.1, Scale=9.2, Add=9.3, Triad=9.4"
    );
    assert_eq!(
        shown(&log, "hpcc · HPL rate"),
        "[Gflops] N=3000 NB=64 1×2 WR11C2R4=12.01"
    );
}

#[test]
fn babelstream_uses_streams_names_and_a_wrong_sum_concerns_only_dot() {
    let log = clean("babelstream.txt");
    assert_eq!(
        shown(&log, "Example 9, HIP · Memory bandwidth"),
        "[MiBytes/sec] Copy=1024000.125, Scale=1010000.25, Add=990000.375, \
         Triad=980000.5, Dot=870000.625?"
    );
    assert_eq!(log.series[0].labels["precision"], "single");
    let triad = read(
        "t.txt",
        "Running triad 10 times\nRuntime (seconds): 0.5\nBandwidth (GB/s):  16.125\n",
    )
    .unwrap();
    assert_eq!(
        shown(&triad, "t · Memory bandwidth"),
        "[GB/s] Triad (mean)=16.125"
    );
}

#[test]
fn babelstream_csv_reads_alike_from_a_spreadsheet() {
    let log = clean("babelstream.csv");
    let run = |elements| {
        shown(
            &log,
            &format!("babelstream, elements {elements} · Memory bandwidth"),
        )
    };
    assert_eq!(
        run(1_000_000),
        "[MBytes/sec] Copy=16000.5, Scale=16100.5, Add=24000.5, Triad=24100.5, Dot=16200.5"
    );
    assert_eq!(
        run(2_000_000),
        "[MBytes/sec] Copy=8000.5?, Scale=8100.5?, Add=12000.5?, Triad=12100.5?, Dot=-"
    );
    assert_eq!(
        read(
            "babelstream.csv",
            fixture("babelstream.csv")
                .replace(',', ";")
                .replace('.', ",")
        ),
        Ok(log)
    );
    let error = read(
        "b.csv",
        fixture("babelstream.csv").replace("8100.5", "fast"),
    )
    .unwrap_err();
    assert!(
        error.starts_with("b.csv, line 14: \"fast\" under \"max_mbytes_per_sec\" is not a number"),
        "{error}"
    );
}

#[test]
fn hpl_gives_rows_not_progress_and_marks_only_the_failed_one() {
    let log = clean("hpl.txt");
    let first = "N=10000 NB=128 2×4 WR00L2L2";
    let second = "N=10000 NB=256 2×4 WR00L2L2";
    assert_eq!(
        shown(&log, "hpl · HPL rate"),
        format!("[Gflops] {first}=133.36, {second}=166.7?")
    );
    assert_eq!(
        shown(&log, "hpl · HPL time"),
        format!("[s] {first}=5, {second}=4?")
    );
    assert_eq!(
        shown(&log, "hpl · HPL scaled residual"),
        format!("[] {first}=0.0025, {second}=725000?")
    );
}

#[test]
fn hpcg_matches_sections_and_counts_a_rating_printed_twice_once() {
    let log = clean("hpcg.txt");
    assert_eq!(log.series.len(), 5);
    assert_eq!(
        shown(&log, "hpcg, version 3.1 · HPCG rating"),
        "[GFLOP/s] Rating=21.5432"
    );
    assert_eq!(
        shown(&log, "hpcg, version 3.1 · HPCG rate by kernel"),
        "[GFLOP/s] Raw SpMV=19.75, Raw Total=22.25"
    );
    assert_eq!(
        shown(&log, "hpcg, version 3.0 · HPCG rating"),
        "[GFLOP/s] Rating=-"
    );
    assert_eq!(
        shown(&log, "hpcg, version 3.0 · HPCG rate by kernel"),
        "[GFLOP/s] Raw SpMV=31.75?, Raw Total=33.25?"
    );
    for console in [
        "HPCG result is VALID with a GFLOP/s rating of 88.5\n",
        "final =   88.5 GF ( 671.2 GB/s Effective)\n",
    ] {
        assert_eq!(
            shown(&read("c.txt", console).unwrap(), "c · HPCG rating"),
            "[GFLOP/s] Rating=88.5"
        );
    }
}

#[test]
fn likwid_runs_form_a_sweep_without_a_rate_of_zero() {
    let log = clean("likwid.txt");
    assert_eq!(
        shown(&log, "load, 2 threads · Bandwidth"),
        "[MByte/s] 32000=60000.25, 8000000000=15000.75"
    );
    assert_eq!(
        named(&log, "load, 2 threads · Cycles per update").better,
        Some(Better::Lower)
    );
    assert!(log.series.iter().all(|series| series.unit != "MFlops/s"));
    let pasted = "$ likwid-bench -t copy -w S0:1kB:4\nCycles: 5\nSize (Byte): 1000\n\
                  Size per thread: 250\nMByte/s: 7.5\n";
    assert_eq!(
        shown(
            &read("p.txt", pasted).unwrap(),
            "copy, 4 threads · Bandwidth"
        ),
        "[MByte/s] 1000=7.5"
    );
}

#[test]
fn rocblas_rows_are_grouped_whatever_their_columns() {
    let log = clean("rocblas.txt");
    assert_eq!(
        shown(&log, "rocblas dgemm NT · performance"),
        "[Gflops] 256=1342.18, 512=3355.44"
    );
    assert_eq!(
        shown(&log, "rocblas dgemm NT · performance by shape"),
        "[Gflops] 1024×512×64=1677.72"
    );
    assert_eq!(
        shown(&log, "rocblas cgemm NT · performance"),
        "[Gflops] 256=2684.35"
    );
    assert_eq!(
        shown(&log, "hipblas zaxpy · Bandwidth"),
        "[GB/s] 1000000=483.25"
    );
    let labels = &named(&log, "rocblas cgemm NT · performance").labels;
    assert_eq!(
        ["precision", "device", "benchmark"].map(|key| &labels[key]),
        ["single", "Example 9", "rocblas-bench"]
    );
}

#[test]
fn other_arguments_make_another_sweep_not_a_repeat() {
    let log = read(
        "r.csv",
        "N,incx,lda,rocblas-Gflops,us\n8,1,8,1.5,2\n8,2,8,2.5,2\n8,1,9,3.5,2\n8,1,8,4.5,2\n",
    )
    .unwrap();
    let names = [
        "incx 1, layout 1",
        "incx 2, layout 1",
        "incx 1, layout 2",
        "incx 1, layout 1 #2",
    ];
    let values =
        names.map(|name| named(&log, &format!("rocblas r, {name} · performance")).points[0].value);
    assert_eq!(values, [1.5, 2.5, 3.5, 4.5].map(Some));
}

#[test]
fn a_row_with_odd_text_is_read_and_one_without_its_size_is_refused() {
    let table = |row: &str| read("r.csv", format!("note,N,rocblas-Gflops,us\n{row}\n"));
    assert_eq!(
        shown(
            &table("first try!,8,1.5,2").unwrap(),
            "rocblas r · performance"
        ),
        "[Gflops] 8=1.5"
    );
    assert_eq!(
        table("a,,1.5,2").unwrap_err(),
        "r.csv, line 2: the row states no N"
    );
}

#[test]
fn openblas_takes_its_routine_from_the_program_or_the_file() {
    let log = clean("openblas.txt");
    assert_eq!(
        shown(&log, "openblas dgemm · performance"),
        "[MFlops] 100=-, 200=32000.25, 300=36000.75"
    );
    assert_eq!(
        shown(&log, "openblas slinpack, part total · performance"),
        "[MFlops] 50=1700.25"
    );
    assert_eq!(
        shown(&log, "openblas damax · performance"),
        "[MFlops] 1000=8000.5?"
    );
    let labels = &named(&log, "mkl ctrsm · performance").labels;
    assert_eq!(
        ["side", "uplo", "precision"].map(|key| &labels[key]),
        ["right", "lower", "single"]
    );
    for file in ["out/zgemv.goto.txt", "node7_zgemv.log"] {
        let log = read(
            file,
            "From :   8  To :   8 Step =   1\n   8x8 :  12.50 MFlops\n",
        )
        .unwrap();
        assert_eq!(log.series[0].labels["routine"], "zgemv");
    }
}

#[test]
fn blis_leaves_out_the_line_that_sizes_its_array() {
    let log = clean("blis.m");
    assert_eq!(
        shown(&log, "blis dgemm st · performance"),
        "[GFLOPS] 120=41.25, 80=37.5, 40=22.75"
    );
    assert_eq!(
        shown(&log, "openblas zherk 1s · performance by shape"),
        "[GFLOPS] 400×200=310.5"
    );
}

#[test]
fn google_benchmark_keeps_repetitions_and_no_deviation() {
    let log = clean("google.json");
    assert_eq!(
        shown(&log, "google · Real time"),
        "[us] sort/64=12.5, running_mean=3.5, on_gpu=-"
    );
    assert_eq!(shown(&log, "google #2 · CPU time"), "[us] sort/64=13");
    assert_eq!(shown(&log, "google (median) · Real time"), "[ms] merge=8.5");
    assert_eq!(shown(&log, "google · misses"), "[] sort/64=-");
    assert_eq!(named(&log, "google · misses").better, None);
    assert_eq!(log.series.len(), 10);
}

#[test]
fn amg_figures_of_merit_of_different_formulas_share_no_metric() {
    let log = clean("amg.txt");
    let old = "amg, problem 1, version 2017";
    let new = "amg, problem 2, version 2023";
    assert_eq!(
        shown(
            &log,
            &format!("{old} · Figure of merit, AMG 2017 problem 1")
        ),
        "[nonzeros/s] Setup=16000000, Solve=80000000, Overall=64000000"
    );
    assert_eq!(
        shown(
            &log,
            &format!("{new} · Figure of merit, AMG 2023 problem 2")
        ),
        "[nonzeros/s] Setup=12000000, Overall=3000000"
    );
    assert_eq!(
        shown(&log, &format!("{old} · AMG wall clock time")),
        "[s] PCG Setup=0.5, PCG Solve=2"
    );
    let diverged = read(
        "amg.txt",
        fixture("amg.txt").replace("5.000000e-09", "-nan"),
    )
    .unwrap();
    assert_eq!(
        shown(&diverged, &format!("{old} · AMG iterations")),
        "[] Iterations=20?"
    );
}

#[test]
fn every_stated_rate_and_time_can_be_converted() {
    for series in crate::damage::FIXTURES
        .into_iter()
        .flat_map(|name| clean(name).series)
    {
        let is_own_kind = ["", "cycles", "nonzeros/s"].contains(&series.unit.as_str());
        assert!(
            is_own_kind || Unit::of(&series.unit).better().is_some(),
            "{}",
            series.unit
        );
    }
}
