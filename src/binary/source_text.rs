//! Finds loop statements in C, C++ and Fortran by keyword and indentation.
//!
//! It only refines what DWARF says: gcc gives the head of an OpenMP loop no instruction at all.

use regex::Regex;
use std::{path::Path, sync::LazyLock};

const LARGEST_FILE_BYTES: u64 = 16 << 20;
/// How far a loop's head may lie above its first instruction.
const REACH_LINES: usize = 12;
const TAB_COLUMNS: usize = 8;

static LOOP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(\w+\s*:\s*|\d+\s+)?((for|while|forall)\s*\(|do\b)").expect("it is valid")
});
/// Blank lines, comments, directives and lone opening braces, whose indentation says nothing.
static FILLER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^($|#|!|//|/\*|\*[ /]|\*$|\{$)").expect("it is valid"));

pub struct SourceText {
    lines: Vec<String>,
}

impl SourceText {
    pub fn read(path: &Path) -> Option<Self> {
        path.metadata()
            .ok()
            .filter(|file| file.is_file() && file.len() <= LARGEST_FILE_BYTES)?;
        let bytes = std::fs::read(path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        Some(Self {
            lines: text.lines().map(str::to_owned).collect(),
        })
    }

    /// The line itself if a loop begins there, or else the head of the loop directly around it.
    pub fn loop_around(&self, line: u32) -> Option<u32> {
        if self.is_loop(line) {
            return Some(line);
        }
        let depth = self.indentation(line)?;
        let is_outer = |above: &u32| self.indentation(*above).is_some_and(|other| other < depth);
        (1..line)
            .rev()
            .take(REACH_LINES)
            .find(is_outer)
            .filter(|outer| self.is_loop(*outer))
    }

    /// The last line of the body of the loop that begins at `head`.
    pub fn end_of_loop(&self, head: u32) -> Option<u32> {
        let depth = self.indentation(head).filter(|_| self.is_loop(head))?;
        let is_outside = |below: &u32| self.indentation(*below).is_some_and(|other| other <= depth);
        (head + 1..=self.lines.len() as u32)
            .find(is_outside)
            .map(|outside| outside - 1)
    }

    fn line(&self, line: u32) -> Option<&str> {
        self.lines
            .get(line.checked_sub(1)? as usize)
            .map(String::as_str)
    }

    fn is_loop(&self, line: u32) -> bool {
        self.line(line)
            .is_some_and(|text| LOOP.is_match(text.trim()))
    }

    fn indentation(&self, line: u32) -> Option<usize> {
        let text = self
            .line(line)
            .filter(|text| !FILLER.is_match(text.trim()))?;
        let blanks = text.chars().take_while(|letter| letter.is_whitespace());
        Some(blanks.fold(0, |column, blank| {
            if blank == '\t' {
                (column / TAB_COLUMNS + 1) * TAB_COLUMNS
            } else {
                column + 1
            }
        }))
    }
}
