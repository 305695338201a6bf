//! The kind of a chain follows from the source, and its length from what the compiler made of it.

use crate::{Built, C_COMPILERS, in_loop, loops_of_assembly};
use looplens::model::code::{
    Chain,
    ChainKind::{self, Other, Pointers, Recurrence, Sum},
};

#[test]
fn loops_have_the_chains_of_their_source() {
    let expected = [
        ("dot", Some(Sum)),
        ("sum_in_memory", Some(Sum)),
        ("sum_of_some", Some(Sum)),
        ("running_sum", Some(Recurrence)),
        ("horner", Some(Recurrence)),
        ("reloaded", Some(Recurrence)),
        ("last_weight", Some(Pointers)),
        ("looks_ahead", None),
        ("converts", None),
        ("divides", None),
        ("count_large", None),
    ];
    for built in Built::at_each_level(&C_COMPILERS, "chains.c") {
        for (function, kind) in expected {
            for asm in built.innermost(function) {
                // gcc gives the stores to `copy` a loop of their own.
                let computes = asm.per_iteration.as_ref().unwrap().flops > Some(0.0);
                if computes || function != "reloaded" {
                    assert_eq!(asm.chain.map(|it| it.kind), kind, "{}", built.shown(asm));
                }
            }
        }
    }
}

fn chain(kind: ChainKind, length: u32, count: u32) -> Option<Chain> {
    Some(Chain {
        kind,
        length,
        count,
    })
}

#[test]
fn a_sum_in_order_is_one_long_chain_and_a_reordered_one_several_short() {
    let cases = [
        ("gcc -O3 -march=haswell", chain(Sum, 4, 1)),
        ("clang-16 -O3 -march=haswell -ffast-math", chain(Sum, 1, 4)),
    ];
    for (line, expected) in cases {
        if let Some(built) = Built::by(line, "chains.c") {
            assert_eq!(built.innermost("dot")[0].chain, expected, "{line}");
        }
    }
}

#[test]
fn only_what_is_added_to_is_a_sum() {
    let cases = [
        ("vfmadd231sd %xmm1,%xmm2,%xmm0", chain(Sum, 1, 1)),
        (
            "vfnmadd132sd %xmm1,%xmm0,%xmm2; vmovapd %xmm2,%xmm0; vmovsd (%rax),%xmm2",
            chain(Sum, 1, 1),
        ),
        ("vsubsd %xmm1,%xmm0,%xmm0", chain(Sum, 1, 1)),
        ("vsubsd %xmm0,%xmm1,%xmm0", chain(Recurrence, 1, 1)),
        ("vfmadd213sd %xmm1,%xmm2,%xmm0", chain(Recurrence, 1, 1)),
        ("addsd %xmm0,%xmm0", chain(Recurrence, 1, 1)),
        (
            "addsd %xmm1,%xmm0; vmulsd %xmm0,%xmm0,%xmm2",
            chain(Recurrence, 1, 1),
        ),
        ("imul %rbx,%rax; add $1,%rax", chain(Recurrence, 2, 1)),
        ("mulsd (%rax),%xmm0", chain(Other, 1, 1)),
        ("maxsd (%rax),%xmm0", chain(Other, 1, 1)),
        // The processor waits for these registers, but the source hands nothing on.
        ("cvtsi2sd %rax,%xmm0; mulsd %xmm1,%xmm0", None),
        ("sqrtsd %xmm1,%xmm0; mulsd %xmm1,%xmm0", None),
        (
            "movlpd (%rax),%xmm0; movhpd (%rbx),%xmm0; mulpd %xmm1,%xmm0",
            None,
        ),
        ("vmovupd (%rax),%zmm0{%k1}; vmulpd %zmm1,%zmm0,%zmm0", None),
    ];
    let loops = loops_of_assembly(&cases.map(|(body, _)| in_loop(body)));
    for (asm, (body, expected)) in loops.unwrap_or_default().iter().zip(cases) {
        assert_eq!(asm.chain, expected, "{body}");
    }
}
