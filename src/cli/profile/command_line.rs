//! A command line as a run records it: text of bounded size, in which different lines still differ.

use crate::model::figures::shortened;
use sha2::{Digest, Sha256};
use std::{ffi::OsString, slice};

const MOST_WORDS: usize = 200;
const MOST_CHARS_A_WORD: usize = 500;
const DIGEST_BYTES: usize = 8;

/// Whatever is cut or cannot be written as text leaves a digest in its place.
pub fn recorded(command: &[OsString]) -> Vec<String> {
    let (kept, rest) = command.split_at(command.len().min(MOST_WORDS));
    let mut words = Vec::from_iter(kept.iter().map(word));
    if !rest.is_empty() {
        words.push(format!("[{} more, digest {}]", rest.len(), digest(rest)));
    }
    words
}

fn word(exact: &OsString) -> String {
    let text = shortened(&exact.to_string_lossy(), MOST_CHARS_A_WORD);
    if exact.to_str() == Some(&text) {
        text
    } else {
        format!("{text} [digest {}]", digest(slice::from_ref(exact)))
    }
}

fn digest(words: &[OsString]) -> String {
    let mut hash = Sha256::new();
    for word in words {
        hash.update(word.as_encoded_bytes());
        // No word holds this byte.
        hash.update([0]);
    }
    hex::encode(&hash.finalize()[..DIGEST_BYTES])
}
