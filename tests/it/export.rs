//! Every loop of many runs as one table.

use crate::support::{Finish, Scratch, looplens, repository, runs::upload, server::Server};
use polars::prelude::{DataFrame, ParquetReader, SerReader};
use serde_json::json;
use std::collections::HashMap;

fn records(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn exported(command: &mut std::process::Command) -> DataFrame {
    let scratch = Scratch::new();
    let path = scratch.path("loops.parquet");
    command.arg("--output").arg(&path).succeeds();
    ParquetReader::new(std::fs::File::open(path).unwrap())
        .finish()
        .unwrap()
}

#[test]
fn a_projects_loops_come_as_one_table_with_their_labels() {
    let server = Server::start(&["--demo"]);
    upload(
        &server,
        [json!({"name": "other", "loops": [{"wall_time_s": 1}]})],
    );
    let answer = server
        .get("/api/v1/loops?project=amg&format=csv")
        .expect(200);
    assert_eq!(answer.header("content-type"), "text/csv; charset=utf-8");
    let rows = records(&answer.text);
    assert_eq!(rows.len(), 802);
    let first = [
        "run",
        "file",
        "line",
        "wall_time_s",
        "label_compiler",
        "label_memory",
    ]
    .map(|key| &rows[0][key]);
    assert_eq!(first, ["orig_DDR", "ams.c", "3672", "0.6", "orig", "DDR"]);
    assert_eq!(
        server.cli(&["export", "--project", "amg"]).succeeds(),
        answer.text
    );
    assert_eq!(records(&server.get("/api/v1/loops").text).len(), 803);

    let on_hbm = exported(&mut server.cli(&["export", "--label", "memory=HBM"]));
    assert_eq!(
        on_hbm.height(),
        rows.iter()
            .filter(|row| row["label_memory"] == "HBM")
            .count()
    );
    let of_server = exported(&mut server.cli(&["export", "--project", "amg"]));
    let of_file = exported(
        looplens()
            .arg("export")
            .arg(repository("demo/amg-loops.json")),
    );
    assert_eq!(
        of_file.drop("project").unwrap(),
        of_server.drop("project").unwrap()
    );
    let total_s: f64 = of_server
        .column("wall_time_s")
        .unwrap()
        .f64()
        .unwrap()
        .iter()
        .flatten()
        .sum();
    assert!(
        (total_s
            - rows
                .iter()
                .map(|row| row["wall_time_s"].parse::<f64>().unwrap())
                .sum::<f64>())
        .abs()
            < 1e-9
    );
}

#[test]
fn text_stays_text_and_what_is_unknown_stays_empty() {
    let server = Server::start(&[]);
    let loops = json!([{"function": "=cmd(\"a\", b)", "wall_time_s": 1.234_567_890_123e-7}]);
    upload(
        &server,
        [
            json!({"name": "+one", "labels": {"run": "x\ny"}, "ending": {"signal": 9},
                "loops": loops}),
            json!({"name": "two", "labels": {"flags": "-O2"}, "loops": loops}),
            json!({"name": "untimed", "wall_time_s": 1}),
        ],
    );
    let output = server.cli(&["export"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("no rows: untimed"));
    let rows = records(&String::from_utf8(output.stdout).unwrap());
    let fields = |row: usize| {
        [
            "run",
            "function",
            "label_run",
            "label_flags",
            "gflops",
            "run_succeeded",
        ]
        .map(|key| &rows[row][key])
    };
    assert_eq!(
        fields(0),
        ["'+one", "'=cmd(\"a\", b)", "x\ny", "", "", "false"]
    );
    assert_eq!(fields(1), ["two", "'=cmd(\"a\", b)", "", "'-O2", "", ""]);
    assert_eq!(rows[0]["wall_time_s"].parse(), Ok(1.234_567_890_123e-7));
}

#[test]
fn a_table_of_many_row_groups_or_of_none_is_whole() {
    let server = Server::start(&[]);
    let loops = Vec::from_iter((0..21_000).map(|_| json!({"wall_time_s": 1})));
    upload(
        &server,
        ["a", "b"].map(|name| json!({"name": name, "labels": {name: "x"}, "loops": loops})),
    );
    let table = exported(&mut server.cli(&["export"]));
    assert_eq!(
        (
            table.height(),
            table.column("label_b").unwrap().null_count()
        ),
        (42_000, 21_000)
    );
    assert!(
        server
            .get("/api/v1/loops?project=none")
            .expect(200)
            .text
            .starts_with("run_id,run,")
    );
    assert!(
        server
            .get("/api/v1/loops?project=none&format=parquet")
            .expect(200)
            .text
            .ends_with("PAR1")
    );
    assert!(
        server
            .cli(&["export", "--project", "none"])
            .fails(1)
            .contains("no run matches")
    );
    server.get("/api/v1/loops?format=xml").expect(400);
}
