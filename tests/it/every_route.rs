//! Every route of the API and every page, with no token and with each scope.

use crate::support::{
    LOOPS_CSV, repository,
    server::{Server, request},
};
use regex::Regex;

const SCOPES: [&str; 4] = ["read", "upload", "launch", "node"];
/// The first pattern that fits says who may, besides the admin.
/// Whatever fits none is the admin's alone.
const ALLOWED: [(&str, &str); 12] = [
    (
        "^GET /healthz$|^(GET|POST) /signin$|^POST /signout$",
        "anyone",
    ),
    (r"^GET (/api/v1)?/(jobs|nodes)", "read launch"),
    (r"^GET /api/v1/imports/\{id\}/files|^GET /metrics$", "read"),
    (
        "^GET (/api/v1)?/(runs|series|compare|loops|imports|links)\
         |^GET /(history|charts|roofline)?$",
        "read public",
    ),
    (
        r"^POST /api/v1/(imports|links)$|^(GET|POST) /upload$",
        "upload",
    ),
    (r"^(PATCH /api/v1|POST )/(runs|series)/\{id\}$", "upload"),
    (
        r"^PATCH /api/v1/(runs|series|imports)|^POST /organise$",
        "upload",
    ),
    (r"^POST /links|^DELETE /api/v1/links", "upload"),
    (
        r"^POST (/api/v1)?/jobs(/\{id\}/(cancel|repeat))?$",
        "launch",
    ),
    ("^(GET|POST) /(remeasure|tune)$", "launch"),
    (
        r"^POST /api/v1/(nodes(/\{name\}/(claim|leave))?|jobs/\{id\}/(heartbeat|result))$",
        "node",
    ),
    ("^POST /api/v1/sign-in-links$", "read upload launch"),
];

/// From the OpenAPI document, and from the table of pages itself, so that none can be forgotten.
fn routes(server: &Server) -> Vec<(String, String)> {
    let mut routes = Vec::new();
    for (path, methods) in server.json("/openapi.json")["paths"].as_object().unwrap() {
        routes.extend(
            methods
                .as_object()
                .unwrap()
                .keys()
                .map(|method| (method.to_uppercase(), path.clone())),
        );
    }
    let pages = std::fs::read_to_string(repository("src/web/pages/mod.rs")).unwrap();
    let method = Regex::new(r"\b(get|post|put|patch|delete)\(").unwrap();
    let path = Regex::new(r#"^\s*"([^"]+)""#).unwrap();
    // A call may span several lines. It ends where the next one begins, or with the function.
    for call in pages.split(".route(").skip(1) {
        let call = call.split_once("\n}").map_or(call, |(call, _)| call);
        let path = &path.captures(call).expect("a route begins with its path")[1];
        let methods: Vec<_> = method.captures_iter(call).collect();
        assert!(!methods.is_empty(), "no method was found for {path}");
        for found in methods {
            routes.push((found[1].to_uppercase(), path.to_owned()));
        }
    }
    assert!(routes.len() > 60, "{routes:?}");
    routes
}

fn walk(flags: &[&str]) {
    let server = Server::start(flags);
    server.upload("", LOOPS_CSV).expect(201);
    let tokens = SCOPES.map(|scope| (scope, format!("Bearer {}", server.token(scope, scope))));
    // A node's token is good for the node of its name alone.
    let own_node = |route: &str| route.replace("/nodes/{name}/", "/nodes/node/");
    let parameter = Regex::new(r"\{\w+\}").unwrap();
    for (method, route) in routes(&server) {
        let title = format!("{method} {route}");
        let allowed = ALLOWED
            .iter()
            .find(|(pattern, _)| Regex::new(pattern).unwrap().is_match(&title))
            .map_or("", |(_, who)| who);
        let is_open = allowed.contains("public") && flags.contains(&"--public-read");
        let url = format!(
            "{}{}",
            server.url,
            parameter.replace_all(&own_node(&route), "1")
        );
        let status = |headers: &[(&str, &str)]| request(&method, &url, headers, "").status;
        if allowed == "anyone" {
            assert!(status(&[]) < 500, "{title}");
            continue;
        }
        assert_eq!(
            status(&[("authorization", "Bearer unknown")]),
            401,
            "{title}"
        );
        assert_eq!(status(&[]) == 401, !is_open, "{title} without a token");
        for (scope, bearer) in &tokens {
            let status = status(&[("authorization", bearer)]);
            let is_let_in = match title.as_str() {
                // It needs reading too, and no token here has two scopes.
                "GET /organise" => *scope == "upload" && flags.contains(&"--public-read"),
                _ => is_open || allowed.contains(scope),
            };
            // The home page leads whoever may not read to a page that they may use.
            let is_led_on = title == "GET /" && status == 303;
            assert_eq!(
                status == 403 || is_led_on,
                !is_let_in,
                "{title} gives {status} to {scope}"
            );
            assert!(
                status != 401 && status < 500,
                "{title} gives {status} to {scope}"
            );
        }
    }
}

#[test]
fn each_route_lets_in_its_own_scopes_and_no_other() {
    walk(&[]);
}

#[test]
fn public_reading_opens_no_more_than_it_says() {
    walk(&["--public-read"]);
}
