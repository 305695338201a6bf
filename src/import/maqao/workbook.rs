//! The xlsx workbook that ONE View writes on request.

use super::{RawRun, facts::Facts};
use crate::import::{
    File, ImportError, MAX_UPLOAD_BYTES, archive,
    limits::{Limit, Tally},
    loop_columns,
};
use calamine::{Data, Reader, Xlsx};
use std::{
    collections::BTreeMap,
    io::{Cursor, Read},
};

const SUMMARY_SHEET: &str = "Experiment_Summary";
const LOOPS_SHEET: &str = "Static_Optimization_Report";
/// Far beyond the rows of any export.
const MOST_ROWS: usize = 20_000;

type Workbook<'a> = Xlsx<Cursor<&'a Vec<u8>>>;
/// The cells that are not empty, by column.
type SheetRow = BTreeMap<u32, String>;

pub fn recognise(file: &File) -> bool {
    archive::is_zip(&file.bytes)
        && zip::ZipArchive::new(Cursor::new(&file.bytes))
            .is_ok_and(|zip| zip.index_for_name("xl/workbook.xml").is_some())
}

pub fn read(file: &File) -> Result<RawRun, ImportError> {
    // Our own errors keep their mark of being too large; the libraries' get the file's name.
    read_sheets(file).map_err(|error| {
        error
            .downcast()
            .unwrap_or_else(|cause| ImportError::invalid(&file.path, cause))
    })
}

fn read_sheets(file: &File) -> anyhow::Result<RawRun> {
    check_expanded_size(file)?;
    let mut book: Workbook = Xlsx::new(Cursor::new(&file.bytes))?;
    anyhow::ensure!(
        book.sheet_names().iter().any(|name| name == SUMMARY_SHEET),
        "this workbook is not MAQAO's; save its table as CSV"
    );
    let mut raw = RawRun::named("run_0");
    raw.facts = facts_of(&sheet(&mut book, SUMMARY_SHEET, &file.path)?);
    let loops = table_of_loops(sheet(&mut book, LOOPS_SHEET, &file.path)?);
    raw.run.loops = loop_columns::read_rows(&file.path, &loops)?;
    Ok(raw)
}

fn facts_of(summary: &[SheetRow]) -> Facts {
    let mut facts = Facts::default();
    for row in summary {
        let mut cells = row.values();
        // The names with `_` are settings, whose values are defaults as often as facts.
        if let Some((name, value)) = cells.next().zip(cells.next())
            && !name.contains('_')
        {
            facts.add(name, value);
        }
    }
    facts
}

/// A loop's row holds its times, and the "Path AVG" row below it the static analysis.
fn table_of_loops(sheet: Vec<SheetRow>) -> Vec<Vec<String>> {
    let mut rows: Vec<SheetRow> = Vec::new();
    for row in sheet {
        let first = row.get(&0).map_or("", String::as_str);
        if rows.is_empty() || first.starts_with("Loop ") {
            rows.push(row);
        } else if first == "Path AVG"
            && let [_header, .., own] = &mut rows[..]
        {
            for (column, mean) in row {
                own.entry(column).or_insert(mean);
            }
        }
    }
    // An export has hundreds of columns, of which few are read.
    let header = rows.first().into_iter().flatten();
    let columns: Vec<u32> = header
        .filter(|(_, name)| loop_columns::is_known(name))
        .map(|(column, _)| *column)
        .collect();
    let picked = |mut row: SheetRow| {
        columns
            .iter()
            .map(|column| row.remove(column).unwrap_or_default())
            .collect()
    };
    rows.into_iter().map(picked).collect()
}

/// Cell by cell, since calamine holds a whole sheet as a rectangle, however few of its cells are
/// filled.
fn sheet(book: &mut Workbook, name: &str, path: &str) -> anyhow::Result<Vec<SheetRow>> {
    /// Far beyond the columns of any export.
    const WIDEST: u32 = 2_000;
    let mut reader = book.worksheet_cells_reader(name)?;
    let mut rows: BTreeMap<u32, SheetRow> = BTreeMap::new();
    let mut tally = Tally::default();
    while let Some(cell) = reader.next_cell()? {
        let (row, column) = cell.get_position();
        let text = Data::from(cell.get_value().clone()).to_string();
        // Any number of cells can refer to one long text.
        tally.add_text(&text);
        tally.check(path)?;
        let cells = rows.entry(row).or_default();
        if column < WIDEST && !text.trim().is_empty() {
            cells.insert(column, text.trim().to_owned());
        }
        if rows.len() > MOST_ROWS {
            let cause = format!("the limit is {MOST_ROWS} rows a sheet, which {name} passes");
            return Err(ImportError::too_large(path, cause).into());
        }
    }
    Ok(rows.into_values().collect())
}

fn check_expanded_size(file: &File) -> anyhow::Result<()> {
    let mut zip = zip::ZipArchive::new(Cursor::new(&file.bytes))?;
    let mut room = MAX_UPLOAD_BYTES;
    let mut tally = Tally::default();
    for index in 0..zip.len() {
        let mut xml = Vec::new();
        room -= zip
            .by_index(index)?
            .take(room as u64)
            .read_to_end(&mut xml)?;
        if room == 0 {
            let limit = MAX_UPLOAD_BYTES >> 20;
            let cause = format!("the limit is {limit} MiB for an expanded workbook");
            return Err(ImportError::too_large(&file.path, cause).into());
        }
        let is_start_tag = |pair: &&[u8]| pair[0] == b'<' && pair[1] != b'/';
        tally.add(Limit::Nodes, xml.windows(2).filter(is_start_tag).count());
        tally.check(&file.path)?;
    }
    Ok(())
}
