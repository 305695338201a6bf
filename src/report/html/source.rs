//! A loop's source text, once for each version of it.

use crate::{
    analysis::{Cell, ComparedRun},
    model::{base_name, figures::listed, location, source::SourceText},
};
use askama::Template;
use std::collections::HashSet;

#[derive(Template)]
#[template(path = "source_listing.html")]
pub struct SourceListing<'a> {
    source: &'a SourceText,
    file: &'a str,
    /// The runs that have this text.
    runs: Vec<&'a str>,
    /// The first listing's lines, trimmed. A later one marks those that it adds.
    original: Option<HashSet<&'a str>>,
}

struct Line<'a> {
    number: u64,
    text: &'a str,
    is_changed: bool,
}

pub fn listings<'a>(
    cells: impl Iterator<Item = (&'a ComparedRun, &'a Cell<'a>)>,
) -> Vec<SourceListing<'a>> {
    let mut listings: Vec<SourceListing> = Vec::new();
    for (run, cell) in cells {
        let Some((source, file)) = cell
            .loops
            .iter()
            .find_map(|asm| asm.source.as_ref().zip(asm.file.as_deref()))
        else {
            continue;
        };
        match listings.iter_mut().find(|known| known.source == source) {
            Some(known) => known.runs.push(&run.title),
            None => {
                let original = listings
                    .first()
                    .map(|first| first.source.text.lines().map(str::trim).collect());
                listings.push(SourceListing {
                    source,
                    file,
                    runs: vec![&run.title],
                    original,
                });
            }
        }
    }
    listings
}

impl SourceListing<'_> {
    pub fn title(&self) -> String {
        format!(
            "{} in {}",
            location(base_name(self.file), Some(self.source.first)),
            listed(&self.runs)
        )
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let numbered = (self.source.first.into()..).zip(self.source.text.lines());
        numbered.map(|(number, text)| Line {
            number,
            text,
            is_changed: self
                .original
                .as_ref()
                .is_some_and(|lines| !lines.contains(text.trim())),
        })
    }
}
