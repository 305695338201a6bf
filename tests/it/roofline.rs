//! Roofs, the kernels under them, and the bandwidth that a profile implies.

use crate::{
    jobs::{ended, start_agent},
    support::{Scratch, browser::Browser, repository, server::Server},
};
use serde_json::{Value, json};

fn sweep(metric: &str, unit: &str, more: Value, values: [(u32, f64); 2]) -> Value {
    let mut labels = json!({"metric": metric, "device": "a cpu", "node": "n1"});
    labels
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    json!({
        "name": metric,
        "unit": unit,
        "labels": labels,
        "points": values.map(|(x, value)| json!({"x": x, "value": value})),
    })
}

/// 40 GB/s and 5 GFLOP/s.
fn kernel(memory: &str, threads: u32, warnings: &[&str]) -> Value {
    let labels = json!({
        "node": "n1",
        "cpu": "a cpu",
        "memory": memory,
        "threads": threads.to_string(),
        "bytes_per_call": "4000000000",
    });
    json!({
        "name": format!("spmv {memory}"),
        "labels": labels,
        "wall_time_s": 0.1,
        "gflops": 5,
        "warnings": warnings,
    })
}

#[test]
fn a_kernel_is_held_against_the_roof_of_its_memory_and_threads() {
    let server = Server::start(&[]);
    let read = |memory, values| {
        sweep(
            "Bandwidth by threads",
            "GB/s",
            json!({"test": "read", "memory": memory}),
            values,
        )
    };
    let peak = sweep(
        "Peak by threads",
        "GFLOP/s",
        json!({"precision": "double"}),
        [(4, 100.0), (8, 200.0)],
    );
    let series = [
        read("DDR", [(4, 1.0), (8, 1.0)]),
        read("DDR", [(4, 50.0), (8, 80.0)]),
        read("HBM", [(4, 100.0), (8, 200.0)]),
        peak,
    ];
    let in_cache = ["The kernel's matrix (1 MiB) fits in the last-level cache (8 MiB)."];
    let runs = [
        kernel("DDR", 4, &[]),
        kernel("DDR", 6, &[]),
        kernel("DDR", 16, &[]),
        kernel("HBM", 4, &[]),
        kernel("HBM", 8, &in_cache),
    ];
    server
        .upload(
            "",
            json!({"format": "looplens/1", "runs": runs, "series": series}).to_string(),
        )
        .expect(201);
    let page = server.get("/roofline").expect(200);
    assert_eq!(
        page.select(".roofline td:last-child"),
        [
            "It reaches 80% of the bandwidth limit (40.0 GB/s of 50.0 GB/s).",
            "It reaches 50% of the bandwidth limit (40.0 GB/s of 80.0 GB/s).",
            "It moves 40.0 GB/s. There is no roof to hold that against.",
            "It reaches 40% of the bandwidth limit (40.0 GB/s of 100 GB/s).",
            "Its matrix fits in the cache, so the memory's bandwidth is not its limit.",
        ]
    );
    assert!(page.select(".roofline")[1].contains("8 threads, the next count that was calibrated"));
    let chart: Value =
        serde_json::from_str(&page.attribute("[data-chart]", "data-chart")[0]).unwrap();
    assert_eq!(
        [
            &chart["data"][0]["x"][1],
            &chart["data"][2]["x"][0],
            &chart["data"][2]["y"][0]
        ],
        [2.0, 0.125, 5.0]
    );

    for fixture in ["stream.txt", "clpeak-1.txt"] {
        server
            .upload(
                "",
                std::fs::read(repository("tests/fixtures/bench").join(fixture)).unwrap(),
            )
            .expect(201);
    }
    let offered = server.get("/roofline").select("option").join(" ");
    assert!(
        ["STREAM", "Global memory bandwidth"]
            .iter()
            .all(|name| offered.contains(name)),
        "{offered}"
    );
    let stream = json!({
        "name": "STREAM",
        "unit": "MB/s",
        "points": [{"x": "Copy", "value": 150_000}, {"x": "Triad", "value": 160_000}],
    });
    let receipt = server
        .upload(
            "",
            json!({"format": "looplens/1", "series": [stream]}).to_string(),
        )
        .json();
    let page = server
        .get(&format!(
            "/roofline?runs=3&roof={}&roof=",
            receipt["series"][0]["id"]
        ))
        .expect(200);
    assert_eq!(
        page.select(".roofline td:last-child"),
        ["It reaches 25% of the bandwidth limit (40.0 GB/s of 160 GB/s)."]
    );
}

#[test]
fn a_profiled_loop_shows_the_bandwidth_that_its_rate_implies() {
    let server = Server::start(&[]);
    server
        .upload(
            "",
            std::fs::read(repository("demo/amg-loops.json")).unwrap(),
        )
        .expect(201);
    let said = server
        .get("/compare/loop?runs=1,2,4&row=ams.c:3672")
        .expect(200)
        .select(".why");
    assert!(
        said[0].contains("Estimate: about 0.37 TB/s")
            && said[2].contains("Estimate: about 0.84 TB/s"),
        "{said:?}"
    );
    assert!(
        !said[1].contains("TB/s"),
        "gcc's fragment of the loop implies nothing: {said:?}"
    );
}

#[test]
fn a_node_is_calibrated_from_its_page() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let _agent = start_agent(
        &server,
        &home,
        &server.token("n1", "node"),
        "[compilers.gcc]\n[blas]\nabsent = \"absent.so\"",
    );
    let refusal = server
        .send(
            "POST",
            "/jobs",
            json!({"node": "n1", "calibrate": ["blas"]}),
        )
        .expect(422);
    assert!(refusal.text.contains("no BLAS library"));
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/nodes", server.url));
    browser.click("button[name=calibrate]");
    assert_eq!(ended(&server, 1)["state"], "done");
    browser.wait_for_address("/charts?series=");
    browser.find(".main-svg");
    browser.open(&format!("{}/roofline?node=n1", server.url));
    browser.find(".roofline .main-svg");
    assert!(
        browser
            .text(".roofline")
            .contains("The double-precision peak is")
    );
    browser.assert_quiet_console();
}
