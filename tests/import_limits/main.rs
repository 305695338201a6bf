//! Small files that stand for much memory are refused by a stated limit, and large real ones are
//! not.

#[path = "../it/support/basics.rs"]
mod basics;
mod native;
mod others;

use basics::{Finish, Scratch, program};
use std::{path::Path, process::Command};

/// `count` copies of the item, with commas between them.
fn list(item: &str, count: usize) -> String {
    let mut list = format!("{item},").repeat(count);
    list.pop();
    list
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// `looplens inspect`, with at most this much memory for its data.
fn inspect_within(path: &Path, mebibytes: usize) -> Option<Command> {
    let mut command = Command::new(program("prlimit")?);
    command.arg(format!("--data={}", mebibytes << 20));
    command
        .args([env!("CARGO_BIN_EXE_looplens"), "inspect"])
        .arg(path);
    Some(command)
}

#[track_caller]
fn assert_path_refused(path: &Path, mebibytes: usize, expected: &str) {
    if let Some(mut command) = inspect_within(path, mebibytes) {
        let error = command.fails(1);
        assert!(error.contains(expected), "{error}");
    }
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, mebibytes: usize, expected: &str) {
    assert_path_refused(&Scratch::new().write("file", content), mebibytes, expected);
}
