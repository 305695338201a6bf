//! Strides follow from the source, so they must be the same whatever the compiler makes of it.

use crate::{Built, C_COMPILERS, assembled, basics::Scratch, in_loop, loops_of_assembly};
use looplens::{
    binary::{Binary, Holder},
    model::{
        Loop,
        code::{Stride, StrideKind},
    },
};

/// The streams that move, such as `2 Unit, 1 Strided 64`.
fn moving(strides: &[Stride]) -> String {
    let mut words = Vec::new();
    for stride in strides.iter().filter(|it| it.kind != StrideKind::Fixed) {
        let bytes = match (stride.kind, stride.bytes) {
            (StrideKind::Strided, Some(bytes)) => format!(" {bytes}"),
            (StrideKind::Unit, Some(..0)) => " down".to_owned(),
            _ => String::new(),
        };
        let word = format!("{:?}{bytes}", stride.kind);
        words.extend(std::iter::repeat_n(word, stride.streams as usize));
    }
    let same = words.chunk_by(|a, b| a == b);
    Vec::from_iter(same.map(|same| format!("{} {}", same.len(), same[0]))).join(", ")
}

#[track_caller]
fn check(built: &Built, function: &str, expected: &str) {
    for asm in built.innermost(function) {
        assert_eq!(moving(&asm.strides), expected, "{}", built.shown(asm));
    }
}

/// The compiler may add a copy for a step of one element.
#[track_caller]
fn check_variable(built: &Built, function: &str) {
    let mut found = Vec::from_iter(
        built
            .innermost(function)
            .iter()
            .map(|it| moving(&it.strides)),
    );
    found.retain(|strides| strides != "1 Unit");
    found.dedup();
    assert_eq!(found, ["1 Variable"], "{}", built.line);
}

#[test]
fn c_loops_have_the_strides_of_their_source() {
    for built in Built::at_each_level(&C_COMPILERS, "strides.c") {
        check(&built, "triad", "3 Unit");
        check(&built, "downwards", "1 Unit down");
        check(&built, "column", "1 Unit, 1 Strided 8192");
        check(&built, "gather", "2 Unit, 1 Indirect");
        check(&built, "all_fields", "1 Unit");
        check(&built, "stencil", "3 Unit");
        check(&built, "wrapping", "1 Unknown");
        check(&built, "with_call", "2 Unit");
        check_variable(&built, "by_argument");
        // With AVX-512 gcc loads whole structures, and that leaves no gaps.
        if !built.line.contains("avx512") {
            check(&built, "one_field", "1 Strided 64");
        }
    }
}

#[test]
fn fortran_loops_have_the_strides_of_their_source() {
    for built in Built::at_each_level(&["gfortran -fopenmp"], "sweeps.f90") {
        check(&built, "sweeps::along_row", "2 Strided 8192");
        check(&built, "along_column", "1 Unit");
        check_variable(&built, "sweeps::any_section");
    }
}

#[track_caller]
fn check_assembly(cases: &[(&str, &str, &str)]) {
    let body = |(before, body, _): &(&str, &str, &str)| format!("{before}; {}", in_loop(body));
    let loops = loops_of_assembly(&Vec::from_iter(cases.iter().map(body)));
    for (asm, (before, body, expected)) in loops.unwrap_or_default().iter().zip(cases) {
        assert_eq!(moving(&asm.strides), *expected, "{before}; {body}");
    }
}

const TWO_POINTERS: &str = "addsd (%rdi),%xmm0; addsd (%rsi),%xmm0; add $16,%rdi; add $16,%rsi";

#[test]
fn gaps_are_claimed_only_where_no_other_access_may_fill_them() {
    check_assembly(&[
        ("nop", TWO_POINTERS, "2 Strided 16"),
        ("lea 8(%rdi),%rsi", TWO_POINTERS, "1 Unit"),
        ("mov %rdi,%rsi; xor $8,%rsi", TWO_POINTERS, "2 Unknown"),
    ]);
}

#[test]
fn counters_and_steps_are_followed_through_the_stack() {
    let spilled = "mov 8(%rsp),%rax; addsd (%rax),%xmm0; add %rbx,8(%rsp)";
    let around_push = "push %rax; push %rax; addq $8,24(%rsp); call abs@plt; add $16,%rsp; \
                       test %eax,%eax; je 2f; 2: mov 8(%rsp),%rax; addsd (%rax),%xmm0";
    let handed_on = "movq $4096,8(%rsp); lea 8(%rsp),%rdi; call abs@plt; mov 8(%rsp),%rbx";
    let in_a_structure = "mov (%rdi),%rax; movsd %xmm0,(%rax); add $8,%rax; mov %rax,(%rdi)";
    check_assembly(&[
        ("mov $4096,%ebx", spilled, "1 Strided 4096"),
        ("mov $-4096,%rbx", spilled, "1 Strided -4096"),
        ("nop", spilled, "1 Variable"),
        ("nop", around_push, "1 Unit"),
        (handed_on, "addsd (%rbp),%xmm0; add %rbx,%rbp", "1 Variable"),
        ("nop", in_a_structure, "1 Unknown"),
    ]);
}

#[test]
fn a_gather_is_indirect_only_if_its_indices_are_loaded() {
    let gather = "vpcmpeqd %ymm2,%ymm2,%ymm2; vgatherdpd %ymm2,(%rdi,%xmm1,8),%ymm0";
    let table = ".section .rodata; 3: .long 0,100,200,300; .text; vmovdqu 3b(%rip),%xmm1";
    let advancing = format!("{gather}; add $3200,%rdi");
    let loading = format!("vmovdqu (%rsi),%xmm1; add $16,%rsi; {gather}");
    check_assembly(&[
        (table, &advancing, "1 Strided 800"),
        ("nop", &advancing, "1 Unknown"),
        ("nop", &loading, "1 Unit, 1 Indirect"),
    ]);
}

#[test]
fn an_observed_step_settles_a_variable_stride() {
    // `%rax` holds the step too, but not before the first pass.
    let unrolled = "addsd (%rdi),%xmm0; addsd (%rdi,%rsi,8),%xmm0; mov %rdx,%rax; add %rax,%rdi";
    let body = format!("mov %rsi,%rdx; shl $4,%rdx; {}", in_loop(unrolled));
    let scratch = Scratch::new();
    let Some(path) = assembled(&scratch, &[body]) else {
        return;
    };
    let binary = Binary::open(&path).unwrap();
    let function = binary.functions().iter().find(|it| it.name() == "f0");
    let loops = binary.loops(function.unwrap());
    let model = loops.static_model();
    let mut asm = Loop::default();
    model.fill(0, &mut asm);
    assert_eq!(moving(&asm.strides), "1 Variable");
    let [step] = &model.variable_steps(0)[..] else {
        panic!("not one step");
    };
    const RDX: u8 = 2;
    assert_eq!(step.holder, Holder::Register(RDX));
    for (held, expected) in [
        (16, "1 Unit"),
        (-16, "1 Unit down"),
        (16_000, "1 Strided 8000"),
    ] {
        let mut strides = asm.strides.clone();
        step.settle(held, &mut strides);
        assert_eq!(moving(&strides), expected);
    }
}
