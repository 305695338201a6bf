//! Finds the functions, loops and statements of C and C++.

use super::{
    Construct, Kind, Language,
    tokens::{MOST_DEPTH, Tokens},
};
use std::{collections::HashMap, ops::Range};

/// A statement ends before these too, since a macro needs no semicolon.
const STATEMENT_ENDS: [&str; 7] = [";", "for", "while", "do", "if", "else", "switch"];
const TYPE_KEYWORDS: [&str; 4] = ["class", "struct", "union", "enum"];
/// Their brackets hold no parameters.
const SPECIFIERS: [&str; 4] = ["alignas", "decltype", "__attribute__", "__declspec"];

pub fn constructs(text: &str) -> Vec<Construct> {
    let tokens = Tokens::of(text, Language::C);
    let mut scanner = Scanner {
        tokens: &tokens,
        found: Vec::new(),
        depth: 0,
        labels: HashMap::new(),
        jumps_back: HashMap::new(),
    };
    scanner.declarations(tokens.all());
    scanner.found
}

struct Scanner<'a> {
    tokens: &'a Tokens<'a>,
    found: Vec<Construct>,
    depth: usize,
    /// The token of each label so far in this function.
    labels: HashMap<&'a str, usize>,
    /// For a label's token, the end of the last `goto` that leads back to it.
    jumps_back: HashMap<usize, usize>,
}

impl Scanner<'_> {
    /// The inside of a file, namespace or class.
    fn declarations(&mut self, range: Range<usize>) {
        if self.depth >= MOST_DEPTH {
            return;
        }
        self.depth += 1;
        let tokens = self.tokens;
        let mut start = range.start;
        for at in tokens.outermost(range) {
            let is_access = ["public", "protected", "private"].contains(&tokens.before(at));
            match tokens.text(at) {
                "{" if matches!(tokens.text(tokens.after(at)), "," | "{") => continue,
                "{" => self.definition(start, at),
                ":" if is_access => {}
                ";" => {}
                _ => continue,
            }
            start = tokens.after(at);
        }
        self.depth -= 1;
    }

    fn definition(&mut self, start: usize, brace: usize) {
        let tokens = self.tokens;
        let whole = start..tokens.after(brace);
        if self.opens_scope(start..brace) {
            self.declarations(tokens.inside(brace));
        } else if self.is_initialised(start..brace) {
            self.plain(whole);
        } else {
            let function = Construct::new(Kind::Function, tokens.bytes(whole));
            self.found
                .push(function.with_head(tokens.bytes(start..brace)));
            self.labels.clear();
            self.block(brace);
            for (label, end) in self.jumps_back.drain() {
                let bytes = tokens.bytes(label..end);
                self.found.push(Construct::new(Kind::Loop, bytes));
            }
        }
    }

    /// Whether these tokens begin a namespace, a class or `extern "C"`.
    fn opens_scope(&self, head: Range<usize>) -> bool {
        let tokens = self.tokens;
        let mut opens = tokens.before(head.end).starts_with('"');
        for at in tokens.outermost(head) {
            match tokens.text(at) {
                "namespace" => return true,
                "(" if !SPECIFIERS.contains(&tokens.before(at)) => opens = false,
                word if TYPE_KEYWORDS.contains(&word) => opens = true,
                _ => {}
            }
        }
        opens
    }

    fn is_initialised(&self, head: Range<usize>) -> bool {
        let tokens = self.tokens;
        tokens.find(head.clone(), &["="]).is_some()
            && tokens.find(head, &["operator", "template"]).is_none()
    }

    fn block(&mut self, brace: usize) {
        let mut rest = self.tokens.inside(brace);
        while !rest.is_empty() {
            rest.start = self.statement(rest.clone());
        }
    }

    /// Scans the first statement of a range, and gives the token after it.
    fn statement(&mut self, range: Range<usize>) -> usize {
        let range = self.after_labels(range.clone())..range.end;
        if range.is_empty() || self.depth >= MOST_DEPTH {
            return range.end;
        }
        self.depth += 1;
        let tokens = self.tokens;
        let at = range.start;
        let has_brackets = tokens.text(at + 1) == "(";
        let is_macro_block =
            tokens.is_word(at) && has_brackets && tokens.text(tokens.after(at + 1)) == "{";
        let next = match tokens.text(at) {
            ";" => at + 1,
            "{" => {
                self.block(at);
                tokens.after(at)
            }
            "for" | "while" if has_brackets => self.headed(Kind::Loop, range.clone()),
            "do" => self.do_while(range.clone()),
            "if" | "switch" | "catch" => self.branches(range.clone()),
            _ if is_macro_block => self.headed(Kind::MacroBlock, range.clone()),
            _ => self.simple(range.clone()),
        };
        self.depth -= 1;
        next.clamp(at + 1, range.end)
    }

    /// Also after attributes, and keywords that only lead to a statement.
    fn after_labels(&mut self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let mut at = range.start;
        while at < range.end {
            at = match (tokens.text(at), tokens.text(at + 1)) {
                ("case", _) => tokens.find(at..range.end, &[":"]).unwrap_or(at) + 1,
                (label, ":") if tokens.is_word(at) => {
                    self.labels.insert(label, at);
                    at + 2
                }
                ("_Pragma", "(") => tokens.after(at + 1),
                ("[", "[") => tokens.after(at),
                ("try" | "else", _) => at + 1,
                _ => break,
            };
        }
        at
    }

    /// A word, brackets and a body.
    fn headed(&mut self, kind: Kind, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let at = range.start;
        let body = tokens.after(at + 1);
        self.closures(at + 1..body);
        let end = self.statement(body..range.end);
        let head = tokens.bytes(at..body);
        let directive = tokens.directive(at).filter(|_| kind == Kind::Loop);
        let kind = directive.map_or(kind, |_| Kind::DirectedLoop);
        let construct = Construct::new(kind, tokens.bytes(at..end));
        self.found
            .push(construct.with_head(directive.unwrap_or(head.start)..head.end));
        end
    }

    fn do_while(&mut self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let test = self.statement(range.start + 1..range.end);
        if tokens.text(test) != "while" {
            return test;
        }
        let end = tokens.after(test + 1) + 1;
        if tokens.text(test + 2) != "0" {
            // clang gives the test the place of the body's closing brace.
            let head = tokens.bytes(test - usize::from(tokens.before(test) == "}")..end);
            let construct = Construct::new(Kind::Loop, tokens.bytes(range.start..end));
            self.found.push(construct.with_head(head));
        }
        end
    }

    /// `if`, with every `else if` after it; `switch`; `catch`.
    fn branches(&mut self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let mut at = range.start;
        loop {
            let bracket = tokens.find(at..range.end, &["("]).unwrap_or(at);
            let body = tokens.after(bracket);
            self.plain(at..body);
            let end = self.statement(body..range.end);
            if end >= range.end || tokens.text(end) != "else" {
                return end;
            }
            if tokens.text(end + 1) != "if" {
                return self.statement(end + 1..range.end);
            }
            at = end + 1;
        }
    }

    fn simple(&mut self, range: Range<usize>) -> usize {
        let tokens = self.tokens;
        let at = range.start;
        let stop = tokens
            .find(tokens.after(at)..range.end, &STATEMENT_ENDS)
            .unwrap_or(range.end);
        let end = stop + usize::from(tokens.text(stop) == ";");
        if tokens.text(at) == "goto"
            && let Some(label) = self.labels.get(tokens.text(at + 1))
        {
            self.jumps_back.insert(*label, end);
        }
        match tokens.find(at..end, &["{"]) {
            Some(brace) if self.opens_scope(at..brace) => self.declarations(tokens.inside(brace)),
            _ => self.plain(at..end),
        }
        end
    }

    fn plain(&mut self, range: Range<usize>) {
        let bytes = self.tokens.bytes(range.clone());
        self.found.push(Construct::new(Kind::Statement, bytes));
        self.closures(range);
    }

    /// Within an expression, braces that hold statements are a lambda's, whatever macro opens it.
    fn closures(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        let mut at = range.start;
        while at < range.end {
            let holds_statements = || tokens.find(tokens.inside(at), &STATEMENT_ENDS).is_some();
            if tokens.text(at) == "{" && (tokens.before(at) == ")" || holds_statements()) {
                let bytes = tokens.bytes(at..tokens.after(at));
                self.found.push(Construct::new(Kind::Closure, bytes));
                self.block(at);
                at = tokens.after(at);
            } else {
                at += 1;
            }
        }
    }
}
