//! The tables of MAQAO's pages, which are static markup.

use crate::import::{File, ImportError};
use scraper::{ElementRef, Html, Selector};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Page {
    Index,
    LoopsIndex,
    CompareLoops,
}

/// By content, since a pasted page has no name. Scripts mention the same ids, so the marks are those of markup.
pub fn kind(file: &File) -> Option<Page> {
    let text = file
        .bytes
        .trim_ascii_start()
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(file.bytes.trim_ascii_start())
        .starts_with(b"<")
        .then(|| file.text())?;
    let has_id = |id: &str| {
        ['"', '\'']
            .iter()
            .any(|quote| text.contains(&format!("id={quote}{id}{quote}")))
    };
    match () {
        () if has_id("loop_cmp_table") => Some(Page::CompareLoops),
        () if has_id("_tab_global_metrics") => Some(Page::Index),
        () if text.contains("_fixed_table")
            && text.contains(">Loop id<")
            && text.contains(">Source Function<")
            && !file.path.ends_with("/loops.html") =>
        {
            Some(Page::LoopsIndex)
        }
        () => None,
    }
}

/// An HTML parser closes whatever is open, so a cut-off page would read as a shorter one.
pub fn parse(file: &File) -> Result<Html, ImportError> {
    let text = file.text();
    if !text.contains("</html>") && !text.contains("</body>") {
        return Err(ImportError::invalid(&file.path, "the page is cut off"));
    }
    Ok(Html::parse_document(&text))
}

pub fn all<'a>(within: ElementRef<'a>, selector: &str) -> Vec<ElementRef<'a>> {
    within
        .select(&Selector::parse(selector).expect("a valid selector"))
        .collect()
}

pub fn text(element: ElementRef) -> String {
    element
        .text()
        .collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// The cells of each of the table's own rows.
pub fn rows(table: ElementRef) -> Vec<Vec<ElementRef>> {
    table
        .child_elements()
        .flat_map(|section| section.child_elements())
        .map(|row| row.child_elements().collect())
        .collect()
}

pub fn texts(table: ElementRef) -> Vec<Vec<String>> {
    rows(table)
        .into_iter()
        .map(|cells| cells.into_iter().map(text).collect())
        .collect()
}
