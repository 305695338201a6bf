//! Data folders as releases wrote them, from scripts/freeze-data-folder.
//! They are never written anew.

use crate::support::{LOOPS_CSV, Scratch, items, repository, server::Server};
use serde_json::Value;
use std::{fs, io::Read, path::Path};

/// These tell how long ago the node was heard from.
const OF_THE_MOMENT: [&str; 2] = ["online", "waiting"];

/// A later release may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => then
            .iter()
            .all(|(key, then)| OF_THE_MOMENT.contains(&key.as_str()) || holds(&now[key], then)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

fn opens_whole(kept: &Path) {
    let folder = Scratch::new();
    let mut database = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(kept.join("looplens.db.gz")).unwrap())
        .read_to_end(&mut database)
        .unwrap();
    folder.write("data/looplens.db", database);
    let server = Server::start_in(folder, "127.0.0.1:0", &[]);
    let text = |name| fs::read_to_string(kept.join(name)).unwrap();
    for (path, then) in text("answers")
        .lines()
        .map(|line| line.split_once(' ').unwrap())
    {
        let now = server.json(path);
        assert!(
            holds(&now, &serde_json::from_str(then).unwrap()),
            "{path} was {then} and is {now}"
        );
    }
    let original = server
        .call(
            text("reader-token").trim(),
            "GET",
            "/api/v1/imports/1/files/0",
            "",
        )
        .expect(200);
    assert!(original.text.starts_with("run,asm_id,"));
    assert!(server.get("/api/v1/jobs/1/log").text.contains("a line"));
    assert_eq!(
        server.json("/compare?runs=1,2")["rows"][0]["cells"][0]["wall_time_s"],
        8.5,
        "joined by the link"
    );
    assert!(
        server
            .get("/history?project=stencil&loop=stencil.c:40")
            .expect(200)
            .text
            .contains("renamed, größer")
    );
    let runs = items(&server.json("/runs")["items"]).len();
    assert_eq!(
        server.upload("", LOOPS_CSV).expect(201).json()["runs"][0]["id"],
        runs + 1
    );
    server
        .send("POST", "/imports/1/reimport", Value::Null)
        .expect(200);
    assert_eq!(server.json("/runs/1")["labels"]["note"], "edited");
}

#[test]
fn every_released_data_folder_opens_with_everything_in_it() {
    let kept = Vec::from_iter(
        fs::read_dir(repository("tests/fixtures/released"))
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    assert!(!kept.is_empty());
    kept.iter().for_each(|kept| opens_whole(kept));
}
