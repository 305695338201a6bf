//! Time and page faults in libraries, by the user's line that called them.

use crate::{
    Finish, Scratch, assert_near,
    basics::program,
    build,
    command::{profile, written},
    fixture, marked, skip,
};
use looplens::model::{Run, WarningKind, usage::LibraryCall};
use std::{path::Path, process::Command};

/// Builds `app`. Libraries must follow the source.
fn link(scratch: &Scratch, line: &str, source: &str, libraries: &str) -> Option<()> {
    let mut words = line.split_whitespace();
    Command::new(program(words.next().unwrap())?)
        .current_dir(scratch.path("."))
        .args(words)
        .arg(fixture(source))
        .args(libraries.split_whitespace())
        .args(["-o", "app"])
        .succeeds();
    Some(())
}

fn run_of(scratch: &Scratch, command: &str) -> Run {
    profile(scratch, &format!("-o run.json -- {command}")).succeeds();
    written(scratch, "run.json")
}

/// The largest call on a marked line.
#[track_caller]
fn call_at<'a>(run: &'a Run, file: &str, mark: &str) -> &'a LibraryCall {
    let is_there = |call: &&LibraryCall| {
        call.file.as_ref().is_some_and(|path| path.ends_with(file))
            && call.line == Some(marked(file, mark))
    };
    let found = run.library_calls.iter().find(is_there);
    found.unwrap_or_else(|| panic!("no call at {mark}: {:#?}", run.library_calls))
}

#[track_caller]
fn assert_call(call: &LibraryCall, caller: &str, function: &str, coverage_pct: f64) {
    assert_eq!(call.caller.as_deref(), Some(caller), "{call:#?}");
    assert_eq!(call.function, function, "{call:#?}");
    assert_near(call.coverage_pct, coverage_pct, 8.0);
}

/// Of the listed loop that holds the call.
#[track_caller]
fn line_of_loop(run: &Run, call: &LibraryCall) -> Option<u32> {
    let mut in_module = run
        .loops
        .iter()
        .filter(|it| it.module == call.caller_module);
    let asm = in_module.find(|asm| asm.asm_id == call.within).unwrap();
    assert!(asm.source.is_some(), "{asm:#?}");
    asm.line
}

fn pct_without_caller(run: &Run) -> f64 {
    let calls = run.library_calls.iter().filter(|it| it.caller.is_none());
    calls.filter_map(|call| call.coverage_pct).sum()
}

#[track_caller]
fn check_calls_of_c(run: &Run) {
    let call = |mark| call_at(run, "calls.c", mark);
    assert_call(call("long"), "main", "memcpy", 30.0);
    assert_call(call("short"), "main", "memcpy", 10.0);
    assert_call(call("pow"), "powers", "pow", 17.0);
    assert_eq!(
        line_of_loop(run, call("pow")),
        Some(marked("calls.c", "powers"))
    );
    assert_eq!(
        line_of_loop(run, call("long")),
        Some(marked("calls.c", "copies"))
    );
    assert_call(call("tail"), "copy_last", "memcpy", 10.0);
    assert_eq!(call("tail").within, None);
    assert_call(
        call_at(run, "clear.c", "clear"),
        "clear_in_library",
        "memset",
        10.0,
    );
    // The rest is in the function that `qsort` calls back.
    let calls = run.library_calls.iter();
    assert_near(calls.map(|call| call.coverage_pct).sum(), 77.0, 8.0);
    assert!(pct_without_caller(run) < 4.0, "{:#?}", run.library_calls);
}

fn with_calls_of_c(line: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    let library = scratch.path("libclear.so");
    build("gcc -O2 -g -shared -fPIC", &fixture("clear.c"), library)?;
    link(&scratch, line, "calls.c", "./libclear.so -lm")?;
    Some(scratch)
}

#[test]
fn each_line_of_c_gets_the_time_of_what_it_calls() {
    for line in [
        "gcc -O2 -g",
        "gcc -O2 -g -fno-plt -no-pie",
        "clang-16 -O2 -g",
    ] {
        let Some(scratch) = with_calls_of_c(line) else {
            return;
        };
        let output = profile(&scratch, "-o run.json -- ./app").output().unwrap();
        let run = written(&scratch, "run.json");
        check_calls_of_c(&run);

        let in_libc = |module: &Option<String>| module.as_deref() == Some("libc.so.6");
        let functions = run.functions.iter().filter(|it| in_libc(&it.module));
        let libc_s: f64 = functions.filter_map(|it| it.wall_time_s).sum();
        let calls = run.library_calls.iter().filter(|it| in_libc(&it.module));
        assert_near(calls.map(|it| it.wall_time_s).sum(), libc_s, 0.02);

        let said = String::from_utf8(output.stderr).unwrap();
        let line = format!("calls.c:{}  main calls memcpy", marked("calls.c", "long"));
        assert!(said.contains(&line), "{said}");
    }
}

#[test]
fn a_library_that_is_linked_statically_is_one_too() {
    let scratch = Scratch::new();
    let rest = format!("{} -lm", fixture("clear.c").display());
    if link(&scratch, "gcc -O2 -g -static", "calls.c", &rest).is_some() {
        check_calls_of_c(&run_of(&scratch, "./app"));
    }
}

#[test]
fn a_library_that_was_installed_is_not_the_users_despite_its_debug_information() {
    let scratch = Scratch::new();
    scratch.write("prefix/conda-meta/history", "");
    let library = scratch.write("prefix/lib/libclear.so", "");
    if build("gcc -O2 -g -shared -fPIC", &fixture("clear.c"), library).is_none() {
        return;
    }
    link(
        &scratch,
        "gcc -O2 -g",
        "calls.c",
        "./prefix/lib/libclear.so -lm",
    )
    .unwrap();
    let run = run_of(&scratch, "./app");
    let mut calls = run.library_calls.iter();
    let call = calls.find(|call| call.function == "clear_in_library");
    assert_call(call.unwrap(), "main", "clear_in_library", 10.0);
}

#[test]
fn a_program_without_lines_still_has_callers() {
    let Some(scratch) = with_calls_of_c("gcc -O2") else {
        return;
    };
    let run = run_of(&scratch, "./app");
    let mut calls = run.library_calls.iter();
    let call = calls.find(|call| call.function == "pow").unwrap();
    assert_call(call, "powers", "pow", 17.0);
    assert!(call.file.is_none() && call.within.is_some(), "{call:#?}");
}

#[test]
fn the_line_of_cpp_lies_past_the_standard_librarys_templates() {
    for line in ["g++ -O0 -g", "g++ -O2 -g", "clang++-16 -O2 -g"] {
        let scratch = Scratch::new();
        if link(&scratch, line, "calls.cpp", "").is_none() {
            return;
        }
        let run = run_of(&scratch, "./app");
        let call = |mark| call_at(&run, "calls.cpp", mark);
        assert_call(call("copy"), "grid::Field::take", "memmove", 49.0);
        assert_call(call("assign"), "main", "memmove", 49.0);
    }
}

#[test]
fn fortran_finds_its_intrinsics_and_its_blas() {
    if !Path::new("/usr/lib/x86_64-linux-gnu/libopenblas.so").exists() {
        return skip("OpenBLAS");
    }
    let scratch = Scratch::new();
    if link(&scratch, "gfortran -O2 -g", "calls.f90", "-lopenblas").is_none() {
        return;
    }
    // These kernels are handwritten, without unwind tables. Haswell's leave pages of their frame
    // untouched, so their first stacks end before the caller.
    let mut kernels = vec!["", "OPENBLAS_CORETYPE=Prescott"];
    if is_x86_feature_detected!("avx2") {
        kernels.push("OPENBLAS_CORETYPE=Haswell");
    }
    for kernels in kernels {
        let run = run_of(
            &scratch,
            &format!("env OPENBLAS_NUM_THREADS=1 {kernels} ./app"),
        );
        let call = |mark| call_at(&run, "calls.f90", mark);
        assert_call(call("matmul"), "products", "matmul", 50.0);
        let untraced_pct = pct_without_caller(&run);
        assert!(untraced_pct < 25.0, "{kernels}: {:#?}", run.library_calls);
        assert_call(call("dgemm"), "products", "dgemm", 50.0 - untraced_pct);
        assert!(
            call("matmul")
                .module
                .as_ref()
                .unwrap()
                .starts_with("libgfortran")
        );
    }
}

#[test]
fn assembly_without_tables_is_unwound_as_far_as_the_stack_was_copied() {
    let scratch = Scratch::new();
    let library = scratch.path("libhand.so");
    if build("gcc -shared", &fixture("handwritten.s"), library).is_none() {
        return;
    }
    link(&scratch, "gcc -O2 -g", "handwritten.c", "./libhand.so").unwrap();
    let run = run_of(&scratch, "./app");
    let realigned = call_at(&run, "handwritten.c", "realigned");
    assert_call(realigned, "main", "realigned", 70.0);
    let mut calls = run.library_calls.iter();
    let huge = calls.find(|call| call.function == "huge").unwrap();
    assert_eq!(huge.caller, None);
    assert_near(huge.coverage_pct, 25.0, 7.0);
}

#[test]
fn waiting_at_a_barrier_is_tied_to_its_line() {
    for line in ["gcc -O2 -g -fopenmp", "clang-16 -O2 -g -fopenmp"] {
        let scratch = Scratch::new();
        if link(&scratch, line, "barrier.c", "").is_none() {
            return;
        }
        let run = run_of(&scratch, "env OMP_WAIT_POLICY=active KMP_USE_YIELD=0 ./app");
        let call = call_at(&run, "barrier.c", "barrier");
        assert_eq!(call.caller.as_deref(), Some("main"));
        assert!(call.function.ends_with("_barrier"), "{call:#?}");
        assert!(call.coverage_pct > Some(20.0), "{:#?}", run.library_calls);
    }
}

#[test]
fn page_faults_are_tied_to_the_loop_or_the_call_that_touches_the_memory() {
    let scratch = Scratch::new();
    if link(&scratch, "gcc -O2 -g", "phases.c", "").is_none() {
        return;
    }
    let run = run_of(&scratch, "./app 0.05 196608 0");
    let thousands = |faults: Option<u64>| Some(faults? as f64 / 1000.0);
    let line = Some(marked("phases.c", "touch"));
    let touch = run.loops.iter().find(|asm| asm.line == line).unwrap();
    assert_near(thousands(touch.page_faults), 65.5, 16.0);
    let fill = call_at(&run, "phases.c", "fill");
    assert_near(thousands(fill.page_faults), 131.0, 16.0);
    assert!(run.has_warning(WarningKind::Idle));
    assert!(
        run.warnings
            .iter()
            .any(|text| text.contains("in the kernel, with 19"))
    );
}
