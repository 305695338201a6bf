//! What is worth reading of all that a failed program has printed: its errors, and its end.

use regex::Regex;
use std::{
    collections::VecDeque,
    fs::File,
    io::{BufRead, BufReader, Read, Seek},
    sync::LazyLock,
};

const LAST_LINES: usize = 12;
const MOST_ERROR_LINES: usize = 20;
/// gfortran names the place before its error, and the others show the code after it.
const LINES_BEFORE: usize = 5;
const LINES_AFTER: usize = 2;
const LONGEST_LINE: u64 = 300;
/// Errors are looked for only so far. The end is always shown.
const MOST_SEARCHED_BYTES: u64 = 64 << 20;
const END_BYTES: u64 = 16 << 10;

static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(?i)\b(?:error|fatal)(?: #?\d+| at .*)?:|undefined reference|: command not found";
    Regex::new(signs).expect("a valid pattern")
});

/// With `…` where lines are left out.
pub fn of(mut printed: &File) -> String {
    let mut kept: Vec<(usize, String)> = Vec::new();
    let mut recent = VecDeque::new();
    let mut wanted_until = 0;
    let length = printed.metadata().map_or(0, |it| it.len());
    printed.rewind().ok();
    for (number, line) in (1..).zip(lines_of(printed.take(MOST_SEARCHED_BYTES))) {
        if kept.len() < MOST_ERROR_LINES && ERROR.is_match(&line) {
            if line.starts_with("Error:") {
                let last_kept = kept.last().map_or(0, |(number, _)| *number);
                let before = recent
                    .iter()
                    .skip(recent.len().saturating_sub(LINES_BEFORE));
                kept.extend(before.filter(|(number, _)| *number > last_kept).cloned());
            }
            wanted_until = number + LINES_AFTER;
        }
        if number <= wanted_until {
            kept.push((number, line.clone()));
        }
        recent.push_back((number, line));
        recent.drain(..recent.len().saturating_sub(LAST_LINES));
    }
    if length > MOST_SEARCHED_BYTES
        && printed
            .seek(std::io::SeekFrom::Start(length - END_BYTES))
            .is_ok()
    {
        recent = (usize::MAX / 2..).zip(lines_of(printed)).collect();
        recent.drain(..recent.len().saturating_sub(LAST_LINES));
    }
    kept.extend(recent);
    kept.sort();
    kept.dedup();
    let mut text = String::new();
    let mut next = 1;
    for (number, line) in kept {
        text += if number > next { "…\n" } else { "" };
        text += &line;
        text.push('\n');
        next = number + 1;
    }
    text.trim().to_owned()
}

/// A line that is too long counts as several.
fn lines_of(file: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(file);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let read = reader
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line);
        read.ok().filter(|count| *count > 0)?;
        if line.contains(&0x1b) {
            line = strip_ansi_escapes::strip(line);
        }
        Some(String::from_utf8_lossy(&line).trim_end().to_owned())
    })
}
