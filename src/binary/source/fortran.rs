//! Finds the procedures, loops and array statements of Fortran, in free and fixed form.

use super::{Construct, Kind, Language};
use regex::Regex;
use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::LazyLock,
};

/// In fixed form, a label and a continuation mark come before this column.
const FIXED_MARGIN: usize = 6;

/// They match a statement's code, which has no blanks.
struct Patterns {
    construct_name: Regex,
    do_statement: Regex,
    procedure: Regex,
    end_of_procedure: Regex,
    jump: Regex,
    array_work: Regex,
    element: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    construct_name: pattern(r"^[a-z]\w*:[a-z]"),
    do_statement: pattern(r"^do(\d*),?(?:$|while\(|concurrent\(|[a-z][\w$]*=)"),
    procedure: pattern(concat!(
        r"^(?:program|(?:pure|impure|elemental|recursive|module)*subroutine)[a-z]",
        r"|^[^=:]*function[a-z]\w*\([^=:]*$"
    )),
    end_of_procedure: pattern(r"^end(?:(?:program|subroutine|function)\w*)?$"),
    jump: pattern(r"(?:^|\))goto(\d+)$"),
    array_work: pattern(concat!(
        r":|\b(?:sum|product|maxval|minval|maxloc|minloc|findloc|count|any|all|dot_product|matmul",
        r"|norm2|transpose|spread|cshift|eoshift|pack|unpack|reshape|where|forall)\("
    )),
    element: pattern(r"^[\w%]+\([^=]*\)=|\)then$"),
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn has_end_do(text: &str) -> bool {
    static END_DO: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?mi-u)^[ \t]*end ?do[ \t\r]*$"));
    END_DO.is_match(text)
}

pub fn constructs(text: &str, language: Language) -> Vec<Construct> {
    let mut scanner = Scanner::default();
    for statement in statements(text, language) {
        scanner.take(&statement);
    }
    scanner.end_jumps();
    scanner.found
}

/// One statement, with its continuation lines.
#[derive(Default)]
struct Statement {
    /// In lower case, without blanks, comments and the contents of strings.
    code: String,
    label: Option<u32>,
    /// Without the label.
    bytes: Range<usize>,
    /// Where an OpenMP loop directive right before it begins.
    directive: Option<usize>,
}

fn statements(text: &str, language: Language) -> Vec<Statement> {
    let mut reader = Reader::default();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        reader.line(line, start, language == Language::FixedFortran);
        start += line.len();
    }
    reader.end_statement();
    reader.statements
}

#[derive(Default)]
struct Reader {
    statements: Vec<Statement>,
    current: Statement,
    directive: Option<usize>,
    quote: Option<char>,
    /// The last line ended with `&`.
    goes_on: bool,
}

impl Reader {
    fn line(&mut self, line: &str, start: usize, is_fixed: bool) {
        static DIRECTIVE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^.\$omp\s+[a-z ]*(do|simd|loop|distribute)\b"));
        let code = line.trim_start();
        let is_marked = is_fixed && has_continuation_mark(line);
        let is_comment = code.starts_with(['!', '#']) && !is_marked
            || is_fixed && line.starts_with(['c', 'C', '*']);
        if is_comment || code.is_empty() {
            if DIRECTIVE.is_match(code) && !code.to_lowercase().contains("end") {
                self.directive = self.directive.or(Some(start));
            }
            return;
        }
        let margin = if is_marked || self.goes_on && code.starts_with('&') {
            line.len() - code.len() + 1
        } else {
            0
        };
        if !is_marked && !self.goes_on {
            self.end_statement();
        }
        self.goes_on = false;
        for (at, letter) in line.char_indices().filter(|(at, _)| *at >= margin) {
            if letter == '!' && self.quote.is_none() {
                break;
            }
            if !letter.is_whitespace() {
                self.letter(letter, start + at);
            }
        }
    }

    fn letter(&mut self, letter: char, offset: usize) {
        self.goes_on = letter == '&';
        let is_first = self.current.code.is_empty();
        let is_quoted = self.quote.is_some();
        match letter {
            '&' => return,
            _ if self.quote == Some(letter) => self.quote = None,
            _ if is_quoted => {}
            ';' => return self.end_statement(),
            '0'..='9' if is_first => {
                let tens = self.current.label.unwrap_or(0).saturating_mul(10);
                self.current.label = letter.to_digit(10).map(|digit| tens.saturating_add(digit));
                return;
            }
            '"' | '\'' => self.quote = Some(letter),
            _ => {}
        }
        if is_first {
            self.current.bytes.start = offset;
            self.current.directive = self.directive.take();
        }
        if !is_quoted {
            self.current.code.push(letter.to_ascii_lowercase());
        }
        self.current.bytes.end = offset + letter.len_utf8();
    }

    fn end_statement(&mut self) {
        self.quote = None;
        let statement = std::mem::take(&mut self.current);
        if !statement.code.is_empty() {
            self.statements.push(statement);
        }
    }
}

/// In column 6, or as a digit after a tab.
fn has_continuation_mark(line: &str) -> bool {
    match line.as_bytes() {
        [b'\t', b'1'..=b'9', ..] => true,
        bytes if bytes.starts_with(&[b' '; FIXED_MARGIN - 1]) => bytes
            .get(FIXED_MARGIN - 1)
            .is_some_and(|mark| mark.is_ascii_graphic() && *mark != b'0'),
        _ => false,
    }
}

#[derive(Default)]
struct Scanner {
    found: Vec<Construct>,
    procedures: Vec<Range<usize>>,
    loops: Vec<OpenLoop>,
    /// Where the open `where` and `forall` constructs begin.
    masks: Vec<usize>,
    /// Where each label so far in this procedure is.
    labels: HashMap<u32, usize>,
    /// For where a label is, the last `goto` that leads back to it.
    jumps_back: BTreeMap<usize, Range<usize>>,
    /// How many constructs were found before this procedure.
    earlier: usize,
}

struct OpenLoop {
    construct: Construct,
    /// That of its last statement, in `do 10 i = …`.
    label: Option<u32>,
}

impl Scanner {
    fn take(&mut self, statement: &Statement) {
        let bytes = statement.bytes.clone();
        let name = PATTERNS.construct_name.find(&statement.code);
        let code = &statement.code[name.map_or(0, |name| name.end() - 1)..];
        if let Some(label) = statement.label {
            self.labels.insert(label, bytes.start);
        }
        let is_assignment = code.contains('=');
        let ends_labelled =
            |open: &mut OpenLoop| open.label.is_some() && open.label == statement.label;
        if let Some(open) = opened_loop(code, statement) {
            self.loops.push(open);
        } else if code.starts_with("enddo") && !is_assignment {
            if let Some(open) = self.loops.pop() {
                self.close(open.construct.with_head(bytes.clone()), bytes.end);
            }
        } else if opens_mask(code) {
            self.masks.push(bytes.start);
        } else if (code.starts_with("endwhere") || code.starts_with("endforall")) && !is_assignment
        {
            if let Some(start) = self.masks.pop().filter(|_| self.masks.is_empty()) {
                self.found
                    .push(Construct::new(Kind::ArrayStatement, start..bytes.end));
            }
        } else if PATTERNS.end_of_procedure.is_match(code) {
            self.end_procedure(bytes.end);
        } else if PATTERNS.procedure.is_match(code) && !is_assignment {
            self.procedures.push(bytes.clone());
        } else if self.masks.is_empty() && code != "continue" {
            self.note_jump(code, &bytes);
            self.found
                .push(Construct::new(kind_of(code), bytes.clone()));
        }
        while let Some(mut open) = self.loops.pop_if(ends_labelled) {
            if code == "continue" {
                open.construct.heads.push(bytes.clone());
            }
            self.close(open.construct, bytes.end);
        }
    }

    fn close(&mut self, mut construct: Construct, end: usize) {
        construct.bytes.end = end;
        self.found.push(construct);
    }

    fn note_jump(&mut self, code: &str, bytes: &Range<usize>) {
        let label = PATTERNS.jump.captures(code);
        let label = label.and_then(|found| found[1].parse().ok());
        if let Some(target) = label.and_then(|label| self.labels.get(&label)) {
            self.jumps_back.insert(*target, bytes.clone());
        }
    }

    fn end_procedure(&mut self, end: usize) {
        if let Some(head) = self.procedures.pop() {
            let procedure = Construct::new(Kind::Function, head.clone()).with_head(head);
            self.close(procedure, end);
        }
        self.loops.clear();
        self.masks.clear();
        self.end_jumps();
    }

    fn end_jumps(&mut self) {
        self.labels.clear();
        for (start, jump) in std::mem::take(&mut self.jumps_back).into_iter().rev() {
            // A jump from within another loop must not cut that loop in two.
            let end = self.found[self.earlier..]
                .iter()
                .filter(|other| other.bytes.start >= start && other.bytes.start < jump.end)
                .fold(jump.end, |end, other| end.max(other.bytes.end));
            self.found.push(Construct::new(Kind::Loop, start..end));
        }
        self.earlier = self.found.len();
    }
}

fn opened_loop(code: &str, statement: &Statement) -> Option<OpenLoop> {
    let found = PATTERNS.do_statement.captures(code)?;
    // Blanks mean nothing, so only the comma tells `do i = 1, n` from `doi = 1`.
    if found[0].ends_with('=') && !has_outer_comma(&code[found[0].len()..]) {
        return None;
    }
    let bytes = statement.bytes.clone();
    let kind = statement
        .directive
        .map_or(Kind::Loop, |_| Kind::DirectedLoop);
    let head = statement.directive.unwrap_or(bytes.start)..bytes.end;
    Some(OpenLoop {
        construct: Construct::new(kind, bytes).with_head(head),
        label: found[1].parse().ok(),
    })
}

/// The letters that lie in no brackets.
fn outside_brackets(code: &str) -> impl Iterator<Item = char> {
    let mut depth = 0;
    code.chars().filter(move |letter| {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => return depth == 0,
        }
        false
    })
}

fn has_outer_comma(code: &str) -> bool {
    outside_brackets(code).any(|letter| letter == ',')
}

/// Whether it is `where (…)` or `forall (…)` with no statement after it.
fn opens_mask(code: &str) -> bool {
    let mask = code.strip_prefix("where").or(code.strip_prefix("forall"));
    mask.is_some_and(|mask| mask.starts_with('(') && outside_brackets(mask).next().is_none())
}

fn kind_of(code: &str) -> Kind {
    if PATTERNS.array_work.is_match(code) {
        Kind::ArrayStatement
    } else if PATTERNS.element.is_match(code) {
        Kind::ElementStatement
    } else {
        Kind::Statement
    }
}
