//! Requests that would cost the square of their size. `cargo bench --bench scale` has their times.

use crate::support::{
    runs::upload,
    server::{ADMIN, Server},
};
use serde_json::json;
use std::{io::Write, net::TcpStream};

fn peak_mb(server: &Server) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<u64>()
        .unwrap()
        / 1024
}

fn upload_unrelated_runs(server: &Server, runs: usize, loops: u32) -> String {
    upload(
        server,
        (0..runs).map(|run| {
            let loops = (1..=loops)
                .map(|at| json!({"file": format!("f{run}.c"), "line": at * 10, "wall_time_s": 1}));
            json!({"name": format!("r{run}"), "loops": Vec::from_iter(loops)})
        }),
    );
    Vec::from_iter((1..=runs).map(|id| id.to_string())).join(",")
}

#[test]
fn runs_that_share_no_loop_get_a_page_and_a_refusal_of_the_empty_table() {
    let server = Server::start(&[]);
    let ids = upload_unrelated_runs(&server, 100, 300);
    server.get(&format!("/compare?runs={ids}")).expect(200);
    let refusal = server
        .get(&format!("/api/v1/compare?runs={ids}"))
        .expect(422)
        .json();
    assert!(
        refusal["detail"]
            .as_str()
            .unwrap()
            .contains("2970000 empty cells"),
        "{refusal}"
    );
    server
        .get(&format!("/api/v1/compare?runs={ids}&filter=f7.c"))
        .expect(200);
    // A cell for each row and run would take 700 MB.
    assert!(peak_mb(&server) < 350, "{} MB", peak_mb(&server));
}

#[test]
fn large_comparisons_leave_the_slots_of_small_pages_free() {
    let server = Server::start(&[]);
    let ids = upload_unrelated_runs(&server, 60, 1000);
    let request = format!(
        "GET /compare?runs={ids} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN}\r\n\r\n"
    );
    let waiting = [(); 8].map(|()| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    });
    server.get("/compare?runs=1&limit=1").expect(200);
    // Had the page waited for a slot, the first five of the large ones would be done by now.
    let is_answered = |stream: &&TcpStream| {
        stream.set_nonblocking(true).unwrap();
        stream.peek(&mut [0]).is_ok()
    };
    assert!(waiting.iter().filter(is_answered).count() < 4);
}
