//! Why an upload was refused: the file, the line and the cause.

use std::fmt;

#[derive(Debug)]
pub struct ImportError {
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
    /// The input may be sound, but lies past a stated limit.
    pub too_large: bool,
}

impl ImportError {
    pub fn invalid(file: &str, cause: impl ToString) -> Self {
        Self {
            file: file.to_owned(),
            line: None,
            cause: cause.to_string(),
            too_large: false,
        }
    }

    pub fn too_large(file: &str, cause: impl ToString) -> Self {
        Self {
            too_large: true,
            ..Self::invalid(file, cause)
        }
    }

    /// Line 0 stands for a table that came from a page or a workbook, and has no lines.
    pub(super) fn at_line(self, line: usize) -> Self {
        Self {
            line: Some(line).filter(|line| *line > 0),
            ..self
        }
    }

    pub fn too_many_bytes(file: &str) -> Self {
        Self::too_large(
            file,
            format!(
                "the limit is {} MiB an upload; split it",
                super::MAX_UPLOAD_BYTES >> 20
            ),
        )
    }

    pub fn too_many_files(file: &str) -> Self {
        Self::too_large(
            file,
            format!(
                "the limit is {} files an upload; split it",
                super::MAX_FILES
            ),
        )
    }
}

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl std::error::Error for ImportError {}

/// A piece of the user's file, short enough for a message.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// serde_json's message without its position, which the caller words itself.
pub(super) fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message
        .strip_suffix(&position)
        .unwrap_or(&message)
        .to_owned()
}
