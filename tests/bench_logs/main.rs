//! Console logs of benchmarks, from STREAM to AMG.

mod as_saved;
#[allow(clippy::explicit_write, reason = "the test runner captures eprintln")]
#[path = "../it/support/basics.rs"]
mod basics;
mod corpus;
mod damage;
mod programs;
mod values;

use looplens::model::{Document, Series};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(basics::repository("tests/fixtures/bench").join(name)).unwrap()
}

/// A fixture, which must read without a warning.
#[track_caller]
fn clean(name: &str) -> Document {
    let document = basics::read(name, fixture(name)).unwrap();
    assert_eq!(document.warnings, [""; 0], "{name}");
    document
}

#[track_caller]
fn named<'a>(document: &'a Document, name: &str) -> &'a Series {
    let names: Vec<&str> = document
        .series
        .iter()
        .map(|series| series.name.as_str())
        .collect();
    document
        .series
        .iter()
        .find(|series| series.name == name)
        .unwrap_or_else(|| panic!("no {name:?} in {names:#?}"))
}

/// The unit and each `x=value`, with `-` for a gap and `?` after a suspect value.
#[track_caller]
fn shown(document: &Document, name: &str) -> String {
    let series = named(document, name);
    let points = series.points.iter().map(|point| {
        let value = point
            .value
            .map_or("-".to_owned(), |value| value.to_string());
        format!(
            "{}={value}{}",
            point.x,
            if point.suspect.is_some() { "?" } else { "" }
        )
    });
    format!(
        "[{}] {}",
        series.unit,
        points.collect::<Vec<_>>().join(", ")
    )
}
