//! The tables of MAQAO's pages, which are static markup.

use crate::import::{
    File, ImportError,
    cells::single_spaced,
    limits::{Limit, Tally},
};
use html5ever::tendril::TendrilSink;
use scraper::{ElementRef, Html, HtmlTreeSink, Selector};

/// The parser gets a page in pieces of this size, and the limits are checked between them.
const PIECE_BYTES: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Page {
    Index,
    LoopsIndex,
    CompareLoops,
}

/// By content, since a pasted page has no name. Scripts mention the same ids, so the marks are
/// those of markup.
pub fn kind(file: &File, is_alone: bool) -> Option<Page> {
    let start = file.bytes.trim_ascii_start();
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    if !start.starts_with(b"<") {
        return None;
    }
    let text = file.text();
    let has_id =
        |id: &str| text.contains(&format!("id=\"{id}\"")) || text.contains(&format!("id='{id}'"));
    let marks_of_loops = ["_fixed_table", ">Source Function<"];
    let has_ids = || text.contains(">Loop id<") || text.contains(">Loop ID<");
    if has_id("loop_cmp_table") {
        Some(Page::CompareLoops)
    } else if has_id("_tab_global_metrics") {
        Some(Page::Index)
    } else if marks_of_loops.iter().all(|mark| text.contains(mark))
        && has_ids()
        // Within a stability report, this page only sums up the runs.
        && (is_alone || !file.path.ends_with("/loops.html"))
    {
        Some(Page::LoopsIndex)
    } else {
        None
    }
}

/// An HTML parser closes whatever is open, so a cut-off page would read as a shorter one.
pub fn parse(file: &File) -> Result<Html, ImportError> {
    let text = file.text();
    if !text.contains("</html>") && !text.contains("</body>") {
        return Err(ImportError::invalid(&file.path, "the page is cut off"));
    }
    let sink = HtmlTreeSink::new(Html::new_document());
    let mut parser = html5ever::parse_document(sink, Default::default());
    let mut growth = Growth::default();
    let mut rest = &text[..];
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        growth.check(&parser.tokenizer.sink.sink.0.borrow(), piece, &file.path)?;
    }
    Ok(parser.finish())
}

/// Watches a page as it is parsed. The parser's time grows with the square of the nesting depth,
/// and of the number of one tag's attributes.
#[derive(Default)]
struct Growth {
    tally: Tally,
    nodes: usize,
    /// Of the newest node, if that is a text.
    text_bytes: usize,
    /// Read since the tree last grew, and so within one tag or comment.
    pending_words: usize,
}

impl Growth {
    fn check(&mut self, page: &Html, piece: &str, path: &str) -> Result<(), ImportError> {
        let nodes = page.tree.values().len();
        for node in page.tree.values().rev().take(nodes - self.nodes) {
            let attributes = node.as_element().map_or(0, |element| element.attrs.len());
            self.tally.add(Limit::Nodes, 1 + attributes);
        }
        let newest = page.tree.nodes().next_back().unwrap_or(page.tree.root());
        let text_bytes = newest.value().as_text().map_or(0, |text| text.len());
        if nodes == self.nodes && text_bytes == self.text_bytes {
            self.pending_words += piece.split_whitespace().count();
        } else {
            self.pending_words = 0;
        }
        self.nodes = nodes;
        self.text_bytes = text_bytes;
        Limit::Depth.check(path, newest.ancestors().count())?;
        Limit::WordsInATag.check(path, self.pending_words)?;
        self.tally.check(path)
    }
}

pub fn all<'a>(within: ElementRef<'a>, selector: &str) -> Vec<ElementRef<'a>> {
    within
        .select(&Selector::parse(selector).expect("a valid selector"))
        .collect()
}

pub fn text(element: ElementRef) -> String {
    single_spaced(&element.text().collect::<String>())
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
