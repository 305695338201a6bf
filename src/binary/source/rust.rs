//! Finds the functions, loops, closures and statements of Rust.

use super::{
    Construct, Kind, Language,
    tokens::{MOST_DEPTH, Tokens},
};
use std::ops::Range;

/// A statement that begins with one of these ends with its braces.
const BLOCK_KEYWORDS: [&str; 16] = [
    "{",
    "if",
    "else",
    "match",
    "for",
    "while",
    "loop",
    "unsafe",
    "fn",
    "impl",
    "mod",
    "trait",
    "struct",
    "enum",
    "extern",
    "macro_rules",
];
/// After these a `|` begins a closure; elsewhere it is an operator.
const BEFORE_CLOSURE: [&str; 9] = ["(", ",", "=", "move", "&", "mut", "return", "{", ";"];

pub fn constructs(text: &str) -> Vec<Construct> {
    let tokens = Tokens::of(text, Language::Rust);
    let mut scanner = Scanner {
        tokens: &tokens,
        found: Vec::new(),
        depth: 0,
    };
    scanner.statements(tokens.all());
    scanner.found
}

struct Scanner<'a> {
    tokens: &'a Tokens<'a>,
    found: Vec<Construct>,
    depth: usize,
}

impl Scanner<'_> {
    fn statements(&mut self, mut rest: Range<usize>) {
        let tokens = self.tokens;
        let are_arms = tokens.find(rest.clone(), &["=>"]).is_some();
        let separator = if are_arms { "," } else { ";" };
        while !rest.is_empty() {
            if let Some(arrow) = are_arms.then(|| tokens.find(rest.clone(), &["=>"])) {
                rest.start = arrow.map_or(rest.end, |arrow| arrow + 1);
            }
            let start = self.after_prefixes(rest.clone());
            if start >= rest.end {
                return;
            }
            let has_block = BLOCK_KEYWORDS.contains(&tokens.text(start));
            let last = if has_block {
                let head_rest = self.after_pattern(start..rest.end)..rest.end;
                tokens.find(head_rest, &["{", separator])
            } else {
                tokens.find(start..rest.end, &[separator])
            };
            let end = last.map_or(rest.end, |last| tokens.after(last));
            let plain_end = match tokens.text(start) {
                "if" | "else" | "match" => last.unwrap_or(end),
                _ if has_block => start,
                _ => end,
            };
            if plain_end > start {
                let bytes = tokens.bytes(start..plain_end);
                self.found.push(Construct::new(Kind::Statement, bytes));
            }
            // The `for` of `impl Trait for Type` is no loop.
            let is_impl = tokens.find(start..end, &["impl", "fn"]);
            let is_impl = has_block && is_impl.is_some_and(|at| tokens.text(at) == "impl");
            self.expression(last.filter(|_| is_impl).unwrap_or(start)..end);
            rest.start = end;
        }
    }

    /// After attributes, labels and the qualifiers of an item.
    fn after_prefixes(&self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let mut at = range.start;
        while at < range.end {
            at = match (tokens.text(at), tokens.text(at + 1)) {
                ("#", "!") => tokens.after(at + 2),
                ("#", _) | ("pub", "(") => tokens.after(at + 1),
                ("'", _) => at + 3,
                ("pub", _) | ("const" | "async", "fn" | "unsafe") => at + 1,
                _ => break,
            };
        }
        at
    }

    fn expression(&mut self, range: Range<usize>) {
        if self.depth >= MOST_DEPTH {
            return;
        }
        self.depth += 1;
        let tokens = self.tokens;
        let mut at = range.start;
        while at < range.end {
            let rest = at..range.end;
            at = match tokens.text(at) {
                "fn" if tokens.is_word(at + 1) => self.headed(Kind::Function, rest),
                "for" | "while" | "loop" if tokens.text(at + 1) != "<" => {
                    self.headed(Kind::Loop, rest)
                }
                "|" if BEFORE_CLOSURE.contains(&tokens.before(at)) => self.closure(rest),
                "{" => {
                    self.statements(tokens.inside(at));
                    tokens.after(at)
                }
                "(" | "[" => {
                    self.expression(tokens.inside(at));
                    tokens.after(at)
                }
                _ => at + 1,
            };
        }
        self.depth -= 1;
    }

    /// A keyword, a head and a body in braces. Gives the token after it.
    fn headed(&mut self, kind: Kind, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let at = range.start;
        let head_rest = self.after_pattern(range.clone())..range.end;
        let Some(brace) = tokens.find(head_rest, &["{"]) else {
            return at + 1;
        };
        let end = tokens.after(brace);
        let construct = Construct::new(kind, tokens.bytes(at..end));
        self.found
            .push(construct.with_head(tokens.bytes(at..brace)));
        self.expression(at + 1..end);
        end
    }

    /// The pattern after a keyword may have braces of its own.
    fn after_pattern(&self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let at = range.start;
        let end = match (tokens.text(at), tokens.text(at + 1)) {
            ("for", _) => tokens.find(range, &["in"]),
            ("while" | "if", "let") => tokens.find(range, &["="]),
            _ => None,
        };
        end.unwrap_or(at)
    }

    fn closure(&mut self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let at = range.start;
        let Some(bar) = tokens.find(at + 1..range.end, &["|"]) else {
            return at + 1;
        };
        let end = tokens
            .find(bar + 1..range.end, &[",", ";"])
            .unwrap_or(range.end);
        self.found
            .push(Construct::new(Kind::Closure, tokens.bytes(at..end)));
        self.expression(bar + 1..end);
        end
    }
}
