//! What a site's operators rely on: storage, backups, logs, metrics and a clean stop.

use crate::{
    queue::{FakeNode, done, launch},
    support::{
        Finish, LOOPS_CSV, Scratch, each, eventually, items, looplens,
        server::{ADMIN, Server, request},
    },
};
use serde_json::{Value, json};
use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::{Duration, SystemTime},
};

const NETWORK: [&str; 2] = ["--storage", "network"];
const ELSEWHERE: &str = r#"{"host": "another-login-node", "pid": 4242, "on_own_disk": false}"#;

fn serve_again(folder: &Scratch) -> std::process::Command {
    let mut command = looplens();
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--data"])
        .arg(folder.path("data"))
        .args(NETWORK);
    command
}

#[test]
fn on_a_network_file_system_there_is_no_shared_memory_and_a_crash_loses_nothing() {
    let server = Server::start(&NETWORK);
    let runs = server.upload("", LOOPS_CSV).expect(201).json()["runs"].take();
    let node = FakeNode::register(&server, "n1");
    let _ = launch(&server, "n1");
    assert_eq!(node.report(&node.claim("a").unwrap(), done(1.0)), 204);
    server.get("/compare?runs=1,2").expect(200);
    server
        .cli(&["backup"])
        .arg(server.folder.path("copy"))
        .succeeds();
    assert!(!server.folder.path("data/looplens.db-shm").exists());
    assert!(
        serve_again(&server.folder)
            .fails(1)
            .contains("another looplens server")
    );
    let server = server.crash_and_restart(&NETWORK).crash_and_restart(&[]);
    assert_eq!(
        items(&server.json("/runs")["items"]).len(),
        items(&runs).len() + 1
    );
}

#[test]
fn a_server_on_another_machine_keeps_the_folder_until_it_falls_silent() {
    let folder = Scratch::new();
    let lock = folder.write("data/lock", ELSEWHERE);
    assert!(
        serve_again(&folder)
            .fails(1)
            .contains("another looplens server")
    );
    let mut on_the_file_server = looplens();
    on_the_file_server
        .args([
            "serve",
            "--storage",
            "local",
            "--listen",
            "127.0.0.1:0",
            "--data",
        ])
        .arg(folder.path("data"));
    assert!(
        on_the_file_server
            .fails(1)
            .contains("another looplens server")
    );
    fs::File::open(&lock)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(600))
        .unwrap();
    let mut server = Server::start_in(folder, "127.0.0.1:0", &NETWORK);
    assert!(server.process.terminate().success());
    assert_eq!(fs::read_to_string(lock).unwrap(), "");
}

#[test]
fn a_server_that_was_taken_for_dead_stops_and_a_new_container_need_not_wait() {
    let folder = Scratch::new();
    let lock = folder.write("data/lock", ELSEWHERE.replace("false", "true"));
    let mut server = Server::start_in(folder, "127.0.0.1:0", &["--storage", "local"]);
    fs::write(&lock, ELSEWHERE).unwrap();
    assert_eq!(
        eventually("its end", || server.process.0.try_wait().unwrap()).code(),
        Some(1)
    );
    assert_eq!(fs::read_to_string(lock).unwrap(), ELSEWHERE);
}

#[test]
fn a_backup_taken_during_uploads_restores_whole() {
    let server = Server::start(&[]);
    let restored = Scratch::new();
    let is_done = AtomicBool::new(false);
    let each_upload = items(&server.upload("", LOOPS_CSV).json()["runs"]).len();
    let reader = server.token("r", "read");
    let before = server.json("/compare?runs=1,2");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..2000)
                .take_while(|_| !is_done.load(SeqCst))
                .for_each(|n| {
                    drop(
                        server
                            .upload(&format!("label=n={n}"), LOOPS_CSV)
                            .expect(201),
                    )
                })
        });
        server
            .cli(&["backup"])
            .arg(restored.path("data"))
            .succeeds();
        is_done.store(true, SeqCst);
    });
    assert!(
        server
            .cli(&["backup"])
            .arg(restored.path("data"))
            .fails(1)
            .contains("already holds")
    );
    let restored = Server::start_in(restored, "127.0.0.1:0", &[]);
    assert_eq!(restored.json("/compare?runs=1,2"), before);
    assert!(
        items(&restored.json("/imports?limit=1000")["items"])
            .iter()
            .all(|import| items(&import["runs"]).len() == each_upload)
    );
    assert_eq!(
        restored
            .call(&reader, "GET", "/api/v1/imports/1/files/0", "")
            .text,
        LOOPS_CSV
    );
    assert!(!items(&restored.json("/runs?q=default")["items"]).is_empty());
    let instance = |server: &Server| {
        server
            .send(
                "POST",
                "/nodes",
                json!({"host": "h", "version": "0", "inventory": {}}),
            )
            .json()["server"]
            .take()
    };
    assert_ne!(instance(&server), instance(&restored));
}

#[test]
fn the_log_is_json_without_secrets_and_sigterm_ends_it_cleanly() {
    let mut server = Server::start(&["--log-format", "json", "--local-node"]);
    let token = server.token("uploader", "upload");
    server
        .call(&token, "POST", "/api/v1/imports", LOOPS_CSV)
        .expect(201);
    server
        .call("a-wrong-token", "GET", "/api/v1/runs", "")
        .expect(401);
    let cookie = request("GET", &server.sign_in_link, &[], "")
        .header("set-cookie")
        .split([';', '='])
        .nth(1)
        .unwrap()
        .to_owned();
    assert!(server.process.terminate().success());
    assert!(!server.folder.path("data/looplens.db-wal").exists());
    let log = fs::read_to_string(server.folder.path("log")).unwrap();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(lines.iter().any(|line| line["path"] == "/api/v1/imports"
        && line["status"] == 201
        && line["token_name"] == "uploader"));
    let code = server.sign_in_link.split_once("code=").unwrap().1;
    assert!(
        [&token, ADMIN, "a-wrong-token", &cookie, code]
            .iter()
            .all(|secret| !log.contains(secret))
    );
}

#[test]
fn metrics_count_requests_by_route_and_jobs_by_state() {
    let server = Server::start(&[]);
    FakeNode::register(&server, "n1");
    launch(&server, "n1");
    ["/api/v1/runs/7", "/api/v1/runs/8"]
        .iter()
        .for_each(|path| drop(server.get(path).expect(404)));
    let metrics = server.get("/metrics").expect(200).text;
    for line in [
        r#"looplens_http_requests_total{route="/api/v1/runs/{id}",status="404"} 2"#,
        r#"looplens_jobs{state="queued"} 1"#,
        r#"looplens_jobs{state="failed"} 0"#,
        r#"looplens_node_online{node="n1"} 1"#,
        "looplens_runs 0",
    ] {
        assert!(
            metrics.lines().any(|found| found == line),
            "no {line} in {metrics}"
        );
    }
}

#[test]
fn the_search_and_the_filters_follow_edits_and_deletions() {
    let server = Server::start(&[]);
    let run = |name: &str, memory: &str| {
        json!({
            "name": name,
            "labels": {"memory": memory},
            "wall_time_s": 1,
        })
    };
    let runs = [
        run("Alpha \"x\" OR", "DDR"),
        run("beta-2", "HBM"),
        run("gamma", "CXL"),
    ];
    server
        .upload(
            "project=p",
            json!({"format": "looplens/1", "runs": runs}).to_string(),
        )
        .expect(201);
    let found = |query: &str| each(&server.json(&format!("/runs?{query}"))["items"], "id");
    let filters = || {
        server
            .get("/runs")
            .attribute("select[name=label] option", "value")
            .concat()
    };
    assert_eq!(
        [
            found("q=ALP+%22x%22+OR"),
            found("q=a-2"),
            found("q=mm"),
            found("q=a%00b")
        ],
        [json!([1]), json!([2]), json!([3]), json!([])]
    );
    assert_eq!(found("q=memory&cursor=3&limit=1"), json!([2]));
    assert_eq!(filters(), "memory=CXLmemory=DDRmemory=HBM");
    server.send(
        "PATCH",
        "/runs/2",
        json!({"name": "delta", "labels": {"memory": "PMEM"}}),
    );
    server.send("DELETE", "/runs/3", Value::Null).expect(204);
    server
        .send("POST", "/imports/1/reimport", Value::Null)
        .expect(200);
    assert_eq!(
        [
            found("q=beta"),
            found("q=delta&label=memory=PMEM"),
            found("q=gamma")
        ],
        [json!([]), json!([2]), json!([])]
    );
    assert_eq!(filters(), "memory=DDRmemory=PMEM");
}

#[test]
fn bash_completes_a_subcommand() {
    let script = looplens().args(["completions", "bash"]).succeeds()
        + "\nCOMP_WORDS=(looplens prof); COMP_CWORD=1; _looplens looplens prof looplens; \
            echo $COMPREPLY";
    let scratch = Scratch::new();
    assert_eq!(
        std::process::Command::new("bash")
            .arg(scratch.write("script", script))
            .succeeds(),
        "profile\n"
    );
}
