//! Reads Matrix Market coordinate files, and writes them as the kernels' harness wants them.

use super::{Stopped, Watch};
use anyhow::{Context, anyhow, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

/// The format allows 1024, which some comments pass.
const LONGEST_LINE: u64 = 1 << 20;
const GZIP: &[u8] = b"\x1f\x8b";
const LINES_BETWEEN_LOOKS: u64 = 1 << 14;

/// Sorted by row, with the diagonal first as in AMG. Repeated entries are summed.
#[derive(Debug)]
pub struct Matrix {
    pub rows: u32,
    pub columns: u32,
    entries: Vec<Entry>,
}

/// What the head of a file promises. Mirrored entries are counted.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub rows: u32,
    pub columns: u32,
    pub most_entries: f64,
}

#[derive(Debug)]
struct Entry {
    row: u32,
    column: u32,
    value: f64,
}

struct SizeLine {
    rows: u32,
    columns: u32,
    entries: u64,
}

struct Banner {
    has_values: bool,
    /// The factor of each entry's mirror image, where the file holds one triangle.
    mirror: Option<f64>,
}

impl Matrix {
    /// `admit` sees the size before any entry is read.
    pub fn read(
        path: &Path,
        admit: impl Fn(Size) -> anyhow::Result<()>,
        watch: &dyn Watch,
    ) -> anyhow::Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut file = BufReader::new(file);
        let is_packed = file.fill_buf().is_ok_and(|start| start.starts_with(GZIP));
        let mut lines = Lines {
            reader: match is_packed {
                true => Box::new(BufReader::new(MultiGzDecoder::new(file))),
                false => Box::new(file),
            },
            number: 0,
            watch,
        };
        Self::parse(&mut lines, admit)
            .with_context(|| format!("{}:{}", path.display(), lines.number.max(1)))
    }

    fn parse(
        lines: &mut Lines,
        admit: impl Fn(Size) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        let banner = Banner::parse(&lines.next()?.unwrap_or_default())?;
        let size_line = lines
            .next_data()?
            .context("the file ends before its size line")?;
        let SizeLine {
            rows,
            columns,
            entries: promised,
        } = parse_size(&size_line)?;
        ensure!(
            banner.mirror.is_none() || rows == columns,
            "a matrix of {rows} × {columns} cannot be symmetric"
        );
        admit(Size {
            rows,
            columns,
            most_entries: promised as f64 * if banner.mirror.is_some() { 2.0 } else { 1.0 },
        })?;
        let mut matrix = Self {
            rows,
            columns,
            entries: Vec::new(),
        };
        for found in 0..promised {
            let cut_off = || format!("the file ends after {found} of its {promised} entries");
            matrix.add(&lines.next_data()?.with_context(cut_off)?, &banner)?;
        }
        ensure!(
            lines.next_data()?.is_none(),
            "there are more entries than the {promised} that the size line gives"
        );
        matrix.sort();
        Ok(matrix)
    }

    fn add(&mut self, line: &str, banner: &Banner) -> anyhow::Result<()> {
        let mut words = line.split_ascii_whitespace();
        let row = words.next().context(banner.entry_form())?;
        let column = words.next().context(banner.entry_form())?;
        let value = words.next();
        ensure!(words.next().is_none(), banner.entry_form());
        let row = parse_index("row", row, self.rows)?;
        let column = parse_index("column", column, self.columns)?;
        let value = match (value, banner.has_values) {
            (Some(word), true) => parse_value(word)?,
            // With these signs every connection of a pattern is strong, as in a graph's Laplacian.
            (None, false) if row == column => 1.0,
            (None, false) => -1.0,
            _ => bail!(banner.entry_form()),
        };
        self.entries.push(Entry { row, column, value });
        match banner.mirror {
            Some(factor) if row != column => self.entries.push(Entry {
                row: column,
                column: row,
                value: factor * value,
            }),
            Some(factor) => ensure!(
                factor * value == value,
                "a skew-symmetric matrix has only zeros on its diagonal"
            ),
            None => {}
        }
        Ok(())
    }

    fn sort(&mut self) {
        self.entries.sort_unstable_by_key(|entry| {
            u64::from(entry.row) << 32
                | if entry.row == entry.column {
                    0
                } else {
                    u64::from(entry.column) + 1
                }
        });
        self.entries.dedup_by(|later, first| {
            let is_repeat = (later.row, later.column) == (first.row, first.column);
            if is_repeat {
                first.value += later.value;
            }
            is_repeat
        });
    }

    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    fn each_row(&self) -> impl Iterator<Item = &[Entry]> {
        let mut rest = self.entries.as_slice();
        (0..self.rows).map(move |row| {
            let length = rest.iter().take_while(|entry| entry.row == row).count();
            rest.split_off(..length).unwrap_or_default()
        })
    }

    /// Counted from 1, as in the file.
    pub fn first_row_without_diagonal(&self) -> Option<usize> {
        let has_diagonal = |row: &[Entry]| {
            row.first()
                .is_some_and(|it| it.row == it.column && it.value != 0.0)
        };
        self.each_row()
            .position(|row| !has_diagonal(row))
            .map(|row| row + 1)
    }

    /// The layout that `read_matrix` in kernels/harness/inputs.c reads.
    pub fn write_rows(&self, index_bits: u32, out: &mut impl Write) -> io::Result<()> {
        let lengths = self.each_row().map(|row| row.len() as u32);
        let columns = self.entries.iter().map(|entry| entry.column);
        for index in [self.rows, self.columns]
            .into_iter()
            .chain(lengths)
            .chain(columns)
        {
            match index_bits {
                32 => out.write_all(&index.to_ne_bytes())?,
                _ => out.write_all(&u64::from(index).to_ne_bytes())?,
            }
        }
        self.entries
            .iter()
            .try_for_each(|entry| out.write_all(&entry.value.to_ne_bytes()))?;
        out.flush()
    }
}

impl Banner {
    fn parse(line: &str) -> anyhow::Result<Self> {
        let line = line.to_ascii_lowercase();
        let [
            "%%matrixmarket" | "%matrixmarket",
            "matrix",
            format,
            field,
            symmetry,
        ] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            bail!(
                "a Matrix Market file begins with a line like \"%%MatrixMarket matrix \
                 coordinate real general\""
            );
        };
        ensure!(
            format == "coordinate",
            "the format is {format:?}; the kernels need a sparse, \"coordinate\" matrix"
        );
        let has_values = match field {
            "real" | "double" | "integer" => true,
            "pattern" => false,
            _ => bail!(
                "the values are {field:?}; the kernels take real, integer and pattern matrices"
            ),
        };
        let mirror = match symmetry {
            "general" => None,
            // Without imaginary parts, the two are the same.
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => bail!(
                "the symmetry is {symmetry:?}; the kernels take general, symmetric and \
                 skew-symmetric matrices"
            ),
        };
        Ok(Self { has_values, mirror })
    }

    fn entry_form(&self) -> &'static str {
        if self.has_values {
            "an entry is a row, a column and a value"
        } else {
            "a pattern's entry is a row and a column"
        }
    }
}

fn parse_size(line: &str) -> anyhow::Result<SizeLine> {
    let numbers: Option<Vec<u64>> = line
        .split_whitespace()
        .map(|word| word.parse().ok())
        .collect();
    let Some(&[rows, columns, entries]) = numbers.as_deref() else {
        bail!("the size line is three whole numbers: rows, columns and entries");
    };
    ensure!(rows.min(columns).min(entries) > 0, "the matrix is empty");
    ensure!(
        rows.max(columns) < i32::MAX as u64,
        "the limit for rows and columns is {}",
        i32::MAX - 1
    );
    Ok(SizeLine {
        rows: rows as u32,
        columns: columns as u32,
        entries,
    })
}

fn parse_index(what: &str, word: &str, count: u32) -> anyhow::Result<u32> {
    let index = word
        .parse()
        .ok()
        .filter(|index| (1..=count).contains(index));
    index
        .map(|index| index - 1)
        .ok_or_else(|| anyhow!("the {what} is \"{word:.40}\", but must lie between 1 and {count}"))
}

fn parse_value(word: &str) -> anyhow::Result<f64> {
    // Fortran writes the exponent of a double with a D.
    (word
        .parse()
        .or_else(|_| word.replace(['d', 'D'], "e").parse()))
    .ok()
    .filter(|value: &f64| value.is_finite())
    .ok_or_else(|| anyhow!("\"{word:.40}\" is not a finite number"))
}

struct Lines<'a> {
    reader: Box<dyn BufRead>,
    number: u64,
    watch: &'a dyn Watch,
}

impl Lines<'_> {
    fn next(&mut self) -> anyhow::Result<Option<String>> {
        ensure!(
            !(self.number.is_multiple_of(LINES_BETWEEN_LOOKS) && self.watch.should_stop()),
            Stopped
        );
        let mut bytes = Vec::new();
        if (&mut self.reader)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut bytes)?
            == 0
        {
            return Ok(None);
        }
        self.number += 1;
        ensure!(
            (bytes.len() as u64) < LONGEST_LINE,
            "the line is longer than a Matrix Market file's can be"
        );
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Skips comments and blank lines.
    fn next_data(&mut self) -> anyhow::Result<Option<String>> {
        while let Some(line) = self.next()? {
            if !matches!(
                line.trim_ascii_start().as_bytes().first(),
                None | Some(b'%')
            ) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}
