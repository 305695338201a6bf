//! Matrix Market files as input.

use crate::{basics::*, *};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn measure_file(scratch: &Scratch, options: &str, kind: &str, body: &str) -> Command {
    let mut command = measure(&format!("--kernel {options}"));
    command
        .arg("--matrix")
        .arg(scratch.write("m.mtx", format!("%%MatrixMarket matrix {kind}\n{body}")));
    command
}

#[test]
fn each_kind_of_file_gives_its_entries() {
    let Some(_) = program("gcc") else { return };
    for (kind, body, entries) in [
        (
            "coordinate real general",
            "% wide, with an empty row\n\n3 5 3\n3 5 -1e-3\r\n1 1 .5\n 1  4\t+2\n",
            3,
        ),
        ("coordinate real general", "2 2 3\n1 2 1\n2 2 1\n1 2 4", 2),
        (
            "coordinate real symmetric",
            "3 3 3\n1 1 2\n3 1 -1\n3 2 -1\n",
            5,
        ),
        (
            "coordinate integer skew-symmetric",
            "3 3 2\n2 1 7\n3 1 -2\n",
            4,
        ),
        ("Coordinate PATTERN Symmetric", "2 2 2\n2 1\n2 2\n", 3),
    ] {
        let runs = runs(&mut measure_file(&Scratch::new(), "spmv", kind, body));
        assert_eq!(
            (flops(&runs[0]), &*runs[0].labels["matrix"]),
            (Some(2 * entries), "m.mtx"),
            "{kind}"
        );
    }
}

/// Unsymmetric and shuffled, with values of both signs and many sizes, rows with only a diagonal,
/// and a few long rows.
fn ragged(seed: u64) -> String {
    const ROWS: usize = 1500;
    let mut random = StdRng::seed_from_u64(seed);
    let mut lines = Vec::new();
    for row in (1..=ROWS).rev() {
        let length = if random.random_ratio(1, 100) {
            400
        } else {
            random.random_range(0..9)
        };
        for place in 0..=length {
            let column = if place == length {
                row
            } else {
                random.random_range(1..=ROWS)
            };
            let value = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-1..2));
            lines.push(format!("{row} {column} {value:e}\n"));
        }
    }
    format!("{ROWS} {ROWS} {}\n{}", lines.len(), lines.concat())
}

#[test]
fn every_kernel_passes_on_ragged_matrices() {
    let Some(_) = program("gcc") else { return };
    for bits in [32, 64] {
        let options = format!(
            "{} --index-bits {bits} --threads {}",
            every_kernel(),
            two_threads()
        );
        let scratch = Scratch::new();
        let mut command =
            measure_file(&scratch, &options, "coordinate real general", &ragged(bits));
        assert_eq!(runs(&mut command).len(), KERNELS.len());
    }
}

#[test]
fn a_configured_matrix_goes_by_its_name_and_may_have_fewer_rows_than_threads() {
    let Some(_) = program("gcc") else { return };
    let scratch = Scratch::new();
    scratch.write(
        "row.mtx",
        "%%MatrixMarket matrix coordinate real general\n1 3 2\n1 1 1\n1 3 -2\n",
    );
    let config = scratch.write("node.toml", "[matrices]\nflat = \"row.mtx\"\n");
    let options = format!(
        "--kernel residual,spmv-transpose,l1-norms --matrix flat --threads {}",
        two_threads()
    );
    let runs = runs(measure(&options).arg("--config").arg(config));
    assert_eq!(
        runs.iter()
            .map(|run| &*run.labels["matrix"])
            .collect::<Vec<_>>(),
        ["flat"; 3]
    );
}

#[test]
fn bad_files_are_refused_with_their_line_and_cause() {
    let Some(_) = program("gcc") else { return };
    let real = "coordinate real general";
    for (kernel, kind, body, cause) in [
        ("spmv", "", "", "m.mtx:1: a Matrix Market file begins with"),
        (
            "spmv",
            "array real general",
            "1 1\n1\n",
            "m.mtx:1: the format is \"array\"",
        ),
        (
            "spmv",
            "coordinate complex hermitian",
            "",
            "m.mtx:1: the values are \"complex\"",
        ),
        (
            "spmv",
            real,
            "% nothing\n",
            "m.mtx:2: the file ends before its size line",
        ),
        (
            "spmv",
            real,
            "2 -2 1\n",
            "m.mtx:2: the size line is three whole numbers",
        ),
        ("spmv", real, "2 2 0\n", "m.mtx:2: the matrix is empty"),
        (
            "spmv",
            real,
            "9 9 18446744073709551615\n",
            "m.mtx:2: the matrix is too large",
        ),
        (
            "spmv",
            real,
            "99999999999 2 1\n",
            "m.mtx:2: the limit for rows and columns",
        ),
        (
            "spmv",
            real,
            "2 2 2\n1 1 1\n",
            "m.mtx:3: the file ends after 1 of its 2 entries",
        ),
        (
            "spmv",
            real,
            "2 2 1\n1 1 1\n2 2 1\n",
            "m.mtx:4: there are more entries",
        ),
        ("spmv", real, "2 2 1\n0 1 1\n", "m.mtx:3: the row is \"0\""),
        (
            "spmv",
            real,
            "2 2 1\n1 3 1\n",
            "m.mtx:3: the column is \"3\"",
        ),
        (
            "spmv",
            real,
            "2 2 1\n1 1 nan\n",
            "m.mtx:3: \"nan\" is not a finite number",
        ),
        (
            "spmv",
            real,
            "2 2 1\n1 1\n",
            "m.mtx:3: an entry is a row, a column and a value",
        ),
        (
            "spmv",
            "coordinate real symmetric",
            "2 3 1\n1 3 1\n",
            "m.mtx:2: a matrix of 2 × 3 cannot be symmetric",
        ),
        (
            "spmv",
            "coordinate real skew-symmetric",
            "2 2 1\n1 1 1\n",
            "m.mtx:3: a skew-symmetric matrix has only zeros",
        ),
        (
            "spmv,pmis",
            real,
            "2 3 1\n1 3 1\n",
            "m.mtx:2: pmis needs a square matrix",
        ),
        (
            "l1-jacobi",
            real,
            "2 2 2\n1 1 1\n2 1 1\n",
            "l1-jacobi needs a diagonal without zeros, and row 2",
        ),
        (
            "strength",
            real,
            "2 2 3\n1 1 1\n1 1 -1\n2 2 1\n",
            "strength needs a diagonal without zeros, and row 1",
        ),
        (
            "spgemm",
            real,
            "2 2 2\n1 1 1\n2 2 1\n",
            "cannot be coarsened",
        ),
        (
            "l1-norms",
            real,
            "1 2 2\n1 1 1e308\n1 2 1e308\n",
            "the matrix's values overflow",
        ),
    ] {
        let scratch = Scratch::new();
        let config = scratch.write("node.toml", "[compilers.gcc]\n");
        let messages = measure_file(&scratch, kernel, kind, body)
            .arg("--config")
            .arg(config)
            .fails(1);
        assert!(messages.contains(cause), "{body:?}: {messages}");
    }
    assert!(
        measure("--kernel spmv --matrix missing.mtx")
            .fails(1)
            .contains("missing.mtx is neither a file nor")
    );
}

#[test]
fn packed_and_loosely_written_files_are_the_same_matrix() {
    let config = crate::basics::repository("tests/fixtures/faults/matrix-market/node.toml");
    let bytes_moved = |name: &str| {
        let mut command = measure(&format!("--kernel spmv --matrix {name} --config"));
        runs(command.arg(&config)).remove(0).labels["bytes_per_call"].clone()
    };
    for name in ["one-percent", "packed", "d-exponent", "real-hermitian"] {
        assert_eq!(bytes_moved(name), bytes_moved("control"), "{name}");
    }
}
