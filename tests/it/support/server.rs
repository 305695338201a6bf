//! A real server on a port and data folder of its own.

use super::{Scratch, looplens};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};
use ureq::http::{HeaderMap, Request};

pub const ADMIN: &str = "the-admin-token-of-the-tests";

/// Ends with the test, even one that panics.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Process {
    /// SIGTERM, and its status.
    pub fn terminate(&mut self) -> std::process::ExitStatus {
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        self.0.wait().unwrap()
    }
}

pub struct Server {
    pub process: Process,
    pub url: String,
    pub sign_in_link: String,
    pub folder: Scratch,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text)
            .unwrap_or_else(|_| panic!("{}: {}", self.status, self.text))
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// The text of each element that fits the selector.
    pub fn select(&self, selector: &str) -> Vec<String> {
        let words = |element: scraper::ElementRef| {
            element
                .text()
                .flat_map(str::split_whitespace)
                .collect::<Vec<_>>()
                .join(" ")
        };
        scraper::Html::parse_document(&self.text)
            .select(&scraper::Selector::parse(selector).unwrap())
            .map(words)
            .collect()
    }

    pub fn attribute(&self, selector: &str, name: &str) -> Vec<String> {
        let page = scraper::Html::parse_document(&self.text);
        let selector = scraper::Selector::parse(selector).unwrap();
        page.select(&selector)
            .filter_map(|element| element.attr(name).map(str::to_owned))
            .collect()
    }
}

pub fn request(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: impl AsRef<[u8]>,
) -> Answer {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None);
    let request = headers.iter().fold(
        Request::builder().method(method).uri(url),
        |request, (name, value)| request.header(*name, *value),
    );
    let agent = ureq::Agent::from(config.build());
    let response = match body.as_ref() {
        [] if method == "GET" => agent.run(request.body(()).unwrap()),
        body => agent.run(request.body(body).unwrap()),
    };
    let (head, mut body) = response.unwrap().into_parts();
    let text = String::from_utf8_lossy(&body.with_config().read_to_vec().unwrap()).into_owned();
    Answer {
        status: head.status.as_u16(),
        headers: head.headers,
        text,
    }
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_in(Scratch::new(), "127.0.0.1:0", flags)
    }

    pub fn start_in(folder: Scratch, address: &str, flags: &[&str]) -> Self {
        let mut command = looplens();
        command
            .args(["serve", "--listen", address, "--data"])
            .arg(folder.path("data"))
            .args(flags);
        Self::spawn(command.env("LOOPLENS_TOKEN", ADMIN), folder)
    }

    pub fn spawn(command: &mut Command, folder: Scratch) -> Self {
        let log = std::fs::File::create(folder.path("log")).unwrap();
        let mut process = Process(command.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let line = BufReader::new(process.0.stdout.take().unwrap())
            .lines()
            .next();
        let sign_in_link = line
            .unwrap_or_else(|| panic!("{:?}", std::fs::read_to_string(folder.path("log"))))
            .unwrap();
        Self {
            process,
            url: sign_in_link.split_once("/signin").unwrap().0.to_owned(),
            sign_in_link,
            folder,
        }
    }

    /// `kill -9`, and a new start on the same folder and port.
    pub fn crash_and_restart(self, flags: &[&str]) -> Self {
        drop(self.process);
        Self::start_in(self.folder, self.url.trim_start_matches("http://"), flags)
    }

    pub fn call(&self, token: &str, method: &str, path: &str, body: impl AsRef<[u8]>) -> Answer {
        let bearer = format!("Bearer {token}");
        let headers = [
            ("content-type", "application/json"),
            ("authorization", &bearer),
        ];
        request(
            method,
            &format!("{}{path}", self.url),
            &headers[..if token.is_empty() { 1 } else { 2 }],
            body,
        )
    }

    pub fn get(&self, path: &str) -> Answer {
        self.call(ADMIN, "GET", path, "")
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        self.get(&format!("/api/v1{path}")).expect(200).json()
    }

    pub fn send(&self, method: &str, path: &str, body: Value) -> Answer {
        self.call(ADMIN, method, &format!("/api/v1{path}"), body.to_string())
    }

    pub fn upload(&self, query: &str, content: impl AsRef<[u8]>) -> Answer {
        self.call(ADMIN, "POST", &format!("/api/v1/imports?{query}"), content)
    }

    pub fn token(&self, name: &str, scope: &str) -> String {
        let created = self
            .send("POST", "/tokens", json!({"name": name, "scopes": [scope]}))
            .expect(201)
            .json();
        created["token"].as_str().unwrap().to_owned()
    }

    /// The command line, as this server's admin.
    pub fn cli(&self, args: &[&str]) -> Command {
        let mut command = looplens();
        command
            .env("LOOPLENS_URL", &self.url)
            .env("LOOPLENS_TOKEN", ADMIN)
            .args(args);
        command
    }
}
