use crate::support::{
    Finish, LOOPS_CSV, Scratch, looplens,
    server::{ADMIN, Answer, Server, request},
};
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

fn cookie(answer: &Answer) -> String {
    answer
        .header("set-cookie")
        .split(';')
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn reading_needs_a_token_unless_it_is_public() {
    let server = Server::start(&["--demo"]);
    let open = [
        "/",
        "/runs",
        "/runs/1",
        "/compare?runs=1,2",
        "/api/v1/runs",
        "/api/v1/series",
        "/api/v1/compare?runs=1",
    ];
    server.call("", "GET", "/healthz", "").expect(200);
    for path in open {
        server.call("", "GET", path, "").expect(401);
        server.call("wrong", "GET", path, "").expect(401);
    }
    let server = server.crash_and_restart(&["--public-read"]);
    for path in open {
        server.call("", "GET", path, "").expect(200);
    }
    for (method, path) in [
        ("GET", "/api/v1/imports/1/files/0"),
        ("GET", "/tokens"),
        ("POST", "/api/v1/imports"),
        ("DELETE", "/api/v1/runs/1"),
    ] {
        server.call("", method, path, "").expect(401);
    }
}

#[test]
fn a_token_does_what_its_scope_allows_until_it_is_revoked() {
    let server = Server::start(&[]);
    let reader = server.token("r", "read");
    let uploader = server.token("u", "upload");
    server
        .call(&reader, "POST", "/api/v1/imports", LOOPS_CSV)
        .expect(403);
    server
        .call(&uploader, "POST", "/api/v1/imports", LOOPS_CSV)
        .expect(201);
    server
        .call(&uploader, "GET", "/api/v1/runs", "")
        .expect(403);
    server
        .call(&uploader, "DELETE", "/api/v1/runs/1", "")
        .expect(403);
    server
        .call(&reader, "GET", "/api/v1/tokens", "")
        .expect(403);

    let session = cookie(
        &request(
            "POST",
            &format!("{}/signin", server.url),
            &[FORM],
            format!("token={reader}"),
        )
        .expect(303),
    );
    let browse = || {
        request(
            "GET",
            &format!("{}/runs", server.url),
            &[("cookie", &session)],
            "",
        )
        .status
    };
    assert_eq!(browse(), 200);
    server.send("DELETE", "/tokens/1", Value::Null).expect(204);
    assert_eq!(
        (
            browse(),
            server.call(&reader, "GET", "/api/v1/runs", "").status
        ),
        (401, 401)
    );

    for file in std::fs::read_dir(server.folder.path("data")).unwrap() {
        let content =
            String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(
            [&uploader, ADMIN, session.split('=').nth(1).unwrap()]
                .iter()
                .all(|secret| !content.contains(secret))
        );
    }
}

#[test]
fn a_sign_in_link_works_once_and_its_cookie_outlives_a_restart() {
    let server = Server::start(&["--demo"]);
    let first_link = server.sign_in_link.clone();
    let answer = request("GET", &first_link, &[], "").expect(303);
    assert_eq!(answer.header("location"), "/compare?runs=1,2,3,4,5,6");
    assert!(answer.header("set-cookie").contains("HttpOnly"));
    request("GET", &first_link, &[], "").expect(401);

    let server = server.crash_and_restart(&["--demo"]);
    assert_ne!(server.sign_in_link, first_link);
    assert_eq!(
        request(
            "GET",
            &format!("{}/runs", server.url),
            &[("cookie", &cookie(&answer))],
            ""
        )
        .select("tbody tr")
        .len(),
        6
    );
}

#[test]
fn signing_in_never_leads_to_another_site() {
    let server = Server::start(&[]);
    for (next, landing) in [
        ("/runs", "/runs"),
        ("//example.org", "/"),
        ("/%5Cexample.org", "/"),
        ("https://example.org", "/"),
    ] {
        let answer = request(
            "POST",
            &format!("{}/signin", server.url),
            &[FORM],
            format!("token={ADMIN}&next={next}"),
        );
        assert_eq!(answer.header("location"), landing);
    }
}

#[test]
fn a_cookie_alone_changes_nothing() {
    let server = Server::start(&["--demo"]);
    let session = cookie(&request("GET", &server.sign_in_link, &[], ""));
    let send = |method, path: &str, extra: &[(&str, &str)], body: &str| {
        request(
            method,
            &format!("{}{path}", server.url),
            &[&[("cookie", session.as_str())], extra].concat(),
            body,
        )
    };
    let before = (server.json("/runs"), server.json("/tokens"));
    for path in [
        "/runs/1",
        "/runs/1/delete",
        "/tokens",
        "/upload",
        "/signout",
        "/api/v1/imports",
        "/api/v1/sign-in-links",
    ] {
        send("POST", path, &[FORM], "name=x&scopes=admin&csrf=guess").expect(403);
    }
    send("DELETE", "/api/v1/runs/1", &[], "").expect(403);
    let csrf = send("GET", "/runs/1", &[], "")
        .attribute("[name=csrf]", "value")
        .remove(0);
    let form = format!("name=renamed&labels=memory%3DCXL&csrf={csrf}");
    send(
        "POST",
        "/runs/1",
        &[FORM, ("sec-fetch-site", "same-site")],
        &form,
    )
    .expect(403);
    assert_eq!((server.json("/runs"), server.json("/tokens")), before);

    send("POST", "/runs/1", &[FORM], &form).expect(303);
    assert_eq!(
        server.json("/runs/1")["labels"],
        serde_json::json!({"memory": "CXL"})
    );
    let made = send(
        "POST",
        "/tokens",
        &[FORM],
        &format!("name=ci&scopes=read&scopes=upload&csrf={csrf}"),
    )
    .expect(200);
    let token = made.select("#created code").remove(0);
    server.call(&token, "GET", "/api/v1/runs", "").expect(200);
    send("POST", "/tokens/1/revoke", &[FORM], &format!("csrf={csrf}")).expect(303);
    server.call(&token, "GET", "/api/v1/runs", "").expect(401);
    send("POST", "/signout", &[FORM], &format!("csrf={csrf}")).expect(303);
    send("GET", "/runs", &[], "").expect(401);
}

#[test]
fn the_first_start_makes_a_private_admin_token_that_local_clients_find() {
    let folder = Scratch::new();
    let home = folder.path("home");
    let local = |args: &[&str]| {
        let mut command = looplens();
        command.env("XDG_DATA_HOME", &home).args(args);
        command
    };
    let server = Server::spawn(
        &mut local(&["serve", "--listen", "127.0.0.1:0", "--demo"]),
        folder,
    );
    for (path, mode) in [
        ("looplens", 0o700),
        ("looplens/admin-token", 0o600),
        ("looplens/looplens.db-wal", 0o600),
    ] {
        assert_eq!(
            home.join(path).metadata().unwrap().permissions().mode() & 0o777,
            mode
        );
    }
    assert_eq!(local(&["runs", "list"]).succeeds().lines().count(), 6);
    assert!(
        local(&["serve", "--listen", "127.0.0.1:0"])
            .fails(1)
            .contains("another looplens server")
    );
    drop(server.process);
    assert!(
        local(&["runs", "list"])
            .fails(1)
            .contains("no server is known")
    );
}
