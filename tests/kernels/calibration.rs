//! `measure --calibrate`. Its figures are checked by their shape alone, since tests share the
//! machine.

use super::{
    basics::{self, Finish, Scratch, program},
    measure, skip, two_threads,
};
use looplens::model::{Document, Role, Series, X};
use std::{path::PathBuf, process::Command};

fn calibrated(command: &mut Command) -> Document {
    basics::read("ceilings.json", command.succeeds()).unwrap()
}

fn named<'a>(document: &'a Document, name: &str) -> &'a Series {
    let names = Vec::from_iter(document.series.iter().map(|series| &series.name));
    document
        .series
        .iter()
        .find(|series| series.name == name)
        .unwrap_or_else(|| panic!("no {name} in {names:?}"))
}

fn xs(series: &Series) -> Vec<f64> {
    series
        .points
        .iter()
        .map(|point| point.x.number().unwrap())
        .collect()
}

#[test]
fn bandwidth_latency_and_peak_become_series() {
    let Some(_) = program("gcc") else { return };
    let threads = two_threads();
    let document = calibrated(&mut measure(&format!(
        "--calibrate bandwidth latency peak --memory DDR --threads {threads}"
    )));
    assert!(document.runs.is_empty());
    assert!(
        document
            .series
            .iter()
            .flat_map(|series| &series.points)
            .all(|point| point.value > Some(0.0))
    );
    for test in ["read", "copy", "triad"] {
        let by_size = format!("{test}, DDR, 1 thread · Bandwidth");
        let by_threads = format!("{test}, DDR · Bandwidth by threads");
        let by_size = named(&document, &by_size);
        let by_threads = named(&document, &by_threads);
        let sizes = xs(by_size);
        assert!(
            sizes[0] == 16384.0 && sizes.windows(2).all(|pair| pair[1] == 2.0 * pair[0]),
            "{sizes:?}"
        );
        assert_eq!(xs(by_threads), [1.0, 2.0][..threads]);
        assert_eq!(
            by_threads.points[0].value,
            by_size.points.last().unwrap().value
        );
    }
    assert_eq!(named(&document, "DDR · Load latency").unit, "ns");
    let by_width = named(&document, "double, 1 thread · Peak by vector width");
    assert_eq!(
        [&by_width.points[0].x, &by_width.points[1].x],
        [&X::from("scalar"), &X::from("128-bit")]
    );
    let best = by_width
        .points
        .iter()
        .filter_map(|point| point.value)
        .reduce(f64::max);
    assert_eq!(
        named(&document, "double · Peak by threads").points[0].value,
        best
    );
    assert_eq!(
        document
            .series
            .iter()
            .filter(|series| series.role == Some(Role::Ceiling))
            .count(),
        2
    );
}

#[test]
fn the_systems_openblas_is_found_and_swept() {
    if !PathBuf::from(format!(
        "/usr/lib/{}-linux-gnu/libopenblas.so.0",
        std::env::consts::ARCH
    ))
    .exists()
    {
        return skip("OpenBLAS");
    }
    let document = calibrated(&mut measure("--calibrate blas --memory DDR"));
    for (routine, precision) in [
        ("sgemm NT", "single"),
        ("dgemm NT", "double"),
        ("dtrsm left lower", "double"),
    ] {
        let series = named(&document, &format!("{routine} (openblas, DDR, 1 thread)"));
        assert_eq!(
            (&*series.labels["precision"], series.x_name.as_deref()),
            (precision, Some("size"))
        );
        assert!(xs(series).contains(&192.0));
    }
}

#[test]
fn a_serial_openblas_is_not_labelled_with_the_threads_that_it_was_asked_for() {
    let folder = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let serial = PathBuf::from(folder).join("openblas-serial/libopenblas.so.0");
    if !serial.exists() {
        return skip("a serial OpenBLAS");
    }
    let scratch = Scratch::new();
    let config = scratch.write("node.toml", format!("[blas]\nopenblas = {serial:?}\n"));
    let document =
        calibrated(measure("--calibrate blas --memory DDR --threads 2 --config").arg(config));
    assert_eq!(
        named(&document, "dgemm NT (openblas, DDR, 1 thread)").labels["threads"],
        "1"
    );
    assert!(
        document
            .series
            .iter()
            .all(|series| series.labels["threads"] == "1")
    );
}

#[test]
fn a_library_that_computes_nothing_gives_no_figure() {
    let Some(gcc) = program("gcc") else { return };
    let scratch = Scratch::new();
    let source = scratch.write(
        "idle.c",
        "void sgemm_(void) {} void dgemm_(void) {} void dtrsm_(void) {}",
    );
    Command::new(gcc)
        .arg("-shared")
        .arg(source)
        .arg("-o")
        .arg(scratch.path("idle.so"))
        .succeeds();
    let config = scratch.write("node.toml", "[blas]\nidle = \"idle.so\"\n");
    let said = measure("--calibrate blas --config").arg(&config).fails(1);
    assert!(
        said.contains("sgemm of idle") && said.contains("wrong result"),
        "{said}"
    );
    let with_others =
        calibrated(measure("--calibrate blas,peak --memory DDR --config").arg(&config));
    assert_eq!(with_others.warnings.len(), 3);
    assert!(
        with_others
            .series
            .iter()
            .all(|series| series.labels["test"] == "peak")
    );
    assert!(
        measure("--calibrate speed")
            .fails(1)
            .contains("no part \"speed\"")
    );
}
