//! The names that a runtime gives to the code it makes: lines of `START SIZE NAME`, in hexadecimal.

use crate::model::figures::{printable, shortened};
use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, BufRead},
    ops::Range,
    sync::Arc,
};

const MOST_NAME_CHARS: usize = 400;

/// What one process's file says of the addresses that were sampled.
#[derive(Debug, Clone, Default)]
pub struct PerfMap {
    /// `None` where two functions had the address in turn: the file does not say when.
    names: BTreeMap<u64, Option<Arc<str>>>,
}

impl PerfMap {
    pub fn read(text: impl BufRead, addresses: &BTreeSet<u64>) -> io::Result<Self> {
        let mut names = BTreeMap::new();
        for line in text.split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            let Some((range, name)) = entry(&line) else {
                continue;
            };
            let mut sampled = addresses.range(range).peekable();
            if sampled.peek().is_none() {
                continue;
            }
            let name = Some(Arc::from(shortened(&printable(name), MOST_NAME_CHARS)));
            for address in sampled {
                let known = names.entry(*address).or_insert_with(|| name.clone());
                if *known != name {
                    *known = None;
                }
            }
        }
        Ok(Self { names })
    }

    pub fn name_at(&self, address: u64) -> Option<&str> {
        self.names.get(&address)?.as_deref()
    }
}

fn entry(line: &str) -> Option<(Range<u64>, &str)> {
    let number = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    let (start, rest) = line.trim().split_once(char::is_whitespace)?;
    let (size, name) = rest.trim_start().split_once(char::is_whitespace)?;
    let start = number(start)?;
    Some((start..start.checked_add(number(size)?)?, name.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_a_name_only_if_it_never_had_another() {
        let text = "1000 10 JS:*f a.js:1\n0x0000000000002000 0x20 int A.g(int)\nnonsense\n\
                    ffffffffffffffff 2 wraps\n1000 10 JS:*f a.js:1\n2010 10 later\n3000 1";
        let addresses = [0x100f, 0x1010, 0x2000, 0x2010, 0x3000];
        let map = PerfMap::read(text.as_bytes(), &addresses.into()).unwrap();
        assert_eq!(
            addresses.map(|address| map.name_at(address)),
            [Some("JS:*f a.js:1"), None, Some("int A.g(int)"), None, None]
        );
    }
}
