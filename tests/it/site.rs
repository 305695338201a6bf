//! What a computing centre puts between looplens and its server.

use crate::support::{Finish, Scratch, eventually, items, server::Server};
use serde_json::json;
use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

/// Passes plain requests for any host to the server, and refuses tunnels, as Squid does for ports
/// other than 443. Gives its address and the heads of the requests.
fn forward_proxy(server: &Server) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let target = server.url.trim_start_matches("http://").to_owned();
    let (tell, heads) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = BufReader::new(client.try_clone().unwrap());
            let mut head = String::new();
            while request.read_line(&mut head).unwrap() > 2 {}
            tell.send(head.clone()).unwrap();
            if head.starts_with("CONNECT") {
                client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
                continue;
            }
            let mut onward = TcpStream::connect(&target).unwrap();
            let mut answer = onward.try_clone().unwrap();
            onward.write_all(head.as_bytes()).unwrap();
            thread::spawn(move || io::copy(&mut request, &mut onward));
            thread::spawn(move || io::copy(&mut answer, &mut client));
        }
    });
    (address, heads)
}

#[test]
fn plain_http_goes_through_a_sites_proxy_without_a_tunnel() {
    let server = Server::start(&[]);
    let (proxy, heads) = forward_proxy(&server);
    let scratch = Scratch::new();
    let mut upload = server.cli(&["upload"]);
    upload
        .arg(scratch.write("loops.csv", crate::support::LOOPS_CSV))
        .env("LOOPLENS_URL", "http://dashboard.invalid:8421")
        .env("http_proxy", format!("http://me:secret@{proxy}"))
        .env("no_proxy", "other.invalid, 10.0.0.0/8")
        .succeeds();
    assert!(!items(&server.json("/runs")["items"]).is_empty());
    let head = heads.try_iter().last().unwrap();
    assert!(
        head.starts_with("POST http://dashboard.invalid:8421/api/v1/imports"),
        "{head}"
    );
    assert!(
        head.contains("Proxy-Authorization: Basic bWU6c2VjcmV0\r\n"),
        "{head}"
    );
}

#[test]
fn an_agent_of_another_version_is_told_so() {
    let server = Server::start(&[]);
    let registration = json!({"host": "h", "version": "0.0.1", "inventory": {}});
    let token = server.token("old", "node");
    let welcome = server.call(&token, "POST", "/api/v1/nodes", registration.to_string());
    assert_eq!(welcome.json()["version"], env!("CARGO_PKG_VERSION"));
    assert!(
        server
            .get("/nodes")
            .text
            .contains("The agent is looplens 0.0.1, and the server")
    );
}

#[test]
fn the_local_node_takes_a_configuration() {
    let scratch = Scratch::new();
    let config = scratch.write("other.toml", "[workloads.mine]\nrun = 'true'");
    let server = Server::start(&["--local-node", "--config", config.to_str().unwrap()]);
    let node = eventually("the node", || {
        items(&server.json("/nodes")["items"]).first().cloned()
    });
    assert_eq!(node["workloads"][0]["name"], "mine");
}
