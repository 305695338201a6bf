//! What compilers and people write within one process.

use crate::{C_BUILDS, assert_uncounted, check, loops_of, marked, total, warnings_of_counting};
use looplens::model::{Count, Loop, Run, code::StrideKind};

#[test]
fn plain_loops_have_their_formulas() {
    let more = [
        "gcc -O0",
        "gcc -Os",
        "gcc -O3 -mavx2 -mfma -funroll-loops",
        "gcc -O2 -static",
    ];
    for compiler in C_BUILDS.into_iter().chain(more) {
        let Some(counted) = check(&format!("{compiler} loops.c")) else {
            continue;
        };
        assert_eq!(warnings_of_counting(&counted.run), 0, "{compiler}");
    }
}

#[test]
fn a_rate_is_flops_by_time() {
    let Some(counted) = check("gcc -O2 loops.c") else {
        return;
    };
    let run = counted.run;
    let hottest = &run.loops[0];
    let by_time = hottest.flops.get().unwrap() / hottest.max_time_s.unwrap() * 1e-9;
    crate::assert_near(hottest.gflops, by_time, "the hottest loop");
    for asm in run.loops.iter().filter(|asm| asm.gflops.is_some()) {
        let samples = asm.max_time_s.unwrap() / run.sample_period_s.unwrap();
        assert_eq!(asm.rough_rate, samples.round() < 100.0, "{samples}");
    }
    let flops: f64 = run.functions.iter().filter_map(|it| it.flops.get()).sum();
    crate::assert_near(
        run.gflops,
        flops / run.wall_time_s.unwrap() * 1e-9,
        "the run",
    );
}

#[test]
fn a_vector_body_that_is_never_reached_is_listed() {
    let Some(counted) =
        check("gcc -O3 -fno-peel-loops --param=vect-epilogues-nomask=0 -mavx loops.c")
    else {
        return;
    };
    let line = marked("loops.c", "/* short */");
    let is_body = |asm: &&Loop| asm.line == Some(line) && asm.vec_ratio_pct == Some(100.0);
    let body = loops_of(&counted.run, "short_rows")
        .into_iter()
        .find(is_body)
        .unwrap();
    assert_eq!(
        (body.iterations, body.entries),
        (Count::Is(0.0), Count::Is(0.0))
    );
    assert_eq!((body.wall_time_s, body.gflops), (Some(0.0), None));
}

#[test]
fn tables_cold_parts_calls_jumps_and_signals_are_followed() {
    let more = [
        "gcc -O2 -fno-pie -no-pie",
        "gcc -O2 -fcf-protection -fno-plt",
    ];
    for compiler in C_BUILDS.into_iter().chain(more) {
        check(&format!("{compiler} control.c"));
    }
}

#[test]
fn exceptions_pass_through_hot_functions_and_are_caught_in_them() {
    for compiler in ["g++ -O2", "g++ -O3 -march=native -static", "clang++-16 -O2"] {
        check(&format!("{compiler} exceptions.cpp"));
    }
}

#[test]
fn fortran_is_counted_on_openmp_threads() {
    for flags in ["-O2", "-O3 -march=native"] {
        check(&format!(
            "gfortran {flags} -fopenmp -fno-inline stencil.f90"
        ));
    }
}

#[test]
fn only_active_lanes_and_real_repetitions_count() {
    check("gcc -O2 -march=native lanes.c");
}

#[test]
fn handwritten_code_is_counted_or_left_as_it_is() {
    let Some(counted) = check("gcc -O2 handwritten.c") else {
        return;
    };
    assert_uncounted(&counted.run, "holds_data", "holds data");
    assert_uncounted(&counted.run, "entered_too_often", "too often entered");
    assert_eq!(total(&counted.run, "holds_data", "flops"), None);
    assert_eq!(
        (warnings_of_counting(&counted.run), counted.run.gflops),
        (1, None)
    );
}

/// Of the function's hottest loop, without what stays in place.
fn strides(run: &Run, function: &str) -> Vec<(StrideKind, Option<i64>)> {
    let strides = loops_of(run, function)[0].strides.iter();
    let moving = strides.filter(|stride| stride.kind != StrideKind::Fixed);
    moving.map(|stride| (stride.kind, stride.bytes)).collect()
}

#[test]
fn a_step_that_is_set_at_run_time_is_noted_if_it_stays_the_same() {
    for compiler in ["gcc -O2", "clang-16 -O1"] {
        let Some(counted) = check(&format!("{compiler} strides.c")) else {
            continue;
        };
        let run = &counted.run;
        assert_eq!(strides(run, "by_one"), [(StrideKind::Unit, Some(8))]);
        assert_eq!(strides(run, "by_many"), [(StrideKind::Strided, Some(800))]);
        assert_eq!(strides(run, "by_either"), [(StrideKind::Variable, None)]);
    }
}

#[test]
fn a_fortran_row_has_the_stride_of_a_column() {
    let Some(counted) = check("gfortran -O2 -fno-inline stencil.f90") else {
        return;
    };
    assert_eq!(
        strides(&counted.run, "sweep"),
        [(StrideKind::Strided, Some(8 * 300))]
    );
}
