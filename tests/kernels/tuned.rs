//! The tuned kernels. The harness holds every result against its own reference, so a run is a right
//! answer. The conversion checks each way that it times, chosen or not.

use crate::{
    basics::{Finish, Scratch, skip},
    clang, measure, runs, two_threads,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use std::path::{Path, PathBuf};

const ALL: &str = "--kernel spmv,residual,l1-jacobi --variant tuned";

/// Broken diagonals, scattered entries, rows far longer than a piece, and columns too far apart for
/// 16 bits.
fn awkward_matrix(scratch: &Scratch) -> PathBuf {
    const ROWS: u32 = 70_003;
    let mut random = StdRng::seed_from_u64(7);
    let mut entries = std::collections::BTreeSet::new();
    for row in 1..=ROWS {
        entries.insert((row, row));
        let near = [row.saturating_sub(9), row + 1]
            .into_iter()
            .filter(|column| (1..=ROWS).contains(column));
        entries.extend(
            near.filter(|_| row % 2000 < 300 && random.random_bool(0.75))
                .map(|column| (row, column)),
        );
        let scattered = if row % 20_000 == 1 {
            3000
        } else {
            u32::from(row % 17 == 0) * random.random_range(0..5)
        };
        entries.extend((0..scattered).map(|_| (row, random.random_range(1..=ROWS))));
    }
    let lines: Vec<String> = entries
        .iter()
        .map(|(row, column)| format!("{row} {column} {}\n", random.random_range(0.5..1.5)))
        .collect();
    scratch.write(
        "awkward.mtx",
        format!(
            "%%MatrixMarket matrix coordinate real general\n{ROWS} {ROWS} {}\n{}",
            lines.len(),
            lines.concat()
        ),
    )
}

#[test]
fn any_pattern_gives_the_right_answer_under_gcc_and_clang() {
    let Some(_) = clang() else { return };
    let scratch = Scratch::new();
    let threads = two_threads();
    assert_eq!(
        runs(
            measure(&format!("{ALL} --compiler gcc,clang --threads {threads}"))
                .arg("--matrix")
                .arg(awkward_matrix(&scratch))
        )
        .len(),
        6
    );
    let of_stencil = runs(&mut measure(&format!("{ALL} --grid 13 --index-bits 32")));
    assert!(of_stencil.iter().all(|run| run.labels["variant"] == "tuned"
        && !run.labels["tuned_choice"].is_empty()
        && run.labels["conversion_cost"].parse::<f64>().unwrap() > 0.0));
}

#[test]
fn a_matrix_narrower_than_a_vector_or_with_empty_rows_is_right_too() {
    let scratch = Scratch::new();
    let narrow = scratch.write(
        "narrow.mtx",
        "%%MatrixMarket matrix coordinate real general\n11 3 3\n1 1 2\n2 2 3\n11 1 4\n",
    );
    assert_eq!(
        runs(
            measure(&format!(
                "--kernel spmv --variant tuned --threads {}",
                two_threads()
            ))
            .arg("--matrix")
            .arg(narrow)
        )
        .len(),
        1
    );
}

/// SIMDe stands in for AVX-512, so that this path runs on any x86-64 machine.
#[test]
#[cfg(target_arch = "x86_64")]
fn the_portable_and_the_avx_512_paths_are_right() {
    if !Path::new("/usr/include/simde/x86/avx512.h").exists() {
        return skip("SIMDe's headers");
    }
    let scratch = Scratch::new();
    let emulation = scratch.write(
        "emulate.h",
        "#define SIMDE_ENABLE_NATIVE_ALIASES\n\
         #include <simde/x86/avx512.h>\n\
         #define __AVX512F__\n\
         #define _IMMINTRIN_H_INCLUDED\n",
    );
    let strict = "-O2 -march=x86-64 -Wall -Wextra -Werror";
    let config = format!(
        "[flags]\nportable = \"{strict}\"\nwide = \"{strict} -Wno-psabi -include {}\"\n",
        emulation.display()
    );
    let mut command = measure("--kernel spmv --variant tuned --compiler gcc --flags portable,wide");
    assert_eq!(
        runs(
            command
                .arg("--matrix")
                .arg(awkward_matrix(&scratch))
                .arg("--config")
                .arg(scratch.write("node.toml", config))
        )
        .len(),
        2
    );
}

#[test]
fn a_kernel_without_a_tuned_variant_is_refused() {
    assert!(
        measure("--kernel pmis --variant tuned")
            .fails(1)
            .contains("pmis has no tuned variant")
    );
}
