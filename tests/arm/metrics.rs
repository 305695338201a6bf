//! Flops, bytes and MAQAO's vector metrics, instruction by instruction.

use crate::loops_around;

#[test]
fn flops_and_bytes_follow_the_lanes() {
    let cases = [
        ("fmadd d0,d1,d2,d0", [2, 0, 0]),
        ("fmla v0.4s,v1.4s,v2.s[1]", [8, 0, 0]),
        ("faddp d0,v1.2d", [1, 0, 0]),
        ("fmad z0.d,p0/m,z1.d,z2.d", [16, 0, 0]),
        ("fadda s0,p0,s0,z1.s", [16, 0, 0]),
        ("faddv d0,p0,z1.d", [7, 0, 0]),
        ("fcmla v0.2d,v1.2d,v2.2d,#90", [4, 0, 0]),
        (
            "fmax z0.d,p0/m,z0.d,z1.d; fneg d0,d1; scvtf d0,x1",
            [0, 0, 0],
        ),
        ("ldp q0,q1,[x0],32; stp w1,w2,[x3]", [0, 32, 8]),
        ("ldrsw x1,[x0]; ldrb w1,[x0]; sturh w1,[x0,1]", [0, 5, 2]),
        ("ld3 {v0.2d-v2.2d},[x0]; st1 {v0.s}[1],[x1]", [0, 48, 4]),
        ("ld1r {v0.2d},[x0]; ld1rw {z0.s},p0/z,[x0]", [0, 12, 0]),
        (
            "ld1sw {z0.d},p0/z,[x0]; st2d {z0.d,z1.d},p0,[x1]",
            [0, 32, 128],
        ),
        (
            "ld1d {z0.d},p0/z,[x0,z1.d,lsl 3]; ld1rqd {z0.d},p0/z,[x0]",
            [0, 80, 0],
        ),
        ("ldr z0,[x0,1,mul vl]; str p0,[x0]", [0, 64, 8]),
        (
            "ldaddal w1,w2,[x0]; stxr w1,x2,[x0]; prfm pldl1keep,[x0]",
            [0, 4, 12],
        ),
    ];
    let loops = loops_around(&cases.map(|(body, _)| body), "--vector-bits 512");
    for (asm, (body, expected)) in loops.unwrap_or_default().iter().zip(cases) {
        let pass = asm.per_iteration.as_ref().unwrap();
        let found = [pass.flops, pass.bytes_loaded, pass.bytes_stored];
        assert_eq!(found, expected.map(|it| Some(f64::from(it))), "{body}");
    }
}

/// As MAQAO 2.20 and 2.21 judge such instructions in public reports from Neoverse N1 and V2.
#[test]
fn an_instruction_is_packed_and_as_wide_as_maqao_says() {
    let cases = [
        ("fmadd s0,s1,s2,s0", 0.0, 25.0),
        ("fdiv v0.2d,v1.2d,v2.2d", 100.0, 100.0),
        ("mul z0.d,z0.d,z1.d", 100.0, 100.0),
        ("sshll v0.2d,v1.2s,0; sshll2 v0.2d,v1.4s,0", 100.0, 50.0),
        ("stp q0,q1,[x0]", 100.0, 100.0),
        ("ldp s0,s1,[x0]", 100.0, 50.0),
        ("ldp x1,x2,[x0]", 0.0, 100.0),
        ("strb wzr,[x0]", 0.0, 6.25),
        ("fmov s0,w1", 0.0, 25.0),
        ("ld1rw {z0.s},p0/z,[x0]", 0.0, 25.0),
        ("cpy z0.s,p0/m,s1", 0.0, 25.0),
        (
            "movprfx z0.s,p0/z,z1.s; fadd z0.s,p0/m,z0.s,z2.s",
            100.0,
            100.0,
        ),
        ("ptrue p0.b", 0.0, 100.0),
        ("ldr p0,[x0]; pnext p0.s,p1,p0.s", 0.0, 12.5),
        (
            "str p0,[x0]; ptest p0,p1.b; orr p0.b,p1/z,p1.b,p1.b",
            100.0,
            12.5,
        ),
        (
            "addpl x0,sp,4; whilelo p0.s,x1,x2; ldr q0,[x0]",
            100.0,
            100.0,
        ),
    ];
    let loops = loops_around(&cases.map(|(body, ..)| body), "--cpu neoverse-v2");
    for (asm, (body, ratio, length_use)) in loops.unwrap_or_default().iter().zip(cases) {
        assert_eq!(
            asm.vector_metrics(),
            (Some(ratio), Some(length_use)),
            "{body}"
        );
    }
}

#[test]
fn what_depends_on_the_length_of_sve_is_null_until_that_is_known() {
    let bodies = ["fadd z0.d,z0.d,z1.d", "fadd v0.2d,v0.2d,v1.2d"];
    let figures = |options| {
        let loops = loops_around(&bodies, options)?.into_iter();
        let of = |it: looplens::model::Loop| (it.vector_metrics(), it.per_iteration.unwrap().flops);
        Some(Vec::from_iter(loops.map(of)))
    };
    let packed = |length_use, flops| ((Some(100.0), length_use), flops);
    let Some(known) = figures("--vector-bits 256") else {
        return;
    };
    assert_eq!(
        known,
        [
            packed(Some(100.0), Some(4.0)),
            packed(Some(50.0), Some(2.0))
        ]
    );
    if cfg!(not(target_arch = "aarch64")) {
        assert_eq!(
            figures("").unwrap(),
            [packed(None, None), packed(Some(100.0), Some(2.0))]
        );
    }
}
