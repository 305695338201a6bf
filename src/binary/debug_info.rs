//! What DWARF says about an address.

use super::{dwarf::Dwarf, source_text::SourceText};
use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

pub struct DebugInfo {
    pub dwarf: Dwarf,
    texts: RefCell<HashMap<String, Option<Rc<SourceText>>>>,
}

/// A function, or one inlined copy of it, and the line in it that an instruction stems from.
#[derive(Debug, Clone, Copy)]
pub struct SourceFrame<'a> {
    /// Tells the copies within one function apart.
    pub scope: Option<usize>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl DebugInfo {
    pub fn new(dwarf: Dwarf) -> Self {
        Self {
            dwarf,
            texts: RefCell::default(),
        }
    }

    pub fn covers(&self, address: u64) -> bool {
        matches!(self.dwarf.find_location(address), Ok(Some(_)))
    }

    /// The function first, then what was inlined into it, and so on inwards.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame<'_>> {
        let Ok(mut found) = self.dwarf.find_frames(address) else {
            return Vec::new();
        };
        let mut frames = Vec::new();
        while let Ok(Some(frame)) = found.next() {
            let location = frame.location.as_ref();
            let scope = frame
                .dw_die_offset
                .map(|offset| gimli::ReaderOffset::into_u64(offset.0) as usize);
            frames.push(SourceFrame {
                scope,
                file: location.and_then(|location| location.file),
                line: location
                    .and_then(|location| location.line)
                    .filter(|line| *line > 0),
            });
        }
        frames.reverse();
        frames
    }

    pub fn text(&self, file: &str) -> Option<Rc<SourceText>> {
        let read = || SourceText::read(Path::new(file)).map(Rc::new);
        self.texts
            .borrow_mut()
            .entry(file.to_owned())
            .or_insert_with(read)
            .clone()
    }
}

/// Without the `./` by which compilers' spellings of one path differ.
pub fn tidy(file: &str) -> String {
    PathBuf::from_iter(Path::new(file).components())
        .to_string_lossy()
        .into_owned()
}

/// Whether a file is a header of the system or the compiler, rather than the user's.
pub fn is_library(file: &str) -> bool {
    let marks = [
        "/usr/include/",
        "/usr/local/include/",
        "/include/c++/",
        "/lib/gcc/",
        "/lib64/gcc/",
        "/lib/clang/",
    ];
    marks.iter().any(|mark| file.contains(mark))
}
