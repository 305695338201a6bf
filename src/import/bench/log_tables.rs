//! Delimited tables within a log, where each run prints its header anew, amid other output.

use super::log::{self, Results, patterns};
use crate::import::{
    ImportError, Source,
    table::{Header, Row, Table, lone_number},
};
use regex::Regex;
use std::collections::BTreeMap;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const MAX_HEADER_BYTES: usize = 4096;

patterns! {
    /// Four names or more and no figure.
    OTHER_HEADER = r"^(?:[A-Za-z][\w/-]*[,;\t|]){3,}(?:[A-Za-z][\w/-]*)?$";
    /// Two cells of one word each, which prose and JSON do not start with.
    ROW_START = r#"^ *"?[\w.+-]*"? *[,;\t|] *"?[\w.+()-]*(?:[,:] ?[\w.+)-]+)?"? *(?:[,;\t|]|$)"#;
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
        read: impl Fn(&Table, Row) -> Result<Option<T>, ImportError>,
    ) -> Result<BTreeMap<usize, T>, ImportError> {
        let mut found = BTreeMap::new();
        for (text, lines) in self.gather(source, results).into_values() {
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
                found.extend(
                    read(&table, row)
                        .map_err(relocated)?
                        .map(|item| (in_log(row.line), item)),
                );
            }
        }
        Ok(found)
    }

    /// One clean table for each distinct header, with the log's number for each of its lines.
    fn gather<'a>(
        &self,
        source: &Source<'a>,
        results: &mut Results,
    ) -> BTreeMap<&'a str, (String, Vec<usize>)> {
        let mut tables = BTreeMap::new();
        let mut current = None;
        let mut without_row = None;
        for (number, line) in log::raw_lines(source) {
            if self.is(line) {
                without_row
                    .replace(number)
                    .into_iter()
                    .for_each(|start| results.cut_off(source, start));
                let delimiter = DELIMITERS
                    .into_iter()
                    .max_by_key(|mark| line.matches(*mark).count())
                    .unwrap_or(',');
                let table = tables
                    .entry(line)
                    .or_insert_with(|| (format!("{line}\n"), vec![number]));
                current = Some((table, delimiter, filled_cells(line, delimiter)));
            } else if OTHER_HEADER.is_match(line) {
                current = None;
            } else if let Some(((text, lines), delimiter, width)) = &mut current
                && is_row(line, *delimiter)
            {
                without_row = None;
                let row = COMPLEX.replace_all(line, "($1:$2)");
                if (filled_cells(&row, *delimiter)..=cells(&row, *delimiter)).contains(width) {
                    text.extend([&row, "\n"]);
                    lines.push(number);
                } else {
                    results.warn(
                        source,
                        number,
                        "this row is cut off or does not fit its header, and was left out.",
                    );
                }
            }
        }
        without_row
            .into_iter()
            .for_each(|start| results.cut_off(source, start));
        tables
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
