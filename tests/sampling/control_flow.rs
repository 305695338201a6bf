//! Which loops a function has, and how they nest.

use crate::{Scratch, assembled, build, fixture, loops_in};
use looplens::{
    binary::Binary,
    model::Level::{self, *},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[test]
fn loops_nest_as_their_jumps_say() {
    let cases: [(&str, &[Level]); 7] = [
        ("jmp 2f; 1: ret; 2: jne 1b", &[]),
        ("1: nop; jne 1b; 2: nop; jne 2b", &[Single, Single]),
        (
            "1: nop; 2: nop; 3: nop; jne 3b; jne 2b; jne 1b",
            &[Outermost, InBetween, Innermost],
        ),
        ("1: nop; jc 1b; nop; jne 1b", &[Single]),
        ("jc 2f; 1: nop; 2: nop; jne 1b", &[Single]),
        (
            "jc 1f; jmp 2f; 1: nop; jne 1b; 2: nop; jne 1b",
            &[Outermost, Innermost],
        ),
        ("1: jne 2f; ret; 2: call abort@PLT; jmp 1b", &[]),
    ];
    let Some(found) = assembled(&cases.map(|(body, _)| body.to_owned()), None) else {
        return;
    };
    for (loops, (body, levels)) in found.iter().zip(cases) {
        assert_eq!(
            Vec::from_iter(loops.iter().filter_map(|one| one.level)),
            levels,
            "{body}"
        );
    }
}

#[test]
fn an_outer_loop_is_judged_and_shown_without_its_inner_one() {
    let body = "1: addsd 8(%rsi),%xmm1; 2: addpd %xmm0,%xmm1; jne 2b; jne 1b".to_owned();
    let Some(found) = assembled(&[body], Some(512)) else {
        return;
    };
    let [outer, inner] = &found[0][..] else {
        panic!("{found:?}")
    };
    assert_eq!(outer.vec_ratio_pct, Some(0.0));
    assert_eq!(inner.vec_ratio_pct, Some(100.0));
    let first = outer.asm_id.as_ref().unwrap();
    let nested = inner.asm_id.as_ref().unwrap();
    let lines: Vec<_> = outer.assembly.as_ref().unwrap().lines().collect();
    assert_eq!(
        lines[..2],
        [
            format!("{first}:  addsd       8(%rsi),%xmm1"),
            format!("# nested loop {nested}")
        ]
    );
    assert!(lines.len() == 3 && lines[2].ends_with(first), "{lines:?}");
}

#[test]
fn the_cases_of_a_switch_belong_to_its_loop() {
    let scratch = Scratch::new();
    let fixed = "-fno-pie -no-pie -nostartfiles -Wl,-e,cases";
    for compiler in ["gcc", "clang-16"] {
        for flags in [
            "-O0 -fPIC -shared",
            "-O2 -fPIC -shared",
            &format!("-O0 {fixed}"),
            &format!("-O2 {fixed}"),
        ] {
            let line = format!("{compiler} -Wno-unknown-pragmas {flags}");
            let Some(binary) = build(&line, &fixture("shapes.c"), scratch.path("shapes")) else {
                return;
            };
            let loops = loops_in(&binary, |name| name == "cases", None);
            let assembly: String = loops
                .iter()
                .filter_map(|one| one.assembly.clone())
                .collect();
            assert!(assembly.contains('*'), "{line} made no table: {assembly}");
            assert!(
                assembly.contains("idiv") && assembly.contains("imul"),
                "{line}: {assembly}"
            );
            assert_eq!(loops.len(), 1, "{line}: {assembly}");
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_panics() {
    let scratch = Scratch::new();
    let line = "gcc -O2 -g -fopenmp -fPIC -shared -Wl,-z,noseparate-code";
    let Some(library) = build(line, &fixture("shapes.c"), scratch.path("shapes.so")) else {
        return;
    };
    let sound = std::fs::read(library).unwrap();
    let mut random = StdRng::seed_from_u64(1);
    let mut read = 0;
    for _ in 0..200 {
        let mut bytes = sound.clone();
        for _ in 0..30 {
            bytes[random.random_range(0..sound.len())] = random.random();
        }
        let damaged = scratch.write("damaged.so", bytes);
        if Binary::open(&damaged).is_ok() {
            read += loops_in(&damaged, |_| true, Some(512)).len();
        }
    }
    assert!(read > 0);
    assert!(Binary::open(&scratch.write("text", "not a program")).is_err());
}
