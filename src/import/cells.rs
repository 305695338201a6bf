//! Cells of benchmark tables, where a figure that is not finite is a gap and not a fault.

use super::{ImportError, table::Row};
use std::borrow::Cow;

/// Names and headings are copied into every series below them, so a longer line is taken for noise.
pub const LONGEST_HEADING: usize = 1_000;

/// `inf`, `-nan`, and what Windows runtimes print for them: `1.#J`, `-nan(ind)`.
pub fn is_not_finite(cell: &str) -> bool {
    let cell = cell.trim_start_matches(['-', '+']);
    cell.starts_with("1.#")
        || cell.starts_with("nan(")
        || cell.parse().is_ok_and(|value: f64| !value.is_finite())
}

pub fn figure(row: Row, column: usize) -> Result<Option<f64>, ImportError> {
    if row.text(Some(column)).is_some_and(is_not_finite) {
        Ok(None)
    } else {
        row.number(Some(column))
    }
}

/// The text up to its last line end, and what follows that.
pub fn split_unfinished_line(text: &str) -> (&str, &str) {
    text.split_at(text.rfind('\n').map_or(0, |end| end + 1))
}

/// The text with each stretch of white space as one space, and none at its ends.
pub fn single_spaced(text: &str) -> String {
    let words = text.split_whitespace();
    words.flat_map(|word| [" ", word]).skip(1).collect()
}

/// The text with `\n` for each `\r\n` and each lone `\r`.
pub fn with_plain_line_ends(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}
