use crate::support::{
    LOOPS_CSV,
    server::{ADMIN, Server, request},
};
use serde_json::json;

#[test]
fn the_demo_shows_the_gain_and_refuses_the_false_speedup() {
    let page = Server::start(&["--demo"])
        .get("/compare?runs=1,2,3,4,5,6")
        .expect(200);
    assert_eq!(page.select(".groups th"), ["DDR", "HBM"]);
    assert_eq!(
        page.select("tbody.loop:nth-of-type(2) > tr:first-child > *"),
        [
            "ams.c:3672 Open Re-measure",
            "6.52 s",
            "0.03 s ⚠ not comparable",
            "6.46 s = same",
            "2.56 s ▲ 2.5× faster",
            "0.03 s ⚠ not comparable",
            "2.77 s ▲ 2.4× faster"
        ]
    );
    assert!(
        page.select(".why")
            .iter()
            .any(|why| why.contains("282 GFLOP in orig_DDR"))
    );
    assert!(!page.text.contains("217×"));
}

#[test]
fn columns_follow_the_grouping_label() {
    let page = Server::start(&["--demo"])
        .get("/compare?runs=1,2,3,4,5,6&group=compiler&metric=vec_ratio&filter=ams.c:3672");
    assert_eq!(
        page.select(".comparison thead a")[..3],
        ["orig_DDR", "orig_HBM", "gcc_2_DDR"]
    );
    assert_eq!(page.select(".loop td.not_comparable .value"), ["–", "–"]);
}

#[test]
fn names_stay_text_in_pages_and_exports() {
    const MARKUP: &str = "<script>alert(1)</script>\"'><img src=x>";
    let run = |name: &str| {
        json!({
            "name": name,
            "labels": {"<img>": name},
            "warnings": [MARKUP],
            "wall_time_s": name.len(),
            "loops": [
                {
                    "asm_id": MARKUP,
                    "file": name,
                    "line": 1,
                    "function": name,
                    "wall_time_s": 1,
                    "assembly": MARKUP,
                    "suspect": MARKUP,
                },
            ],
        })
    };
    let server = Server::start(&[]);
    let document = json!({"format": "looplens/1", "runs": [run(MARKUP), run("=1+1")]});
    server
        .upload(
            "project=%3Cimg%20src=x%3E&name=%3Cimg%20src=x%3E",
            document.to_string(),
        )
        .expect(201);
    for path in [
        "/",
        "/runs",
        "/runs/1",
        "/imports/1",
        "/compare?runs=1,2",
        "/compare?runs=%3Cimg%20src=x%3E",
    ] {
        let page = server.get(path);
        assert!(page.select("main script, main img").is_empty(), "{path}");
        assert!(page.select("main")[0].contains("<img src=x>"), "{path}");
    }
    let csv = server.get("/api/v1/compare?runs=2,1&format=csv").text;
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(csv.as_bytes());
    let cells: Vec<String> = reader
        .records()
        .flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>())
        .collect();
    assert!(
        cells.contains(&"'=1+1".to_owned()) && cells.iter().all(|cell| !cell.starts_with('=')),
        "{csv}"
    );
    assert!(
        !server
            .get("/api/v1/compare?runs=1,2&format=md")
            .text
            .contains('<')
    );
}

#[test]
fn pasted_text_is_kept_through_a_refusal() {
    let server = Server::start(&[]);
    let paste = |text: &str| {
        let body = format!(
            "--b\r\nContent-Disposition: form-data; name=\"text\"\r\n\r\n{text}\r\n--b--\r\n"
        );
        let headers = [
            ("authorization", &*format!("Bearer {ADMIN}")),
            ("content-type", "multipart/form-data; boundary=b"),
        ];
        request("POST", &format!("{}/upload", server.url), &headers, body)
    };
    let refused = paste(&LOOPS_CSV.replace("6.00", "-6.00")).expect(422);
    assert!(refused.select("[role=alert]")[0].contains("pasted text, line 2"));
    assert!(refused.select("[name=text]")[0].contains("-6.00"));
    assert_eq!(
        paste(LOOPS_CSV).expect(303).header("location"),
        "/imports/1"
    );
}

#[test]
fn every_link_carries_the_base_path_and_leads_somewhere() {
    let server = Server::start(&["--demo", "--base-path", "/node/n1/"]);
    let root = server.url.strip_suffix("/node/n1").unwrap();
    let get = |url: String| {
        request(
            "GET",
            &url,
            &[("authorization", &format!("Bearer {ADMIN}"))],
            "",
        )
        .expect(200)
    };
    for path in [
        "",
        "/runs",
        "/runs/1",
        "/upload",
        "/imports/1",
        "/tokens",
        "/compare?runs=1,2",
    ] {
        get(format!("{root}{path}"));
        let page = server.get(path).expect(200);
        for link in [
            page.attribute("[href^='/']", "href"),
            page.attribute("[src]", "src"),
        ]
        .concat()
        {
            assert!(link.starts_with("/node/n1/"), "{path} links to {link}");
            get(format!("{root}{link}"));
        }
    }
}
