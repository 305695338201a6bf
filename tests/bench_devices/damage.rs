//! Every fixture, cut off and garbled.

use crate::{basics::read, clean, fixture};
use looplens::model::Document;
use rand::{RngExt, SeedableRng, rngs::StdRng};

const LOGS: [&str; 9] = [
    "clpeak-1.txt",
    "clpeak-2.txt",
    "clpeak-1.xml",
    "clpeak-2.xml",
    "clpeak-2.json",
    "clpeak-2.csv",
    "clblas.csv",
    "clblas-mail.txt",
    "accel-sim.txt",
];

fn values(document: &Document) -> Vec<f64> {
    document
        .series
        .iter()
        .flat_map(|series| &series.points)
        .filter_map(|point| point.value)
        .collect()
}

#[test]
fn no_cut_makes_up_a_figure() {
    for name in LOGS {
        let text = fixture(name);
        let whole = values(&clean(name, &text));
        // A BLAS rate that lost only its sixth digit looks like one that ended in a zero.
        let tolerance = if name.starts_with("clblas") {
            1e-4
        } else {
            0.0
        };
        let mut readable = 0;
        for (end, document) in
            (0..text.len()).filter_map(|end| Some((end, read(name, &text[..end]).ok()?)))
        {
            readable += 1;
            for value in values(&document) {
                let is_stated = whole
                    .iter()
                    .any(|stated| (value - stated).abs() <= stated.abs() * tolerance);
                assert!(is_stated, "{name} cut at {end} gives {value}");
            }
        }
        assert!(
            readable * 3 > text.len(),
            "{name}: only {readable} cuts gave what they hold"
        );
    }
}

#[test]
fn garbled_files_are_read_or_refused_by_name() {
    let mut random = StdRng::seed_from_u64(4);
    for name in LOGS.into_iter().chain(["table.csv"]) {
        for _ in 0..150 {
            let mut bytes = fixture(name).into_bytes();
            for _ in 0..random.random_range(1..6) {
                let from = random.random_range(0..bytes.len());
                let to = random.random_range(0..bytes.len());
                bytes[to] = if random.random_bool(0.8) {
                    bytes[from]
                } else {
                    random.random()
                };
            }
            match read(name, bytes) {
                Ok(document) => assert!(!values(&document).is_empty()),
                Err(error) => assert!(error.starts_with(name), "{error}"),
            }
        }
    }
}
