//! What the code that reads binaries may know of, and who may know its decoder.

use crate::repository;
use regex::Regex;
use std::{collections::BTreeSet, fs, path::PathBuf};
use walkdir::WalkDir;

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(repository(folder))
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
}

fn files_matching(folder: &str, pattern: &str) -> Vec<PathBuf> {
    let pattern = Regex::new(pattern).unwrap();
    files_in(folder)
        .filter(|path| pattern.is_match(&fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn only_the_decoders_know_the_x86_library() {
    let decoders = ["decoder.rs", "movables.rs"].map(|it| repository("src/binary/x86").join(it));
    let mut knowing = files_matching("src", r"\biced[_-]x86\b");
    knowing.sort();
    assert_eq!(knowing, decoders);
}

#[test]
fn one_file_chooses_the_processor() {
    let chooser = repository("src/binary/processor.rs");
    assert_eq!(files_matching("src/binary", r"\b(x86|arm)::"), [chooser]);
}

#[test]
fn reading_binaries_needs_only_the_model() {
    let name = |path: PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let entries = fs::read_dir(repository("src")).unwrap();
    let parts = BTreeSet::from_iter(entries.map(|entry| name(entry.unwrap().path())));
    assert!(parts.contains("measure"));
    let mut used = Vec::new();
    for part in parts {
        // A path from the crate's root, or the start of one within the braces of a `use`.
        let path = format!(r"\b{part}::|crate::{part}\b");
        if !files_matching("src/binary", &path).is_empty() {
            used.push(part);
        }
    }
    assert_eq!(used, ["binary", "model"]);
}
