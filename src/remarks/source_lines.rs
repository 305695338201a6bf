//! Whether a remark can have been made on a source file as it is now.

use crate::{
    binary::{Point, source_text},
    model::source::{is_fixed_form, is_fortran},
};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub struct Sources {
    /// `None` for one that cannot be read.
    lines: HashMap<PathBuf, Option<Vec<Vec<u8>>>>,
}

impl Sources {
    /// Compilers point at code, not at a blank or a comment.
    pub fn may_have_code_at(&mut self, file: &Path, point: Point) -> bool {
        let read = || {
            let bytes = source_text(file)?;
            let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
            Some(text.split(|it| *it == b'\n').map(Vec::from).collect())
        };
        let lines = self.lines.entry(file.to_owned()).or_insert_with(read);
        let (Some(lines), Some(index)) = (lines, point.line.checked_sub(1)) else {
            return true;
        };
        let Some(line) = lines.get(index as usize) else {
            return false;
        };
        let name = file.to_string_lossy();
        let code = line.trim_ascii();
        if is_fortran(&name) {
            let is_comment = code.starts_with(b"!")
                || is_fixed_form(&name) && line.first().is_some_and(|it| b"cC*".contains(it));
            // Fortran compilers' columns point anywhere.
            return !code.is_empty() && (!is_comment || code.get(1) == Some(&b'$'));
        }
        let is_at_code = match point.column.checked_sub(1) {
            Some(column) => line
                .get(column as usize)
                .is_some_and(|it| !it.is_ascii_whitespace()),
            None => !code.is_empty(),
        };
        is_at_code && !code.starts_with(b"//")
    }
}
