//! Headless Chromium, through the few WebDriver calls that the tests need.

use super::{
    Scratch, eventually, program,
    server::{Process, request},
};
use serde_json::{Value, json};
use std::process::Command;

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    session: String,
    _driver: Process,
    _folder: Scratch,
}

impl Browser {
    pub fn start() -> Option<Self> {
        let chromium = program("chromium")?;
        let chromedriver = program("chromedriver")?;
        let folder = Scratch::new();
        let log = std::fs::File::create(folder.path("log")).unwrap();
        let driver = Process(
            Command::new(chromedriver)
                .arg("--port=0")
                .stdout(log)
                .spawn()
                .unwrap(),
        );
        let port = eventually("chromedriver", || {
            let said = std::fs::read_to_string(folder.path("log")).unwrap();
            Some(
                said.split_once("successfully on port ")?
                    .1
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        });
        let flags = "--headless --disable-gpu --disable-quic --no-first-run \
            --disable-background-networking --disable-component-update --disable-sync \
            --disable-dev-shm-usage --no-proxy-server --window-size=1280,900";
        let mut args: Vec<&str> = flags.split_whitespace().collect();
        // Chromium refuses to run as root inside its sandbox.
        args.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let options = json!({
            "goog:chromeOptions": {"binary": chromium, "args": args},
            "goog:loggingPrefs": {"browser": "ALL"},
        });
        let url = format!("http://127.0.0.1:{port}/session");
        let created = request(
            "POST",
            &url,
            &[],
            json!({"capabilities": {"alwaysMatch": options}}).to_string(),
        )
        .expect(200)
        .json();
        Some(Self {
            session: format!("{url}/{}", created["value"]["sessionId"].as_str().unwrap()),
            _driver: driver,
            _folder: folder,
        })
    }

    fn attempt(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = request(
            "POST",
            &format!("{}{path}", self.session),
            &[],
            body.to_string(),
        );
        if answer.status == 200 {
            Ok(answer.json()["value"].take())
        } else {
            Err(answer.text)
        }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.attempt(path, body).unwrap()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// Waits for the element.
    #[track_caller]
    pub fn find(&self, selector: &str) -> String {
        let found = eventually(selector, || {
            self.attempt(
                "/element",
                json!({"using": "css selector", "value": selector}),
            )
            .ok()
        });
        format!("/element/{}", found[ELEMENT].as_str().unwrap())
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.find(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.post(
            &format!("{}/value", self.find(selector)),
            json!({"text": text}),
        );
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.post("/execute/sync", json!({"script": script, "args": []}))
    }

    /// What a user sees of the element.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        let answer = request(
            "GET",
            &format!("{}{}/text", self.session, self.find(selector)),
            &[],
            "",
        )
        .expect(200)
        .json();
        answer["value"]
            .as_str()
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn wait_for_address(&self, part: &str) {
        let script = json!({
            "script": "return document.readyState == 'complete' ? location.href : ''",
            "args": [],
        });
        eventually(part, || {
            self.attempt("/execute/sync", script.clone())
                .ok()
                .filter(|url| url.as_str().unwrap().contains(part))
        });
    }

    #[track_caller]
    pub fn assert_quiet_console(&self) {
        let log = self.post("/se/log", json!({"type": "browser"}));
        let errors: Vec<_> = log
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["level"] == "SEVERE")
            .collect();
        assert!(errors.is_empty(), "{errors:?}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        request("DELETE", &self.session, &[], "");
    }
}
