//! The lines and numbers of a console log.

use crate::import::{Source, cells, patterns::patterns};

patterns! {
    /// C prints at least two digits of an exponent.
    WHOLE_EXPONENT = r"[0-9][eE][-+][0-9]{2}$";
    LAST_FIGURE = r"[0-9][0-9.]*(?:[eE][-+]?[0-9]*)?$";
    /// A rate that fills its column, and the time in the next, which is then under ten seconds.
    TOUCHING = r"^\s*([0-9]+\.[0-9]+)[0-9]\.[0-9]+\s";
    /// Where commas do not part cells, they may lie within a figure.
    LAST_CELL = r"[;\t][ 0-9.,eE+-]*$";
}

/// The lines, with their numbers from 1. A figure at the very end of the file may lack digits, and
/// is left out.
pub fn raw_lines<'a>(source: &Source<'a>) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
    let (ended, last) = cells::split_unfinished_line(source.text);
    let doubtful = LAST_CELL
        .find(last)
        .map(|cell| cell.start() + 1)
        .or_else(|| Some(LAST_FIGURE.find(last)?.start()));
    let whole = doubtful
        .filter(|_| !WHOLE_EXPONENT.is_match(last))
        .map_or(last, |start| &last[..start]);
    (1..).zip(ended.lines().chain([whole]))
}

pub fn lines<'a>(source: &Source<'a>) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
    raw_lines(source).map(|(number, line)| (number, line.trim()))
}

/// A number as C prints it. Every spelling of infinity and NaN, Windows' `1.#J` among them, is not
/// finite.
pub fn number(word: &str) -> Option<f64> {
    let word = word.trim();
    let unsigned = word.trim_start_matches(['-', '+']);
    if unsigned.starts_with("1.#") || unsigned.starts_with("nan(") {
        Some(f64::NAN)
    } else {
        word.parse().ok()
    }
}

/// The first number of a table's row. Only a second one shows that it is a row, and not cut short.
pub fn leading_number(row: &str) -> Option<f64> {
    if let Some(touching) = TOUCHING.captures(row) {
        return number(&touching[1]);
    }
    let mut numbers = row.split_whitespace().map_while(number);
    let first = numbers.next();
    numbers.next().and(first)
}
