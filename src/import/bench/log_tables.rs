//! Delimited tables within a log, where each run prints its header anew, amid other output.

use super::{log, results::Results};
use crate::import::{
    ImportError, Source,
    limits::{Limit, Tally},
    number::lone_number,
    patterns::patterns,
    table::{Header, Row, Table},
};
use regex::Regex;
use std::collections::BTreeMap;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const MAX_HEADER_BYTES: usize = 4096;

patterns! {
    /// Four names or more and no figure.
    OTHER_HEADER = r"^(?:[A-Za-z][\w/-]*[,;\t|]){3,}(?:[A-Za-z][\w/-]*)?$";
    /// Two cells of one word each, which prose and JSON do not start with.
    ROW_START = concat!(
        r#"^ *"?[\w.+-]*"? *[,;\t|] *"#,
        r#""?[\w.+()-]*(?:[,:] ?[\w.+)-]+)?"? *(?:[,;\t|]|$)"#,
    );
    COMPLEX = r"\(([^(),]*),([^(),]*)\)";
}

/// How to tell a table's header. `hint` spares most lines the closer look.
pub struct Heading {
    pub hint: &'static std::sync::LazyLock<Regex>,
    pub is_header: fn(&Header) -> bool,
}

impl Heading {
    pub fn is(&self, line: &str) -> bool {
        line.len() <= MAX_HEADER_BYTES
            && self.hint.is_match(line)
            && (self.is_header)(&Header::new(line.split(DELIMITERS)))
    }

    pub fn is_in(&self, source: &Source) -> bool {
        self.hint.is_match(source.text) && source.text.lines().any(|line| self.is(line))
    }

    /// What `read` makes of each row, by line number. A header without a whole row gets a warning.
    pub fn rows<T>(
        &self,
        source: &Source,
        results: &mut Results,
        mut read: impl FnMut(&Table, Row) -> Result<Option<T>, ImportError>,
    ) -> Result<BTreeMap<usize, T>, ImportError> {
        let mut found = BTreeMap::new();
        for Gathered { text, lines } in self.gather(source, results)?.into_values() {
            let in_log = |line: usize| lines[(line - 1).min(lines.len() - 1)];
            let relocated = |error: ImportError| ImportError {
                line: error.line.map(in_log),
                ..error
            };
            let part = Source {
                path: source.path,
                text: &text,
            };
            let table = Table::read(&part, self.is_header).map_err(relocated)?;
            for row in table.rows() {
                if let Some(item) = read(&table, row).map_err(relocated)? {
                    found.insert(in_log(row.line), item);
                }
            }
        }
        Ok(found)
    }

    /// One clean table for each distinct header.
    fn gather<'a>(
        &self,
        source: &Source<'a>,
        results: &mut Results,
    ) -> Result<BTreeMap<&'a str, Gathered>, ImportError> {
        let mut tables = BTreeMap::new();
        let mut open: Option<OpenTable> = None;
        let mut header_without_row = None;
        let mut tally = Tally::default();
        for (number, line) in log::raw_lines(source) {
            if self.is(line) {
                if let Some(start) = header_without_row.replace(number) {
                    results.cut_off(source, start);
                }
                // Each distinct header starts a series, at the least.
                Limit::Series.check(source.path, tables.len())?;
                let delimiter = DELIMITERS
                    .into_iter()
                    .max_by_key(|mark| line.matches(*mark).count())
                    .unwrap_or(',');
                let table = tables.entry(line).or_insert_with(|| Gathered {
                    text: format!("{line}\n"),
                    lines: vec![number],
                });
                open = Some(OpenTable {
                    table,
                    delimiter,
                    width: filled_cells(line, delimiter),
                });
            } else if OTHER_HEADER.is_match(line) {
                open = None;
            } else if let Some(open) = &mut open
                && is_row(line, open.delimiter)
            {
                header_without_row = None;
                tally.add(Limit::Rows, 1);
                tally.check(source.path)?;
                if !open.add_if_it_fits(number, line) {
                    let why = "this row is cut off or does not fit its header, and was left out.";
                    results.warn(source, number, why);
                }
            }
        }
        if let Some(start) = header_without_row {
            results.cut_off(source, start);
        }
        Ok(tables)
    }
}

/// A header and its rows, without the output between them.
struct Gathered {
    text: String,
    /// The log's number for each line of `text`.
    lines: Vec<usize>,
}

struct OpenTable<'a> {
    table: &'a mut Gathered,
    delimiter: char,
    width: usize,
}

impl OpenTable<'_> {
    fn add_if_it_fits(&mut self, number: usize, line: &str) -> bool {
        // A complex number's comma is no delimiter.
        let row = COMPLEX.replace_all(line, "($1:$2)");
        let widths = filled_cells(&row, self.delimiter)..=cells(&row, self.delimiter);
        let fits = widths.contains(&self.width);
        if fits {
            self.table.text.extend([&row, "\n"]);
            self.table.lines.push(number);
        }
        fits
    }
}

fn is_row(line: &str, delimiter: char) -> bool {
    let figures = line
        .split(delimiter)
        .filter(|cell| lone_number(cell.trim_matches([' ', '"'])).is_some())
        .count();
    let is_json = line.contains(['{', '[']);
    line.contains(delimiter)
        && ((figures > 0 && ROW_START.is_match(line)) || (figures > 2 && !is_json))
}

fn cells(line: &str, delimiter: char) -> usize {
    1 + line
        .split('"')
        .step_by(2)
        .map(|unquoted| unquoted.matches(delimiter).count())
        .sum::<usize>()
}

fn filled_cells(line: &str, delimiter: char) -> usize {
    cells(line.trim_end_matches([delimiter, ' ']), delimiter)
}

/// The cell's figure, which may be infinite. `None` where the cell is empty.
pub fn figure(row: Row, column: Option<usize>) -> Result<Option<f64>, ImportError> {
    match row.text(column).map(log::number) {
        None => Ok(None),
        Some(Some(value)) if !value.is_finite() => Ok(Some(value)),
        Some(_) => Ok(Some(row.number(column)?.unwrap_or(f64::NAN))),
    }
}
