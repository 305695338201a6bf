//! Whether a file is a table and nothing else. Any text has commas, so this asks for a lot.

use super::heading;
use crate::import::{Source, cells, loop_table, table};
use regex::Regex;
use std::sync::LazyLock;

const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// Titles above the header, not counting comments.
const MOST_TITLES: usize = 5;
const ROWS_LOOKED_AT: usize = 200;
const MOST_COLUMNS: usize = 256;
const MOST_WORDS_A_HEADING: usize = 8;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+−]?[.,]?[0-9][0-9.,'’ \u{a0}\u{202f}]*([eE][-+]?[0-9]+)?\s*%?$")
        .expect("a valid pattern")
});
static WIDE_GAP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s{2,}|\t").expect("a valid pattern"));

pub struct Shape {
    /// The file with everything but the header and the rows blanked, so that lines keep their numbers.
    pub text: String,
    pub names: Vec<String>,
    pub is_cut: bool,
}

/// Looks like a figure, though it may prove ambiguous. Dates and versions do not.
pub fn is_figure(cell: &str) -> bool {
    let is_dotted = cell.matches('.').count() > 1 && table::lone_number(cell).is_none();
    NUMBER.is_match(cell) && !is_dotted || cells::is_not_finite(cell)
}

pub fn find(source: &Source) -> Option<Shape> {
    if source.text.contains('\0') {
        return None;
    }
    let text = source.text.replace("\r\n", "\n").replace('\r', "\n");
    let shape = DELIMITERS
        .into_iter()
        .find_map(|delimiter| delimited(&text, delimiter));
    let shape = shape.or_else(|| delimited(&aligned_as_tabs(&text)?, b'\t'))?;
    let header = shape.names.join("\t");
    loop_table::near_miss(&Source {
        path: source.path,
        text: &header,
    })
    .is_none()
    .then_some(shape)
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
        .from_reader(line.as_bytes());
    let record = reader
        .records()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    record.iter().map(|cell| cell.trim().to_owned()).collect()
}

fn delimited(text: &str, delimiter: u8) -> Option<Shape> {
    let lines = || text.lines().enumerate().filter(|(_, line)| !is_blank(line));
    let is_row = |line: &str| {
        split(line, delimiter)
            .iter()
            .skip(1)
            .any(|cell| is_figure(cell))
    };
    let mut data = lines()
        .filter(|(_, line)| !is_comment(line))
        .take(MOST_TITLES + 2);
    let (first_row, _) = data.find(|(_, line)| is_row(line))?;
    let above: Vec<(usize, &str)> = lines()
        .take_while(|(index, _)| *index < first_row)
        .collect();
    let names_in = |line: &str| split(line.trim_start_matches('#'), delimiter);
    // Rows without a figure may lie between the header and the first that has one.
    let width = split(text.lines().nth(first_row)?, delimiter).len();
    let is_it = |(_, line): &(usize, &str)| {
        let names = names_in(line);
        let is_stated = names.iter().skip(1).any(|name| !table::is_missing(name));
        is_header(&names) && is_stated && names.len().abs_diff(width) <= 1
    };
    let (header_index, header) = above.into_iter().rev().take(MOST_TITLES).find(is_it)?;
    let names = names_in(header);
    let is_kept =
        |index: usize, line: &str| index > header_index && !is_blank(line) && !is_comment(line);
    let (finished, unfinished) = cells::split_unfinished_line(text);
    let last = split(unfinished, delimiter);
    let is_cut = is_kept(finished.lines().count(), unfinished)
        && last.len() < names.len()
        && (last.len() > 1 || last.first().is_some_and(|cell| is_figure(cell)));
    let body = if is_cut { finished } else { text };
    let rows = body
        .lines()
        .enumerate()
        .filter(|(index, line)| is_kept(*index, line))
        .take(ROWS_LOOKED_AT);
    let rows: Vec<Vec<String>> = rows.map(|(_, line)| split(line, delimiter)).collect();
    holds_figures(&names, &rows).then(|| {
        let kept = body.lines().enumerate().map(|(index, line)| match index {
            _ if index == header_index => line.trim_start_matches('#'),
            _ if is_kept(index, line) => line,
            _ => "",
        });
        Shape {
            text: kept.collect::<Vec<_>>().join("\n"),
            names,
            is_cut,
        }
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
    let most = |count: usize| count * 2 > rows.len();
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
    let has_unit = |name: &String| heading::is_known(&heading::metric_and_unit(name).1);
    let is_record = rows.len() == 1
        && names.len() > 2
        && !names.iter().any(|name| has_unit(name) || name == "x");
    !is_record
        && most(rows.iter().filter(fits).count())
        && !rows
            .iter()
            .any(|row| row.len() < names.len() && is_prose(row))
        && (1..names.len()).any(has_figures)
}

/// Columns aligned with spaces, where everything but a row's first word is a figure.
fn aligned_as_tabs(text: &str) -> Option<String> {
    let width_of = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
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
        let by_gaps: Vec<&str> = WIDE_GAP.split(line).collect();
        let words: Vec<&str> = line.split_whitespace().collect();
        let cells = [by_gaps, words]
            .into_iter()
            .find(|cells| cells.len() == width)
            .unwrap_or_else(|| vec![line]);
        format!("{mark}{}\n", cells.join("\t"))
    };
    Some(text.lines().map(as_tabs).collect())
}
