//! The static model within a profile.

use crate::{
    basics::{Finish, Scratch, looplens, program, skip},
    build, fixture,
};
use looplens::{
    measure::sampling,
    model::{
        Document,
        code::{ChainKind, StrideKind},
    },
};
use std::time::Duration;

#[test]
fn hot_loops_have_their_model_and_cold_ones_none() {
    if let Err(why) = sampling::check(Duration::from_millis(4)) {
        return skip(&format!("sampling. {why}"));
    }
    let scratch = Scratch::new();
    let built = build("gcc -O1 -g", &fixture("hot.c"), scratch.path("hot"));
    let Some(binary) = program("llvm-mca-16").and(built) else {
        return;
    };
    let output = scratch.path("profile.json");
    looplens()
        .args(["profile", "-o"])
        .args([&output, &binary])
        .succeeds();
    let document: Document = serde_json::from_slice(&std::fs::read(output).unwrap()).unwrap();
    let loops = &document.runs[0].loops;
    let pass = loops[0].per_iteration.as_ref().unwrap();
    assert_eq!([pass.flops, pass.bytes_loaded], [Some(1.0), Some(8.0)]);
    assert!(pass.cycles > Some(1.0), "{pass:?}");
    assert_eq!(loops[0].strides[0].kind, StrideKind::Unit);
    assert_eq!(loops[0].chain.unwrap().kind, ChainKind::Sum);
    for asm in loops {
        assert_eq!(asm.mix.is_some(), asm.assembly.is_some(), "{asm:?}");
    }
}
