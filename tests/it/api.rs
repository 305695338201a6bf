use crate::support::{
    LOOPS_CSV, as_known, cells, each, items,
    server::{ADMIN, Server, request},
};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};

#[test]
fn an_upload_is_stored_once_and_survives_kill_9() {
    let server = Server::start(&[]);
    let first = server
        .upload("project=heat&name=loops.csv&label=cpu=Max", LOOPS_CSV)
        .expect(201)
        .json();
    assert_eq!(
        each(&first["runs"], "name"),
        json!(["gcc_O3_DDR", "gcc_O3_HBM"])
    );

    let server = server.crash_and_restart(&[]);
    assert_eq!(
        server
            .upload("project=heat&name=again.csv&label=cpu=Max", LOOPS_CSV)
            .expect(200)
            .json(),
        as_known(&first)
    );
    let run = server.json("/runs/1");
    assert_eq!(
        run["labels"],
        json!({"compiler": "gcc", "memory": "DDR", "variant": "O3", "cpu": "Max"})
    );
    assert_eq!(
        (&run["id"], &run["project"], &run["wall_time_s"]),
        (&json!(1), &json!("heat"), &Value::Null)
    );
    assert_eq!(server.get("/api/v1/imports/1/files/0").text, LOOPS_CSV);
    server.upload("project=other", LOOPS_CSV).expect(201);
}

#[test]
fn simultaneous_uploads_of_one_file_make_one_import() {
    let server = Server::start(&[]);
    let mut statuses: Vec<u16> = std::thread::scope(|scope| {
        let uploads: Vec<_> = (0..6)
            .map(|_| scope.spawn(|| server.upload("", LOOPS_CSV).status))
            .collect();
        uploads
            .into_iter()
            .map(|upload| upload.join().unwrap())
            .collect()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 201]);
}

#[test]
fn multipart_and_a_plain_body_are_the_same_upload() {
    let server = Server::start(&[]);
    let body = format!(
        "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\n\
         {LOOPS_CSV}\r\n--b--\r\n"
    );
    let headers = [
        ("authorization", &*format!("Bearer {ADMIN}")),
        ("content-type", "multipart/form-data; boundary=b"),
    ];
    request(
        "POST",
        &format!("{}/api/v1/imports", server.url),
        &headers,
        body,
    )
    .expect(201);
    server.upload("project=default", LOOPS_CSV).expect(200);
}

#[test]
fn every_optional_field_comes_back_as_it_was_sent() {
    let run = json!({
        "name": "r",
        "labels": {"k": "v"},
        "wall_time_s": 2.5,
        "profiled_time_s": 2.25,
        "time_resolution_s": 0.01,
        "samples_s": [2.4, 2.5, 2.6],
        "gflops": 1.5,
        "project": "p",
        "job": 7,
        "measured_at": "2026-01-02T03:04:05Z",
        "warnings": ["w"],
        "functions": [
            {
                "name": "f",
                "module": "m",
                "wall_time_s": 1.5,
                "max_time_s": null,
                "coverage_pct": 66.5,
            },
        ],
        "loops": [
            {
                "asm_id": "1",
                "file": "a.c",
                "line": 3,
                "function": "f",
                "max_time_s": 1.5,
                "wall_time_s": 1.25,
                "coverage_pct": 55.5,
                "vec_ratio_pct": null,
                "vec_len_use_pct": 12.5,
                "gflops": null,
                "module": "m",
                "level": "in_between",
                "mean_time_s": 1.125,
                "regions": [{"file": "a.c", "first": 3, "last": 9}],
                "threads": 4,
                "samples_s": [1.0, 1.25, 1.5],
                "assembly": "nop",
            },
        ],
    });
    let series = json!({
        "name": "s",
        "labels": {},
        "unit": "GB/s",
        "x_name": "size",
        "better": "higher",
        "points": [
            {"x": 192, "value": 8.76417},
            {"x": "float4", "value": -1.5, "suspect": "negative"},
        ],
    });
    let server = Server::start(&[]);
    server
        .upload(
            "",
            json!({"format": "looplens/1", "runs": [run], "series": [series]}).to_string(),
        )
        .expect(201);
    for (path, mut sent) in [("/runs/1", run), ("/series/1", series)] {
        sent["id"] = json!(1);
        assert_eq!(server.json(path), sent);
    }
}

#[test]
fn a_bad_upload_names_its_fault_and_stores_nothing() {
    let server = Server::start(&[]);
    let answer = server
        .upload("name=bad.csv", LOOPS_CSV.replace("33.87", "300"))
        .expect(422);
    assert_eq!(answer.header("content-type"), "application/problem+json");
    let problem = answer.json();
    assert_eq!(
        (&problem["file"], &problem["line"]),
        (&json!("bad.csv"), &json!(7))
    );
    assert!(problem["detail"].as_str().unwrap().contains("coverage"));
    server.upload("label=nokey", LOOPS_CSV).expect(400);
    server.upload("project=a%00b", LOOPS_CSV).expect(422);
    assert_eq!(server.json("/runs"), json!({"items": [], "next": null}));
}

#[test]
fn an_oversized_upload_is_refused_before_its_body_is_sent() {
    let server = Server::start(&[]);
    let mut stream =
        std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(
        stream,
        "POST /api/v1/imports HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN}\r\n\
        Content-Length: 9000000000\r\n\r\n"
    )
    .unwrap();
    assert!(
        BufReader::new(stream)
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .contains("413")
    );
}

#[test]
fn runs_are_renamed_relabelled_and_deleted_and_ids_are_not_reused() {
    let server = Server::start(&[]);
    server.upload("", LOOPS_CSV).expect(201);
    server
        .send(
            "PATCH",
            "/runs/2",
            json!({"name": "fast", "labels": {"variant": null, "node": "n1"}}),
        )
        .expect(204);
    server
        .send("PATCH", "/runs/2", json!({"name": " "}))
        .expect(422);
    let run = server.json("/runs/2");
    assert_eq!(
        (&run["name"], &run["labels"]),
        (
            &json!("fast"),
            &json!({"compiler": "gcc", "memory": "HBM", "node": "n1"})
        )
    );

    server.send("DELETE", "/runs/2", Value::Null).expect(204);
    server.get("/api/v1/runs/2").expect(404);
    assert_eq!(
        each(
            &server.upload("", LOOPS_CSV).expect(201).json()["runs"],
            "id"
        ),
        json!([1, 3])
    );
    for id in [1, 3] {
        server
            .send("DELETE", &format!("/runs/{id}"), Value::Null)
            .expect(204);
    }
    server.get("/api/v1/imports/1/files/0").expect(404);
}

#[test]
fn lists_are_filtered_and_paged() {
    let server = Server::start(&["--demo"]);
    let ids = |query: &str| each(&server.json(&format!("/runs?{query}"))["items"], "id");
    assert_eq!(ids("label=memory=HBM&label=compiler=gcc"), json!([5]));
    assert_eq!(ids("q=ICX+ddr"), json!([3]));
    assert_eq!(ids("q=%25"), json!([]));
    assert_eq!(ids("project=none"), json!([]));
    assert_eq!(server.json("/runs?limit=4")["next"], "3");
    assert_eq!(ids("limit=4&cursor=3"), json!([2, 1]));
}

#[test]
fn a_comparison_has_a_cell_for_each_run_in_the_order_asked() {
    let server = Server::start(&[]);
    server.upload("", LOOPS_CSV).expect(201);
    let comparison = server.json("/compare?runs=2,1&baseline=1");
    let row = cells(&comparison, "stencil.c", 40);
    assert_eq!(each(row, "run"), json!([2, 1]));
    assert_eq!(each(row, "wall_time_s"), json!([2.6, 6.5]));
    assert_eq!(each(row, "speedup"), json!([2.5, 1.0]));
    assert_eq!(each(row, "verdict"), json!(["faster", "baseline"]));
    for (query, status) in [
        ("", 400),
        ("runs=1,x", 400),
        ("runs=1&baseline=2", 400),
        ("runs=1,9", 404),
        ("runs=1&metric=x", 400),
    ] {
        let answer = server
            .get(&format!("/api/v1/compare?{query}"))
            .expect(status);
        assert_eq!(answer.json()["status"], status);
    }
}

#[test]
fn exports_show_the_same_view() {
    let server = Server::start(&[]);
    server.upload("", LOOPS_CSV).expect(201);
    let export = |format: &str| {
        server
            .get(&format!(
                "/api/v1/compare?runs=1,2&metric=coverage&filter=SWEEP&format={format}"
            ))
            .expect(200)
    };
    assert!(export("csv").text.lines().nth(1).unwrap().starts_with(
        "stencil.c,40,sweep,65,1,baseline,,41.94,2.5,faster,,\"gcc_O3_HBM is 1.6× faster"
    ));
    assert!(
        export("md")
            .text
            .contains("| stencil.c:40 | 65.00% | 41.94%, time 2.5× faster |")
    );
    assert_eq!(items(&export("json").json()["rows"]).len(), 1);
    assert_eq!(
        server.json("/compare?runs=1,2&sort=name")["rows"][0]["file"],
        "dot.c"
    );
}

#[test]
fn the_openapi_document_refers_only_to_schemas_that_it_defines() {
    let answer = Server::start(&[]).get("/api/v1/openapi.json").expect(200);
    let document = answer.json();
    assert!(document["paths"]["/api/v1/imports"]["post"].is_object());
    for reference in answer.text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(
            document["components"]["schemas"][name].is_object(),
            "{name} is not defined"
        );
    }
}
