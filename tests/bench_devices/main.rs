//! clpeak, BLAS sweeps, Accel-Sim and plain tables.

mod accel_sim;
#[path = "../it/support/basics.rs"]
mod basics;
mod clblas;
mod clpeak;
mod damage;
mod plain_table;
mod reference;

use looplens::model::{Document, Series};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(basics::repository("tests/fixtures/bench").join(name)).unwrap()
}

/// What a file reads as, which must be without a warning.
#[track_caller]
fn clean(name: &str, content: impl AsRef<[u8]>) -> Document {
    let document = basics::read(name, content).unwrap();
    assert_eq!(document.warnings, [""; 0]);
    document
}

/// `name [unit] x=value x=value`, with `-` for a gap and `?` after a suspect value.
fn outline(document: &Document) -> Vec<String> {
    let line = |series: &Series| {
        let mut line = format!("{} [{}]", series.name, series.unit);
        for point in &series.points {
            let value = point.value.map_or("-".into(), |value| value.to_string());
            let mark = if point.suspect.is_some() { "?" } else { "" };
            line += &format!(" {}={value}{mark}", point.x);
        }
        line
    };
    document.series.iter().map(line).collect()
}

/// Without `benchmark` and `metric`, which every series has.
fn labels(series: &Series) -> String {
    let own = series
        .labels
        .iter()
        .filter(|(key, _)| !["benchmark", "metric"].contains(&key.as_str()));
    own.map(|(key, value)| format!("{key}={value}"))
        .collect::<Vec<_>>()
        .join(" ")
}
