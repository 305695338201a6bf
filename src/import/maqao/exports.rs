//! The text report and the workbook that ONE View writes on request.

use super::{RawRun, facts::Facts};
use crate::{
    import::{File, ImportError, MAX_UPLOAD_BYTES, archive, loop_table},
    model::Run,
};
use calamine::{Data, Reader, Xlsx};
use std::io::{self, Cursor, Read};

const SUMMARY_SHEET: &str = "Experiment_Summary";
const LOOPS_SHEET: &str = "Static_Optimization_Report";
/// Far beyond the columns of any export.
const WIDEST: usize = 2000;

pub fn is_workbook(file: &File) -> bool {
    archive::is_zip(&file.bytes)
        && zip::ZipArchive::new(Cursor::new(&file.bytes))
            .is_ok_and(|zip| zip.index_for_name("xl/workbook.xml").is_some())
}

pub fn is_text(file: &File) -> bool {
    let text = file.text();
    text.contains("Experiment Summary") && text.contains("Top 10 Loops") && text.contains("MAQAO")
}

pub fn read(file: &File) -> Result<RawRun, ImportError> {
    let (facts, rows) = if is_workbook(file) {
        workbook(file).map_err(|cause| ImportError::invalid(&file.path, cause))?
    } else {
        text(file)
    };
    let mut run = Run {
        name: "run_0".into(),
        loops: loop_table::read_rows(&file.path, rows)?,
        ..Run::default()
    };
    if !is_workbook(file) {
        run.warnings.push(
            "The text report lists at most ten loops, without their times. The experiment's folder has more.".into(),
        );
    }
    Ok(RawRun {
        run,
        facts,
        is_one_of_a_sweep: false,
    })
}

fn text(file: &File) -> (Facts, Vec<Vec<String>>) {
    let text = file.text();
    let mut facts = Facts::default();
    let (summary, loops) = text.rsplit_once("Top 10 Loops").unwrap_or_default();
    summary
        .lines()
        .filter_map(|line| line.split_once(":\t"))
        .for_each(|(name, value)| facts.add(name, value));
    let lines = loops
        .lines()
        .map(str::trim)
        .skip_while(|line| !line.starts_with("Loop Id"))
        .take_while(|line| !line.is_empty());
    let cells = |line: &str| {
        Some(
            line.strip_suffix('|')?
                .split('|')
                .map(|cell| cell.trim().to_owned())
                .collect(),
        )
    };
    (facts, lines.filter_map(cells).collect())
}

/// A loop's row holds its times, and the "Path AVG" row below it the static analysis.
fn workbook(file: &File) -> anyhow::Result<(Facts, Vec<Vec<String>>)> {
    check_expanded_size(file)?;
    let mut book: Xlsx<_> = Xlsx::new(Cursor::new(&file.bytes))?;
    anyhow::ensure!(
        book.sheet_names().iter().any(|name| name == SUMMARY_SHEET),
        "this workbook is not MAQAO's; save its table as CSV"
    );
    let mut facts = Facts::default();
    // The settings below the totals are defaults as often as facts.
    let is_setting = |row: &Vec<String>| {
        row.iter()
            .find(|cell| !cell.is_empty())
            .is_some_and(|name| name.contains('_'))
    };
    for row in sheet(&mut book, SUMMARY_SHEET)?
        .into_iter()
        .filter(|row| !is_setting(row))
    {
        if let [name, value, ..] = &row
            .iter()
            .filter(|cell| !cell.is_empty())
            .collect::<Vec<_>>()[..]
        {
            facts.add(name, value);
        }
    }
    let mut rows: Vec<Vec<String>> = Vec::new();
    for mut row in sheet(&mut book, LOOPS_SHEET)? {
        row.resize(rows.first().map_or(row.len(), Vec::len), String::new());
        let first = row.first().map_or("", String::as_str);
        if rows.is_empty() || first.starts_with("Loop ") {
            rows.push(row);
        } else if let ([_, .., own], "Path AVG") = (&mut rows[..], first) {
            own.iter_mut()
                .zip(row)
                .filter(|(cell, _)| cell.is_empty())
                .for_each(|(cell, mean)| *cell = mean);
        }
    }
    Ok((facts, rows))
}

/// Cell by cell, since a whole sheet is held as a rectangle, however few of its cells are filled.
fn sheet(book: &mut Xlsx<Cursor<&Vec<u8>>>, name: &str) -> anyhow::Result<Vec<Vec<String>>> {
    let mut reader = book.worksheet_cells_reader(name)?;
    let mut rows = Vec::<Vec<String>>::new();
    let mut current = None;
    while let Some(cell) = reader.next_cell()? {
        let row = cell.get_position().0;
        let column = cell.get_position().1 as usize;
        if current.replace(row) != Some(row) {
            anyhow::ensure!(
                rows.len() < 20_000,
                "the sheet {name} has more rows than any export"
            );
            rows.push(Vec::new());
        }
        if let Some(cells) = rows.last_mut().filter(|_| column < WIDEST) {
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = Data::from(cell.get_value().clone())
                .to_string()
                .trim()
                .to_owned();
        }
    }
    Ok(rows)
}

fn check_expanded_size(file: &File) -> anyhow::Result<()> {
    let mut zip = zip::ZipArchive::new(Cursor::new(&file.bytes))?;
    let mut room = MAX_UPLOAD_BYTES as u64;
    for index in 0..zip.len() {
        room -= io::copy(&mut zip.by_index(index)?.take(room), &mut io::sink())?;
        anyhow::ensure!(
            room > 0,
            "the limit is {} MiB for an expanded workbook",
            MAX_UPLOAD_BYTES >> 20
        );
    }
    Ok(())
}
