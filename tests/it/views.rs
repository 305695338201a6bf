//! The waterfall, the grid, a loop's page, scaling, history and the files to share.

use crate::support::{
    Finish, Scratch, browser::Browser, looplens, repository, runs::upload, server::Server, shared,
    skip,
};
use polars::prelude::{ParquetReader, SerReader};
use serde_json::json;

const DEMO: &str = "runs=1,2,3,4,5,6";

#[test]
fn the_waterfall_adds_up_and_credits_no_fragment() {
    let server = Server::start(&["--demo"]);
    let steps = |query: &str| {
        server
            .get(&format!("/compare?{DEMO}&{query}"))
            .select(".waterfall tr")
    };
    let to_hbm = [
        "orig_DDR 19.9 s",
        "ams.c:3672 −3.96 s",
        "csr_matvec.c:310 −0.94 s",
        "other listed loops −0.22 s",
        "in no listed loop −2.25 s",
        "orig_HBM 12.5 s",
    ];
    assert_eq!(steps("filter=par_"), to_hbm);
    assert!(
        steps("explain=5")
            .iter()
            .all(|step| !step.contains("ams.c"))
    );
}

#[test]
fn the_grid_gives_effects_and_finds_an_interaction() {
    let server = Server::start(&[]);
    let times = [
        ("gcc", "DDR", 40.0, 10.0),
        ("gcc", "HBM", 20.0, 10.0),
        ("icx", "DDR", 40.0, 5.0),
        ("icx", "HBM", 10.0, 20.0),
    ];
    upload(
        &server,
        times
            .into_iter()
            .map(|(compiler, memory, first, second): (_, _, f64, f64)| {
                let loops = [(1, first), (50, second)].map(|(line, time)| {
                    json!({"file": "a.c",
            "line": line, "wall_time_s": time})
                });
                json!({"name": format!("{compiler}_{memory}"), "wall_time_s": first + second,
            "profiled_time_s": first + second, "loops": loops})
            }),
    );
    let page = server
        .get("/compare/grid?runs=1,2,3,4&row=a.c:1")
        .expect(200);
    assert_eq!(
        page.select(".grid .value"),
        ["40.0 s", "20.0 s", "40.0 s", "10.0 s"]
    );
    assert_eq!(page.select(".effects td.number"), ["1.41×", "2.8×"]);
    assert_eq!(
        page.select(".effects td:last-child")[1],
        "It depends on the compiler: from 2.0× with gcc to 4.0× with icx."
    );
    assert_eq!(page.select("#best strong"), ["15.0 s"]);
}

#[test]
fn a_loops_page_sets_two_builds_assembly_side_by_side() {
    let server = Server::start(&[]);
    upload(
        &server,
        ["vfmadd", "mulsd"].into_iter().map(|code| {
            json!({"name": code, "loops": [{"file": "a.c", "line": 1, "wall_time_s": 1,
                "assembly": code}]})
        }),
    );
    assert_eq!(
        server
            .get("/compare/loop?runs=1,2&row=a.c:1")
            .select(".listing pre"),
        ["vfmadd", "mulsd"]
    );
    server.get("/compare/loop?runs=1,2&row=a.c:9").expect(404);
}

#[test]
fn scaling_goes_by_the_ranks_that_were_asked_for() {
    let Some(folder) = shared("corpus/maqao/scalability-2.15-bt-mz-mpi") else {
        return;
    };
    let server = Server::start(&[]);
    server.cli(&["upload"]).arg(folder).succeeds();
    let page = server.get("/compare/scaling?runs=3,1,2").expect(200);
    assert_eq!(
        page.select(".comparison tbody tr:first-child td"),
        [
            "45.0 s 1.00× · 100%",
            "22.2 s 2.0× · 101%",
            "12.1 s 3.7× · 93%"
        ]
    );
}

#[test]
fn a_history_marks_changes_within_each_configuration() {
    let server = Server::start(&[]);
    let runs = (0..12u32).map(|index| {
        let commit = index / 2;
        let is_hbm = index % 2 == 1;
        let time = if commit >= 4 { 12.0 } else { 8.0 } / if is_hbm { 2.0 } else { 1.0 };
        let labels = json!({"commit": format!("{:x}", 0xf00 - commit),
            "memory": if is_hbm { "HBM" } else { "DDR" }});
        let loops = json!([{"file": "a.c", "line": 10 + commit % 2,
            "wall_time_s": time}, {"file": "b.c", "line": 10, "wall_time_s": 30 - index}]);
        json!({"name": format!("r{index}"), "labels": labels,
            "profiled_time_s": time + 31.0 - f64::from(index), "loops": loops})
    });
    upload(&server, runs);
    let page = server
        .get("/history?project=p&loop=a.c:10&by=commit")
        .expect(200);
    assert_eq!(
        page.select("#changes tbody tr"),
        [
            "efc r9 HBM 6.00 s ▼ 1.5× slower Compare",
            "efc r8 DDR 12.0 s ▼ 1.5× slower Compare"
        ]
    );
}

#[test]
fn the_shared_file_stands_alone_and_parquet_holds_every_loop() {
    let export = |format: &str| {
        looplens()
            .args(["compare", "--format", format])
            .arg(repository("demo/amg-loops.json"))
            .output()
            .unwrap()
            .stdout
    };
    let html = String::from_utf8(export("html")).unwrap();
    assert!(
        html.contains("2.5× faster")
            && html.contains("282 GFLOP")
            && html.contains("is serial or badly balanced")
    );
    assert!(
        [" href=", " src=", "<script", "url("]
            .iter()
            .all(|outside| !html.contains(outside))
    );
    let frame = ParquetReader::new(std::io::Cursor::new(export("parquet")))
        .finish()
        .unwrap();
    assert_eq!(frame.height(), 802);
    assert_eq!(
        frame.column("wall_time_s").unwrap().f64().unwrap().get(0),
        Some(5.92)
    );
    assert_eq!(
        frame.column("label_memory").unwrap().str().unwrap().get(0),
        Some("DDR")
    );
}

/// By axe-core, on the page that is open.
pub fn assert_accessible(browser: &Browser) {
    let Some(axe) = std::env::var_os("LOOPLENS_AXE") else {
        return skip("axe-core's axe.min.js, named by LOOPLENS_AXE");
    };
    let axe = std::fs::read_to_string(axe).unwrap();
    let faults = browser.run(&format!(
        "{axe}; return axe.run({{resultTypes: ['violations'], preload: false}}).then((found) \
         => found.violations
            .filter((fault) => ['serious', 'critical'].includes(fault.impact))
            .map((fault) => location.href + ' ' + fault.id + ': ' + fault.nodes[0].html))"
    ));
    assert_eq!(faults, json!([]));
}

#[test]
fn every_page_draws_and_has_no_serious_accessibility_fault() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&["--demo"]);
    let scratch = Scratch::new();
    upload(
        &server,
        [1, 2].into_iter().map(|threads| {
            json!({"name": "s", "labels": {"threads": threads.to_string()},
                "wall_time_s": 8 / threads})
        }),
    );
    browser.open(&server.sign_in_link);
    let of_demo = ["?open=ams.c:3672&", "/grid?", "/loop?row=ams.c:3672&"]
        .map(|view| format!("/compare{view}{DEMO}"));
    let others = [
        "/",
        "/runs",
        "/runs/1",
        "/series",
        "/charts?import=4",
        "/compare/scaling?runs=7,8",
        "/history?project=amg",
        "/jobs",
        "/roofline",
        "/nodes",
        "/remeasure",
        "/upload",
        "/tokens",
    ];
    let shared_file = scratch.write(
        "shared.html",
        server
            .get(&format!("/api/v1/compare?{DEMO}&format=html"))
            .text,
    );
    let addresses = of_demo
        .iter()
        .map(String::as_str)
        .chain(others)
        .map(|path| format!("{}{path}", server.url));
    for address in addresses.chain([format!("file://{}", shared_file.display())]) {
        browser.open(&address);
        assert_accessible(&browser);
        assert_eq!(
            browser.run(
                "return [...document.querySelectorAll('.chart')].every((chart) => \
                 chart.querySelector('.main-svg'))"
            ),
            true
        );
    }
    browser.assert_quiet_console();
}
