//! The tables in a file: plain ones, one after another, or those that a diff or a commit mail adds.

use crate::import::{ImportError, Source, cells, limits::Limit, patterns::patterns, table::Header};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// Fewer than any row has, and more than prompts and warnings have.
const FEWEST_DELIMITERS: usize = 5;
/// The scripts print six significant digits, less a trailing zero.
const FEWEST_DIGITS: usize = 5;

patterns! {
    ADDED_HEADER = r"(?m)^\+m,n,k,[A-Za-z,]*,GFLOPS\s*$";
    HUNK = r"(?m)^@@ -([0-9]+)(?:,[0-9]+)? \+[0-9]+(?:,([0-9]+))? @@";
}

/// A header and its rows. Other lines are blank, so that a row's line can be worked out.
pub struct Piece<'a> {
    pub path: &'a str,
    pub first_line: usize,
    pub text: String,
}

pub fn adds_header(text: &str) -> bool {
    ADDED_HEADER.is_match(text)
}

pub struct Pieces<'a> {
    pub tables: Vec<Piece<'a>>,
    /// Of what could not be read.
    pub warnings: Vec<String>,
}

pub fn split<'a>(source: &Source<'a>) -> Result<Pieces<'a>, ImportError> {
    let mut splitter = Splitter {
        upload: source.path,
        path: source.path,
        ..Splitter::default()
    };
    let is_diff = adds_header(source.text) || HUNK.is_match(source.text);
    for (number, line) in (1..).zip(source.text.split_inclusive('\n')) {
        let content = if is_diff {
            splitter.read_diff_line(line)
        } else {
            line
        };
        splitter.read_line(number, content);
        Limit::Series.check(source.path, splitter.pieces.len())?;
        Limit::Warnings.check(source.path, splitter.warnings.len())?;
    }
    splitter.end_file();
    Ok(Pieces {
        tables: splitter.pieces,
        warnings: splitter.warnings,
    })
}

#[derive(Default)]
struct Splitter<'a> {
    upload: &'a str,
    path: &'a str,
    /// Lines that the hunks of this file announced and have not yet shown.
    lines_due: usize,
    /// Whether the file existed before, so that its hunks hold only a part of it.
    is_changed: bool,
    is_cut: bool,
    has_rows_without_header: bool,
    open: Option<Piece<'a>>,
    pieces: Vec<Piece<'a>>,
    warnings: Vec<String>,
}

impl<'a> Splitter<'a> {
    /// What the line holds in the file's new version.
    fn read_diff_line(&mut self, line: &'a str) -> &'a str {
        if let Some(path) = line
            .strip_prefix("+++ ")
            .filter(|path| path.len() <= cells::LONGEST_HEADING)
        {
            self.end_file();
            self.path = path
                .split('\t')
                .next()
                .unwrap_or(path)
                .trim()
                .trim_start_matches("b/");
        } else if let Some(hunk) = HUNK.captures(line) {
            self.is_changed |= &hunk[1] != "0";
            self.is_cut |= self.lines_due > 0;
            self.lines_due = hunk
                .get(2)
                .map_or(1, |count| count.as_str().parse().unwrap_or(0));
        } else if line.starts_with("diff ") || line.trim_end() == "--" {
            self.end_file();
        } else if line.starts_with('+')
            || (self.is_changed && self.lines_due > 0 && !line.starts_with(['-', '\\', '\n']))
        {
            self.lines_due = self.lines_due.saturating_sub(1);
            return line.strip_prefix('+').unwrap_or(line);
        }
        "\n"
    }

    fn read_line(&mut self, number: usize, line: &str) {
        let is_wide = line.matches(DELIMITERS).count() >= FEWEST_DELIMITERS;
        let is_row = line
            .trim_start_matches([' ', '"'])
            .starts_with(|first: char| first.is_ascii_digit());
        if is_wide && !is_row && is_header(line) {
            let piece = Piece {
                path: self.path,
                first_line: number,
                text: String::new(),
            };
            self.pieces.extend(self.open.replace(piece));
        }
        let Some(piece) = &mut self.open else {
            self.has_rows_without_header |= is_wide && is_row && self.path != self.upload;
            return;
        };
        if is_row && !line.ends_with('\n') && is_half_written(line, &piece.text) {
            self.is_cut = true;
        } else if is_wide || (is_row && line.contains(DELIMITERS)) {
            piece.text += line;
        } else {
            piece.text += "\n";
        }
    }

    fn end_file(&mut self) {
        let has_table = self.open.is_some();
        let fault = if has_table && (self.is_cut || self.lines_due > 0) {
            Some("is cut off; the rows before the cut were read")
        } else if has_table && self.is_changed {
            Some("is only changed by this diff, which may not show all its rows")
        } else if self.has_rows_without_header && self.path.ends_with(".csv") {
            Some("was not read, because the diff does not show its header")
        } else {
            None
        };
        let file = if self.path == self.upload {
            "the file"
        } else {
            self.path
        };
        self.warnings
            .extend(fault.map(|fault| format!("{}: {file} {fault}.", self.upload)));
        self.pieces.extend(self.open.take());
        self.lines_due = 0;
        self.is_changed = false;
        self.is_cut = false;
        self.has_rows_without_header = false;
    }
}

fn is_header(line: &str) -> bool {
    line.len() <= cells::LONGEST_HEADING && super::is_header(&Header::new(line.split(DELIMITERS)))
}

/// The rate ends the row, so a cut inside it shows only in its having fewer digits than it should.
fn is_half_written(line: &str, before: &str) -> bool {
    let (_, previous) = cells::split_unfinished_line(before.trim_end_matches('\n'));
    let header = before.lines().next().unwrap_or_default();
    let delimiter = header
        .chars()
        .find(|letter| DELIMITERS.contains(letter))
        .unwrap_or(',');
    let digits = |row: &str| {
        let last = row.rsplit(delimiter).next().unwrap_or_default();
        last.chars()
            .filter(char::is_ascii_digit)
            .skip_while(|digit| *digit == '0')
            .count()
    };
    let expected = if previous == header {
        FEWEST_DIGITS
    } else {
        digits(previous).min(FEWEST_DIGITS)
    };
    line.matches(delimiter).count() < header.matches(delimiter).count() || digits(line) < expected
}
