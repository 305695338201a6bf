//! Real programs whose time shares are known by construction.

use crate::{Scratch, assert_near, assert_warns, build, fixture, function, marked, sample};
use looplens::{
    binary::{HeldBinary, Module, Profile},
    model::{
        Level,
        WarningKind::{Idle, UnreadCode},
    },
};
use std::process::Command;

fn profile_of_shares(line: &str, scratch: &Scratch) -> Option<Profile> {
    let program = build(line, &fixture("shares.c"), scratch.path("shares"))?;
    Some(sample(&mut Command::new(program))?.profile())
}

#[test]
fn time_lands_in_the_loops_that_spend_it() {
    for line in [
        "gcc -O2 -g",
        "gcc -O3 -g -no-pie",
        "clang-16 -O2 -g",
        "gcc -O2 -g -static",
    ] {
        let Some(profile) = profile_of_shares(line, &Scratch::new()) else {
            return;
        };
        for (mark, name, level, share) in [
            ("flat", "flat", Level::Single, 60.0),
            ("inner", "nested", Level::Innermost, 30.0),
            ("inlined", "inlined", Level::Innermost, 10.0),
        ] {
            let at_mark: Vec<_> = profile
                .loops
                .iter()
                .filter(|one| one.line == Some(marked("shares.c", mark)))
                .collect();
            assert_near(at_mark.iter().map(|one| one.coverage_pct).sum(), share, 7.0);
            let hottest = at_mark[0];
            assert_eq!(hottest.function.as_deref(), Some(name), "{line}");
            let symbol = hottest.symbol.as_deref().unwrap_or(name);
            assert_eq!(symbol == "main", name == "inlined", "{line}: {symbol}");
            function(&profile, "shares", symbol);
            assert_eq!(hottest.level, Some(level), "{line}: {hottest:#?}");
            assert_eq!(hottest.threads, Some(1), "{line}: {hottest:#?}");
            assert_eq!(hottest.module.as_deref(), Some("shares"));
            assert!(hottest.assembly.as_ref().unwrap().contains("divsd"));
            assert_near(
                hottest.wall_time_s,
                hottest.max_time_s.unwrap(),
                0.02 * hottest.max_time_s.unwrap(),
            );
            hottest.check().unwrap();
        }
        assert_near(
            profile.functions.iter().map(|one| one.coverage_pct).sum(),
            100.0,
            1e-6,
        );
        assert_near(
            profile.functions.iter().map(|one| one.wall_time_s).sum(),
            profile.profiled_time_s.unwrap(),
            1e-6,
        );
        // Only a busy machine is worth a warning here.
        let warnings = &profile.warnings;
        assert!(warnings.iter().all(|one| one.kind == Idle), "{warnings:?}");
    }
}

#[test]
fn without_debug_information_or_symbols_loops_have_no_lines() {
    for (line, name) in [("gcc -O2", "flat"), ("gcc -O2 -s", "[unnamed at 0x")] {
        let Some(profile) = profile_of_shares(line, &Scratch::new()) else {
            return;
        };
        let hottest = &profile.loops[0];
        assert_near(hottest.coverage_pct, 60.0, 7.0);
        assert!(
            hottest.function.as_ref().unwrap().starts_with(name),
            "{hottest:#?}"
        );
        assert!(hottest.location().is_none() && hottest.vec_len_use_pct.is_some());
        assert_warns(&profile, UnreadCode, "shares without debug information");
        assert_warns(&profile, UnreadCode, "-g");
    }
}

#[test]
fn a_foreign_binary_has_functions_but_no_loops() {
    let scratch = Scratch::new();
    let Some(program) = build("gcc -O1 -g", &fixture("shares.c"), scratch.path("shares")) else {
        return;
    };
    let Some(mut sampled) = sample(&mut Command::new(&program)) else {
        return;
    };

    let mut bytes = std::fs::read(&program).unwrap();
    let machine_field = 18;
    let riscv = 243;
    bytes[machine_field] = riscv;
    let foreign = HeldBinary::open(&scratch.write("foreign/shares", bytes)).unwrap();
    let modules = &mut sampled.recording.modules;
    let own = modules.iter().position(|module| module.path == program);
    modules[own.unwrap()] = Module::of_file(foreign);
    let foreign = sampled.profile();
    assert_near(function(&foreign, "shares", "flat").coverage_pct, 60.0, 7.0);
    assert!(
        foreign
            .loops
            .iter()
            .all(|one| one.module.as_deref() != Some("shares"))
    );
    assert_warns(&foreign, UnreadCode, "shares is not x86-64");
}

#[test]
fn openmp_threads_are_timed_one_by_one_and_sleep_is_not() {
    let scratch = Scratch::new();
    for line in [
        "gcc -O2 -g -fopenmp",
        "clang-16 -O2 -g -fopenmp -fno-unroll-loops",
    ] {
        let Some(program) = build(line, &fixture("threads.c"), scratch.path("threads")) else {
            return;
        };
        let Some(sampled) = sample(Command::new(program).env("OMP_WAIT_POLICY", "passive")) else {
            return;
        };
        let profile = sampled.profile();
        let [parallel, serial, ..] = &profile.loops[..] else {
            panic!("{profile:#?}")
        };
        assert_eq!(parallel.threads, Some(2), "{profile:#?}");
        assert_eq!(serial.threads, Some(1), "{profile:#?}");
        assert_near(parallel.coverage_pct, 75.0, 8.0);
        assert_near(parallel.max_time_s, 0.3, 0.07);
        assert_near(parallel.mean_time_s, 0.3, 0.07);
        assert_near(serial.max_time_s, 0.2, 0.05);
        // From 0.5 s with a CPU for each thread to 0.8 s with one for both.
        assert_near(profile.profiled_time_s, 0.62, 0.22);
    }
}
