//! The words and signs of C, C++ and Rust, without comments and preprocessor lines.

use super::{Language, conditionals::Conditionals};
use regex::Regex;
use std::{ops::Range, sync::LazyLock};

/// Deeper nesting is not looked into, which bounds the scanners' recursion.
pub const MOST_DEPTH: usize = 200;
const PAIRS: [&str; 3] = ["::", "->", "=>"];

static LOOP_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^pragma\s+omp\b.*\b(for|simd|taskloop|loop|distribute)\b")
        .expect("a valid pattern")
});

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    /// Where an OpenMP loop directive right before it begins.
    pub directive: Option<usize>,
}

pub struct Tokens<'a> {
    list: Vec<Token<'a>>,
    /// For an opening bracket the one that closes it; for any other token, itself.
    partners: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str, language: Language) -> Self {
        let list = lex(text, language);
        let partners = partners(&list);
        Self { list, partners }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.list.len()
    }

    /// Empty beyond the end.
    pub fn text(&self, at: usize) -> &'a str {
        self.list.get(at).map_or("", |token| token.text)
    }

    pub fn before(&self, at: usize) -> &'a str {
        at.checked_sub(1).map_or("", |before| self.text(before))
    }

    pub fn is_word(&self, at: usize) -> bool {
        self.text(at).starts_with(is_in_word)
    }

    pub fn directive(&self, at: usize) -> Option<usize> {
        self.list.get(at)?.directive
    }

    /// The token after this one, or after the brackets that it opens.
    pub fn after(&self, at: usize) -> usize {
        self.partners.get(at).unwrap_or(&at) + 1
    }

    /// The tokens between a bracket and its partner.
    pub fn inside(&self, at: usize) -> Range<usize> {
        at + 1..(self.after(at) - 1).max(at + 1)
    }

    /// The tokens of a range that lie in none of its brackets, opening ones included.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |at| Some(self.after(*at)))
            .take_while(move |at| *at < range.end)
    }

    pub fn find(&self, range: Range<usize>, wanted: &[&str]) -> Option<usize> {
        self.outermost(range)
            .find(|at| wanted.contains(&self.text(*at)))
    }

    /// Of a range that begins with a token.
    pub fn bytes(&self, range: Range<usize>) -> Range<usize> {
        let last = self.list[range.end.clamp(range.start + 1, self.list.len()) - 1];
        self.list[range.start].start..last.start + last.text.len()
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn lex(text: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut conditionals = Conditionals::default();
    let mut directive = None;
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let length = if let Some(length) = comment_length(rest, language) {
            length
        } else if language == Language::C && rest.starts_with('#') {
            let length = directive_length(rest);
            let line = rest[1..length].trim_start();
            if LOOP_DIRECTIVE.is_match(line) {
                directive = directive.or(Some(start));
            }
            conditionals.note(line, &mut tokens);
            length
        } else {
            let length = token_length(rest, language);
            tokens.push(Token {
                text: &rest[..length],
                start,
                directive: directive.take(),
            });
            length
        };
        rest = rest[length..].trim_start();
    }
    tokens
}

fn comment_length(text: &str, language: Language) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    text.strip_prefix("/*")?;
    let mut depth = 1;
    let mut at = 2;
    while depth > 0 && at < text.len() {
        match &text.as_bytes()[at..] {
            [b'*', b'/', ..] => depth -= 1,
            [b'/', b'*', ..] if language == Language::Rust => depth += 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
    Some(at)
}

/// To the first line break that is neither escaped nor in a comment.
fn directive_length(text: &str) -> usize {
    let mut at = 1;
    while let Some(next) = text[at..].find(['\n', '/', '"']) {
        at += next;
        let rest = &text[at..];
        if rest.starts_with('\n') && !text[..at].trim_end_matches('\r').ends_with('\\') {
            return at;
        }
        at += match comment_length(rest, Language::C) {
            Some(length) => length,
            None if rest.starts_with('"') => quoted_length(rest, Language::C),
            None => 1,
        };
    }
    text.len()
}

fn token_length(text: &str, language: Language) -> usize {
    let first = text.chars().next().unwrap_or_default();
    let is_lifetime = || {
        let mut letters = text.chars().skip(1);
        language == Language::Rust && letters.next() != Some('\\') && letters.next() != Some('\'')
    };
    if first == '"' || first == '\'' && !is_lifetime() {
        return quoted_length(text, language);
    }
    if !is_in_word(first) {
        let pair = PAIRS.iter().find(|pair| text.starts_with(**pair));
        return pair.map_or(first.len_utf8(), |pair| pair.len());
    }
    // C++ writes 1'000.
    let goes_on = |letter| is_in_word(letter) || letter == '\'' && first.is_ascii_digit();
    let length = text.find(|letter| !goes_on(letter)).unwrap_or(text.len());
    let (word, rest) = text.split_at(length);
    length + raw_string_length(word, rest, language).unwrap_or(0)
}

/// In C, a quote that is never closed ends with its line.
fn quoted_length(text: &str, language: Language) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 2,
            b'\n' if language == Language::C => return at,
            _ if byte == bytes[0] => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

/// Of `"x(…)x"` after C++'s `R`, or `#"…"#` after Rust's `r`.
fn raw_string_length(prefix: &str, text: &str, language: Language) -> Option<usize> {
    let (closing, body) = match (language, prefix) {
        (Language::C, "R" | "LR" | "uR" | "UR" | "u8R") => {
            let (mark, body) = text.strip_prefix('"')?.split_once('(')?;
            (format!("){mark}\""), body)
        }
        (Language::Rust, "r" | "br" | "cr") => {
            let quoted = text.trim_start_matches('#');
            let mark = &text[..text.len() - quoted.len()];
            (format!("\"{mark}"), quoted.strip_prefix('"')?)
        }
        _ => return None,
    };
    Some(text.len() - body.len() + body.find(&closing)? + closing.len())
}

/// A macro may leave a bracket open. Braces then count for more than the other brackets.
fn partners(tokens: &[Token]) -> Vec<usize> {
    let mut partners = Vec::from_iter(0..tokens.len());
    let mut open: Vec<usize> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let opening = match token.text {
            "(" | "[" | "{" => {
                open.push(at);
                continue;
            }
            ")" => "(",
            "]" => "[",
            "}" => "{",
            _ => continue,
        };
        while opening == "{" && open.pop_if(|last| tokens[*last].text != "{").is_some() {}
        if let Some(partner) = open.pop_if(|last| tokens[*last].text == opening) {
            partners[partner] = at;
        }
    }
    partners
}
