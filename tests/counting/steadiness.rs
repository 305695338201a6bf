//! Programs whose work differs from run to run, and some that only look so.

use crate::{Scratch, assert_uncounted, build, check, count, loops_of, warnings_of_counting};

const CLOCKED: &str = "-fopenmp clocked.c work.c";

#[test]
fn work_that_a_clock_ends_has_no_counts_but_the_rest_has() {
    for compiler in ["gcc -O2", "clang-16 -O2", "gcc -O0"] {
        for limit in ["WALL_CLOCK", "WRAPPED", "PREDICATE"] {
            let Some(counted) = check(&format!("{compiler} -D{limit} {CLOCKED}")) else {
                continue;
            };
            assert_uncounted(&counted.run, "work", "differs from run to run");
            assert_eq!(
                (warnings_of_counting(&counted.run), counted.run.gflops),
                (1, None)
            );
        }
    }
}

#[test]
fn so_has_work_that_cpu_time_or_an_alarm_ends() {
    for limit in ["CPU_CLOCK", "ALARM"] {
        let scratch = Scratch::new();
        let Some(()) = build(&scratch, &format!("gcc -O2 -D{limit} {CLOCKED}")) else {
            return;
        };
        assert_uncounted(
            &count(&scratch, "./a.out").run,
            "work",
            "differs from run to run",
        );
    }
}

#[test]
fn timers_and_a_limit_that_is_not_reached_cost_no_further_run() {
    for compiler in ["gcc -O2", "clang-16 -O2", "gcc -O0"] {
        let scratch = Scratch::new();
        let Some(()) = build(&scratch, &format!("{compiler} {CLOCKED}")) else {
            continue;
        };
        scratch.write("run.sh", "echo >> runs\nexec ./a.out\n");
        let counted = count(&scratch, "sh run.sh");
        counted.meets_expectations(compiler);
        assert!(loops_of(&counted.run, "work")[0].gflops.is_some());
        assert_eq!(std::fs::read(scratch.path("runs")).unwrap().len(), 2);
    }
}

#[test]
fn loops_that_spin_have_no_counts() {
    for compiler in ["gcc -O2", "clang-16 -O2"] {
        let Some(counted) = check(&format!("{compiler} -pthread spins.c work.c")) else {
            continue;
        };
        assert_uncounted(&counted.run, "with_pause", "spins");
        assert_uncounted(&counted.run, "without_pause", "spins");
        assert!(counted.run.gflops.is_some(), "{:?}", counted.run.warnings);
    }
}
