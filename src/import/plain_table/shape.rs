//! Whether a file is a table and nothing else. Any text has commas, so this asks for a lot.

use super::heading;
use crate::import::{Source, cells, loop_table, number::lone_number, patterns::patterns, table};
use regex::Regex;
use std::collections::VecDeque;

const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// Titles above the header, not counting comments.
const MOST_TITLES: usize = 5;
const ROWS_LOOKED_AT: usize = 200;
pub const MOST_COLUMNS: usize = 1024;
/// So much of a line shows whether it is a row. The table's reader gets all of it.
const BYTES_LOOKED_AT: usize = 1 << 20;
const CELLS_LOOKED_AT: usize = 4 * MOST_COLUMNS;
const MOST_WORDS_A_HEADING: usize = 8;

patterns! {
    NUMBER = r"^[-+−]?[.,]?[0-9][0-9.,'’ \u{a0}\u{202f}]*([eE][-+]?[0-9]+)?\s*%?$";
    WIDE_GAP = r"\s{2,}|\t";
    /// Two ways to part `size Time (ms) Peak rate (GB/s)`, where single spaces do not tell.
    WORD_AND_UNIT = r"\S+(?: [(\[][^)\]]{1,40}[)\]])?";
    WORDS_UP_TO_UNIT = r"^\S+(?: [(\[][^)\]]{1,40}[)\]])?|[^)\]]+[)\]]?";
}

pub struct BareTable {
    /// The file with everything but the header and the rows blanked, so that lines keep their
    /// numbers.
    pub text: String,
    pub names: Vec<String>,
    pub is_cut: bool,
}

/// Looks like a figure, though it may prove ambiguous. Dates and versions do not.
pub fn is_figure(cell: &str) -> bool {
    let is_dotted = cell.matches('.').count() > 1 && lone_number(cell).is_none();
    (NUMBER.is_match(cell) && !is_dotted) || cells::is_not_finite(cell)
}

pub fn find(source: &Source) -> Option<BareTable> {
    if source.text.contains('\0') {
        return None;
    }
    let text = cells::with_plain_line_ends(source.text);
    let found = DELIMITERS
        .into_iter()
        .find_map(|delimiter| delimited(&text, delimiter))
        .or_else(|| delimited(&aligned_as_tabs(&text)?, b'\t'))?;
    let header = Source {
        path: source.path,
        text: &found.names.join("\t"),
    };
    let is_meant_for_loops = loop_table::near_miss(&header).is_some();
    (!is_meant_for_loops).then_some(found)
}

/// Blank lines, rows of empty cells, and Markdown's rules and fences.
fn is_blank(line: &str) -> bool {
    line.starts_with("```")
        || line
            .chars()
            .all(|letter| letter.is_whitespace() || "-=+:|,;\"".contains(letter))
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn split(line: &str, delimiter: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .from_reader(&line.as_bytes()[..line.floor_char_boundary(BYTES_LOOKED_AT)]);
    let record = reader
        .records()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    record
        .iter()
        .take(CELLS_LOOKED_AT)
        .map(|cell| cell.trim().to_owned())
        .collect()
}

fn delimited(text: &str, delimiter: u8) -> Option<BareTable> {
    let (header_index, names) = find_header(text, delimiter)?;
    let is_row =
        |index: usize, line: &str| index > header_index && !is_blank(line) && !is_comment(line);
    let (finished, unfinished) = cells::split_unfinished_line(text);
    let last = split(unfinished, delimiter);
    let is_cut = is_row(finished.lines().count(), unfinished)
        && last.len() < names.len()
        && (last.len() > 1 || last.first().is_some_and(|cell| is_figure(cell)));
    let lines = if is_cut { finished } else { text }.lines().enumerate();
    let rows: Vec<Vec<String>> = lines
        .clone()
        .filter(|(index, line)| is_row(*index, line))
        .take(ROWS_LOOKED_AT)
        .map(|(_, line)| split(line, delimiter))
        .collect();
    if !holds_figures(&names, &rows) {
        return None;
    }
    let mut text = String::new();
    for (index, line) in lines {
        if index > 0 {
            text.push('\n');
        }
        if index == header_index {
            text += line.trim_start_matches('#');
        } else if is_row(index, line) {
            text += line;
        }
    }
    Some(BareTable {
        text,
        names,
        is_cut,
    })
}

/// The header's line, from 0, and its names. It is the nearest fitting line above the first row of
/// figures, and may be a comment.
fn find_header(text: &str, delimiter: u8) -> Option<(usize, Vec<String>)> {
    let lines = || text.lines().enumerate().filter(|(_, line)| !is_blank(line));
    let has_figure = |line: &str| {
        split(line, delimiter)
            .iter()
            .skip(1)
            .any(|cell| is_figure(cell))
    };
    let (first_row, row) = lines()
        .filter(|(_, line)| !is_comment(line))
        .take(MOST_TITLES + 2)
        .find(|(_, line)| has_figure(line))?;
    let width = split(row, delimiter).len();
    // Rows without a figure may lie between the header and the first that has one.
    let mut nearest = VecDeque::new();
    for above in lines().take_while(|(index, _)| *index < first_row) {
        nearest.push_front(above);
        nearest.truncate(MOST_TITLES);
    }
    nearest.into_iter().find_map(|(index, line)| {
        let names = split(line.trim_start_matches('#'), delimiter);
        let is_stated = names.iter().skip(1).any(|name| !table::is_missing(name));
        let fits = is_header(&names) && is_stated && names.len().abs_diff(width) <= 1;
        fits.then_some((index, names))
    })
}

/// Short names, without the punctuation of sentences or of code.
fn is_header(names: &[String]) -> bool {
    let is_name = |name: &String| {
        !is_figure(name)
            && name.len() <= cells::LONGEST_HEADING
            && name.split_whitespace().count() <= MOST_WORDS_A_HEADING
            && !name.contains(['{', '}', ';', '"', '\\', '`'])
            && !name.contains(" = ")
            && !name.ends_with(['!', '?', ':'])
            && name.matches(['(', '[']).count() == name.matches([')', ']']).count()
    };
    (2..=MOST_COLUMNS).contains(&names.len()) && names.iter().all(is_name)
}

/// A few ragged rows pass, so that the table's reader can name their lines.
fn holds_figures(names: &[String], rows: &[Vec<String>]) -> bool {
    let fits = |row: &&Vec<String>| {
        row.len() >= names.len() && row[names.len()..].iter().all(String::is_empty)
    };
    let has_figures = |column: usize| {
        let stated = rows
            .iter()
            .filter_map(|row| row.get(column))
            .filter(|cell| !table::is_missing(cell));
        let (figures, texts): (Vec<_>, Vec<_>) = stated.partition(|cell| is_figure(cell));
        !names[column].is_empty() && figures.len() > texts.len()
    };
    let is_prose = |row: &Vec<String>| {
        row.iter().skip(1).all(String::is_empty) && !row.iter().any(|cell| is_figure(cell))
    };
    // A single row of many fields without a unit is a record of settings.
    let is_record = rows.len() == 1
        && names.len() > 2
        && !names
            .iter()
            .any(|name| heading::states_known_unit(name) || name == "x");
    !is_record
        && rows.iter().filter(fits).count() * 2 > rows.len()
        && !rows
            .iter()
            .any(|row| row.len() < names.len() && is_prose(row))
        && (1..names.len()).any(has_figures)
}

/// Columns aligned with spaces, where everything but a row's first word is a figure.
fn aligned_as_tabs(text: &str) -> Option<String> {
    let width_of = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().take(CELLS_LOOKED_AT).collect();
        let are_figures = words
            .iter()
            .skip(1)
            .all(|word| is_figure(word) || table::is_missing(word));
        (words.len() > 1 && are_figures && !is_comment(line)).then_some(words.len())
    };
    let mut data = text
        .lines()
        .filter(|line| !is_blank(line) && !is_comment(line));
    let width = data.by_ref().take(MOST_TITLES + 2).find_map(width_of)?;
    // One line of words above one of figures is too little to call a table.
    data.next().and_then(width_of)?;
    let as_tabs = |line: &str| {
        let mark = if is_comment(line) { "#" } else { "" };
        let line = line.trim().trim_start_matches('#').trim_start();
        let by_gaps: Vec<&str> = WIDE_GAP.split(line).take(CELLS_LOOKED_AT).collect();
        let words: Vec<&str> = line.split_whitespace().take(CELLS_LOOKED_AT).collect();
        let by_pattern = |pattern: &Regex| {
            Vec::from_iter(
                pattern
                    .find_iter(line)
                    .take(CELLS_LOOKED_AT)
                    .map(|it| it.as_str().trim()),
            )
        };
        let cells = [
            by_gaps,
            words,
            by_pattern(&WORD_AND_UNIT),
            by_pattern(&WORDS_UP_TO_UNIT),
        ]
        .into_iter()
        .find(|cells| cells.len() == width)
        .unwrap_or_else(|| vec![line]);
        format!("{mark}{}\n", cells.join("\t"))
    };
    Some(text.lines().map(as_tabs).collect())
}
