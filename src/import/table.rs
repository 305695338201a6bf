//! The one reader of delimited tables, as programs write them and as spreadsheets save them.

use super::{ImportError, Source, error::quoted};
use regex::Regex;
use std::{cell::OnceCell, sync::LazyLock};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down a header is looked for, below titles and notes.
const HEADER_WITHIN_BYTES: usize = 64 << 10;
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
    records: Vec<(usize, csv::StringRecord)>,
    /// Each column's decimal mark, worked out only where a figure could be read two ways.
    marks: Vec<OnceCell<Option<char>>>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table<'a>,
    record: &'a csv::StringRecord,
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

/// Where the header starts, and the delimiter under which it is one.
fn find_header(text: &str, is_header: &impl Fn(&Header) -> bool) -> Option<(usize, u8)> {
    let head = &text[..text.floor_char_boundary(HEADER_WITHIN_BYTES)];
    DELIMITERS
        .into_iter()
        .filter(|delimiter| head.as_bytes().contains(delimiter))
        .find_map(|delimiter| {
            let header = reader(head.as_bytes(), delimiter)
                .into_records()
                .map_while(Result::ok)
                .find(|record| is_header(&Header::new(record)))?;
            Some((header.position()?.byte() as usize, delimiter))
        })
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
        let (start, delimiter) = find_header(source.text, &is_header)
            .ok_or_else(|| source.error("no header row was found"))?;
        let bytes = source.text.as_bytes();
        let mut records = Vec::new();
        let mut counted_to = 0;
        let mut line = 1;
        for record in reader(&bytes[start..], delimiter).into_records() {
            let record = record.map_err(|error| source.error_at(line, error))?;
            // The csv crate places a record before the line ends that precede it.
            let mut offset = start
                + record
                    .position()
                    .map_or(0, |position| position.byte() as usize);
            offset += bytes[offset..]
                .iter()
                .take_while(|byte| matches!(byte, b'\r' | b'\n'))
                .count();
            line += bytes[counted_to..offset]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count();
            counted_to = offset;
            if records.len() > super::MAX_LOOPS {
                return Err(ImportError::too_large(
                    source.path,
                    format!("the limit is {} rows a table", super::MAX_LOOPS),
                ));
            }
            let repeats_header = records.first().is_some_and(|(_, header)| *header == record);
            if !repeats_header && record.iter().any(|cell| !cell.is_empty()) {
                records.push((line, record));
            }
        }
        Self::of(source, records)
    }

    /// The header comes first. Line 0 stands for a file without lines.
    pub fn of(
        source: &'a Source<'a>,
        mut records: Vec<(usize, csv::StringRecord)>,
    ) -> Result<Self, ImportError> {
        let (header_line, names) = records.remove(0);
        let table = Self {
            source,
            header: Header::new(&names),
            marks: vec![OnceCell::new(); names.len()],
            names: names.iter().map(str::to_owned).collect(),
            header_line,
            records,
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
            let cells = row.record.len();
            if cells < width {
                return Err(row.error(format!(
                    "the row has {cells} of the header's {width} cells; is the file cut off?"
                )));
            }
            if row
                .record
                .iter()
                .skip(self.names.len())
                .any(|cell| !cell.is_empty())
            {
                return Err(row.error(format!(
                    "the row has {cells} cells and the header {width}; quote text that holds the delimiter"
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
        self.records.iter().map(|(line, record)| Row {
            table: self,
            record,
            line: *line,
        })
    }

    /// The decimal mark that the column's other figures use, or failing that the table's.
    fn decimal_mark(&self, column: usize) -> Option<char> {
        fn only_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Result<Option<char>, ()> {
            let mut marks = cells.filter_map(|cell| match Figure::read(cell) {
                Some(Figure::Certain(_, mark)) => mark,
                _ => None,
            });
            let first = marks.next();
            if marks.all(|mark| Some(mark) == first) {
                Ok(first)
            } else {
                Err(())
            }
        }
        *self.marks[column].get_or_init(|| {
            let records = || self.records.iter().map(|(_, record)| record);
            let in_column = only_mark(records().filter_map(|record| record.get(column))).ok()?;
            in_column.or_else(|| only_mark(records().flatten()).ok().flatten())
        })
    }
}

impl<'a> Row<'a> {
    pub fn error(&self, cause: impl ToString) -> ImportError {
        self.table.source.error_at(self.line, cause)
    }

    /// The cell's text, unless it is empty or the table has no such column.
    pub fn text(&self, column: Option<usize>) -> Option<&'a str> {
        self.record.get(column?).filter(|cell| !cell.is_empty())
    }

    /// The cell's text, unless it is one of the ways to write "not measured".
    pub fn stated(&self, column: Option<usize>) -> Option<&'a str> {
        self.text(column).filter(|cell| !is_missing(cell))
    }

    pub fn number(&self, column: Option<usize>) -> Result<Option<f64>, ImportError> {
        let (Some(cell), Some(column)) = (self.stated(column), column) else {
            return Ok(None);
        };
        let refuse = |why: &str| {
            Err(self.error(format!(
                "{} under {} {why}",
                quoted(cell),
                quoted(&self.table.names[column])
            )))
        };
        match Figure::read(cell) {
            None => refuse("is not a number"),
            Some(Figure::Certain(value, _)) => Ok(Some(value)),
            Some(Figure::Either {
                mark,
                as_decimal,
                as_grouped,
            }) => match self.table.decimal_mark(column) {
                Some(decimal) if decimal == mark => Ok(Some(as_decimal)),
                Some(_) => Ok(Some(as_grouped)),
                None if mark == '.' => Ok(Some(as_decimal)),
                None => refuse(&format!(
                    "could be {as_decimal} or {as_grouped}; save the table without thousands separators and with decimal points"
                )),
            },
        }
    }

    pub fn whole(&self, column: Option<usize>) -> Result<Option<u32>, ImportError> {
        let (Some(cell), Some(index)) = (self.stated(column), column) else {
            return Ok(None);
        };
        let value = match Figure::read(cell) {
            Some(Figure::Either {
                as_decimal,
                as_grouped,
                ..
            }) if as_decimal.fract() != 0.0 => Some(as_grouped),
            _ => self.number(column)?,
        };
        match value.filter(|value| f64::from(*value as u32) == *value) {
            Some(value) => Ok(Some(value as u32)),
            None => Err(self.error(format!(
                "{} under {} is not a whole number",
                quoted(cell),
                quoted(&self.table.names[index])
            ))),
        }
    }
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// A number from a lone cell, where no other cells can settle its decimal mark.
pub fn lone_number(cell: &str) -> Option<f64> {
    match Figure::read(cell)? {
        Figure::Certain(value, _)
        | Figure::Either {
            mark: '.',
            as_decimal: value,
            ..
        } => Some(value),
        Figure::Either { .. } => None,
    }
}

enum Figure {
    /// With the decimal mark that its spelling proves, if any.
    Certain(f64, Option<char>),
    /// `1,234` or `1.234`.
    Either {
        mark: char,
        as_decimal: f64,
        as_grouped: f64,
    },
}

static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+]?[1-9][0-9]{0,2}(?:([,.'’ \u{a0}\u{202f}])[0-9]{3})+(?:([.,])[0-9]+)?$")
        .expect("a valid pattern")
});

impl Figure {
    fn read(cell: &str) -> Option<Self> {
        let cell = cell.trim_end_matches('%').trim_end().replace('−', "-");
        let plain = |text: &str| {
            text.replace(',', ".")
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite())
        };
        let Some(parts) = GROUPED.captures(&cell) else {
            return Some(Self::Certain(
                plain(&cell)?,
                cell.chars().find(|letter| matches!(letter, '.' | ',')),
            ));
        };
        let group = parts[1].chars().next()?;
        let decimal = parts.get(2).and_then(|mark| mark.as_str().chars().next());
        let separators: Vec<char> = cell
            .chars()
            .filter(|letter| !letter.is_ascii_digit() && !"+-".contains(*letter))
            .collect();
        match separators[..] {
            [mark @ ('.' | ',')] => Some(Self::Either {
                mark,
                as_decimal: plain(&cell)?,
                as_grouped: plain(&cell.replace(mark, ""))?,
            }),
            // `1,234.567` matches as two groups; its last mark is the decimal one.
            [first, .., last @ ('.' | ',')] if first != last => {
                Some(Self::Certain(plain(&cell.replace(first, ""))?, Some(last)))
            }
            _ if decimal.is_some() => None,
            _ => Some(Self::Certain(plain(&cell.replace(group, ""))?, None)),
        }
    }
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
