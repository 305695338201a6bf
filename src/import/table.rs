//! The one reader of delimited tables, as programs write them and as spreadsheets save them.

use super::{
    ImportError, Source,
    error::quoted,
    limits::Limit,
    number::{Marks, Number},
};
use std::cell::OnceCell;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down a header is looked for, below titles and notes.
const HEADER_WITHIN_BYTES: usize = 64 << 10;
/// It ends every page of MAQAO's that is copied from a browser.
const CLOSE_BUTTON: &str = "×";
const MISSING: [&str; 10] = [
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
    "not available",
    "not implemented yet",
];

/// Column names, reduced so that case, spaces and punctuation do not matter.
pub struct Header {
    keys: Vec<String>,
}

impl Header {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            keys: names.into_iter().map(column_key).collect(),
        }
    }

    /// The column under the first of `names` that the header has.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| {
            let key = column_key(name);
            self.keys.iter().position(|known| *known == key)
        })
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.column(names).is_some()
    }
}

/// `%` stays, since it alone tells `Time (%)` from `Time`.
fn column_key(name: &str) -> String {
    name.chars()
        .filter(|letter| letter.is_alphanumeric() || *letter == '%')
        .flat_map(char::to_lowercase)
        .collect()
}

pub struct Table<'a> {
    source: &'a Source<'a>,
    pub header: Header,
    pub names: Vec<String>,
    pub header_line: usize,
    records: Vec<Record>,
    /// Worked out only where a figure could be read two ways.
    marks_by_column: Vec<OnceCell<Marks>>,
    marks_overall: OnceCell<Marks>,
}

struct Record {
    line: usize,
    cells: csv::StringRecord,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table<'a>,
    cells: &'a csv::StringRecord,
    pub line: usize,
}

fn reader(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text)
}

struct HeaderStart {
    offset: usize,
    /// The one under which the row is a header.
    delimiter: u8,
}

fn find_header(text: &str, is_header: &impl Fn(&Header) -> bool) -> Option<HeaderStart> {
    let head = &text.as_bytes()[..text.floor_char_boundary(HEADER_WITHIN_BYTES)];
    let mut delimiters = DELIMITERS
        .into_iter()
        .filter(|delimiter| head.contains(delimiter));
    delimiters.find_map(|delimiter| {
        let mut records = reader(head, delimiter).into_records().map_while(Result::ok);
        let header = records.find(|record| is_header(&Header::new(record)))?;
        Some(HeaderStart {
            offset: header.position()?.byte() as usize,
            delimiter,
        })
    })
}

/// Comes before the csv crate sees a text, since that keeps eight bytes for even an empty cell.
pub fn check_cell_count(source: &Source, delimiter: u8) -> Result<(), ImportError> {
    let delimiters = source.text.matches(char::from(delimiter));
    Limit::Cells.check(source.path, delimiters.count())
}

pub fn has_header(source: &Source, is_header: impl Fn(&Header) -> bool) -> bool {
    find_header(source.text, &is_header).is_some()
}

impl<'a> Table<'a> {
    /// Reads the rows below the first one that `is_header` accepts.
    pub fn read(
        source: &'a Source<'a>,
        is_header: impl Fn(&Header) -> bool,
    ) -> Result<Self, ImportError> {
        let start = find_header(source.text, &is_header)
            .ok_or_else(|| source.error("no header row was found"))?;
        check_cell_count(source, start.delimiter)?;
        let bytes = source.text.as_bytes();
        let mut records: Vec<Record> = Vec::new();
        let mut counted_to = 0;
        let mut line = 1;
        for cells in reader(&bytes[start.offset..], start.delimiter).into_records() {
            let cells = cells.map_err(|error| source.error_at(line, error))?;
            Limit::Columns.check(source.path, cells.len())?;
            let mut offset = start.offset + cells.position().map_or(0, |at| at.byte() as usize);
            // The csv crate places a record before the line ends that precede it.
            while matches!(bytes.get(offset), Some(b'\r' | b'\n')) {
                offset += 1;
            }
            let passed = &bytes[counted_to..offset];
            line += passed.iter().filter(|byte| **byte == b'\n').count();
            counted_to = offset;
            let repeats_header = records.first().is_some_and(|header| header.cells == cells);
            let is_button = cells.len() == 1 && &cells[0] == CLOSE_BUTTON;
            if !repeats_header && !is_button && cells.iter().any(|cell| !cell.is_empty()) {
                Limit::Rows.check(source.path, records.len())?;
                records.push(Record { line, cells });
            }
        }
        Self::of_records(source, records)
    }

    /// A table that came from a page or a workbook, and so has no lines. The header comes first.
    pub fn of_rows(source: &'a Source<'a>, rows: &[Vec<String>]) -> Result<Self, ImportError> {
        let record = |row: &Vec<String>| Record {
            line: 0,
            cells: row.as_slice().into(),
        };
        Self::of_records(source, rows.iter().map(record).collect())
    }

    fn of_records(source: &'a Source<'a>, mut records: Vec<Record>) -> Result<Self, ImportError> {
        let header = records.remove(0);
        Limit::Columns.check(source.path, header.cells.len())?;
        let table = Self {
            source,
            header: Header::new(&header.cells),
            names: header.cells.iter().map(str::to_owned).collect(),
            header_line: header.line,
            records,
            marks_by_column: vec![OnceCell::new(); header.cells.len()],
            marks_overall: OnceCell::new(),
        };
        table.check_widths()?;
        Ok(table)
    }

    /// A row with a cell too few or too many would put figures under the wrong names.
    fn check_widths(&self) -> Result<(), ImportError> {
        let width = self
            .names
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1);
        for row in self.rows() {
            let cells = row.cells.len();
            if cells < width {
                return Err(row.error(format!(
                    "the row has {cells} of the header's {width} cells; is the file cut off?"
                )));
            }
            let mut surplus = row.cells.iter().skip(self.names.len());
            if surplus.any(|cell| !cell.is_empty()) {
                return Err(row.error(format!(
                    "the row has {cells} cells and the header {width}; quote text that holds the \
                     delimiter"
                )));
            }
        }
        Ok(())
    }

    /// The column under one of `names`. Two columns of that name are ambiguous.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, ImportError> {
        let Some(column) = self.header.column(names) else {
            return Ok(None);
        };
        if self.header.keys[column + 1..].contains(&self.header.keys[column]) {
            return Err(self.source.error_at(
                self.header_line,
                format!("two columns are named {}", quoted(&self.names[column])),
            ));
        }
        Ok(Some(column))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.records.iter().map(|record| Row {
            table: self,
            cells: &record.cells,
            line: record.line,
        })
    }

    /// The decimal mark that the column's other figures use, or failing that the table's.
    fn decimal_mark(&self, column: usize) -> Option<char> {
        let rows = || self.records.iter().map(|record| &record.cells);
        let in_column = || Marks::of(rows().filter_map(|cells| cells.get(column)));
        let marks = match *self.marks_by_column[column].get_or_init(in_column) {
            Marks::None => *self
                .marks_overall
                .get_or_init(|| Marks::of(rows().flatten())),
            marks => marks,
        };
        match marks {
            Marks::Only(mark) => Some(mark),
            Marks::None | Marks::Mixed => None,
        }
    }
}

impl<'a> Row<'a> {
    pub fn path(&self) -> &'a str {
        self.table.source.path
    }

    pub fn error(&self, cause: impl ToString) -> ImportError {
        self.table.source.error_at(self.line, cause)
    }

    /// The cell's text, unless it is empty or the table has no such column.
    pub fn text(&self, column: Option<usize>) -> Option<&'a str> {
        self.cells.get(column?).filter(|cell| !cell.is_empty())
    }

    /// The cell's text, unless it is one of the ways to write "not measured".
    pub fn stated(&self, column: Option<usize>) -> Option<&'a str> {
        self.text(column).filter(|cell| !is_missing(cell))
    }

    pub fn number(&self, column: Option<usize>) -> Result<Option<f64>, ImportError> {
        let Some((cell, column)) = self.stated(column).zip(column) else {
            return Ok(None);
        };
        let value = match Number::read(cell) {
            None => return Err(self.bad_cell(column, "is not a number")),
            Some(Number::Certain { value, .. }) => value,
            Some(Number::Either {
                mark,
                as_decimal,
                as_grouped,
            }) => match self.table.decimal_mark(column) {
                Some(decimal) if decimal == mark => as_decimal,
                Some(_) => as_grouped,
                None if mark == '.' => as_decimal,
                None => {
                    let why = format!(
                        "could be {as_decimal} or {as_grouped}; save the table without thousands \
                         separators and with decimal points"
                    );
                    return Err(self.bad_cell(column, &why));
                }
            },
        };
        Ok(Some(value))
    }

    pub fn whole(&self, column: Option<usize>) -> Result<Option<u32>, ImportError> {
        let Some((cell, column)) = self.stated(column).zip(column) else {
            return Ok(None);
        };
        let value = match Number::read(cell) {
            Some(Number::Either {
                as_decimal,
                as_grouped,
                ..
            }) if as_decimal.fract() != 0.0 => Some(as_grouped),
            _ => self.number(Some(column))?,
        };
        match value.filter(|value| f64::from(*value as u32) == *value) {
            Some(value) => Ok(Some(value as u32)),
            None => Err(self.bad_cell(column, "is not a whole number")),
        }
    }

    fn bad_cell(&self, column: usize, why: &str) -> ImportError {
        let cell = quoted(&self.cells[column]);
        let name = quoted(&self.table.names[column]);
        self.error(format!("{cell} under {name} {why}"))
    }
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<Vec<f64>, String> {
        let source = Source {
            path: "t.csv",
            text,
        };
        let table =
            Table::read(&source, |header| header.has(&["v"])).map_err(|error| error.to_string())?;
        let column = table.header.column(&["v"]);
        table
            .rows()
            .map(|row| {
                row.number(column)
                    .map(Option::unwrap)
                    .map_err(|error| error.to_string())
            })
            .collect()
    }

    #[test]
    fn other_figures_settle_a_separator() {
        assert_eq!(values("k;v\na;1,234\nb;0,5"), Ok(vec![1.234, 0.5]));
        assert_eq!(
            values("k;v\na;1.234\nb;0,5\nc;1.234,5"),
            Ok(vec![1234.0, 0.5, 1234.5])
        );
        assert_eq!(
            values("k,v\na,\"1,234\"\nb,0.5\nc,\"1,234.567\""),
            Ok(vec![1234.0, 0.5, 1234.567])
        );
        assert_eq!(
            values("k\tv\na\t1.234\nb\t29.73 %\nc\t1 234 567"),
            Ok(vec![1.234, 29.73, 1_234_567.0])
        );
    }

    #[test]
    fn a_truly_ambiguous_figure_is_refused_with_its_line() {
        let error = values("title\r\n\r\nk;v\r\n\r\na;1,234\r\n").unwrap_err();
        assert!(
            error.starts_with("t.csv, line 5: \"1,234\" under \"v\" could be 1.234 or 1234"),
            "{error}"
        );
    }

    #[test]
    fn nonsense_is_not_a_number() {
        for cell in ["1.2.3", "inf", "1,2,3", "1.234.5", "12abc"] {
            assert!(
                values(&format!("k;v\na;{cell}"))
                    .unwrap_err()
                    .contains("is not a number"),
                "{cell}"
            );
        }
    }
}
