//! `looplens loops` on compiled code. What follows from the source is as on x86-64.

use crate::{
    CLANG, GCC,
    basics::{Finish, Scratch, looplens, program, repository},
    library, listed_by, loops_command,
};
use looplens::model::{
    Level, Loop,
    code::{ChainKind, StrideKind},
};
use serde_json::json;

const LEVELS: [&str; 5] = [
    "-O0",
    "-O2",
    "-O3",
    "-Ofast -march=armv8.2-a+sve",
    "-Ofast -mcpu=a64fx -msve-vector-bits=512 -funroll-loops",
];
const FLOW: &str = "tests/arm/fixtures/flow.c";
const STRIDES: &str = "tests/static_model/fixtures/strides.c";

fn built(line: &str, source: &str) -> Option<Vec<Loop>> {
    let scratch = Scratch::new();
    let library = library(&scratch, line, &repository(source))?;
    Some(listed_by(&mut loops_command(&library, "--vector-bits 512")))
}

fn at_each_level(compilers: &[&str], source: &str) -> Vec<(String, Vec<Loop>)> {
    let lines = compilers
        .iter()
        .flat_map(|it| LEVELS.map(|level| format!("{it} {level}")));
    lines
        .filter_map(|line| Some((line.clone(), built(&line, source)?)))
        .collect()
}

#[track_caller]
fn innermost<'a>(loops: &'a [Loop], function: &str) -> Vec<&'a Loop> {
    let is_its = |asm: &&Loop| {
        asm.function.as_deref() == Some(function)
            && matches!(asm.level, Some(Level::Single | Level::Innermost))
    };
    let found = Vec::from_iter(loops.iter().filter(is_its));
    assert!(!found.is_empty(), "no loop in {function}");
    found
}

/// The kinds of the streams that move, with the step of those that leave gaps.
fn moving(asm: &Loop) -> Vec<(StrideKind, Option<i64>)> {
    let strides = asm.strides.iter().filter(|it| it.kind != StrideKind::Fixed);
    let kinds = strides.map(|it| (it.kind, it.bytes.filter(|_| it.kind == StrideKind::Strided)));
    let mut kinds = Vec::from_iter(kinds);
    kinds.dedup();
    kinds
}

/// A stride with its bytes, where those are known.
type Step = (StrideKind, Option<i64>);

#[track_caller]
fn check_strides(compilers: &[&str], source: &str, expected: &[(&str, &[Step])]) {
    for (line, loops) in at_each_level(compilers, source) {
        for (function, kinds) in expected {
            for asm in innermost(&loops, function) {
                let assembly = asm.assembly.as_ref().unwrap();
                assert_eq!(moving(asm), *kinds, "{function}, {line}\n{assembly}");
            }
        }
    }
}

#[test]
fn loops_have_the_strides_of_their_source() {
    let unit = (StrideKind::Unit, None);
    let by_rows = (StrideKind::Strided, Some(8192));
    let in_c: [(_, &[_]); 6] = [
        ("triad", &[unit]),
        ("downwards", &[unit]),
        ("stencil", &[unit]),
        ("with_call", &[unit]),
        ("column", &[unit, by_rows]),
        ("gather", &[unit, (StrideKind::Indirect, None)]),
    ];
    check_strides(&[GCC, CLANG], STRIDES, &in_c);
    check_strides(
        &["aarch64-linux-gnu-gfortran -fopenmp"],
        "tests/static_model/fixtures/sweeps.f90",
        &[("sweeps::along_row", &[by_rows]), ("along_column", &[unit])],
    );
}

#[test]
fn loops_have_the_chains_of_their_source() {
    let expected = [
        ("dot", Some(ChainKind::Sum)),
        ("sum_in_memory", Some(ChainKind::Sum)),
        ("sum_of_some", Some(ChainKind::Sum)),
        ("running_sum", Some(ChainKind::Recurrence)),
        ("horner", Some(ChainKind::Recurrence)),
        ("last_weight", Some(ChainKind::Pointers)),
        ("converts", None),
        ("divides", None),
        ("count_large", None),
    ];
    for (line, loops) in at_each_level(&[GCC, CLANG], "tests/static_model/fixtures/chains.c") {
        for (function, kind) in expected {
            for asm in innermost(&loops, function) {
                let assembly = asm.assembly.as_ref().unwrap();
                assert_eq!(
                    asm.chain.map(|it| it.kind),
                    kind,
                    "{function}, {line}\n{assembly}"
                );
            }
        }
    }
}

#[test]
fn a_switch_lies_within_its_loop_and_a_call_has_its_name() {
    for compiler in [GCC, CLANG] {
        for flags in ["-O2", "-Os", "-O2 -mbranch-protection=standard"] {
            let line = format!("{compiler} {flags}");
            let Some(loops) = built(&line, FLOW) else {
                return;
            };
            let code = |function: &str| {
                let its = loops
                    .iter()
                    .filter(|it| it.function.as_deref() == Some(function));
                String::from_iter(its.map(|it| it.assembly.clone().unwrap()))
            };
            // Each case has at least one, which its own path through the loop holds.
            for function in ["short_cases", "long_cases"] {
                let code = code(function);
                assert!(code.contains("br x"), "{function}, {line}\n{code}");
                let loads = ["ldr d", "ldur d", "ldp d"].map(|load| code.matches(load).count());
                let cases: usize = loads.iter().sum();
                assert!(cases >= 12, "{function}, {line}\n{code}");
            }
            let calls = code("with_calls");
            assert!(
                calls.contains("<exp>") && !calls.contains("<abort>"),
                "{line}\n{calls}"
            );
        }
    }
}

#[test]
fn cycles_come_from_the_model_of_an_arm_processor() {
    let scratch = Scratch::new();
    let line = format!("{GCC} -Ofast -mcpu=a64fx");
    let library = library(&scratch, &line, &repository(STRIDES));
    let Some((library, mca)) = library.zip(program("llvm-mca-16")) else {
        return;
    };
    for (options, cpu) in [
        ("--cpu a64fx", "a64fx"),
        ("--cpu neoverse-n2", "neoverse-n2"),
    ] {
        for asm in listed_by(loops_command(&library, options).env("LOOPLENS_LLVM_MCA", &mca)) {
            let pass = asm.per_iteration.unwrap();
            assert!(pass.cycles >= Some(0.5), "{:?}", asm.assembly);
            assert_eq!(pass.model, Some(format!("llvm-mca 16, {cpu}")));
        }
    }
}

#[test]
fn runs_on_both_processors_pair_and_their_length_use_is_not_compared() {
    let scratch = Scratch::new();
    let mut files = Vec::new();
    for (name, line, bits) in [
        ("x86", "gcc -O2 -fopenmp", 512),
        ("arm", "aarch64-linux-gnu-gcc -O2 -fopenmp", 128),
    ] {
        let Some(library) = library(&scratch, line, &repository(FLOW)) else {
            return;
        };
        let mut loops = listed_by(&mut loops_command(
            &library,
            &format!("--vector-bits {bits}"),
        ));
        loops.iter_mut().for_each(|it| it.wall_time_s = Some(1.0));
        let run = json!({"name": name, "vector_bits": bits, "loops": loops});
        let document = json!({"format": "looplens/1", "runs": [run]});
        files.push(scratch.write(&format!("{name}.json"), document.to_string()));
    }
    if !cfg!(feature = "server") {
        return;
    }
    let compare = |options: &[&str]| {
        looplens()
            .arg("compare")
            .args(&files)
            .args(options)
            .succeeds()
    };
    let table = compare(&["--metric", "vec_len_use"]);
    let row = table
        .lines()
        .find(|it| it.contains("flow.c:32"))
        .expect(&table);
    assert!(
        row.contains("12.5% of 512 bits") && row.contains("50.0% of 128 bits"),
        "{row}"
    );
    assert!(table.contains("does not compare"), "{table}");
    let compared: serde_json::Value =
        serde_json::from_str(&compare(&["--format", "json"])).unwrap();
    let rows = compared["rows"].as_array().unwrap();
    assert!(
        rows.len() >= 4 && rows.iter().all(|it| it["cells"][1]["speedup"].is_number()),
        "{table}"
    );
}
