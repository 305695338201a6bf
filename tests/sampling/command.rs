//! `looplens profile`, as its user calls it.

use super::{
    assert_near,
    basics::{self, Finish, Scratch, looplens, program},
    build, fixture, marked,
    processes::forbid_sampling,
};
use looplens::model::{Run, symbols::is_runtime};
use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, process::Command};

/// At a rate that suits these short programs.
pub fn profile(scratch: &Scratch, options: &str) -> Command {
    let mut command = looplens();
    command
        .current_dir(scratch.path("."))
        .args(["profile", "--rate", "1000"])
        .args(options.split_whitespace());
    command
}

/// The file is read as an upload would be.
pub fn written(scratch: &Scratch, name: &str) -> Run {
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

/// `shares` are the coverages of the marked loops, and `function` holds the hottest.
#[track_caller]
fn check_shares(line: &str, file: &str, compiler: &str, function: &str, shares: [(&str, f64); 2]) {
    let scratch = Scratch::new();
    if build(line, &fixture(file), scratch.path("app")).is_none() {
        return;
    }
    let printed = profile(&scratch, "--repeats 2 --memory ddr -- ./app").succeeds();
    assert_eq!(printed, "");
    let run = written(&scratch, "looplens-profile.json");
    assert_eq!(run.name, format!("app {compiler} -O2 DDR"));
    assert_eq!(run.labels["compiler"], compiler);
    assert_eq!(run.labels["threads"], "1");
    assert!(run.labels["placement"].contains("100%"), "{:?}", run.labels);
    assert_eq!(run.labels.get("ranks"), None);
    assert_eq!(run.sample_period_s, Some(0.001));
    assert_eq!(run.samples_s.len(), 2);
    for (mark, share) in shares {
        assert_near(coverage_at(&run, file, mark), share, 7.0);
    }
    let hottest = &run.loops[0];
    assert!(
        hottest.function.as_ref().unwrap().contains(function),
        "{hottest:?}"
    );
    assert_eq!(hottest.samples_s.len(), 2);
    assert_eq!(hottest.gflops, None);
    let coverages = run.functions.iter().map(|function| function.coverage_pct);
    assert_near(coverages.sum(), 100.0, 1e-6);
}

#[test]
fn c_cpp_and_fortran_give_their_known_shares_and_their_compilers() {
    let shares = [("flat", 60.0), ("inner", 30.0)];
    check_shares("gcc -O2 -g", "shares.c", "gcc", "flat", shares);
    let shares = [("heavy", 75.0), ("light", 25.0)];
    let iterate = "solver::iterate<double>";
    check_shares("g++ -O2 -g -no-pie", "shares.cpp", "gcc", iterate, shares);
    let clang = "clang++-16 -O2 -g -grecord-command-line";
    check_shares(clang, "shares.cpp", "clang", iterate, shares);
    let gfortran = "gfortran -O2 -g -fno-inline";
    check_shares(gfortran, "shares.f90", "gfortran", "iterate", shares);
}

#[test]
fn flags_that_the_compiler_did_not_record_are_no_label() {
    for (line, compiler) in [
        ("clang-16 -O2 -g", "clang"),
        ("gcc -O2 -g -gno-record-gcc-switches", "gcc"),
    ] {
        let scratch = Scratch::new();
        if build(line, &fixture("shares.c"), scratch.path("app")).is_none() {
            return;
        }
        profile(&scratch, "./app").succeeds();
        let run = written(&scratch, "looplens-profile.json");
        assert_eq!(run.name, format!("app {compiler}"));
        assert_eq!(run.labels.get("flags"), None);
    }
}

#[test]
fn a_program_is_labelled_like_its_library_only_if_that_does_more_of_the_work() {
    let scratch = Scratch::new();
    let count = "{ for (volatile long i = 0; i < n; i++); }";
    let library = scratch.write("theirs.c", format!("void theirs(long n) {count}"));
    if build(
        "gcc -O1 -g -fPIC -shared",
        &library,
        scratch.path("theirs.so"),
    )
    .is_none()
    {
        return;
    }
    let source = format!(
        "void theirs(long); void ours(long n) {count} \
         int main(void) {{ ours(OURS * 2e7); theirs(THEIRS * 2e7); }}"
    );
    let source = scratch.write("app.c", source);
    for (parts, name) in [
        ("-DOURS=9 -DTHEIRS=1", "app"),
        ("-DOURS=1 -DTHEIRS=9", "app gcc -O1"),
    ] {
        let line = format!("gcc -O3 {parts} -Wl,--no-as-needed ./theirs.so");
        build(&line, &source, scratch.path("app"));
        profile(&scratch, "-o app.json ./app").succeeds();
        let run = written(&scratch, "app.json");
        assert_eq!(run.name, name, "{:?}", run.labels);
    }
}

#[test]
fn a_command_is_recorded_within_bounds_and_still_differs_from_another() {
    let scratch = Scratch::new();
    let recorded = |arguments: &[&[u8]]| {
        profile(&scratch, "-o true.json -- true")
            .args(arguments.iter().map(|bytes| OsStr::from_bytes(bytes)))
            .succeeds();
        written(&scratch, "true.json").command
    };
    assert_eq!(recorded(&[b"-n", b"a b", b""]), ["true", "-n", "a b", ""]);

    let long = |middle| [&[b'x'; 50_000][..], &[middle], &[b'x'; 50_000]].concat();
    let many = |last| [vec![&b"word"[..]; 5000], vec![last]].concat();
    let pairs = [
        [recorded(&[b"caf\xe9"]), recorded(&[b"caf\xe8"])],
        [recorded(&[&long(b'1')]), recorded(&[&long(b'2')])],
        [recorded(&many(b"1")), recorded(&many(b"2"))],
    ];
    for [one, other] in pairs {
        assert_ne!(one, other);
        assert!(one.concat().len() < 1000, "{one:?}");
    }
}

#[test]
fn the_ranks_of_mpirun_are_counted_and_their_waiting_is_kept() {
    let scratch = Scratch::new();
    let source = fixture("ranks.c");
    if program("mpirun").is_none() || build("mpicc -O2 -g", &source, scratch.path("app")).is_none()
    {
        return;
    }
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
    assert_eq!(run.name, "app gcc -O2");
    assert_eq!(run.labels["ranks"], "2");
    assert_eq!(run.labels["threads"], "1");
    let work = run
        .loops
        .iter()
        .find(|asm| asm.function.as_deref() == Some("work"))
        .unwrap();
    // The rank that only waits counts in the mean.
    assert_eq!(work.threads, Some(2));
    assert_near(work.max_time_s, 0.6, 0.1);
    assert_near(work.mean_time_s, 0.3, 0.1);
    let waiting_pct: f64 = run
        .functions
        .iter()
        .filter(|function| function.module.as_deref().is_some_and(is_runtime))
        .filter_map(|function| function.coverage_pct)
        .sum();
    assert!(waiting_pct > 5.0);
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
    let printed = profile(&scratch, "--repeats 2 -- sh -c")
        .arg("cat; echo \"$LOOPLENS_TOKEN\"")
        .env("LOOPLENS_TOKEN", "secret")
        .stdin(input)
        .succeeds();
    assert_eq!(printed, "in\n\nin\n\n");
    let said = profile(&scratch, "--repeats 3 -- sh -c")
        .arg("echo mine >&2; exit 42")
        .fails(42);
    assert!(said.starts_with("mine\n"), "{said}");
    let repeats_in = |name| written(&scratch, name).samples_s.len();
    assert_eq!(repeats_in("looplens-profile.json"), 2);
    assert_eq!(repeats_in("looplens-profile-2.json"), 1);
}

#[test]
fn what_cannot_work_is_refused_before_the_program_runs() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--memory tape", "no memory named"),
        ("-o absent/p.json", "cannot write"),
        ("--upload", "no server is known"),
    ] {
        let said = profile(&scratch, &format!("{options} -- touch ran")).fails(1);
        assert!(said.contains(cause), "{said}");
    }
    let said = profile(&scratch, "./absent").fails(127);
    assert!(said.contains("no program ./absent"), "{said}");
    let confined = || {
        forbid_sampling();
        profile(&scratch, "touch ran").fails(1)
    };
    let said = std::thread::scope(|scope| scope.spawn(confined).join().unwrap());
    assert!(said.contains("ask for"), "{said}");
    assert_eq!(fs::read_dir(scratch.path(".")).unwrap().count(), 0);
}

#[test]
fn a_measured_program_inherits_none_of_our_own_tuning() {
    let seen = "grep THP_enabled /proc/self/status; echo $POLARS_MAX_THREADS";
    let alone = Command::new("sh").args(["-c", seen]).succeeds();
    let scratch = Scratch::new();
    assert_eq!(profile(&scratch, "-- sh -c").arg(seen).succeeds(), alone);
}
