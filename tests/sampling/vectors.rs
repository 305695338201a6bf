//! Vectorization ratio and vector length use, one small loop for each part of MAQAO's rule.

use crate::{assembled, assert_near};

fn in_loop(body: &str) -> String {
    format!("1: {body}; dec %r15; jne 1b")
}

/// A function with one loop.
struct Case {
    body: String,
    /// The ratio and the length use on a machine with 512-bit vectors, in percent.
    expected: Option<[f64; 2]>,
}

fn case(body: String, ratio_pct: f64, length_use_pct: f64) -> Case {
    Case {
        body,
        expected: Some([ratio_pct, length_use_pct]),
    }
}

#[track_caller]
fn check(cases: &[Case]) {
    let bodies = Vec::from_iter(cases.iter().map(|case| case.body.clone()));
    let Some(functions) = assembled(&bodies, Some(512)) else {
        return;
    };
    let rounded = |pct: f64| (pct * 100.0).round();
    for (loops, Case { body, expected }) in functions.iter().zip(cases) {
        assert_eq!(loops.len(), 1, "{body}");
        let found = [loops[0].vec_ratio_pct, loops[0].vec_len_use_pct].map(|pct| pct.map(rounded));
        let expected = expected.map_or([None; 2], |both| both.map(rounded).map(Some));
        assert_eq!(found, expected, "{body}");
    }
}

const SCALAR: f64 = 0.0;
const PACKED: f64 = 100.0;

/// Each instruction of a row, alone in a loop, reads so many bits.
#[track_caller]
fn check_each(ratio_pct: f64, rows: &[(u32, &str)]) {
    let mut cases = Vec::new();
    for (bits, row) in rows {
        for instruction in row.split("; ") {
            let length_use_pct = 100.0 * f64::from(*bits) / 512.0;
            cases.push(case(in_loop(instruction), ratio_pct, length_use_pct));
        }
    }
    check(&cases);
}

#[test]
fn general_purpose_instructions_are_scalars_of_their_first_register() {
    check_each(
        SCALAR,
        &[
            (
                64,
                "mov (%rsi),%rax; mov %rax,(%rsi); movslq (%rsi),%rax; cmovl %rbx,%rax; \
                 shl $3,%rax; cltq; cqto",
            ),
            (
                64,
                "addq $1,(%rsi); cmp %rax,%rbx; or $1000,%rax; popcnt %rax,%rbx; idiv %r15",
            ),
            (
                32,
                "movzbl (%rsi),%eax; movslq %ebx,%rax; imul %ebx,%eax; test %eax,%eax; \
                 movq $1,(%rsi)",
            ),
            (8, "or $1,%rax; or $1,%eax; movb $1,(%rsi)"),
        ],
    );
}

#[test]
fn vector_instructions_that_read_one_element_are_scalars() {
    check_each(
        SCALAR,
        &[
            (
                64,
                "addsd %xmm0,%xmm1; vfmadd231sd (%rsi),%xmm0,%xmm1; vucomisd %xmm0,%xmm1; \
                 vcmpltsd %xmm0,%xmm1,%k1",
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
                "movd %eax,%xmm0; vpinsrd $1,%eax,%xmm0,%xmm0; insertps $1,%xmm0,%xmm1; \
                 vpbroadcastd %eax,%zmm0",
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
        PACKED,
        &[
            (
                64,
                "movlps (%rsi),%xmm0; movhps (%rsi),%xmm0; movlhps %xmm0,%xmm1; \
                 movhlps %xmm0,%xmm1",
            ),
            (64, "unpcklps %xmm0,%xmm1; punpckldq %xmm0,%xmm1"),
            (
                128,
                "vunpckhpd %ymm0,%ymm1,%ymm2; vpalignr $8,%ymm0,%ymm1,%ymm2",
            ),
            (
                128,
                "vextractf128 $1,%ymm0,%xmm1; vinserti32x4 $1,%xmm0,%zmm1,%zmm2; \
                 vperm2f128 $1,%ymm0,%ymm1,%ymm2",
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
                "vzeroupper; pxor %xmm0,%xmm0; movapd %xmm0,%xmm1; pminsd %xmm0,%xmm1; \
                 vpabsd %xmm0,%xmm1",
            ),
            (
                256,
                "vcvtpd2ps %ymm0,%xmm1; vcvttps2dq %ymm0,%ymm1; vmovddup %ymm0,%ymm1",
            ),
            (
                512,
                "vpmovqd %zmm0,%ymm1; vaddpd (%rsi){1to8},%zmm0,%zmm1{%k1}{z}; \
                 vcmpltpd %zmm0,%zmm1,%k1",
            ),
        ],
    );
}

#[test]
fn a_loop_with_nothing_eligible_has_no_figures() {
    let ignored = "call *%rax; nopl (%rax); lea 8(%rsi),%rax; push %rax; pop %rax; sete (%rsi); \
        prefetcht0 (%rsi); xchg %rax,%rbx; cmpxchg %rbx,(%rsi); xadd %rax,(%rsi); rdtsc; pause; \
        endbr64; kmovw %k1,%eax; kxnorw %k0,%k0,%k1; movzbl %al,%ebx; add %ax,%bx; shl %cl,%rax";
    let without_figures = |body| Case {
        body: in_loop(body),
        expected: None,
    };
    check(&Vec::from_iter(ignored.split("; ").map(without_figures)));
    check(&[without_figures("faddp; addpd %xmm0,%xmm1")]);
}

#[test]
fn what_steers_the_loop_or_forms_an_address_is_not_counted() {
    let after_a_vector = |rest: &str| format!("1: addpd %xmm0,%xmm1; {rest} 1b");
    let none_counts = |rest| case(after_a_vector(rest), 100.0, 25.0);
    let one_counts = |rest| case(after_a_vector(rest), 50.0, 18.75);
    check(&[
        none_counts("add $1,%eax; cmp %rax,%rbx; jne"),
        one_counts("add $1,%rcx; cmp %rax,%rbx; jne"),
        none_counts("lea (%rax,%rcx),%rdx; mov (%rsi),%ecx; dec %rbx; jne"),
        none_counts("mov (%rsi),%rcx; call *(%rcx); dec %rbx; jne"),
        one_counts("mov %rdx,%rcx; mov %rcx,%rbx; dec %rbx; jne"),
        one_counts("mov %rbx,(%rsi); dec %rbx; jne"),
        one_counts("cmp %rax,%rbx; dec %rbx; jne"),
        one_counts("mov (%rsi),%rsi; jmp"),
    ]);
}

#[test]
fn a_few_paths_are_averaged_and_many_are_pooled() {
    let maybe = |code: &str| format!("jc 2f; {code}; 2: ");
    let packed = maybe("vaddpd %zmm0,%zmm1,%zmm1");
    let scalar = maybe("addsd %xmm0,%xmm1; addsd %xmm0,%xmm1");
    let two_paths = in_loop(&format!("addsd %xmm0,%xmm1; {packed}"));
    let four_paths = in_loop(&format!("{packed}{scalar}"));
    let eight_paths = in_loop(&format!("{packed}{scalar}{scalar}"));
    check(&[
        case(two_paths, 25.0, (12.5 + 56.25) / 2.0),
        case(four_paths, 400.0 / 9.0, (100.0 + 12.5 + 125.0 / 3.0) / 3.0),
        case(eight_paths, 20.0, 30.0),
    ]);
}

#[test]
fn the_figures_of_the_amg_profile_come_out() {
    let gather =
        "vxorpd %xmm1,%xmm1,%xmm1; kxnorw %k0,%k0,%k1; vgatherqpd (%rdx,%ymm0,8),%ymm1{%k1}";
    let narrow_gather = gather.replace("qpd (%rdx,%y", "dpd (%rdx,%x");
    let product = "vfmadd231pd (%rdi),%ymm1,%ymm2";
    let scalar_product = "mov (%rsi),%rax; movsd (%rdi,%rax,8),%xmm0; mulsd (%rdx),%xmm0";
    let wide_indices = format!("vmovdqu (%rsi),%ymm0; {gather}; {product}");
    let narrow_indices = format!("vmovdqu (%rsi),%xmm0; {narrow_gather}; {product}");
    let strided = format!(
        "vpbroadcastq %rax,%ymm3; vpaddq %ymm3,%ymm4,%ymm0; vpaddq %ymm0,%ymm5,%ymm0; \
         vmovapd %ymm2,%ymm6; {gather}; vaddpd %ymm1,%ymm6,%ymm2"
    );
    let norm = "vmovsd (%rsi),%xmm0; vandpd %xmm1,%xmm0,%xmm0; vaddsd %xmm0,%xmm2,%xmm2";
    let stored_norm = format!("{norm}; vmovsd %xmm2,(%rdi)");
    check(&[
        case(in_loop(scalar_product), 0.0, 12.5),
        case(in_loop("mov (%rsi),%eax; mov %eax,(%rdi)"), 0.0, 6.25),
        case(in_loop(product), 100.0, 50.0),
        case(in_loop(&product.replace("ymm", "zmm")), 100.0, 100.0),
        case(in_loop(&wide_indices), 100.0, 43.75),
        case(in_loop(&narrow_indices), 100.0, 37.5),
        case(in_loop(&strided), 85.71, 41.07),
        case(in_loop(norm), 33.33, 16.67),
        case(in_loop(&stored_norm), 25.0, 15.63),
    ]);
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
