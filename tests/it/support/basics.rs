//! What every test binary needs.
#![allow(dead_code, reason = "each test binary uses a part of it")]

use serde_json::Value;
use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output},
    time::{Duration, Instant},
};

pub const LOOPS_CSV: &str = include_str!("../../fixtures/loops.csv");

/// Says what is skipped, past the test runner's capture.
/// CI sets the variable that makes it a failure.
pub fn skip(missing: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(
        std::env::var_os("LOOPLENS_NO_SKIPS").is_none(),
        "{test} needs {missing}"
    );
    std::io::stderr()
        .write_all(format!("SKIPPED {test}: it needs {missing}\n").as_bytes())
        .unwrap();
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the reference material, which lies beside the repository.
pub fn shared(path: &str) -> Option<PathBuf> {
    let full = repository("../shared").join(path);
    if !full.exists() {
        skip(&format!("../shared/{path}"));
        return None;
    }
    Some(full)
}

pub fn program(name: &str) -> Option<PathBuf> {
    which::which(name).inspect_err(|_| skip(name)).ok()
}

/// The binary, cut off from the settings of whoever runs the tests.
pub fn looplens() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_looplens"));
    for variable in ["LOOPLENS_URL", "LOOPLENS_TOKEN", "LOOPLENS_TOKEN_FILE"] {
        command.env_remove(variable);
    }
    command
        .env("XDG_DATA_HOME", "/nonexistent")
        .env("XDG_CONFIG_HOME", "/nonexistent");
    command
}

pub trait Finish {
    /// The output of a command that must succeed.
    fn succeeds(&mut self) -> String;
    /// The messages of a command that must end with this status and print no result.
    fn fails(&mut self, status: i32) -> String;

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }
}

impl Finish for Command {
    #[track_caller]
    fn succeeds(&mut self) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.output().unwrap();
        assert!(
            status.success(),
            "{self:?}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    fn fails(&mut self, expected: i32) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.output().unwrap();
        let messages = String::from_utf8(stderr).unwrap();
        assert_eq!(
            (status.code(), stdout.len()),
            (Some(expected), 0),
            "{self:?}: {messages}"
        );
        messages
    }
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}

/// What the importers make of one file, or their complaint.
pub fn read(name: &str, content: impl AsRef<[u8]>) -> Result<looplens::model::Document, String> {
    let file = looplens::import::File {
        path: name.into(),
        bytes: content.as_ref().to_vec(),
    };
    looplens::import::read(vec![file])
        .map(|import| import.document)
        .map_err(|error| error.to_string())
}

pub fn items(list: &Value) -> &Vec<Value> {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    items(list).iter().map(|item| item[field].clone()).collect()
}

/// The cells of the row at `file:line`.
#[track_caller]
pub fn cells<'a>(comparison: &'a Value, file: &str, line: u32) -> &'a Value {
    let is_it = |row: &&Value| {
        row["file"]
            .as_str()
            .is_some_and(|path| path.ends_with(file))
            && row["line"] == line
    };
    &items(&comparison["rows"])
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no row {file}:{line}"))["cells"]
}

/// Polls, with a deadline far beyond any machine's need.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(
            start.elapsed() < Duration::from_secs(180),
            "gave up waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}
