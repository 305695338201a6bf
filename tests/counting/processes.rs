//! Threads, processes and libraries.

use crate::{Scratch, basics::program, build, check, count, loops_of, total};

#[test]
fn threads_forks_and_execs_add_up() {
    for flags in ["-pie", "-no-pie", "-static", "-static-pie"] {
        check(&format!("gcc -O2 -pthread {flags} family.c work.c"));
    }
}

#[test]
fn a_script_is_followed_and_the_program_stays_as_it_was() {
    let scratch = Scratch::new();
    let Some(()) = build(&scratch, "gcc -O2 -pthread family.c work.c") else {
        return;
    };
    let before = std::fs::read(scratch.path("a.out")).unwrap();
    scratch.write("run.sh", "date > began\n./a.out | cat\n");
    count(&scratch, "sh run.sh").meets_expectations("under sh");
    assert!(before == std::fs::read(scratch.path("a.out")).unwrap());
}

#[test]
fn a_library_is_counted_each_time_it_is_opened() {
    let scratch = Scratch::new();
    let Some(()) = build(&scratch, "gcc -O2 -shared -fPIC work.c -o work.so") else {
        return;
    };
    build(&scratch, "gcc -O2 opens.c -ldl");
    count(&scratch, "./a.out ./work.so").meets_expectations("dlopen");
}

#[test]
fn mpi_ranks_add_up() {
    let scratch = Scratch::new();
    let Some(_) = program("mpirun") else { return };
    let Some(()) = build(&scratch, "mpicc -O2 ranks.c work.c") else {
        return;
    };
    let line = "-- mpirun --allow-run-as-root --oversubscribe -n 2 ./a.out";
    count(&scratch, line).meets_expectations("mpirun");
}

#[test]
fn openblas_does_the_flops_of_a_matrix_product() {
    let scratch = Scratch::new();
    let Some(()) = build(&scratch, "gcc -O2 dgemm.c -lopenblas") else {
        return;
    };
    let counted = count(&scratch, "./a.out");
    let run = &counted.run;
    let mut functions = run.functions.iter();
    let kernel = functions
        .find(|it| it.name.starts_with("dgemm_kernel"))
        .unwrap();
    let formula: f64 = counted.printed.trim().parse().unwrap();
    // Each panel's product is scaled and added to the result, which the formula leaves out.
    let ratio = total(run, &kernel.name, "flops").unwrap() / formula;
    assert!((1.0..1.02).contains(&ratio), "{ratio}");
    assert!(loops_of(run, &kernel.name)[0].gflops.is_some());
}

#[test]
fn sleeping_threads_do_not_distort_a_rate() {
    let scratch = Scratch::new();
    let Some(()) = build(&scratch, "gcc -O2 -pthread phases.c") else {
        return;
    };
    let run = count(&scratch, "./a.out").run;
    // Time w.r.t. wall time would be a third less, wherever the two threads ran at once.
    let serial = loops_of(&run, "serial")[0];
    assert!(serial.running_time_s >= serial.max_time_s, "{serial:?}");
    let parallel = loops_of(&run, "parallel")[0];
    let time_s = parallel.running_time_s.unwrap();
    assert!(parallel.mean_time_s.unwrap() <= time_s, "{parallel:?}");
    assert!(time_s <= parallel.wall_time_s.unwrap(), "{parallel:?}");
}
