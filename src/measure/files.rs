//! The kernel's descriptions of the machine in /sys and /proc. Any of them may be missing.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

/// Empty where the file is missing.
pub fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

pub fn number(path: impl AsRef<Path>) -> Option<u64> {
    text(path).trim().parse().ok()
}

/// The value of the first line that reads `key: value`.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}

/// A size in /proc/meminfo, or in a NUMA node's, whose lines start with the node.
pub fn meminfo_bytes(text: &str, key: &str) -> Option<u64> {
    let mut words = text
        .split_whitespace()
        .skip_while(|word| word.strip_suffix(':') != Some(key));
    words.nth(1)?.parse::<u64>().ok()?.checked_mul(1024)
}

/// A list such as `0-3,8`.
pub fn list(text: &str) -> BTreeSet<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<u32>().ok()?..=last.parse().ok()?)
    };
    text.trim().split(',').filter_map(range).flatten().collect()
}

/// One of the lists in this process's status, such as `Mems_allowed_list`.
pub fn allowed(root: &Path, key: &str) -> Option<BTreeSet<u32>> {
    field(&text(root.join("proc/self/status")), key)
        .map(list)
        .filter(|list| !list.is_empty())
}

pub fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The entries named like `node0` and `node1`, by number.
pub fn numbered(folder: impl AsRef<Path>, prefix: &str) -> Vec<(u32, PathBuf)> {
    let with_number = |path: PathBuf| {
        Some((
            path.file_name()?
                .to_str()?
                .strip_prefix(prefix)?
                .parse()
                .ok()?,
            path,
        ))
    };
    let mut found: Vec<_> = entries(folder).filter_map(with_number).collect();
    found.sort();
    found
}
