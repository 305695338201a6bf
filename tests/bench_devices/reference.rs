//! Real files, through `looplens inspect`.

use crate::basics::{Finish, items, looplens, repository, shared};
use looplens::model::{Document, Point, Role, Series};
use serde_json::Value;
use std::{collections::HashSet, path::Path};

fn inspect(path: &Path) -> Document {
    serde_json::from_str(&looplens().arg("inspect").arg(path).succeeds()).unwrap()
}

fn subject(series: &Series) -> &str {
    series.name.split(" · ").next().unwrap()
}

/// Each device of clpeak, in the file's order.
fn devices(document: &Document) -> Vec<&str> {
    let mut subjects: Vec<&str> = document.series.iter().map(subject).collect();
    subjects.dedup();
    subjects
}

/// Whether the point is the one that the check describes, and not just one of the same value.
fn fits(check: &Value, document: &Document, series: &Series, point: &Point) -> bool {
    let text = |key: &str| check[key].as_str().unwrap();
    let letters = |text: &str| {
        text.to_lowercase()
            .replace(|letter: char| !letter.is_alphanumeric(), "")
    };
    let is_placed = match (check["device_index"].as_u64(), check["x"].as_f64()) {
        (Some(index), _) => {
            let is_row = letters(text("metric")).ends_with(&letters(&point.x.to_string()));
            subject(series) == devices(document)[index as usize]
                && letters(&series.labels["device"]) == letters(text("subject"))
                && series.unit == text("unit")
                && (is_row || text("metric") == series.labels["metric"])
        }
        (_, Some(size)) => point.x.number() == Some(size),
        _ => text("subject").starts_with(&series.labels["build"]) && series.unit == text("unit"),
    };
    let is_mapping = ["enqueueMap", "enqueueUnmap"]
        .iter()
        .any(|name| point.x.to_string().starts_with(name));
    is_placed
        && point.value == check["value"].as_f64()
        && point.suspect.is_some() == (check["suspect"].is_string() || is_mapping)
}

#[test]
fn the_corpus_gives_its_expected_values() {
    let Some(corpus) = shared("corpus/bench") else {
        return;
    };
    let expected: Value =
        serde_json::from_slice(&std::fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    let is_ours = |file: &&Value| {
        ["clpeak", "clpeak-xml", "clblas", "accel-sim"]
            .iter()
            .any(|name| file["format"] == *name)
    };
    let files: Vec<&Value> = items(&expected).iter().filter(is_ours).collect();
    assert!(files.len() >= 40);
    for file in files {
        let name = file["file"].as_str().unwrap();
        let document = inspect(&corpus.join(name));
        let points = || {
            document
                .series
                .iter()
                .flat_map(|series| series.points.iter().map(move |point| (series, point)))
        };
        for check in items(&file["checks"]) {
            assert!(
                points().any(|(series, point)| fits(check, &document, series, point)),
                "{name}: {check}"
            );
        }
        let counts = |series: &Series| {
            file["format"] != "accel-sim" || series.role == Some(Role::SignedError)
        };
        assert_eq!(
            file["points"],
            points()
                .filter(|(series, point)| counts(series) && point.value.is_some())
                .count(),
            "{name}"
        );
        if file["devices"].is_null() {
            assert_eq!(
                file["series"],
                document
                    .series
                    .iter()
                    .filter(|series| counts(series))
                    .count(),
                "{name}"
            );
        } else {
            assert_eq!(file["devices"], devices(&document).len(), "{name}");
        }
        if file["format"] == "clpeak" {
            assert_eq!(
                file["non_numeric"],
                points().filter(|(_, point)| point.value.is_none()).count(),
                "{name}"
            );
        }
        assert_eq!(
            document.series[0].role == Some(Role::Ceiling),
            file["peak_line"] == true,
            "{name}"
        );
        assert_eq!(
            document.warnings.len(),
            usize::from(name.contains("truncated")),
            "{name}: {:?}",
            document.warnings
        );
        let mut places = HashSet::new();
        assert!(
            points().all(|(series, point)| places.insert((
                &series.name,
                &series.unit,
                point.x.to_string()
            ))),
            "{name}"
        );
    }
}

#[test]
fn the_demo_holds_what_the_samples_read_as() {
    for (name, extension, points) in [
        ("cublas-k40-gemm", "mail.txt", 4 * 720),
        ("clblas-w9100-dtrsm", "mail.txt", 4 * 30),
        ("clpeak-power9-v100", "txt", 170),
        ("accel-sim-qv100", "txt", 3 * (14 + 7)),
    ] {
        let Some(sample) = shared(&format!("samples/{name}.{extension}")) else {
            return;
        };
        let document = inspect(&sample);
        assert_eq!(
            document
                .series
                .iter()
                .map(|series| series.points.len())
                .sum::<usize>(),
            points,
            "{name}"
        );
        assert_eq!(document.warnings, [""; 0]);
        assert!(
            inspect(&repository(&format!("demo/{name}.json"))) == document,
            "demo/{name}.json differs"
        );
    }
}
