//! Our nine kernels' counts, against the formulas at the end of their files.

use crate::{Scratch, assert_near, basics::repository, build, count};
use looplens::model::kernels::KERNELS;

const HARNESS: [&str; 6] = [
    "check",
    "hierarchy",
    "inputs",
    "memory",
    "sparse_check",
    "threads",
];

/// It states no flops, since it only compares. But it multiplies each entry beside the diagonal by
/// a sign twice, and each row's least by the threshold, in 100 calls on 20³ rows and 58³ entries.
const STRENGTH_FLOPS: f64 = 100.0 * (2.0 * (195_112.0 - 8000.0) + 8000.0);

/// The kernel is a library of its own, so that its flops are those of one module.
fn check_all(compiler: &str, flags: &str) -> Option<()> {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(repository("kernels"), scratch.path("kernels")).unwrap();
    let compiler = format!("{compiler} -fopenmp -DINDEX_BITS=64");
    let sources = HARNESS
        .map(|name| format!("kernels/harness/{name}.c"))
        .join(" ");
    build(
        &scratch,
        &format!("{compiler} -O1 -Ikernels/harness -c {sources} kernel_driver.c"),
    )?;
    let objects = HARNESS.map(|name| format!("{name}.o")).join(" ");
    for kernel in KERNELS {
        let name = kernel.name;
        build(
            &scratch,
            &format!("{compiler} {flags} -shared -fPIC kernels/{name}.c -o kernel.so"),
        )?;
        let case = format!("kernels/harness/cases/{name}.c");
        build(
            &scratch,
            &format!("{compiler} {case} {objects} kernel_driver.o ./kernel.so -lm"),
        )?;
        let counted = count(&scratch, "./a.out");
        let context = format!("{name}, {compiler} {flags}: {:?}", counted.run.warnings);
        let loops = counted.run.loops.iter();
        let own = Vec::from_iter(loops.filter(|it| it.module.as_deref() == Some("kernel.so")));
        assert!(!own.is_empty(), "{context}");
        let flops = own.iter().map(|asm| asm.flops.get()).sum();
        let expected = match name {
            "strength" => STRENGTH_FLOPS,
            _ => counted.printed.trim().parse().unwrap(),
        };
        assert_near(flops, expected, &context);
    }
    Some(())
}

#[test]
fn gcc_o2() {
    check_all("gcc", "-O2");
}

#[test]
fn gcc_native() {
    check_all("gcc", "-O3 -march=native");
}

#[test]
fn clang_o2() {
    check_all("clang-16", "-O2");
}

#[test]
fn clang_native() {
    check_all("clang-16", "-O3 -march=native");
}
