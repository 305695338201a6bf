//! Real files against their expected values, through `looplens inspect`.

use crate::basics::{Finish, items, looplens, shared};
use looplens::model::{Document, Point, Series};
use serde_json::Value;

/// Each format, and the metrics that hold what the corpus counts as its points or runs.
const MAIN_METRICS: [(&str, &str); 9] = [
    ("stream", "Memory bandwidth"),
    ("babelstream", "Memory bandwidth"),
    ("hpcg", "HPCG rating"),
    ("hpl", "HPL rate"),
    ("likwid-bench", "Bandwidth"),
    ("rocblas-bench", "performance"),
    ("openblas", "performance"),
    ("google-benchmark", "Real time"),
    ("amg", "Figure of merit"),
];

/// The corpus's entries that `wanted` accepts, each with what its file gives.
fn inspected(wanted: impl Fn(&Value) -> bool) -> Option<Vec<(Value, Document)>> {
    let folder = shared("corpus/bench")?;
    let expected: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let inspect = |entry: &Value| {
        let output = looplens()
            .arg("inspect")
            .arg(folder.join(entry["file"].as_str().unwrap()))
            .succeeds();
        (entry.clone(), serde_json::from_str(&output).unwrap())
    };
    Some(
        items(&expected)
            .iter()
            .filter(|entry| wanted(entry))
            .map(inspect)
            .collect(),
    )
}

fn points(document: &Document) -> impl Iterator<Item = (&Series, &Point)> {
    document
        .series
        .iter()
        .flat_map(|series| series.points.iter().map(move |point| (series, point)))
}

fn is_as_checked(check: &Value, series: &Series, point: &Point) -> bool {
    // A CSV column's name stands for the unit that the text form prints.
    let unit = check["unit"]
        .as_str()
        .unwrap()
        .replace("max_mbytes_per_sec", "MBytes/sec");
    let is_at_x = check["x"]
        .as_f64()
        .is_none_or(|x| point.x.number() == Some(x));
    point.value == check["value"].as_f64() && series.unit == unit && is_at_x
}

#[test]
fn logs_give_their_figures_counts_and_verdicts() {
    for (format, metric) in MAIN_METRICS {
        let Some(files) = inspected(|entry| entry["format"] == format) else {
            return;
        };
        assert!(!files.is_empty(), "{format}");
        for (entry, document) in files {
            let file = &entry["file"];
            for check in items(&entry["checks"]) {
                assert!(
                    points(&document).any(|(series, point)| is_as_checked(check, series, point)),
                    "{file}: {check}"
                );
            }
            let is_main = |series: &Series| series.labels["metric"].starts_with(metric);
            let main: Vec<_> = points(&document)
                .filter(|(series, _)| is_main(series))
                .collect();
            let gaps = main
                .iter()
                .filter(|(_, point)| point.value.is_none())
                .count();
            let series = document
                .series
                .iter()
                .filter(|series| is_main(series))
                .count();
            let runs = if format == "hpl" { main.len() } else { series };
            for (key, found) in [
                ("points", main.len() - gaps),
                ("non_numeric", gaps),
                ("runs", runs),
            ] {
                assert!(
                    entry[key].is_null() || entry[key] == found,
                    "{file}: {found} {key}"
                );
            }
            let is_marked = points(&document)
                .any(|(series, point)| point.suspect.is_some() && !series.warnings.is_empty());
            assert_eq!(is_marked, entry["valid"] == false, "{file}");
            assert_eq!(document.warnings, [""; 0], "{file}");
        }
    }
}

#[test]
fn every_file_of_every_format_gives_all_its_values() {
    let Some(files) = inspected(|_| true) else {
        return;
    };
    assert!(!files.is_empty());
    for (entry, document) in files {
        for value in items(&entry["values"])
            .iter()
            .map(|value| value.as_f64().unwrap())
        {
            assert!(
                points(&document).any(|(_, point)| point.value == Some(value)),
                "{}: {value}",
                entry["file"]
            );
        }
    }
}
