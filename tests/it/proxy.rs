//! `--base-path` and TLS behind a real nginx, on another port than the server's.

use crate::support::{
    Finish, Scratch,
    browser::Browser,
    eventually, free_port, program, repository,
    server::{Process, Server},
};
use std::{
    path::Path,
    process::{Command, Stdio},
};

const PREFIX: &str = "/node/login1/8421";

fn serve(nginx: &Path, folder: &Scratch, port: u16, site: &str) -> Process {
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    let config = format!(
        "daemon off; master_process off; pid pid; error_log stderr; events {{}}
         http {{ access_log access.log; {temporary} server {{ {site} }} }}"
    );
    let mut command = Command::new(nginx);
    command
        .args(["-e", "stderr", "-p"])
        .arg(folder.path(""))
        .arg("-c")
        .arg(folder.write("nginx.conf", config));
    let process = Process(command.stderr(Stdio::null()).spawn().unwrap());
    eventually("nginx", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).ok()
    });
    process
}

fn walk_behind_nginx(strips_prefix: bool) {
    let Some(nginx) = program("nginx") else {
        return;
    };
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&["--demo", "--base-path", PREFIX]);
    let folder = Scratch::new();
    let port = free_port();
    let backend = server.url.strip_suffix(PREFIX).unwrap();
    let site = format!(
        "listen 127.0.0.1:{port}; location / {{ return 410; }}
         location {PREFIX}/ {{ proxy_pass {backend}{}; }}",
        if strips_prefix { "/" } else { "" }
    );
    let _nginx = serve(&nginx, &folder, port, &site);
    let front = format!("http://127.0.0.1:{port}{PREFIX}");

    browser.open(&server.sign_in_link.replace(&server.url, &front));
    browser.wait_for_address(&format!("{front}/compare?runs="));
    assert!(browser.text("main").contains("ams.c:3672"));
    let pages = "/ /runs /runs/1 /compare?runs=1,4 /compare/grid?runs=1,2,4,5 \
        /compare/loop?runs=1,4&row=ams.c:3672 /series /series/1 /history?project=amg \
        /charts?series=1,2 /roofline /imports/1 /nodes /remeasure /jobs /tokens /upload";
    for page in pages.split_whitespace() {
        browser.open(&format!("{front}{page}"));
        let addresses = browser.run(
            "return [...document.querySelectorAll('a[href], form, [src]')]\
             .map(it => it.href ?? it.src ?? it.action)",
        );
        let stray = addresses
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|address| address.as_str())
            .find(|address| !address.starts_with(&format!("{front}/")));
        assert_eq!(stray, None, "on {page}");
    }
    browser.type_in(
        "input[type=file]",
        repository("tests/fixtures/loops.csv").to_str().unwrap(),
    );
    browser.click("form[enctype] button.primary");
    browser.wait_for_address(&format!("{front}/imports/"));
    browser.open(&format!("{front}/remeasure"));
    [("grid", "12"), ("repeats", "1"), ("threads", "1")]
        .iter()
        .for_each(|(name, text)| browser.type_in(&format!("[name={name}]"), text));
    browser.click("#launch button.primary");
    browser.wait_for_address(&format!("{front}/compare?runs="));
    browser.assert_quiet_console();
    assert!(
        server
            .cli(&["runs", "list"])
            .env("LOOPLENS_URL", &front)
            .succeeds()
            .contains("spmv gcc DDR")
    );
    browser.click("header form button");
    browser.find("input[name=token]");
    assert!(
        !std::fs::read_to_string(folder.path("access.log"))
            .unwrap()
            .contains("\" 410 ")
    );
}

#[test]
fn behind_a_proxy_that_keeps_the_prefix() {
    walk_behind_nginx(false);
}

#[test]
fn behind_a_proxy_that_strips_the_prefix() {
    walk_behind_nginx(true);
}

#[test]
fn the_client_speaks_tls_to_a_server_that_it_trusts() {
    let Some((nginx, openssl)) = program("nginx").zip(program("openssl")) else {
        return;
    };
    let server = Server::start(&["--demo"]);
    let folder = Scratch::new();
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    Command::new(openssl)
        .args(request.split(' '))
        .current_dir(folder.path(""))
        .succeeds();
    let port = free_port();
    let site = format!(
        "listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
         location / {{ proxy_pass {}; }}",
        server.url
    );
    let _nginx = serve(&nginx, &folder, port, &site);
    let mut list = server.cli(&["runs", "list"]);
    list.env("LOOPLENS_URL", format!("https://127.0.0.1:{port}"));
    assert!(list.fails(1).contains("certificate"));
    list.env("SSL_CERT_FILE", folder.path("cert.pem"));
    assert!(list.succeeds().contains("orig_HBM"));
}
