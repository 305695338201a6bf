//! Harm to a file that any importer would read past.

use super::{File, ImportError, patterns::patterns};
use crate::model::Document;

/// How many lines above the last one show what a column's figures look like.
const ROWS_LOOKED_AT: usize = 20;
const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

patterns! {
    LAST_FIGURE = r"([0-9]+)(?:[.,]([0-9]*))?$";
}

/// Refuses what was `read` from the file, or warns of it.
pub fn check(file: &File, read: &mut Document) -> Result<(), ImportError> {
    refuse_garbled(file, read)?;
    let cut = cut_figure(file, &read.warnings);
    read.warnings.extend(cut);
    Ok(())
}

/// Bytes that are not UTF-8 do no harm in a banner, but would spoil a name for good.
fn refuse_garbled(file: &File, read: &Document) -> Result<(), ImportError> {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&file.bytes);
    if !has_errors {
        return Ok(());
    }
    let kept = serde_json::to_string(&(&read.runs, &read.series)).unwrap_or_default();
    let is_kept = |word: &str| word.contains(char::REPLACEMENT_CHARACTER) && kept.contains(word);
    let is_boundary = |letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric();
    // Looking for each word takes a pass over all that is kept.
    let mut garbled = (1..)
        .zip(text.lines())
        .filter(|(_, it)| it.contains(char::REPLACEMENT_CHARACTER));
    let first = garbled
        .clone()
        .next()
        .filter(|_| kept.contains(char::REPLACEMENT_CHARACTER));
    let Some(first) = first else {
        return Ok(());
    };
    let found = (garbled.by_ref().take(ROWS_LOOKED_AT))
        .find(|(_, it)| it.split(is_boundary).take(1000).any(is_kept));
    let cause = "this line is not UTF-8, so a name in it would be garbled. Save the file as UTF-8 \
                 (in Excel, “CSV UTF-8”), or convert it with `iconv -f windows-1252 -t utf-8`";
    Err(ImportError::invalid(&file.path, cause).at_line(found.unwrap_or(first).0))
}

/// A file that is cut within its last figure is still a table, with one wrong number.
/// `said` are the importer's own warnings, which may know of the cut already.
fn cut_figure(file: &File, said: &[String]) -> Option<String> {
    if (said.iter()).any(|it| it.starts_with(&file.path) && it.contains("cut off")) {
        return None;
    }
    let text = file.text();
    let mut lines = text.rsplit('\n');
    let last = lines.next()?;
    let delimiter = DELIMITERS.into_iter().rfind(|it| last.contains(*it));
    let cells = |line: &str| match delimiter {
        Some(delimiter) => line.split(delimiter).count(),
        None => line.split_whitespace().count(),
    };
    let decimals_and_digits = |line: &str| {
        let cell = delimiter
            .and_then(|it| line.rsplit(it).next())
            .unwrap_or(line);
        let figure = LAST_FIGURE.captures(cell)?;
        let decimals = figure.get(2).map_or(0, |it| it.len());
        Some((decimals, figure[1].len() + decimals))
    };
    let (decimals, digits) = decimals_and_digits(last)?;
    let rows = lines
        .map(str::trim_end)
        .take(ROWS_LOOKED_AT)
        .filter(|it| cells(it) == cells(last));
    let above = Vec::from_iter(rows.filter_map(decimals_and_digits));
    // One row above is too few to say that a whole number is out of place.
    let is_short =
        above.len() > usize::from(decimals == 0) && above.iter().all(|it| decimals < it.0);
    // With so many significant digits, a larger figure has fewer decimals.
    let is_like_the_others = above.iter().all(|it| digits == it.1);
    (is_short && !is_like_the_others).then(|| {
        format!(
            "{}, line {}: the file ends without a line end, in a figure with fewer decimals than \
             those above it. If it is cut off, that figure is wrong.",
            file.path,
            text.lines().count()
        )
    })
}
