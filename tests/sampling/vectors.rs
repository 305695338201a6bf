//! Vectorization ratio and vector length use, one small loop for each part of MAQAO's rule.

use crate::{assembled, assert_near};

fn in_loop(body: &str) -> String {
    format!("1: {body}; dec %r15; jne 1b")
}

/// Each case is a function with one loop, and its two figures on a machine with 512-bit vectors.
#[track_caller]
fn check(cases: &[(String, Option<(f64, f64)>)]) {
    let bodies: Vec<_> = cases.iter().map(|(body, _)| body.clone()).collect();
    for (loops, (body, expected)) in assembled(&bodies, Some(512))
        .into_iter()
        .flatten()
        .zip(cases)
    {
        assert_eq!(loops.len(), 1, "{body}");
        let round =
            |(ratio, length): (f64, f64)| ((ratio * 100.0).round(), (length * 100.0).round());
        assert_eq!(
            loops[0]
                .vec_ratio_pct
                .zip(loops[0].vec_len_use_pct)
                .map(round),
            expected.map(round),
            "{body}"
        );
    }
}

/// Each instruction, alone in a loop, reads so many bits.
#[track_caller]
fn check_each(packed: bool, rows: &[(u32, &str)]) {
    let figures = |bits| Some((if packed { 100.0 } else { 0.0 }, f64::from(bits) / 5.12));
    let cases = rows.iter().flat_map(|(bits, row)| {
        row.split("; ")
            .map(move |one| (in_loop(one), figures(*bits)))
    });
    check(&Vec::from_iter(cases));
}

#[test]
fn general_purpose_instructions_are_scalars_of_their_first_register() {
    check_each(
        false,
        &[
            (
                64,
                "mov (%rsi),%rax; mov %rax,(%rsi); movslq (%rsi),%rax; cmovl %rbx,%rax; shl $3,%rax; cltq; cqto",
            ),
            (
                64,
                "addq $1,(%rsi); cmp %rax,%rbx; or $1000,%rax; popcnt %rax,%rbx; idiv %r15",
            ),
            (
                32,
                "movzbl (%rsi),%eax; movslq %ebx,%rax; imul %ebx,%eax; test %eax,%eax; movq $1,(%rsi)",
            ),
            (8, "or $1,%rax; or $1,%eax; movb $1,(%rsi)"),
        ],
    );
}

#[test]
fn vector_instructions_that_read_one_element_are_scalars() {
    check_each(
        false,
        &[
            (
                64,
                "addsd %xmm0,%xmm1; vfmadd231sd (%rsi),%xmm0,%xmm1; vucomisd %xmm0,%xmm1; vcmpltsd %xmm0,%xmm1,%k1",
            ),
            (
                32,
                "movss (%rsi),%xmm0; comiss %xmm0,%xmm1; cvtss2sd %xmm0,%xmm1; cvtsi2sd %eax,%xmm0",
            ),
            (
                64,
                "cvttsd2si (%rsi),%eax; cvtsd2ss %xmm0,%xmm1; vcvtsi2ssq (%rsi),%xmm0,%xmm0",
            ),
            (
                32,
                "movd %eax,%xmm0; vpinsrd $1,%eax,%xmm0,%xmm0; insertps $1,%xmm0,%xmm1; vpbroadcastd %eax,%zmm0",
            ),
            (
                64,
                "vmovq %xmm0,%rax; pextrq $1,%xmm0,%rax; vbroadcastsd (%rsi),%ymm0",
            ),
            (8, "pinsrb $1,%eax,%xmm0"),
            (
                64,
                "movlpd (%rsi),%xmm0; vmovhpd %xmm0,(%rsi); movddup %xmm0,%xmm1",
            ),
            (
                64,
                "unpckhpd %xmm0,%xmm1; punpcklqdq %xmm0,%xmm1; palignr $8,%xmm0,%xmm1",
            ),
        ],
    );
}

#[test]
fn packed_instructions_count_the_bits_that_they_read() {
    check_each(
        true,
        &[
            (
                64,
                "movlps (%rsi),%xmm0; movhps (%rsi),%xmm0; movlhps %xmm0,%xmm1; movhlps %xmm0,%xmm1",
            ),
            (64, "unpcklps %xmm0,%xmm1; punpckldq %xmm0,%xmm1"),
            (
                128,
                "vunpckhpd %ymm0,%ymm1,%ymm2; vpalignr $8,%ymm0,%ymm1,%ymm2",
            ),
            (
                128,
                "vextractf128 $1,%ymm0,%xmm1; vinserti32x4 $1,%xmm0,%zmm1,%zmm2; vperm2f128 $1,%ymm0,%ymm1,%ymm2",
            ),
            (
                256,
                "vextractf64x4 $1,%zmm0,%ymm1; vinserti32x8 $1,%ymm0,%zmm1,%zmm2",
            ),
            (
                64,
                "cvtps2pd %xmm0,%xmm1; vpmovzxbd (%rsi),%ymm0; cvtdq2pd (%rsi),%xmm0",
            ),
            (256, "vcvtps2pd %ymm0,%zmm1; vpmovsxdq (%rsi),%zmm0"),
            (
                256,
                "vgatherqps (%rsi,%zmm1,4),%ymm0{%k1}; vscatterqps %ymm0,(%rsi,%zmm1,4){%k1}",
            ),
            (512, "vgatherdpd (%rsi,%ymm1,8),%zmm0{%k1}"),
            (
                128,
                "vzeroupper; pxor %xmm0,%xmm0; movapd %xmm0,%xmm1; pminsd %xmm0,%xmm1; vpabsd %xmm0,%xmm1",
            ),
            (
                256,
                "vcvtpd2ps %ymm0,%xmm1; vcvttps2dq %ymm0,%ymm1; vmovddup %ymm0,%ymm1",
            ),
            (
                512,
                "vpmovqd %zmm0,%ymm1; vaddpd (%rsi){1to8},%zmm0,%zmm1{%k1}{z}; vcmpltpd %zmm0,%zmm1,%k1",
            ),
        ],
    );
}

#[test]
fn a_loop_with_nothing_eligible_has_no_figures() {
    let ignored = "call *%rax; nopl (%rax); lea 8(%rsi),%rax; push %rax; pop %rax; sete (%rsi); prefetcht0 (%rsi); \
        xchg %rax,%rbx; cmpxchg %rbx,(%rsi); xadd %rax,(%rsi); rdtsc; pause; endbr64; kmovw %k1,%eax; \
        kxnorw %k0,%k0,%k1; movzbl %al,%ebx; add %ax,%bx; shl %cl,%rax";
    check(&Vec::from_iter(
        ignored.split("; ").map(|one| (in_loop(one), None)),
    ));
    check(&[(in_loop("faddp; addpd %xmm0,%xmm1"), None)]);
}

#[test]
fn what_steers_the_loop_or_forms_an_address_is_not_counted() {
    let case = |body: &str, figures| (format!("1: addpd %xmm0,%xmm1; {body} 1b"), Some(figures));
    let alone = (100.0, 25.0);
    let with_one = (50.0, 18.75);
    check(&[
        case("add $1,%eax; cmp %rax,%rbx; jne", alone),
        case("add $1,%rcx; cmp %rax,%rbx; jne", with_one),
        case(
            "lea (%rax,%rcx),%rdx; mov (%rsi),%ecx; dec %rbx; jne",
            alone,
        ),
        case("mov (%rsi),%rcx; call *(%rcx); dec %rbx; jne", alone),
        case("mov %rdx,%rcx; mov %rcx,%rbx; dec %rbx; jne", with_one),
        case("mov %rbx,(%rsi); dec %rbx; jne", with_one),
        case("cmp %rax,%rbx; dec %rbx; jne", with_one),
        case("mov (%rsi),%rsi; jmp", with_one),
    ]);
}

#[test]
fn a_few_paths_are_averaged_and_many_are_pooled() {
    let maybe = |code: &str| format!("jc 2f; {code}; 2: ");
    let packed = maybe("vaddpd %zmm0,%zmm1,%zmm1");
    let scalar = maybe("addsd %xmm0,%xmm1; addsd %xmm0,%xmm1");
    check(&[
        (
            in_loop(&format!("addsd %xmm0,%xmm1; {packed}")),
            Some((25.0, (12.5 + 56.25) / 2.0)),
        ),
        (
            in_loop(&format!("{packed}{scalar}")),
            Some((400.0 / 9.0, (100.0 + 12.5 + 125.0 / 3.0) / 3.0)),
        ),
        (
            in_loop(&format!("{packed}{scalar}{scalar}")),
            Some((20.0, 30.0)),
        ),
    ]);
}

#[test]
fn the_figures_of_the_amg_profile_come_out() {
    let gather =
        "vxorpd %xmm1,%xmm1,%xmm1; kxnorw %k0,%k0,%k1; vgatherqpd (%rdx,%ymm0,8),%ymm1{%k1}";
    let product = "vfmadd231pd (%rdi),%ymm1,%ymm2";
    let strided = "vpbroadcastq %rax,%ymm3; vpaddq %ymm3,%ymm4,%ymm0; vpaddq %ymm0,%ymm5,%ymm0; vmovapd %ymm2,%ymm6";
    let norm = "vmovsd (%rsi),%xmm0; vandpd %xmm1,%xmm0,%xmm0; vaddsd %xmm0,%xmm2,%xmm2";
    let cases = [
        (
            "mov (%rsi),%rax; movsd (%rdi,%rax,8),%xmm0; mulsd (%rdx),%xmm0".to_owned(),
            (0.0, 12.5),
        ),
        ("mov (%rsi),%eax; mov %eax,(%rdi)".to_owned(), (0.0, 6.25)),
        (product.to_owned(), (100.0, 50.0)),
        (product.replace("ymm", "zmm"), (100.0, 100.0)),
        (
            format!("vmovdqu (%rsi),%ymm0; {gather}; {product}"),
            (100.0, 43.75),
        ),
        (
            format!(
                "vmovdqu (%rsi),%xmm0; {}; {product}",
                gather.replace("qpd (%rdx,%y", "dpd (%rdx,%x")
            ),
            (100.0, 37.5),
        ),
        (
            format!("{strided}; {gather}; vaddpd %ymm1,%ymm6,%ymm2"),
            (85.71, 41.07),
        ),
        (norm.to_owned(), (33.33, 16.67)),
        (format!("{norm}; vmovsd %xmm2,(%rdi)"), (25.0, 15.63)),
    ];
    check(&cases.map(|(body, figures)| (in_loop(&body), Some(figures))));
}

#[test]
fn length_use_needs_the_machines_vector_length() {
    let body = [in_loop("vaddpd %ymm0,%ymm1,%ymm1")];
    for (vector_bits, length_use) in [(Some(256), Some(100.0)), (Some(128), None), (None, None)] {
        let Some(loops) = assembled(&body, vector_bits) else {
            return;
        };
        assert_near(loops[0][0].vec_ratio_pct, 100.0, 0.0);
        assert_eq!(loops[0][0].vec_len_use_pct, length_use);
    }
}
