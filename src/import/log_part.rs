//! Some lines of a log, read as a file of their own.

use super::{ImportError, Source};
use crate::model::Document;

#[derive(Default)]
pub struct LogPart {
    pub text: String,
    lines: usize,
    /// Where each unbroken stretch begins: its line in `text`, and in the log.
    stretches: Vec<[usize; 2]>,
}

impl LogPart {
    /// `line` brings its line end, if it has one.
    pub fn push(&mut self, number: usize, line: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text += line;
        self.lines += 1;
        if self.in_log(self.lines) != number {
            self.stretches.push([self.lines, number]);
        }
    }

    fn in_log(&self, line: usize) -> usize {
        let before = &self.stretches[..self.stretches.partition_point(|[own, _]| *own <= line)];
        before
            .last()
            .map_or(line, |[own, in_log]| in_log + (line - own))
    }

    /// What `read` makes of it, with the log's own line numbers in errors and warnings.
    pub fn read(
        &self,
        path: &str,
        read: impl FnOnce(&Source) -> Result<Document, ImportError>,
    ) -> Result<Document, ImportError> {
        let in_log = |line: usize| self.in_log(line);
        let mut document = read(&Source {
            path,
            text: &self.text,
        })
        .map_err(|error| ImportError {
            line: error.line.map(in_log),
            ..error
        })?;
        let start = format!("{path}, line ");
        for warning in &mut document.warnings {
            if let Some((line, rest)) = warning
                .strip_prefix(&start)
                .and_then(|it| it.split_once(':'))
                && let Ok(line) = line.parse()
            {
                *warning = format!("{start}{}:{rest}", in_log(line));
            }
        }
        Ok(document)
    }
}
