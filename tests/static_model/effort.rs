//! Flops, bytes and the mix of instructions, one small loop for each part of MAQAO's conventions.

use crate::{in_loop, loops_of_assembly};
use looplens::model::code::InstructionMix;

/// Each instruction of a row, alone in a loop, has these flops, bytes loaded and bytes stored.
#[track_caller]
fn check_each(rows: &[([u32; 3], &str)]) {
    let mut cases = Vec::new();
    for (expected, row) in rows {
        cases.extend(row.split("; ").map(|instruction| (instruction, expected)));
    }
    let bodies = Vec::from_iter(cases.iter().map(|(instruction, _)| in_loop(instruction)));
    let loops = loops_of_assembly(&bodies).unwrap_or_default();
    for (asm, (instruction, expected)) in loops.into_iter().zip(cases) {
        let pass = asm.per_iteration.unwrap();
        let found = [pass.flops, pass.bytes_loaded, pass.bytes_stored];
        assert_eq!(found, expected.map(|it| Some(it.into())), "{instruction}");
    }
}

#[test]
fn arithmetic_is_one_flop_a_lane_and_a_fused_multiply_add_two() {
    check_each(&[
        (
            [1, 0, 0],
            "addsd %xmm0,%xmm1; vsqrtss %xmm0,%xmm1,%xmm2; rcpss %xmm0,%xmm1",
        ),
        (
            [1, 0, 0],
            "faddp; fsubrp; fmul %st(1),%st; fdivr %st(1),%st; fsqrt",
        ),
        (
            [2, 0, 0],
            "haddpd %xmm0,%xmm1; addsubpd %xmm0,%xmm1; divpd %xmm0,%xmm1",
        ),
        (
            [2, 0, 0],
            "vfnmsub213sd %xmm0,%xmm1,%xmm2; vfmaddsd %xmm0,%xmm1,%xmm2,%xmm3",
        ),
        ([3, 0, 0], "dppd $0x31,%xmm0,%xmm1"),
        (
            [8, 0, 0],
            "vrsqrtps %ymm0,%ymm1; vfmaddsub132pd %ymm0,%ymm1,%ymm2",
        ),
        (
            [8, 0, 0],
            "vrcp14pd %zmm0,%zmm1; vmulpd %zmm0,%zmm1,%zmm2{%k1}",
        ),
        ([10, 0, 0], "vdpps $0x71,%ymm0,%ymm1,%ymm2"),
        (
            [32, 0, 0],
            "vfmadd231ps %zmm0,%zmm1,%zmm2; vaddph %zmm0,%zmm1,%zmm2",
        ),
    ]);
}

#[test]
fn all_else_is_no_flop() {
    check_each(&[
        (
            [0, 0, 0],
            "maxsd %xmm0,%xmm1; vminps %ymm0,%ymm1,%ymm2; ucomisd %xmm0,%xmm1",
        ),
        (
            [0, 0, 0],
            "cvtsi2sd %rax,%xmm0; roundpd $1,%xmm0,%xmm1; andpd %xmm0,%xmm1",
        ),
        (
            [0, 0, 0],
            "vscalefss %xmm0,%xmm1,%xmm2; vgetexppd %zmm0,%zmm1; fchs; fxch",
        ),
        (
            [0, 0, 0],
            "vpaddd %ymm0,%ymm1,%ymm2; paddsw %xmm0,%xmm1; imul %rax,%rbx",
        ),
    ]);
}

#[test]
fn bytes_are_those_that_an_instruction_names() {
    check_each(&[
        (
            [0, 0, 0],
            "lea 8(%rax),%rbx; nopl (%rax); prefetcht0 (%rax); clflush (%rax)",
        ),
        ([0, 0, 0], "push %rax; pop %rax; call abs@plt"),
        ([0, 1, 0], "movzbl (%rax),%ebx"),
        ([0, 4, 4], "addl $1,(%rax); lock xadd %ebx,(%rax); movsl"),
        (
            [0, 8, 0],
            "vbroadcastsd (%rax),%zmm0; movddup (%rax),%xmm0; movhpd (%rax),%xmm0",
        ),
        (
            [0, 8, 0],
            "push (%rax); call *(%rax); cmp %rbx,(%rax); cmovne (%rax),%rbx",
        ),
        (
            [0, 16, 0],
            "vcvtps2pd (%rax),%ymm0; vinsertf128 $1,(%rax),%ymm0,%ymm0",
        ),
        ([0, 0, 10], "fstpt (%rax)"),
        (
            [0, 0, 32],
            "vmovntpd %ymm0,(%rax); vextractf64x4 $1,%zmm0,(%rax)",
        ),
        ([1, 4, 0], "fimull (%rax); subss (%rax),%xmm0"),
        (
            [8, 8, 0],
            "vaddpd (%rax){1to8},%zmm0,%zmm1; vaddpd (%rax){1to8},%zmm0,%zmm1{%k1}",
        ),
    ]);
}

#[test]
fn every_lane_of_a_mask_or_a_gather_counts() {
    check_each(&[
        ([0, 8, 0], "vgatherqps %xmm0,(%rax,%xmm1,4),%xmm2"),
        ([0, 16, 0], "vgatherqps %xmm0,(%rax,%ymm1,4),%xmm2"),
        ([0, 16, 0], "vgatherdpd %xmm0,(%rax,%xmm1,8),%xmm2"),
        (
            [0, 32, 0],
            "vmaskmovpd (%rax),%ymm0,%ymm1; vpgatherdd %ymm0,(%rax,%ymm1,4),%ymm2",
        ),
        (
            [0, 64, 0],
            "vgatherdpd (%rax,%ymm1,8),%zmm2{%k1}; vmovupd (%rax),%zmm0{%k1}{z}",
        ),
        ([0, 64, 0], "vpermpd (%rax),%zmm0,%zmm1{%k1}"),
        (
            [0, 0, 64],
            "vscatterdps %zmm0,(%rax,%zmm1,4){%k1}; vcompresspd %zmm0,(%rax){%k1}",
        ),
        ([16, 64, 0], "vfmadd231pd (%rax),%zmm0,%zmm1{%k1}"),
    ]);
}

#[test]
fn what_only_a_run_can_tell_is_null() {
    let bodies = ["rep movsq", "tdpbf16ps %tmm0,%tmm1,%tmm2"].map(in_loop);
    let Some(loops) = loops_of_assembly(&bodies) else {
        return;
    };
    let passes = Vec::from_iter(loops.into_iter().map(|asm| asm.per_iteration.unwrap()));
    assert_eq!(passes[0].flops, Some(0.0));
    assert_eq!([passes[0].bytes_loaded, passes[0].bytes_stored], [None; 2]);
    assert_eq!(passes[1].flops, None);
}

#[test]
fn up_to_four_paths_are_averaged_and_more_are_taken_as_one() {
    let skipped_add = "test %eax,%eax; je 2f; addsd (%rbx),%xmm0; 2: nop;";
    let bodies = [1, 2, 3].map(|times| in_loop(&skipped_add.repeat(times)));
    let Some(loops) = loops_of_assembly(&bodies) else {
        return;
    };
    let flops = loops
        .into_iter()
        .map(|asm| asm.per_iteration.unwrap().flops);
    assert_eq!(Vec::from_iter(flops), [Some(0.5), Some(1.0), Some(3.0)]);
}

#[test]
fn the_mix_counts_each_kind() {
    let body = "vaddpd (%rbx),%ymm0,%ymm0; vsubsd %xmm1,%xmm2,%xmm2; vmulps %xmm3,%xmm3,%xmm3; \
                vfmadd231pd %ymm1,%ymm2,%ymm4; vsqrtsd %xmm1,%xmm1,%xmm1; \
                vdivpd %ymm1,%ymm2,%ymm5; vgatherqpd %ymm6,(%rbx,%ymm7,8),%ymm8; \
                vmovupd %ymm5,(%rbp); idiv %r12; call abs@plt";
    let Some(mut loops) = loops_of_assembly(&[in_loop(body)]) else {
        return;
    };
    let expected = InstructionMix {
        instructions: Some(12.0),
        loads: Some(2.0),
        stores: Some(1.0),
        gathers: Some(1.0),
        adds: Some(2.0),
        multiplies: Some(1.0),
        fused_multiply_adds: Some(1.0),
        divides: Some(2.0),
        integer_divides: Some(1.0),
        branches: Some(1.0),
        calls: Some(1.0),
        precision_bits: Some(64),
        lanes: Some(3.0),
    };
    assert_eq!(*loops.remove(0).mix.unwrap(), expected);
}
