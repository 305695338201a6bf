//! `looplens profile`, as its user calls it.

use super::{
    assert_near,
    basics::{self, Finish, Scratch, eventually, looplens, program},
    build, fixture, marked,
    processes::forbid_sampling,
};
use looplens::model::Run;
use rustix::process::{Pid, Signal, kill_process};
use std::{fs, process::Command};

/// At a rate that suits these short programs.
fn profile(scratch: &Scratch, options: &str) -> Command {
    let mut command = looplens();
    command
        .current_dir(scratch.path("."))
        .args(["profile", "--rate", "1000"])
        .args(options.split_whitespace());
    command
}

/// The file is read as an upload would be.
fn written(scratch: &Scratch, name: &str) -> Run {
    basics::read(name, fs::read(scratch.path(name)).unwrap())
        .unwrap()
        .runs
        .remove(0)
}

fn coverage_at(run: &Run, file: &str, mark: &str) -> Option<f64> {
    let at_mark = run.loops.iter().filter(|asm| {
        asm.file.as_ref().is_some_and(|path| path.ends_with(file))
            && asm.line == Some(marked(file, mark))
    });
    at_mark.map(|asm| asm.coverage_pct).sum()
}

#[test]
fn c_cpp_and_fortran_give_their_known_shares_and_their_compilers() {
    for (line, file, compiler, function, shares) in [
        (
            "gcc -O2 -g",
            "shares.c",
            "gcc",
            "flat",
            [("flat", 60.0), ("inner", 30.0)],
        ),
        (
            "g++ -O2 -g -no-pie",
            "shares.cpp",
            "gcc",
            "solver::iterate<double>",
            [("heavy", 75.0), ("light", 25.0)],
        ),
        (
            "clang++-16 -O2 -g -grecord-command-line",
            "shares.cpp",
            "clang",
            "solver::iterate<double>",
            [("heavy", 75.0), ("light", 25.0)],
        ),
        (
            "gfortran -O2 -g -fno-inline",
            "shares.f90",
            "gfortran",
            "iterate",
            [("heavy", 75.0), ("light", 25.0)],
        ),
    ] {
        let scratch = Scratch::new();
        let Some(_) = build(line, &fixture(file), scratch.path("app")) else {
            return;
        };
        assert_eq!(
            profile(&scratch, "--repeats 2 --memory ddr -- ./app").succeeds(),
            ""
        );
        let run = written(&scratch, "looplens-profile.json");
        assert_eq!(run.name, format!("app {compiler} -O2 DDR"));
        assert_eq!(
            [&run.labels["compiler"], &run.labels["threads"]],
            [compiler, "1"]
        );
        assert!(
            run.labels["placement"].contains("100%") && !run.labels.contains_key("ranks"),
            "{:?}",
            run.labels
        );
        shares
            .into_iter()
            .for_each(|(mark, share)| assert_near(coverage_at(&run, file, mark), share, 7.0));
        let hottest = &run.loops[0];
        assert!(
            hottest.function.as_ref().unwrap().contains(function),
            "{hottest:?}"
        );
        assert_eq!(
            (run.samples_s.len(), hottest.samples_s.len(), hottest.gflops),
            (2, 2, None)
        );
        assert_near(
            run.functions
                .iter()
                .map(|function| function.coverage_pct)
                .sum(),
            100.0,
            1e-6,
        );
    }
}

#[test]
fn the_ranks_of_mpirun_are_counted_and_their_waiting_is_kept() {
    let scratch = Scratch::new();
    let (Some(_), Some(_)) = (
        program("mpirun"),
        build("mpicc -O2 -g", &fixture("ranks.c"), scratch.path("app")),
    ) else {
        return;
    };
    let mut command = profile(&scratch, "-o ranks.json -- mpirun -n 2 ./app");
    let allowed = [
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
        "OMPI_MCA_rmaps_base_oversubscribe",
    ];
    command
        .envs(allowed.map(|name| (name, "1")))
        .env("OMPI_MCA_btl", "self,vader")
        .env("OMPI_MCA_mpi_yield_when_idle", "0")
        .succeeds();
    let run = written(&scratch, "ranks.json");
    assert_eq!(
        [&run.name, &run.labels["ranks"], &run.labels["threads"]],
        ["app gcc -O2", "2", "1"]
    );
    let work = run
        .loops
        .iter()
        .find(|asm| asm.function.as_deref() == Some("work"))
        .unwrap();
    assert_eq!(work.threads, Some(1));
    assert_near(work.max_time_s, 0.6, 0.1);
    let is_runtime = |function: &&looplens::model::Function| {
        function
            .module
            .as_deref()
            .is_some_and(looplens::model::symbols::is_runtime)
    };
    assert!(
        run.functions
            .iter()
            .filter(is_runtime)
            .filter_map(|function| function.coverage_pct)
            .sum::<f64>()
            > 5.0
    );
}

#[test]
fn without_debug_information_it_says_how_to_do_better() {
    let scratch = Scratch::new();
    let Some(_) = build("gcc -O2", &fixture("shares.c"), scratch.path("app")) else {
        return;
    };
    let said = profile(&scratch, "./app").fails(0);
    assert!(said.contains("build it with -g"), "{said}");
    let run = written(&scratch, "looplens-profile.json");
    assert!(run.functions[0].name.starts_with("flat") && !run.labels.contains_key("compiler"));
}

#[test]
fn streams_and_status_pass_through_but_the_token_does_not() {
    let scratch = Scratch::new();
    let input = fs::File::open(scratch.write("input", "in\n")).unwrap();
    let mut command = profile(&scratch, "--repeats 2 -- sh -c");
    assert_eq!(
        command
            .arg("cat; echo \"$LOOPLENS_TOKEN\"")
            .env("LOOPLENS_TOKEN", "secret")
            .stdin(input)
            .succeeds(),
        "in\n\nin\n\n"
    );
    assert!(
        profile(&scratch, "--repeats 3 -- sh -c")
            .arg("echo mine >&2; exit 42")
            .fails(42)
            .starts_with("mine\n")
    );
    let first = written(&scratch, "looplens-profile.json");
    let failed = written(&scratch, "looplens-profile-2.json");
    assert_eq!((first.samples_s.len(), failed.samples_s.len()), (2, 1));
    assert!(failed.warnings[0].contains("exit status: 42"));
}

#[test]
fn a_terminated_program_still_leaves_its_profile() {
    let scratch = Scratch::new();
    let mut running = profile(&scratch, "-o cut.json -- sh -c")
        .arg(": > began; while :; do :; done")
        .spawn()
        .unwrap();
    eventually("the program", || {
        scratch.path("began").exists().then_some(())
    });
    kill_process(Pid::from_child(&running), Signal::TERM).unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(128 + 15));
    assert!(written(&scratch, "cut.json").warnings[0].contains("SIGTERM"));
}

#[test]
fn what_cannot_work_is_refused_before_the_program_runs() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--memory tape", "no memory named"),
        ("-o absent/p.json", "cannot write"),
        ("--upload", "no server is known"),
    ] {
        assert!(
            profile(&scratch, &format!("{options} -- touch ran"))
                .fails(1)
                .contains(cause)
        );
    }
    assert!(
        profile(&scratch, "./absent")
            .fails(127)
            .contains("no program ./absent")
    );
    let confined = || {
        forbid_sampling();
        profile(&scratch, "touch ran").fails(1)
    };
    assert!(std::thread::scope(|scope| scope.spawn(confined).join().unwrap()).contains("ask for"));
    assert_eq!(fs::read_dir(scratch.path(".")).unwrap().count(), 0);
}

#[test]
fn a_measured_program_inherits_none_of_our_own_tuning() {
    let seen = "grep THP_enabled /proc/self/status; echo $POLARS_MAX_THREADS";
    let alone = Command::new("sh").args(["-c", seen]).succeeds();
    let scratch = Scratch::new();
    assert_eq!(profile(&scratch, "-- sh -c").arg(seen).succeeds(), alone);
}
