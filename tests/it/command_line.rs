use crate::support::{Finish, LOOPS_CSV, Scratch, each, looplens, repository, server::Server};
use serde_json::json;

#[test]
fn files_and_the_server_give_the_same_comparison() {
    let server = Server::start(&[]);
    let file = repository("tests/fixtures/loops.csv");
    let uploaded = server
        .cli(&["upload", "--project", "heat", "--label", "cpu=a b&c"])
        .arg(&file)
        .succeeds();
    assert_eq!(uploaded, "run\t1\tgcc_O3_DDR\nrun\t2\tgcc_O3_HBM\n");
    assert_eq!(server.json("/runs/1")["labels"]["cpu"], "a b&c");

    let local = looplens()
        .args(["compare", "--format", "json", "--baseline", "gcc_O3_HBM"])
        .arg(&file)
        .json();
    let remote = server
        .cli(&[
            "compare",
            "--format",
            "json",
            "--runs",
            "1,2",
            "--baseline",
            "2",
        ])
        .json();
    assert_eq!(remote, server.json("/compare?runs=1,2&baseline=2"));
    assert_eq!(local["rows"], remote["rows"]);
    assert!(
        looplens()
            .arg("compare")
            .arg(&file)
            .succeeds()
            .contains("2.60 s, 2.5× faster")
    );
}

#[test]
fn what_inspect_prints_reads_back_unchanged() {
    let first = looplens()
        .arg("inspect")
        .arg(repository("tests/fixtures/loops.csv"))
        .succeeds();
    let scratch = Scratch::new();
    assert_eq!(
        looplens()
            .arg("inspect")
            .arg(scratch.write("again.txt", &first))
            .succeeds(),
        first
    );
}

#[test]
fn failure_and_wrong_usage_have_their_own_status() {
    let file = repository("tests/fixtures/loops.csv");
    assert!(
        looplens()
            .args(["inspect", "missing.csv"])
            .fails(1)
            .contains("missing.csv")
    );
    assert!(
        looplens()
            .args(["compare", "--baseline", "gcc_O3_DDR"])
            .args([&file, &file])
            .fails(1)
            .contains("fits runs 1 and 3")
    );
    assert!(
        looplens()
            .args(["compare", "--baseline", "icx"])
            .arg(&file)
            .fails(1)
            .contains("no run is named")
    );
    looplens().arg("compare").fails(2);
    looplens()
        .args(["upload", "--label", "novalue"])
        .arg(&file)
        .fails(2);
}

#[test]
fn one_bad_file_among_several_uploads_none() {
    let server = Server::start(&[]);
    let scratch = Scratch::new();
    let files = [
        scratch.write("good.csv", LOOPS_CSV),
        scratch.write("empty.csv", ""),
    ];
    assert!(
        server
            .cli(&["upload"])
            .args(files)
            .fails(1)
            .contains("empty.csv: the file is empty")
    );
    assert_eq!(server.json("/runs")["items"], json!([]));
}

#[test]
fn runs_and_tokens_are_managed_from_the_command_line() {
    let server = Server::start(&[]);
    server.upload("", LOOPS_CSV).expect(201);
    server.cli(&["runs", "rename", "1", "before"]).succeeds();
    server
        .cli(&["runs", "label", "1", "variant=", "compiler=clang"])
        .succeeds();
    server.cli(&["runs", "delete", "2"]).succeeds();
    assert_eq!(
        server.cli(&["runs", "list"]).succeeds(),
        "1\tdefault\tbefore\tcompiler=clang memory=DDR\n"
    );

    let token = server
        .cli(&["token", "create", "ci", "--scope", "read"])
        .succeeds();
    assert_eq!(
        each(&server.json("/tokens")["items"], "scopes"),
        json!([["read"]])
    );
    assert!(
        server
            .cli(&["runs", "delete", "1"])
            .env("LOOPLENS_TOKEN", &token)
            .fails(1)
            .contains("scope admin")
    );
    server.cli(&["token", "revoke", "1"]).succeeds();
    assert!(
        server
            .cli(&["runs", "list"])
            .env("LOOPLENS_TOKEN", &token)
            .fails(1)
            .contains("revoked")
    );
    assert!(
        server
            .cli(&["token", "link"])
            .succeeds()
            .starts_with(&format!("{}/signin?code=", server.url))
    );
}
